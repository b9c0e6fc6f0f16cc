"""Solver steps as phases, each a pass over the rows that reads only its neighbours' values from earlier phases."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np

from ..pool import over_bands
from .jit import compiled
from .simd import FLOATS, load, maximum, repeat, scratch, where

_SHARED = 1_000_000  # fewer values than this, over all phases, are done sooner than another thread wakes


def in_bands(
    work: Callable[..., None], given: Sequence[np.ndarray], state: Sequence[np.ndarray], spare: int, reach: int
) -> list[np.ndarray]:
    """The `state` after `work(flat, size, pitch, slices, rows)`, which carries a change `reach` rows at most.

    Each thread has its own band of rows, and `reach` more on each side, in the buffer `flat`. A row there holds, every
    `size` values, that row of each plane: those `given` (boundary weights first), the state's, and `spare` zeros.
    Rows are `pitch` apart. Zeros lie after every row of a plane, and a row (in a stack, a slice) of them around all.
    """
    parts, out = [*given, *state], [np.empty_like(part) for part in state]
    slices, rows, cols = parts[0].shape[-3:]
    starts = np.cumsum([0, *(prod(part.shape[:-3]) for part in parts)])
    planes, size = int(starts[-1]) + spare + 1, (cols // FLOATS + 1) * FLOATS

    def band(first: int, last: int) -> None:
        begin, end = max(0, first - reach) & -2, min(rows, last + reach)  # even, so that a chessboard stays in place
        lag = end - begin if slices > 1 else 1
        flat = scratch((slices * (end - begin) + 2 * lag) * planes * size)
        inner = flat.reshape(-1, planes, size)[lag:-lag, :, :cols].swapaxes(0, 1)
        views = [inner[starts[i] : starts[i + 1]].reshape(*part.shape[:-2], -1, cols) for i, part in enumerate(parts)]
        for view, part in zip(views, parts, strict=True):
            view[...] = part[..., begin:end, :]
        views[0][1, :, -1] = 0  # the band ends here
        work(flat, size, planes * size, slices, end - begin)
        for target, view in zip(out, views[len(given) :], strict=True):
            target[..., first:last, :] = view[..., first - begin : last - begin, :]

    over_bands(band, rows, max(2 * reach, _SHARED // (reach * planes * slices * cols)))
    return out


@compiled
def simplex_shift(trial: np.ndarray, shares: int, top: Any) -> Any:
    """What to take from the lanes of each share, of which `top` is the largest, so that those above 0 add up to 1.

    Newton's method needs no sort, and is exact for five shares.
    """
    zero, shift = repeat(np.float32(0)), top - 1
    for _ in range(min(shares - 1, 4)):
        total = count = zero
        for k in range(shares):
            excess = load(trial, k * FLOATS) - shift
            total, count = total + maximum(excess, 0), where(excess > 0, count + 1, count)
        shift = shift + (total - 1) / maximum(count, 1)
    return shift

"""Solver steps as phases, each a pass over the rows that reads only what earlier phases wrote."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ..pool import over_bands, thread_count
from .lanes import FLOATS, compiled, load, maximum, repeat, scratch, where

_SHARED = 250_000  # fewer values than this in a phase are done sooner than another thread wakes


class Sheets:
    """Planes in one flat buffer, with zeros around each, so that any pixel's neighbours can be loaded as lanes.

    Row r of plane p starts at `p * size + (lag + r) * width`; the same row of the next slice is `lag` rows on.
    """

    def __init__(self, parts: Sequence[np.ndarray], spare: int = 0) -> None:
        """The planes of each of `parts`, in turn, then `spare` planes of zeros."""
        slices, rows, cols = parts[0].shape[-3:]
        self.rows, self.lag, self.width = slices * rows, rows if slices > 1 else 1, -(-cols // FLOATS) * FLOATS
        self.size = (self.rows + 2 * self.lag) * self.width
        starts = np.cumsum([0, *(prod(part.shape[:-3]) for part in parts)])
        self.flat = scratch((starts[-1] + spare) * self.size)
        inner = self.flat.reshape(-1, self.rows + 2 * self.lag, self.width)[:, self.lag : -self.lag, :cols]
        self.parts = [inner[starts[i] : starts[i + 1]].reshape(part.shape) for i, part in enumerate(parts)]
        for view, part in zip(self.parts, parts, strict=True):
            view[...] = part

    def run(self, work: Callable[[int, int, int, int], object], phases: int, planes: int) -> None:
        """Call `work(first phase, last phase, first row, last row)` until all is done."""
        if planes * self.size < _SHARED or thread_count() == 1:
            work(0, phases, 0, self.rows)
            return
        for phase in range(phases):
            over_bands(partial(work, phase, phase + 1), self.rows, _SHARED // (2 * planes * self.width))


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

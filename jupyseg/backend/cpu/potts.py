"""Primal-dual steps (Chambolle and Pock, 2011) on the relaxed Potts model.

A step on one row needs only the rows beside it, so all steps run as one wavefront down the image, in a
ring of rows that stays in the cache. A band that starts `steps` rows early gets the same numbers as the
whole image would, which lets threads share the work without waiting for each other.
"""

import numpy as np

from ...core.window import Extent
from ..pool import over_bands
from ..tables import BALANCE, cost_gain
from .jit import compiled
from .simd import FLOATS, copy, load, maximum, minimum, repeat, scratch, sqrt, store, where

# The lines in a row of the ring: the three edge weights, then these six for each label.
_WEIGHTS = 3
_COST, _AHEAD, _SHARE, _DUAL_X, _DUAL_Y, _DUAL_Z, _LINES = range(7)


def potts_steps(
    costs: np.ndarray,
    scale: float,
    weights: np.ndarray,
    start: np.ndarray,
    cell: Extent,
    steps: int,
    values: np.ndarray | None = None,
) -> np.ndarray:
    """Minimise `scale * sum(costs * u)` plus the weighted total variation of u, over the simplex.

    `costs` is (labels, slices, rows, cols); two labels are solved as the second's share alone. `weights`
    is (axes, ...): the price of a boundary after each pixel along cols, rows and, in a stack, slices.
    `start` and the result are (shares, 1 + axes, ...): each share and its dual vector. A cell of `start`
    covers `cell` pixels, 1 or 2 along each axis; if it is 2 wide, `start` holds flows (a dual times its weight)
    in place of duals. Given each label's uint8 value in `values`, the result
    is instead the value of the largest share.
    """
    extent = costs.shape[1:]
    rows, lag = extent[0] * extent[1], extent[1] if len(weights) == 3 else 1
    state = np.empty((*start.shape[:2], *extent) if values is None else (0, 0, 0, 0, 0), np.float32)
    labels = np.empty((0, 0, 0) if values is None else extent, np.uint8)
    names = np.zeros(0, np.float32) if values is None else values.astype(np.float32)
    width = -(-extent[2] // FLOATS) * FLOATS + FLOATS
    slot, slots = (_WEIGHTS + _LINES * len(start)) * width, min(rows, (steps + 2) * lag + 1)
    gain = cost_gain(scale, len(start))

    def band(first: int, last: int) -> None:
        ring, trial = scratch((slots + 1) * slot + 2 * FLOATS), scratch(max(FLOATS * len(start), width))
        problem = costs, gain, weights, start, *cell, steps, lag
        _wavefront(*problem, ring[FLOATS:], slots, width, trial, names, state, labels, first, last)

    over_bands(band, rows, max(3 * steps * lag // 2, 150_000 // (extent[2] * len(start) * (steps + 2))))
    return state if values is None else labels


@compiled
def _wavefront(
    costs: np.ndarray,
    gain: np.float32,
    weights: np.ndarray,
    start: np.ndarray,
    deep: int,
    high: int,
    wide: int,
    steps: int,
    lag: int,
    ring: np.ndarray,
    slots: int,
    width: int,
    trial: np.ndarray,
    names: np.ndarray,
    state: np.ndarray,
    labels: np.ndarray,
    first: int,
    last: int,
) -> None:
    _, slices, rows, cols = costs.shape
    shares, axes = len(start), len(weights)
    slot = (_WEIGHTS + _LINES * shares) * width
    begin, end = max(0, first - (steps + 1) * lag), min(slices * rows, last + (steps + 1) * lag)
    blank = slots * slot  # a row of zeros stands for those outside the band
    for front in range(begin, last + steps * lag):
        if front < end:
            z, y, at = front // rows, front % rows, front % slots * slot
            for axis in range(axes):
                copy(ring, at + axis * width, weights, (axis * slices * rows + front) * cols, cols)
            for k in range(shares):
                own = at + (_WEIGHTS + k * _LINES) * width
                line, cost, base = ring[own:], costs[k if shares > 1 else 1, z, y], costs[0, z, y]
                relative = np.float32(shares == 1)
                for x in range(cols):
                    line[x] = gain * (cost[x] - relative * base[x])
                for part in range(start.shape[1]):
                    line, coarse = ring[own + (_SHARE + part) * width :], start[k, part, z // deep, y // high]
                    if wide == 1:
                        copy(line, 0, coarse, 0, cols)
                    else:
                        for x in range(len(coarse)):
                            line[2 * x] = line[2 * x + 1] = coarse[x]
                        for x in range(0, cols if part else 0, FLOATS):
                            dual = load(line, x) / (load(ring, at + (part - 1) * width + x) + 1e-6)
                            store(line, x, minimum(maximum(dual, -1), 1))

        for step in range(steps):
            row = front - step * lag
            if begin <= row < end:
                above = (row - 1) % slots * slot if row > begin else blank
                behind = (row - lag) % slots * slot if row - lag >= begin else blank
                _descend(ring, row % slots * slot, above, behind, width, shares, axes == 3, trial)
            row -= lag
            if begin <= row < end:
                below = (row + 1) % slots * slot if row + 1 < end else blank
                ahead = (row + lag) % slots * slot if row + lag < end else blank
                _ascend(ring, row % slots * slot, below, ahead, width, shares, axes == 3)

        row = front - steps * lag
        if row < first:
            continue
        at = row % slots * slot + (_WEIGHTS + _SHARE) * width
        for k in range(len(state)):
            for part in range(axes + 1):
                to = ((k * (axes + 1) + part) * slices * rows + row) * cols
                copy(state, to, ring, at + (k * _LINES + part) * width, cols)
        if len(names):
            for x in range(0, cols, FLOATS):
                best, name = repeat(np.float32(0.5 if shares == 1 else -1)), repeat(names[0])
                for k in range(shares):
                    share = load(ring, at + k * _LINES * width + x)
                    best, name = maximum(best, share), where(share > best, names[k + (shares == 1)], name)
                store(trial, x, name)
            out = labels[row // rows, row % rows]
            for x in range(cols):
                out[x] = np.int32(trial[x])


@compiled
def _descend(
    ring: np.ndarray,
    row: int,
    above: int,
    behind: int,
    width: int,
    shares: int,
    stack: bool,
    trial: np.ndarray,
) -> None:
    """The primal step on one row, with each pixel's own step size (Pock and Chambolle, 2011)."""
    zero, one = repeat(np.float32(0)), repeat(np.float32(1))
    up, back = above - row, behind - row
    for at in range(row, row + width - FLOATS, FLOATS):
        right, left = load(ring, at), load(ring, at - 1)
        lower, upper = load(ring, at + width), load(ring, at + width + up)
        far = near = zero
        if stack:
            far, near = load(ring, at + 2 * width), load(ring, at + 2 * width + back)
        size = repeat(np.float32(BALANCE)) / (right + left + lower + upper + far + near + 1e-3)
        top = repeat(np.float32(-1e30))
        for k in range(shares):
            own = at + (_WEIGHTS + k * _LINES) * width
            x, y, z = own + _DUAL_X * width, own + _DUAL_Y * width, own + _DUAL_Z * width
            flow = right * load(ring, x) - left * load(ring, x - 1) - load(ring, own + _COST * width)
            flow = flow + (lower * load(ring, y) - upper * load(ring, y + up))
            if stack:
                flow = flow + (far * load(ring, z) - near * load(ring, z + back))
            moved = load(ring, own + _SHARE * width) + size * flow
            store(trial, k * FLOATS, moved)
            top = maximum(top, moved)
        # Newton's method finds the shift onto the simplex with no sort; it is exact for three shares.
        shift = zero
        if shares > 1:
            shift = top - 1
            for _ in range(2):
                total = count = zero
                for k in range(shares):
                    excess = load(trial, k * FLOATS) - shift
                    total, count = total + maximum(excess, 0), where(excess > 0, count + 1, count)
                shift = shift + (total - 1) / maximum(count, one)
        for k in range(shares):
            own = at + (_WEIGHTS + k * _LINES) * width
            share = minimum(maximum(load(trial, k * FLOATS) - shift, zero), one)
            store(ring, own + _AHEAD * width, share + share - load(ring, own + _SHARE * width))
            store(ring, own + _SHARE * width, share)


@compiled
def _ascend(ring: np.ndarray, row: int, below: int, ahead: int, width: int, shares: int, stack: bool) -> None:
    """The dual step on one row: a disc within the slice, and an interval across slices."""
    one, step = repeat(np.float32(1)), repeat(np.float32(0.5 / BALANCE))
    down, forward = below - row, ahead - row
    for at in range(row, row + width - FLOATS, FLOATS):
        right, lower = load(ring, at), load(ring, at + width)
        size = step / (maximum(right, lower) + 1e-9)
        right, lower = right * size, lower * size
        for k in range(shares):
            own = at + (_WEIGHTS + k * _LINES) * width
            at_share, x, y, z = (
                own + _AHEAD * width,
                own + _DUAL_X * width,
                own + _DUAL_Y * width,
                own + _DUAL_Z * width,
            )
            share = load(ring, at_share)
            along = load(ring, x) + right * (load(ring, at_share + 1) - share)
            across = load(ring, y) + lower * (load(ring, at_share + down) - share)
            shrink = one / sqrt(maximum(along * along + across * across, one))
            store(ring, x, along * shrink)
            store(ring, y, across * shrink)
            if stack:
                through = load(ring, z) + step * (load(ring, at_share + forward) - share)
                store(ring, z, minimum(maximum(through, -1), one))

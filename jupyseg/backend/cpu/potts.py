"""Primal-dual steps (Chambolle and Pock, 2011) on the relaxed Potts model.

A step on one row needs only the rows beside it, so all steps run as one wavefront down the image, in a
ring of rows that stays in the cache. A band that starts `steps` rows early gets the same numbers as the
whole image would, which lets threads share the work without waiting for each other. In a stack, the front takes
the same row of each slice in turn, or each row of a slice if that keeps the ring shorter: `lag` rows in all.

A few steps from a coarser solution, or from the cheapest labels, move no boundary far. So they take only the
`contenders` for each 16 pixels, and leave out the pixels that have just one. That changes hardly a pixel, and the
GPU, which takes all, still agrees.
"""

from math import prod

import numpy as np

from ...core.window import Extent
from ..pool import over_bands
from ..tables import BALANCE, cost_gain
from .contenders import MOST_LABELS, contenders, everywhere
from .jit import compiled, inner
from .simd import (
    FLOATS,
    get,
    load,
    lowest_bit,
    maximum,
    minimum,
    prefetch,
    put,
    read,
    repeat,
    scratch,
    sqrt,
    store,
    twice,
    where,
    write,
)

_FEW_STEPS = 10

# The lines in a row of the ring: the three edge weights, then these six for each label.
_WEIGHTS = 3
_COST, _AHEAD, _SHARE, _DUAL_X, _DUAL_Y, _DUAL_Z, _LINES = range(7)


def potts_steps(
    costs: np.ndarray,
    scale: float,
    weights: np.ndarray,
    start: np.ndarray | None,
    cell: Extent,
    steps: int,
    values: np.ndarray | None = None,
    start_weights: np.ndarray | None = None,
) -> np.ndarray:
    """Minimise `scale * sum(costs * u)` plus the weighted total variation of u, over the simplex.

    `costs` is (labels, slices, rows, cols); two labels are solved as the second's share alone. `weights`
    is (axes, ...): the price of a boundary after each pixel along cols, rows and, in a stack, slices.
    `start` and the result are (shares, 1 + axes, ...): each share and its dual vector. Given each label's uint8 value
    in `values`, the result is instead the value of the largest share.

    Without a `start`, each pixel begins with its cheapest label.
    A cell of `start` covers `cell` pixels, 1 or 2 along each axis. If it is 2 wide, `start_weights` are the weights
    that it was solved with, and the flow through each face (a dual times its weight) carries over. The duals
    themselves would leave sources and sinks wherever the finer weights vary, and those come out as specks.
    """
    if len(costs) > MOST_LABELS:
        raise ValueError(f"The Potts solver takes up to {MOST_LABELS} classes, not {len(costs)}.")
    extent = costs.shape[1:]
    rows, lag = extent[0] * extent[1], min(extent[:2])
    shares, refines = len(costs) - (len(costs) == 2), start is None or cell[2] > 1
    if start is None:
        start = np.empty((shares, 1 + len(weights), 0, 0, 0), np.float32)
    state = np.zeros((*start.shape[:2], *extent) if values is None else (0, 0, 0, 0, 0), np.float32)
    labels = np.empty((0, 0, 0) if values is None else extent, np.uint8)
    names = np.zeros(0, np.float32) if values is None else values.astype(np.float32)
    vectors = -(-extent[2] // FLOATS)
    slot, slots = (_WEIGHTS + _LINES * len(start)) * (vectors + 1) * FLOATS, min(rows, (steps + 2) * lag + 1)
    shared: np.ndarray | None = None  # the contenders; each band of a flat image finds its own
    if not (refines and steps <= _FEW_STEPS):
        shared = everywhere(costs)
    elif extent[0] > 1:
        shared = contenders(costs, start, cell, 0, rows)
    faces = np.array(cell[::-1], np.float32) / prod(cell)
    problem = costs, cost_gain(scale, len(start)), weights, start, weights if start_weights is None else start_weights

    def band(first: int, last: int) -> None:
        roles = contenders(costs, start, cell, first - steps - 1, last + steps + 1) if shared is None else shared
        ring, trial = scratch((slots + 1) * slot + 2 * FLOATS)[FLOATS:], scratch(FLOATS * (len(start) + 3))
        lists = np.empty((slots, 2 + vectors * (len(start) + 2)), np.int64)
        _wavefront(*problem, faces, *cell, steps, lag, roles, ring, lists, trial, names, state, labels, first, last)

    over_bands(band, rows, max(3 * steps * lag // 2, 150_000 // (extent[2] * len(start) * (steps + 2))))
    return state if values is None else labels


@compiled
def _wavefront(
    costs: np.ndarray,
    gain: np.float32,
    weights: np.ndarray,
    start: np.ndarray,
    start_weights: np.ndarray,
    faces: np.ndarray,
    deep: int,
    high: int,
    wide: int,
    steps: int,
    lag: int,
    roles: np.ndarray,
    ring: np.ndarray,
    lists: np.ndarray,
    trial: np.ndarray,
    names: np.ndarray,
    state: np.ndarray,
    labels: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Each row of the ring has a list: where that ends, and then an entry for each vector that is contested.

    An entry is the vector's place in the ring, its number of shares, and the place of each share's lines.
    """
    classes, slices, rows, cols = costs.shape
    shares, parts, coarse_slices, coarse_rows, coarse_cols = start.shape
    (slots, entries), pitch, every = lists.shape, roles.shape[3], slices * rows
    axes, width, hidden = len(weights), (pitch - 1) * FLOATS, classes - shares
    slot, coarse_size = (_WEIGHTS + _LINES * shares) * width, coarse_slices * coarse_rows * coarse_cols
    begin, end = maximum(0, first - (steps + 1) * lag), minimum(every, last + (steps + 1) * lag)
    zero, nobody = repeat(np.float32(0)), repeat(np.float32(-1))
    # How many of the arrays' rows apart the front's major and minor steps are; and where it has the next row and slice.
    major, minor, down, forward = (1, rows if slices > 1 else 1, lag, 1) if lag == slices else (rows, 1, 1, lag)
    blank = slots * slot  # a row of zeros stands for those outside the band
    for front in range(begin, last + steps * lag):
        line = front // lag * major + front % lag * minor
        coarse = (line // rows // deep * coarse_rows + line % rows // high) * coarse_cols
        listed = front % slots * entries
        entry, ringed = listed + 1, front % slots * slot
        for x in range(0, cols * (front < end), FLOATS):
            role = line * pitch + x // FLOATS + 1
            present, needed, at, left = get(roles, role), get(roles, every * pitch + role), ringed + x, x >> wide - 1
            if needed == 0:
                continue
            for axis in range(axes):
                weight, ratio = read(weights, (axis * every + line) * cols + x, cols - x), repeat(np.float32(1))
                store(ring, at + axis * width, weight)
                prefetch(weights, (axis * every + line + minor) * cols + x)
                if wide > 1:
                    wider = twice(read(start_weights, axis * coarse_size + coarse + left, coarse_cols - left))
                    ratio = wider * get(faces, axis) / (weight + 1e-6)
                store(trial, axis * FLOATS, ratio)
            count, rest, least, winner = 0, needed >> hidden, repeat(np.float32(0 if hidden else 3e38)), nobody
            while rest:
                number = lowest_bit(rest)
                own, source = at + (_WEIGHTS + number * _LINES) * width, number * parts * coarse_size + coarse + left
                cost = read(costs, ((number + hidden) * every + line) * cols + x, cols - x)
                if hidden:
                    cost = cost - read(costs, line * cols + x, cols - x)
                store(ring, own + _COST * width, cost * gain)
                prefetch(costs, ((number + hidden) * every + line + minor) * cols + x)
                least, winner = minimum(cost, least), where(cost < least, number, winner)
                for part in range(parts):
                    value = zero
                    if coarse_size:
                        value = read(start, source + part * coarse_size, coarse_cols - left)
                        value = twice(value) if wide > 1 else value
                        prefetch(start, source + part * coarse_size + coarse_cols)
                    if part == 0:
                        store(ring, own + _AHEAD * width, value)
                    else:
                        value = minimum(maximum(value * load(trial, (part - 1) * FLOATS), -1), 1)
                    store(ring, own + (_SHARE + part) * width, value)
                put(lists, entry + 2 + count, own)
                count, rest = count + (present >> number + hidden & 1), rest & rest - 1
            rest = (needed >> hidden) * (coarse_size == 0)
            while rest:
                number = lowest_bit(rest)
                own, cheapest = at + (_WEIGHTS + number * _LINES) * width, where(winner == number, 1, zero)
                store(ring, own + _AHEAD * width, cheapest)
                store(ring, own + _SHARE * width, cheapest)
                rest &= rest - 1
            put(lists, entry, at)
            put(lists, entry + 1, count)
            entry += (2 + count) * (present & present - 1 != 0)
        if front < end:
            put(lists, listed, entry)

        for step in range(steps):
            row = front - step * lag
            if begin <= row < end:
                at, line = row % slots * slot, row // lag * major + row % lag * minor
                above = (row - down) % slots * slot if (row - down >= begin) & (line % rows > 0) else blank
                behind = (row - forward) % slots * slot if (row - forward >= begin) & (line >= rows) else blank
                _descend(ring, lists, row % slots * entries, width, above - at, behind - at, axes == 3, trial)
            row -= lag
            if begin <= row < end:
                at, line = row % slots * slot, row // lag * major + row % lag * minor
                below = (row + down) % slots * slot if row + down < end else blank
                ahead = (row + forward) % slots * slot if (row + forward < end) & (line + rows < every) else blank
                _ascend(ring, lists, row % slots * entries, width, below - at, ahead - at, axes == 3)

        row = front - steps * lag
        line = row // lag * major + row % lag * minor
        ringed = row % slots * slot + (_WEIGHTS + _SHARE) * width
        for x in range(0, cols * (row >= first), FLOATS):
            role = line * pitch + x // FLOATS + 1
            present, needed = get(roles, role), get(roles, every * pitch + role)
            best, name = repeat(np.float32(0.5 if hidden else -1)), repeat(np.float32(0))
            if len(names):
                name = repeat(get(names, lowest_bit(present)))
            rest = (present * (present & present - 1 != 0) if len(names) else present | needed) >> hidden
            while rest:
                number = lowest_bit(rest)
                own, to = ringed + number * _LINES * width + x, (number * parts * every + line) * cols + x
                if len(names):
                    share = load(ring, own)
                    best, name = maximum(best, share), where(share > best, get(names, number + hidden), name)
                elif needed >> number + hidden & 1:
                    for part in range(parts):
                        write(state, to + part * every * cols, load(ring, own + part * width), cols - x)
                else:
                    write(state, to, repeat(np.float32(1)), cols - x)
                rest &= rest - 1
            if len(names):
                write(labels, line * cols + x, name, cols - x)


@inner
def _descend(
    ring: np.ndarray, lists: np.ndarray, listed: int, width: int, up: int, back: int, stack: bool, trial: np.ndarray
) -> None:
    """The primal step on one row, with each pixel's own step size (Pock and Chambolle, 2011)."""
    zero, one = repeat(np.float32(0)), repeat(np.float32(1))
    entry, end = listed + 1, get(lists, listed)
    while entry < end:
        at, shares = get(lists, entry), get(lists, entry + 1)
        right, left = load(ring, at), load(ring, at - 1)
        lower, upper = load(ring, at + width), load(ring, at + width + up)
        far = near = summed = zero
        if stack:
            far, near = load(ring, at + 2 * width), load(ring, at + 2 * width + back)
        size = repeat(np.float32(BALANCE)) / (right + left + lower + upper + far + near + 1e-3)
        top = repeat(np.float32(-1e30))
        for k in range(shares):
            own = get(lists, entry + 2 + k)
            x, y, z = own + _DUAL_X * width, own + _DUAL_Y * width, own + _DUAL_Z * width
            flow = right * load(ring, x) - left * load(ring, x - 1) - load(ring, own + _COST * width)
            flow = flow + (lower * load(ring, y) - upper * load(ring, y + up))
            if stack:
                flow = flow + (far * load(ring, z) - near * load(ring, z + back))
            moved = load(ring, own + _SHARE * width) + size * flow
            store(trial, k * FLOATS, moved)
            top, summed = maximum(top, moved), summed + moved
        # Newton's method finds the shift onto the simplex with no sort; it is exact for three shares.
        shift = zero
        if shares == 2:
            shift = maximum(top - 1, (summed - 1) * 0.5)
        elif shares > 2:
            shift = top - 1
            for _ in range(2):
                total = count = zero
                for k in range(shares):
                    excess = load(trial, k * FLOATS) - shift
                    total, count = total + maximum(excess, 0), where(excess > 0, count + 1, count)
                shift = shift + (total - 1) / maximum(count, one)
        for k in range(shares):
            own = get(lists, entry + 2 + k)
            share = minimum(maximum(load(trial, k * FLOATS) - shift, zero), one)
            store(ring, own + _AHEAD * width, share + share - load(ring, own + _SHARE * width))
            store(ring, own + _SHARE * width, share)
        entry += 2 + shares


@inner
def _ascend(ring: np.ndarray, lists: np.ndarray, listed: int, width: int, down: int, forward: int, stack: bool) -> None:
    """The dual step on one row: a disc within the slice, and an interval across slices."""
    one, step = repeat(np.float32(1)), repeat(np.float32(0.5 / BALANCE))
    entry, end = listed + 1, get(lists, listed)
    while entry < end:
        at, shares = get(lists, entry), get(lists, entry + 1)
        right, lower = load(ring, at), load(ring, at + width)
        size = step / (maximum(right, lower) + 1e-9)
        right, lower = right * size, lower * size
        for k in range(shares):
            own = get(lists, entry + 2 + k)
            x, y, z = own + _DUAL_X * width, own + _DUAL_Y * width, own + _DUAL_Z * width
            own += _AHEAD * width
            share = load(ring, own)
            along = load(ring, x) + right * (load(ring, own + 1) - share)
            across = load(ring, y) + lower * (load(ring, own + down) - share)
            shrink = one / sqrt(maximum(along * along + across * across, one))
            store(ring, x, along * shrink)
            store(ring, y, across * shrink)
            if stack:
                through = load(ring, z) + step * (load(ring, own + forward) - share)
                store(ring, z, minimum(maximum(through, -1), one))
        entry += 2 + shares

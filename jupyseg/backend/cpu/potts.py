"""Primal-dual steps (Chambolle and Pock, 2011) on the relaxed Potts model.

A step on one row needs only the rows beside it, so all steps run as one wavefront down the image, in a
ring of rows that stays in the cache. A band that starts `steps` rows early gets the same numbers as the
whole image would, which lets threads share the work without waiting for each other.

A few steps that refine a coarser solution move no boundary far. They leave out, for each 16 pixels of a row, the labels
that have no share nearby and are nowhere the cheapest; and leave out those pixels if only one label remains.
That changes hardly a pixel, so the GPU, which leaves out nothing, still agrees.
"""

import numpy as np

from ...core.window import Extent
from ..pool import over_bands
from ..tables import BALANCE, cost_gain
from .jit import compiled, inner
from .simd import (
    FLOATS,
    copy,
    get,
    lanes,
    load,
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

_FEW_STEPS = 8
_NEARBY = 2  # pixels
_TRACE = 0.05  # a share that counts as none
_CELLS = 0x0001, 0x01FF, 0xFF80, 0x8000  # of 16 coarser cells, those in or just beside each of four vectors
_PRESENT, _READ = 1, 2  # the bits of a label's role: whether it takes part, and whether any pixels need its values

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
    state = np.zeros((*start.shape[:2], *extent) if values is None else (0, 0, 0, 0, 0), np.float32)
    labels = np.empty((0, 0, 0) if values is None else extent, np.uint8)
    names = np.zeros(0, np.float32) if values is None else values.astype(np.float32)
    width = -(-extent[2] // FLOATS) * FLOATS + FLOATS
    slot, slots = (_WEIGHTS + _LINES * len(start)) * width, min(rows, (steps + 2) * lag + 1)
    gain = cost_gain(scale, len(start))

    if cell[2] > 1 and steps <= _FEW_STEPS:
        roles = _roles(costs, start, cell)
    else:
        roles = np.full((*costs.shape[:3], width // FLOATS + 1), _PRESENT | _READ, np.uint8)

    def band(first: int, last: int) -> None:
        ring, trial = scratch((slots + 1) * slot + 2 * FLOATS)[FLOATS:], scratch(FLOATS * len(start))
        lists = np.empty((slots, width // FLOATS - 1, len(costs) + 1), np.int64)
        problem = costs, gain, weights, start, *cell, steps, lag, roles
        _wavefront(*problem, ring, lists, trial, names, state, labels, first, last)

    over_bands(band, rows, max(3 * steps * lag // 2, 150_000 // (extent[2] * len(start) * (steps + 2))))
    return state if values is None else labels


def _roles(costs: np.ndarray, start: np.ndarray, cell: Extent) -> np.ndarray:
    """(labels, slices, rows, vectors) uint8, with one more vector before each row and one after it."""
    _, slices, rows, cols = costs.shape
    present = np.zeros((len(costs), slices, rows, -(-cols // FLOATS) + 2), np.uint8)

    def band(first: int, last: int) -> None:
        _find(costs, start, *cell[:2], scratch(FLOATS), present, first, last)

    over_bands(band, slices * rows, 500_000 // (len(costs) * cols))
    for _ in range(_NEARBY):
        present = _grown(present, (1, 2))
    return present | _READ * _grown(present & (present.sum(axis=0, dtype=np.uint8) != 1), (1, 2, 3))


def _grown(masks: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """Dilated by one step along any one of the `axes`."""
    out = masks.copy()
    for axis in axes:
        source, target = masks.swapaxes(0, axis), out.swapaxes(0, axis)
        target[1:] |= source[:-1]
        target[:-1] |= source[1:]
    return out


@compiled
def _find(
    costs: np.ndarray,
    start: np.ndarray,
    deep: int,
    high: int,
    names: np.ndarray,
    present: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Mark the labels that have a share, or are the cheapest, in each vector or just beside it."""
    classes, slices, rows, cols = costs.shape
    shares, _, _, coarse_rows, coarse_cols = start.shape
    size = start.size // shares
    vectors, every = present.shape[3], slices * rows
    for row in range(first, last):
        y = row % rows
        coarse, below = (row // rows // deep * coarse_rows + y // high) * coarse_cols, y % high
        # The rows of one coarser row are marked with the first.
        twin = vectors * ((below + 1 < high) & (y + 1 < rows) & (row + 1 < last))
        length = coarse_cols if below == 0 or row == first else 0
        for k in range(classes):
            for x in range(0, length, FLOATS):
                share = read(start, (k if shares > 1 else 0) * size + coarse + x, length - x)
                held = lanes(share < 1 - _TRACE if k < classes - shares else share > _TRACE)
                held &= (1 << minimum(length - x, FLOATS)) - 1
                at = (k * every + row) * vectors + x // 8
                for cells in _CELLS:
                    if held & cells:
                        put(present, at, 1)
                        put(present, at + twin, 1)
                    at += 1
        for x in range(0, cols, FLOATS):
            # In registers: LLVM would update a row in memory by masked stores, which are very slow on AMD's processors.
            least, name = repeat(np.float32(3e38)), repeat(np.float32(0))
            for k in range(classes):
                cost = read(costs, (k * every + row) * cols + x, cols - x)
                least, name = minimum(cost, least), where(cost < least, k, name)
                prefetch(costs, (k * every + row + 1) * cols + x)
            store(names, 0, name)
            left = (1 << minimum(cols - x, FLOATS)) - 1
            for lane in range(FLOATS):
                if left >> lane & 1:
                    own = get(names, lane)
                    found, to = lanes(name == own) & left, (int(own) * every + row) * vectors + x // FLOATS
                    put(present, to + (found & (1 << _NEARBY) - 1 == 0), 1)
                    put(present, to + 1, 1)
                    put(present, to + 1 + (found >> FLOATS - _NEARBY > 0), 1)
                    left ^= found
                    if left == 0:
                        break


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
    """For each vector in the ring, `lists` holds how many labels take part, and then their numbers."""
    classes, slices, rows, cols = costs.shape
    shares, parts, coarse_slices, coarse_rows, coarse_cols = start.shape
    slots, vectors, entries = lists.shape
    axes, width, every = len(weights), (vectors + 1) * FLOATS, slices * rows
    slot, coarse_size = (_WEIGHTS + _LINES * shares) * width, coarse_slices * coarse_rows * coarse_cols
    begin, end = maximum(0, first - (steps + 1) * lag), minimum(every, last + (steps + 1) * lag)
    blank = slots * slot  # a row of zeros stands for those outside the band
    for front in range(begin, last + steps * lag):
        if front < end:
            at, coarse = (
                front % slots * slot,
                (front // rows // deep * coarse_rows + front % rows // high) * coarse_cols,
            )
            for axis in range(axes):
                copy(ring, at + axis * width, weights, (axis * every + front) * cols, cols)
            listed = front % slots * vectors * entries
            for vector in range(vectors):
                put(lists, listed + vector * entries, 0)
            for k in range(classes):
                line, number = k * every + front, k - classes + shares
                own, source = at + (_WEIGHTS + number * _LINES) * width, number * parts * coarse_size + coarse
                for vector in range(vectors):
                    x, role = vector * FLOATS, get(roles, line * (vectors + 2) + vector + 1)
                    if role & _PRESENT:
                        count = get(lists, listed + vector * entries) + 1
                        put(lists, listed + vector * entries, count)
                        put(lists, listed + vector * entries + count, k)
                    if role & _READ == 0 or number < 0:
                        continue
                    cost, left = read(costs, line * cols + x, cols - x), x >> wide - 1
                    if shares == 1:
                        cost = cost - read(costs, front * cols + x, cols - x)
                    store(ring, own + _COST * width + x, cost * gain)
                    for part in range(parts):
                        value = read(start, source + part * coarse_size + left, coarse_cols - left)
                        value = twice(value) if wide > 1 else value
                        if part == 0:
                            store(ring, own + _AHEAD * width + x, value)
                        elif wide > 1:
                            value = value / (load(ring, at + (part - 1) * width + x) + 1e-6)
                            value = minimum(maximum(value, -1), 1)
                        store(ring, own + (_SHARE + part) * width + x, value)

        for step in range(steps):
            row = front - step * lag
            if begin <= row < end:
                above = (row - 1) % slots * slot if row > begin else blank
                behind = (row - lag) % slots * slot if row - lag >= begin else blank
                _descend(ring, lists, row % slots, slot, above, behind, axes == 3, trial)
            row -= lag
            if begin <= row < end:
                below = (row + 1) % slots * slot if row + 1 < end else blank
                ahead = (row + lag) % slots * slot if row + lag < end else blank
                _ascend(ring, lists, row % slots, slot, below, ahead, axes == 3)

        row = front - steps * lag
        if row < first:
            continue
        number = row % slots
        at = number * slot + (_WEIGHTS + _SHARE) * width
        for k in range(len(state)):
            for vector in range(vectors):
                x, role = (
                    vector * FLOATS,
                    get(roles, ((k + classes - shares) * every + row) * (vectors + 2) + vector + 1),
                )
                to = (k * parts * every + row) * cols + x
                if role == _PRESENT:
                    write(state, to, repeat(np.float32(1)), cols - x)
                for part in range(parts * (role >= _READ)):
                    write(state, to + part * every * cols, load(ring, at + (k * _LINES + part) * width + x), cols - x)
        for vector in range(vectors if len(names) else 0):
            x, listed = vector * FLOATS, (number * vectors + vector) * entries
            best, name = repeat(np.float32(0.5 if shares == 1 else -1)), repeat(get(names, get(lists, listed + 1)))
            for entry in range(
                listed + 1 + classes - shares, listed + 1 + get(lists, listed) * (get(lists, listed) > 1)
            ):
                share = load(ring, at + (get(lists, entry) - classes + shares) * _LINES * width + x)
                best, name = maximum(best, share), where(share > best, get(names, get(lists, entry)), name)
            write(labels, row * cols + x, name, cols - x)


@inner
def _descend(
    ring: np.ndarray, lists: np.ndarray, number: int, slot: int, above: int, behind: int, stack: bool, trial: np.ndarray
) -> None:
    """The primal step on one row, with each pixel's own step size (Pock and Chambolle, 2011)."""
    zero, one = repeat(np.float32(0)), repeat(np.float32(1))
    _, vectors, entries = lists.shape
    row, width, single = number * slot, (vectors + 1) * FLOATS, entries == 3
    up, back = above - row, behind - row
    for vector in range(vectors):
        at, listed = row + vector * FLOATS, (number * vectors + vector) * entries
        if get(lists, listed) < 2:
            continue
        shares = get(lists, listed) - single  # of two labels, the list's 0 leads to the one share
        right, left = load(ring, at), load(ring, at - 1)
        lower, upper = load(ring, at + width), load(ring, at + width + up)
        far = near = zero
        if stack:
            far, near = load(ring, at + 2 * width), load(ring, at + 2 * width + back)
        size = repeat(np.float32(BALANCE)) / (right + left + lower + upper + far + near + 1e-3)
        top = repeat(np.float32(-1e30))
        for k in range(shares):
            own = at + (_WEIGHTS + get(lists, listed + 1 + k) * _LINES) * width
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
            own = at + (_WEIGHTS + get(lists, listed + 1 + k) * _LINES) * width
            share = minimum(maximum(load(trial, k * FLOATS) - shift, zero), one)
            store(ring, own + _AHEAD * width, share + share - load(ring, own + _SHARE * width))
            store(ring, own + _SHARE * width, share)


@inner
def _ascend(ring: np.ndarray, lists: np.ndarray, number: int, slot: int, below: int, ahead: int, stack: bool) -> None:
    """The dual step on one row: a disc within the slice, and an interval across slices."""
    one, step = repeat(np.float32(1)), repeat(np.float32(0.5 / BALANCE))
    _, vectors, entries = lists.shape
    row, width, single = number * slot, (vectors + 1) * FLOATS, entries == 3
    down, forward = below - row, ahead - row
    for vector in range(vectors):
        at, listed = row + vector * FLOATS, (number * vectors + vector) * entries
        if get(lists, listed) < 2:
            continue
        shares = get(lists, listed) - single
        right, lower = load(ring, at), load(ring, at + width)
        size = step / (maximum(right, lower) + 1e-9)
        right, lower = right * size, lower * size
        for k in range(shares):
            own = at + (_WEIGHTS + get(lists, listed + 1 + k) * _LINES) * width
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

"""Which labels can still win where.

Each vector of 16 pixels has two sets of labels, as the bits of an int64: those that contend for it, and those whose
values it or a neighbour needs for a contest. They come as (2, slices, rows, vectors), with one more vector before
each row and one after it.
"""

import numpy as np

from ...core.window import Extent
from .jit import compiled
from .simd import FLOATS, get, lanes, minimum, prefetch, put, read, repeat

MOST_LABELS = 64
_NEARBY = 2  # pixels; an even number
_TRACE = 0.05  # a share that counts as none


def everywhere(costs: np.ndarray) -> np.ndarray:
    """All labels contend for all pixels."""
    return np.full(_shape(costs), (1 << len(costs)) - 1, np.uint64).view(np.int64)


def contenders(costs: np.ndarray, start: np.ndarray, cell: Extent, first: int, last: int) -> np.ndarray:
    """The labels that are the cheapest somewhere nearby, or have a share there in a `start`.

    That is empty, or its `cell` is 2 wide. They are found for some rows, counted through all slices.
    """
    roles, (_, slices, rows, _) = np.zeros(_shape(costs), np.int64), costs.shape
    reach = (_NEARBY + 1) * (rows if slices > 1 else 1)
    first, last = max(0, first - reach), min(slices * rows, last + reach)
    _find(costs, start, *cell[:2], roles[0], first, last)
    _spread(roles, first, last)
    return roles


def _shape(costs: np.ndarray) -> tuple[int, ...]:
    return 2, *costs.shape[1:3], -(-costs.shape[3] // FLOATS) + 2


@compiled
def _find(costs: np.ndarray, start: np.ndarray, deep: int, high: int, found: np.ndarray, first: int, last: int) -> None:
    """Mark the labels that have a share, or are the cheapest, in each vector or just beside it."""
    classes, slices, rows, cols = costs.shape
    shares, _, _, coarse_rows, coarse_cols = start.shape
    size, pitch, every = start.size // shares, found.shape[2], slices * rows
    for row in range(first, last):
        y = row % rows
        coarse, below = (row // rows // deep * coarse_rows + y // high) * coarse_cols, y % high
        # The rows of one coarser row are marked with the first.
        twin = pitch * ((below + 1 < high) & (y + 1 < rows) & (row + 1 < last))
        for x in range(0, coarse_cols * ((below == 0) | (row == first)), FLOATS):
            inside, at = (1 << minimum(coarse_cols - x, FLOATS)) - 1, row * pitch + x // 8
            before = one = other = after = 0  # these 16 cells cover two vectors
            for k in range(classes):
                share = read(start, (k if shares > 1 else 0) * size + coarse + x, coarse_cols - x)
                held = lanes(share < 1 - _TRACE if k < classes - shares else share > _TRACE) & inside
                before, one = before | (held & 1) << k, one | (held & 0x01FF != 0) << k
                other, after = other | (held & 0xFF80 != 0) << k, after | (held >> 15) << k
            for labels in (before, one, other, after):
                if labels:  # or else it may lie beyond the row
                    put(found, at, get(found, at) | labels)
                    put(found, at + twin, get(found, at + twin) | labels)
                at += 1
        for x in range(0, cols, FLOATS):
            least, at = repeat(np.float32(3e38)), row * pitch + x // FLOATS
            for k in range(classes):
                least = minimum(read(costs, (k * every + row) * cols + x, cols - x), least)
                prefetch(costs, (k * every + row + 1) * cols + x)
            left, before, own, after = (1 << minimum(cols - x, FLOATS)) - 1, 0, 0, 0
            for k in range(classes):
                won = left & ~lanes(read(costs, (k * every + row) * cols + x, cols - x) > least)
                before, own = before | (won & (1 << _NEARBY) - 1 != 0) << k, own | (won != 0) << k
                after, left = after | (won >> FLOATS - _NEARBY != 0) << k, left ^ won
            put(found, at, get(found, at) | before)
            put(found, at + 1, get(found, at + 1) | own)
            put(found, at + 2, get(found, at + 2) | after)


@compiled
def _spread(roles: np.ndarray, first: int, last: int) -> None:
    """Dilate the first set `_NEARBY` times across rows and slices, and then make the second from it."""
    _, slices, rows, pitch = roles.shape
    area, size = rows * pitch, slices * rows * pitch
    for turn in range(_NEARBY + 1):
        source, target, aside = turn % 2 * size, (1 - turn % 2) * size, int(turn == _NEARBY)
        for row in range(first, last):
            z, y = row // rows, row % rows
            around = -aside, aside, -pitch * (y > 0), pitch * (y + 1 < rows), -area * (z > 0), area * (z + 1 < slices)
            for at in range(row * pitch + 1, (row + 1) * pitch - 1):
                labels = get(roles, source + at)
                labels *= (aside == 0) | (labels & labels - 1 != 0)
                for step in around:
                    near = get(roles, source + at + step)
                    labels |= near * ((aside == 0) | (near & near - 1 != 0))
                put(roles, target + at, labels)

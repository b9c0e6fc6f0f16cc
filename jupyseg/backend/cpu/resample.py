"""Moving between an image's pixels and coarser grids of cells."""

from math import prod

import numpy as np

from ...core.window import Extent, cells
from ..pool import over_bands
from .jit import compiled
from .simd import FLOATS, copy, get, load, minimum, pair_sums, put, read, repeat, store

_BAND = 300_000  # fewer values than this are done sooner than another thread wakes


def shrink(planes: np.ndarray, cell: Extent) -> np.ndarray:
    """The float32 sum over each cell, of float32 or uint8 planes; cells at the far borders may be partial."""
    extent = planes.shape[-3:]
    out = np.empty((*planes.shape[:-3], *cells(extent, cell)), np.float32)
    source, target = planes.reshape(-1, *extent), out.reshape(-1, *out.shape[-3:])
    rows = prod(target.shape[:3])

    def band(first: int, last: int) -> None:
        _shrink(source, *cell, np.zeros(out.shape[-1] * cell[2] + 2 * FLOATS, np.float32), target, first, last)

    over_bands(band, rows, 2 * _BAND * rows // planes.size)
    return out


@compiled
def _shrink(
    source: np.ndarray,
    deep: int,
    high: int,
    wide: int,
    line: np.ndarray,
    out: np.ndarray,
    first: int,
    last: int,
) -> None:
    _, slices, rows, cols = out.shape
    _, fine_slices, fine_rows, fine_cols = source.shape
    for index in range(first, last):
        plane, z, y = index // (slices * rows), index // rows % slices * deep, index % rows * high
        corner = ((plane * fine_slices + z) * fine_rows + y) * fine_cols
        tall = minimum(high, fine_rows - y)
        for x in range(0, cols * wide, FLOATS):
            total = repeat(np.float32(0))
            for behind in range(minimum(deep, fine_slices - z)):
                for down in range(tall):
                    total = total + read(source, corner + (behind * fine_rows + down) * fine_cols + x, fine_cols - x)
            store(line, x, total)
        left = wide
        while left & 1 == 0:
            left >>= 1
            for x in range(0, cols * left, FLOATS):
                store(line, x, pair_sums(load(line, 2 * x), load(line, 2 * x + FLOATS)))
        for x in range(cols * (left > 1)):
            summed = np.float32(0)
            for step in range(left):
                summed += get(line, x * left + step)
            put(line, x, summed)
        copy(out, index * cols, line, 0, cols)


def interpolate(planes: np.ndarray, axis: int, before: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Sample float32 planes along a negative `axis`, `share` of the way from index `before` to the next."""
    source = planes.reshape(prod(planes.shape[:axis]), planes.shape[axis], -1)
    out = np.empty((len(source), len(before), source.shape[2]), np.float32)
    _interpolate(source, before, share, out)
    return out.reshape(*planes.shape[:axis], len(before), *planes.shape[axis:][1:])


@compiled
def _interpolate(source: np.ndarray, before: np.ndarray, share: np.ndarray, out: np.ndarray) -> None:
    end = source.shape[1] - 1
    for outer in range(len(source)):
        if source.shape[2] == 1:
            for i in range(len(before)):
                low = source[outer, np.uint64(before[i]), 0]
                out[outer, i, 0] = low + share[i] * (source[outer, np.uint64(min(before[i] + 1, end)), 0] - low)
            continue
        for i in range(len(before)):
            lows, highs, row = source[outer, before[i]], source[outer, min(before[i] + 1, end)], out[outer, i]
            part = share[i]
            for x in range(len(row)):
                row[x] = lows[x] + part * (highs[x] - lows[x])


def weigh(votes: np.ndarray, table: np.ndarray, prior: np.ndarray, before: np.ndarray, share: np.ndarray) -> np.ndarray:
    """`offset + gain * table[votes]`, in one pass over (classes, slices, rows, cols) uint8 votes.

    `prior` holds each class's offset and then the one gain, with fewer rows: `before` and `share` say
    where each row lies among them, as for `interpolate`.
    """
    out = np.empty(votes.shape, np.float32)
    rows, cols = prod(votes.shape[:3]), votes.shape[3]
    over_bands(lambda *band: _weigh(votes, table, prior, before, share, out, *band), rows, _BAND // cols)
    return out


@compiled
def _weigh(
    votes: np.ndarray,
    table: np.ndarray,
    prior: np.ndarray,
    before: np.ndarray,
    share: np.ndarray,
    out: np.ndarray,
    first: int,
    last: int,
) -> None:
    classes, slices, rows, cols = votes.shape
    for index in range(first, last):
        k, y, z = index % classes, index // classes % rows, index // (classes * rows) % slices
        low, high, part = before[y], min(before[y] + 1, prior.shape[2] - 1), share[y]
        row, counts = out[k, z, y], votes[k, z, y]
        for x in range(cols):
            row[x] = table[counts[x]]
        offset, next_offset = prior[k, z, low], prior[k, z, high]
        gain, next_gain = prior[classes, z, low], prior[classes, z, high]
        for x in range(cols):
            weight = gain[x] + part * (next_gain[x] - gain[x])
            row[x] = offset[x] + part * (next_offset[x] - offset[x]) + weight * row[x]

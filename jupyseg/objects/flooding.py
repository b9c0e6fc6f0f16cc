"""The inner loops that divide pixels among objects. Arrays are (slices, rows, cols), and neighbours share a face."""

import numpy as np

from ..backend.cpu.islands import find_root
from ..backend.cpu.jit import compiled, inner
from ..core.window import Extent

_LEVELS = 256


def basins(relief: np.ndarray, saddle: float, linked: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The hills of a uint8 relief, numbered from 1 as int32 (0 where it is 0), and the height of each number.

    Two hills are one if the pass between them is at least `saddle` times as high as the lower. Unless they are
    `linked`, slices share no hill.
    """
    padded = np.pad(relief, ((int(linked and len(relief) > 1),) * 2, (1, 1), (1, 1)))
    steps = np.array([1, padded.shape[2], padded[0].size][: 2 + (len(padded) > len(relief))])
    out, count = np.zeros(padded.shape, np.int32), np.count_nonzero(relief)
    order, parents, peaks = np.empty(count, np.int32), np.empty(count + 1, np.int32), np.zeros(count + 1, np.uint8)
    _sort(padded.ravel(), np.zeros(_LEVELS + 1, np.int64), order)
    hills = _flood(padded.ravel(), order, np.concatenate([steps, -steps]), saddle, parents, peaks, out.ravel())
    return np.ascontiguousarray(out[slice(1, -1) if len(steps) > 2 else slice(None), 1:-1, 1:-1]), peaks[: hills + 1]


@compiled
def _sort(relief: np.ndarray, starts: np.ndarray, order: np.ndarray) -> None:
    """The positions that are above 0, highest first."""
    for height in relief:
        if height:
            starts[_LEVELS - height] += 1
    for level in range(_LEVELS):
        starts[level + 1] += starts[level]
    for at in range(len(relief)):
        if relief[at]:
            order[starts[_LEVELS - 1 - relief[at]]] = at
            starts[_LEVELS - 1 - relief[at]] += 1


@compiled
def _flood(
    relief: np.ndarray,
    order: np.ndarray,
    steps: np.ndarray,
    saddle: float,
    parents: np.ndarray,
    peaks: np.ndarray,
    out: np.ndarray,
) -> int:
    """Each pixel joins its highest neighbour. Hills are numbered as they appear, so a lower number is a higher hill."""
    count = 0
    for at in order:
        own, highest = 0, 0
        for step in steps:
            if out[at + step] and relief[at + step] > highest:
                own, highest = out[at + step], relief[at + step]
        if own == 0:
            count = own = count + 1
            parents[own], peaks[own] = own, relief[at]
        own = find_root(parents, own)
        for step in steps:
            if out[at + step]:
                other = find_root(parents, out[at + step])
                if other != own and relief[at] >= saddle * min(peaks[own], peaks[other]):
                    parents[max(own, other)] = own = min(own, other)
        out[at] = own
    number = 0
    for hill in range(1, count + 1):  # a parent comes before its children, and holds its number by then
        if parents[hill] == hill:
            number += 1
            parents[hill], peaks[number] = number, peaks[hill]
        else:
            parents[hill] = parents[parents[hill]]
    for at in order:
        out[at] = parents[out[at]]
    return number


def spread(numbers: np.ndarray, into: np.ndarray, linked: bool = True) -> None:
    """Give the pixels of the mask `into` that hold 0 the nearest number that can be reached through it, in place."""
    if len(empty := np.flatnonzero(into & (numbers == 0))):
        queue, found = np.empty(len(empty), np.int64), np.empty(len(empty), np.int64)
        _spread(numbers.reshape(-1), into.reshape(-1), numbers.shape, linked, empty, queue, found)


@inner
def _beside(at: int, way: int, shape: Extent) -> int:
    """The position of one of a pixel's six neighbours; its own at the array's edge."""
    step = 1 if way < 2 else shape[2] if way < 4 else shape[1] * shape[2]
    length = shape[2] if way < 2 else shape[1] if way < 4 else shape[0]
    along = at // step % length
    return at + step * (along + 1 < length) if way % 2 else at - step * (along > 0)


@compiled
def _spread(
    numbers: np.ndarray,
    into: np.ndarray,
    shape: Extent,
    linked: bool,
    empty: np.ndarray,
    queue: np.ndarray,
    found: np.ndarray,
) -> None:
    ways, end = 6 if linked and shape[0] > 1 else 4, 0
    for at in empty:
        for way in range(ways):
            number = numbers[_beside(at, way, shape)]
            if number:
                queue[end], found[end] = at, number
                end += 1
                break
    for place in range(end):
        numbers[queue[place]] = found[place]
    place = 0
    while place < end:
        for way in range(ways):
            at = _beside(queue[place], way, shape)
            if into[at] and numbers[at] == 0:
                numbers[at], queue[end] = numbers[queue[place]], at
                end += 1
        place += 1


def fill_holes(numbers: np.ndarray) -> None:
    """Give each object the pixels without a number that it alone surrounds within a slice, in place."""
    from scipy import ndimage

    for plane in numbers:
        gaps, count = ndimage.label(plane == 0)
        owners = np.zeros(count + 1, np.int32)
        owners[gaps[[0, -1]]] = owners[gaps[:, [0, -1]]] = -1
        if not owners[1:].all():
            _fill(plane, gaps, owners)


@compiled
def _fill(plane: np.ndarray, gaps: np.ndarray, owners: np.ndarray) -> None:
    """The owner of a gap is 0 until an object is seen beside it, and -1 if it is open or lies between several."""
    for y in range(1, plane.shape[0] - 1):
        for x in range(1, plane.shape[1] - 1):
            gap = gaps[y, x]
            if gap and owners[gap] >= 0:
                for other in (plane[y - 1, x], plane[y + 1, x], plane[y, x - 1], plane[y, x + 1]):
                    if other and other != owners[gap]:
                        owners[gap] = -1 if owners[gap] else other
    for y in range(plane.shape[0]):
        for x in range(plane.shape[1]):
            if gaps[y, x] and owners[gaps[y, x]] > 0:
                plane[y, x] = owners[gaps[y, x]]


def areas_and_edges(numbers: np.ndarray) -> np.ndarray:
    """(2, numbers from 0): the pixels of each object, and how many of their sides face another number in a slice."""
    counts = np.zeros((numbers.max() + 1, 2), np.int64)
    _count(np.ascontiguousarray(numbers), counts)
    return counts.T


@compiled
def _count(numbers: np.ndarray, counts: np.ndarray) -> None:
    slices, rows, cols = numbers.shape
    for z in range(slices):
        for y in range(rows):
            above, line, below = numbers[z, max(y - 1, 0)], numbers[z, y], numbers[z, min(y + 1, rows - 1)]
            for x in range(cols):
                own = line[x]
                if own:
                    sides = int(y == 0 or above[x] != own) + int(y == rows - 1 or below[x] != own)
                    counts[own, 1] += (
                        sides + int(x == 0 or line[x - 1] != own) + int(x == cols - 1 or line[x + 1] != own)
                    )
                    counts[own, 0] += 1


def regions(numbers: np.ndarray, linked: bool = True) -> np.ndarray:
    """Number from 1, as int32, the connected regions of one value other than 0."""
    out = np.zeros(numbers.shape, np.int32)
    filled = np.flatnonzero(numbers != 0)
    flat = np.ascontiguousarray(numbers, np.int32).reshape(-1)
    _regions(flat, numbers.shape, linked, filled, np.empty_like(filled), out.reshape(-1))
    return out


@compiled
def _regions(
    numbers: np.ndarray, shape: Extent, linked: bool, filled: np.ndarray, queue: np.ndarray, out: np.ndarray
) -> None:
    ways, count = 6 if linked and shape[0] > 1 else 4, 0
    for first in filled:
        if out[first] == 0:
            count += 1
            out[first], queue[0], place, end = count, first, 0, 1
            while place < end:
                for way in range(ways):
                    at = _beside(queue[place], way, shape)
                    if out[at] == 0 and numbers[at] == numbers[first]:
                        out[at], queue[end] = count, at
                        end += 1
                place += 1

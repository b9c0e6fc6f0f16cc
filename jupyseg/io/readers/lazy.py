"""Large files as arrays that load only what is asked of them. They take a number or a slice for each axis."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

MAP_ABOVE = 1 << 27
"""Uncompressed files with more bytes than this are left on disk."""

DECODE_LIMIT = 1 << 30
"""The most bytes that are decoded at once. A larger file is read by its tiles, strips or planes."""

_BLOCK = 2048  # the side of the boxes that a strided read goes through


class OnDisk:
    """An array in a file that is opened anew for each read.

    So nothing holds the file open, mapped pages do not pile up in memory, and a Dask worker is sent a path.
    """

    def __init__(self, opened: Callable[[], AbstractContextManager[Any]]) -> None:
        self._opened = opened
        with opened() as array:
            self.shape: tuple[int, ...] = tuple(array.shape)
            self.dtype = np.dtype(array.dtype)
            self.chunks: tuple[int, ...] | None = getattr(array, "chunks", None)
        self.nbytes = prod(self.shape) * self.dtype.itemsize

    def __getitem__(self, index: Any) -> np.ndarray:
        with self._opened() as array:
            return np.asarray(array[index])


class _Ranged:
    """An array that is read by a rising range along each axis."""

    shape: tuple[int, ...]
    dtype: np.dtype
    chunks = None  # an array with this attribute is sliced, never converted whole

    def __getitem__(self, index: tuple[int | slice, ...]) -> np.ndarray:
        taken = [range(n)[part] for n, part in zip(self.shape, index, strict=True)]
        shape = [len(part) for part in taken if isinstance(part, range)]
        if 0 in shape:
            return np.empty(shape, self.dtype)
        values = self._read([part if isinstance(part, range) else range(part, part + 1) for part in taken])
        return values if list(values.shape) == shape else values.reshape(shape)

    def _read(self, ranges: list[range]) -> np.ndarray:
        raise NotImplementedError


class Planes(_Ranged):
    """An array whose first `leading` axes pick a plane. `read(position, ranges)` gives part of one."""

    def __init__(self, shape: Sequence[int], dtype: Any, leading: int, read: Callable[..., np.ndarray]) -> None:
        self.shape, self.dtype, self._leading, self._read_plane = tuple(shape), np.dtype(dtype), leading, read

    def _read(self, ranges: list[range]) -> np.ndarray:
        out = np.empty([len(part) for part in ranges], self.dtype)
        planes = out.reshape(-1, *out.shape[self._leading :])
        for plane, position in zip(planes, product(*ranges[: self._leading]), strict=True):
            plane[...] = self._read_plane(position, ranges[self._leading :]).reshape(plane.shape)
        return out


class View(_Ranged):
    """Part of an array: a range along each of its axes, which may run backwards."""

    def __init__(self, data: Any, ranges: Sequence[range]) -> None:
        self._data, self._ranges = data, ranges
        self.shape, self.dtype = tuple(map(len, ranges)), np.dtype(data.dtype)

    def _read(self, ranges: list[range]) -> np.ndarray:
        wanted = [own[part] for own, part in zip(self._ranges, slices(ranges), strict=True)]
        backwards = tuple(axis for axis, part in enumerate(wanted) if part.step < 0)
        return np.flip(self._data[slices([part[::-1] if part.step < 0 else part for part in wanted])], backwards)


class Pyramid(_Ranged):
    """An array with smaller copies of it, which answer reads of every 2nd, 4th, 8th… row and column.

    Those are the widget's zoomed-out pictures. Any other read gives the array's own values.
    """

    def __init__(self, levels: Sequence[Any], rows_axis: int, cols_axis: int) -> None:
        self._levels, self._axes = levels, (rows_axis, cols_axis)
        self.shape, self.dtype = tuple(levels[0].shape), np.dtype(levels[0].dtype)

    def _read(self, ranges: list[range]) -> np.ndarray:
        step, width = min(ranges[axis].step for axis in self._axes), self.shape[self._axes[1]]
        fine = [level for level in self._levels if round(width / level.shape[self._axes[1]]) <= step]
        if step.bit_count() > 1 or step == 1 or len(fine) == 1:
            return np.asarray(self._levels[0][slices(ranges)])
        level, box, nearest = min(fine, key=lambda level: level.shape[self._axes[1]]), list(ranges), {}
        for axis in self._axes:
            length, full = level.shape[axis], self.shape[axis]
            at, stride = np.array(ranges[axis]) * length // full, max(1, step * length // full)
            box[axis], nearest[axis] = range(at[0], at[-1] + 1, stride), (at - at[0]) // stride
        values = np.asarray(level[slices(box)])
        for axis, chosen in nearest.items():
            values = values.take(chosen, axis)
        return values


class Converted:
    """An array seen through a function of each value, which may add a last axis of channels."""

    chunks = None

    def __init__(self, data: Any, convert: Any) -> None:
        self._data, self._convert = data, convert
        sample = convert(np.zeros(1, data.dtype))
        self.shape, self.dtype = data.shape + sample.shape[1:], sample.dtype

    def __getitem__(self, index: tuple[Any, ...]) -> np.ndarray:
        count = len(self._data.shape)
        return self._convert(self._data[index[:count]])[(..., *index[count:])]


@contextmanager
def mapped(path: Path, dtype: np.dtype, offset: int, shape: tuple[int, ...]) -> Iterator[Any]:
    """What `OnDisk` opens for values that lie in a file as they would in memory."""
    yield np.memmap(path, dtype, "r", offset, shape)


def converted(data: Any, convert: Any) -> Any:
    return convert(data) if isinstance(data, np.ndarray) else Converted(data, convert)


def with_levels(levels: Sequence[Any], axes: str) -> Any:
    """The first of `levels`, with those others as its pyramid that are smaller only in rows and columns."""
    full, *rest = levels
    others = [axis for axis, letter in enumerate(axes) if letter not in "yx"]
    rest = [
        level
        for level in rest
        if (level.dtype, len(level.shape)) == (full.dtype, len(axes))
        and all(level.shape[axis] == full.shape[axis] for axis in others)
    ]
    return Pyramid([full, *rest], axes.index("y"), axes.index("x")) if rest else full


def picked(data: Any, indices: dict[int, int]) -> Any:
    """`data` at one index along each of some axes, which keep a length of 1."""
    if not indices:
        return data
    ranges = [
        range(indices[axis], indices[axis] + 1) if axis in indices else range(n) for axis, n in enumerate(data.shape)
    ]
    return data[slices(ranges)] if isinstance(data, np.ndarray) else View(data, ranges)


def flipped(data: Any, axes: Sequence[int]) -> Any:
    if isinstance(data, np.ndarray):
        return np.flip(data, tuple(axes))
    return View(data, [range(n)[:: -1 if axis in axes else 1] for axis, n in enumerate(data.shape)])


def slices(ranges: Sequence[range]) -> tuple[slice, ...]:
    return tuple(slice(part.start, part[-1] + 1, part.step) for part in ranges)


def by_boxes(read: Callable[[int, int, int, int], np.ndarray], rows: range, cols: range) -> np.ndarray:
    """Those rows and columns of a picture, from a library that reads whole boxes: `read(x, y, width, height)`."""

    def parts(whole: range) -> list[range]:
        count = max(1, _BLOCK // whole.step)
        return [whole[at : at + count] for at in range(0, len(whole), count)]

    def box(down: range, across: range) -> np.ndarray:
        values = read(across[0], down[0], across[-1] + 1 - across[0], down[-1] + 1 - down[0])
        return np.ascontiguousarray(values[:: down.step, :: across.step])

    return np.concatenate([np.concatenate([box(down, across) for across in parts(cols)], 1) for down in parts(rows)])

"""A part of an image at some scale, which the pipeline treats as an image of its own."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from math import ceil, floor
from typing import Any, NamedTuple

import numpy as np

from ..backend.arrays import Array, array_module, to_host
from ..backend.pool import parallel_map
from ..core.marks import Marks
from ..core.registry import check_number
from ..core.window import Extent, Window, cells, triple
from .image import Image
from .resampling import PIXEL, cell_means, cells_around, enlarge, enlarge_sharply

Factor = tuple[float, float, float]
"""How many of an image's pixels make one of a view's, along (slices, rows, cols)."""

_STRIP = 256  # rows or cols that are read at a time, in search of data


class View(NamedTuple):
    """The `window` of an image, smaller by `factor`. It holds no pixels."""

    window: Window
    factor: Factor = PIXEL

    @classmethod
    def whole(cls, extent: Extent, scale: float = 1) -> View:
        return cls(Window.whole(extent)).scaled(scale)

    @property
    def extent(self) -> Extent:
        return triple(ceil(n / f - 1e-9) for n, f in zip(self.window.shape, self.factor, strict=True))

    @property
    def reduced(self) -> bool:
        """Whether it is resampled. That makes it larger only to match a model's finer pixels."""
        return self.factor != PIXEL

    def scaled(self, scale: float) -> View:
        """This view with `scale` times the rows and cols."""
        deep, high, wide = self.factor
        return View(self.window, (deep, round(high / scale, 6), round(wide / scale, 6)))

    def part(self, inner: View) -> View:
        """A view of this view, as a view of the image."""
        deep, high, wide = (f * g for f, g in zip(self.factor, inner.factor, strict=True))
        return View(self.covered(inner.window), (deep, high, wide))

    def covered(self, window: Window) -> Window:
        """The image's pixels under a window of the view."""
        start = triple(a + floor(n * f) for a, n, f in zip(self.window.start, window.start, self.factor, strict=True))
        stop = triple(a + ceil(n * f) for a, n, f in zip(self.window.start, window.stop, self.factor, strict=True))
        return Window(start, stop).overlap(self.window)

    def centres(self, window: Window) -> tuple[np.ndarray, ...]:
        """For each axis, the image's pixel in the middle of each of a window's."""
        spans = zip(*self.window, *window, self.factor, strict=True)
        return tuple(np.minimum(a + ((np.arange(c, d) + 0.5) * f).astype(int), b - 1) for a, b, c, d, f in spans)

    def marks(self, marks: Marks) -> Marks:
        """The image's marks in the view. Where classes share a pixel, the rarer one has it."""
        inside = marks.within(self.window)
        if not self.reduced:
            return inside
        if (cell := triple(map(int, self.factor))) == self.factor:
            positions = inside.on_grid(cell).positions
        else:
            at = [(along / f).astype(np.int64) for along, f in zip(inside.coordinates(), self.factor, strict=True)]
            positions = np.ravel_multi_index(at, self.extent, mode="clip")
        values, fresh = inside.values, np.ones(len(inside), bool)
        fresh[1:] = (positions[1:] != positions[:-1]) | (values[1:] != values[:-1])  # most repeat the one before
        positions, values = positions[fresh], values[fresh]
        order = np.lexsort((values, inside.counts()[values], positions))
        first = order[np.flatnonzero(np.diff(positions[order], prepend=-1))]
        return Marks(self.extent, positions[first], values[first])

    def read(self, image: Image, window: Window, convert: Callable[[Array], Array]) -> tuple[Array, Array | None]:
        """Like `Image.read`, of a reduced view. Each value is the mean of those with data, after `convert`."""
        cell = triple(max(1, floor(f)) for f in self.factor)
        boxes = View(self.window, cell)
        if cell == self.factor:
            means, shares = boxes._means(image, window, convert)
        else:  # whole pixels are averaged, and the rest of the way is interpolated
            rest = tuple(c / f for c, f in zip(cell, self.factor, strict=True))
            near = cells_around(window, rest, boxes.extent).grown((0, 1, 1), boxes.extent)
            whole = boxes._means(image, near, convert)
            means, shares = (enlarge(one, rest, window, corner=near.start) for one in whole)
            if self.factor[1] < 1:  # a model that was taught on finer pixels would take a blur for another texture
                sharp, covered = (enlarge_sharply(one, rest, window, near.start) for one in whole)
                means = np.where(np.abs(covered - 1) < 1e-5, sharp, means)
        valid = shares > 0
        return means / np.maximum(shares, 1e-20), None if valid.all() else valid

    def _means(self, image: Image, window: Window, convert: Callable[[Array], Array]) -> tuple[np.ndarray, np.ndarray]:
        """The mean of each cell with missing values as 0, and the share of it that has data."""
        cell, means = triple(map(int, self.factor)), np.empty((image.channels, *window.shape), np.float32)
        shares = np.ones(window.shape, np.float32)

        def fill(block: Window) -> None:
            block = block.overlap(window)
            (values, valid), target = image.read(self.covered(block)), block.within(window).slices
            values = convert(values)
            if valid is not None:
                values = array_module(values).where(valid, values, 0)
                shares[target] = to_host(cell_means(valid.astype(np.float32), cell))
            means[(slice(None), *target)] = to_host(cell_means(values, cell))

        parallel_map(fill, window.tiles(cells((1, 256, 1024), cell), self.extent))
        return means, shares


def check_scale(scale: Any) -> None:
    check_number("scale", scale, 0.001, 1)


def relative_spacing(image: Image, view: View) -> tuple[float, float, float]:
    """The (depth, height, width) of a view's pixel, with the shorter side within a slice as 1."""
    depth, height, width = (size * f for size, f in zip(image.spacing or PIXEL, view.factor, strict=True))
    unit = min(height, width)
    return depth / unit, height / unit, width / unit


def may_lack_data(image: Image) -> bool:
    """False if it is known, without reading the image, that every pixel has data."""
    return image.dtype.kind == "f" or not (image.nodata is image.alpha is image.mask is None)


def data_window(image: Image) -> Window:
    """The smallest window, of all slices, outside which the image has no data; all of it if it has none."""
    whole = Window.whole(image.extent)
    if not may_lack_data(image):
        return whole
    ends = [list(whole.start), list(whole.stop)]
    for axis, side in product((1, 2), (0, 1)):
        shape = triple((1, *(_STRIP if a == axis else n for a, n in zip((1, 2), image.extent[1:], strict=True))))
        known = Window(*map(triple, ends))
        strips = sorted(known.tiles(shape, image.extent), key=lambda strip: strip.start[axis], reverse=bool(side))
        found: list[int] = []
        for strip in (strip.overlap(known) for strip in strips):
            # The same strip of the other slices may reach further, unless this one has data at its very edge.
            if found and (ends[side][axis] - side in found or not strip.start[axis] <= found[0] < strip.stop[axis]):
                break
            valid = image.read(strip)[1]
            lines = np.ones(strip.shape[axis]) if valid is None else to_host(valid.any(axis=(0, 3 - axis)))
            found += (strip.start[axis] + np.flatnonzero(lines)).tolist()
        if not found:
            return whole
        ends[side][axis] = max(found) + 1 if side else min(found)
    return Window(*map(triple, ends))

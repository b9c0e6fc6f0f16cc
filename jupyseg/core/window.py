"""A box of pixels: how every stage names the part of an image that it works on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import product
from math import prod
from typing import Any, NamedTuple

Extent = tuple[int, int, int]
"""A number for each of (slices, rows, cols)."""


def triple(values: Iterable[int]) -> Extent:
    """Three whole numbers as an `Extent`."""
    slices, rows, cols = values
    return int(slices), int(rows), int(cols)


def cells(extent: Extent, cell: Extent) -> Extent:
    """How many cells cover `extent`; the last along each axis may be partial."""
    return triple(-(-n // c) for n, c in zip(extent, cell, strict=True))


class Window(NamedTuple):
    """The pixels from `start` up to, but not including, `stop`, as (slice, row, col)."""

    start: Extent
    stop: Extent

    @classmethod
    def whole(cls, extent: Extent) -> Window:
        return cls((0, 0, 0), extent)

    @property
    def shape(self) -> Extent:
        (z0, y0, x0), (z1, y1, x1) = self
        return int(z1 - z0), int(y1 - y0), int(x1 - x0)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def slices(self) -> tuple[Any, ...]:
        """An index for a (slices, rows, cols) array."""
        return tuple(map(slice, self.start, self.stop))

    def grown(self, halo: Extent, extent: Extent) -> Window:
        """This window with `halo` more pixels on each side, as far as an image of `extent` goes."""
        start = triple(a - h for a, h in zip(self.start, halo, strict=True))
        stop = triple(b + h for b, h in zip(self.stop, halo, strict=True))
        return Window(start, stop).overlap(Window.whole(extent))

    def overlap(self, other: Window) -> Window:
        start = triple(map(max, self.start, other.start))
        return Window(start, triple(map(max, start, map(min, self.stop, other.stop))))

    def within(self, outer: Window) -> Window:
        """The same pixels, counted from the corner of `outer`."""
        start = triple(a - o for a, o in zip(self.start, outer.start, strict=True))
        return Window(start, triple(b - o for b, o in zip(self.stop, outer.start, strict=True)))

    def tiles(self, tile: Extent, extent: Extent) -> Iterator[Window]:
        """The tiles that this window touches, of the fixed grid over an image of `extent`."""
        corners = (range(a - a % t, b, t) for a, b, t in zip(self.start, self.stop, tile, strict=True))
        for corner in product(*corners):
            stop = triple(min(c + t, n) for c, t, n in zip(corner, tile, extent, strict=True))
            yield Window(triple(corner), stop)


def scattered_windows(extent: Extent, count: int, side: int) -> Iterator[Window]:
    """Squares that sample an image too large to read. The first is its middle (Roberts's R3 sequence)."""
    for i in range(count):
        fractions = ((0.5 + i * ratio) % 1 for ratio in (0.8191725, 0.6710436, 0.5497005))
        start = triple(int(f * n) for f, n in zip(fractions, extent, strict=True))
        yield Window(start, triple(at + 1 for at in start)).grown((0, side // 2, side // 2), extent)

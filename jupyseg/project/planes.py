"""A cut through a volume, across any of its three axes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core.window import Extent, Window, triple
from .raster import Footprint


class Plane(NamedTuple):
    """The slice `at` along `axis`. On screen, the first of the other two axes runs down and the second across.

    So an array over a window of a plane is in the screen's order already. "Turned" numbers have the plane's axis first.
    """

    at: int = 0
    axis: int = 0

    def turned(self, values: Sequence[int]) -> Extent:
        return triple((values[self.axis], *values[: self.axis], *values[self.axis + 1 :]))

    def turned_back(self, values: Sequence[int]) -> Extent:
        return triple((*values[1 : self.axis + 1], values[0], *values[self.axis + 1 :]))

    def voxel(self, pixel: Sequence[int]) -> Extent:
        """Where a (row, col) of the plane lies in the volume."""
        return self.turned_back((self.at, *pixel))

    def part(self, top: int, left: int, bottom: int, right: int) -> Window:
        return Window(self.voxel((top, left)), self.turned_back((self.at + 1, bottom, right)))

    def whole(self, extent: Extent) -> Window:
        return self.part(0, 0, *self.turned(extent)[1:])

    def cell(self, step: int) -> Extent:
        """A block of `step` × `step` of the plane's pixels."""
        return self.turned_back((1, step, step))

    def flat(self, values: np.ndarray) -> np.ndarray:
        """An array over a window of the plane, without the plane's own axis."""
        return values.squeeze(self.axis - 3)

    def placed(self, footprints: Iterable[Footprint]) -> Iterator[Footprint]:
        """Footprints in a turned volume, as footprints in the volume itself."""
        for window, mask in footprints:
            yield Window(*map(self.turned_back, window)), np.moveaxis(mask, 0, self.axis)

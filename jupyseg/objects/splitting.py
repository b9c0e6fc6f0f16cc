"""From the pixels of the counted classes to single objects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.registry import check_number, storable
from ..image.normalisation import Patch
from .flooding import basins, spread


@storable("splitter")
@dataclass(frozen=True, eq=False)
class Splitter:
    """What one image has taught about its objects."""

    width: float
    """Of a typical object, in pixels."""

    def __post_init__(self) -> None:
        check_number("width", self.width, 1, 4096)

    @property
    def cell(self) -> int:
        """The side of the squares that the image is averaged over."""
        return max(1, round(self.width / 15))

    @classmethod
    def learn(cls, inside: np.ndarray, read: Callable[[int], Patch]) -> Splitter:
        """`inside` is true on the counted classes; `read(cell)` gives the image there, averaged over cells."""
        depth = ndimage.distance_transform_edt(np.pad(inside[inside.sum(axis=(1, 2)).argmax()], 1))
        return cls(float(np.clip(6 * depth.sum() / max(1, np.count_nonzero(depth)), 2, 400)))

    def split(self, inside: np.ndarray, read: Callable[[int], Patch], linked: bool) -> np.ndarray:
        """int32 numbers for the objects, in any order."""
        filled = np.stack([ndimage.binary_fill_holes(plane) for plane in inside])
        depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(filled), 1)
        found = basins((filled * np.clip(depth * 255 / self.width, 1, 255)).astype(np.uint8), 0.85, linked)
        found[(np.bincount(found.ravel()) < self.width**2 / 20)[found]] = 0
        spread(found, filled, linked)
        return found

"""From the pixels of the counted classes to single objects. Arrays are (slices, rows, cols).

A network looks at the image, reduced or enlarged until its objects have a fixed width, and a watershed parts the hills
of its relief. The network may move outlines, but keeps only objects that the pixel classifier found some of.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core.registry import check_number, storable
from ..image import Image
from ..image.normalisation import Patch
from ..image.resampling import cell_means
from ..image.view import View, relative_spacing
from .axial import Axial
from .enlarging import enlarged
from .flooding import basins, fill_holes, spread
from .inputs import Tone
from .merging import merged
from .relief import WIDTH, Relief, relief_of
from .stacking import stacked

Cells = Callable[[int], Patch]
"""Gives the image, averaged over squares of so many pixels."""

_SADDLE = 0.9  # two hills are one object if the pass between them is this high, as a share of the lower
_PEAK = 0.4  # a lower hill is no object
_SUPPORT = 0.1  # the least share of an object that the pixel classifier must have found
_DEBRIS = 0.2  # anything narrower, as a share of the typical width, is dropped
_MERGE, _SOLID_MERGE = 0.15, 0.4  # see `merged`. Each view of a volume misses the seams that lie in its plane
_ZOOMS = 9.5, 4.5  # objects narrower than each of these are enlarged once more
_LEAST_SLICES = 2.5  # an object that spans fewer cannot be seen from the side


@storable("splitter")
@dataclass(frozen=True, eq=False)
class Splitter:
    """What one image has taught about its objects."""

    width: float
    """Of a typical object, in pixels: the diameter of the largest disc that fits in it."""
    tone: Tone
    apart: float | None = None
    """How many pixels apart slices seem, from the objects' shape, for a stack that does not say."""
    axial: Axial | None = None

    def __post_init__(self) -> None:
        check_number("width", self.width, 1, 4096)
        if self.apart is not None:
            check_number("apart", self.apart, 0.01, 100)

    @property
    def cell(self) -> int:
        """The side of the squares that the image is averaged over."""
        return max(1, round(self.width / WIDTH))

    @property
    def zoom(self) -> int:
        """How many times the image is enlarged."""
        return 1 + sum(self.width < least for least in _ZOOMS)

    def slices(self, image: Image) -> float:
        """How many slices of a stack a typical object spans."""
        stated = relative_spacing(image, View.whole(image.extent))[0]
        return self.width / (stated if image.has_depth or self.apart is None else self.apart)

    def split(self, inside: np.ndarray, read: Cells, deep: bool) -> np.ndarray:
        """int32 numbers for the objects, in any order. They reach across slices if they are `deep`."""
        patch, share = read(self.cell), shares(inside, self.cell)
        solid = deep and min(len(inside), self.slices(patch.image)) >= _LEAST_SLICES
        apart = self.width / self.slices(patch.image) * self.zoom / self.cell if solid else None
        tones, guide = patch.tones, share
        if solid and self.axial:
            tones = self.axial.sharpened(tones, self.width / self.cell)
            guide = (self.tone.mixed(tones) > 0.5).astype(np.float32) if self.axial.thresholds else share
        relief = relief_of(self.tone.planes(tones, guide, self.zoom), apart)
        numbers = self._parted(
            relief, share.repeat(self.zoom, 1).repeat(self.zoom, 2) if self.zoom > 1 else share, apart
        )
        if deep and not solid:
            numbers = stacked(numbers)
        if self.zoom > 1:
            middle = numbers[:, self.zoom // 2 :: self.zoom, self.zoom // 2 :: self.zoom]
            most = np.maximum.reduce(
                [numbers[:, y :: self.zoom, x :: self.zoom] for y, x in np.ndindex(self.zoom, self.zoom)]
            )
            numbers = np.where(middle > 0, middle, most) * (cell_means(relief.inside, (1, self.zoom, self.zoom)) > 0.5)
        elif self.cell > 1:
            numbers = enlarged(numbers, relief, share, inside, self.cell)
        return numbers

    def _parted(self, relief: Relief, share: np.ndarray, apart: float | None) -> np.ndarray:
        """The hills that are objects. Slices that are `apart` share them."""
        inside, linked = relief.inside > 0.5, apart is not None
        hills, peaks = basins((relief.depth * 254 + 1).astype(np.uint8) * inside, _SADDLE, linked)
        owners = merged(hills, peaks / 255, relief.depth, relief.seams, _SOLID_MERGE if linked else _MERGE, linked)
        width = self.width / self.cell * self.zoom * _DEBRIS
        least = np.pi / 6 * width**3 / apart if apart else np.pi / 4 * width**2
        at, numbers, flat = np.flatnonzero(inside), hills, hills.reshape(-1)
        own = owners.take(flat.take(at))
        kept = (peaks >= 255 * _PEAK) & (np.bincount(own, minlength=len(peaks)) >= least)
        if not kept[owners[1:]].all():
            flat[at] = own * kept.take(own)
            spread(numbers, inside, linked)
            own = flat.take(at)
        flat[at] = own * (np.bincount(own, share.ravel().take(at)) >= _SUPPORT * np.bincount(own)).take(own)
        fill_holes(numbers)
        return numbers


def shares(inside: np.ndarray, cell: int) -> np.ndarray:
    """The float32 share of each cell that is true."""
    return inside.astype(np.float32) if cell == 1 else cell_means(inside.view(np.uint8), (1, cell, cell))

"""From the pixels of the counted classes to single objects. Arrays are (slices, rows, cols).

A network looks at the image, reduced or enlarged until its objects have a fixed width, and a watershed parts the hills
of its relief. The network may move outlines, but keeps only objects that the pixel classifier found some of.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..backend.arrays import Array, array_module, to_host, to_module
from ..core.registry import check_number, storable
from ..core.window import Window, triple
from ..image.normalisation import Patch
from ..image.resampling import cell_means, resized
from .enlarging import enlarged
from .flooding import basins, fill_holes, spread
from .inputs import Tone
from .relief import WIDTH, Relief, relief_of
from .stacking import stacked

Cells = Callable[[int], Patch]
"""Gives the image, averaged over squares of so many pixels."""

_SADDLE = 0.6  # two hills are one object if the pass between them is this high, as a share of the lower
_PEAK = 0.4  # a lower hill is no object
_SUPPORT = 0.15  # the least share of an object that the pixel classifier must have found
_DEBRIS = 0.2  # anything narrower, as a share of the typical width, is dropped
_SEAM = 0.0
_LOOK = 112  # the side of the square, in the network's pixels, from which the width is judged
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
        return 2 if self.width < WIDTH / 2 else 1

    @classmethod
    def learn(cls, inside: np.ndarray, read: Cells) -> Splitter:
        """Learn from an image, and from where the counted classes lie in it.

        The width starts as that of the classes' regions. The network corrects it, which matters most when objects
        are packed, and looks again if that changes the scale.
        """
        down, across = (int(np.count_nonzero(np.diff(inside, axis=axis))) for axis in (1, 2))
        area, largest = np.count_nonzero(inside), max(2, min(400, max(inside.shape[1:])))
        width = 5.1 * area / max(down + across, 1)  # a disc's area is 0.196 of its width times its pixels' free sides
        width = min(width, 2 * WIDTH) if area > 0.7 * inside.size else width
        apart = None
        if len(inside) > 1 and down + across:
            apart = float(np.clip(2 * np.count_nonzero(np.diff(inside, axis=0)) / (down + across), 0.25, 100))
        tried: dict[tuple[int, int], Tone] = {}
        while True:
            found = cls(float(np.clip(width, 2, largest)), Tone(np.empty(0), 0), apart)
            scale = found.cell, found.zoom
            if scale in tried:
                return cls(found.width, tried[scale], apart)
            patch, share = read(found.cell), _shares(inside, found.cell)
            tried[scale] = Tone.fit(to_host(patch.tones), share, None if patch.valid is None else to_host(patch.valid))
            if len(tried) < 5 and area:
                width = cls(found.width, tried[scale])._judged_width(patch.tones, share)

    def _judged_width(self, tones: Array, share: np.ndarray) -> float:
        """The width of the objects in the square that holds most of them."""
        side = _LOOK // self.zoom
        coarse = cell_means(share, (1, side // 2, side // 2))
        coarse = np.pad(coarse, ((0, 0), (0, 1), (0, 1)))
        sums = coarse[:, 1:, 1:] + coarse[:, :-1, 1:] + coarse[:, 1:, :-1] + coarse[:, :-1, :-1]
        best = np.multiply(np.unravel_index(sums.argmax(), sums.shape), (1, side // 2, side // 2))
        start = np.minimum(best, np.subtract(share.shape, (1, side, side)).clip(0))
        box = Window(triple(start), triple(np.add(start, (1, side, side)))).slices
        relief = relief_of(self._planes(tones[(..., *box)], share[box]))
        weights = relief.inside * relief.depth * np.exp2(-relief.widths)  # so that a few large ones do not decide
        if weights.sum() < 1:
            return self.width
        return WIDTH * self.cell / self.zoom * 2 ** float(np.average(relief.widths, weights=weights))

    def _planes(self, tones: Array, share: np.ndarray) -> Array:
        xp = array_module(tones)
        planes = xp.concatenate([tones, to_module(share, xp)[None]])
        if self.zoom > 1:
            planes = resized(planes, triple(np.multiply(share.shape, (1, self.zoom, self.zoom))))
        return self.tone.planes(planes[:-1], planes[-1])

    def split(self, inside: np.ndarray, read: Cells, deep: bool) -> np.ndarray:
        """int32 numbers for the objects, in any order. They reach across slices if they are `deep`."""
        patch, share = read(self.cell), _shares(inside, self.cell)
        apart = patch.spacing[0] if patch.image.has_depth or self.apart is None else self.apart / self.cell
        solid = deep and min(len(inside), self.width / self.cell / apart) >= _LEAST_SLICES
        planes = self._planes(patch.tones, share)
        relief = relief_of(planes, apart * self.zoom if solid else None)
        numbers = self._parted(relief, to_host(planes[-1]), apart * self.zoom if solid else None)
        if deep and not solid:
            numbers = stacked(numbers)
        if self.zoom > 1:
            most = np.maximum.reduce([numbers[:, y::2, x::2] for y in (0, 1) for x in (0, 1)])
            numbers = most * (cell_means(relief.inside, (1, 2, 2)) > 0.5)
        elif self.cell > 1:
            numbers = enlarged(numbers, relief, share, inside, self.cell)
        return numbers

    def _parted(self, relief: Relief, share: np.ndarray, apart: float | None) -> np.ndarray:
        """The hills that are objects. Slices that are `apart` share them."""
        inside, linked = relief.inside > 0.5, apart is not None
        heights = (relief.depth * (1 - _SEAM * relief.seams) * 254 + 1).astype(np.uint8) * inside
        numbers, peaks = basins(heights, _SADDLE, linked)
        width = self.width / self.cell * self.zoom * _DEBRIS
        least = np.pi / 6 * width**3 / apart if apart else np.pi / 4 * width**2
        flat = numbers.ravel()
        numbers *= ((peaks >= 255 * _PEAK) & (np.bincount(flat) >= least)).take(numbers)
        spread(numbers, inside, linked)
        numbers *= (np.bincount(flat, share.ravel()) >= _SUPPORT * np.bincount(flat)).take(numbers)
        fill_holes(numbers)
        return numbers


def _shares(inside: np.ndarray, cell: int) -> np.ndarray:
    return inside.astype(np.float32) if cell == 1 else cell_means(inside.view(np.uint8), (1, cell, cell))

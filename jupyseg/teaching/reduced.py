"""Working on a smaller copy of a large image."""

from itertools import count
from math import prod

import numpy as np

from ..core import tiling
from ..core.marks import Marks
from ..core.window import Extent, Window
from ..image import Image
from ..image.view import View
from ..pipeline.frame import framed
from ..pipeline.solution import StoredSolution


def working_scale(extent: Extent, scale: float) -> float:
    """`scale`, unless that leaves the image too large to solve whole: then one that gives an overview's size."""
    return scale_within(extent, tiling.OVERVIEW) if tiling.is_tiled(View.whole(extent, scale).extent) else scale


def scale_within(extent: Extent, pixels: int) -> float:
    """The first of 1, 1/2, 1/3... that leaves no more than `pixels`. A stack keeps a pixel of each slice at least."""
    return next(1 / n for n in count(1) if prod(View.whole(extent, 1 / n).extent) <= max(pixels, extent[0]))


def as_seeds(marks: Marks) -> np.ndarray:
    """(slices, rows, cols) uint8. Marks are reduced as a list, since striding an array would miss thin strokes."""
    seeds = np.zeros(marks.extent, np.uint8)
    seeds.flat[marks.positions] = marks.values
    return seeds


class ReducedCopy:
    """An `image` and its `seeds` at a scale, for the classics, which take none."""

    def __init__(self, image: Image, marks: Marks, scale: float) -> None:
        self._full, self._marks, self.view = image, marks, View.whole(image.extent, scale)
        self.image = _through(self.view, image) if self.view.reduced else image
        self.seeds = as_seeds(self.view.marks(marks)).reshape(self.image.pixel_shape)

    def enlarged(self, labels: np.ndarray) -> np.ndarray:
        """The copy's labels at the image's own size, as `scale=` gives them."""
        labels = labels.reshape(self.view.extent)
        small = StoredSolution(self.image, np.unique(self._marks.values), 0, labels, probabilities=np.empty(0))
        return framed(small, self._full, self.view, self._marks).labels.reshape(self._full.pixel_shape)


def _through(view: View, image: Image) -> Image:
    values, valid = view.read(image, Window.whole(view.extent), lambda values: values.astype(np.float32))
    values = (values if image.dtype.kind == "f" else values.round()).astype(image.dtype)
    mask = None if valid is None else Image(~valid, "zyx")
    return Image(values, "czyx" if image.is_stack else "c-yx", image.color, tuple(range(image.channels)), mask=mask)

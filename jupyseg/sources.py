"""A segmenter's images, each opened when it is needed."""

import os
from math import prod
from typing import Any, NamedTuple

from .image import Image
from .image.axes import Shape
from .io.read import open_image
from .memo import Memo
from .normalisation import Normalisation


class Outline(NamedTuple):
    pixel_shape: Shape
    channels: int
    seeds_shape: Shape | None
    """The shape that settled the image's axes, if one did."""


class Sources:
    """Opened files are kept within the memo's budget, and their outlines for good."""

    def __init__(self, sources: list[Any], reading: dict[str, Any], memo: Memo) -> None:
        self._sources, self._reading, self._memo = sources, reading, memo
        self._outlines: dict[int, Outline] = {}

    def outline(self, index: int, seeds_shape: Shape | None = None) -> Outline:
        """Seeds of another shape than the image was read as settle its axes anew, if they can."""
        known = self._outlines.get(index)
        if known is None or seeds_shape not in (None, known.pixel_shape):
            image = self._open(index, seeds_shape)
            found = Outline(image.pixel_shape, image.channels, seeds_shape)
            if seeds_shape not in (None, found.pixel_shape):
                return known or found
            self._outlines[index] = found
        return self._outlines[index]

    def image(self, index: int) -> Image:
        return self._open(index, self.outline(index).seeds_shape)

    def conformed(self, index: int, outline: Outline | None, normalisation: Normalisation) -> Image:
        return normalisation.conform(self._open(index, outline and outline.seeds_shape))

    def known(self, index: int) -> Outline | None:
        return self._outlines.get(index)

    def _open(self, index: int, seeds_shape: Shape | None) -> Image:
        source = self._sources[index]

        def size(image: Image) -> int:
            loaded = isinstance(source, str | os.PathLike) and not image.lazy
            return prod(image.shape) * image.dtype.itemsize if loaded else 0

        key = index, seeds_shape
        return self._memo.get(key, lambda: open_image(source, seeds_shape=seeds_shape, **self._reading), size)

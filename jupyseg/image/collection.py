"""Several images, each opened when it is needed."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple, Protocol

from ..core.cache import Cache
from .axes import Shape
from .image import Image


class Shaped(Protocol):
    """An array of any library, or an `Image`."""

    @property
    def shape(self) -> tuple[int, ...]: ...


class Picture(Protocol):
    """A Pillow image."""

    def getbands(self) -> tuple[str, ...]: ...


ImageSource = Shaped | Picture | str | os.PathLike[str]
"""What stands for one image, or for its seeds."""
ImageList = list[Any] | tuple[Any, ...]
"""Several of those. A list is never a stack."""


class Layout(NamedTuple):
    """How an image was read."""

    pixel_shape: Shape
    channels: int
    seeds_shape: Shape | None
    """The shape of the seeds that settled its axes, if any did."""


class ImageCollection:
    """`open_source(source, seeds_shape=...)` turns each of `sources`, an array or a path, into an `Image`.

    Opened files stay in `cache` as long as it has room, and their layouts are kept for good.
    """

    def __init__(self, sources: Sequence[Any], open_source: Callable[..., Image], cache: Cache) -> None:
        if not sources:
            raise ValueError("The list of images is empty.")
        self.sources, self.cache = list(sources), cache
        self._open_source = open_source
        self._layouts: dict[int, Layout] = {}

    def __len__(self) -> int:
        return len(self.sources)

    def image(self, index: int) -> Image:
        return self.opened(index, self.layout(index).seeds_shape)

    def layout(self, index: int, seeds_shape: Shape | None = None) -> Layout:
        """An image's layout. Seeds of another shape than it was read as settle its axes anew, if they can."""
        known = self._layouts.get(index)
        if known is None or seeds_shape not in (None, known.pixel_shape):
            image = self.opened(index, seeds_shape)
            found = Layout(image.pixel_shape, image.channels, seeds_shape)
            if seeds_shape not in (None, found.pixel_shape):
                return known or found
            self._layouts[index] = found
        return self._layouts[index]

    def seeds_shape(self, index: int) -> Shape | None:
        """The shape that has settled an image's axes so far. This opens no file."""
        return self._layouts[index].seeds_shape if index in self._layouts else None

    def opened(self, index: int, seeds_shape: Shape | None) -> Image:
        """An image as it reads beside seeds of this shape."""
        source = self.sources[index]

        def size(image: Image) -> int:
            loaded = isinstance(source, str | os.PathLike) and not image.lazy
            return prod(image.shape) * image.dtype.itemsize if loaded else 0

        return self.cache.get((index, seeds_shape), lambda: self._open_source(source, seeds_shape=seeds_shape), size)

"""The images of one widget: opened when needed, and named so that their marks find them again."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from math import prod
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from ..backend.arrays import to_host
from ..core.window import scattered_windows
from ..image import Image
from ..io.readers.folders import image_files, is_folder
from ..io.readers.images import open_image

_READ_WHOLE = 1 << 26  # values; a lazy image with more is known by a sample

_pixels: WeakValueDictionary[str, np.ndarray] = WeakValueDictionary()


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def list_sources(image: Any) -> tuple[list[Any], bool]:
    """What `annotate` was given as a list, and whether it was several."""
    if _is_path(image) and is_folder(image):
        if not (files := image_files(image)):
            raise ValueError(f"There are no images in {image}.")
        return list(files), True
    if not isinstance(image, list | tuple):
        return [image], False
    if not image:
        raise ValueError("The list of images is empty.")
    return list(image), True


def digest(image: Image) -> str:
    """A name for an image's content. Saved projects are found by it, so it must never change."""
    hashed = sha256(repr((image.extent, image.channels, image.dtype.name)).encode())
    for window in (
        scattered_windows(image.extent, 16, 256) if image.lazy and prod(image.shape) > _READ_WHOLE else image.bands()
    ):
        hashed.update(np.ascontiguousarray(np.moveaxis(to_host(image.read(window)[0]), 0, -1)).data)
    return hashed.hexdigest()[:16]


def _kept(image: Image, name: str) -> Image:
    """`image` over a copy of its array, so that the caller may change theirs. Rerunning a cell reuses the copy."""
    if image.lazy or not isinstance(image.data, np.ndarray):
        return image
    held = _pixels.get(name)
    if held is None or held.dtype != image.data.dtype or not np.array_equal(held, image.data, equal_nan=True):
        held = _pixels[name] = image.data.copy(order="K")
    return replace(image, data=held)


class Gallery:
    """`names` key the images within a project; `key` names the project that they get by default."""

    def __init__(
        self, sources: Sequence[Any], many: bool, reading: dict[str, Any], seeds_shapes: Sequence[Any]
    ) -> None:
        self.many = many
        self._reading, self._seeds_shapes = reading, seeds_shapes
        self._shapes: dict[int, tuple[int, ...]] = {}
        self.sources: list[Any] = [
            Path(source).expanduser().absolute() if many and _is_path(source) else self._open(source, index)
            for index, source in enumerate(sources)
        ]
        paths = [source for source in self.sources if isinstance(source, Path)]
        if missing := next((path for path in paths if not path.exists()), None):
            raise FileNotFoundError(f"There is no file {missing}.")
        # Files are known by name within their folder, so that a list can grow without losing its marks.
        folder = Path(os.path.commonpath([parent.resolve() for parent in {p.parent for p in paths}] or [Path()]))
        names = [
            (s.parent.resolve() / s.name).relative_to(folder).as_posix() if isinstance(s, Path) else digest(s)
            for s in self.sources
        ]
        self.titles = [
            name if isinstance(source, Path) else source.name or f"image {index + 1}"
            for index, (source, name) in enumerate(zip(self.sources, names, strict=True))
        ]
        if len(paths) == len(names):
            near = folder.is_relative_to(Path.cwd())  # then the project moves with the working folder
            self.key, self.stem = (folder.relative_to(Path.cwd()) if near else folder).as_posix(), folder.name
        else:
            self.key, self.stem = " ".join(sorted(names)), ""
        if not many:
            self.sources = [_kept(self.sources[0], names[0])]
        self.names = distinct(names)
        self.indices = {name: index for index, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.sources)

    def image(self, index: int) -> Image:
        source = self.sources[index]
        return _opened(self, index) if isinstance(source, Path) else source

    def shape(self, index: int) -> tuple[int, ...]:
        if index not in self._shapes:
            self._shapes[index] = self.image(index).pixel_shape
        return self._shapes[index]

    def _open(self, source: Any, index: int) -> Image:
        return open_image(source, seeds_shape=self._seeds_shapes[index], **self._reading)


@lru_cache(maxsize=3)
def _opened(gallery: Gallery, index: int) -> Image:
    return gallery._open(gallery.sources[index], index)


def distinct(names: Sequence[str]) -> list[str]:
    """`names`, with a number added to each that came before, in any case of letters."""
    seen: Counter[str] = Counter()
    found = []
    for name in names:
        unique = name
        while seen[unique.casefold()]:
            seen[name.casefold()] += 1
            unique = f"{name}-{seen[name.casefold()]}"
        seen[unique.casefold()] += 1
        found.append(unique)
    return found

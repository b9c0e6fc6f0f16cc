"""The images of one widget: their titles, their pixels, and the digests that say which pictures they are."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import time
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from .. import segmenter
from ..core.cache import Cache
from ..image import Image
from ..image.axes import Shape
from ..image.collection import ImageCollection
from ..io.digests import Stamp, stamp
from ..io.readers.folders import is_folder, is_pattern, listed_images, matching_files, passed_over, path_of
from ..io.readers.images import open_image
from ..io.readers.outputs import exported_files
from ..pipeline.inputs import snapshots
from .digests import picture_digest, time_point_digests
from .errors import IMAGE_ERRORS
from .threads import readers

# Seconds. File systems keep coarse times, so a file this new can be written again without a new stamp.
_SETTLED = 2.0

_copies: WeakValueDictionary[str, np.ndarray] = WeakValueDictionary()


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


class Gallery:
    """What `annotate` was given, as a list. Call `open` before reading any image.

    Attributes
    ----------
    many : bool
        Whether it was a list, a folder or a pattern, or is `timed`.
    timed : Image or None
        An image with both time and depth, whose time points are the list. `open` finds that out.
    sources : list
        Each image's array, `Image` or path.
    paths : list of Path or None
        For each image, the file that it was given as.
    folder : Path or None
        The deepest folder that holds all those files.
    passed_over : list of Path
        The files of a folder that are neither images nor exported labels.
    digests : dict
        The `picture_digest` of each image that has been identified so far, by index.
    """

    def __init__(self, image: Any, reading: dict[str, Any], marks: Collection[Path] = ()) -> None:
        """The files in `marks` hold seeds, pins or guesses, and are left out of a folder or a pattern."""
        self.many = isinstance(image, list | tuple) or (_is_path(image) and (is_folder(image) or is_pattern(image)))
        self.timed: Image | None = None
        self.passed_over: list[Path] = []
        sources = list(image) if isinstance(image, list | tuple) else [image]
        if _is_path(image) and self.many:
            outputs, lookalikes = exported_files(matching_files(image) or [])
            if not (sources := [path for path in listed_images(image, marks) or () if path not in outputs]):
                raise ValueError(f"There are no images in {image}.")
            others = (passed_over(image) if is_folder(image) else []) + sorted(lookalikes)
            self.passed_over = [path for path in others if path.absolute() not in marks]
        self.sources: list[Any] = [path_of(source) if _is_path(source) else source for source in sources]
        self.paths: list[Path | None] = [source if isinstance(source, Path) else None for source in self.sources]
        if missing := next((path for path in self.paths if path and not path.exists()), None):
            raise FileNotFoundError(f"There is no file {missing}.")
        parents = {path.parent for path in self.paths if path}
        self.folder = Path(os.path.commonpath(list(parents))) if parents else None
        self.digests: dict[int, str] = {}
        self._reading = reading
        self._stamps: dict[Path, Stamp] = {}
        self._settled: set[Path] = set()

    def __len__(self) -> int:
        return len(self.paths)

    @property
    def is_list(self) -> bool:
        """Whether a user knows it as several images."""
        return self.many and not self.timed

    def open(self, seeds_shapes: Sequence[Shape | None]) -> None:
        """Open a single image, a list's arrays, and the files with starting seeds, whose shapes may settle axes."""
        sources: list[Any] = [
            source if self.many and isinstance(source, Path) else self._open(source, seeds_shape=shape)
            for source, shape in zip(self.sources, seeds_shapes, strict=True)
        ]
        if not self.many and sources[0].time_points > 1:
            self.timed, self.many = (timed := snapshots(sources)[0]), True
            sources, seeds_shapes = [timed.at(time) for time in range(timed.time_points)], ()
            self.paths, self.digests = [None] * len(sources), dict(enumerate(time_point_digests(timed)))
        else:
            self.digests = {i: picture_digest(image) for i, image in enumerate(sources) if not self.paths[i]}
            sources = _copied(sources, self.digests)
        self.sources = sources
        self.images = ImageCollection(sources, self._open, Cache(segmenter.MEMORY_BUDGET))
        for index, shape in enumerate(seeds_shapes):
            if shape is not None:
                self.images.layout(index, shape)
        self.titles = [
            path.relative_to(self.folder).as_posix() if path and self.folder else source.name or f"image {index + 1}"
            for index, (path, source) in enumerate(zip(self.paths, sources, strict=True))
        ]

    def files(self) -> set[Path]:
        """Every file and store that the images are known to be read from."""
        inputs = ([source.resolve()] if isinstance(source, Path) else source.inputs for source in self.sources)
        return {path for paths in inputs for path in paths}

    def image(self, index: int) -> Image:
        return self.images.image(index)

    def shape(self, index: int) -> Shape:
        """The shape of an image's seeds."""
        self.digest(index)  # first, so that a file that is replaced afterwards is noticed
        return self.images.layout(index).pixel_shape

    def digest(self, index: int) -> str:
        """An image's `picture_digest`. The first call reads the image, and raises if it cannot be read."""
        if index not in self.digests:
            self.digests[index] = picture_digest(self.image(index))
        return self.digests[index]

    def identify(self, indices: Iterable[int]) -> None:
        """Add these images to `digests`, apart from those that cannot be read."""

        def attempt(index: int) -> None:
            with suppress(*IMAGE_ERRORS):
                self.digest(index)

        if unknown := [index for index in indices if index not in self.digests]:
            jobs = [readers.submit(attempt, index) for index in unknown[1:]]
            attempt(unknown[0])
            for job in jobs:
                job.result()

    def memo(self, index: int) -> list[str] | None:
        """What `recall` needs to know a file's digest without reading it, or None if that would not be safe."""
        path = self.paths[index]
        return [self._stamp_text(index, path), self.digests[index]] if path and path in self._settled else None

    def recall(self, index: int, memo: Sequence[str]) -> None:
        """Take an image's digest from an earlier `memo`, if the file and the way it is read are unchanged."""
        if (path := self.paths[index]) and index not in self.digests:
            with suppress(OSError):
                if path not in self._stamps:
                    self._note(path, stamp(path))
                if self._stamp_text(index, path) == memo[0]:
                    self.digests[index] = memo[1]

    def check(self, index: int) -> None:
        """Raise if a file holds another picture than when it was first read, or if one of a list has gone."""
        if not (path := self.paths[index]) or path.is_dir():  # a store has too many files to look at for each stroke
            return
        if stamp(path) != self._stamps.get(path) if path.exists() else self.many:
            self._open(path, seeds_shape=self.images.seeds_shape(index))

    def _stamp_text(self, index: int, path: Path) -> str:
        reading = {name: value for name, value in self._reading.items() if value is not None}
        return f"{self._stamps[path].text} {reading} {self.images.seeds_shape(index)}"

    def _note(self, path: Path, now: Stamp) -> None:
        self._stamps[path] = now
        (self._settled.add if time() - now.changed > _SETTLED else self._settled.discard)(path)

    def _open(self, source: Any, seeds_shape: Shape | None) -> Image:
        """`open_image`, which refuses a file that no longer holds the picture whose marks are in use."""
        if self.timed:
            return source
        now = stamp(source) if isinstance(source, Path) and source.exists() else None
        image = open_image(source, seeds_shape=seeds_shape, **self._reading)
        if self.many and image.time_points > 1:
            raise ValueError(f"{image!r} has both time and depth, so it cannot be one of a list. Annotate it alone.")
        if now and now != self._stamps.get(source):
            known = {self.digests.get(index) for index, path in enumerate(self.paths) if path == source} - {None}
            if known and picture_digest(image) not in known:
                raise ValueError(f"{source} has changed since it was opened. Run the cell again; its marks are kept.")
            self._note(source, now)
        return image


def _copied(sources: Sequence[Any], digests: Mapping[int, str]) -> list[Any]:
    """`snapshots` of the sources. The copies are kept by digest, so that rerunning a cell makes no further ones."""
    reused = [_over_copy(source, _copies.get(digests.get(index, ""))) for index, source in enumerate(sources)]
    copied = snapshots(reused)
    for index, image in enumerate(copied):
        if image is not reused[index] and isinstance(image.data, np.ndarray):
            image.data.flags.writeable = False  # or each `Segmenter` would copy it again
            _copies[digests[index]] = image.data
    return copied


def _over_copy(image: Any, copy: np.ndarray | None) -> Any:
    """`image` with `copy` as its array, if that holds the same."""
    if copy is None or image.lazy or not isinstance(image.data, np.ndarray) or copy.dtype != image.data.dtype:
        return image
    return replace(image, data=copy) if np.array_equal(copy, image.data, equal_nan=True) else image

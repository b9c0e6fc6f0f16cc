"""Finding the images that a project of format 1 was about. It knew files by name, and the rest by an older digest."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from math import prod
from pathlib import Path

import numpy as np

from ..backend.arrays import to_host
from ..core.window import scattered_windows
from ..image import Image
from ..io.readers.images import open_image
from ..project.pictures import FORMAT_1, Whereabouts
from ..project.project import Project
from ..project.state import ProjectState, raster_section
from .catalogue import Catalogue
from .errors import IMAGE_ERRORS
from .gallery import Gallery


def has_format_1_pictures(state: ProjectState) -> bool:
    return any(key.startswith(FORMAT_1) for key in state.entries("pictures"))


class Format1Names:
    """The names that format 1 gave to a call's images and default project. `starts` are its seeds' digests."""

    def __init__(self, gallery: Gallery, starts: Mapping[int, str]) -> None:
        self._gallery, self._starts = gallery, starts
        self._files = [gallery.many and path is not None for path in gallery.paths]

    def is_project(self, path: Path) -> bool:
        """Whether `path` has the name of this call's default project."""
        gallery = self._gallery
        for names in self._names:
            key = " ".join(sorted(names))
            if all(self._files) and (folder := gallery.folder):
                key = (folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder).as_posix()
            starts = sorted((_distinct(names)[index], digest) for index, digest in self._starts.items())
            if path.stem.endswith(sha256(repr((key, starts)).encode()).hexdigest()[:12]):
                return True
        return False

    def keys(self, state: ProjectState, by_name: bool) -> dict[int, str]:
        """The format 1 key in `state` of each image that has one. Files count only `by_name`."""
        if not has_format_1_pictures(state):
            return {}
        found = ((index, FORMAT_1 + name) for names in self._names for index, name in enumerate(_distinct(names)))
        return {i: key for i, key in found if key in state.entries("pictures") and (by_name or not self._files[i])}

    def adopt(self, project: Project, by_name: bool) -> None:
        """Give the project's format 1 pictures the keys of the images that have their name and shape."""
        gallery, old = self._gallery, self.keys(project.state, by_name)
        gallery.identify(old)
        catalogue = Catalogue(gallery, project)
        new, pictures = catalogue.keys, project.state.entries("pictures")
        edits = (step.edit for step in project.undo_steps)
        sections = {*project.state.sections, *(section for edit in edits for section, _ in edit)}
        stored = {(parts.picture, parts.shape) for parts in map(raster_section, sections) if parts}
        shapes = {index: gallery.shape(index) for index in old.keys() & new.keys() if new[index] not in pictures}
        if keys := {(old[i], shape): new[i] for i, shape in shapes.items() if (old[i], shape) in stored}:
            project.rekey(keys)
            # A name may also have marks for a file of another size, and may have been shared by two folders.
            records = {key: Whereabouts() for key, _ in stored - keys.keys() if key.startswith(FORMAT_1)}
            for (name, _), key in keys.items():
                records[key] = catalogue.whereabouts(key)._replace(former_name=name.removeprefix(FORMAT_1))
            project.change(project.state.updated("pictures", records), None)

    @cached_property
    def _names(self) -> list[list[str]]:
        """A name for each image, in one list for each way that format 1's readers may have read them."""
        gallery = self._gallery
        choices = [
            [gallery.titles[index]] if file else [_digest(image) for image in _readings(gallery.image(index))]
            for index, file in enumerate(self._files)
        ]
        return [[names[min(way, len(names) - 1)] for names in choices] for way in range(max(map(len, choices)))]


def _readings(image: Image) -> Iterator[Image]:
    """An image, and the same as format 1's readers had some files: with alpha as data, or a grey palette as colour."""
    yield image
    if image.path and image.channels < image.stored_channels:
        yield replace(image, used=tuple(range(image.stored_channels)), alpha=None)
    if image.path and image.stored_channels == 1 and not image.lazy:
        with suppress(*IMAGE_ERRORS):
            if (colored := open_image(image.path, color="rgb")).channels > 1:
                yield colored


def _digest(image: Image) -> str:
    hashed = sha256(repr((image.extent, image.channels, image.dtype.name)).encode())
    sampled = image.lazy and prod(image.shape) > 1 << 26
    for window in scattered_windows(image.extent, 16, 256) if sampled else image.bands():
        hashed.update(np.ascontiguousarray(np.moveaxis(to_host(image.read(window)[0]), 0, -1)).data)
    return hashed.hexdigest()[:16]


def _distinct(names: list[str]) -> list[str]:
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

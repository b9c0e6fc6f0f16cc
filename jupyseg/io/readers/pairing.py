"""Which seeds, or true labels, belong to which image of a list."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from numbers import Integral
from pathlib import Path, PurePosixPath
from typing import Any

from .annotations import SUFFIXES, as_annotations
from .annotations.shapes import Annotations
from .folders import ROLE, image_names, matching_files, path_of
from .outputs import stem_of


def matched_seeds(seeds: Any, sources: Sequence[Any], names: Sequence[str] = ()) -> list[Any]:
    """The seeds of each of `sources`, or None for an image that has none.

    `seeds` is a list in their order; a mapping from an image's name, path or index; a folder or a pattern of files
    that are named after their images, as "a.png" or "a_seeds.png" is after "a.tif"; or one file of outlines, from
    COCO or on a map. Files of outlines come back as `Annotations`. `names` are the images', if `sources` do not
    tell them.
    """
    if isinstance(seeds, list | tuple) and len(seeds) == len(sources):
        return [as_annotations(own) for own in seeds]
    finder = ImageFinder(sources, names)
    if isinstance(seeds, Mapping):
        entries = list(seeds.items())
    elif (files := matching_files(seeds, SUFFIXES)) is not None:
        images = set(map(path_of, sources))
        # Any folder may hold notes and settings in these formats.
        files = [file for file in files if file.suffix not in (".txt", ".json") or finder.find(file) is not None]
        if not (entries := [(file, file) for file in files if path_of(file) not in images]):
            raise ValueError(f"There are no files of seeds in {seeds}, apart from any that are among the images.")
    elif isinstance(file := as_annotations(seeds), Annotations):
        if "" not in file.pages:
            if not any(pages := pages_by_image(file, sources, names)):
                raise ValueError(f"None of the images of {file.path.name} is among {finder.examples}.")
            return pages
        if file.space in ("map", "unstated") and finder.find(file.path) is None:
            return [file] * len(sources)
        entries = [(file.path, file)]
    else:
        raise ValueError(
            f"{len(sources)} images need a list of as many seeds; use None for no strokes. "
            "You can also give {an image's name: its seeds}, or a folder of seeds that are named after their images."
        )
    found: dict[int, tuple[Any, Any]] = {}
    for key, own in entries:
        index = finder.index(key)
        if index in found:
            raise ValueError(f"Both {found[index][0]} and {key} are for the image {finder.names[index]}.")
        found[index] = key, own
    return [as_annotations(found[index][1]) if index in found else None for index in range(len(sources))]


def pages_by_image(file: Annotations, sources: Sequence[Any], names: Sequence[str] = ()) -> list[Annotations | None]:
    """The part of a data set that is for each of `sources`, or None."""
    titles, images = list(file.pages), ImageFinder(sources, names)
    pages, folders = ImageFinder([None] * len(titles), titles), [_folder(title) for title in titles]
    # A data set's one folder may have been renamed. Several tell its images apart, as wells do.
    by_folder, found = len(set(folders)) > 1, list[Annotations | None]()
    for index, (source, name) in enumerate(zip(sources, images.names, strict=True)):
        path = path_of(source)
        key = path.with_name(PurePosixPath(name).name) if path else name
        page = pages.find(key)
        elsewhere = page is not None and by_folder and folders[page] not in ("", _folder(str(key)))
        if page is None or elsewhere or images.find(titles[page]) not in (index, None):
            found.append(None)
        else:
            found.append(replace(file, pages={titles[page]: file.pages[titles[page]]}))
    return found


def _folder(name: str) -> str:
    return PurePosixPath(name.replace("\\", "/")).parent.name.casefold()


class ImageFinder:
    """Finds an image of a list by its index, name or path, or by the name of a file that was made for it."""

    def __init__(self, sources: Sequence[Any], names: Sequence[str] = ()) -> None:
        self.names = names or image_names(sources)
        self.examples = ", ".join(self.names[:3]) + ", …" * (len(self.names) > 3)
        self._exact: dict[Any, int] = {path: index for index, path in enumerate(map(path_of, sources)) if path}
        self._exact |= {name: index for index, name in enumerate(self.names)}
        self._folders: list[list[str]] = []
        self._by_name: dict[str, list[int]] = {}
        for index, (name, path) in enumerate(zip(self.names, map(path_of, sources), strict=True)):
            file = Path(name.replace("\\", "/").casefold())
            self._folders.append([part.casefold() for part in reversed((path or file).parent.parts)])
            for spelling in {file.name, file.name.replace(".", "_"), _stem(file.name)}:
                self._by_name.setdefault(spelling, []).append(index)

    def index(self, key: Any) -> int:
        """The one image that `key` means. Raises if there is none, or several."""
        if (index := self.find(key)) is None:
            raise ValueError(f"{key} is not named after any of the images, which are {self.examples}.")
        return index

    def find(self, key: Any) -> int | None:
        """The image that `key` means, if any. Raises if it could be one of several."""
        if isinstance(key, Integral):
            return int(key) if 0 <= int(key) < len(self.names) else None
        if (index := self._exact.get(key, self._exact.get(path_of(key)))) is not None:
            return index
        *folders, name = re.split(r"[/\\]", str(key).casefold())
        spellings = (name, _stem(name), ROLE.sub("", _stem(name)), ROLE.sub("", name))
        candidates = next((self._by_name[spelling] for spelling in spellings if spelling in self._by_name), [])

        def shared_folders(index: int) -> int:
            pairs = zip(reversed(folders), self._folders[index], strict=False)
            return sum(takewhile(bool, (one == other for one, other in pairs)))

        most = max(map(shared_folders, candidates), default=0)
        best = [index for index in candidates if shared_folders(index) == most]
        if len(best) > 1:
            raise ValueError(f"{key} could be for {self.names[best[0]]} or {self.names[best[1]]}: give its full name.")
        return best[0] if best else None


def _stem(name: str) -> str:
    return stem_of(Path(name)).removesuffix(".ome")

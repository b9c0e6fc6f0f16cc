"""Which picture of a project each image of a gallery is."""

import os
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from math import inf
from pathlib import Path
from threading import Lock

from ..io.digests import fingerprint
from ..project.pictures import Whereabouts, choose_keys, digest_of, known_pictures
from ..project.project import Project
from ..project.state import ProjectState
from .digests import sample_of
from .errors import IMAGE_ERRORS
from .gallery import Gallery

_FEW_BYTES = 1 << 24  # files that add up to no more are simply all read
_UNREAD = "file:"  # starts the key under which a file that cannot be read is skipped


def relative(path: Path, folder: Path) -> str:
    """`path` from `folder`, so that the two can move together; or in full, if it is on another drive."""
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def locations(gallery: Gallery, folder: Path) -> list[str]:
    """Each image's `Whereabouts.location`, for a project in `folder`."""
    copies: Counter[str] = Counter()
    found = []
    for index, path in enumerate(gallery.paths):
        if not path:
            copies[gallery.digests[index]] += 1
        found.append(relative(path, folder) if path else f"#{copies[gallery.digests[index]]}")
    return found


def identify_likely(gallery: Gallery, folder: Path, projects: Collection[ProjectState]) -> None:
    """Identify the images that may be pictures of `projects`, which lie in `folder`, reading few files.

    Those are the files with a known picture's name or fingerprint; and all files, if they are few or a picture
    has gone from their folder. Any other file is identified when it is first shown or read.
    """
    places = locations(gallery, folder)
    for memos in (state.record("digests") for state in projects):
        for index, place in enumerate(places):
            if place in memos:
                gallery.recall(index, memos[place])
    known = [(key, seen) for state in projects for key, seen in known_pictures(state).items()]
    files = {index: path for index, path in enumerate(gallery.paths) if path and index not in gallery.digests}
    if not (known and files):
        return
    names, fingerprints = {seen.file_name for _, seen in known}, {seen.fingerprint for _, seen in known}
    gallery.identify(i for i, path in files.items() if path.name in names or _fingerprint(path) in fingerprints)
    found, folders = set(gallery.digests.values()), {Path(places[index]).parent for index in files}
    gone = any(digest_of(key) not in found and Path(seen.location).parent in folders for key, seen in known)
    # A store may hold any amount.
    if gone or sum(path.stat().st_size if path.is_file() else inf for path in files.values()) <= _FEW_BYTES:
        gallery.identify(files)


def changed_pictures(
    gallery: Gallery, folder: Path, known: Mapping[str, Whereabouts], keys: Mapping[int, str]
) -> dict[str, int]:
    """The `known` pictures that are not among `keys`, but whose place an image has taken: {key: that image}."""
    places, present = locations(gallery, folder), set(keys.values())
    by_location = {places[index]: index for index in keys if gallery.paths[index]}
    by_name = {Path(location).name: index for location, index in by_location.items()}
    by_title = {gallery.titles[index]: index for index in by_location.values()}
    by_sample = {sample: index for index, key in keys.items() if (sample := sample_of(key))}
    changed = {}
    for key, seen in known.items():
        if key not in present:
            moved = None if (folder / seen.location).exists() else by_name.get(seen.file_name)
            likely = by_location.get(seen.location), moved, by_title.get(seen.former_name)
            changed[key] = next((i for i in (*likely, by_sample.get(sample_of(key) or "")) if i is not None), -1)
    return {key: index for key, index in changed.items() if index >= 0}


class Catalogue:
    """The keys that a gallery's images have in one project.

    `keys` and `indices` map between them, for the images that have been identified so far.
    """

    def __init__(self, gallery: Gallery, project: Project) -> None:
        self._gallery, self._project = gallery, project
        self.folder = project.path.parent if project.path else Path.cwd()
        self._locations = locations(gallery, self.folder)
        self.keys: dict[int, str] = {}
        self.indices: dict[str, int] = {}
        self._with_memo: set[int] = set()
        self._lock = Lock()
        self.assign()
        skipped = project.state.entries("skipped")
        self.indices |= {key: i for i, place in enumerate(self._locations) if (key := _UNREAD + place) in skipped}

    def key(self, index: int) -> str:
        """An image's key. Raises if the image has to be read for it, and cannot be."""
        if index not in self.keys:
            self._gallery.digest(index)
            self.assign()
        return self.keys[index]

    def key_even_if_unread(self, index: int) -> str:
        """An image's key or, for a file that cannot be read, one made from its location."""
        with suppress(*IMAGE_ERRORS):
            return self.key(index)
        self.indices = self.indices | {(key := _UNREAD + self._locations[index]): index}
        return key

    def recorded(self, state: ProjectState, edited: Collection[str] = ()) -> ProjectState:
        """`state` with the digests of files, and with the `edited` pictures as its own."""
        if new := [key for key in edited if key not in state.entries("pictures") and not key.startswith(_UNREAD)]:
            state = state.updated("pictures", {key: self.whereabouts(key) for key in new})
        if any(key in state.entries("superseded") for key in edited):
            state = state.updated("superseded", dict.fromkeys(edited))
        if fresh := self.keys.keys() - self._with_memo:
            self._with_memo |= fresh
            state = state.updated("digests", {self._locations[i]: self._gallery.memo(i) for i in fresh})
        return state

    def relocated(self, state: ProjectState) -> ProjectState:
        """`state` with the new whereabouts of each picture that is no longer where it was."""
        moved = {}
        for key, seen in known_pictures(state).items():
            if key in self.indices and (now := self.whereabouts(key)._replace(former_name=seen.former_name)) != seen:
                there = self.folder / seen.location
                stayed = seen.location and there.exists() and _fingerprint(there) == seen.fingerprint
                if not stayed and (self._gallery.paths[self.indices[key]] or not seen.location):
                    moved[key] = now
        return state.updated("pictures", moved)

    def whereabouts(self, key: str) -> Whereabouts:
        """Where a picture is now; nowhere, if it is not among the images."""
        if (index := self.indices.get(key)) is None:
            return Whereabouts()
        path = self._gallery.paths[index]
        return Whereabouts(self._locations[index], _fingerprint(path) if path else "")

    def assign(self) -> None:
        """Give a key to each image that the gallery has identified since the last call."""
        with self._lock:
            digests = sorted(self._gallery.digests.copy().items())
            new = {index: (digest, self._locations[index]) for index, digest in digests if index not in self.keys}
            if keys := new and choose_keys(known_pictures(self._project.state), new, self.indices):
                # New dictionaries, since other threads read these without the lock.
                self.indices = self.indices | {key: index for index, key in keys.items()}
                self.keys = self.keys | keys


def _fingerprint(path: Path) -> str:
    try:
        return fingerprint(path)
    except OSError:
        return ""

"""How a project names its pictures, and what it remembers about where they were.

A picture's key is the digest of its pixels. Further copies of it in one list have "-2", "-3", ... added.
"""

from collections.abc import Callable, Collection, Mapping
from itertools import count
from pathlib import PurePosixPath
from typing import NamedTuple

from .state import ProjectState

FORMAT_1 = "v1:"
"""Starts the key of a picture from format 1 whose pixels have not been seen yet. Its old name follows."""


class Whereabouts(NamedTuple):
    """Where a picture was last seen. It says which files to read first; only their pixels identify them."""

    location: str = ""
    """A file's path from the project's folder, or "#N" for the Nth copy of an array in a list."""
    fingerprint: str = ""
    """Of the file's size and a few of its bytes."""
    former_name: str = ""
    """Its name in format 1."""

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.location).name


def digest_of(key: str) -> str:
    return key.partition("-")[0]


def known_pictures(state: ProjectState) -> dict[str, Whereabouts]:
    """Each picture that has, or once had, anything in the project, by key."""
    return {key: Whereabouts(*entry) for key, entry in state.record("pictures").items()}


def choose_keys(
    known: Mapping[str, Whereabouts], images: Mapping[int, tuple[str, str]], taken: Collection[str] = ()
) -> dict[int, str]:
    """A key that is not `taken` for each of `images`, which are {index: (digest, location)}.

    Among copies of one picture, each gets the known key with its location, or else with its file name, or else any
    that is left. Only then are new keys made.
    """
    copies: dict[str, list[str]] = {}
    for key in sorted(known):
        copies.setdefault(digest_of(key), []).append(key)
    keys: dict[int, str] = {}
    used = set(taken)
    likenesses: tuple[Callable[[Whereabouts], str], ...] = (lambda w: w.location, lambda w: w.file_name, lambda w: "")
    for likeness in likenesses:
        for index, (digest, location) in images.items():
            for key in copies.get(digest, ()):
                if index not in keys and key not in used and likeness(known[key]) == likeness(Whereabouts(location)):
                    keys[index] = key
                    used.add(key)
    for index, (digest, _) in images.items():
        if index not in keys:
            keys[index] = next(key for n in count(1) if (key := digest + f"-{n}" * (n > 1)) not in used)
            used.add(keys[index])
    return keys

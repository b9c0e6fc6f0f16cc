"""Choosing the default project: the file, among those of one folder, that already knows a call's pictures."""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..io.digests import short_digest
from ..project import store
from ..project.pictures import choose_keys, known_pictures
from ..project.state import ProjectState
from .catalogue import changed_pictures, identify_likely, locations, relative
from .format1 import Format1Names, has_format_1_pictures
from .gallery import Gallery

FOLDER = Path(".jupyseg")


class Choice(NamedTuple):
    path: Path
    """The project to open."""
    call: str
    """A name for the call, which that project should remember."""
    others: dict[Path, ProjectState]
    """For each other project, the sections that say which pictures it has: `Transaction.outline`."""
    latest: dict[Path, list[int]]
    """The indices of the images, of those identified so far, whose latest marks another project has."""
    unreadable: list[Path]


def has_visitors() -> bool:
    """Whether this code runs once for each visitor of a web page: under Voilà, or `marimo run`."""
    marimo = sys.modules.get("marimo")
    return "VOILA_PREHEAT" in os.environ or bool(marimo and marimo.app_meta().mode == "run")


def visitor_folder(visitor: str) -> Path:
    """The folder of one visitor's default projects. `visitor` is any text that their browser keeps."""
    return FOLDER / "visitors" / short_digest(visitor)


def choose_project(folder: Path, gallery: Gallery, starts: Mapping[int, str], format_1: Format1Names) -> Choice:
    """The project in `folder` for a call. `starts` has the digest of each image's starting seeds.

    That is the one with the latest marks of most of the images. A picture that was started from other seeds does
    not count, and rules its project out.
    """
    folder = folder.resolve()
    outlines, old, unreadable = _outlines(folder)
    identify_likely(gallery, folder, outlines.values())
    if not gallery.many:
        gallery.digest(0)
    call, places = _name(gallery, folder, starts), locations(gallery, folder)
    images = {index: (digest, places[index]) for index, digest in sorted(gallery.digests.items())}
    latest: dict[Path, list[int]] = {}
    ranks: dict[Path, tuple[float, ...]] = {}
    for path, outline in outlines.items():
        known, started = known_pictures(outline), outline.record("starts")
        was_ours = path in old and format_1.is_project(path)
        keys = choose_keys(known, images)
        held = format_1.keys(outline, was_ours) | {index: key for index, key in keys.items() if key in known}
        alike = [index for index, key in held.items() if started.get(key) == starts.get(index)]
        latest[path] = [index for index in alike if held[index] not in outline.entries("superseded")]
        is_ours = was_ours or path.stem == call or call in outline.entries("calls")
        changed = changed_pictures(gallery, folder, known, keys).items()
        rank = len(latest[path]), len(alike), is_ours, sum(started.get(key) == starts.get(i) for key, i in changed)
        if any(rank) and (is_ours or len(alike) == len(held)):
            ranks[path] = *rank, path.stat().st_mtime
    chosen = max(ranks, key=ranks.__getitem__, default=folder / f"{call}{store.SUFFIX}")
    outlines.pop(chosen, None)
    return Choice(
        chosen,
        call,
        outlines,
        {path: latest[path] for path in outlines if latest[path]},
        [path for path in unreadable if path != chosen],
    )


def _outlines(folder: Path) -> tuple[dict[Path, ProjectState], set[Path], list[Path]]:
    """Each project's outline, oldest first; the projects that come from format 1; and those that cannot be read."""
    outlines, old, unreadable = {}, set(), []
    for path in folder.glob(f"*{store.SUFFIX}"):
        unreadable.append(path)
        with suppress(OSError, ValueError), store.transaction(path, writing=False) as file:
            if file.revision():
                outlines[path] = file.outline()
                if file.format == 1 or has_format_1_pictures(outlines[path]):
                    old.add(path)
            unreadable.pop()
    return dict(sorted(outlines.items(), key=lambda item: item[0].stat().st_mtime)), old, unreadable


def _name(gallery: Gallery, folder: Path, starts: Mapping[int, str]) -> str:
    """A file name that is the same whenever the same call is run."""
    files = gallery.folder if gallery.many else None
    arrays = sorted(gallery.digests[i] for i, path in enumerate(gallery.paths) if not (path and gallery.many))
    key = short_digest(repr((files and relative(files, folder), arrays, sorted(starts.values()))))[:12]
    stem = re.sub(r"[^\w-]+", "-", files.name if files else "")[:40]
    return f"{stem}{'-' * bool(stem)}{key}"

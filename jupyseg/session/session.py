"""The controller behind a widget: images, their project, settings and results. It knows nothing of browsers."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.classes import as_classes, check_values, numbered_classes
from ..io.readers.seeds import check_seeds, open_seeds
from ..project.matching import covering
from ..project.project import open_project
from ..project.raster import Raster, values_in
from ..project.store import SUFFIX
from ..project.work import DONE, SEEDS, Edit, Work, places
from ..settings import Settings
from .engine import Engine, Inputs, deferred, explain
from .gallery import Gallery, list_sources

if TYPE_CHECKING:
    from ..result import Result

# The device belongs to a machine, and how an image is read to the call.
_SAVED = ("method", "features", "classifier", "solver", "smoothness", "reach", "backbone")
_FIXED = ("classes", "channel_axis", "color", "spacing")


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(entry, str) for entry in value)
    return value is None or isinstance(value, str | int | float)


def _digest(raster: Raster) -> str:
    return sha256(raster.array().data).hexdigest()[:16]


class Session:
    def __init__(self, image: Any, seeds: Any, project: Any, keywords: dict[str, Any]) -> None:
        settings = Settings.of(**keywords)
        sources, many = list_sources(image)
        starting = _listed(seeds, len(sources), many) if seeds is not None else [None] * len(sources)
        self.gallery = Gallery(
            sources, many, settings.reading(), [None if s is None else np.shape(s) for s in starting]
        )
        self._declared = None if settings.classes is None else as_classes(settings.classes)
        self._starting = {index: raster for index, raster in self._rasters(starting).items() if raster.tiles}
        self._explicit = {name: value for name, value in keywords.items() if name != "classes"}
        self._problem: tuple[Work, dict[str, Any], Inputs] | None = None
        self._unsaved = False
        self._changes = 0
        self.index = 0
        self.slice = min((raster.marked_slices[0] for i, raster in self._starting.items() if i == 0), default=0)
        self.notices: dict[str, str] = {}
        """Messages by topic: "restored", "elsewhere", "renumbered", "settings" and "callback"."""

        self._covered(Work().with_classes(self._declared) if self._declared else Work(), self._starting)
        digests = {self.gallery.names[index]: _digest(raster) for index, raster in self._starting.items()}
        self.project = open_project(self._path(project, digests))
        with self.project.lock:
            self._restore(digests)
        self.engine = Engine(self.gallery)

    def _path(self, project: Any, digests: dict[str, str]) -> Path | None:
        if project is False:
            return None
        if isinstance(project, str | os.PathLike):
            return Path(project)
        if project is not True and project is not None:
            raise TypeError(f"project is a path, or False for no autosave, not {project!r}.")
        key = sha256(repr((self.gallery.key, sorted(digests.items()))).encode()).hexdigest()[:12]
        stem = re.sub(r"[^\w-]+", "-", self.gallery.stem)[:40]
        return Path(".jupyseg", f"{stem}{'-' * bool(stem)}{key}{SUFFIX}")

    def _restore(self, digests: dict[str, str]) -> None:
        """Bring the project's earlier work and this call's classes and seeds together."""
        project, names = self.project, self.gallery.names
        earlier, elsewhere = self.marked(SEEDS), any(project.work.rasters(SEEDS))
        if self._declared:
            project.declare(self._declared)
        elif not project.work.classes:
            project.declare(numbered_classes(sorted(_values(self._starting)) or (1, 2)))
        applied = project.work.record("starts")
        if new := {i: raster for i, raster in self._starting.items() if applied.get(names[i]) != digests[names[i]]}:
            project.change(project.work.with_record("starts", applied | digests), None)
            self._replace_seeds(new, "new seeds" if new.keys() & earlier else None)
        if any(i not in self._starting or self.raster(SEEDS, i) != self._starting[i] for i in earlier):
            self.notices["restored"] = "Your earlier marks were restored."
        elif elsewhere and not earlier and not self.gallery.many:
            self.notices["elsewhere"] = "This project's marks are for other images. They are kept."
        try:
            Settings.of(**self._saved_settings() | self._explicit)
        except (ValueError, TypeError, ImportError) as error:
            self.notices["settings"] = f"The saved settings are not used. {explain(error)}"
            self._explicit = Settings().keywords() | self._explicit
        # A new project gets no file until something is drawn.
        self._unsaved = project.on_disk and not project.saved
        self.save()

    @property
    def work(self) -> Work:
        return self.project.work

    @property
    def revision(self) -> int:
        """Grows with every change that a view should show."""
        return self.project.revision + self._changes

    def touch(self) -> None:
        self._changes += 1

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Changes are made in here, on top of what other kernels have saved. Call `save` afterwards."""
        with self.project.lock:
            self.project.pull()
            before = self.project.revision
            try:
                yield
            finally:
                if self.project.revision != before:
                    self._unsaved = True
                    for topic in ("restored", "elsewhere"):
                        self.notices.pop(topic, None)

    def save(self) -> None:
        if self._unsaved:
            self.project.save()
            self._unsaved = self.project.failure is not None

    def raster(self, layer: str, index: int) -> Raster:
        return self.work.raster(layer, self.gallery.names[index], self.gallery.shape(index))

    def marked(self, layer: str) -> list[int]:
        """The images that have seeds, or are done."""
        indices = self.gallery.indices
        return sorted({indices[name] for name, _ in self.work.rasters(layer) if name in indices})

    def with_seeds(self, work: Work, index: int, seeds: Raster) -> Work:
        """`work` with other seeds on one image. That reopens it if it was done, and ends a loaded model's turn."""
        name = self.gallery.names[index]
        if seeds == work.raster(SEEDS, name, seeds.shape):
            return work
        work = work.with_raster(SEEDS, name, seeds).with_raster(DONE, name, Raster(seeds.shape))
        return work.with_entries("model", {})

    def seeds(self) -> list[np.ndarray]:
        return [self.raster(SEEDS, index).array() for index in range(len(self.gallery))]

    def assign(self, seeds: Any) -> None:
        """Replace all seeds, in one step that can be undone."""
        cleared = {index: Raster(self.gallery.shape(index)) for index in self.marked(SEEDS)}
        self._replace_seeds(
            cleared | self._rasters(_listed(seeds, len(self.gallery), self.gallery.many)), "assigning seeds"
        )

    def start_over(self) -> None:
        """Go back to the seeds of the call, in one step that can be undone."""
        ours = [(name, raster) for name, raster in self.work.rasters(SEEDS, DONE) if name in self.gallery.indices]
        work = self.work.with_entries("model", {})
        for name, raster in ours:
            work = work.with_raster(SEEDS, name, Raster(raster.shape)).with_raster(DONE, name, Raster(raster.shape))
        for index, raster in self._starting.items():
            work = self.with_seeds(work, index, raster)
        self.project.change(self._covered(work, self._starting), "starting over")

    def _rasters(self, seeds: list[Any]) -> dict[int, Raster]:
        marked = ((index, own) for index, own in enumerate(seeds) if own is not None)
        return {index: Raster.of(check_seeds(own, self.gallery.shape(index))) for index, own in marked}

    def _replace_seeds(self, rasters: dict[int, Raster], label: str | None) -> None:
        work = self._covered(self.work, rasters)
        for index, raster in rasters.items():
            work = self.with_seeds(work, index, raster)
        self.project.change(work, label)

    def _covered(self, work: Work, rasters: Mapping[int, Raster]) -> Work:
        """`work` with a class for each value in `rasters`. Where the call names its classes, others are an error."""
        values = _values(rasters)
        check_values(values, self._declared and (*self._declared, *work.classes))
        return covering(work, values, self._declared or ())

    def show(self, index: int) -> None:
        if not -len(self.gallery) <= index < len(self.gallery):
            raise IndexError(f"There are {len(self.gallery)} images, so there is no image {index}.")
        self.index = int(index) % len(self.gallery)
        self.touch()

    def undo(self) -> int | None:
        """Take back the last step, and show an image that it changed; returns the slice."""
        return self._go_to(self.project.undo(self.gallery.indices))

    def redo(self) -> int | None:
        return self._go_to(self.project.redo(self.gallery.indices))

    def _go_to(self, edit: Edit) -> int | None:
        indices = self.gallery.indices
        if not (touched := [(indices[name], z) for name, z in places(edit) if name in indices]):
            return None
        self.index, z = min(touched, key=lambda at: (abs(at[0] - self.index), abs(at[1] - self.slice)))
        return z

    def _saved_settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.work.record("settings").items() if name in _SAVED}

    def configure(self, changes: dict[str, Any]) -> None:
        if fixed := [name for name in changes if name in _FIXED]:
            raise ValueError(f"To change {fixed[0]}, call annotate again with it; the marks are kept.")
        Settings.of(**self.problem().keywords | changes)
        saved = {name: value for name, value in changes.items() if name in _SAVED and _is_plain(value)}
        self._explicit = {name: value for name, value in (self._explicit | changes).items() if name not in saved}
        self.project.change(self.work.with_record("settings", self.work.record("settings") | saved), None)
        self.touch()

    def problem(self) -> Inputs:
        with self.project.lock:
            work, explicit = self.work, self._explicit
            before, was_explicit, last = self._problem or (None, None, None)
            if last and before is work and was_explicit is explicit:
                return last
            indices = self.gallery.indices
            seeds = {(indices[name], r.shape): r for name, r in work.rasters(SEEDS) if name in indices}
            model = work.entries("model").get("file")
            if not (last and before and was_explicit is explicit) or any(
                before.entries(section) != work.entries(section) for section in ("classes", "settings")
            ):
                keywords = Settings.of(**self._saved_settings() | explicit | {"classes": work.classes}).keywords()
                last = Inputs(keywords, seeds, model)
            elif (last.seeds, last.model) != (seeds, model):
                last = Inputs(last.keywords, seeds, model)
            self._problem = work, explicit, last
            return last

    def results(self, keep: bool = True) -> list[Result]:
        """A result for each image, solved when read. One that is done has the labels that it had then."""
        with self.project.lock:
            problem, work, done = self.problem(), self.work, self.marked(DONE)
        results = self.engine.results(problem, keep)

        def as_done(index: int, result: Result) -> Result:
            labels = work.raster(DONE, self.gallery.names[index], result.image.pixel_shape)
            return result.with_labels(labels.array()) if labels.tiles else result

        for index in done:
            live = results[index]
            results[index] = deferred(partial(as_done, index, live), live.classes, partial(getattr, live, "model"))
        return results


def _values(rasters: Mapping[int, Raster]) -> set[int]:
    return values_in(tile for raster in rasters.values() for tile in raster.tiles.values())


def _listed(seeds: Any, count: int, many: bool) -> list[Any]:
    if many and not (isinstance(seeds, list | tuple) and len(seeds) == count):
        raise ValueError(f"{count} images need a list of as many seeds; use None for no strokes.")
    return [None if own is None else open_seeds(own) for own in (seeds if many else [seeds])]

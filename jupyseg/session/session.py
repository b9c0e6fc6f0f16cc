"""The controller behind a widget: images, their project, settings and results. It knows nothing of browsers."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..core.background import BACKGROUND
from ..core.classes import LabelClass, as_classes, numbered_classes
from ..io.readers.annotations.matching import declared_classes
from ..io.readers.folders import matching_files
from ..model import Model
from ..project.planes import Plane
from ..project.project import Project
from ..project.raster import Raster
from ..project.regions import no_region
from ..project.state import (
    DONE,
    DONE_OBJECTS,
    MODEL,
    NETWORK,
    OUTSIDE,
    PINS,
    SEEDS,
    Edit,
    ProjectState,
    difference,
    raster_section,
    touched_along,
    touched_slices,
)
from ..result import Result
from ..settings import Settings
from . import autosave
from .annotations import Annotations
from .display import Display
from .engine import Engine
from .errors import IMAGE_ERRORS, explain
from .errors import counted as number_of
from .gallery import Gallery
from .guesses import Initial, InitialSetting, without_guess
from .importing import Given, for_each, opened_with, rasters_of
from .inputs import SegmentationInputs
from .masks import MaskSetting, regions_from
from .opening import Call
from .results import DoneResult, failing
from .selectors import Selectors

LIMITS = ("min_size", "max_size", "exclude_border")
# The device belongs to a machine, and how an image is read to the call.
_SAVED = ("method", "features", "classifier", "solver", "smoothness", "reach", "backbone", "scale", *LIMITS)
_FIXED = ("classes", "channel_axis", "color", "spacing", "time_axis", "interval")
# The notices that last until the next change.
_PASSING = {"restored", "renamed", "recovered", "class kept", "callback", "training", "outcome", "backbone"}


@dataclass
class Training:
    progress: float | None = None
    """From 0 to 1 while a network is being trained."""
    cancelled: bool = False


class Session:
    """Takes the arguments of `annotate`.

    Attributes
    ----------
    index, slice : int
        The image and the slice on show.
    moves : int
        How much of the `revision` is from going to another image.
    display : Display
    notices : dict
        Messages for the user, by topic.
    """

    def __init__(self, image: Any, seeds: Any, project: Any, keywords: dict[str, Any], pins: Any = None) -> None:
        if not (project is None or isinstance(project, bool | str | os.PathLike)):
            raise TypeError(f"project is a path, or False for no autosave, not {project!r}.")
        # Outlines name their own classes, which `objects` may refer to.
        settings = Settings.of(**keywords | {"objects": None})
        keywords = keywords | {"initial": settings.initial}  # a model's file is read once
        marks = {file for own in (seeds, pins, settings.initial) for file in matching_files(own) or ()}
        self.gallery = gallery = Gallery(image, settings.reading(), marks)
        seeds, pins = opened_with(gallery, seeds), for_each(pins, gallery, "pins")
        classes = declared_classes(keywords.get("classes"), seeds, keywords.get("objects"))
        if classes is None and settings.initial is None and all(own is None for own in seeds):
            classes = _classes_for(keywords.get("objects"))
        settings = Settings.of(**keywords | {"classes": classes})
        counted = settings.counted()
        initial = None if settings.initial is None else Initial(settings.initial, gallery, classes, counted)
        known = initial.classes if initial else classes or (numbered_classes(counted) if counted else ())
        given = rasters_of(gallery, seeds, pins, known, counted)
        self.call = Call(gallery, classes, given, regions_from(settings.mask, gallery), initial)
        self._mask, self._initial = MaskSetting(gallery), InitialSetting(gallery, initial)
        self._explicit = {name: value for name, value in keywords.items() if name not in ("classes", "mask", "initial")}
        if "objects" in keywords:  # by value, since a class can be renamed
            self._explicit["objects"] = counted
        self._changes = self.moves = 0
        self.training = Training()
        self.index = 0
        self.slice = self.call.seeds[0].marked_slices[0] if 0 in self.call.seeds else 0
        by_default = project is None or project is True
        self._awaits_visitor = by_default and autosave.has_visitors()
        if by_default and not self._awaits_visitor:
            self._use(*self.call.open_default(autosave.FOLDER))
        else:
            self._use(*self.call.open(Path(project) if isinstance(project, str | os.PathLike) else None))
            if initial:  # so that a named project can be opened without it
                self._unsaved = True
                self.save()
        self._report_guesses(initial)
        self.engine, self.selectors = Engine(gallery), Selectors(gallery)

    def open_for_visitor(self, visitor: str) -> None:
        """Under Voilà or `marimo run`, switch to the default project of the browser `visitor`. Only once."""
        if self._awaits_visitor:
            self._awaits_visitor, earlier = False, self.annotations
            self._changes += earlier.project.revision + 1
            self._use(*self.call.open_default(autosave.visitor_folder(visitor)))
            if not self.project.on_disk:  # what the page's own code has done so far is the visitor's start
                with self.project.lock:
                    self.annotations.take_over(earlier, earlier.having())
                    self.change(self.state.updated("settings", earlier.state.record("settings")), None)

    def _use(self, annotations: Annotations, notices: dict[str, str]) -> None:
        self.annotations, self.notices = annotations, notices
        self._identified: set[int] = set()
        self._restore_view()
        self._inputs: tuple[tuple[Any, ...], SegmentationInputs] | None = None
        for name, value in self._saved_settings().items():
            try:
                Settings.of(**{name: value} if name not in self._explicit else {})
            except (ValueError, TypeError, ImportError) as error:
                topic = "backbone" if name == "backbone" else "settings"  # selected objects do not need theirs
                self.notices[topic] = f"The saved setting {name}={value!r} is not used. {explain(error)}"
                self._explicit = self._explicit | {name: getattr(Settings(), name)}
        # A new project gets no file until something is drawn.
        self._unsaved = self.project.on_disk and not self.project.saved
        self.save()

    def _restore_view(self) -> None:
        """Go back to the channels that the project was last shown with, and to its image, slice and zoom."""
        view, gallery = self.state.record("view"), self.gallery
        self.display = Display(view)
        with suppress(KeyError, TypeError, ValueError):
            key, title, z, zoom = view["place"]
            # A file that has no marks may not have been identified yet.
            named = (i for i, path in enumerate(gallery.paths) if path and gallery.many and gallery.titles[i] == title)
            if (index := self.annotations.catalogue.indices.get(key, next(named, None))) is not None:
                self.index, self.slice, self.display.zoom = index, max(0, int(z)), zoom

    def _note_view(self) -> bool:
        key = self.annotations.catalogue.keys.get(self.index)
        place = key, self.gallery.titles[self.index], self.slice, self.display.zoom
        return self.project.note("view", self.display.record() | {"place": place})

    def save_view(self) -> None:
        """Save what is on show and how. Merely looking around makes no new project file."""
        if (self.project.on_disk or self.display.channels) and self._note_view():
            self._unsaved = True
            self.save()

    @property
    def project(self) -> Project:
        return self.annotations.project

    @property
    def state(self) -> ProjectState:
        """The project's content, in this widget's class values."""
        return self.annotations.state

    @property
    def plane(self) -> Plane:
        """The main plane on show. It reads the image."""
        image, (axis, _, crosshair) = self.gallery.image(self.index), self.display.planes
        axis = axis if image.extent[0] > 1 and not image.is_time else 0
        at = (self.slice, *(crosshair or (length // 2 for length in image.extent[1:])))[axis]
        return Plane(min(at, image.extent[axis] - 1), axis)

    @property
    def revision(self) -> int:
        """Grows with every change that a view should show."""
        return self.project.revision + self._changes

    def touch(self) -> None:
        """Count a change that is not in the project, so that views catch up."""
        self._changes += 1

    def change(self, state: ProjectState, label: str | None, gesture: str | None = None) -> None:
        """Make `state` the project's content, as an undo step if it has a `label`. Call it within `editing`."""
        self.annotations.change(state, label, gesture)

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Changes are made in here, on top of what other kernels have saved. Call `save` afterwards."""
        project = self.project
        with project.lock:
            project.pull()
            before, outdated = project.state, self.notices.keys() & _PASSING
            last = project.undo_steps[-1:]
            try:
                yield
            finally:
                if project.state is not before:
                    edited = {key for key, _ in touched_slices(difference(before, project.state))}
                    project.change(self.annotations.catalogue.recorded(project.state, edited), None)
                    self._unsaved = True
                    now = project.undo_steps[-1:]
                    same_gesture = last and now and last[0].id == now[0].id and last[0] is not now[0]
                    for topic in () if same_gesture else outdated:
                        self.notices.pop(topic, None)

    def save(self) -> None:
        if self._unsaved:
            self._note_view()
            self.project.save()
            self._unsaved = self.project.failure is not None

    def identify(self, indices: Collection[int]) -> None:
        """Find out which pictures these images are, and bring in any marks that other projects have of them.

        Call it before reading the `state` that a change to those images starts from.
        """
        if new := [index for index in indices if index not in self._identified]:
            self.gallery.identify(new)
            self.annotations.catalogue.assign()
            digests, latest = self.gallery.digests, defaultdict(list)
            for index in digests.keys() & new:
                self._identified.add(index)
                for path in self.call.elsewhere.pop(digests[index], ()):
                    latest[path].append(index)
            if latest:
                with self.editing():
                    if problems := self.call.take_over(self.annotations, latest):
                        self.notices["other projects"] = " ".join(problems)
                self.save()

    def find_all_marks(self) -> None:
        """Identify every image, if any marks are not accounted for: a file may hold their picture in another format."""
        if self.call.elsewhere or self.annotations.without_image():
            self.identify(range(len(self.gallery)))

    def assign(self, seeds: Any) -> None:
        """Replace the seeds of all images, in one undo step."""
        if seeds is None:
            raise TypeError("Seeds cannot be None. To clear them, assign zeros, or a list with None for each image.")
        given = self._given(seeds, None)
        self.identify(given.seeds)
        shapes = {key: raster.shape for _, key, raster in self.state.rasters(SEEDS)}
        cleared = {i: Raster(shapes[key]) for i, key in self.annotations.catalogue.keys.items() if key in shapes}
        marked = self.call.with_marks(self.annotations, self.state, cleared | given.seeds, given.pins)
        self.change(marked, "assigning seeds")

    def assign_pins(self, pins: Any) -> None:
        """Replace the pins of all images, in one undo step."""
        given = self._given(None, pins).pins
        self.identify(given)
        cleared = {i: Raster(self.gallery.shape(i), dtype=PINS.dtype) for i in self.annotations.having(PINS)}
        self.change(self.call.with_marks(self.annotations, self.state, {}, cleared | given), "assigning pins")

    def assign_mask(self, mask: Any) -> None:
        """Replace the regions of all images, in one undo step."""
        regions = regions_from(mask, self.gallery)
        self.find_all_marks()
        self.identify(regions)
        cleared = {index: no_region(self.gallery.shape(index)) for index in self.annotations.having(OUTSIDE)}
        self.change(self.annotations.with_regions(self.state, cleared | regions), "assigning a mask")

    def assign_initial(self, initial: Any) -> None:
        """Replace the guess of all images, in one undo step."""
        initial, counted = Settings.of(initial=initial).initial, self.inputs().keywords["objects"] or ()
        own = None if initial is None else Initial(initial, self.gallery, self.state.classes, counted)
        self.identify(own.layers if own else ())
        self.count(counted)  # in the project, so that a model can add to them
        state = self.state.without_model(NETWORK)
        self.change(own.applied(self.annotations, state) if own else without_guess(self.annotations, state), "a guess")
        if own or (self._initial.given and self._initial.given.too_large):
            self._initial.given, self._inputs = own, None
        self._report_guesses(own)

    def _report_guesses(self, initial: Initial | None) -> None:
        self.notices.pop("guesses", None)
        if failures := initial and initial.failures:
            reason = explain(next(iter(failures.values())))
            self.notices["guesses"] = f"The guesses for {number_of(len(failures), 'image')} are not used. {reason}"

    def start_over(self) -> None:
        """Go back to the marks, the mask and the guess of the call, in one undo step."""
        state = self.state.cleared(self.annotations.catalogue.indices).without_model(MODEL).without_model(NETWORK)
        state = self.call.initial.applied(self.annotations, state) if self.call.initial else state
        state = self.annotations.with_regions(state, self.call.regions)
        self.change(self.call.with_marks(self.annotations, state, self.call.seeds, self.call.pins), "starting over")

    def _given(self, seeds: Any, pins: Any) -> Given:
        listed = for_each(seeds, self.gallery), for_each(pins, self.gallery, "pins")
        return rasters_of(self.gallery, *listed, self.state.classes, self.inputs().keywords["objects"] or ())

    def show(self, index: int) -> None:
        if not -len(self.gallery) <= index < len(self.gallery):
            raise IndexError(f"There are {len(self.gallery)} images, so there is no image {index}.")
        if self.index != (index := int(index) % len(self.gallery)):
            self.index, self.display.zoom = index, None
        self.moves += 1
        self.touch()

    def undo(self) -> int | None:
        """Take back the last step, and show an image that it changed.

        Returns a slice that it changed, along the axis on show.
        """
        return self._go_to(self.project.undo(self.annotations.catalogue.indices))

    def redo(self) -> int | None:
        """Like `undo`, the other way."""
        return self._go_to(self.project.redo(self.annotations.catalogue.indices))

    def _go_to(self, edit: Edit) -> int | None:
        indices = self.annotations.catalogue.indices
        if not (touched := [(indices[key], z) for key, z in touched_slices(edit) if key in indices]):
            return None
        self.index, z = min(touched, key=lambda at: (abs(at[0] - self.index), abs(at[1] - self.slice)))
        region = any(parts.layer == OUTSIDE for section, _ in edit if (parts := raster_section(section)))
        if region:  # it is on all slices
            return None
        with suppress(*IMAGE_ERRORS):
            if self.display.planes.axis and (plane := self.plane).axis:
                changed = touched_along(edit, self.annotations.catalogue.key(self.index), plane.axis)
                return min(changed, key=lambda at: abs(at - plane.at), default=None)
        return z

    def _saved_settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.state.record("settings").items() if name in _SAVED}

    def configure(self, changes: dict[str, Any]) -> None:
        """Change settings. Those that JSON can hold are saved in the project."""
        if fixed := [name for name in changes if name in _FIXED]:
            raise ValueError(f"To change {fixed[0]}, call annotate again with it; the marks are kept.")
        changes = dict(changes)
        settings = Settings.of(**self.inputs().keywords | changes | {"initial": None})
        if (initial := changes.pop("initial", ...)) is not ... and initial is not self.inputs().keywords["initial"]:
            self.assign_initial(initial)
        if "mask" in changes:
            self.assign_mask(changes.pop("mask"))
        if changes.pop("objects", ...) is not ...:
            self.count(settings.counted(self.state.classes))
        saved = {name: value for name, value in changes.items() if name in _SAVED and _is_plain(value)}
        self._explicit = {name: value for name, value in (self._explicit | changes).items() if name not in saved}
        self.change(self.state.updated("settings", saved), None)
        self.notices.pop("settings", None)
        if self.engine.start_error:
            self.engine.start(self.inputs())
        self.touch()

    def count(self, values: Collection[int]) -> None:
        """Count the objects of the classes with these values, and of no others."""
        state = self.state.with_record("counted", dict.fromkeys(map(str, values), True))
        self._explicit = {name: value for name, value in self._explicit.items() if name != "objects"}
        self.change(state, None)
        self.touch()

    def inputs(self) -> SegmentationInputs:
        """What the results depend on now. It is the same object for as long as none of that changes."""
        with self.project.lock:
            sources = state, explicit, indices = self.state, self._explicit, self.annotations.catalogue.indices
            before, last = self._inputs or ((None,) * 3, None)
            if last and all(old is new for old, new in zip(before, sources, strict=True)):
                return last
            skipped = set(self.annotations.skipped())
            seeds, pins, done = (
                {
                    (indices[key], raster.shape): raster
                    for _, key, raster in state.rasters(layer)
                    if key in indices and indices[key] not in skipped
                }
                for layer in (SEEDS, PINS, DONE)
            )
            mask = self._mask.of({indices[key]: raster for _, key, raster in state.rasters(OUTSIDE) if key in indices})
            initial = self._initial.of(state, indices)
            same = (
                last and before[1] is explicit and last.keywords["mask"] is mask and last.keywords["initial"] is initial
            )
            if not (last and same) or any(
                before[0].entries(section) != state.entries(section) for section in ("classes", "settings", "counted")
            ):
                counted = explicit.get("objects", [int(value) for value in state.entries("counted")])
                objects = [entry.value for entry in state.classes if entry.value in counted]
                # With None, a model would count what it was made to.
                own: dict[str, Any] = {"objects": objects if objects or isinstance(initial, Model) else None}
                own |= {"classes": state.classes, "mask": mask, "initial": initial}
                keywords = Settings.of(**self._saved_settings() | explicit | own).keywords()
            else:
                keywords = last.keywords
            content = seeds, pins if keywords["objects"] else {}, state.model(NETWORK), done
            if not last or last.keywords is not keywords or (last.seeds, last.pins, last.network, last.done) != content:
                last = SegmentationInputs(keywords, *content)
            self._inputs = sources, last
            return last

    def results(self, keep: bool = True) -> list[Result[Model]]:
        """A result for each image, solved when it is read. One that is done has the labels that it had then.

        Without `keep`, only the caller holds the results, so each can be freed once it has been used.
        """
        return self.results_later(keep)()

    def results_later(self, keep: bool = True) -> Callable[[], list[Result[Model]]]:
        """A function that returns `results` for the marks as they are now. It takes no lock, for use on a thread."""
        with self.project.lock:
            inputs, state, indices = self.inputs(), self.state, self.annotations.catalogue.indices
        done = {
            indices[key]: (labels, state.raster(DONE_OBJECTS, key, labels.shape))
            for _, key, labels in state.rasters(DONE)
            if key in indices
        }

        def results() -> list[Result[Model]]:
            try:
                found = list(self.engine.results(inputs, keep).results)
            except Exception as error:  # whatever stops the others, the done images have their labels
                if not done:
                    raise
                found = [failing(error, state.classes, inputs.counted)] * len(self.gallery)
            for index, frozen in done.items():
                found[index] = DoneResult(found[index], partial(self.gallery.image, index), *frozen)
            return found

        return results

    def whole_result(self, keep: bool = True) -> Result[Model]:
        """The one result of an image that is not one of a list, through all its time points."""
        results, timed = self.results(keep), self.gallery.timed
        return Result.of_frames(timed, results) if timed else results[0]

    def model(self) -> Model:
        """The trained network, if there is one; otherwise what the marks and the guess taught."""
        found = self.engine.results(self.inputs())
        return found.model() if found.model else found.results[self.index].model


def _classes_for(objects: Any) -> tuple[LabelClass, ...] | None:
    """A background and the classes that the setting `objects` names; None unless it holds only names."""
    names = [objects] if isinstance(objects, str) else objects
    if not (isinstance(names, list | tuple) and names and all(isinstance(name, str) for name in names)):
        return None
    return as_classes(list(dict.fromkeys([BACKGROUND, *names])))


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(entry, str) for entry in value)
    return value is None or isinstance(value, str | int | float)

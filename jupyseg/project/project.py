"""Work with its undo history, kept in step with a file that other kernels may write too."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from pathlib import Path
from secrets import token_hex
from threading import RLock
from time import strftime
from weakref import WeakValueDictionary

import numpy as np

from ..core.classes import LabelClass
from . import store
from .matching import covering, matches, permutation, with_class
from .store import DamagedError, NewerFormatError, Step
from .work import Edit, Work, apply, difference, inverse, painted_values, places, renumbered

STROKE = "stroke"
# Counted apart, so that no number of strokes pushes out the step that brings back replaced marks.
KEPT_STROKES, KEPT_OTHER_STEPS = 500, 100

_open: WeakValueDictionary[Path, Project] = WeakValueDictionary()


def open_project(path: Path | None) -> Project:
    """The project at `path`, shared with every widget in this kernel that has it open."""
    if path is None:
        return Project(None)
    path = path.expanduser().resolve()
    if project := _open.get(path):
        project.pull()
    else:
        project = _open[path] = Project(path)
    return project


def last_step(steps: Sequence[Step], images: Container[str]) -> Step | None:
    """The last step, passing over those on other images: a widget must not undo what it cannot show."""
    for step in reversed(steps):
        touched = {image for image, _ in places(step.edit)}
        if not touched or any(image in images for image in touched):
            return step
    return None


class Project:
    """`work` can be read at any time; changes take `lock`. Nothing is written before `save`."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.lock = RLock()
        self.work = Work()
        self.undo_steps: list[Step] = []
        self.redo_steps: list[Step] = []
        self.revision = 0  # counts changes
        self.damage: str | None = None  # what became of a file that could not be read
        self.failure: str | None = None  # why the last save failed
        self._token: str | None = None  # the file's revision when `_saved` was its content
        self._saved = Work()
        self._saved_steps: dict[str, Step] = {}
        if path is not None and path.exists():
            self._load(path)

    @property
    def on_disk(self) -> bool:
        return self._token is not None

    @property
    def saved(self) -> bool:
        return self.on_disk and self.work is self._saved

    def change(self, work: Work, label: str | None, gesture: str | None = None) -> None:
        """Move on to `work`. With a label that can be undone, in one step for all parts of a gesture."""
        if not (edit := difference(self.work, work)):
            return
        if label is not None:
            if self.undo_steps and self.undo_steps[-1].id == gesture:
                edit = difference(apply(self.work, inverse(self.undo_steps.pop().edit)), work)
            elif any(step.id == gesture for step in self.undo_steps):
                gesture = None  # another view drew in between
            self.undo_steps.append(Step(gesture or token_hex(8), label, edit))
            self.redo_steps.clear()
            alike = [step for step in self.undo_steps if (step.label == STROKE) == (label == STROKE)]
            if len(alike) > (KEPT_STROKES if label == STROKE else KEPT_OTHER_STEPS):
                self.undo_steps.remove(alike[0])
        self._become(work)

    def undo(self, images: Container[str]) -> Edit:
        """Take back the `last_step` for `images`, and return what that changed."""
        return self._replay(last_step(self.undo_steps, images), self.undo_steps, self.redo_steps, inverse)

    def redo(self, images: Container[str]) -> Edit:
        return self._replay(last_step(self.redo_steps, images), self.redo_steps, self.undo_steps, dict)

    def cancel(self, gesture: str) -> None:
        """Forget a gesture that turned out to be the start of a pinch or a scroll."""
        if self.undo_steps and self.undo_steps[-1].id == gesture:
            self._replay(self.undo_steps[-1], self.undo_steps, [], inverse)

    def declare(self, classes: Sequence[LabelClass]) -> None:
        """Take the classes of a call. If they are those of the last call, edits made since then stand."""
        before = self.work.record("declared")
        if sorted(before.values()) == [[entry.value, entry.name] for entry in classes]:
            return
        dropped = set(map(int, before)) - matches(self.work, classes).keys()
        if dropped := dropped and dropped - self.work.used_values():
            kept = {v: entry for v, entry in self.work.entries("classes").items() if int(v) not in dropped}
            self._become(self.work.with_entries("classes", kept))
        work = self.making_room(classes)
        self._become(work.with_record("declared", {str(c.value): [c.value, c.name] for c in classes}))

    def making_room(self, classes: Sequence[LabelClass]) -> Work:
        """Renumber until `classes` have their own values, and return the work with the missing ones added."""
        self._renumber(matches(self.work, classes), {entry.value for entry in classes})
        work = self.work
        present = {entry.value: entry for entry in work.classes}
        for entry in classes:
            if entry.value not in present:
                taken = entry.color in {other.color for other in work.classes}
                work = with_class(work, entry.value, entry.name, None if taken else entry.color)
            elif present[entry.value].name == f"class {entry.value}":
                named = present[entry.value]._replace(name=entry.name)
                work = work.with_classes(named if c.value == entry.value else c for c in work.classes)
        return work

    def pull(self) -> None:
        """Take in what other kernels have saved. Trouble is left for `save` to report."""
        with self.lock:
            if self.path is not None and self.path.exists():
                try:
                    with store.transaction(self.path, writing=False) as file:
                        self._merge(file)
                except (OSError, DamagedError, NewerFormatError):
                    pass

    def save(self) -> None:
        """Write what has changed. A failure is kept in `failure`, and the next save tries it all again."""
        if self.path is None:
            return
        with self.lock:
            try:
                try:
                    self._write(self.path)
                except DamagedError as error:
                    self._set_aside(self.path, error)
                    self._write(self.path)
                self.failure = None
            except (OSError, ValueError) as error:
                self.failure = f"Could not save to {self.path}: {error}"

    def _become(self, work: Work) -> None:
        self.work = work
        self.revision += 1

    def _replay(
        self, step: Step | None, source: list[Step], target: list[Step], direction: Callable[[Edit], Edit]
    ) -> Edit:
        if step is None:
            return {}
        edit = direction(step.edit)
        self._become(_merged(self.work, edit))
        source.remove(step)
        target.append(step)
        return edit

    def _renumber(self, moves: Mapping[int, int], claimed: Collection[int]) -> np.ndarray | None:
        """Give classes other values in the work and all its history; returns the table, if anything moved."""
        steps = (*self.undo_steps, *self.redo_steps)
        deleted = {int(name) for step in steps for section, name in step.edit if section == "classes"}
        table = permutation(moves, claimed, deleted | {entry.value for entry in self.work.classes})
        if (table == np.arange(256)).all():
            return None
        for history in (self.undo_steps, self.redo_steps):
            history[:] = [step._replace(edit=renumbered(step.edit, table)) for step in history]
        self._become(_renumbered(self.work, table))
        return table

    def _load(self, path: Path) -> None:
        if path.is_dir():
            raise IsADirectoryError(f"project= names a file, like {path / f'work{store.SUFFIX}'}, not a folder.")
        try:
            with store.transaction(path, writing=False) as file:
                if token := file.revision():
                    work, steps = file.work(), file.steps()
                    self._token, self.work, self._saved, self.undo_steps = token, work, work, steps
                    self._saved_steps = {step.id: step for step in steps}
                elif path.suffix == store.SUFFIX:
                    self.damage = f"{path} was empty, so there was nothing to restore."
        except DamagedError as error:
            if not store.was_project(path):  # more likely a slip: leave it where it is
                raise ValueError(f"{path} is not a jupyseg project, or is damaged ({error}).") from error
            self._set_aside(path, error)
        except OSError as error:
            raise OSError(f"Could not read the project {path}: {error}") from error

    def _set_aside(self, path: Path, error: DamagedError) -> None:
        kept = path.rename(f"{path}.damaged-{strftime('%Y%m%d-%H%M%S')}-{token_hex(2)}")
        self.damage = f"The project file was damaged ({error}). It is kept as {kept}."

    def _merge(self, file: store.Transaction) -> None:
        """Put our unsaved changes on top of what the file holds now."""
        token = file.revision()
        if token is None:
            self._token, self._saved, self._saved_steps = None, Work(), {}
        elif token != self._token:
            theirs, base = file.work(), self._saved
            values = {entry.name: entry.value for entry in theirs.classes}
            # A class that they only renamed keeps its value; one that we both added at one value cannot.
            old = {entry.value for entry in base.classes}
            moves = {c.value: values[c.name] for c in self.work.classes if c.name in values}
            moves |= {value: value for value in old - moves.keys() - set(moves.values())}
            if (table := self._renumber(moves, values.values())) is not None:
                base = _renumbered(base, table)
            ours = difference(base, self.work)
            self._become(_merged(theirs, ours, self.work.classes) if ours else theirs)
            self._token, self._saved = token, theirs

    def _write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with store.transaction(path, writing=True) as file:
            self._merge(file)
            steps = {step.id: step for step in self.undo_steps}
            new = [step for step in self.undo_steps if self._saved_steps.get(step.id) is not step]
            token = file.write(difference(self._saved, self.work), new, self._saved_steps.keys() - steps)
        self._token, self._saved, self._saved_steps = token, self.work, steps


def _renumbered(work: Work, table: np.ndarray) -> Work:
    return apply(Work(), renumbered(difference(Work(), work), table))


def _merged(work: Work, edit: Edit, known: Sequence[LabelClass] = ()) -> Work:
    """`apply`, and then no mark is left without its class, whoever else has been editing."""
    merged = apply(work, edit)
    lost_class = any(section == "classes" and after is None for (section, _), (_, after) in edit.items())
    return covering(merged, merged.used_values() if lost_class else painted_values(edit), [*known, *work.classes])

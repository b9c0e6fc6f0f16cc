"""A project's state with its undo history, kept in step with a file that other kernels may write too."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial
from pathlib import Path
from secrets import token_hex
from threading import RLock
from time import strftime
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from ..core.classes import LabelClass
from . import store
from .classes import IDENTITY, permutation, with_classes_for
from .state import Edit, ProjectState, apply, difference, inverse, painted_values, rekeyed, renumbered, touched_slices
from .store import DamagedError, NewerFormatError, Step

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


def last_step(steps: Sequence[Step], pictures: Container[str]) -> Step | None:
    """The last step that touches one of `pictures`, or no picture: a widget must not undo what it cannot show."""
    for step in reversed(steps):
        touched = {picture for picture, _ in touched_slices(step.edit)}
        if not touched or any(picture in pictures for picture in touched):
            return step
    return None


class Project:
    """`state` can be read at any time; changes take `lock`. Nothing is written before `save`."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.lock = RLock()
        self.state = ProjectState()
        self.undo_steps: list[Step] = []
        self.redo_steps: list[Step] = []
        self.renumberings: list[np.ndarray] = []  # a table for each merge that gave unsaved classes other numbers
        self.revision = 0  # counts changes
        self.damage: str | None = None  # what became of a file that could not be read
        self.failure: str | None = None  # why the last save failed
        self._token: str | None = None  # the file's revision when `_saved` was its content
        self._saved = ProjectState()
        self._saved_steps: dict[str, Step] = {}
        if path is not None and path.exists():
            self._load(path)

    @property
    def on_disk(self) -> bool:
        return self._token is not None

    @property
    def saved(self) -> bool:
        return self.on_disk and self.state is self._saved

    @property
    def numbers_in_history(self) -> list[int]:
        """The numbers of the classes that an undo or a redo may bring back."""
        steps = (*self.undo_steps, *self.redo_steps)
        return [int(name) for step in steps for section, name in step.edit if section == "classes"]

    def change(self, state: ProjectState, label: str | None, gesture: str | None = None) -> None:
        """Make `state` the current one. With a `label` this is an undo step, which all parts of a `gesture` share."""
        if not (edit := difference(self.state, state)):
            return
        if label is not None:
            if self.undo_steps and self.undo_steps[-1].id == gesture:
                edit = difference(apply(self.state, inverse(self.undo_steps.pop().edit)), state)
            elif any(step.id == gesture for step in self.undo_steps):
                gesture = None  # another view drew in between
            self.undo_steps.append(Step(gesture or token_hex(8), label, edit))
            self.redo_steps.clear()
            alike = [step for step in self.undo_steps if (step.label == STROKE) == (label == STROKE)]
            if len(alike) > (KEPT_STROKES if label == STROKE else KEPT_OTHER_STEPS):
                self.undo_steps.remove(alike[0])
        self._become(state)

    def note(self, section: str, record: Mapping[str, Any]) -> bool:
        """Replace a section that views need not hear of, with no new `revision`. Returns whether it differed."""
        with self.lock:
            state = self.state.with_record(section, record)
            if differs := state.entries(section) != self.state.entries(section):
                self.state = state
            return differs

    def undo(self, pictures: Container[str]) -> Edit:
        """Take back the `last_step` for `pictures`, and return what that changed."""
        return self._replay(last_step(self.undo_steps, pictures), self.undo_steps, self.redo_steps, inverse)

    def redo(self, pictures: Container[str]) -> Edit:
        return self._replay(last_step(self.redo_steps, pictures), self.redo_steps, self.undo_steps, dict)

    def cancel(self, gesture: str) -> None:
        """Forget a gesture that turned out to be the start of a pinch or a scroll."""
        if self.undo_steps and self.undo_steps[-1].id == gesture:
            self._replay(self.undo_steps[-1], self.undo_steps, [], inverse)

    def rekey(self, keys: Mapping[tuple[str, tuple[int, ...]], str]) -> None:
        """Give pictures other keys, in the state and all its history. `keys` maps (old key, shape) to the new key."""
        self._rewrite(partial(rekeyed, keys=keys))

    def pull(self) -> None:
        """Take in what other kernels have saved. Errors are left for `save` to report."""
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

    def _become(self, state: ProjectState) -> None:
        self.state = state
        self.revision += 1

    def _replay(
        self, step: Step | None, source: list[Step], target: list[Step], direction: Callable[[Edit], Edit]
    ) -> Edit:
        if step is None:
            return {}
        edit = direction(step.edit)
        self._become(_merged(self.state, edit))
        source.remove(step)
        target.append(step)
        return edit

    def _rewrite(self, rewritten: Callable[[Edit], Edit]) -> None:
        for history in (self.undo_steps, self.redo_steps):
            history[:] = [step._replace(edit=rewritten(step.edit)) for step in history]
        self._become(_rewritten(self.state, rewritten))

    def _load(self, path: Path) -> None:
        if path.is_dir():
            raise IsADirectoryError(f"project= names a file, like {path / f'work{store.SUFFIX}'}, not a folder.")
        try:
            with store.transaction(path, writing=False) as file:
                if token := file.revision():
                    self.state = file.state()
                    self.undo_steps = file.steps()
                    self._token, self._saved = token, self.state
                    self._saved_steps = {step.id: step for step in self.undo_steps}
                elif path.suffix == store.SUFFIX:
                    self.damage = f"{path} was empty, so there was nothing to restore."
        except DamagedError as error:
            if not store.was_project(path):  # more likely a slip: leave it where it is
                raise ValueError(f"{path} is not a jupyseg project, or is damaged ({error}).") from error
            self._set_aside(path, error)
            if self.state.sections:
                self.damage = f"{self.damage} Its marks were restored, without the undo history."
                self.save()
        except OSError as error:
            raise OSError(f"Could not read the project {path}: {error}") from error

    def _set_aside(self, path: Path, error: DamagedError) -> None:
        kept = path.rename(f"{path}.damaged-{strftime('%Y%m%d-%H%M%S')}-{token_hex(2)}")
        self.damage = f"The project file was damaged ({error}). It is kept as {kept}."

    def _merge(self, file: store.Transaction) -> None:
        """Put our unsaved changes on top of what the file holds now."""
        token = file.revision()
        if token is None:
            self._token, self._saved, self._saved_steps = None, ProjectState(), {}
        elif token != self._token:
            theirs, base = file.state(), self._saved
            # A saved class keeps its number. One that we have not saved yet joins theirs of its name, or makes way.
            numbers = {entry.name: entry.value for entry in theirs.classes}
            saved = {entry.value for entry in base.classes}
            moves = {c.value: numbers[c.name] for c in self.state.classes if numbers.get(c.name, 0) not in {0, *saved}}
            used = {*self.numbers_in_history, *(entry.value for entry in self.state.classes)}
            table = permutation(moves | {number: number for number in saved}, numbers.values(), used)
            if (table != IDENTITY).any():
                self._rewrite(partial(renumbered, table=table))
                self.renumberings.append(table)
            ours = difference(base, self.state)
            self._become(_merged(theirs, ours, self.state.classes) if ours else theirs)
            self._token, self._saved = token, theirs

    def _write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with store.transaction(path, writing=True) as file:
            self._merge(file)
            steps = {step.id: step for step in self.undo_steps}
            new = [step for step in self.undo_steps if self._saved_steps.get(step.id) is not step]
            token = file.write(difference(self._saved, self.state), new, self._saved_steps.keys() - steps)
        self._token, self._saved, self._saved_steps = token, self.state, steps


def _rewritten(state: ProjectState, rewritten: Callable[[Edit], Edit]) -> ProjectState:
    return apply(ProjectState(), rewritten(difference(ProjectState(), state)))


def _merged(state: ProjectState, edit: Edit, known: Sequence[LabelClass] = ()) -> ProjectState:
    """`apply`, and then a class for every value that is marked, whatever another editor has deleted."""
    merged = apply(state, edit)
    lost_class = any(section == "classes" and after is None for (section, _), (_, after) in edit.items())
    values = merged.used_values() if lost_class else painted_values(edit)
    return with_classes_for(merged, values, [*known, *state.classes])

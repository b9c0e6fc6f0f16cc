"""What a view can do to a session: one method for each type of action."""

from __future__ import annotations

from base64 import b64decode
from collections.abc import Callable, Hashable, Sequence
from io import BytesIO
from typing import Any

import numpy as np

from ..core.tiling import is_tiled
from ..core.window import Extent, Window
from ..model import Model, load_model
from ..project import regions, shapes
from ..project.planes import Plane
from ..project.project import STROKE
from ..project.raster import Raster
from ..project.state import (
    DONE,
    DONE_OBJECTS,
    NETWORK,
    PINS,
    PROPOSALS,
    Edit,
    ProjectState,
    apply,
    difference,
)
from ..result import Result
from . import choices, class_edits, kept, object_edits, proposals, strokes
from .annotations import reopened, with_pins, with_seeds
from .errors import counted, explain
from .importing import LARGEST_UPLOAD, Given, uploaded
from .object_edits import PinChange
from .selectors import Prompts
from .session import Session
from .threads import NotReadyError, SlowCalls
from .training import start_training

Action = dict[str, Any]
"""A "type", and the keywords of the method `_on_<type>`."""

_ACCEPTED_REACH = 1024  # pixels from the click; a region of a large image is taken no further
_EDIT_WAIT = 0.1  # seconds; most edits take a few milliseconds, which is less than asking again
# A browser keeps these until they are acknowledged, and hands them to a later kernel: see js/outbox.js.
_RECOVERABLE = (*strokes.KINDS, "cancel", "undo", "redo")
# Any other action keeps an object that is proposed, so that none is lost.
_WHILE_PROPOSING = ("select", "drop", "cancel", "undo", "redo", "recover", "save", "upload", "configure")


class Actions:
    """Applies the actions of the view `client`. One that waits for a full result raises `NotReadyError`."""

    def __init__(self, session: Session, client: str, slow_calls: SlowCalls) -> None:
        self._session, self._client, self._slow_calls = session, client, slow_calls
        self._upload: tuple[str, dict[str, bytearray]] = ("", {})
        self._strokes = strokes.Strokes(session)
        self.slice: int | None = None
        """The slice, along the axis on show, that an undo or redo changed."""
        self.focus: Extent | None = None
        """The voxel at which the last stroke ended."""

    def apply(self, number: int, action: Action) -> None:
        """Apply the view's action of this number, within `Session.editing`."""
        arguments = dict(action)
        kind, revision = arguments.pop("type"), self._session.project.revision
        if kind in _RECOVERABLE and number <= self._received(self._client):
            return  # another view has recovered it
        if "image" in arguments and kind != "show":
            self._session.identify([arguments["image"]])
        if kind not in _WHILE_PROPOSING and self._session.state.entries(PROPOSALS):
            self._on_keep()
        if kind in strokes.KINDS:
            image = arguments.pop("image")
            self.focus = Plane(arguments["slice"], arguments.get("axis", 0)).voxel(arguments["points"][-1])
            self._strokes.apply(kind, self._key(image), self._session.gallery.shape(image), **arguments)
        else:
            getattr(self, f"_on_{kind}")(**arguments)
        if kind in _RECOVERABLE and self._session.project.revision != revision:
            self._note_received(self._client, number)

    def _on_recover(self, client: str, actions: list[tuple[int, Action]], pictures: dict[str, dict[str, Any]]) -> None:
        """Apply the numbered `actions` that an earlier view could not send, apart from those that did arrive."""
        session, project, received = self._session, self._session.project, self._received(client)
        gestures: set[str] = set()
        for action in (dict(action) for number, action in actions if number > received):
            kind = action.pop("type")
            if kind in strokes.KINDS:
                picture = pictures[str(image := action.pop("image"))]
                for likely in (range(len(session.gallery))[image : image + 1], range(len(session.gallery))):
                    session.identify(() if picture["key"] in session.annotations.catalogue.indices else likely)
                self._strokes.apply(kind, picture["key"], tuple(picture["shape"]), **action)
                gestures.add(action["gesture"])
            elif kind == "cancel":
                project.cancel(**action)
            # Anything else in the history may have been done since, and is not what these were meant for.
            elif any(
                step.id in gestures for step in (project.undo_steps if kind == "undo" else project.redo_steps)[-1:]
            ):
                (session.undo if kind == "undo" else session.redo)()
        if gestures:
            self._note_received(client, actions[-1][0])
        if count := sum(step.id in gestures for step in project.undo_steps):
            session.notices["recovered"] = f"Restored {counted(count, 'stroke')} that had not reached the kernel."

    def _on_accept(
        self, image: int, slice: int, pixel: list[int], view: list[int], hidden: Sequence[int] = (), axis: int = 0
    ) -> None:
        shape, plane = self._session.gallery.shape(image), Plane(slice, axis)
        near = plane.part(*(at - _ACCEPTED_REACH for at in pixel), *(at + _ACCEPTED_REACH + 1 for at in pixel))
        whole = plane.whole(extent := Raster(shape).extent)

        def find() -> tuple[Window, int, Any]:
            result = self._session.results()[image]
            window = whole.overlap(near).overlap(plane.part(*view)) if is_tiled(extent) else whole
            return window, *_connected(result, window, plane.voxel(pixel))

        window, value, mask = self._slow_calls.result("action", find)
        if value in hidden:
            raise ValueError(f"That is “{self._name(value)}”, which is hidden. Show it to accept it.")
        self.focus = plane.voxel(pixel)
        if value:
            self._strokes.paint(self._session.state, self._key(image), shape, [(window, mask)], value, None, hidden)

    def _on_select(self, image: int, value: int, gesture: str, fresh: bool = False, **prompts: Any) -> None:
        new = Prompts(self._name(value), **prompts)
        proposals.propose(self._session, image, new, self._select, fresh, gesture)

    def _on_keep(self) -> None:
        try:
            proposals.keep(self._session, self._select)
        except NotReadyError:
            raise
        except Exception as error:  # or no later action would get past it
            for index in proposals.proposed(self._session):
                proposals.drop(self._session, index)
            self._session.notices["outcome"] = f"The object could not be kept. {explain(error)}"

    def _on_drop(self, image: int) -> None:
        proposals.drop(self._session, image)

    def _select(self, key: Hashable, find: Callable[[], Any]) -> Any:
        return self._slow_calls.result(key, find, _EDIT_WAIT)

    def _on_cancel(self, gesture: str) -> None:
        self._session.project.cancel(gesture)

    def _on_undo(self) -> None:
        self.slice = self._session.undo()

    def _on_redo(self) -> None:
        self.slice = self._session.redo()

    def _on_clear(self, image: int) -> None:
        session, state = self._session, self._without_pins(image)
        session.change(with_seeds(state, self._key(image), Raster(session.gallery.shape(image))), "clearing")

    def _on_clear_region(self, image: int) -> None:
        session = self._session
        none = regions.no_region(session.gallery.shape(image))
        session.change(session.annotations.with_regions(session.state, {image: none}), "clearing the region")

    def _on_start_over(self) -> None:
        self._session.start_over()

    def _on_restore_marks(self) -> None:
        self._session.annotations.restore_kept_aside()

    def _on_add_class(self, entry: dict[str, Any] | None = None) -> None:
        class_edits.add(self._session, entry or {})

    def _on_edit_class(self, value: int, name: str | None = None, color: str | None = None) -> None:
        class_edits.edit(self._session, value, name, color)

    def _on_clear_class(self, value: int) -> None:
        class_edits.clear(self._session, value)

    def _on_delete_class(self, value: int) -> None:
        class_edits.delete(self._session, value)

    def _on_configure(self, name: str, value: Any) -> None:
        self._session.configure(choices.chosen(self._session.inputs().keywords, name, value))

    def _on_show(self, image: int) -> None:
        self._session.show(image)

    def _on_done(self, image: int, done: bool) -> None:
        session, key = self._session, self._key(image)

        def freeze() -> tuple[Raster, Raster]:
            result = session.results()[image]
            labels = Raster.of(np.asarray(result.labels))
            return labels, Raster.of(np.asarray(result.instances)) if result.counted else Raster(labels.shape)

        state = reopened(session.state, key, session.gallery.shape(image))
        if done:
            labels, objects = self._slow_calls.result("action", freeze)
            state = state.with_raster(DONE, key, labels).with_raster(DONE_OBJECTS, key, objects)
        session.change(state, "marking as done" if done else "reopening")

    def _on_edit(
        self,
        image: int,
        slice: int,
        how: str,
        points: shapes.Points,
        value: int,
        gesture: str,
        hidden: Sequence[int] = (),
        axis: int = 0,
    ) -> None:
        pins, plane = self._session.annotations.raster(PINS, image), Plane(slice, axis)
        self.focus = plane.voxel(points[-1])
        self._pin(image, how, lambda result: object_edits.edited(result, pins, how, points, plane, hidden), value, axis)

    def _on_exclude(self, image: int, measure: str, range: list[float]) -> None:
        self._pin(image, "exclude", lambda result: object_edits.excluded(result, measure, *range))

    def _pin(
        self, image: int, how: str, edit: Callable[[Result[Model]], PinChange | None], value: int = 0, axis: int = 0
    ) -> None:
        """Make the change that `edit` finds for the image's result."""
        session, key, results = self._session, self._key(image), self._session.results_later()
        if not (change := self._slow_calls.result("action", lambda: edit(results()[image]), _EDIT_WAIT)):
            session.notices["outcome"] = object_edits.MISSES[how]
            session.touch()
            return
        pins = session.annotations.raster(PINS, image)
        state = session.state
        if how in ("delete", "exclude"):
            state = kept.deleted(state, key, pins.shape, (change.window, change.changed))
        state = with_pins(state, key, pins.written(*change))
        if how == "add":
            counted = session.inputs().keywords["objects"]
            state = object_edits.with_added_marks(state, key, pins.shape, change, counted, value, axis)
        session.change(state, "excluding objects" if how == "exclude" else STROKE)

    def _on_clear_pins(self, image: int) -> None:
        self._session.change(self._without_pins(image), "clearing the edits")

    def _without_pins(self, image: int) -> ProjectState:
        none = Raster(self._session.gallery.shape(image), dtype=PINS.dtype)
        return with_pins(self._session.state, self._key(image), none)

    def _on_skip(self, image: int, skip: bool) -> None:
        self._session.annotations.skip({image: skip})

    def _on_upload(self, id: str, name: str, data: str, last: bool = False) -> None:
        """A part of one of the files of the upload `id`. The `last` part of a model loads it."""
        if self._upload[0] != id:
            self._upload = id, {}
        files = self._upload[1]
        if sum(map(len, files.values())) > LARGEST_UPLOAD:
            raise ValueError(f"{name} is too large to upload.")
        files.setdefault(name, bytearray()).extend(b64decode(data))
        if last:
            self._upload = "", {}
            self._use_model(bytes(files[name]), name)

    def _on_import(self, image: int, value: int, objects: bool) -> None:
        """Lay the marks of the uploaded files over those that are there."""
        session, files = self._session, self._upload[1]
        if objects:
            session.count(session.inputs().keywords["objects"] or ())  # in the project, so that it is undone too
        before = session.state

        def read() -> tuple[Edit, Given, int | None]:
            content = {name: bytes(own) for name, own in files.items()}
            state, given, rest = uploaded(content, session.gallery, image, before, value, objects)
            return difference(before, state), given, rest

        classes, given, rest = self._slow_calls.result("action", read)
        self._upload = "", {}
        session.identify(given.seeds)
        state = apply(session.state, classes)
        for index, seeds in given.seeds.items():
            state = kept.with_imported(state, self._key(index), seeds, given.pins.get(index), rest)
        session.change(state, "importing")
        session.notices["outcome"] = f"Imported marks on {counted(len(given.seeds), 'image')}."

    def _on_drop_guess(self) -> None:
        self._session.assign_initial(None)

    def _on_drop_network(self) -> None:
        self._session.change(self._session.state.without_model(NETWORK), "discarding the network")

    def _on_train_network(self) -> None:
        start_training(self._session)

    def _on_cancel_training(self) -> None:
        self._session.training.cancelled = True

    def _on_save(self) -> None:
        """Nothing: a save follows every action."""

    def _use_model(self, content: bytes, name: str) -> None:
        file = BytesIO(content)
        file.name = name
        session, model = self._session, load_model(file)
        session.gallery.image(session.index).like(model.channels, model.color)
        session.assign_initial(model)

    def _key(self, image: int) -> str:
        return self._session.annotations.catalogue.key(image)

    def _name(self, value: int) -> str:
        return next(entry.name for entry in self._session.state.classes if entry.value == value)

    def _received(self, client: str) -> int:
        """The number of the view's last recoverable action that changed the project."""
        return int(self._session.project.state.entries("received").get(client, 0))

    def _note_received(self, client: str, number: int) -> None:
        project = self._session.project
        project.change(project.state.updated("received", {client: number}), None)


def _connected(result: Result[Model], window: Window, voxel: Extent) -> tuple[int, np.ndarray]:
    """The label at a pixel, and the mask of its connected region within `window`."""
    from scipy import ndimage

    labels = result.labels_in(window)
    at = Window(voxel, voxel).within(window).start
    numbered, _ = ndimage.label(labels == labels[at])
    return int(labels[at]), numbered == numbered[at]

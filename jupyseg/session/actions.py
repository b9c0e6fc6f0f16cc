"""What the browser can do to the work: one method for each type of action."""

from __future__ import annotations

from base64 import b64decode
from collections.abc import Callable, Iterable
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.window import Extent, Window
from ..project import shapes
from ..project.matching import free_value, with_class
from ..project.project import STROKE
from ..project.raster import Footprint, Raster, values_in
from ..project.work import DONE, SEEDS, Work
from .session import Session

if TYPE_CHECKING:
    from ..result import Result

_LARGEST_MODEL = 256 << 20
_ACCEPTED_REACH = 1024  # pixels from the click; a region of a large image is taken no further


class Actions:
    """`later(compute)` gives what `compute` returns, or raises so that the action is tried again."""

    def __init__(self, session: Session, later: Callable[[Callable[[], Any]], Any]) -> None:
        self._session, self._project, self._later = session, session.project, later
        self._upload: tuple[str, bytearray] = ("", bytearray())
        self.slice: int | None = None
        """The slice that an undo or redo changed."""

    def apply(self, type: str, **arguments: Any) -> None:
        getattr(self, f"_on_{type}")(**arguments)

    def _on_brush(self, points: shapes.Points, radius: int, slice: int, image: int, **mark: Any) -> None:
        self._paint(shapes.brush(points, radius, slice, self._extent(image)), image, **mark)

    def _on_airbrush(self, points: shapes.Points, radius: int, slice: int, image: int, **mark: Any) -> None:
        self._paint(shapes.sprayed(shapes.brush(points, radius, slice, self._extent(image))), image, **mark)

    def _on_polygon(self, points: shapes.Points, slice: int, image: int, **mark: Any) -> None:
        self._paint(shapes.polygon(points, slice, self._extent(image)), image, **mark)

    def _on_accept(self, image: int, slice: int, pixel: list[int], view: list[int]) -> None:
        (row, col), (top, left, bottom, right), extent = pixel, view, self._extent(image)
        near = Window((slice, row, col), (slice + 1, row + 1, col + 1)).grown(
            (0, _ACCEPTED_REACH, _ACCEPTED_REACH), extent
        )
        seen = near.overlap(Window((slice, top, left), (slice + 1, bottom, right)))

        def find() -> tuple[Window, int, Any]:
            result = self._result(image)
            window = seen if result.tiled else Window((slice, 0, 0), (slice + 1, *extent[1:]))
            return window, *_region(result, window, (row, col))

        window, value, mask = self._later(find)
        if value:
            self._change_seeds(self._session.work, image, [(window, mask)], value, None)

    def _on_cancel(self, gesture: str) -> None:
        self._project.cancel(gesture)

    def _on_undo(self) -> None:
        self.slice = self._session.undo()

    def _on_redo(self) -> None:
        self.slice = self._session.redo()

    def _on_clear(self, image: int) -> None:
        session = self._session
        self._project.change(session.with_seeds(session.work, image, Raster(session.gallery.shape(image))), "clearing")

    def _on_start_over(self) -> None:
        self._session.start_over()

    def _on_add_class(self) -> None:
        work = self._session.work
        self._project.change(with_class(work, free_value({c.value for c in work.classes})), "adding a class")

    def _on_edit_class(self, value: int, **looks: str) -> None:
        work = self._session.work
        if looks.get("name") == "":
            raise ValueError("A class needs a name.")
        classes = [entry._replace(**looks) if entry.value == value else entry for entry in work.classes]  # type: ignore[arg-type]
        self._project.change(work.with_classes(classes), "editing a class")

    def _on_clear_class(self, value: int) -> None:
        work = self._session.work
        for (index, _), seeds in self._session.problem().seeds.items():
            work = work.with_raster(SEEDS, self._session.gallery.names[index], seeds.without(value))
        self._project.change(work, "clearing a class")

    def _on_delete_class(self, value: int) -> None:
        work = before = self._session.work
        if len(work.classes) == 1:
            raise ValueError("The last class cannot be deleted.")
        for name, seeds in before.rasters(SEEDS):
            work = work.with_raster(SEEDS, name, seeds.without(value))
        for name, labels in before.rasters(DONE):
            if value in values_in(labels.tiles.values()):
                work = work.with_raster(DONE, name, Raster(labels.shape))
        work = work.with_classes(entry for entry in work.classes if entry.value != value)
        self._project.change(work.with_entries("model", {}), "deleting a class")

    def _on_configure(self, name: str, value: Any) -> None:
        self._session.configure({name: value})

    def _on_show(self, image: int) -> None:
        self._session.show(image)

    def _on_done(self, image: int, done: bool) -> None:
        gallery = self._session.gallery
        labels = self._later(lambda: Raster.of(self._result(image).labels)) if done else Raster(gallery.shape(image))
        work = self._session.work.with_raster(DONE, gallery.names[image], labels)
        self._project.change(work, "marking as done" if done else "reopening")

    def _on_upload(self, id: str, name: str, data: str, last: bool) -> None:
        if self._upload[0] != id:
            self._upload = id, bytearray()
        content = self._upload[1]
        if len(content) > _LARGEST_MODEL:
            raise ValueError(f"{name} is too large to be a jupyseg model.")
        content += b64decode(data)
        if last:
            self._upload = "", bytearray()
            self._use_model(bytes(content), name)

    def _on_drop_model(self) -> None:
        self._project.change(self._session.work.with_entries("model", {}), "unloading a model")

    def _on_save(self) -> None:
        """Nothing: a save follows every action."""

    def _use_model(self, content: bytes, name: str) -> None:
        from ..model import load_model

        file = BytesIO(content)
        file.name = name
        session, model = self._session, load_model(file)
        session.gallery.image(session.index).like(model.channels, model.color)
        before = {entry.name: entry.value for entry in session.work.classes}
        work = self._project.making_room(model.classes)
        if moved := [f"{c.name} is now {c.value}" for c in work.classes if before.get(c.name, c.value) != c.value]:
            session.notices["renumbered"] = f"Classes took the model's values: {', '.join(moved)}."
        self._project.change(work.with_entries("model", {"file": content}), "loading a model")

    def _extent(self, image: int) -> Extent:
        return Raster(self._session.gallery.shape(image)).extent

    def _result(self, image: int) -> Result:
        return self._session.results()[image]

    def _paint(self, footprints: Iterable[Footprint], image: int, gesture: str, paint: dict[str, Any] | None) -> None:
        work, value = self._session.work, 0
        if paint:
            # The class may have been renumbered, renamed or deleted while the stroke was on its way.
            values = {entry.name: entry.value for entry in work.classes}
            value = values.get(paint["name"], paint["value"])
            if value not in values.values():
                work = with_class(work, value, paint["name"], paint["color"])
        self._change_seeds(work, image, footprints, value, gesture)

    def _change_seeds(
        self, work: Work, image: int, footprints: Iterable[Footprint], value: int, gesture: str | None
    ) -> None:
        seeds = self._session.raster(SEEDS, image).painted(footprints, value)
        self._project.change(self._session.with_seeds(work, image, seeds), STROKE, gesture)


def _region(result: Result, window: Window, pixel: tuple[int, int]) -> tuple[int, np.ndarray]:
    """The label at a pixel, and the mask of its connected region within `window`."""
    from scipy import ndimage

    labels = result.labels_in(window)[0]
    at = pixel[0] - window.start[1], pixel[1] - window.start[2]
    regions, _ = ndimage.label(labels == labels[at])
    return int(labels[at]), (regions == regions[at])[None]

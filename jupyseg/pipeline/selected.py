"""The result of objects that were selected or outlined, while no background is marked. No classifier takes part.

A selected object is a pin with marks of a counted class on it. The work grows with the objects, not with the image.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from math import prod

import numpy as np

from ..backend.arrays import to_host
from ..core.cache import cached_property
from ..core.marks import Marks
from ..core.memory import require_room
from ..core.strokes import places_in, stroke_numbers, touching
from ..core.window import Window, cells
from ..image import Image
from ..image.view import may_lack_data
from ..objects.limits import Limits
from .given import GivenSolution


def selections(marks: Marks, pins: Marks | None, counted: Collection[int]) -> Marks:
    """The pixels of those pins that are mostly marked with counted classes."""
    if not pins:
        return Marks.none(marks.extent)
    at, rank = places_in(marks, pins.positions), np.unique(pins.values, return_inverse=True)[1]
    marked = (at >= 0) & np.isin(marks.values[at], list(counted))
    return pins[(2 * np.bincount(rank, marked) > np.bincount(rank))[rank] & (pins.values > 0)]


def only_objects(marks: Mapping[int, Marks], pins: Mapping[int, Marks], counted: Collection[int]) -> bool:
    """Whether every mark of a class that is not counted belongs to a stroke that only trims a selected object."""
    for index, own in marks.items():
        if len(others := own[~np.isin(own.values, list(counted))]):
            chosen = selections(own, pins.get(index), counted)
            # Imported outlines come with all their background marked, which is there to teach.
            if not len(chosen) or 2 * len(others) > prod(own.extent) - len(chosen):
                return False
            near = np.append(touching(others, chosen)[0], np.flatnonzero(places_in(chosen, others.positions) >= 0))
            numbers = stroke_numbers(others)
            if len(np.unique(numbers[near])) <= numbers.max():
                return False
    return True


class SelectedSolution(GivenSolution):
    """Each pin is an object. A stroke of a counted class joins the object that it touches most, or else is one."""

    nearness = 1.0

    def __init__(
        self, image: Image, marks: Marks, pins: Marks, values: Iterable[int], counted: tuple[int, ...], limits: Limits
    ) -> None:
        """The first of the class `values` is the background. `marks` and `pins` lie on pixels with data."""
        self._rest, *others = values
        super().__init__(image, [self._rest, *others])
        self._marks, self._pins, self._counted, self._limits = marks, pins, counted, limits
        self._deep = image.extent[0] > 1 and not image.is_time

    @cached_property
    def instances(self) -> np.ndarray:
        require_room(4 * prod(self.image.extent), f"The instances of {self.image!r}")
        return self.instances_in(Window.whole(self.image.extent), 1, True)

    @property
    def instance_classes(self) -> np.ndarray:
        return self._objects[1]

    @cached_property
    def object_width(self) -> float:
        objects, values = self._objects
        slices = len(np.unique(objects.values.astype(np.int64) << 32 | objects.coordinates()[0]))
        return max(1.0, (len(objects) / slices) ** 0.5) if len(values) else 20.0

    def instances_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self._objects[0].write(np.zeros(cells(window.shape, (1, step, step)), np.int32), window, step)

    def _labels(self, window: Window, step: int = 1) -> np.ndarray:
        objects, values = self._objects
        out = np.full(cells(window.shape, (1, step, step)), self._rest, np.uint8)
        Marks(objects.extent, objects.positions, values[objects.values - 1]).write(out, window, step)
        return self._marks.write(out, window, step)

    @cached_property
    def _objects(self) -> tuple[Marks, np.ndarray]:
        """The objects' numbers in reading order, and the class of each."""
        marks, wanted = self._marks, np.isin(self._marks.values, self._counted)
        pins = self._pins[(self._pins.values > 0) & (places_in(marks[~wanted], self._pins.positions) < 0)]
        loose = marks[wanted & (places_in(self._pins, marks.positions) < 0)]
        strokes = stroke_numbers(loose, self._deep)
        owners = np.arange(strokes.max(initial=-1) + 1) + int(pins.values.max(initial=0)) + 1
        own, other = touching(loose, pins, self._deep) if len(loose) else np.empty((2, 0), int)
        theirs = places_in(marks, pins.positions[other])
        alike = (theirs < 0) | (marks.values[theirs] == loose.values[own])
        pairs, lengths = np.unique(
            (strokes[own].astype(np.int64) << 32 | pins.values[other])[alike], return_counts=True
        )
        pairs = pairs[np.argsort(lengths, kind="stable")]
        owners[pairs >> 32] = pairs & 0xFFFFFFFF
        objects = pins.over(Marks(loose.extent, loose.positions, owners[strokes]))
        objects = _in_reading_order(objects)
        objects = _in_reading_order(objects[self._allowed(objects)[objects.values - 1]])
        at, count = places_in(marks, objects.positions), int(objects.values.max(initial=0))
        seen = marks.values[at[at >= 0]]
        votes = [np.bincount(objects.values[at >= 0][seen == value], minlength=count + 1) for value in self._counted]
        return objects, np.array(self._counted, np.uint8)[np.argmax(votes, axis=0)[1:]]

    def _allowed(self, objects: Marks) -> np.ndarray:
        sizes, on_border = np.bincount(objects.values)[1:], np.zeros(objects.values.max(initial=0) + 1, bool)
        if self._limits == Limits():
            return np.ones(len(sizes), bool)
        from ..objects.tables import pixel_size

        if self._limits.exclude_border and len(objects):
            for along, length in list(zip(objects.coordinates(), objects.extent, strict=True))[not self._deep :]:
                on_border[objects.values[(along == 0) | (along == length - 1)]] = True
            box = objects.box().grown((0, 1, 1), objects.extent)
            if may_lack_data(self.image) and (valid := self.image.read(box)[1]) is not None:
                inside = objects.within(box)
                on_border[inside.values[touching(inside, Marks.of(~to_host(valid)), False)[0]]] = True
        return self._limits.allow(sizes * pixel_size(self.image, self._deep), on_border[1:])


def _in_reading_order(objects: Marks) -> Marks:
    _, firsts, rank = np.unique(objects.values, return_index=True, return_inverse=True)
    return Marks(objects.extent, objects.positions, (np.argsort(np.argsort(firsts))[rank] + 1).astype(np.int32))

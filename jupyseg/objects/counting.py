"""What is counted, and the steps from a tile's labels to whole objects with a class each."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from ..backend.arrays import to_host
from ..core.marks import Marks
from ..core.registry import storable
from ..core.tiling import is_tiled
from ..core.window import Extent, Window, triple
from ..image import Image
from ..image.normalisation import Normalisation, Patch
from ..image.view import View
from .flooding import spread
from .fragments import BORDER, PIXELS, SUMS, Fragments, class_counts, cut_out, joined, with_sums
from .kinds import Kinds, described, traits
from .limits import Limits
from .pins import join_along_strokes, obey_marks, pinned, take_in
from .splitting import Splitter

Reader = Callable[[View], Patch]
"""Gives all of a view of the image, normalised."""


class Found(NamedTuple):
    """The objects in a tile and its halo, before any pin."""

    core: Window
    window: Window
    labels: np.ndarray
    objects: np.ndarray
    marks: Marks


class Tile(NamedTuple):
    numbers: np.ndarray
    """Of its fragments."""
    rest: np.ndarray
    """The label of each pixel, should it be in no object."""
    fragments: Fragments


class Census(NamedTuple):
    """The objects of some tiles."""

    numbers: dict[Window, np.ndarray]
    """For each tile, the final number for 0 and for each of its fragments."""
    values: np.ndarray
    """The class of 0 (none), and of each object."""


@storable("counting")
@dataclass(frozen=True, eq=False)
class Counting:
    """All that a model knows of objects."""

    counted: tuple[int, ...]
    """The values of the classes whose objects are counted, ascending."""
    others: tuple[int, ...]
    """The other marked classes. Pixels that leave an object go to the nearest of these, or else to the first."""
    limits: Limits
    splitter: Splitter
    kinds: Kinds | None = None

    def check(self, values: Sequence[int], normalisation: Normalisation) -> None:
        """Raise if parts that came from a file do not fit a model with these class `values`."""
        if not (self.counted and isinstance(self.limits, Limits) and isinstance(self.splitter, Splitter)):
            raise ValueError("a part is missing")
        if not {*self.counted, *self.others} <= set(values):
            raise ValueError("its objects and classes differ")
        channels = normalisation.channels
        blank = Image(np.zeros((channels, 1, 1, 1)), "czyx", normalisation.color, tuple(range(channels)))
        tones, tone = normalisation.patch(blank, Window.whole(blank.extent)).tones, self.splitter.tone
        if tone.weights.shape != tones.shape[:1] or not np.isfinite([*tone.weights, tone.offset]).all():
            raise ValueError("its objects and channels differ")
        if self.kinds:
            self.kinds.check(len(self.counted), channels)

    def scaled(self, factor: float) -> Counting:
        """For an image in which the same objects are `factor` times as many pixels wide."""
        width, apart = self.splitter.width * factor, self.splitter.apart and self.splitter.apart * factor
        splitter = replace(self.splitter, width=min(max(width, 1), 4096), apart=apart and min(max(apart, 0.01), 100))
        return replace(self, splitter=splitter, kinds=self.kinds and self.kinds.scaled(factor))

    def tiling(self, image: Image) -> tuple[Extent, Extent]:
        """The size of the tiles that an image is split in, and of their halo, which is about two objects wide."""
        (slices, rows, cols), cell, zoom = image.extent, self.splitter.cell, self.splitter.zoom
        if not is_tiled((slices, rows * zoom, cols * zoom)):
            return image.extent, (0, 0, 0)
        unit = 8 * cell  # the network's coarsest pixels, which all tiles must place alike
        if is_deep(image):
            side, halo = max(min(128 * cell, 256) // zoom // unit, 4) * unit, -(-2 // zoom) * unit
            span = min(max(2, ceil(self.splitter.slices(image))), 32)
            return (min(max(6 * span, 16), 96), side, side), (span, halo, halo)
        side, halo = max(min(max(256 * cell, 512), 2048) // zoom // unit, 8) * unit, -(-4 // zoom) * unit
        return (1, side, side), (0, halo, halo)

    def find(
        self,
        core: Window,
        window: Window,
        labels: np.ndarray,
        marks: Marks,
        read: Reader,
        deep: bool,
        scene: bool = False,
    ) -> Found:
        """Split the `labels` of a window. `marks` are counted from its corner.

        In a `scene`, such as a photo, an object has parts that look like objects, and a stroke holds them together.
        """
        inside, objects = among(labels, self.counted), np.zeros(labels.shape, np.int32)
        if inside.any():
            # From where the data starts, so that a border without any moves nothing.
            data = data_box(labels) if core == window else Window.whole(labels.shape)
            part = View(window).covered(data)
            objects[data.slices] = self.splitter.split(inside[data.slices], partial(cells_of, read, part), deep)
            if not labels.all():
                objects[labels == 0] = 0
            if scene:
                objects = join_along_strokes(objects, marks[np.isin(marks.values, self.counted)], deep)
            obey_marks(objects, inside, marks, np.array(self.counted), deep)
            if not self.others:  # no class could take what is left over
                take_in(objects, np.flatnonzero(inside), deep)
        return Found(core, window, labels, objects, marks)

    def tile(self, found: Found, pins: Marks, read: Reader, extent: Extent, deep: bool) -> Tile:
        """Apply the pins in the window of `found`, and describe what lies in its core."""
        core, window, labels, objects, marks = found
        pin_of, inner, counted = np.zeros(1, np.int32), core.within(window), np.array(self.counted)
        if len(pins):
            wanted = np.isin(marks.values, counted)
            objects, pin_of = pinned(objects, pins, deep, marks[wanted])
            objects.reshape(-1)[marks.positions[~wanted]] = 0
            objects[labels == 0] = 0
            take_in(objects, marks.positions[wanted] if self.others else np.flatnonzero(labels), deep, len(pin_of))
        pin_of = np.pad(pin_of, (0, max(0, objects.max() + 1 - len(pin_of))))
        numbers, fragments = cut_out(objects, pin_of, labels, window, core, extent, deep)
        if len(counted) > 1:
            rim = inner.grown((0, 1, 1), window.shape)
            around = np.pad(objects[rim.slices], [(0, 0), *_missing(inner, rim)])
            own, count = marks.within(inner), len(fragments.pins)
            marked = class_counts(numbers.reshape(-1)[own.positions], own.values, self.counted, count)
            more = [marked, class_counts(numbers, labels[inner.slices], self.counted, count)]
            values = to_host(read(View(core)).values)
            fragments = with_sums(fragments, np.hstack([*more, described(numbers, around, values, core.start)]))
        return Tile(numbers, self._rest(labels, marks)[inner.slices], fragments)

    def _rest(self, labels: np.ndarray, marks: Marks) -> np.ndarray:
        if not self.others:
            return labels
        inside = among(labels, self.counted)
        rest = labels * ~inside
        if len(self.others) > 1:
            spread(rest, inside)
            inside &= rest == 0
        rest += inside * np.uint8(self.others[0])
        rest.reshape(-1)[marks.positions] = marks.values
        return rest

    def examples(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The traits of whole objects, and the place of each one's marks among the counted classes, or -1."""
        marks, _, rest = np.split(sums[:, SUMS:], [len(self.counted), 2 * len(self.counted)], axis=1)
        return traits(sums[:, PIXELS], rest), np.where(marks.any(axis=1), marks.argmax(axis=1), -1)

    def census(self, tiles: Mapping[Window, Fragments], pixel_size: float) -> Census:
        """Join the fragments, leave out what the limits exclude, and number the rest in reading order."""
        owners, _, sums = joined(tiles)
        kept = self.limits.allow(sums[:, PIXELS] * pixel_size, sums[:, BORDER] > 0)
        numbers, sums, count = (np.cumsum(kept) * kept).astype(np.int32), sums[kept], len(self.counted)
        places = np.zeros(len(sums), int)
        if count > 1 and len(sums):
            described, marked = self.examples(sums)
            places = sums[:, SUMS + count : SUMS + 2 * count].argmax(axis=1)  # most of its pixels
            if self.kinds and len(self.kinds.classes):
                places = self.kinds.of(described, count)
            places = np.where(marked >= 0, marked, places)
        values = np.array([0, *self.counted], np.uint8)[np.append(0, places + 1)]
        return Census({core: np.append(np.int32(0), numbers[own]) for core, own in owners.items()}, values)


def labelled(census: Census, core: Window, numbers: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """The labels of any part of the tile at `core`, from the same part of its `numbers` and its `rest`."""
    found = census.values[census.numbers[core]].take(numbers)
    return found + (found == 0) * rest


def cells_of(read: Reader, window: Window, cell: int) -> Patch:
    return read(View(window, (1, cell, cell)))


def is_deep(image: Image) -> bool:
    """Whether objects reach across slices. Each frame of a time series has its own."""
    return image.extent[0] > 1 and not image.is_time


def among(labels: np.ndarray, values: tuple[int, ...]) -> np.ndarray:
    """Which labels are among a few values."""
    found = labels == values[0]
    for value in values[1:]:
        found |= labels == value
    return found


def data_box(labels: np.ndarray) -> Window:
    """The smallest window, of all slices, that holds every label above 0. There must be one."""
    if labels.min():
        return Window.whole(triple(labels.shape))
    rows, cols = (np.flatnonzero(labels.max(axis=(0, axis))) for axis in (2, 1))
    return Window(triple((0, rows[0], cols[0])), triple((len(labels), rows[-1] + 1, cols[-1] + 1)))


def _missing(inner: Window, rim: Window) -> list[tuple[int, int]]:
    """How far `rim` falls short of one more row and col on each side of `inner`."""
    return [(1 - inner.start[a] + rim.start[a], 1 - rim.stop[a] + inner.stop[a]) for a in (1, 2)]

"""A solution whose counted classes are split into objects."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from math import prod
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from ..backend.device import Device
from ..backend.pool import parallel_map
from ..core.cache import cached_property
from ..core.marks import Marks
from ..core.memory import require_room
from ..core.tiling import is_tiled
from ..core.timing import stage
from ..core.window import Window, cells, triple
from ..image import Image
from ..image.normalisation import Normalisation, Patch
from ..image.view import View
from ..objects.counting import Census, Counting, Found, Tile, among, cells_of, data_box, is_deep, labelled
from ..objects.fragments import joined, look_up
from ..objects.kinds import Kinds
from ..objects.learning import learned
from ..objects.limits import Limits
from ..objects.splitting import Splitter
from ..objects.tables import pixel_size
from .frame import has_overview
from .prepare import PreparedImage
from .solution import Solution, strided_part

_SAMPLE, _STACK_SAMPLE = (
    (1, 1024, 1024),
    (24, 400, 400),
)  # the most of an image that the size of its objects is learned from
_FEW_TILES = 16


class Source(NamedTuple):
    """An image as the object stage reads it."""

    image: Image
    normalisation: Normalisation
    device: Device
    prepared: PreparedImage | None = None
    """Where to keep what was read for the next stroke."""

    def read(self, view: View) -> Patch:
        def patch() -> Patch:
            return self.normalisation.unsharpened.patch(self.image, Window.whole(view.extent), self.device.xp, view)

        if self.prepared is None or self.device.xp is not np or is_tiled(self.image.extent):
            return patch()
        return self.prepared.cached(("objects", view), patch, lambda own: 2 * own.values.nbytes)


class Split:
    """The objects of one solution, found tile by tile as they are asked for. Results with other pins share it."""

    def __init__(self, pixels: Solution, source: Source, counting: Counting, marks: Marks) -> None:
        self.pixels, self.counting, self.marks = pixels, counting, marks
        self._source, self._deep, self._extent = source, is_deep(pixels.image), marks.extent
        self._shape, self._halo = counting.tiling(pixels.image)
        self._found: dict[Window, Found] = {}
        self._pinned: dict[Window, tuple[Marks, Tile]] = {}
        self._locks: dict[Window, Lock] = {}

    def cores(self, window: Window) -> list[Window]:
        return list(window.tiles(self._shape, self._extent))

    def cores_of(self, marks: Marks) -> set[Window]:
        """The tiles that hold any of `marks`."""
        on_grid = marks.on_grid(self._shape)
        corners = np.transpose(np.unravel_index(np.unique(on_grid.positions), on_grid.extent)) * self._shape
        return {self.cores(Window(triple(corner), triple(corner + 1)))[0] for corner in corners}

    def tile(self, core: Window, pins: Marks) -> Tile:
        """A tile under these pins. It is made again only if those in it have changed."""
        window = self._found[core].window if core in self._found else core.grown(self._halo, self._extent)
        pins = pins.within(window)
        read, run = self._source.read, self._source.device.run
        with self._locks.setdefault(core, Lock()), stage("objects"):
            if core not in self._found:
                labels = np.ascontiguousarray(self.pixels.labels_in(window, 1, True))
                marks, scene = self.marks.within(window), self.pixels.nearness >= 0.5
                self._found[core] = run(
                    lambda: self.counting.find(core, window, labels, marks, read, self._deep, scene)
                )
            if core not in self._pinned or not same_marks(self._pinned[core][0], pins):
                tile = run(lambda: self.counting.tile(self._found[core], pins, read, self._extent, self._deep))
                self._pinned[core] = pins, tile
            return self._pinned[core][1]

    def whole_objects(self, cores: Iterable[Window], pins: Marks) -> dict[Window, Tile]:
        """These tiles, and all that their objects reach."""
        wanted, tiles = set(cores) | self.cores_of(pins), dict[Window, Tile]()
        more = set(wanted)
        while more:
            tiles |= zip(sorted(more), parallel_map(lambda core: self.tile(core, pins), sorted(more)), strict=True)
            if len(tiles) == prod(cells(self._extent, self._shape)):
                break
            beyond = [(core, face, self._beside(core, *face)) for core in tiles for face in tiles[core].fragments.faces]
            if not (beyond := [entry for entry in beyond if entry[2] not in tiles]):
                break
            owners = joined({core: tile.fragments for core, tile in tiles.items()}).owners
            needed, more = np.concatenate([owners[core] for core in wanted]), set()
            for core, face, neighbour in beyond:
                going_on = np.setdiff1d(tiles[core].fragments.faces[face], [0]) - 1
                if np.isin(owners[core][going_on], needed).any():
                    more.add(neighbour)
        return tiles

    def _beside(self, core: Window, axis: int, side: int) -> Window:
        corner = triple(core[side][axis] - 1 + side if own == axis else at for own, at in enumerate(core.start))
        return self.cores(Window(corner, triple(at + 1 for at in corner)))[0]


def same_marks(one: Marks, other: Marks) -> bool:
    return np.array_equal(one.positions, other.positions) and np.array_equal(one.values, other.values)


def learn_splitter(pixels: Solution, source: Source, marks: Marks, counted: tuple[int, ...]) -> Splitter:
    """What the labels around the marks of the counted classes say of their objects."""
    own = marks[np.isin(marks.values, counted)]
    own = own if len(own) else marks
    shape = (_STACK_SAMPLE if is_deep(source.image) else _SAMPLE) if is_tiled(marks.extent) else marks.extent
    middle = [along[len(own) // 2] for along in own.coordinates()]
    start = triple(max(0, min(at - n // 2, most - n)) for at, n, most in zip(middle, shape, marks.extent, strict=True))
    window = Window(start, triple(np.add(start, shape))).overlap(Window.whole(marks.extent))
    labels = pixels.labels_in(window, 1, True)
    data = data_box(labels)
    part, inside = View(window).covered(data), among(labels[data.slices], counted)
    with stage("objects"):
        return source.device.run(lambda: learned(inside, partial(cells_of, source.read, part), is_deep(source.image)))


def learn_kinds(splits: Iterable[tuple[Split, Marks]]) -> Kinds | None:
    """The classes of the marked objects of some images, each with its pins."""
    found = []
    for split, pins in splits:
        cores = split.cores_of(split.marks[np.isin(split.marks.values, split.counting.counted)])
        if cores:
            tiles = split.whole_objects(cores, pins)
            found.append(split.counting.examples(joined({at: own.fragments for at, own in tiles.items()}).sums))
    return Kinds.learn(*map(np.concatenate, zip(*found, strict=True))) if found else None


class CountedSolution:
    """Labels that agree with the objects: one class each, without holes, and without debris."""

    def __init__(self, split: Split, pins: Marks, counting: Counting) -> None:
        self.pixels, self.counting, self._split, self._pins = split.pixels, counting, split, pins
        self.image, self.marked, self.nearness = self.pixels.image, self.pixels.marked, self.pixels.nearness
        self._whole = Window.whole(self.image.extent)
        self.object_width = counting.splitter.width

    @cached_property
    def labels(self) -> np.ndarray:
        require_room(self._whole.size, f"The labels of {self.image!r}")
        return self.labels_in(self._whole, 1, True)

    @cached_property
    def instances(self) -> np.ndarray:
        require_room(4 * self._whole.size, f"The instances of {self.image!r}")
        return self.instances_in(self._whole, 1, True)

    @property
    def instance_classes(self) -> np.ndarray:
        return self._all[1].values[1:]

    @property
    def probabilities(self) -> Any:
        return self.pixels.probabilities

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.pixels.probabilities_in(window, step, exact)

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        if not exact and has_overview(self.pixels):
            return self.pixels.labels_in(window, step, exact)
        tiles, census = self._near(window)

        def part(core: Window, at: tuple[slice, ...], out: np.ndarray) -> None:
            out[...] = labelled(census, core, tiles[core].numbers[at], tiles[core].rest[at])

        out = self._assembled(part, window, step, np.uint8)
        self._split.marks.write(out, window, step)
        return out

    def instances_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        tiles, census = self._all if exact else self._near(window)
        return self._assembled(
            lambda core, at, out: look_up(census.numbers[core], tiles[core].numbers[at], out), window, step, np.int32
        )

    @cached_property
    def _all(self) -> tuple[dict[Window, Tile], Census]:
        require_room(12 * self._whole.size, f"The objects of {self.image!r}")
        return self._census(self._whole)

    def _near(self, window: Window) -> tuple[dict[Window, Tile], Census]:
        """Enough tiles to know the objects in a window, though not their numbers."""
        cores = self._split.cores(self._whole)
        few = len(cores) <= (1 if self.image.is_time else _FEW_TILES)  # no object reaches into another frame
        every = "_all" in vars(self) or window == self._whole or few
        return self._all if every else self._census(window)

    def _census(self, window: Window) -> tuple[dict[Window, Tile], Census]:
        tiles = self._split.whole_objects(self._split.cores(window), self._pins)
        fragments = {core: tile.fragments for core, tile in tiles.items()}
        return tiles, self.counting.census(fragments, pixel_size(self.image, is_deep(self.image)))

    def _assembled(self, part: Callable, window: Window, step: int, dtype: type) -> np.ndarray:
        out: np.ndarray = np.empty(cells(window.shape, (1, step, step)), dtype)

        def place(core: Window) -> None:
            target, source = strided_part(core, window, step)
            part(core, source, out[target])

        parallel_map(place, self._split.cores(window))
        return out


class Objects:
    """What one set of marks teaches about objects. It keeps the last image's, so that new pins cost little.

    Images are known by their place in the list. `solve` gives one's pixel solution, and the image itself.
    """

    def __init__(
        self,
        solve: Callable[[int], tuple[Solution, Source]],
        marks: Mapping[int, Marks],
        counted: tuple[int, ...],
    ) -> None:
        self._solve, self._marks, self._counted = solve, marks, counted
        self._last: dict[int, Split] = {}
        self._marked: dict[int, Split] = {}

    @cached_property
    def _untyped(self) -> Counting:
        marks, counted = self._marks, self._counted
        lead = max(marks, key=lambda index: marks[index].counts()[list(counted)].sum())
        counts = np.sum([own.counts() for own in marks.values()], axis=0)
        others = [int(value) for value in np.argsort(-counts, kind="stable") if counts[value] and value not in counted]
        pixels, source = self._solve(lead)
        counting = Counting(counted, tuple(others), Limits(), learn_splitter(pixels, source, marks[lead], counted))
        self._last = {lead: Split(pixels, source, counting, marks[lead])}
        return counting

    def split(self, index: int) -> Split:
        counting = self._untyped
        if not (found := self._marked.get(index) or self._last.get(index)):
            pixels, source = self._solve(index)
            found = Split(pixels, source, counting, self._marks.get(index) or Marks.none(pixels.image.extent))
        self._last = {index: found}
        return found

    def counting(self, pins: Mapping[int, Marks], limits: Limits) -> Counting:
        """All that was learned. With several counted classes, that takes the objects of every marked image."""
        counting = replace(self._untyped, limits=limits)
        if len(self._counted) == 1:
            return counting
        examples = [index for index, own in self._marks.items() if own.counts()[list(self._counted)].any()]
        self._marked = {index: self.split(index) for index in examples}
        splits = [(own, pins.get(index) or Marks.none(own.marks.extent)) for index, own in self._marked.items()]
        return replace(counting, kinds=learn_kinds(splits))

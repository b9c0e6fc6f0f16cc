"""The labels and probabilities of one image, solved tile by tile as they are asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..backend.arrays import Array, all_to_host, is_gpu, to_host
from ..backend.pool import parallel_map
from ..core.cache import cached_property
from ..core.memory import require_room
from ..core.window import Extent, Window, cells
from ..image import Image
from ..image.resampling import cells_around
from .label_store import LabelStore
from .objective import Objective
from .prepare import PreparedImage, PreparedTile

_TOGETHER = 4  # batches


class Solution(Protocol):
    """Where a result's arrays come from. They are (slices, rows, cols), with a plane for each of `marked`."""

    image: Image
    marked: np.ndarray
    nearness: float
    """See `PriorCosts.nearness`."""

    @property
    def labels(self) -> Any: ...

    @property
    def probabilities(self) -> Any: ...

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray: ...

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray: ...


class ObjectSolution(Solution, Protocol):
    """A solution that also numbers objects."""

    object_width: float
    """Of a typical object, in pixels."""

    @property
    def instances(self) -> Any: ...

    @property
    def instance_classes(self) -> np.ndarray: ...

    def instances_in(self, window: Window, step: int, exact: bool) -> np.ndarray: ...


class WholeSolution:
    """A small image, solved at once. It keeps the votes, but none of the features."""

    def __init__(self, prepared: PreparedImage, tile: PreparedTile, votes: Array, objective: Objective) -> None:
        self.image, self.objective, self.marked = (
            prepared.image,
            objective.for_tile(tile, votes),
            objective.fitted.marked,
        )
        self.prepared, self.nearness, self._device = prepared, objective.prior.nearness, prepared.device
        self._votes, self._window, self._valid = votes, tile.window, tile.valid
        self.labels = self.objective.finished(self.objective.labels(votes, tile), tile.window)
        prepared.device.watch(self)

    def leave_gpu(self) -> None:
        self._votes, self.objective = to_host(self._votes), self.objective.on_host()
        self._valid = None if self._valid is None else to_host(self._valid)

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self._device.run(lambda: to_host(self.objective.probabilities(self._votes, self._window, self._valid)))

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.labels[_strided(window, step)]

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.probabilities[(slice(None), *_strided(window, step))]


class Overview(NamedTuple):
    """The solution of a copy that is smaller by `factor`."""

    solution: WholeSolution
    factor: Extent

    def sampled(self, planes: np.ndarray, window: Window, step: int) -> np.ndarray:
        """Its labels or probabilities at every `step`th pixel of a window of the large image."""
        for axis, part, factor in zip((-3, -2, -1), _strided(window, step), self.factor, strict=True):
            planes = planes.take(np.arange(part.start, part.stop, part.step) // factor, axis=axis)
        return planes

    def sole_label(self, window: Window) -> int:
        """The class that has all of a window and its surroundings, if the overview is sure of one; else 0."""
        near = cells_around(window, self.factor, self.solution.labels.shape).grown(
            (1, 4, 4), self.solution.labels.shape
        )
        labels = self.solution.labels[near.slices]
        return int(labels.flat[0]) if self.solution.nearness >= 0.5 and labels.min() == labels.max() else 0


class TiledSolution:
    """A large image, solved on a fixed grid of tiles as they are read. An `overview` stands in for inexact reads."""

    def __init__(
        self, prepared: PreparedImage, marked: np.ndarray, objective: Callable[[], Objective], overview: Overview | None
    ) -> None:
        self.image, self.marked, self.overview = prepared.image, marked, overview
        self.prepared, self._make_objective = prepared, objective
        self._solved, self._batch = LabelStore(prepared.whole.stop), prepared.batch
        self.nearness = overview.solution.nearness if overview else 0.0
        prepared.device.watch(self)

    def leave_gpu(self) -> None:
        if "objective" in vars(self):
            self.objective = self.objective.on_host()

    @cached_property
    def objective(self) -> Objective:
        return self.prepared.device.run(self._make_objective)

    @cached_property
    def labels(self) -> np.ndarray:
        require_room(self.prepared.whole.size, f"The labels of {self.image!r}")
        labels = self.labels_in(self.prepared.whole, 1, exact=True)
        self._solved.share(labels)
        return labels

    @property
    def probabilities(self) -> np.ndarray:
        return self.probabilities_in(self.prepared.whole, 1, exact=True)

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        if not exact and self.overview:
            return self.overview.sampled(self.overview.solution.labels, window, step)
        objective = self.objective
        if is_gpu(self.prepared.xp):
            self._solve_together(objective, window)

        def solve(core: Window) -> np.ndarray:
            return self._solved.get(core, lambda: objective.finished(self._tile_labels(objective, core), core))

        return self._assembled(solve, window, step, (), np.uint8)

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        if not exact and self.overview:
            return self.overview.sampled(self.overview.solution.probabilities, window, step)
        require_room(4 * len(self.marked) * window.size // step**2, f"The probabilities of {self.image!r}")
        objective = self.objective

        def weigh(core: Window) -> np.ndarray:
            tile = self._tile(objective, core)
            votes = objective.fitted.votes(tile)
            odds = objective.for_tile(tile, votes).probabilities(votes, tile.window, tile.valid)
            return to_host(odds[(slice(None), *core.within(tile.window).slices)])

        return self._assembled(weigh, window, step, (len(self.marked),), np.float32)

    def unsolved(self, window: Window) -> list[Window]:
        """The tiles that reading a window's labels would solve."""
        return [core for core in self._cores(window) if core not in self._solved]

    def _solve_together(self, objective: Objective, window: Window) -> None:
        """Queue a few batches on the GPU before waiting for any."""

        def solve(cores: list[Window]) -> list[np.ndarray]:
            return all_to_host([self._tile_labels(objective, core) for core in cores])

        missing = self.unsolved(window)
        for cores in (missing[first : first + _TOGETHER] for first in range(0, len(missing), _TOGETHER)):
            for core, labels in zip(cores, self.prepared.device.run(partial(solve, cores)), strict=True):
                self._solved.get(core, partial(objective.finished, labels, core))

    def _cores(self, window: Window) -> list[Window]:
        return list(window.tiles(self._batch, self.prepared.whole.stop))

    def _tile(self, objective: Objective, core: Window) -> PreparedTile:
        # The next stroke is likely to be near the marks, so only tiles there may push others out of the cache.
        around = core.grown((0, *core.shape[1:]), self.prepared.whole.stop)
        if not objective.marks.any_within(around):
            return self.prepared.tile(core, evict=False)
        return self.prepared.tile(core, marks=objective.marks if objective.local else None)  # they pull across seams

    def _tile_labels(self, objective: Objective, core: Window) -> Array:
        label = self.overview.sole_label(core) if self.overview else 0
        if label and (objective.marks.within(core).values == label).all() and self.prepared.has_data(core):
            return np.broadcast_to(np.uint8(label), core.shape)
        tile = self._tile(objective, core)
        votes = objective.fitted.votes(tile)
        labels = objective.for_tile(tile, votes).labels(votes, tile)
        return labels[core.within(tile.window).slices].copy()

    def _assembled(
        self,
        of_tile: Callable[[Window], np.ndarray],
        window: Window,
        step: int,
        lead: tuple,
        dtype: type,
    ) -> np.ndarray:
        stride, every = (1, step, step), (slice(None),) * len(lead)
        out: np.ndarray = np.empty(lead + cells(window.shape, stride), dtype)
        tiles = self._cores(window)

        def place(tile: Window) -> None:
            target, source = strided_part(tile, window, step)
            found = self.prepared.device.run(partial(of_tile, tile))
            out[(*every, *target)] = found[(*every, *source)]
            advance()

        with progress(len(tiles), "tile", window == self.prepared.whole) as advance:
            parallel_map(place, tiles)
        return out


def strided_part(tile: Window, window: Window, step: int) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Of every `step`th row and col of a window, those in a tile: as an index among them, and one into the tile."""
    stride, part = (1, step, step), tile.overlap(window).within(window)
    target = Window(cells(part.start, stride), cells(part.stop, stride))
    spans = zip(target.start, stride, window.start, tile.start, tile.overlap(window).stop, strict=True)
    return target.slices, tuple(
        slice(n * by + start - corner, stop - corner, by) for n, by, start, corner, stop in spans
    )


def solved(
    prepared: PreparedImage, marked: np.ndarray, objective: Callable[[], Objective], overview: Overview | None = None
) -> Solution:
    """The solution of a view: at once if it is small, else tile by tile when it is read."""
    if prepared.tiled:
        return TiledSolution(prepared, marked, objective, overview)
    tile, known = prepared.tile(prepared.whole), objective()
    return WholeSolution(prepared, tile, known.fitted.votes(tile), known)


@dataclass(eq=False)
class StoredSolution:
    """Nothing but arrays, so that it can go to another process."""

    image: Image
    marked: np.ndarray
    nearness: float
    labels: np.ndarray
    probabilities: np.ndarray

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.labels[_strided(window, step)]

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.probabilities[(slice(None), *_strided(window, step))]


class RelabelledSolution:
    """Another solution's probabilities, with labels that came from elsewhere."""

    def __init__(self, solution: Solution, labels: np.ndarray) -> None:
        self.image, self.marked, self.nearness = solution.image, solution.marked, solution.nearness
        self.labels, self._solution = labels, solution

    @property
    def probabilities(self) -> Any:
        return self._solution.probabilities

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.labels[_strided(window, step)]

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self._solution.probabilities_in(window, step, exact)


class NumberedSolution(RelabelledSolution):
    """The same, with objects that came from elsewhere too. They are numbered 1..N."""

    def __init__(self, solution: Solution, labels: np.ndarray, instances: np.ndarray, width: float | None) -> None:
        super().__init__(solution, labels)
        self.instances = instances
        count = max(1, int(instances.max())) * len(instances)
        self.object_width = width or max(1.0, (np.count_nonzero(instances) / count) ** 0.5)

    @cached_property
    def instance_classes(self) -> np.ndarray:
        """The class of most of each object's pixels. Only marks can give it pixels of another."""
        numbers, values = (planes[self.instances > 0] for planes in (self.instances, self.labels))
        choices = np.flatnonzero(np.bincount(values)).astype(np.uint8)
        votes = [np.bincount(numbers[values == value], minlength=numbers.max() + 1)[1:] for value in choices]
        return choices[np.argmax(votes, axis=0)] if votes else choices

    def instances_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.instances[_strided(window, step)]


def planes_by_class(planes: np.ndarray, marked: np.ndarray, values: Sequence[int]) -> np.ndarray:
    """A plane for each of `values`, from those of the `marked` ones among them. The others are 0."""
    if len(planes) == len(values):
        return planes
    out = np.zeros((len(values), *planes.shape[1:]), np.float32)
    out[np.isin(values, marked)] = planes
    return out


@contextmanager
def progress(parts: int, unit: str, shown: bool) -> Iterator[Callable[[], object]]:
    """A bar for work that takes long. It gives the function to call after each part."""
    # The engine also runs from a checkout that has only the scientific libraries, as benchmarks/gpu.py promises.
    if not (shown and find_spec("tqdm")):
        yield lambda: None
        return
    from tqdm.auto import tqdm

    with tqdm(total=parts, desc="Segmenting", unit=unit, delay=2) as bar:
        yield bar.update


def _strided(window: Window, step: int) -> tuple[slice, ...]:
    return tuple(map(slice, window.start, window.stop, (1, step, step)))

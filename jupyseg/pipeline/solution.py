"""The labels and probabilities of one image, solved tile by tile as they are asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np

from ..backend.arrays import Array, to_host
from ..backend.device import Device
from ..backend.pool import parallel_map
from ..core.cache import cached_property
from ..core.memory import require_room
from ..core.window import Window, cells
from ..image import Image
from .objective import Objective
from .prepare import PreparedImage, PreparedTile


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


class WholeSolution:
    """A small image, solved at once. It keeps the votes, but none of the features."""

    def __init__(self, image: Image, tile: PreparedTile, votes: Array, objective: Objective, device: Device) -> None:
        self.image, self.objective, self.marked = image, objective, objective.fitted.marked
        self.nearness = objective.prior.nearness
        self._votes, self._window, self._valid = votes, tile.window, tile.valid
        self.labels, self._device = to_host(objective.labels(votes, tile)), device
        device.watch(self)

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


class TiledSolution:
    """A large image: an overview's solution, refined on a fixed grid of tiles. Without one, tiles alone."""

    def __init__(
        self,
        prepared: PreparedImage,
        marked: np.ndarray,
        objective: Callable[[], Objective],
        coarse: WholeSolution | None,
    ) -> None:
        self.image, self.marked = prepared.image, marked
        self._prepared, self._make_objective, self.coarse = prepared, objective, coarse
        self._solved: dict[Window, np.ndarray] = {}
        self.nearness = coarse.nearness if coarse else 0.0
        prepared.device.watch(self)

    def leave_gpu(self) -> None:
        if "objective" in vars(self):
            self.objective = self.objective.on_host()

    @cached_property
    def objective(self) -> Objective:
        return self._prepared.device.run(self._make_objective)

    @cached_property
    def labels(self) -> np.ndarray:
        require_room(self._prepared.whole.size, f"The labels of {self.image!r}")
        labels = self.labels_in(self._prepared.whole, 1, exact=True)
        self._solved = {tile: labels[tile.slices] for tile in self._solved}
        return labels

    @property
    def probabilities(self) -> np.ndarray:
        return self.probabilities_in(self._prepared.whole, 1, exact=True)

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        if not exact and self.coarse:
            return self._from_overview(self.coarse.labels, window, step)
        objective = self.objective

        def solve(tile: Window, evict: bool) -> np.ndarray:
            if tile not in self._solved:
                ready = self._prepared.tile(tile, evict)
                labels = objective.labels(objective.fitted.votes(ready), ready)
                self._solved[tile] = to_host(labels[tile.within(ready.window).slices].copy())
            return self._solved[tile]

        return self._assembled(solve, window, step, (), np.uint8)

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        if not exact and self.coarse and len(self.coarse.marked) == len(self.marked):
            return self._from_overview(self.coarse.probabilities, window, step)
        require_room(4 * len(self.marked) * window.size // step**2, f"The probabilities of {self.image!r}")
        objective = self.objective

        def weigh(tile: Window, evict: bool) -> np.ndarray:
            ready = self._prepared.tile(tile, evict)
            odds = objective.probabilities(objective.fitted.votes(ready), ready.window, ready.valid)
            return to_host(odds[(slice(None), *tile.within(ready.window).slices)])

        return self._assembled(weigh, window, step, (len(self.marked),), np.float32)

    def _from_overview(self, planes: np.ndarray, window: Window, step: int) -> np.ndarray:
        for axis, part, factor in zip((-3, -2, -1), _strided(window, step), self._prepared.factor, strict=True):
            planes = planes.take(np.arange(part.start, part.stop, part.step) // factor, axis=axis)
        return planes

    def _assembled(
        self,
        of_tile: Callable[[Window, bool], np.ndarray],
        window: Window,
        step: int,
        lead: tuple,
        dtype: type,
    ) -> np.ndarray:
        stride, every = (1, step, step), (slice(None),) * len(lead)
        out: np.ndarray = np.empty(lead + cells(window.shape, stride), dtype)
        tiles = list(self._prepared.tiles(window))
        # A pass over everything must not push the viewport's tiles out of the cache.
        everything = window == self._prepared.whole

        def place(tile: Window) -> None:
            part = tile.overlap(window).within(window)
            target = Window(cells(part.start, stride), cells(part.stop, stride))
            spans = zip(target.start, stride, window.start, tile.start, tile.overlap(window).stop, strict=True)
            source = (slice(first * by + start - corner, stop - corner, by) for first, by, start, corner, stop in spans)
            found = self._prepared.device.run(partial(of_tile, tile, not everything))
            out[(*every, *target.slices)] = found[(*every, *source)]
            advance()

        with _progress(len(tiles), everything) as advance:
            parallel_map(place, tiles)
        return out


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


def planes_by_class(planes: np.ndarray, marked: np.ndarray, values: Sequence[int]) -> np.ndarray:
    """A plane for each of `values`, from those of the `marked` ones among them. The others are 0."""
    if len(planes) == len(values):
        return planes
    out = np.zeros((len(values), *planes.shape[1:]), np.float32)
    out[np.isin(values, marked)] = planes
    return out


@contextmanager
def _progress(tiles: int, shown: bool) -> Iterator[Callable[[], object]]:
    # The engine also runs from a checkout that has only the scientific libraries, as benchmarks/gpu.py promises.
    if not (shown and find_spec("tqdm")):
        yield lambda: None
        return
    from tqdm.auto import tqdm

    with tqdm(total=tiles, desc="Segmenting", unit="tile", delay=2) as bar:
        yield bar.update


def _strided(window: Window, step: int) -> tuple[slice, ...]:
    return tuple(map(slice, window.start, window.stop, (1, step, step)))

"""The labels and probabilities of one image, solved tile by tile as they are asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from .classifiers import Trained
from .costs.data import DataTerm, Guide, data_costs, hold_marks
from .device import Device
from .image import Image
from .image.memory import require_room
from .kernels import Array, array_module, to_host, to_module
from .kernels.pool import spread
from .marks import Marks
from .memo import once
from .parts import storable
from .scene import Prepared, Scene
from .solvers import Solver
from .timing import stage
from .window import Window, cells

# In boundaries: more than all the edges of a pixel can pull, so no solver step trades a mark away.
_MARK_PRICE = 12
_CERTAIN = 100.0


@storable("rule")
@dataclass(frozen=True, eq=False)
class Rule:
    """How a prepared image becomes labels."""

    marked: np.ndarray
    """The uint8 class values that `trained` votes on."""
    trained: Trained
    term: DataTerm
    solver: Solver
    finer: tuple[Trained, ...] = ()
    """Classifiers on ever fewer of the features: see `Stages.scales`."""

    def votes(self, scene: Scene) -> Array:
        with stage("votes"):
            return self.trained.votes(scene.features)


class Problem(NamedTuple):
    """What is the same for every tile."""

    rule: Rule
    guide: Guide
    marks: Marks
    smoothness: float
    """The user's, which multiplies the guide's."""

    def costs(self, votes: Array, window: Window, price: float) -> Array:
        with stage("costs"):
            costs = data_costs(votes, self.rule.trained.total, self.rule.term, self.guide, window)
            hold_marks(costs, self.marks.within(window), self.rule.marked, price)
            return costs

    def labels(self, votes: Array, scene: Scene) -> Array:
        xp, marked = array_module(votes), self.rule.marked
        smoothness = self.smoothness * self.guide.smoothness
        price = _MARK_PRICE * smoothness + _CERTAIN
        costs = self.costs(votes, scene.window, price)
        with stage("solve"):
            if smoothness < 1e-6 or len(marked) == 1:
                labels = xp.asarray(marked)[costs.argmin(axis=0)]
            else:
                more = [self._revisions(votes.copy(), scene, price)] if self.rule.finer else []
                labels = self.rule.solver.solve(costs, smoothness, scene.levels, marked, *more)
        marks = self.marks.within(scene.window)
        labels.reshape(-1)[xp.asarray(marks.positions)] = xp.asarray(marks.values)
        return labels if scene.valid is None else labels * scene.valid

    def _revisions(self, votes: Array, scene: Scene, price: float) -> list[Callable[[Array], Array]]:
        """For each finer classifier, a function that has it vote on a mask of pixels and gives the new costs."""
        features, finer = scene.features.reshape(len(scene.features), -1), self.rule.finer

        def revise(number: int, unsure: Array) -> Array:
            if len(at := array_module(votes).flatnonzero(unsure)):
                own = features[len(features) * (number + 1) // (len(finer) + 1) :]
                votes.reshape(len(votes), -1)[:, at] = finer[number].votes(own.take(at, axis=1))
            return self.costs(votes, scene.window, price)

        return [partial(revise, number) for number in range(len(finer))]

    def probabilities(self, votes: Array, window: Window, valid: Array | None) -> Array:
        odds = self.rule.term.probabilities(self.costs(votes, window, _CERTAIN))
        odds /= odds.sum(axis=0)
        return odds if valid is None else odds * to_module(valid, array_module(odds))

    def on_host(self) -> Problem:
        return self._replace(guide=replace(self.guide, planes=to_host(self.guide.planes)))


class WholeSolution:
    """A small image, solved at once. It keeps the votes, but none of the features."""

    def __init__(self, image: Image, scene: Scene, votes: Array, problem: Problem, device: Device) -> None:
        self.image, self.problem, self.marked = image, problem, problem.rule.marked
        self.nearness = problem.guide.nearness
        self._votes, self._window, self._valid = votes, scene.window, scene.valid
        self.labels, self._device = to_host(problem.labels(votes, scene)), device
        device.watch(self)

    def leave_gpu(self) -> None:
        self._votes, self.problem = to_host(self._votes), self.problem.on_host()
        self._valid = None if self._valid is None else to_host(self._valid)

    @once
    def probabilities(self) -> np.ndarray:
        return self._device.run(lambda: to_host(self.problem.probabilities(self._votes, self._window, self._valid)))

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.labels[_strided(window, step)]

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.probabilities[(slice(None), *_strided(window, step))]


class TiledSolution:
    """A large image: an overview's solution, refined on a fixed grid of tiles. Without one, tiles alone."""

    def __init__(
        self,
        prepared: Prepared,
        marked: np.ndarray,
        problem: Callable[[], Problem],
        coarse: WholeSolution | None,
    ) -> None:
        self.image, self.marked = prepared.image, marked
        self._prepared, self._make_problem, self._coarse = prepared, problem, coarse
        self._solved: dict[Window, np.ndarray] = {}
        self.nearness = coarse.nearness if coarse else 0.0
        prepared.device.watch(self)

    def leave_gpu(self) -> None:
        if "problem" in vars(self):
            self.problem = self.problem.on_host()

    @once
    def problem(self) -> Problem:
        return self._prepared.device.run(self._make_problem)

    @once
    def labels(self) -> np.ndarray:
        require_room(self._prepared.whole.size, f"The labels of {self.image!r}")
        labels = self.labels_in(self._prepared.whole, 1, exact=True)
        self._solved = {tile: labels[tile.slices] for tile in self._solved}
        return labels

    @property
    def probabilities(self) -> np.ndarray:
        return self.probabilities_in(self._prepared.whole, 1, exact=True)

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        if not exact and self._coarse:
            return self._from_overview(self._coarse.labels, window, step)
        problem = self.problem

        def solve(tile: Window, evict: bool) -> np.ndarray:
            if tile not in self._solved:
                scene = self._prepared.scene(tile, evict)
                labels = problem.labels(problem.rule.votes(scene), scene)
                self._solved[tile] = to_host(labels[tile.within(scene.window).slices].copy())
            return self._solved[tile]

        return self._assembled(solve, window, step, (), np.uint8)

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        if not exact and self._coarse and len(self._coarse.marked) == len(self.marked):
            return self._from_overview(self._coarse.probabilities, window, step)
        require_room(4 * len(self.marked) * window.size // step**2, f"The probabilities of {self.image!r}")
        problem = self.problem

        def weigh(tile: Window, evict: bool) -> np.ndarray:
            scene = self._prepared.scene(tile, evict)
            odds = problem.probabilities(problem.rule.votes(scene), scene.window, scene.valid)
            return to_host(odds[(slice(None), *tile.within(scene.window).slices)])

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
        # A pass over everything must not push the viewport's tiles out of the memo.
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
            spread(place, tiles)
        return out


Solution = WholeSolution | TiledSolution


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

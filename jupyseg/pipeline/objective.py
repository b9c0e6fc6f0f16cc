"""From a prepared tile to votes, costs, labels and probabilities."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from math import isqrt
from typing import NamedTuple

import numpy as np

from ..backend.arrays import Array, array_module, is_gpu, to_host, to_module
from ..classifiers.base import Trained
from ..core.marks import Marks
from ..core.registry import storable
from ..core.timing import stage
from ..core.window import Window
from ..costs.data import DataTerm, PriorCosts, data_costs, hold_marks
from ..priors.base import Votes
from ..priors.local import PULL_CELL, with_local_pull
from ..priors.web import without_islands
from ..solvers.base import RevisingSolver, Revision, Solver
from ..solvers.schedule import GRID
from .prepare import PreparedTile

# In boundaries: more than all the edges of a pixel can pull, so no solver step trades a mark away.
_MARK_PRICE = 12
CERTAIN = 100.0
_MOST_COSTS = 20_000_000  # a tile with more classes times pixels is solved in blocks, to bound memory
_MOST_GPU_COSTS = 80_000_000  # a batch of 16 classes


@storable("rule")
@dataclass(frozen=True, eq=False)
class FittedStages:
    """The stages that turn a prepared tile into labels: the trained classifier, the data term and the solver."""

    marked: np.ndarray
    """The uint8 class values that `trained` votes on."""
    trained: Trained
    term: DataTerm
    solver: Solver
    finer: tuple[Trained, ...] = ()
    """Classifiers on ever fewer of the features: see `Stages.scales`."""
    web: int = 0
    """The value of a class that has no islands, if any: see `priors.web`."""

    def __post_init__(self) -> None:
        if not (hasattr(self.term, "cost") and hasattr(self.solver, "solve")):
            raise ValueError("a part is missing")
        if self.web not in (0, *self.marked.tolist()):
            raise ValueError("its web is no class")
        if (np.diff(self.marked.astype(int), prepend=0) <= 0).any():
            raise ValueError("the class values do not ascend")

    def votes(self, tile: PreparedTile) -> Array:
        with stage("votes"):
            return self.trained.votes(tile.features)


class Objective(NamedTuple):
    """The energy whose minimum is the labels: all of it that is the same for every tile of an image."""

    fitted: FittedStages
    prior: PriorCosts
    marks: Marks
    smoothness: float
    """The user's, which multiplies the prior's."""
    local: bool = False
    """Whether the prior is uniform, and each tile adds the pull of its marks."""

    def for_tile(self, tile: PreparedTile, votes: Array) -> Objective:
        """The objective to call the methods below on."""
        if not self.local:
            return self
        if not (marks := self.marks.within(tile.window)):
            return self._replace(marks=Marks.none(self.marks.extent), local=False)
        with stage("prior"):
            drawn = marks.on_grid(PULL_CELL).masks(self.fitted.marked)
            counted = Votes(votes, self.fitted.trained.total)
            prior = with_local_pull(self.prior, counted, lambda: tile.pull_costs, tile.window, drawn)
        return self._replace(prior=prior, local=False)

    @property
    def boundary_price(self) -> float:
        return self.smoothness * self.prior.smoothness

    @property
    def mark_price(self) -> float:
        """What it costs to give a marked pixel another class."""
        return _MARK_PRICE * self.boundary_price + CERTAIN

    def costs(self, votes: Array, window: Window, price: float) -> Array:
        """(classes, slices, rows, cols) float32, with `price` for any class but its own at a marked pixel."""
        with stage("costs"):
            costs = data_costs(votes, self.fitted.trained.total, self.fitted.term, self.prior, window)
            hold_marks(costs, self.marks.within(window), self.fitted.marked, price)
            return costs

    def labels(self, votes: Array, tile: PreparedTile) -> Array:
        """The uint8 class values of a tile, 0 where there is no data."""
        xp, window = array_module(votes), tile.window
        most = _MOST_GPU_COSTS if is_gpu(xp) else _MOST_COSTS
        if len(votes) * window.size <= most:
            labels = self._solved(votes, tile)
        else:
            labels, whole = xp.empty(window.shape, np.uint8), Window.whole(window.shape)
            side = max(1, isqrt(most // (len(votes) * window.shape[0])) // GRID[1] - 2) * GRID[1]
            for block in whole.tiles((window.shape[0], side, side), window.shape):
                grown = block.grown(GRID, window.shape)
                found = self._solved(xp.ascontiguousarray(votes[(..., *grown.slices)]), tile.part(grown))
                labels[block.slices] = found[block.within(grown).slices]
        if marks := self.marks.within(window):
            labels.reshape(-1)[xp.asarray(marks.positions)] = xp.asarray(marks.values)
        return labels if tile.valid is None else labels * tile.valid

    def finished(self, labels: Array, window: Window) -> np.ndarray:
        """The `labels` of a window on the host, where a web loses its islands."""
        if not (self.fitted.web and self.boundary_price > 0):
            return to_host(labels)
        with stage("solve"):
            return without_islands(to_host(labels), self.fitted.web, self.marks, window)

    def _solved(self, votes: Array, tile: PreparedTile) -> Array:
        marked, solver, smoothness = self.fitted.marked, self.fitted.solver, self.boundary_price
        costs = self.costs(votes, tile.window, self.mark_price)
        with stage("solve"):
            if smoothness < 1e-6 or len(marked) == 1:
                return array_module(votes).asarray(marked)[costs.argmin(axis=0)]
            if self.fitted.finer and isinstance(solver, RevisingSolver):
                return solver.solve_revising(
                    costs, smoothness, tile.levels, marked, self._revisions(votes.copy(), tile)
                )
            return solver.solve(costs, smoothness, tile.levels, marked)

    def _revisions(self, votes: Array, tile: PreparedTile) -> list[Revision]:
        """For each finer classifier, a function that has it vote on a mask of pixels and gives the new costs."""
        features, finer = tile.features.reshape(len(tile.features), -1), self.fitted.finer

        def revise(number: int, unsure: Array) -> Array:
            if len(at := array_module(votes).flatnonzero(unsure)):
                own = features[len(features) * (number + 1) // (len(finer) + 1) :]
                votes.reshape(len(votes), -1)[:, at] = finer[number].votes(own.take(at, axis=1))
            return self.costs(votes, tile.window, self.mark_price)

        return [partial(revise, number) for number in range(len(finer))]

    def probabilities(self, votes: Array, window: Window, valid: Array | None) -> Array:
        odds = self.fitted.term.probabilities(self.costs(votes, window, CERTAIN))
        odds /= odds.sum(axis=0)
        return odds if valid is None else odds * to_module(valid, array_module(odds))

    def on_host(self) -> Objective:
        return self._replace(prior=replace(self.prior, planes=to_host(self.prior.planes)))

"""From a prepared tile to votes, costs, labels and probabilities."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..backend.arrays import Array, array_module, to_host, to_module
from ..classifiers.base import Trained
from ..core.marks import Marks
from ..core.registry import storable
from ..core.timing import stage
from ..core.window import Window
from ..costs.data import DataTerm, PriorCosts, data_costs, hold_marks
from ..solvers.base import RevisingSolver, Revision, Solver
from .prepare import PreparedTile

# In boundaries: more than all the edges of a pixel can pull, so no solver step trades a mark away.
_MARK_PRICE = 12
_CERTAIN = 100.0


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

    @property
    def boundary_price(self) -> float:
        return self.smoothness * self.prior.smoothness

    @property
    def mark_price(self) -> float:
        """What it costs to give a marked pixel another class."""
        return _MARK_PRICE * self.boundary_price + _CERTAIN

    def costs(self, votes: Array, window: Window, price: float) -> Array:
        """(classes, slices, rows, cols) float32, with `price` for any class but its own at a marked pixel."""
        with stage("costs"):
            costs = data_costs(votes, self.fitted.trained.total, self.fitted.term, self.prior, window)
            hold_marks(costs, self.marks.within(window), self.fitted.marked, price)
            return costs

    def labels(self, votes: Array, tile: PreparedTile) -> Array:
        """The uint8 class values of a tile, 0 where there is no data."""
        xp, marked, solver = array_module(votes), self.fitted.marked, self.fitted.solver
        smoothness, costs = self.boundary_price, self.costs(votes, tile.window, self.mark_price)
        with stage("solve"):
            if smoothness < 1e-6 or len(marked) == 1:
                labels = xp.asarray(marked)[costs.argmin(axis=0)]
            elif self.fitted.finer and isinstance(solver, RevisingSolver):
                revisions = self._revisions(votes.copy(), tile)
                labels = solver.solve_revising(costs, smoothness, tile.levels, marked, revisions)
            else:
                labels = solver.solve(costs, smoothness, tile.levels, marked)
        marks = self.marks.within(tile.window)
        labels.reshape(-1)[xp.asarray(marks.positions)] = xp.asarray(marks.values)
        return labels if tile.valid is None else labels * tile.valid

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
        odds = self.fitted.term.probabilities(self.costs(votes, window, _CERTAIN))
        odds /= odds.sum(axis=0)
        return odds if valid is None else odds * to_module(valid, array_module(odds))

    def on_host(self) -> Objective:
        return self._replace(prior=replace(self.prior, planes=to_host(self.prior.planes)))

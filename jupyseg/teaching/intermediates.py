"""What each stage made on the way to a result. A large image shows those of its overview."""

from __future__ import annotations

import numpy as np

from ..backend.arrays import to_host
from ..core.window import Window
from ..features.base import as_bytes
from ..image.resampling import enlarge
from ..pipeline.prepare import PreparedImage
from ..pipeline.solution import TiledSolution, WholeSolution
from ..result import Result


def feature_planes(prepared: PreparedImage) -> dict[str, np.ndarray]:
    """Each feature channel by name, as the classifier gets it: (slices, rows, cols) uint8."""
    small, named = prepared.overview, {}
    patch = small.patch(small.whole)
    for feature in small.preprocessing.features:
        for planes in feature.planes(patch):
            for number, plane in enumerate(to_host(as_bytes(planes)), 1):
                name = f"{planes.name} [{number}]" if len(planes.values) > 1 else planes.name
                while name in named:
                    name += "′"
                named[name] = plane
    return named


def edge_weights(prepared: PreparedImage) -> np.ndarray:
    """(axes, slices, rows, cols): the price of a boundary after each pixel."""
    return to_host(prepared.overview.tile(prepared.overview.whole).levels[0].weights)


def prior(result: Result) -> tuple[np.ndarray, np.ndarray]:
    """The marked classes' values, and their (classes, cells...) shares from where the marks lie alone."""
    solution = _whole(result)
    found = solution.objective.prior
    costs = to_host(enlarge(found.planes[:-1], found.cell, Window.whole(solution.labels.shape)))
    odds = np.exp(costs.min(axis=0) - costs)
    return solution.marked, odds / odds.sum(axis=0)


def solver_input(result: Result, prepared: PreparedImage) -> tuple[np.ndarray, np.ndarray, float]:
    """The marked classes' values, their costs, and the price of a boundary: what the solver was given."""
    solution, small = _whole(result), prepared.overview
    objective, tile = solution.objective, small.tile(small.whole)
    costs = objective.costs(objective.fitted.votes(tile), tile.window, objective.mark_price)
    return solution.marked, to_host(costs), objective.boundary_price


def _whole(result: Result) -> WholeSolution:
    solution = result.solution
    whole = solution.coarse if isinstance(solution, TiledSolution) else solution
    if not isinstance(whole, WholeSolution):
        raise ValueError("A model's prediction on a large image has no overview to look at.")
    return whole

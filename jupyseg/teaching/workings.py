"""What each stage made on the way to a result. A large image shows those of its overview."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..features.base import as_bytes
from ..grid import enlarge
from ..kernels import to_host
from ..window import Window

if TYPE_CHECKING:
    from ..result import Result
    from ..scene import Prepared
    from ..solution import WholeSolution


def feature_planes(prepared: Prepared) -> dict[str, np.ndarray]:
    """Each feature channel by name, as the classifier gets it: (slices, rows, cols) uint8."""
    small, named = prepared.overview, {}
    patch = small.patch(small.whole)
    for feature in small.recipe.features:
        for planes in feature.planes(patch):
            for number, plane in enumerate(to_host(as_bytes(planes)), 1):
                name = f"{planes.name} [{number}]" if len(planes.values) > 1 else planes.name
                while name in named:
                    name += "′"
                named[name] = plane
    return named


def edge_weights(prepared: Prepared) -> np.ndarray:
    """(axes, slices, rows, cols): the price of a boundary after each pixel."""
    return to_host(prepared.overview.scene(prepared.overview.whole).levels[0].weights)


def prior(result: Result) -> tuple[np.ndarray, np.ndarray]:
    """The marked classes' values, and their (classes, cells...) shares from where the strokes lie alone."""
    solution = _whole(result)
    guide = solution.problem.guide
    costs = to_host(enlarge(guide.planes[:-1], guide.cell, Window.whole(solution.labels.shape)))
    odds = np.exp(costs.min(axis=0) - costs)
    return solution.marked, odds / odds.sum(axis=0)


def potts_problem(result: Result, prepared: Prepared) -> tuple[np.ndarray, np.ndarray, float]:
    """The marked classes' values, their costs, and the price of a boundary: what the solver was given."""
    solution, small = _whole(result), prepared.overview
    problem, scene = solution.problem, small.scene(small.whole)
    smoothness = problem.smoothness * problem.guide.smoothness
    # Dearer than all the edges of a marked pixel together.
    costs = problem.costs(problem.rule.votes(scene), scene.window, 12 * smoothness + 1)
    return solution.marked, to_host(costs), smoothness


def _whole(result: Result) -> WholeSolution:
    solution = result._solution
    whole = getattr(solution, "_coarse", solution)
    if whole is None:
        raise ValueError("A model's prediction on a large image has no overview to look at.")
    return whole  # type: ignore[return-value]

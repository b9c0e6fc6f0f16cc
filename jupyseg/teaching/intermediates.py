"""What each stage made on the way to a result, at a size that can be shown."""

from __future__ import annotations

from math import ceil, prod
from typing import Any

import numpy as np

from ..backend.arrays import to_host
from ..core import tiling
from ..core.tiling import overview_factor
from ..core.window import Window
from ..features.base import as_bytes
from ..image.view import View
from ..pipeline.frame import FramedSolution
from ..pipeline.prepare import PreparedImage
from ..pipeline.solution import TiledSolution, WholeSolution
from ..result import Result
from ..segmenter import Segmenter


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
    """The marked classes' values, and their (classes, ...) shares from the prior alone, over the overview."""
    solution, view = result.solution, View.whole(result.image.extent)
    if isinstance(solution, FramedSolution):
        view, solution = solution.view, solution.inner
    assert isinstance(solution, WholeSolution | TiledSolution)
    found, extent = solution.objective.prior, result.image.extent
    centres = View(Window.whole(extent), overview_factor(extent, 1))
    costs = to_host(found.planes[:-1])
    for axis, at in enumerate(centres.centres(Window.whole(centres.extent))):
        cell = (at - view.window.start[axis]) / view.factor[axis] // found.cell[axis]
        costs = costs.take(cell.astype(int), axis + 1, mode="clip")
    odds = np.exp(costs.min(axis=0) - costs)
    return solution.marked, odds / odds.sum(axis=0)


def solver_input(image: Any, seeds: Any, **settings: Any) -> tuple[Result, np.ndarray, np.ndarray, float]:
    """A result, and the costs, boundary weights and price of a boundary that its solver was given.

    A large image is reduced until it is solved whole.
    """
    segmenter = Segmenter([image], **settings)
    (result,) = segmenter.segment([seeds])
    if result.tiled:
        side = max(2, ceil((prod(result.image.extent) / tiling.WHOLE) ** 0.5 * 1.1))
        segmenter.configure(scale=min(segmenter.settings.scale, 1 / side))
        (result,) = segmenter.segment([seeds])
    solution = result.solution.inner if isinstance(result.solution, FramedSolution) else result.solution
    assert isinstance(solution, WholeSolution)
    objective, tile = solution.objective, solution.prepared.tile(solution.prepared.whole)
    costs = objective.costs(objective.fitted.votes(tile), tile.window, objective.mark_price)
    return result, to_host(costs), to_host(tile.levels[0].weights), objective.boundary_price

"""What each stage made on the way to a result, at a size that can be shown."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..backend.arrays import to_host
from ..core.classes import LabelClass
from ..core.tiling import overview_factor
from ..core.window import Window
from ..features.base import as_bytes
from ..image.view import View
from ..io.readers.images import open_image
from ..io.readers.seeds import open_seeds
from ..pipeline.corrected import CorrectedSolution
from ..pipeline.frame import FramedSolution
from ..pipeline.prepare import PreparedImage
from ..pipeline.slicewise import SlicewiseSolution
from ..pipeline.solution import Solution, TiledSolution, WholeSolution, planes_by_class
from ..result import Result
from ..segmenter import Segmenter
from ..settings import Settings
from .reduced import working_scale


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
    solution, extent = result.solution, result.image.extent
    overview = View(Window.whole(extent), overview_factor(extent, 1))
    slices, rows, cols = overview.centres(Window.whole(overview.extent))
    if not isinstance(solution, SlicewiseSolution):
        return _prior_at(solution, (slices, rows, cols))
    parts = (_prior_at(solution.of_slice(z), (np.array([z]), rows, cols)) for z in slices)
    planes = [planes_by_class(shares, marked, solution.marked.tolist()) for marked, shares in parts]
    return solution.marked, np.concatenate(planes, axis=1)


def _prior_at(solution: Solution, places: tuple[np.ndarray, ...]) -> tuple[np.ndarray, np.ndarray]:
    view = View.whole(solution.image.extent)
    if isinstance(solution, CorrectedSolution):
        solution = solution.inner
    if isinstance(solution, FramedSolution):
        view, solution = solution.view, solution.inner
    assert isinstance(solution, WholeSolution | TiledSolution)
    found = solution.objective.prior
    costs = to_host(found.planes[:-1])
    for axis, at in enumerate(places):
        cell = (at - view.window.start[axis]) / view.factor[axis] // found.cell[axis]
        costs = costs.take(cell.astype(int), axis + 1, mode="clip")
    odds = np.exp(costs.min(axis=0) - costs)
    return solution.marked, odds / odds.sum(axis=0)


class SolverInput(NamedTuple):
    """What a solver is given. Arrays end in (slices, rows, cols), and have a plane for each of `classes`."""

    costs: np.ndarray
    weights: np.ndarray
    """(axes, ...): the price of a boundary after each pixel."""
    boundary_price: float
    classes: Sequence[LabelClass]
    probabilities: np.ndarray
    z: int = 0
    """The slice to show."""


def solver_input(image: Any, seeds: Any, **settings: Any) -> SolverInput:
    """What `segment` would give its solver; for a large image, on a reduced copy, and for a clip, on its main frame."""
    common = Settings.of(**settings)
    image = open_image(image, seeds_shape=np.shape(open_seeds(seeds)), **common.reading())
    scale = working_scale(image.extent, common.scale)
    (result,) = Segmenter([image], **settings | {"scale": scale}).segment([seeds])
    solution = result.solution.first if isinstance(result.solution, SlicewiseSolution) else result.solution
    solution = solution.inner if isinstance(solution, FramedSolution) else solution
    assert isinstance(solution, WholeSolution)
    objective, tile = solution.objective, solution.prepared.tile(solution.prepared.whole)
    costs = objective.costs(objective.fitted.votes(tile), tile.window, objective.mark_price)
    return SolverInput(
        to_host(costs),
        to_host(tile.levels[0].weights),
        objective.boundary_price,
        [entry for entry in result.classes if entry.value in solution.marked],
        solution.probabilities,
        objective.marks.busiest_slice(),
    )

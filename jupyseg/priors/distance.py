"""CO3's prior: how often a pixel has a class, given how far the marks are (section 3.3)."""

from dataclasses import dataclass
from functools import cache
from math import hypot, prod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..backend.arrays import Array, array_module
from ..backend.dispatch import kernels_for
from ..core.marks import Marks, class_numbers
from ..core.window import Extent, Window, cells
from ..costs.co3_fit import FITTED
from ..costs.data import PriorCosts
from ..image.normalisation import Patch
from ..image.resampling import enlarge
from .base import Cues, ImageMarks, Prior

_CELLS = 8_000  # in a slice, at most about
_FINE = 8  # the table is interpolated this much, and then looked up


class DistanceGrid(NamedTuple):
    """The coarse grid on which distances are measured."""

    cell: Extent
    lengths: tuple[float, ...]
    """A cell's size, with the image's diagonal as 1 (equation 5)."""
    step_costs: Array


@dataclass(frozen=True)
class DistancePrior(Prior):
    """Adds `weight` times the prior's log-odds to the classifier's (equation 4).

    With more than two classes, each is compared with the nearest mark of any other. A boundary costs `smoothness`
    with the prior, and `alone` without it, when the classifier has only its own evidence to hold a region with.
    """

    smoothness: float
    weight: float

    spatial: ClassVar[bool] = True

    def prepare(self, patch: Patch) -> DistanceGrid:
        extent, size = patch.window.shape, patch.spacing
        side = max(1, round((prod(extent[1:]) / _CELLS) ** 0.5))
        cell, diagonal = (1, side, side), hypot(*(n * length for n, length in zip(extent, size, strict=True)))
        lengths = tuple(n * length / diagonal for n, length in zip(cell, size, strict=True))
        return DistanceGrid(cell, lengths, array_module(patch.values).ones(cells(extent, cell), np.float32))

    def costs(self, prepared: DistanceGrid, marks: ImageMarks, cues: Cues, reach: str) -> PriorCosts:
        # Votes against many rivals are less decided than against one, so the prior and the boundary yield as much.
        rivals = len(marks.marked) - 1
        # A class that is marked on other images only may be anywhere.
        nearness = float(marks.shares.min())
        if not nearness:
            return PriorCosts.uniform(np.zeros(len(marks.marked)), self.alone)
        xp, table = array_module(prepared.step_costs), _table()
        own, other = (bins(plane, len(table)) for plane in distances(prepared, marks.marks, marks.marked))
        planes = xp.ones((len(own) + 1, *own.shape[1:]), np.float32)
        planes[:-1] = xp.asarray(table).take(own * len(table) + other) * np.float32(self.weight * nearness / rivals)
        return PriorCosts(
            planes, prepared.cell, self.alone + nearness * max(self.smoothness / rivals - self.alone, 0), nearness
        )


def distances(grid: DistanceGrid, marks: Marks, marked: np.ndarray) -> tuple[Array, Array]:
    """(classes, cells...) twice: from each class's marks, and from the nearest mark of any other."""
    xp, shape = array_module(grid.step_costs), (len(marked), *grid.step_costs.shape)
    own = xp.full(shape, 1e3, np.float32)
    at = class_numbers(marks.values, marked), marks.on_grid(grid.cell).positions
    own.reshape(len(own), -1)[tuple(map(xp.asarray, at))] = 0
    step_costs = xp.ascontiguousarray(xp.broadcast_to(grid.step_costs, shape))
    kernels_for(own).geodesic(own, step_costs, xp.zeros(shape, np.float32), grid.lengths, 1)
    nearest, second = own[0], xp.full(shape[1:], np.inf, np.float32)
    for plane in own[1:]:
        nearest, second = xp.minimum(nearest, plane), xp.minimum(second, xp.maximum(nearest, plane))
    return own, xp.where(own == nearest, second, nearest)


def bins(distance: Array, count: int) -> Array:
    """Each distance's place in the table, whose bins are finest near a mark."""
    xp = array_module(distance)
    return xp.minimum(xp.sqrt(distance) * count, count - 1).astype(np.int64)


@cache
def _table() -> Any:
    """-log P(class | own distance, other distance), from the fitted log-odds."""
    odds = np.array(FITTED["prior"], np.float32)[None]
    side = _FINE * odds.shape[1]
    return np.logaddexp(0, -enlarge(odds, (1, _FINE, _FINE), Window.whole((1, side, side)))[0])

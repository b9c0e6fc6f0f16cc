"""CO3's prior: how often a pixel has a class, given how far the strokes are (section 3.3)."""

from dataclasses import dataclass
from functools import cache
from math import hypot, prod
from typing import Any, NamedTuple

import numpy as np

from ..grid import enlarge
from ..kernels import Array, array_module, loops
from ..marks import Marks, class_numbers
from ..normalisation import Patch
from ..window import Extent, Window, cells
from .co3_fit import FITTED
from .data import Guide
from .edges import pixel_size
from .prior import Strokes

_CELLS = 8_000  # in a slice, at most about
_FINE = 8  # the table is interpolated this much, and then looked up


class Ground(NamedTuple):
    """The coarse grid on which distances are measured."""

    cell: Extent
    lengths: tuple[float, ...]
    """A cell's size, with the image's diagonal as 1 (equation 5)."""
    friction: Array


@dataclass(frozen=True)
class DistancePrior:
    """Adds `weight` times the prior's log-odds to the classifier's (equation 4).

    With more than two classes, each is compared with the nearest stroke of any other. A boundary costs `smoothness`
    with the prior, and `alone` without it, when the classifier has only its own evidence to hold a region with.
    """

    smoothness: float
    weight: float
    alone: float

    def survey(self, patch: Patch) -> Ground:
        extent, size = patch.window.shape, pixel_size(patch.image)
        side = max(1, round((prod(extent[1:]) / _CELLS) ** 0.5))
        cell, diagonal = (1, side, side), hypot(*(n * length for n, length in zip(extent, size, strict=True)))
        lengths = tuple(n * length / diagonal for n, length in zip(cell, size, strict=True))
        return Ground(cell, lengths, array_module(patch.values).ones(cells(extent, cell), np.float32))

    def guide(self, survey: Ground, strokes: Strokes, reach: str) -> Guide:
        # Votes against many rivals are less decided than against one, so the prior and the boundary yield as much.
        rivals = len(strokes.marked) - 1
        # A class that is marked on other images only may be anywhere.
        nearness = 0.0 if reach == "everywhere" else float(strokes.shares.min())
        if not nearness:
            return Guide.neutral(len(strokes.marked), self.alone)
        xp, table = array_module(survey.friction), _table()
        own, other = (bins(reach, len(table)) for reach in distances(survey, strokes.marks, strokes.marked))
        planes = xp.ones((len(own) + 1, *own.shape[1:]), np.float32)
        planes[:-1] = xp.asarray(table).take(own * len(table) + other) * np.float32(self.weight * nearness / rivals)
        return Guide(
            planes, survey.cell, self.alone + nearness * max(self.smoothness / rivals - self.alone, 0), nearness
        )


def distances(ground: Ground, marks: Marks, marked: np.ndarray) -> tuple[Array, Array]:
    """(classes, cells...) twice: from each class's strokes, and from the nearest stroke of any other."""
    xp, shape = array_module(ground.friction), (len(marked), *ground.friction.shape)
    own = xp.full(shape, 1e3, np.float32)
    at = class_numbers(marks.values, marked), marks.on_grid(ground.cell).positions
    own.reshape(len(own), -1)[tuple(map(xp.asarray, at))] = 0
    friction = xp.ascontiguousarray(xp.broadcast_to(ground.friction, shape))
    loops(own).geodesic(own, friction, xp.zeros(shape, np.float32), ground.lengths, 1)
    nearest, second = own[0], xp.full(shape[1:], np.inf, np.float32)
    for plane in own[1:]:
        nearest, second = xp.minimum(nearest, plane), xp.minimum(second, xp.maximum(nearest, plane))
    return own, xp.where(own == nearest, second, nearest)


def bins(distance: Array, count: int) -> Array:
    """Each distance's place in the table, whose bins are finest near a stroke."""
    xp = array_module(distance)
    return xp.minimum(xp.sqrt(distance) * count, count - 1).astype(np.int64)


@cache
def _table() -> Any:
    """-log P(class | own distance, other distance), from the fitted log-odds."""
    odds = np.array(FITTED["prior"], np.float32)[None]
    side = _FINE * odds.shape[1]
    return np.logaddexp(0, -enlarge(odds, (1, _FINE, _FINE), Window.whole((1, side, side)))[0])

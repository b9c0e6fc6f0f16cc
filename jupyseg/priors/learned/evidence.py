"""What a source of evidence is, and the steps that several sources share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...backend.arrays import Array, array_module, to_host
from ...backend.dispatch import kernels_for
from ...core.marks import Marks
from ...image.normalisation import Patch
from ..base import Cues, ImageMarks, Votes
from .grid_features import FAR, GridFeatures

_SURE = 0.64  # the lead in log distance at which a cell is taken to be a class's own
_drawn: WeakKeyDictionary[Marks, dict[Any, np.ndarray]] = WeakKeyDictionary()  # each stroke asks twice


class GridMarks(NamedTuple):
    """The marks on the grid, for the classes that have any on this image."""

    numbers: np.ndarray
    """Those classes' places among all that the classifier knows."""
    drawn: np.ndarray
    """(classes, cells...) on the host: whether a cell holds a mark of the class."""
    elsewhere: Array
    """The opposite, as float32 on the grid's device."""

    @classmethod
    def of(cls, grid: GridFeatures, marks: ImageMarks) -> GridMarks:
        numbers, known = np.flatnonzero(marks.shares), _drawn.setdefault(marks.marks, {})
        if (key := (grid.cell, marks.marked.tobytes())) not in known:
            known[key] = marks.marks.on_grid(grid.cell).masks(marks.marked)
        drawn = known[key][numbers]
        return cls(numbers, drawn, array_module(grid.valid).asarray(~drawn).astype(np.float32))


@dataclass(frozen=True)
class EvidenceSource:
    """A source of cues for the fusion network. Each cue is a cost near -2..2.

    Sources are asked in order, so a later one may build on the cues of those before it.
    """

    def prepare(self, patch: Patch, grid: GridFeatures) -> tuple[Any, dict[str, Array]]:
        """Once an image: what this source needs later, with `nbytes` or None, and any planes for `grid.context`."""
        return None, {}

    def from_marks(self, prepared: Any, grid: GridFeatures, marks: GridMarks, earlier: Cues) -> Cues:
        return {}

    def from_votes(self, prepared: Any, grid: GridFeatures, marks: GridMarks, votes: Votes) -> Cues:
        return {}


def log_distances(grid: GridFeatures, marks: GridMarks, step_costs: Array) -> Array:
    """The log of the geodesic distance from each class's marks, for (cues, classes, cells...) `step_costs`."""
    xp, maps = array_module(step_costs), (-1, *step_costs.shape[2:])
    out = xp.empty(step_costs.shape, np.float32)
    xp.multiply(marks.elsewhere, FAR, out=out[0])
    out[1:] = out[0]
    step_costs = step_costs.reshape(maps)
    across = step_costs if out.shape[2] == 1 else xp.repeat(grid.slice_cost[None], len(step_costs), axis=0)
    kernels_for(out).geodesic(out.reshape(maps), step_costs, across, grid.lengths, 2)
    return logged(out, 1, 0.8, -1.5)


def logged(values: Array, shift: float, gain: float, offset: float = 0) -> Array:
    """`gain * log(values + shift) + offset`, as float32. The `values` may be overwritten."""
    values = array_module(values).ascontiguousarray(values.astype(np.float32, copy=False))
    kernels_for(values).logarithm(values, shift, gain, offset)
    return values


def sure_cells(grid: GridFeatures, cues: Cues) -> np.ndarray:
    """(classes, cells...) on the host: the cells that are plainly nearest to one class's marks."""
    distance = 2 * cues["boundary distance"] + cues["colour distance"]
    return to_host((margins(distance[None])[0][:, 0] > _SURE) & grid.valid)


def margins(costs: Array) -> tuple[Array, Array]:
    """For (cues, classes, ...) costs: each class's (classes, cues, ...) lead over its rivals, and the lowest."""
    return kernels_for(costs).margins(array_module(costs).ascontiguousarray(costs.astype(np.float32, copy=False)))

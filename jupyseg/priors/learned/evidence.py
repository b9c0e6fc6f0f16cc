"""What a source of evidence is, and the steps that several sources share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...backend.dispatch import host_kernels
from ...core.marks import Marks
from ...image.normalisation import Patch
from ..base import Cues, ImageMarks, Votes
from .grid_features import FAR, GridFeatures

_SURE = 0.64  # the lead in log distance at which a cell is taken to be a class's own
_drawn: WeakKeyDictionary[Marks, dict[Any, GridMarks]] = WeakKeyDictionary()  # each stroke asks twice


class GridMarks(NamedTuple):
    """The marks on the grid, for the classes that have any on this image."""

    numbers: np.ndarray
    """Those classes' places among all that the classifier knows."""
    drawn: np.ndarray
    """(classes, cells...): whether a cell holds a mark of the class."""
    elsewhere: np.ndarray
    """The opposite, as float32."""

    @classmethod
    def of(cls, grid: GridFeatures, marks: ImageMarks) -> GridMarks:
        numbers, known = np.flatnonzero(marks.shares), _drawn.setdefault(marks.marks, {})
        if (key := (grid.cell, marks.marked.tobytes(), numbers.tobytes())) not in known:
            drawn = marks.marks.on_grid(grid.cell).masks(marks.marked)[numbers]
            known[key] = cls(numbers, drawn, (~drawn).astype(np.float32))
        return known[key]


@dataclass(frozen=True)
class EvidenceSource:
    """A source of cues for the fusion network. Each cue is a cost near -2..2.

    Sources are asked in order, so a later one may build on the cues of those before it.
    """

    def prepare(self, patch: Patch, grid: GridFeatures) -> tuple[Any, dict[str, np.ndarray]]:
        """Once an image: what this source needs later, with `nbytes` or None, and any planes for `grid.context`."""
        return None, {}

    def from_marks(self, prepared: Any, grid: GridFeatures, marks: GridMarks, earlier: Cues) -> Cues:
        return {}

    def from_votes(self, prepared: Any, grid: GridFeatures, marks: GridMarks, votes: Votes) -> Cues:
        return {}


def log_distances(grid: GridFeatures, marks: GridMarks, step_costs: np.ndarray) -> np.ndarray:
    """The log of the geodesic distance from each class's marks, for (cues, classes, cells...) `step_costs`."""
    maps, out = (-1, *step_costs.shape[2:]), np.empty(step_costs.shape, np.float32)
    np.multiply(marks.elsewhere, FAR, out=out[0])
    out[1:] = out[0]
    step_costs = step_costs.reshape(maps)
    across = step_costs if len(grid.valid) == 1 else np.repeat(grid.slice_cost[None], len(step_costs), axis=0)
    host_kernels().geodesic(out.reshape(maps), step_costs, across, grid.lengths, 2)
    return logged(out, 1, 0.8, -1.5)


def logged(values: np.ndarray, shift: float, gain: float, offset: float = 0) -> np.ndarray:
    """`gain * log(values + shift) + offset`, as float32. The `values` may be overwritten."""
    values = np.ascontiguousarray(values, np.float32)
    host_kernels().logarithm(values, shift, gain, offset)
    return values


def sure_cells(grid: GridFeatures, cues: Cues) -> np.ndarray:
    """(classes, cells...): the cells that are plainly nearest to one class's marks."""
    distance = 2 * cues["boundary distance"] + cues["colour distance"]
    return (margins(distance[None])[0][:, 0] > _SURE) & grid.valid


def margins(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (cues, classes, ...) costs: each class's (classes, cues, ...) lead over its rivals, and the lowest."""
    return host_kernels().margins(np.ascontiguousarray(costs, np.float32))

"""The default sources of evidence."""

import numpy as np

from ...backend.arrays import Array, array_module, to_host
from ...classifiers.base import Samples
from ...classifiers.forest import Forest
from ...core.marks import Marks
from ...image.resampling import cell_means
from ..base import Cues, Votes
from .evidence import EvidenceSource, GridMarks, log_distances, logged, sure_cells
from .grid_features import GridFeatures

_FOREST = Forest(trees=16, leaves=24, bag=96, samples=500, plain=False)


class Distances(EvidenceSource):
    """Where the marks lie, and how far they are: straight, across boundaries, and across changes of colour."""

    def from_marks(self, prepared: None, grid: GridFeatures, marks: GridMarks, earlier: Cues) -> Cues:
        xp, shape = array_module(marks.elsewhere), marks.drawn.shape
        step_costs = xp.ones((3, *shape), np.float32)
        step_costs[1], step_costs[2] = grid.boundary_cost, grid.color_cost
        straight, boundary, color = log_distances(grid, marks, step_costs)
        on_marks = (1 - marks.elsewhere).reshape(len(marks.drawn), -1)
        enclosure = (on_marks * grid.context["enclosure"].ravel()).sum(axis=1) / on_marks.sum(axis=1)
        return {
            "straight distance": straight,
            "boundary distance": boundary,
            "colour distance": color,
            "marks": 2 * marks.elsewhere,
            "enclosure of marks": xp.broadcast_to(enclosure.reshape(-1, 1, 1, 1), shape),
        }


class PixelVotes(EvidenceSource):
    """The classifier's votes, and the distance through what it gives to other classes."""

    def from_votes(self, prepared: None, grid: GridFeatures, marks: GridMarks, votes: Votes) -> Cues:
        xp, shares = array_module(votes.counts), cell_means(votes.counts, grid.cell)
        shares = (shares if len(marks.numbers) == len(shares) else shares[xp.asarray(marks.numbers)]) * (
            1 / votes.total
        )
        (distance,) = log_distances(grid, marks, 3 * xp.square(1.02 - shares)[None])
        return {"pixel votes": logged(shares, 0.03, -0.7), "pixel vote distance": distance}


class RegionVotes(EvidenceSource):
    """A second forest, on wide colour and texture. Marks show only part of a region, so the sure cells teach it too."""

    def from_marks(self, prepared: None, grid: GridFeatures, marks: GridMarks, earlier: Cues) -> Cues:
        xp = array_module(marks.elsewhere)
        shares = _forest_shares(marks.drawn | sure_cells(grid, earlier), grid.region_features)
        (distance,) = log_distances(grid, marks, (1.6 * xp.square(1.02 - shares) + 0.5 * grid.boundary_cost)[None])
        return {"region votes": logged(shares, 0.03, -0.7), "region vote distance": distance}


def _forest_shares(chosen: np.ndarray, features: Array) -> Array:
    """Each class's probability, by a forest trained on its `chosen` cells."""
    where = [np.flatnonzero(own) for own in chosen]
    numbers = np.repeat(np.arange(len(chosen), dtype=np.uint8), [len(own) for own in where])
    sample = Marks(chosen.shape[1:], np.concatenate(where), numbers).sample(_FOREST.samples)
    at = array_module(features).asarray(sample.positions)
    rows = to_host(features.reshape(len(features), -1).take(at, axis=1))
    trees = _FOREST.train(Samples(rows, sample.values, sample.keys()))
    return trees.votes(features) * np.float32(1 / trees.total)

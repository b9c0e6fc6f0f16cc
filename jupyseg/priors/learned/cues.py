"""The default sources of evidence."""

import numpy as np

from ...backend.arrays import to_host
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
        shape = marks.drawn.shape
        step_costs = np.ones((3, *shape), np.float32)
        step_costs[1], step_costs[2] = grid.boundary_cost, grid.color_cost
        straight, boundary, color = log_distances(grid, marks, step_costs)
        on_marks = (1 - marks.elsewhere).reshape(len(marks.drawn), -1)
        enclosure = (on_marks * grid.context["enclosure"].ravel()).sum(axis=1) / on_marks.sum(axis=1)
        return {
            "straight distance": straight,
            "boundary distance": boundary,
            "colour distance": color,
            "marks": 2 * marks.elsewhere,
            "enclosure of marks": np.broadcast_to(enclosure.reshape(-1, 1, 1, 1), shape),
        }


class PixelVotes(EvidenceSource):
    """The classifier's votes, and the distance through what it gives to other classes."""

    def from_votes(self, prepared: None, grid: GridFeatures, marks: GridMarks, votes: Votes) -> Cues:
        shares = to_host(cell_means(votes.counts, grid.cell))
        shares = (shares if len(marks.numbers) == len(shares) else shares[marks.numbers]) * (1 / votes.total)
        (distance,) = log_distances(grid, marks, 3 * np.square(1.02 - shares)[None])
        return {"pixel votes": logged(shares, 0.03, -0.7), "pixel vote distance": distance}


class RegionVotes(EvidenceSource):
    """A second forest, on wide colour and texture. Marks show only part of a region, so the sure cells teach it too."""

    def from_marks(self, prepared: None, grid: GridFeatures, marks: GridMarks, earlier: Cues) -> Cues:
        shares = _forest_shares(marks.drawn | sure_cells(grid, earlier), grid.region_features)
        (distance,) = log_distances(grid, marks, (1.6 * np.square(1.02 - shares) + 0.5 * grid.boundary_cost)[None])
        return {"region votes": logged(shares, 0.03, -0.7), "region vote distance": distance}


def _forest_shares(chosen: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Each class's probability, by a forest trained on its `chosen` cells."""
    where = [np.flatnonzero(own) for own in chosen]
    numbers = np.repeat(np.arange(len(chosen), dtype=np.uint8), [len(own) for own in where])
    sample = Marks(chosen.shape[1:], np.concatenate(where), numbers).sample(_FOREST.samples)
    rows = features.reshape(len(features), -1).take(sample.positions, axis=1)
    trees = _FOREST.train(Samples(rows, sample.values, sample.keys()))
    return trees.votes(features) * np.float32(1 / trees.total)

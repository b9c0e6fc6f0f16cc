"""The evidence for each class on the coarse grid, as the planes that the fusion network reads."""

from operator import call
from typing import NamedTuple

import numpy as np

from ...classifiers import Forest, Samples
from ...grid import cell_means
from ...kernels import Array, array_module, loops, to_host
from ...kernels.pool import spread
from ...marks import Marks, class_numbers
from ..prior import Strokes
from .survey import FAR, Survey
from .tokens import token_costs

CUES, BACKBONE_CUES = 9, 4
_FOREST = Forest(trees=16, leaves=24, bag=96, samples=500)
_SURE = 0.64  # the lead in log distance at which a cell is taken to be a class's own


class Cues(NamedTuple):
    margins: Array
    """(classes, cues, cells...): how much better each class does than its best rival."""
    best: Array
    """(cues, cells...): the cost of the best class."""


def cues(survey: Survey, strokes: Strokes) -> Cues:
    """Every cue is a cost near -2..2, for each class that has marks on this image."""
    xp, here = array_module(survey.scenery), np.flatnonzero(strokes.shares)
    coarse = strokes.marks.on_grid(survey.cell)
    drawn = np.zeros((len(strokes.marked), *coarse.extent), bool)
    drawn.reshape(len(drawn), -1)[class_numbers(coarse.values, strokes.marked), coarse.positions] = True
    drawn = drawn[here]
    elsewhere = xp.asarray(~drawn).astype(np.float32)
    costs = xp.empty((CUES + BACKBONE_CUES * (survey.embedding is not None), *drawn.shape), np.float32)

    def by_appearance() -> None:
        """The classifier's votes, and the distance through what it gives to other classes."""
        votes, total = strokes.votes()
        appearance = cell_means(votes, survey.cell)
        appearance = (appearance if len(here) == len(votes) else appearance[xp.asarray(here)]) * (1 / total)
        _distances(costs[3:4], elsewhere, 3 * xp.square(1.02 - appearance), survey)
        costs[5] = -0.7 * xp.log(appearance + 0.03)

    def by_place() -> None:
        """The distance from the strokes (straight, across boundaries, across colours), and what follows from it."""
        frictions = xp.ones((3, *drawn.shape), np.float32)
        frictions[1:] = survey.frictions[:, None]
        _distances(costs[:3], elsewhere, frictions, survey)
        # Strokes show only part of a region. The cells that are plainly nearest to them teach a second forest the rest.
        sure = to_host((_margins((2 * costs[1] + costs[2])[None]).margins[:, 0] > _SURE) & survey.valid)
        looks = _learned(drawn | sure, survey.looks)
        _distances(costs[4:5], elsewhere, 1.6 * xp.square(1.02 - looks) + 0.5 * survey.frictions[0], survey)
        costs[6], costs[7] = -0.7 * xp.log(looks + 0.03), 2 * elsewhere
        # How enclosed a class's strokes are tells an object from its background.
        on_strokes = (1 - elsewhere).reshape(len(drawn), -1)
        costs[8] = ((on_strokes * survey.enclosure.ravel()).sum(axis=1) / on_strokes.sum(axis=1)).reshape(-1, 1, 1, 1)
        if survey.embedding is not None:
            costs[9:12] = token_costs(survey.embedding, drawn, sure, costs)
            doubt = xp.clip(costs[10] + costs[11] + 3, 0, 6) / 6
            _distances(costs[12:], elsewhere, 2 * xp.square(doubt) + 0.3 * survey.frictions[0], survey)

    spread(call, [by_appearance, by_place])
    return _margins(costs)


def _distances(out: Array, elsewhere: Array, frictions: Array, survey: Survey) -> None:
    """Fill (cues, classes, cells...) with the log of the geodesic distance from each class's strokes."""
    xp, maps = array_module(out), (-1, *out.shape[2:])
    xp.multiply(elsewhere, FAR, out=out[0])
    out[1:] = out[0]
    frictions = frictions.reshape(maps)
    across = frictions if out.shape[2] == 1 else xp.repeat(survey.across[None], len(frictions), axis=0)
    loops(out).geodesic(out.reshape(maps), frictions, across, survey.lengths, 2)
    out += 1
    xp.log(out, out=out)
    out *= 0.8
    out -= 1.5


def _learned(chosen: np.ndarray, looks: Array) -> Array:
    """Each class's probability, by a forest trained on its `chosen` cells."""
    where = [np.flatnonzero(own) for own in chosen]
    numbers = np.repeat(np.arange(len(chosen), dtype=np.uint8), [len(own) for own in where])
    sample = Marks(chosen.shape[1:], np.concatenate(where), numbers).sample(_FOREST.samples)
    features = to_host(looks.reshape(len(looks), -1).take(array_module(looks).asarray(sample.positions), axis=1))
    trees = _FOREST.train(Samples(features, sample.values, sample.keys()))
    return trees.votes(looks) * np.float32(1 / trees.total)


def _margins(costs: Array) -> Cues:
    """For (cues, classes, ...) costs."""
    xp = array_module(costs)
    first, second = xp.minimum(costs[:, 0], costs[:, 1]), xp.maximum(costs[:, 0], costs[:, 1])
    for number in range(2, costs.shape[1]):
        xp.minimum(second, xp.maximum(first, costs[:, number]), out=second)
        xp.minimum(first, costs[:, number], out=first)
    margins, both = xp.empty((costs.shape[1], *first.shape), np.float32), first + second
    for margin, own in zip(margins, costs.swapaxes(0, 1), strict=True):
        # The rival costs `second` where this class is first, and `first` elsewhere.
        xp.subtract(both, xp.minimum(own, second, out=margin), out=margin)
        margin -= own
    return Cues(margins, first)

"""The working scale, from the structures under the marks."""

import numpy as np

from ..classifiers.base import Samples
from ..classifiers.forest import Forest
from ..core.marks import Marks
from ..core.tiling import neighbourhoods, overview_factor
from ..core.window import triple
from ..image.view import View
from .sampling import MarkSampler

_DETAIL = 0.25  # the share of a class's contrast that a reduced view may lose
_CONFUSED = 0.1  # the share of held-out marks that a classifier may get wrong before coarser scales are tried
_BETTER = 0.45  # the most of the errors that a coarser scale may leave; a few strokes often give 0.55 by luck
_FOREST = Forest(trees=9)


def field_factor(image: MarkSampler, marks: Marks) -> int:
    """How many times to reduce a field: not at all, unless its classes differ in texture too coarse for the features.

    Wide features always look good on the middles of regions, so a reduction has to mend a real failure, keep the
    detail under every class's marks, and go no further than it takes to see the marks together.
    """
    whole = image.prepared.whole
    most = overview_factor((1, *next(neighbourhoods(marks.box(), whole.stop)).shape[1:]), 1)[1]
    if most == 1:
        return 1
    best, lowest = 1, _held_out_error(image, marks)
    for factor in (2**level for level in range(1, most.bit_length())):
        view = View(whole, (1, factor, factor))
        if lowest <= _CONFUSED or loses_detail(image, view, marks):
            break
        if (error := _held_out_error(image.part(view), view.marks(marks))) < _BETTER * lowest:
            best, lowest = factor, error
    return best


def loses_detail(image: MarkSampler, view: View, marks: Marks) -> bool:
    """Whether some class was marked on structures too fine for a reduced view."""
    marks = marks.sample(300)
    marks = marks[np.isin(marks.coordinates()[0], range(view.window.start[0], view.window.stop[0]))]
    if not len(marks):
        return False
    full = image.values_at(marks)
    small = image.part(view).values_at(marks.within(view.window).on_grid(triple(map(int, view.factor))))
    classes = [marks.values == value for value in np.unique(marks.values)]
    means = np.array([full[:, own].mean(axis=1) for own in classes])
    for mean, own in zip(means, classes, strict=True):
        lost = full[:, own] - small[:, own]
        # Texture and noise are lost too, but they average out: take three standard errors off.
        bias = np.linalg.norm(lost.mean(axis=1)) - 3 * np.linalg.norm(lost.std(axis=1)) / np.sqrt(own.sum())
        if bias > _DETAIL * max(np.linalg.norm(means - mean, axis=1).max(), 0.1):
            return True
    return False


def _held_out_error(image: MarkSampler, marks: Marks) -> float:
    """The mean error over the classes of a forest that learns from half of each one's marks, and meets the rest."""
    marks = marks.sample(_FOREST.samples)
    numbers, counts = np.unique(marks.values, return_inverse=True, return_counts=True)[1:]
    if len(counts) < 2 or counts.min() < 2:
        return 0.0
    samples = Samples(image.features_at(marks), numbers.astype(np.uint8), marks.keys())
    ranks = np.argsort(np.argsort(numbers, kind="stable"))
    upper = ranks - (np.cumsum(counts) - counts)[numbers] < counts[numbers] // 2  # marks are in reading order
    wrong = np.zeros(len(marks))
    for half in upper, ~upper:
        trees = _FOREST.train(samples.only(half))
        wrong[~half] = trees.votes(np.ascontiguousarray(samples.features[:, ~half])).argmax(axis=0) != numbers[~half]
    return float(np.mean(np.bincount(numbers, wrong) / counts))

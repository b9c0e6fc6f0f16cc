"""From a teacher's log-odds on its crops to a training set, and to a cost for being a rare class."""

import numpy as np

from ..classifiers.base import Samples
from ..core.marks import Marks
from ..priors.base import Lesson
from ..solvers.energy import strongest

_SURE = 1.5  # the lead in log-odds at which a point becomes a sample
_AT_EDGES = 0.3  # the share of a class's samples that are sought beside another class
_MARKS = 0.2  # samples of the marks themselves, for each pseudo-label
_PRIOR_WEIGHT = 0.4  # how far a class's share of the crops counts as its prior probability
_MOST_OFFSET = 1.5  # well below what a unanimous classifier is worth, so that the rarest class is still found


def with_pseudo_labels(lesson: Lesson, logits: list[np.ndarray], most: int) -> tuple[Samples, np.ndarray]:
    """Up to about `most` points of each class, with some of the marks; and each class's offset."""
    classes = len(lesson.counts)
    maps = [_labelled(own, crop.valid) for own, crop in zip(logits, lesson.crops, strict=True)]
    labels, sure, at_edge = (np.concatenate([one.ravel() for one in kind])[None] for kind in zip(*maps, strict=True))
    features = np.concatenate([crop.features.reshape(len(crop.features), -1) for crop in lesson.crops], axis=1)

    parts = []
    for number, (where, share) in enumerate([(sure, 1 - _AT_EDGES), (sure & at_edge, _AT_EDGES)]):
        points = Marks.of(labels * where).sample(int(share * most))
        keys = points.keys() * np.uint32(2 * number + 1)
        parts.append(Samples(features.take(points.positions, axis=1), points.values - 1, keys))
    own, counts = lesson.samples, np.bincount(labels[0], minlength=classes + 1)[1:]
    odds = np.maximum(_MARKS * np.minimum(counts, most), 32) / np.bincount(own.labels)
    kept = np.flatnonzero(own.keys * np.uint32(0x9E3779B9) < 2.0**32 * odds[own.labels])
    parts.append(Samples(*(part[..., kept] for part in own)))
    offsets = _PRIOR_WEIGHT * np.log((counts.max() + 10) / (counts + 10))
    return Samples.joined(parts), np.minimum(offsets, _MOST_OFFSET)


def _labelled(logits: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point's class from 1, or 0 without data; whether that is sure; and whether a neighbour's differs."""
    labels = strongest(logits, np.arange(1, len(logits) + 1, dtype=np.uint8)) * valid
    sure = (logits > logits.max(axis=0) - _SURE).sum(axis=0, dtype=np.uint8) == 1
    at_edge = np.zeros(labels.shape, bool)
    for here, there in (np.s_[:, 1:], np.s_[:, :-1]), (np.s_[..., 1:], np.s_[..., :-1]):
        differs = labels[here] != labels[there]
        at_edge[here] |= differs
        at_edge[there] |= differs
    return labels, sure, at_edge

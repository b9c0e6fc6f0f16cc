"""The classifier that goes by appearance alone. It learns from pseudo-labels and results, as well as from the marks."""

from dataclasses import replace

import numpy as np

from ..backend.pool import parallel_map
from ..classifiers.base import Samples
from ..classifiers.forest import Forest
from ..core.marks import Marks
from ..core.timing import stage
from ..costs.data import PriorCosts
from ..priors.base import Lesson
from ..priors.web import mend_crops
from ..solvers.energy import strongest
from .examples import Example, class_counts, rarity_offsets, samples_of
from .fit import Fit
from .objective import FittedStages

_SURE = 0.8  # the lead in log-odds at which a point becomes a sample
_AT_EDGES = 0.2  # the share of a class's samples that are sought beside another class
_MARKS = 0.2  # samples of the marks themselves, for each pseudo-label
_PRIOR_WEIGHT = 0.4  # how far a class's share of the crops counts as its prior probability
_POINT = 9  # the pixels that one of the teacher's points stands for
_SMOOTHNESS = 0.5  # a self-trained classifier is right near edges too, and needs less smoothing


def self_trained(fit: Fit, taught: bool, examples: list[Example]) -> tuple[FittedStages, PriorCosts]:
    """The classifier and its uniform costs, from the `examples` and, if `taught`, from the prior's teacher.

    With neither, it is that of the marks.
    """
    prior, classifier, classes = fit.stages.prior, fit.stages.classifier, len(fit.marked)
    parts: list[Samples] = []
    counts, web = np.zeros(classes), 0
    with stage("teach"):
        if classes > 1 and taught and (logits := prior.pseudo_labels(lambda: fit.lesson)) is not None:
            parts, counts, web = _pseudo_labelled(fit.lesson, logits, classifier.samples, fit.places[0].step)
        if classes > 1 and examples:
            # A result shows far more kinds of pixel than strokes do, and takes a larger forest to hold.
            classifier = classifier.larger() if isinstance(classifier, Forest) else classifier
            each = max(32, classifier.samples // (len(examples) + 2 * bool(parts)))
            parts += parallel_map(lambda pair: samples_of(pair[1], each, pair[0]), enumerate(examples))
            counts = counts + class_counts(examples, classes) / _POINT
        if not parts:
            return fit.fitted, PriorCosts.uniform(np.zeros(classes), prior.alone)
        own = fit.samples
        odds = np.maximum(_MARKS * np.minimum(counts, fit.stages.classifier.samples), 32) / np.bincount(own.labels)
        kept = own.keys * np.uint32(0x9E3779B9) < 2.0**32 * odds[own.labels]
        samples = Samples.joined([*parts, own.only(kept)])
    offsets = rarity_offsets(counts, _PRIOR_WEIGHT)
    fitted = replace(fit.trained_on(samples, classifier), web=web and int(fit.marked[web - 1]))
    return fitted, PriorCosts.uniform(offsets, _SMOOTHNESS * prior.alone)


def _pseudo_labelled(
    lesson: Lesson, logits: list[np.ndarray], most: int, step: int
) -> tuple[list[Samples], np.ndarray, int]:
    """Up to about `most` points of each class; how many points each class has; and which class, from 1, is a web."""
    classes = len(lesson.counts)
    maps = [_labelled(own, crop.valid) for own, crop in zip(logits, lesson.crops, strict=True)]
    web = mend_crops([labels for labels, _, _ in maps], lesson.drawn, step)
    labels, sure, at_edge = (np.concatenate([one.ravel() for one in kind])[None] for kind in zip(*maps, strict=True))
    features = np.concatenate([crop.features.reshape(len(crop.features), -1) for crop in lesson.crops], axis=1)

    parts = []
    for number, (where, share) in enumerate([(sure, 1 - _AT_EDGES), (sure & at_edge, _AT_EDGES)]):
        points = Marks.of(labels * where).sample(int(share * most))
        keys = points.keys() * np.uint32(2 * number + 1)
        parts.append(Samples(features.take(points.positions, axis=1), points.values - 1, keys))
    return parts, np.bincount(labels[0], minlength=classes + 1)[1:], web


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

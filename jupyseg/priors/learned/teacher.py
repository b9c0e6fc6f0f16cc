"""The teacher: a network that labels a few crops of a field, for the classifier to learn from.

People mark the middle of large, obvious regions. A classifier that sees only those takes the widest features for the
best, has no sample near an edge, and thinks that all classes are equally common. The teacher weighs that classifier
against plain linear ones, and has learned where boundaries then lie. It runs on the host, on a lattice of pixels.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...backend.dispatch import infer, kernels_for
from ...backend.pool import parallel_map
from ...classifiers.base import Samples, Trained
from ...core.network import Network
from ..base import Crop, Lesson
from .evidence import logged, margins

# The features of each linear discriminant, by how their names begin. One that finds none of them takes all.
_DISCRIMINANTS = {"colour": "blur 1", "fine contrast": "contrast 3", "wide contrast": "contrast 12", "all": ""}
_RIDGES = (("trough 1.5", "crest 1.5"), ("trough 3", "crest 3"))
_ROUNDS = 4
_PLANES = 21  # of each class: twelve that vary over a crop, and then nine that do not
LOGIT_UNIT = 3
"""The log-odds for which the network's output is 1."""
_SHRINKAGE = 0.3  # the share of the mean variance that is added to each
_FARTHEST = 60  # the geodesic distance beyond which a mark says nothing about a place


def teacher_logits(network: Network, lesson: Lesson) -> list[np.ndarray]:
    """For each crop, each class's (classes, 1, rows, cols) log-probability, up to a constant at each point."""
    return parallel_map(
        lambda inputs: LOGIT_UNIT * infer(network, list(inputs[0]), inputs[1])[:, 0], teacher_inputs(lesson)
    )


def teacher_inputs(lesson: Lesson) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each crop, the network's (classes, planes, 1, rows, cols) inputs, and those that all classes share."""
    from ...backend.cpu.linear import linear_forms  # not above: the widget shows before Numba is imported

    names, classes = lesson.crops[0].names, len(lesson.counts)
    rows = [[n for n, name in enumerate(names) if name.startswith(start)] for start in _DISCRIMINANTS.values()]
    means, scatter = _moments(lesson.samples)
    discriminants = [_Discriminant(means, scatter, own or list(range(len(names)))) for own in rows]

    def whitened(features: np.ndarray) -> np.ndarray:
        return linear_forms(colors.whitening, features, np.empty((len(colors.whitening), features[0].size), np.float32))

    colors = discriminants[0]
    usual = np.concatenate(
        [crop.features[..., ::4, ::4][:, crop.valid[..., ::4, ::4]] for crop in lesson.crops], axis=1
    )
    usual = usual if usual.size else lesson.samples.features
    mixture = _Mixture(colors, whitened(usual))
    rivals = np.stack([*(one.costs for one in discriminants), mixture.costs])
    scales = np.stack([*(one.separation for one in discriminants), mixture.gaps], axis=1)
    apart = np.stack([mixture.outliers, *_ridges(means, names, usual)])

    def evidence(crop: Crop, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shape = crop.valid.shape
        costs, own = np.empty((7, classes, *shape), np.float32), np.empty((classes, _PLANES, *shape), np.float32)
        costs[0], costs[1] = logged(_shares(lesson.trained, crop.features), 0.03, -0.7), _log_distances(crop, drawn)
        linear_forms(rivals, crop.features, costs[2:])
        leads, lowest = margins(costs)
        own[:, :2], own[:, 6] = leads[:, :2], costs[1]
        _squash(leads[:, 2:6], scales[:, :4, None, None, None], own[:, 2:6])
        _squash(leads[:, 6], scales[:, 4, None, None, None], own[:, 8])
        own[:, 7] = logged(_squared_distances(whitened(crop.features), colors.centres), 1, 0.4, -1).reshape(-1, *shape)
        outliers, own[:, 10], own[:, 11] = linear_forms(apart, crop.features, costs[:3])
        _squash(outliers, np.float32(1), own[:, 9])
        return own, np.stack([lowest[0], 3 * crop.edges - 1.5, crop.valid], dtype=np.float32)

    found = parallel_map(lambda pair: evidence(*pair), zip(lesson.crops, lesson.drawn, strict=True))
    pairs = list(zip(found, lesson.crops, strict=True))
    wins = [
        np.sum(
            [[np.count_nonzero((one > 0) & crop.valid) for one in own[:, plane]] for (own, _), crop in pairs], axis=0
        )
        for plane in (0, 2, 8)
    ]
    facts = [
        *(0.5 * np.log(one.separation + 0.1) - 0.7 for one in discriminants),
        *(0.6 * np.log(won / max(won.sum(), 1) + 0.003) + 1 for won in wins),
        mixture.drift,
        0.7 * np.log(lesson.counts / lesson.counts.max()) + 0.5,
    ]
    for own, _ in found:
        own[:, -len(facts) :] = np.transpose(facts).astype(np.float32)[..., None, None, None]
    return found


def _moments(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Each class's mean features, and their scatter about those, with all classes weighing the same."""
    values, sizes = samples.features.astype(np.float64), np.bincount(samples.labels)
    members = (samples.labels == np.arange(len(sizes))[:, None]) / sizes[:, None]
    # Not matrix products: BLAS would wake threads of its own, which then spin beside the pool's for the whole stroke.
    means = np.einsum("kn,fn->kf", members, values)
    centred = values - means.T.take(samples.labels, axis=1)
    return means, np.einsum("fn,gn->fg", centred * members.mean(axis=0), centred)


class _Discriminant:
    """Fisher's linear discriminant on some of the features. Its functions of all features are `linear_forms`."""

    def __init__(self, means: np.ndarray, scatter: np.ndarray, rows: list[int]) -> None:
        scatter = scatter[np.ix_(rows, rows)]
        scatter += np.eye(len(rows)) * (_SHRINKAGE * np.trace(scatter) / len(rows) + 0.5)
        self.whitening = np.zeros((len(rows), means.shape[1] + 1))
        """Coordinates in which plain distances, as from the classes' `centres`, are Mahalanobis distances."""
        self.whitening[:, rows] = np.linalg.inv(np.linalg.cholesky(scatter))
        self.whitening[:, -1] = -self.whitening[:, :-1] @ means.mean(axis=0)  # so that float32 loses little
        centres = means @ self.whitening[:, :-1].T + self.whitening[:, -1]
        self.centres, self.costs = centres.astype(np.float32), self.nearness(centres) / 2
        self.separation = (_least_gaps(centres) / 2 + 1e-3).astype(np.float32)
        """Each class's lead over the nearest other one, at its own mean."""

    def nearness(self, centres: np.ndarray) -> np.ndarray:
        """The squared distance from each of some centres, but for a term that they all share."""
        forms = -2 * centres @ self.whitening
        forms[:, -1] += np.square(centres).sum(axis=1)
        return forms


class _Mixture:
    """The classes' colours as the crops' usual pixels, `white`, have them. People mark the most extreme ones."""

    def __init__(self, colors: _Discriminant, white: np.ndarray) -> None:
        centres = colors.centres
        for _ in range(_ROUNDS):  # k-means, from the marks
            members = _squared_distances(white, centres).argmin(axis=0) == np.arange(len(centres))[:, None]
            totals = np.einsum("kn,gn->kg", members.astype(np.float32), white)
            centres = (totals + colors.centres) / (members.sum(axis=1, keepdims=True, dtype=np.float32) + 1)
        self.costs, self.gaps = colors.nearness(centres), _least_gaps(centres).astype(np.float32) + 1e-3
        self.drift = 0.5 * np.log(np.square(centres - colors.centres).sum(axis=1) / self.gaps + 0.02) + 1
        """How far each class has moved from its marks."""
        # Each class's direction from the bulk of the pixels, in units of the bulk's own spread along it.
        middle = np.median(white, axis=1)
        away = colors.centres - middle
        spread = np.median(np.abs(np.einsum("kg,gn->kn", away, white - middle[:, None])), axis=1)
        away *= 0.3 / (spread + 0.02 * np.square(away).sum(axis=1) + 1e-6)[:, None]
        self.outliers = away @ colors.whitening
        """How far a point stands out from the bulk toward each class."""
        self.outliers[:, -1] -= away @ middle


def _ridges(means: np.ndarray, names: tuple[str, ...], usual: np.ndarray) -> np.ndarray:
    """Lines and spots that are bright or dark as a class is: all that marks on its thick parts say of thin ones.

    They are `linear_forms` for each scale and class: zeros where the features hold no ridges.
    """
    shade, forms = names.index("blur 1") if "blur 1" in names else 0, np.zeros((2, len(means), len(names) + 1))
    others = (means[:, shade].sum() - means[:, shade]) / (len(means) - 1)
    bright = np.tanh((means[:, shade] - others) / (usual[shade].std() + 1))
    for form, pair in zip(forms, _RIDGES, strict=True):
        if set(pair) <= set(names):
            for row, weight in zip(
                map(names.index, pair), (np.maximum(-bright, 0), -np.maximum(bright, 0)), strict=True
            ):
                form[:, row] = weight / (usual[row].std() + 1)
                form[:, -1] -= form[:, row] * usual[row].mean()
    return forms


def _least_gaps(centres: np.ndarray) -> np.ndarray:
    """Each one's squared distance from the nearest other."""
    return (_squared_distances(centres.T, centres) + np.diag(np.full(len(centres), np.inf))).min(axis=1)


def _shares(trained: Trained, features: np.ndarray) -> np.ndarray:
    return trained.votes(features) * np.float32(1 / trained.total)


def _squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(centres, n) for (coordinates, n) points."""
    return np.square(points - centres[..., None]).sum(axis=1)


def _squash(values: np.ndarray, unit: Any, out: np.ndarray) -> None:
    """Fill `out` with twice the value in this `unit` near 0, and with less than 4 however large that is."""
    np.abs(values, out=out)
    out += 2 * unit
    np.divide(values, out, out=out)
    out *= 4


def _log_distances(crop: Crop, drawn: np.ndarray) -> np.ndarray:
    """The log of the distance from each class's marks in the crop, where steps across edges are long."""
    distances = np.where(drawn, np.float32(0), np.float32(_FARTHEST))
    step_costs = np.repeat(8 * np.square(1.15 - crop.edges)[None], len(drawn), axis=0)
    kernels_for(distances).geodesic(distances, step_costs, step_costs, (1, 1, 1), 1)
    return logged(distances, 1, 0.8, -2)

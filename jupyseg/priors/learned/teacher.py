"""The teacher: a network that labels a few crops of a field, for the classifier to learn from.

People mark the middle of large, obvious regions. A classifier that sees only those takes the widest features for the
best, has no sample near an edge, and thinks that all classes are equally common. The teacher weighs that classifier
against plain linear ones, and has learned where boundaries then lie. It runs on the host, on a lattice of pixels.
"""

from __future__ import annotations

from collections.abc import Iterator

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
    names = lesson.crops[0].names
    rows = [[n for n, name in enumerate(names) if name.startswith(start)] for start in _DISCRIMINANTS.values()]
    discriminants = [_Discriminant(lesson.samples, own or list(range(len(names)))) for own in rows]

    colors = discriminants[0]
    usual = np.concatenate(
        [crop.features[..., ::4, ::4][:, crop.valid[..., ::4, ::4]] for crop in lesson.crops], axis=1
    )
    usual = (usual if usual.size else lesson.samples.features).astype(np.float32)
    mixture, ridges = _Mixture(colors, usual), _Ridges(lesson.samples, names, usual)

    def evidence(crop: Crop, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = crop.features.reshape(len(names), -1).astype(np.float32)
        votes = logged(_shares(lesson.trained, crop.features), 0.03, -0.7)
        distances = _log_distances(crop, drawn)
        leads, lowest = margins(
            np.stack([votes, distances, *(one.costs(values).reshape(votes.shape) for one in discriminants)])
        )
        for number, one in enumerate(discriminants, 2):
            leads[:, number] = _squashed(leads[:, number] / one.separation[:, None, None, None])
        white = colors.whitened(values)
        oddness = logged(_squared_distances(white, colors.centres), 1, 0.4, -1)
        more = np.stack([distances.reshape(oddness.shape), oddness, *mixture.cues(white), *ridges.cues(values)], axis=1)
        own = np.concatenate([leads, more.reshape(*more.shape[:2], *votes.shape[1:])], axis=1)
        return own, np.stack([lowest[0], 3 * crop.edges - 1.5, crop.valid], dtype=np.float32)

    found = parallel_map(lambda pair: evidence(*pair), zip(lesson.crops, lesson.drawn, strict=True))
    pairs = zip(found, lesson.crops, strict=True)
    wins = sum(((own[:, [0, 2, 8]] > 0) & crop.valid).sum(axis=(2, 3, 4)) for (own, _), crop in pairs)
    facts = [
        *(0.5 * np.log(one.separation + 0.1) - 0.7 for one in discriminants),
        *(0.6 * np.log(won / max(won.sum(), 1) + 0.003) + 1 for won in np.transpose(wins)),
        mixture.drift,
        0.7 * np.log(lesson.counts / lesson.counts.max()) + 0.5,
    ]
    constants = np.transpose(facts).astype(np.float32)[..., None, None, None]
    return [
        (np.concatenate([own, np.broadcast_to(constants, constants.shape[:2] + own.shape[2:])], axis=1), shared)
        for own, shared in found
    ]


class _Discriminant:
    """Fisher's linear discriminant on some of the features, with all classes weighing the same."""

    def __init__(self, samples: Samples, rows: list[int]) -> None:
        values = samples.features[rows].astype(np.float64)
        self._rows = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows  # a slice copies nothing
        members = (samples.labels == np.arange(samples.labels.max() + 1)[:, None]) / np.bincount(samples.labels)[
            :, None
        ]
        means = members @ values.T
        centred = values - means[samples.labels].T
        scatter = (centred * members.mean(axis=0)) @ centred.T
        scatter += np.eye(len(rows)) * (_SHRINKAGE * np.trace(scatter) / len(rows) + 0.5)
        whiten = np.linalg.inv(np.linalg.cholesky(scatter))
        centres = means @ whiten.T
        self._whiten, self.centres = whiten.astype(np.float32), centres.astype(np.float32)
        self._weights = (centres @ whiten).astype(np.float32)
        self._halves = np.square(self.centres).sum(axis=1, keepdims=True) / 2
        gaps = np.square(centres[:, None] - centres).sum(axis=2) + np.diag(np.full(len(means), np.inf))
        self.separation = (gaps.min(axis=1) / 2 + 1e-3).astype(np.float32)
        """Each class's lead over the nearest other one, at its own mean."""

    def costs(self, values: np.ndarray) -> np.ndarray:
        """(classes, n) for (features, n) values."""
        # Not a matrix product: BLAS would start threads of its own beside the pool's.
        return self._halves - np.einsum("kf,fn->kn", self._weights, values[self._rows])

    def whitened(self, values: np.ndarray) -> np.ndarray:
        """Coordinates in which plain distances, as from the classes' `centres`, are Mahalanobis distances."""
        return np.einsum("gf,fn->gn", self._whiten, values[self._rows])


class _Mixture:
    """The classes' colours as the `usual` pixels of the crops have them. People mark the most extreme ones."""

    def __init__(self, colors: _Discriminant, usual: np.ndarray) -> None:
        white, centres = colors.whitened(usual), colors.centres
        for _ in range(_ROUNDS):  # k-means, from the marks
            members = _squared_distances(white, centres).argmin(axis=0) == np.arange(len(centres))[:, None]
            totals = np.einsum("kn,gn->kg", members.astype(np.float32), white)
            centres = (totals + colors.centres) / (members.sum(axis=1, keepdims=True, dtype=np.float32) + 1)
        gaps = _squared_distances(centres.T, centres) + np.diag(np.full(len(centres), np.inf, np.float32))
        self._centres, self._gaps = centres, gaps.min(axis=1, keepdims=True) + 1e-3
        self.drift = 0.5 * np.log(np.square(centres - colors.centres).sum(axis=1) / self._gaps[:, 0] + 0.02) + 1
        """How far each class has moved from its marks."""
        # Each class's direction from the bulk of the pixels, in units of the bulk's own spread along it.
        middle = np.median(white, axis=1)
        self._middle, away = middle[:, None], colors.centres - middle
        spread = np.median(np.abs(np.einsum("kg,gn->kn", away, white - self._middle)), axis=1)
        self._away = away / (spread + 0.02 * np.square(away).sum(axis=1) + 1e-6)[:, None]

    def cues(self, white: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each class's lead by the moved colours, and how far a point stands out from the bulk toward the class."""
        leads = margins(_squared_distances(white, self._centres)[None])[0][:, 0]
        return _squashed(leads / self._gaps), _squashed(0.3 * np.einsum("kg,gn->kn", self._away, white - self._middle))


class _Ridges:
    """Lines and spots that are bright or dark as a class is: all that marks on its thick parts say of thin ones."""

    def __init__(self, samples: Samples, names: tuple[str, ...], usual: np.ndarray) -> None:
        self._rows = [[names.index(name) for name in pair if name in names] for pair in _RIDGES]
        shade = names.index("blur 1") if "blur 1" in names else 0
        means = np.bincount(samples.labels, samples.features[shade]) / np.bincount(samples.labels)
        others = (means.sum() - means) / (len(means) - 1)
        bright = np.tanh((means - others) / (usual[shade].std() + 1)).astype(np.float32)[:, None]
        self._dark, self._bright, self._usual = np.maximum(-bright, 0), np.maximum(bright, 0), usual

    def cues(self, values: np.ndarray) -> Iterator[np.ndarray]:
        """A (classes, n) plane for each scale; zeros where the features hold no ridges."""
        for rows in self._rows:
            if len(rows) < 2:
                yield np.zeros((len(self._dark), values.shape[1]), np.float32)
                continue
            trough, crest = ((values[n] - self._usual[n].mean()) / (self._usual[n].std() + 1) for n in rows)
            yield self._dark * trough - self._bright * crest


def _shares(trained: Trained, features: np.ndarray) -> np.ndarray:
    return trained.votes(features) * np.float32(1 / trained.total)


def _squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(centres, n) for (coordinates, n) points."""
    return np.square(points - centres[..., None]).sum(axis=1)


def _squashed(values: np.ndarray) -> np.ndarray:
    """Twice the value near 0, and less than 4 however large it is."""
    return 4 * values / (2 + np.abs(values))


def _log_distances(crop: Crop, drawn: np.ndarray) -> np.ndarray:
    """The log of the distance from each class's marks in the crop, where steps across edges are long."""
    distances = np.where(drawn, np.float32(0), np.float32(_FARTHEST))
    step_costs = np.repeat(8 * np.square(1.15 - crop.edges)[None], len(drawn), axis=0)
    kernels_for(distances).geodesic(distances, step_costs, step_costs, (1, 1, 1), 1)
    return logged(distances, 1, 0.8, -2)

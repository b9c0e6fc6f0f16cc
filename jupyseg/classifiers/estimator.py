"""Any scikit-learn classifier. It runs on the host, and sees each feature from 0 to 1."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backend.arrays import Array, array_module, to_host
from ..core.extras import require
from ..core.registry import check_whole
from .base import Samples

_BLOCK = 4_000_000  # feature values at a time


def host_votes(features: Array, classes: int, probabilities: Callable[[np.ndarray], np.ndarray]) -> Array:
    """Votes out of 255, from a function that turns (pixels, features) uint8 into (pixels, classes)."""
    flat = to_host(features).reshape(len(features), -1)
    votes, step = np.empty((classes, flat.shape[1]), np.uint8), _BLOCK // max(len(flat), classes, 32)
    for start in range(0, flat.shape[1], step):
        shares = np.nan_to_num(probabilities(flat[:, start : start + step].T), nan=1 / classes)
        votes[:, start : start + step] = np.rint(255 * np.clip(shares.T, 0, 1))
    return array_module(features).asarray(votes.reshape(classes, *features.shape[1:]))


@dataclass(frozen=True, eq=False)
class Estimator:
    """A copy of `estimator` is fitted on each set of strokes, with any `random_state` that was left open set to 0."""

    estimator: Any
    samples: int = 1000

    def __post_init__(self) -> None:
        check_whole("The number of samples", self.samples, range(32, 10**9))
        if hasattr(self.estimator, "__sklearn_tags__") and not _base().is_classifier(self.estimator):
            raise TypeError(f"{self.estimator!r} is not a classifier.")

    def train(self, samples: Samples) -> "_Fitted":
        estimator = _base().clone(self.estimator, safe=False)
        for name, value in getattr(estimator, "get_params", dict)().items():
            if name.endswith("random_state") and value is None:
                estimator.set_params(**{name: 0})
        estimator.fit(_scaled(samples.features.T), samples.labels.astype(np.int64))
        return _Fitted(estimator, int(samples.labels.max()) + 1)


@dataclass(frozen=True, eq=False, repr=False)
class _Fitted:
    estimator: Any
    classes: int

    total = 255

    def __repr__(self) -> str:
        return f"the classifier {type(self.estimator).__name__}"

    def votes(self, features: Array) -> Array:
        return host_votes(features, self.classes, self._probabilities)

    def _probabilities(self, pixels: np.ndarray) -> np.ndarray:
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(_scaled(pixels))
        return np.eye(self.classes)[self.estimator.predict(_scaled(pixels))]


def _scaled(pixels: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(pixels, np.float32) / 255


def _base() -> Any:
    return require("sklearn.base", "classifiers", "A classifier of your own")

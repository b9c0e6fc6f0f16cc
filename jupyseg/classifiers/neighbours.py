"""k-nearest neighbours (Santner, section 3.3.1), searched by scikit-learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..backend.arrays import Array
from ..core.cache import cached_property
from ..core.extras import require
from ..core.registry import check_whole, storable
from .base import Samples
from .estimator import host_votes


@storable("neighbours")
@dataclass(frozen=True, eq=False)
class Examples:
    """The training set itself: (n, features) float32 and (n,) uint8."""

    points: np.ndarray
    labels: np.ndarray
    k: int

    total = 255

    def __post_init__(self) -> None:
        points, labels = self.points, self.labels
        if (points.ndim, labels.shape, labels.dtype) != (2, points.shape[:1], np.uint8) or not np.isfinite(
            points
        ).all():
            raise ValueError("the neighbours' arrays do not fit together")
        check_whole("The number of neighbours", self.k, range(1, len(points) + 1))

    def votes(self, features: Array) -> Array:
        def probabilities(pixels: np.ndarray) -> np.ndarray:
            return self._search.predict_proba(np.ascontiguousarray(pixels, np.float32))

        return host_votes(features, len(self._search.classes_), probabilities)

    @cached_property
    def _search(self) -> Any:
        neighbors = require("sklearn.neighbors", "classifiers", 'classifier="knn"')
        return neighbors.KNeighborsClassifier(self.k).fit(self.points, self.labels)


@dataclass(frozen=True)
class Neighbours:
    """The `k` nearest of about `samples` marked pixels a class vote."""

    k: int = 5
    samples: int = 400

    def __post_init__(self) -> None:
        check_whole("The number of neighbours", self.k, range(1, 256))
        check_whole("The number of samples", self.samples, range(32, 10**9))

    def train(self, samples: Samples) -> Examples:
        # Bytes tie often, and which tie wins would depend on threads: each sample moves by a hair of its own.
        mixed = samples.keys[:, None] * np.arange(1, 2 * len(samples.features), 2, dtype=np.uint32) ** 3
        points = samples.features.T + (mixed / 2**32 - 0.5) / 100
        return Examples(np.ascontiguousarray(points, np.float32), samples.labels, min(self.k, len(points)))

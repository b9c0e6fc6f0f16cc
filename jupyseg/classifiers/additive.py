"""Classifiers whose log-odds are a sum of terms: GentleBoost and the linear SVM."""

from dataclasses import dataclass

import numpy as np

from ..backend.arrays import Array
from ..backend.dispatch import kernels_for
from ..backend.pool import parallel_map
from ..core.extras import require
from ..core.registry import check_number, check_whole, storable
from .base import Samples

_MOST_TERMS = 50_000


@storable("additive")
@dataclass(frozen=True, eq=False)
class Additive:
    """A trained sum of terms, laid out for `additive_votes`."""

    terms: np.ndarray
    weights: np.ndarray
    bias: np.ndarray

    total = 255

    def __post_init__(self) -> None:
        # The kernel checks no bounds, and these arrays may come from a file.
        terms, weights, bias = self.terms, self.weights, self.bias
        if not (
            (terms.dtype, weights.dtype, bias.dtype) == (np.int32, np.float32, np.float32)
            and (terms.shape, bias.ndim, weights.shape) == ((len(terms), 3), 1, (len(terms), len(bias)))
            and terms.min(initial=0) >= 0
            and len(terms) <= _MOST_TERMS
            and np.isfinite([weights.sum(), bias.sum()]).all()
        ):
            raise ValueError("the classifier's arrays do not fit together")

    def votes(self, features: Array) -> Array:
        if self.terms[:, 0].max(initial=0) >= len(features):
            raise ValueError(f"The classifier was trained on more than these {len(features)} features.")
        return kernels_for(features).additive_votes(features, self.terms, self.weights, self.bias)


@dataclass(frozen=True)
class GentleBoost:
    """`rounds` stumps, each the best on `tries` features and weighted by `rate` (Zhao, Zhu and Luo, section 3.1).

    All classes weigh the same, whatever their number of samples. That takes out the old prior of equation 4.
    """

    rounds: int = 80
    tries: int = 3
    rate: float = 0.06
    samples: int = 300

    def __post_init__(self) -> None:
        check_whole("GentleBoost's number of rounds", self.rounds, range(1, _MOST_TERMS + 1))
        check_whole("GentleBoost's number of tries", self.tries, range(1, 10**6))
        check_number("GentleBoost's rate", self.rate, 1e-6, 1)
        check_whole("The number of samples", self.samples, range(32, 10**9))

    def train(self, samples: Samples) -> Additive:
        from ..backend.cpu.boosting import boost_stumps

        # Many classes need a few stumps each.
        rounds = max(self.rounds, min(8 * (int(samples.labels.max()) + 1), 256))
        return Additive(
            *boost_stumps(samples.features, samples.labels, rounds=rounds, tries=self.tries, rate=self.rate)
        )


@dataclass(frozen=True)
class LinearSVM:
    """The thesis's linear SVM (section 3.3.2): LIBLINEAR's L2-regularised logistic solver, which gives probabilities.

    Each class is fitted against the rest, on standardised features; a larger `c` regularises less.
    """

    c: float = 0.05
    samples: int = 1000

    def __post_init__(self) -> None:
        check_number("An SVM's c", self.c, 1e-12)
        check_whole("The number of samples", self.samples, range(32, 10**9))

    def train(self, samples: Samples) -> Additive:
        models = require("sklearn.linear_model", "classifiers", "A linear classifier")
        values = samples.features.T.astype(np.float64)
        mean, deviation = values.mean(axis=0), np.maximum(values.std(axis=0), 1)
        standard, classes = (values - mean) / deviation, int(samples.labels.max()) + 1

        def against_rest(own: int) -> np.ndarray:
            # liblinear's problem, whose intercept is penalised too. scikit-learn 1.10 deprecates that solver, and C.
            solver = models.LogisticRegression(fit_intercept=False, solver="newton-cholesky", class_weight="balanced")
            solver.fit(np.c_[standard, np.ones(len(standard))], samples.labels == own, np.full(len(standard), self.c))
            slopes = solver.coef_[0, :-1] / deviation
            return np.append(slopes, solver.coef_[0, -1] - slopes @ mean)

        planes = parallel_map(against_rest, range(classes)) if classes > 2 else [first := against_rest(0), -first]
        weights = np.array(planes, np.float32).T.copy()
        return Additive(np.array([(n, 0, 255) for n in range(len(mean))], np.int32), weights[:-1], weights[-1])

"""GentleBoost (Friedman, Hastie and Tibshirani, 2000) on byte features. Always on the CPU.

Each round fits one stump by weighted least squares. Every class is boosted against the
rest and they share the stump, each with its own two values: the paper's AdaBoost.MH form.
"""

from functools import lru_cache

import numpy as np

from .jit import compiled
from .simd import FLOATS, copy, load, repeat, scratch, store

_BINS = 32  # over each feature's own range among the samples


def boost_stumps(
    samples: np.ndarray, labels: np.ndarray, *, rounds: int, tries: int, rate: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Boost on (features, n) uint8 samples with uint8 labels 0..K-1, all classes weighing the same.

    A round looks at `tries` of the features that vary, and takes `rate` of its step. Returns what `additive_votes`
    takes.
    """
    sizes = np.bincount(labels)
    classes = len(sizes)
    low, high = samples.min(axis=1), samples.max(axis=1)
    if not len(varied := np.flatnonzero(low < high)):
        return np.zeros((0, 3), np.int32), np.zeros((0, classes), np.float32), np.zeros(classes, np.float32)
    # A column for each class's problem, filled up with zeros. Each starts with the odds 1 : K - 1, at which its own
    # samples and the rest weigh the same.
    width = -(-classes // FLOATS) * FLOATS
    by_class = np.where(np.eye(classes, width), 1, (np.arange(width) < classes) / (classes - 1)) / sizes[:, None]
    weights = by_class.astype(np.float32)[labels]
    drawn = _draws(len(samples), rounds, tries) if tries < len(varied) else np.tile(range(len(varied)), (rounds, 1))
    terms, steps = np.ones((rounds, 3), np.int32), np.zeros((rounds, 2, classes), np.float32)
    work = scratch(2 * _BINS * width).reshape(2, _BINS, width), np.zeros((4, 2, width), np.float32)
    _boost(samples, low, high, labels, varied[drawn % len(varied)], np.float32(rate), weights, *work, terms, steps)
    return terms, 2 * (steps[:, 1] - steps[:, 0]), 2 * steps[:, 0].sum(axis=0) - np.float32(np.log(classes - 1))


@lru_cache(16)
def _draws(seed: int, rounds: int, tries: int) -> np.ndarray:
    """The same numbers in every NumPy release, which a `Generator` does not promise."""
    return (np.random.PCG64(seed).random_raw((rounds, tries)) >> np.uint64(33)).astype(np.int64)


@compiled
def _boost(
    samples: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    labels: np.ndarray,
    candidates: np.ndarray,
    rate: np.float32,
    weights: np.ndarray,
    bins: np.ndarray,
    sums: np.ndarray,
    terms: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Sums come in pairs, for each problem: the weight of all samples, and that of its own class."""
    count, width = weights.shape
    classes, tiny = steps.shape[2], np.float32(1e-7)
    totals, below, chosen, factors = sums[0], sums[1], sums[2], sums[3]
    for turn in range(len(terms)):
        best = np.float32(-1)
        for feature in candidates[turn]:
            row, least = samples[feature], np.int64(low[feature])
            scale = (_BINS << 16) // (high[feature] - least + 1)
            for at in range(0, bins.size, FLOATS):
                store(bins, at, repeat(np.float32(0)))
            for i in range(count):
                level = (row[i] - least) * scale >> 16
                for k in range(0, width, FLOATS):
                    store(bins, level * width + k, load(bins, level * width + k) + load(weights, i * width + k))
                bins[1, np.uint64(level), labels[i]] += weights[i, labels[i]]
            for k in range(classes):
                totals[0, k] = totals[1, k] = below[0, k] = below[1, k] = 0
                for level in range(_BINS):
                    totals[0, k] += bins[0, level, k]
                    totals[1, k] += bins[1, level, k]
            for level in range((high[feature] - least) * scale >> 16):
                gain = np.float32(0)
                for k in range(classes):
                    every = below[0, k] = below[0, k] + bins[0, level, k]
                    own = below[1, k] = below[1, k] + bins[1, level, k]
                    gain += (own + own - every) ** 2 / (every + tiny)
                    every, own = totals[0, k] - every, totals[1, k] - own
                    gain += (own + own - every) ** 2 / (abs(every) + tiny)
                if gain > best:
                    best = gain
                    terms[turn, 0], terms[turn, 1] = feature, least + (((level + 1) << 16) - 1) // scale
                    copy(chosen, 0, below, 0, 2 * width)

        whole = np.float32(0)
        for k in range(classes):
            whole += totals[0, k]
        for k in range(classes):
            every, own = chosen[0, k], chosen[1, k]
            for side in range(2):
                step = steps[turn, side, k] = rate * min(max((own + own - every) / (abs(every) + tiny), -1), 1)
                factors[side, k], below[side, k] = np.exp(step) / whole, np.exp(-2 * step)
                every, own = totals[0, k] - every, totals[1, k] - own
        row, threshold, under, over = samples[terms[turn, 0]], terms[turn, 1], 0, 255
        for i in range(count):
            side = int(row[i] > threshold)
            for k in range(0, width, FLOATS):
                store(weights, i * width + k, load(weights, i * width + k) * load(factors, side * width + k))
            weights[i, labels[i]] *= below[np.uint64(side), labels[i]]
            under, over = max(under, 0 if side else row[i]), min(over, row[i] if side else 255)
        terms[turn, 1] = (under + over - 1) // 2  # the middle of the gap between the two sides

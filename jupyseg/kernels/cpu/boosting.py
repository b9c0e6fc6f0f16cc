"""GentleBoost (Friedman, Hastie and Tibshirani, 2000) on byte features. Always on the CPU.

Each round fits one stump by weighted least squares. With more than two classes, every class is boosted against the
rest and they share the stump, each with its own two values: the paper's AdaBoost.MH form.
"""

from functools import lru_cache

import numpy as np

from .lanes import compiled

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
    # Two classes are one problem: the second's is the first's with its sign turned.
    problems = np.arange(classes if classes > 2 else 1)
    own = labels[:, None] == problems
    # Each class starts with the odds 1 : K - 1, at which its own samples and the rest weigh the same.
    weights = (np.where(own, 1, 1 / (classes - 1)) / sizes[labels, None]).astype(np.float32)
    candidates = varied[_draws(len(samples), rounds, tries) % len(varied)] if tries < len(varied) else None
    candidates = np.tile(varied, (rounds, 1)) if candidates is None else candidates
    terms, steps = np.ones((rounds, 3), np.int32), np.zeros((rounds, 2, len(problems)), np.float32)
    work = np.empty((_BINS, 2 * len(problems)), np.float32), np.empty((3, 2 * len(problems)), np.float32)
    _boost(samples, low, high, labels, candidates, np.float32(rate), weights, *work, terms, steps)
    odds = 2 * (steps if classes > 2 else np.concatenate([steps, -steps], axis=2))
    return terms, odds[:, 1] - odds[:, 0], odds[:, 0].sum(axis=0) - np.float32(np.log(classes - 1))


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
    """Column 2k of `bins` and `sums` is the weight of the other classes in problem k, and 2k + 1 that of its own."""
    count, problems = weights.shape
    totals, below, chosen, tiny = sums[0], sums[1], sums[2], np.float32(1e-7)
    for turn in range(len(terms)):
        for j in range(2 * problems):
            totals[j] = 0
        for i in range(count):
            for k in range(problems):
                totals[2 * k + (labels[i] == k)] += weights[i, k]
        best = np.float32(-1)
        for feature in candidates[turn]:
            row, least = samples[feature], np.int64(low[feature])
            scale = (_BINS << 16) // (high[feature] - least + 1)
            for level in range(_BINS):
                for j in range(2 * problems):
                    bins[level, j] = 0
            for i in range(count):
                at = np.uint64((row[i] - least) * scale >> 16)
                if problems == 1:
                    bins[at, np.uint64(labels[i] == 0)] += weights[i, 0]
                else:
                    for k in range(problems):
                        bins[at, np.uint64(2 * k + (labels[i] == k))] += weights[i, k]
            for j in range(2 * problems):
                below[j] = 0
            for level in range((high[feature] - least) * scale >> 16):
                gain = np.float32(0)
                for k in range(problems):
                    rest, own = below[2 * k] + bins[level, 2 * k], below[2 * k + 1] + bins[level, 2 * k + 1]
                    below[2 * k], below[2 * k + 1] = rest, own
                    gain += (own - rest) ** 2 / (own + rest + tiny)
                    rest, own = totals[2 * k] - rest, totals[2 * k + 1] - own
                    gain += (own - rest) ** 2 / (abs(own + rest) + tiny)
                if gain > best:
                    best = gain
                    terms[turn, 0], terms[turn, 1] = feature, least + (((level + 1) << 16) - 1) // scale
                    for j in range(2 * problems):
                        chosen[j] = below[j]

        # The threshold moves to the middle of the gap between the two sides.
        row, threshold, under, over = samples[terms[turn, 0]], terms[turn, 1], 0, 255
        for i in range(count):
            under = max(under, 0 if row[i] > threshold else row[i])
            over = min(over, row[i] if row[i] > threshold else 255)
        terms[turn, 1] = (under + over - 1) // 2
        whole = np.float32(0)
        for j in range(2 * problems):
            whole += totals[j]
        for k in range(problems):
            rest, own = chosen[2 * k], chosen[2 * k + 1]
            for side in range(2):
                step = steps[turn, side, k] = rate * min(max((own - rest) / (abs(own + rest) + tiny), -1), 1)
                bins[side, 2 * k], bins[side, 2 * k + 1] = np.exp(step) / whole, np.exp(-step) / whole
                rest, own = totals[2 * k] - rest, totals[2 * k + 1] - own
        for i in range(count):
            for k in range(problems):
                weights[i, k] *= bins[np.uint64(row[i] > threshold), np.uint64(2 * k + (labels[i] == k))]

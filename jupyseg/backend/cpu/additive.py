"""The votes of a model that adds up terms of one feature each: boosted stumps, or a linear classifier."""

import numpy as np

from ..pool import over_bands
from .jit import compiled
from .simd import FLOATS, load, maximum, minimum, repeat, scratch, store

_BLOCK = 320


def additive_votes(features: np.ndarray, terms: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """(classes, ...) uint8 votes out of 255, for (features, ...) uint8.

    A term is an int32 row of (feature, threshold, cap), and its value is `clip(feature - threshold, 0, cap)`: a stump
    when the cap is 1. Each class's log-odds against the rest are its `bias` plus the terms times their float32
    `weights`, (terms, classes). The votes are those odds as probabilities, scaled to add up to one.
    """
    flat = features.reshape(len(features), -1)
    votes = np.empty((len(bias), flat.shape[1]), np.uint8)

    def band(first: int, last: int) -> None:
        _votes(
            flat, terms, weights, bias, scratch(len(terms) * _BLOCK), scratch(len(bias) * _BLOCK), votes, first, last
        )

    over_bands(band, flat.shape[1], 4_000_000 // (weights.size + 20))
    return votes.reshape(-1, *features.shape[1:])


@compiled
def _votes(
    features: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    values: np.ndarray,
    scores: np.ndarray,
    votes: np.ndarray,
    first: int,
    last: int,
) -> None:
    classes, one = len(bias), repeat(np.float32(1))
    for start in range(first, last, _BLOCK):
        size = min(_BLOCK, last - start)
        for term in range(len(terms)):
            row, line = features[terms[term, 0], start:], values[term * _BLOCK :]
            threshold, cap = np.float32(terms[term, 1]), np.float32(terms[term, 2])
            for x in range(size):
                line[x] = min(max(np.float32(row[x]) - threshold, np.float32(0)), cap)
        for x in range(0, size, 4 * FLOATS):
            for k in range(classes):
                a = b = c = d = repeat(bias[k])
                for term in range(len(terms)):
                    at, weight = term * _BLOCK + x, weights[term, k]
                    a, b = a + load(values, at) * weight, b + load(values, at + FLOATS) * weight
                    c, d = c + load(values, at + 2 * FLOATS) * weight, d + load(values, at + 3 * FLOATS) * weight
                for part, score in enumerate((a, b, c, d)):
                    # exp(-score) by ten squarings, which is far closer than a vote.
                    odds = one - minimum(maximum(score, -40), 40) * (1 / 1024)
                    for _ in range(10):
                        odds = odds * odds
                    store(scores, k * _BLOCK + x + part * FLOATS, one / (one + odds))
        for x in range(0, size, FLOATS):
            total = load(scores, x)
            for k in range(1, classes):
                total = total + load(scores, k * _BLOCK + x)
            for k in range(classes):
                store(scores, k * _BLOCK + x, load(scores, k * _BLOCK + x) * 255 / total + 0.5)
        for k in range(classes):
            line, out = scores[k * _BLOCK :], votes[k, start:]
            for x in range(size):
                out[x] = np.int32(line[x])

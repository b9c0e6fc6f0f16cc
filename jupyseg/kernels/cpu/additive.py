"""The votes of a model that adds up terms of one feature each: boosted stumps, or a linear classifier."""

import numpy as np

from ..pool import over_bands
from .lanes import compiled

_BLOCK = 512


def additive_votes(features: np.ndarray, terms: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """(classes, ...) uint8 votes out of 255, for (features, ...) uint8.

    A term is an int32 row of (feature, threshold, cap), and its value is `clip(feature - threshold, 0, cap)`: a stump
    when the cap is 1. Each class's log-odds against the rest are its `bias` plus the terms times their float32
    `weights`, (terms, classes). The votes are those odds as probabilities, scaled to add up to one.
    """
    flat = features.reshape(len(features), -1)
    votes = np.empty((len(bias), flat.shape[1]), np.uint8)

    def band(first: int, last: int) -> None:
        _votes(flat, terms, weights, bias, np.empty((len(bias) + 1, _BLOCK), np.float32), votes, first, last)

    over_bands(band, flat.shape[1], 4_000_000 // (weights.size + 20))
    return votes.reshape(-1, *features.shape[1:])


@compiled
def _votes(
    features: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    scores: np.ndarray,
    votes: np.ndarray,
    first: int,
    last: int,
) -> None:
    classes, zero, one = len(bias), np.float32(0), np.float32(1)
    line = scores[classes]
    for start in range(first, last, _BLOCK):
        size = min(_BLOCK, last - start)
        for k in range(classes):
            score = scores[k]
            for x in range(size):
                score[x] = bias[k]
        for term in range(len(terms)):
            row, threshold, cap = (
                features[terms[term, 0], start:],
                np.float32(terms[term, 1]),
                np.float32(terms[term, 2]),
            )
            for x in range(size):
                line[x] = min(max(np.float32(row[x]) - threshold, zero), cap)
            for k in range(classes):
                score, weight = scores[k], weights[term, k]
                for x in range(size):
                    score[x] += weight * line[x]
        for x in range(size):
            line[x] = 0
        for k in range(classes):
            score = scores[k]
            for x in range(size):
                # exp(-score) by ten squarings, which vectorises and is far closer than a vote.
                odds = one - min(max(score[x], np.float32(-40)), np.float32(40)) * np.float32(2**-10)
                for _ in range(10):
                    odds *= odds
                score[x] = one / (one + odds)
                line[x] += score[x]
        for k in range(classes):
            score, out = scores[k], votes[k, start:]
            for x in range(size):
                out[x] = np.int32(np.float32(255) * score[x] / line[x] + np.float32(0.5))

"""The votes of trained classifiers."""

from math import prod

import numpy as np

from ..arrays import Array, array_module
from .launch import kernel

_LINKERS = 64  # threads for each tree


def forest_votes(features: Array, splits: np.ndarray, starts: np.ndarray, leaves: np.ndarray) -> Array:
    xp, trees, classes, pixels = array_module(features), len(leaves), leaves.shape[1] - 1, prod(features.shape[1:])
    roots, nodes = xp.empty(trees, np.int32), xp.empty(splits.shape, np.int32)
    votes, link = xp.empty((classes, *features.shape[1:]), np.uint8), kernel(xp, "forest.cu", "link_splits")
    link(trees * _LINKERS, splits, starts, leaves, classes, roots, nodes, block=_LINKERS)
    kernel(xp, "forest.cu", "forest_votes")(pixels, features, roots, nodes, trees, classes, pixels, votes)
    return votes


def additive_votes(features: Array, terms: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> Array:
    xp, pixels = array_module(features), prod(features.shape[1:])
    votes, model = xp.empty((len(bias), *features.shape[1:]), np.uint8), (terms, len(terms), weights, bias, len(bias))
    chances = xp.empty(votes.shape, np.float32)
    kernel(xp, "additive.cu", "additive_votes")(pixels, features, *model, pixels, chances, votes)
    return votes

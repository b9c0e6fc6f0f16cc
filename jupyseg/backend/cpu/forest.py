"""A forest's votes on every pixel.

No pixel walks a tree. Each holds the number of its current leaf in a byte, and every split in turn moves
those that are in its leaf and above its threshold to a new one: the same few instructions for 64 pixels.
"""

import numpy as np

from ..pool import over_bands
from .jit import compiled
from .simd import BYTES, copy, load, repeat, scratch, store, where

_BLOCK = 4 * BYTES


def forest_votes(features: np.ndarray, splits: np.ndarray, starts: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """Count the trees that choose each class, for (features, ...) uint8: (classes, ...) uint8.

    `splits` is int32 rows of (feature, threshold, leaf, new leaf); tree t has rows
    `starts[t]:starts[t + 1]`. Its pixels begin in leaf `leaves[t, 0]`, and the `leaves[t, 1 + k]` leaves
    that choose class k are numbered after those of the classes before it.
    """
    flat = features.reshape(len(features), -1)
    votes = np.empty((leaves.shape[1] - 1, flat.shape[1]), np.uint8)

    def band(first: int, last: int) -> None:
        block, counts = scratch(len(flat) * _BLOCK, np.uint8), scratch(len(votes) * _BLOCK, np.uint8)
        _votes(flat, splits, starts, leaves, block, counts, votes, first, last)

    over_bands(band, flat.shape[1], 20_000_000 // (len(splits) + 100), each=2)
    return votes.reshape(-1, *features.shape[1:])


@compiled
def _votes(
    features: np.ndarray,
    splits: np.ndarray,
    starts: np.ndarray,
    leaves: np.ndarray,
    block: np.ndarray,
    counts: np.ndarray,
    votes: np.ndarray,
    first: int,
    last: int,
) -> None:
    classes, pixels = votes.shape
    for start in range(first, last, _BLOCK):
        size = min(_BLOCK, last - start)
        for feature in range(len(features)):
            copy(block, feature * _BLOCK, features, feature * pixels + start, size)
        for at in range(0, classes * _BLOCK, BYTES):
            store(counts, at, repeat(np.uint8(0)))
        for tree in range(len(leaves)):
            a = b = c = d = repeat(np.uint8(leaves[tree, 0]))
            for index in range(starts[tree], starts[tree + 1]):
                split = splits[np.uint64(index)]
                at, threshold, leaf, new = split[0] * _BLOCK, split[1], split[2], split[3]
                a = where((a == leaf) & (load(block, at) > threshold), new, a)
                b = where((b == leaf) & (load(block, at + BYTES) > threshold), new, b)
                c = where((c == leaf) & (load(block, at + 2 * BYTES) > threshold), new, c)
                d = where((d == leaf) & (load(block, at + 3 * BYTES) > threshold), new, d)
            for k in range(classes):
                own, at = leaves[tree, 1 + k], k * _BLOCK
                for vector in (a, b, c, d):
                    so_far = load(counts, at)
                    store(counts, at, where(vector < own, so_far + 1, so_far))
                    at += BYTES
                a, b, c, d = a - own, b - own, c - own, d - own  # counted leaves wrap round, out of reach
        for k in range(classes):
            copy(votes, k * pixels + start, counts, k * _BLOCK, size)

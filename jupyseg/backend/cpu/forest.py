"""A forest's votes on every pixel.

No pixel walks a tree. A leaf is a mask with a bit for each of 512 pixels, and every split in turn moves the bits that
are above its threshold to a new leaf. Features are masks too: one for each value of either half of their byte.
"""

import numpy as np

from ..pool import over_bands
from .jit import compiled, inner
from .simd import BYTES, copy, exchanged, get, load, minimum, prefetch, repeat, scratch, store

_BLOCK = 8 * BYTES  # pixels
_MASK = BYTES // 8  # words
_LEVELS = 17 * _MASK  # the masks of half a byte: where it is at least 0, 1, ..., 16
# In words: the eight masks of a byte's bits, each leaf's mask, and then eight for each class's count.
_LEAVES, _COUNTS = 8 * _MASK, (8 + 256) * _MASK


def forest_votes(features: np.ndarray, splits: np.ndarray, starts: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """Count the trees that choose each class, for (features, ...) uint8: (classes, ...) uint8.

    `splits` is int32 rows of (feature, threshold, leaf, new leaf); tree t has rows
    `starts[t]:starts[t + 1]`. Its pixels begin in leaf `leaves[t, 0]`, and the `leaves[t, 1 + k]` leaves
    that choose class k are numbered after those of the classes before it.
    """
    flat = features.reshape(len(features), -1)
    votes = np.empty((leaves.shape[1] - 1, flat.shape[1]), np.uint8)
    used, tables = np.flatnonzero(np.bincount(splits[:, 0])), map(np.ascontiguousarray, (splits, starts, leaves))
    forest = used, *tables, len(leaves).bit_length()

    def band(first: int, last: int) -> None:
        masks = scratch(_COUNTS + 8 * _MASK * len(votes) + 2 * _LEVELS * len(flat), np.int64, clear=False)
        _votes(flat.reshape(-1), *forest, masks, masks.view(np.uint8), votes, first, last)

    over_bands(band, flat.shape[1], 80_000_000 // (len(splits) + 600), each=2)
    return votes.reshape(-1, *features.shape[1:])


@compiled
def _votes(
    features: np.ndarray,
    used: np.ndarray,
    splits: np.ndarray,
    starts: np.ndarray,
    leaves: np.ndarray,
    digits: int,
    masks: np.ndarray,
    as_bytes: np.ndarray,
    votes: np.ndarray,
    first: int,
    last: int,
) -> None:
    classes, pixels, none, every = len(votes), votes.shape[1], repeat(np.int64(0)), repeat(np.int64(-1))
    levels = _COUNTS + 8 * _MASK * classes
    for start in range(first, last, _BLOCK):
        size = minimum(_BLOCK, last - start)
        for index in range(len(used)):
            source = get(used, index) * pixels + start
            for at in range(source + _BLOCK, source + 2 * _BLOCK, BYTES):
                prefetch(features, at)
            if size == _BLOCK:
                _transpose(features, source, masks)
            else:
                copy(as_bytes, 0, features, source, size)
                _transpose(as_bytes, np.int64(0), masks)
            for half in range(2):
                bits, to = half * 4 * _MASK, levels + (2 * get(used, index) + half) * _LEVELS
                a, b = load(masks, bits), load(masks, bits + _MASK)
                c, d = load(masks, bits + 2 * _MASK), load(masks, bits + 3 * _MASK)
                reached = every
                for passed in (c | d, d, c & d, none):  # the upper two bits are at least 1, 2, 3 and 4
                    store(masks, to, reached)
                    store(masks, to + _MASK, passed | (reached & (a | b)))
                    store(masks, to + 2 * _MASK, passed | (reached & b))
                    store(masks, to + 3 * _MASK, passed | (reached & a & b))
                    reached, to = passed, to + 4 * _MASK
                store(masks, to, none)
        for at in range(_COUNTS, levels, _MASK):
            store(masks, at, none)
        for tree in range(len(leaves)):
            layout, leaf = tree * (classes + 1), 0
            store(masks, _LEAVES + (get(leaves, layout) & 255) * _MASK, every)
            for split in range(4 * get(starts, tree), 4 * get(starts, tree + 1), 4):
                at, threshold = levels + 2 * _LEVELS * get(splits, split), get(splits, split + 1)
                high, old = at + _LEVELS + (threshold >> 4 & 15) * _MASK, (get(splits, split + 2) & 255) * _MASK
                above = load(masks, high + _MASK) | (load(masks, high) & load(masks, at + (threshold % 16 + 1) * _MASK))
                own = load(masks, _LEAVES + old)
                store(masks, _LEAVES + old, own ^ (own & above))
                store(masks, _LEAVES + (get(splits, split + 3) & 255) * _MASK, own & above)
            for k in range(classes):
                carry = none
                for _ in range(get(leaves, layout + 1 + k) & 255):
                    carry, leaf = carry | load(masks, _LEAVES + (leaf & 255) * _MASK), leaf + 1
                for at in range(_COUNTS + 8 * k * _MASK, _COUNTS + (8 * k + digits) * _MASK, _MASK):
                    digit = load(masks, at)
                    store(masks, at, digit ^ carry)
                    carry = digit & carry
        for k in range(classes):
            _transpose(as_bytes, 8 * _COUNTS + k * _BLOCK, masks)
            copy(votes, k * pixels + start, as_bytes, 0, size)


@inner
def _transpose(source: np.ndarray, first: int, masks: np.ndarray) -> None:
    """Turn eight vectors of bytes into a mask for each of their bits, or back (Warren, Hacker's Delight, 7-3)."""
    a, e = exchanged(load(source, first), load(source, first + 4 * BYTES), 4)
    b, f = exchanged(load(source, first + BYTES), load(source, first + 5 * BYTES), 4)
    c, g = exchanged(load(source, first + 2 * BYTES), load(source, first + 6 * BYTES), 4)
    d, h = exchanged(load(source, first + 3 * BYTES), load(source, first + 7 * BYTES), 4)
    (a, c), (b, d), (e, g), (f, h) = exchanged(a, c, 2), exchanged(b, d, 2), exchanged(e, g, 2), exchanged(f, h, 2)
    for at in range(0, 8 * _MASK, 2 * _MASK):
        lower, upper = exchanged(a, b, 1)
        store(masks, at, lower)
        store(masks, at + _MASK, upper)
        a, b, c, d, e, f = c, d, e, f, g, h

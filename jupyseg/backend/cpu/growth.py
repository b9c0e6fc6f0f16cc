"""Growing decision trees on byte features, with splits chosen from histograms. Always on the CPU.

Every random choice is a hash of a pixel's position or of a node's path. A new stroke therefore adds
samples to the same trees, and neither stroke order nor thread count can matter.
"""

import numpy as np

from ..pool import over_bands
from .jit import compiled, inner
from .simd import FLOATS, copy, get, lanes, load, maximum, minimum, put, repeat, running_sums, store

_BINS = FLOATS  # over a node's own range of values, so deep nodes see single levels
_CLEAN = 1.96  # a split that divides no class has purity 2
_BEGIN, _END, _PATH, _CLASS, _NUMBER, _FIELDS = range(6)  # of a leaf: its range in `members`, and its path's hash


def grow_trees(
    samples: np.ndarray,
    labels: np.ndarray,
    keys: np.ndarray,
    *,
    trees: int,
    leaves: int,
    bag: int,
    tries: int,
    plain: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Grow trees on (features, n) uint8 samples with uint8 labels 0..K-1 and uint32 hash keys.

    Each tree sees about `bag` samples a class, with classes weighted equally, tries `tries` features a
    node, and splits its most mixed leaf until it has `leaves`. With `plain`, three trees in four begin with
    the first feature if it alone parts the classes cleanly. Returns what `forest_votes` takes.
    """
    sizes = np.bincount(labels)
    classes = len(sizes)
    limits = (np.minimum(bag / sizes, np.where(sizes < 16, 1, 0.632)) * 2.0**32).astype(np.int64)[labels]
    splits = np.zeros((trees, leaves, 4), np.int32)
    layout = np.zeros((trees, classes + 1), np.int32)

    def band(first: int, last: int) -> None:
        members, nodes = np.empty((3, len(labels)), np.int32), np.empty(leaves * _FIELDS, np.int64)
        counts, tallies = np.zeros(_BINS * classes, np.int32), np.zeros(classes + _BINS + leaves, np.float32)
        _grow(samples, labels, keys, limits, tries, plain, members, nodes, counts, tallies, splits, layout, first, last)

    over_bands(band, trees, 8)
    used = layout[:, 1:].sum(axis=1) - 1
    starts = np.concatenate([[0], np.cumsum(used)])
    return splits[np.arange(leaves) < used[:, None]], starts, layout


@inner
def _mix(value: int) -> int:
    """Wellons's 32-bit integer hash."""
    value = ((value ^ (value >> 16)) * 0x7FEB352D) & 0xFFFFFFFF
    value = ((value ^ (value >> 15)) * 0x846CA68B) & 0xFFFFFFFF
    return value ^ (value >> 16)


@compiled
def _grow(
    samples: np.ndarray,
    labels: np.ndarray,
    keys: np.ndarray,
    limits: np.ndarray,
    tries: int,
    plain: bool,
    members: np.ndarray,
    nodes: np.ndarray,
    counts: np.ndarray,
    tallies: np.ndarray,
    splits: np.ndarray,
    layout: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Some trees in one call, since each return to Python would wait for the other thread to let go of the GIL.

    `members` has two rows to spare. `counts` has `_BINS` for each class, and is left all 0. `tallies` holds each
    class's weight, the purity of a cut after each bin, and how mixed each leaf is.
    """
    (features, n), leaves, classes = samples.shape, splits.shape[1], layout.shape[1] - 1
    mixtures = classes + _BINS
    for tree in range(first, last):
        salt, size, used = _mix(tree + 1), 0, 1
        for k in range(classes):
            put(tallies, k, 0)
        for i in range(n):
            put(members, size, i)
            size += _mix(get(keys, i) ^ salt) < get(limits, i)
        for i in range(size):
            k = get(labels, get(members, i))
            put(tallies, k, get(tallies, k) + 1)
        for k in range(classes):
            put(tallies, k, 1 / maximum(int(get(tallies, k)), 1))
        _describe(labels, members, counts, tallies, classes, nodes, used - 1, used - 1, size, salt)

        while used < leaves:
            leaf = 0
            for other in range(used):
                if get(tallies, mixtures + other) > get(tallies, mixtures + leaf):
                    leaf = other
            if get(tallies, mixtures + leaf) <= 0:
                break
            begin, end = get(nodes, leaf * _FIELDS + _BEGIN), get(nodes, leaf * _FIELDS + _END)
            path, attempt = get(nodes, leaf * _FIELDS + _PATH), -int(plain & (tree & 3 > 0) & (used == 1))
            for i in range(begin, end):
                put(members, 2 * n + i, get(labels, get(members, i)) * _BINS)
            best, chosen, threshold, tried = np.float32(0), -1, 0, 0
            while tried < tries and attempt < tries + features:
                # A constant feature is no try; in the end, every feature is looked at.
                feature = (_mix(path + attempt) if attempt < tries else path + attempt) % features * (attempt >= 0)
                purity, cut = _best_cut(samples, feature, labels, members, begin, end, counts, tallies)
                attempt += 1
                if attempt == 0 and purity <= _CLEAN:
                    continue
                tried += tries if attempt == 0 else purity > 0
                if purity > best:
                    best, chosen, threshold = purity, feature, cut
            if chosen < 0:
                put(tallies, mixtures + leaf, 0)
                continue

            stay, leave, low, high = begin, n, 0, 255
            for i in range(begin, end):
                member = get(members, i)
                value = get(samples, chosen * n + member)
                moves = value > threshold
                put(members, stay, member)
                put(members, leave, member)
                stay, leave = stay + 1 - moves, leave + moves
                low, high = maximum(low, value * (1 - moves)), minimum(high, value + 255 * (1 - moves))
            copy(members, stay, members, n, end - stay)
            # Anywhere in the gap between the two sides: the trees then disagree about values that no stroke has.
            split = (tree * leaves + used - 1) * 4
            put(splits, split, chosen)
            put(splits, split + 1, low + _mix(path ^ 0x51) % (high - low))
            put(splits, split + 2, leaf)
            put(splits, split + 3, used)
            _describe(labels, members, counts, tallies, classes, nodes, leaf, begin, stay, _mix(path ^ 0xA3A3A3))
            _describe(labels, members, counts, tallies, classes, nodes, used, stay, end, _mix(path ^ 0x5C5C5C5C))
            used += 1

        number, row = 0, tree * (classes + 1)
        for k in range(classes):
            for leaf in range(0, used * _FIELDS, _FIELDS):
                if get(nodes, leaf + _CLASS) == k:
                    put(nodes, leaf + _NUMBER, number)
                    put(layout, row + 1 + k, get(layout, row + 1 + k) + 1)
                    number += 1
        put(layout, row, get(nodes, _NUMBER))
        for at in range(tree * leaves * 4, (tree * leaves + used - 1) * 4):
            if at & 2:
                put(splits, at, get(nodes, get(splits, at) * _FIELDS + _NUMBER))


@inner
def _best_cut(
    samples: np.ndarray,
    feature: int,
    labels: np.ndarray,
    members: np.ndarray,
    begin: int,
    end: int,
    counts: np.ndarray,
    tallies: np.ndarray,
) -> tuple[np.float32, int]:
    """The Gini purity (Santner, equation 3.3) and the threshold of the best split by a feature; 0 if it is constant."""
    n, classes, low, high = len(labels), len(counts) // _BINS, 255, 0
    for i in range(begin, end):
        value = get(samples, feature * n + get(members, i))
        put(members, n + i, value)
        low, high = minimum(low, value), maximum(high, value)
    if low == high:
        return np.float32(0), 0
    scale = (_BINS << 16) // (high - low + 1)
    for i in range(begin, end):
        at = get(members, 2 * n + i) + ((get(members, n + i) - low) * scale >> 16)
        put(counts, at, get(counts, at) + 1)
    left = right = left_squares = right_squares = repeat(np.float32(1e-12))
    for k in range(classes):
        if lanes(load(counts, k * _BINS) > 0) == 0:  # few classes meet in a deep node
            continue
        sums, total = running_sums(load(counts, k * _BINS))
        store(counts, k * _BINS, repeat(np.int32(0)))
        below, above = sums * get(tallies, k), (sums - total) * -get(tallies, k)
        left, left_squares = left + below, left_squares + below * below
        right, right_squares = right + above, right_squares + above * above
    store(tallies, classes, left_squares / left + right_squares / right)
    best, chosen = np.float32(0), 0
    for level in range((high - low) * scale >> 16):
        if get(tallies, classes + level) > best:
            best, chosen = get(tallies, classes + level), level
    return best, low + (((chosen + 1) << 16) - 1) // scale


@inner
def _describe(
    labels: np.ndarray,
    members: np.ndarray,
    counts: np.ndarray,
    tallies: np.ndarray,
    classes: int,
    nodes: np.ndarray,
    leaf: int,
    begin: int,
    end: int,
    path: int,
) -> None:
    """Fill a leaf's fields, and its mixture: the weight of the classes other than its own."""
    for i in range(begin, end):
        put(counts, get(labels, get(members, i)), get(counts, get(labels, get(members, i))) + 1)
    top, most, rest = 0, np.float32(0), 0.0
    for k in range(classes):
        total = np.float32(get(counts, k)) * get(tallies, k)
        put(counts, k, 0)
        if total > most:
            top, most, total = k, total, most
        rest += total
    put(tallies, classes + _BINS + leaf, rest)
    put(nodes, leaf * _FIELDS + _BEGIN, begin)
    put(nodes, leaf * _FIELDS + _END, end)
    put(nodes, leaf * _FIELDS + _PATH, path)
    put(nodes, leaf * _FIELDS + _CLASS, top)

"""Growing decision trees on byte features, with splits chosen from histograms. Always on the CPU.

Every random choice is a hash of a pixel's position or of a node's path. A new stroke therefore adds
samples to the same trees, and neither stroke order nor thread count can matter.
"""

import numpy as np

from ..pool import over_bands
from .jit import compiled

_BINS = 16  # over a node's own range of values, so deep nodes see single levels
_CLEAN = 1.96  # a split that divides no class has purity 2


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
        members, values = np.empty((2, len(labels)), np.uint32), np.empty(len(labels), np.uint8)
        nodes, mixture = np.empty((leaves, 5), np.int64), np.empty(leaves, np.float32)
        counts, tallies = np.empty((_BINS, classes), np.int32), np.empty((3, classes), np.float32)
        work = members[0], members[1], values, nodes, mixture, counts, tallies
        _grow_each(samples, labels, keys, limits, tries, plain, work, splits, layout, first, last)

    over_bands(band, trees, 8)
    used = layout[:, 1:].sum(axis=1) - 1
    starts = np.concatenate([[0], np.cumsum(used)])
    return splits[np.arange(leaves) < used[:, None]], starts, layout


@compiled
def _mix(value: int) -> int:
    """Wellons's 32-bit integer hash."""
    value = ((value ^ (value >> 16)) * 0x7FEB352D) & 0xFFFFFFFF
    value = ((value ^ (value >> 15)) * 0x846CA68B) & 0xFFFFFFFF
    return value ^ (value >> 16)


@compiled
def _grow_each(
    samples: np.ndarray,
    labels: np.ndarray,
    keys: np.ndarray,
    limits: np.ndarray,
    tries: int,
    plain: bool,
    work: tuple[np.ndarray, ...],
    splits: np.ndarray,
    layout: np.ndarray,
    first: int,
    last: int,
) -> None:
    # In one call, since each return to Python would wait for the other thread to let go of the GIL.
    for tree in range(first, last):
        _grow(samples, labels, keys, limits, tree, tries, plain and tree % 4 > 0, work, splits[tree], layout[tree])


@compiled
def _grow(
    samples: np.ndarray,
    labels: np.ndarray,
    keys: np.ndarray,
    limits: np.ndarray,
    tree: int,
    tries: int,
    plain: bool,
    work: tuple[np.ndarray, ...],
    splits: np.ndarray,
    layout: np.ndarray,
) -> None:
    """One tree. A row of `nodes` is a leaf's range in `members`, its path's hash, its class and its number."""
    members, spare, values, nodes, mixture, counts, tallies = work
    features, classes = len(samples), counts.shape[1]
    weights, totals, below = tallies[0], tallies[1], tallies[2]
    salt, size = _mix(tree + 1), 0
    for k in range(classes):
        weights[k] = 0
    for i in range(len(labels)):
        members[size] = i
        size += _mix(np.int64(keys[i]) ^ salt) < limits[i]
    for i in range(size):
        weights[labels[members[i]]] += 1
    for k in range(classes):
        weights[k] = 1 / max(weights[k], 1)
    nodes[0, 0], nodes[0, 1], nodes[0, 2] = 0, size, salt
    mixture[0], used = _summarise(labels, members, weights, totals, nodes[0]), 1

    while used < len(nodes):
        leaf = 0
        for other in range(used):
            if mixture[other] > mixture[leaf]:
                leaf = other
        if mixture[leaf] <= 0:
            break
        begin, end, path = nodes[leaf, 0], nodes[leaf, 1], nodes[leaf, 2]
        own = members[begin:end]
        _summarise(labels, members, weights, totals, nodes[leaf])

        best, chosen, threshold, attempt, tried = np.float32(0), -1, 0, -int(plain and used == 1), 0
        while tried < tries and attempt < tries + features:
            # A constant feature is no try; in the end, every feature is looked at.
            feature = (_mix(path + attempt) if attempt < tries else path + attempt) % features if attempt >= 0 else 0
            attempt += 1
            row, low, high = samples[feature], 255, 0
            for i in range(len(own)):
                values[i] = row[own[i]]
            for i in range(len(own)):
                low, high = min(low, values[i]), max(high, values[i])
            if low == high:
                continue
            tried += 1
            scale = (_BINS << 16) // (high - low + 1)
            for level in range(_BINS):
                for k in range(classes):
                    counts[level, k] = 0
            for i in range(len(own)):
                counts[np.uint64((values[i] - low) * scale >> 16), labels[own[i]]] += 1
            for k in range(classes):
                below[k] = 0
            for level in range((high - low) * scale >> 16):
                left = right = left_squares = right_squares = np.float32(1e-12)
                for k in range(classes):
                    below[k] += np.float32(counts[level, k]) * weights[k]
                    above = max(totals[k] - below[k], np.float32(0))
                    left, left_squares = left + below[k], left_squares + below[k] * below[k]
                    right, right_squares = right + above, right_squares + above * above
                purity = left_squares / left + right_squares / right  # Gini (Santner, equation 3.3)
                if purity > best:
                    best, chosen, threshold = purity, feature, low + (((level + 1) << 16) - 1) // scale
            if attempt == 0:
                if best > _CLEAN:
                    break
                best, chosen, tried = np.float32(0), -1, 0
        if chosen < 0:
            mixture[leaf] = 0
            continue

        row, stay, leave, low, high = samples[chosen], 0, 0, 0, 255
        for i in range(len(own)):
            member = own[i]
            value = int(row[member])
            moves = value > threshold
            own[stay] = spare[leave] = member
            stay, leave = stay + 1 - moves, leave + moves
            low, high = max(low, 0 if moves else value), min(high, value if moves else 255)
        for i in range(leave):
            own[stay + i] = spare[i]
        # Anywhere in the gap between the two sides: the trees then disagree about values that no stroke has.
        split = splits[used - 1]
        split[0], split[1], split[2], split[3] = chosen, low + _mix(path ^ 0x51) % (high - low), leaf, used
        nodes[leaf, 1], nodes[leaf, 2] = begin + stay, _mix(path ^ 0xA3A3A3)
        nodes[used, 0], nodes[used, 1], nodes[used, 2] = begin + stay, end, _mix(path ^ 0x5C5C5C5C)
        mixture[leaf] = _summarise(labels, members, weights, totals, nodes[leaf])
        mixture[used] = _summarise(labels, members, weights, totals, nodes[used])
        used += 1

    number = 0
    for k in range(classes):
        for leaf in range(used):
            if nodes[leaf, 3] == k:
                nodes[leaf, 4] = number
                number += 1
                layout[1 + k] += 1
    layout[0] = nodes[0, 4]
    for index in range(used - 1):
        splits[index, 2], splits[index, 3] = nodes[splits[index, 2], 4], nodes[splits[index, 3], 4]


@compiled
def _summarise(
    labels: np.ndarray, members: np.ndarray, weights: np.ndarray, totals: np.ndarray, node: np.ndarray
) -> float:
    """Fill `totals` with a leaf's weight by class, note its class, and return the weight of the others."""
    for k in range(len(totals)):
        totals[k] = 0
    for i in range(node[0], node[1]):
        totals[labels[members[i]]] += np.float32(1)
    top, rest = 0, 0.0
    for k in range(len(totals)):
        totals[k] *= weights[k]
        if totals[k] > totals[top]:
            top = k
    for k in range(len(totals)):
        rest += 0 if k == top else totals[k]
    node[3] = top
    return rest

"""Objects through slices that are too far apart to be seen from the side."""

import numpy as np
from scipy.sparse import coo_array, csgraph

_OVERLAP = 0.5  # of the smaller one


def stacked(numbers: np.ndarray) -> np.ndarray:
    """Join the flat objects of neighbouring slices that are each other's largest overlap. Their numbers all differ."""
    sizes, both = np.bincount(numbers.ravel()), (numbers[:-1] > 0) & (numbers[1:] > 0)
    pairs, overlaps = np.unique(numbers[:-1][both].astype(np.int64) << 32 | numbers[1:][both], return_counts=True)
    ends = np.array([pairs >> 32, pairs & 0xFFFFFFFF], np.int32)
    linked = overlaps >= _OVERLAP * sizes[ends].min(axis=0)
    for own in ends:
        largest, order = np.zeros(len(sizes), int), np.argsort(overlaps, kind="stable")
        largest[own[order]] = order
        linked &= largest[own] == np.arange(len(own))
    graph = coo_array((np.ones(linked.sum()), ends[:, linked]), shape=(len(sizes),) * 2)
    return csgraph.connected_components(graph, directed=False)[1].astype(np.int32).take(numbers)

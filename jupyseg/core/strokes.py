"""Which marks touch each other. The work grows with the marks, and not with the image."""

import numpy as np

from .marks import Marks

_WITHIN = (0, 0, 1), (0, 1, -1), (0, 1, 0), (0, 1, 1)  # the neighbours in a slice that follow a pixel


def places_in(marks: Marks, positions: np.ndarray) -> np.ndarray:
    """The index among `marks` of each flat position, or -1 where there is no mark."""
    if not len(marks):
        return np.full(len(positions), -1)
    at = np.minimum(np.searchsorted(marks.positions, positions), len(marks) - 1)
    return np.where(marks.positions[at] == positions, at, -1)


def touching(one: Marks, other: Marks, deep: bool = True) -> np.ndarray:
    """(2, pairs): the indices of marks of `one` and of `other` that share a side or, within a slice, a corner."""
    return np.hstack([_followed(one, other, deep), _followed(other, one, deep)[::-1]])


def stroke_numbers(marks: Marks, deep: bool = True) -> np.ndarray:
    """For each mark, the number from 0 of its stroke: the marks of one value that hang together."""
    from scipy.sparse import coo_array, csgraph

    pairs = _followed(marks, marks, deep)
    pairs = pairs[:, marks.values[pairs[0]] == marks.values[pairs[1]]].astype(np.int32)
    graph = coo_array((np.ones(pairs.shape[1], bool), pairs), shape=(len(marks),) * 2)
    return csgraph.connected_components(graph, directed=False)[1] if len(marks) else np.empty(0, np.int32)


def _followed(one: Marks, other: Marks, deep: bool) -> np.ndarray:
    (_, y, x), (slices, rows, cols), pairs = one.coordinates(), one.extent, []
    for dz, dy, dx in (*_WITHIN, *[(1, 0, 0)] * (deep and slices > 1)):
        at = places_in(other, one.positions + (dz * rows + dy) * cols + dx)
        found = np.flatnonzero((at >= 0) & (y + dy < rows) & (x + dx >= 0) & (x + dx < cols))
        pairs.append(np.array([found, at[found]]))
    return np.hstack(pairs)

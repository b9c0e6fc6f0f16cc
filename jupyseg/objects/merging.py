"""Which neighbouring hills of a relief are one object.

The whole line between two hills decides, not its highest point: a long seam between rods or grains has weak spots.
"""

import numpy as np

from ..backend.cpu.jit import compiled


def merged(
    hills: np.ndarray, peaks: np.ndarray, depth: np.ndarray, seams: np.ndarray, least: float, linked: bool
) -> np.ndarray:
    """For each number of `hills`, the lowest number in its object. `peaks` are their heights, which never rise.

    Two are one if their line's mean `depth`, as a share of the lower peak, less half its `seams`, is above `least`.
    In each round, every pair that are each other's best choice merge.
    """
    owners = np.arange(len(peaks))
    none = np.empty((0, 2), np.int64), np.empty((0, 2), np.float32)
    count = _lines(hills, depth, seams, linked, *none)
    ends, values = np.empty((count, 2), np.int64), np.empty((count, 2), np.float32)
    _lines(hills, depth, seams, linked, ends, values)
    sums, ends = np.vstack([np.ones(count), values.T]), ends.T
    while sums.size:
        pairs, line = np.unique(ends.min(axis=0) << 32 | ends.max(axis=0), return_inverse=True)
        ends, sums = np.array([pairs >> 32, pairs & 0xFFFFFFFF]), np.array([np.bincount(line, own) for own in sums])
        scores = (sums[1] / peaks[ends].min(axis=0) - sums[2] / 2) / sums[0]
        order = np.argsort(scores, kind="stable")
        if not len(order := order[scores[order] > least]):
            break
        best = np.full(len(peaks), -1)
        best[ends[:, order].T.ravel()] = order.repeat(2)
        higher, lower = ends[:, order[(best[ends[:, order]] == order).all(axis=0)]]
        step = np.arange(len(peaks))
        step[lower] = higher
        owners, ends = step[owners], step[ends]
        apart = ends[0] != ends[1]
        ends, sums = ends[:, apart], sums[:, apart]
    return owners


@compiled
def _lines(
    hills: np.ndarray, depth: np.ndarray, seams: np.ndarray, linked: bool, ends: np.ndarray, values: np.ndarray
) -> int:
    """Count the faces between two hills, and list as many as there is room for."""
    count, (slices, rows, cols) = 0, hills.shape
    for z in range(slices):
        for y in range(rows):
            for x in range(cols):
                own = hills[z, y, x]
                if own:
                    next_z = min(z + linked, slices - 1)
                    for at in ((z, y, min(x + 1, cols - 1)), (z, min(y + 1, rows - 1), x), (next_z, y, x)):
                        if hills[at] and hills[at] != own:
                            if count < len(ends):
                                ends[count, 0], ends[count, 1] = own, hills[at]
                                values[count, 0] = min(depth[z, y, x], depth[at])
                                values[count, 1] = max(seams[z, y, x], seams[at])
                            count += 1
    return count

"""The numbers that both forms of a kernel start from.

Numba's cache does not notice edits to this file: touch the kernels' files after changing a constant.
"""

from functools import lru_cache

import numpy as np

BALANCE = 0.7
"""The primal step over the dual one in the Potts and Pock steps; any value converges."""
BLOCK, BLOCK_STEP = 8, 4
"""The side of the blocks that are matched between two frames, and the pixels from one to the next."""
PENALTY = 1.5
"""Split Bregman's β; any value converges."""
TIE = 1e-6
"""A sample of a binary pattern this close to the centre equals it, however the interpolation rounded."""
UNIT = 2.0**24
"""n·log(n) is held as a whole number of 1 / UNIT."""
_XYZ = np.array([[0.412453, 0.35758, 0.180423], [0.212671, 0.71516, 0.072169], [0.019334, 0.119193, 0.950227]])
XYZ = (_XYZ / _XYZ.sum(axis=1, keepdims=True)).astype(np.float32)
"""Linear sRGB to CIE XYZ, with each row divided by its share of the D65 white point."""


def cost_gain(scale: float, shares: int) -> np.float32:
    """Each label pays for half a boundary, so the costs double; one share of two pays for all of it."""
    return np.float32(scale * (2 if shares > 1 else 1))


@lru_cache(256)
def byte_scale(low: float, high: float, root: bool) -> tuple[np.float32, np.float32]:
    """The value, or signed square root, that becomes byte 0, and the bytes to a unit of it."""
    ends = np.array([low, high], np.float32)
    start, stop = np.sign(ends) * np.sqrt(np.abs(ends)) if root else ends
    return start, np.float32(255) / (stop - start)


def circle(points: int, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """(2, points) twice, along rows and cols: the pixel before each point, and the share of the way to the next."""
    angles = 2 * np.pi * np.arange(points) / points
    corners, shares = np.divmod((radius * np.stack([-np.sin(angles), np.cos(angles)])).round(5), 1)
    return corners.astype(np.int64), shares.astype(np.float32)


def pair_tables(side: int) -> tuple[int, np.ndarray, np.ndarray]:
    """The pairs of neighbours in a square; n·log(n) for each count; and what one more pair adds to Σ n·log(n) and Σ n².

    The last is (count, on the diagonal, 2): a pair enters two cells of the matrix, or one on its diagonal twice.
    """
    pairs = 2 * (side - 1) * (2 * side - 1)
    counts = np.arange(2 * pairs + 3)
    logs = np.rint(counts * np.log(np.maximum(counts, 1)) * UNIT).astype(np.int64)
    sums = np.stack([logs, counts**2], axis=1)
    return pairs, logs, np.stack([2 * np.diff(sums[: pairs + 2], axis=0), np.diff(sums[::2], axis=0)], axis=1)

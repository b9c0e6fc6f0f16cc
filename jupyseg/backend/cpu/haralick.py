"""Haralick's 13 texture measures (1973) at every pixel.

The co-occurrence matrix slides along each row, one column of pairs in and one out. Its entropy and second moment
change with it, in whole numbers, so nothing drifts and no pixel looks at the whole matrix.
"""

import numpy as np

from ..pool import over_bands
from ..tables import UNIT, pair_tables
from .jit import compiled


def haralick(grey: np.ndarray, levels: int, side: int) -> np.ndarray:
    """(13, slices, rows, cols) float32 for uint8 levels, reflected at the borders (Santner, equations 2.11 to 2.25).

    The matrix holds, both ways round, each pair of neighbours along rows, cols and diagonals within the odd `side`.
    """
    halo = side // 2
    padded = np.pad(grey, ((0, 0), (halo, halo), (halo, halo)), "symmetric")
    pairs, logs, gains = pair_tables(side)
    out = np.empty((13, *grey.shape), np.float32)

    def band(first: int, last: int) -> None:
        matrix, margins = np.empty(levels * levels, np.uint32), np.empty((3, 2 * levels), np.uint32)
        _measures(padded, levels, side, pairs, logs, gains, matrix, margins, out, first, last)

    over_bands(band, len(grey) * grey.shape[1], 2_000 // grey.shape[2])
    return out


@compiled
def _measures(
    padded: np.ndarray,
    levels: int,
    side: int,
    pairs: int,
    logs: np.ndarray,
    gains: np.ndarray,
    matrix: np.ndarray,
    margins: np.ndarray,
    out: np.ndarray,
    first: int,
    last: int,
) -> None:
    _, _, rows, cols = out.shape
    for index in range(first, last):
        z, y = index // rows, index % rows
        window, entropy, squares = padded[z, y : y + side], 0, 0
        for i in range(len(matrix)):
            matrix[i] = 0
        for i in range(2 * levels):
            margins[0, i] = margins[1, i] = margins[2, i] = 0
        for x in range(cols + side - 1):
            if x >= side:
                more, further = _count(window, x - side, x - side + 1, -1, levels, gains, matrix, margins)
                entropy, squares = entropy + more, squares + further
            more, further = _count(window, x, x - 1, 1, levels, gains, matrix, margins)
            entropy, squares = entropy + more, squares + further
            if x >= side - 1:
                _summarise(margins, levels, pairs, logs, entropy, squares, out[:, z, y, x - side + 1])


@compiled
def _count(
    window: np.ndarray,
    column: int,
    beside: int,
    sign: int,
    levels: int,
    gains: np.ndarray,
    matrix: np.ndarray,
    margins: np.ndarray,
) -> tuple[int, int]:
    """Add or take away the pairs within a column, and between it and the one `beside` it, if that is not -1."""
    side, entropy, squares = len(window), 0, 0
    for way in range(4 if beside >= 0 else 1):
        other, shift = (column, 1) if way == 0 else (beside, way - 2)
        for y in range(max(0, -shift), side - max(0, shift)):
            a = np.int64(window[np.uint64(y), np.uint64(column)])
            b = np.int64(window[np.uint64(y + shift), np.uint64(other)])
            low, high = min(a, b), max(a, b)
            cell = np.uint64(low * levels + high)
            before = np.int64(matrix[cell])
            matrix[cell] = before + sign
            fewer, diagonal = np.uint64(before + min(sign, 0)), np.uint64(a == b)
            entropy, squares = entropy + gains[fewer, diagonal, 0], squares + gains[fewer, diagonal, 1]
            margins[0, np.uint64(a)] += sign
            margins[0, np.uint64(b)] += sign
            margins[1, np.uint64(a + b)] += sign
            margins[2, np.uint64(high - low)] += sign
    return sign * entropy, sign * squares


@compiled
def _moments(counts: np.ndarray, total: int, logs: np.ndarray) -> tuple[float, float, float]:
    """The mean, variance and entropy of a histogram."""
    first = second = entropy = 0
    for level in range(len(counts)):
        count = counts[level]
        first, second, entropy = first + level * count, second + level * level * count, entropy + logs[count]
    return first / total, (second * total - first * first) / total**2, (logs[total] - entropy) / (UNIT * total)


@compiled
def _summarise(
    margins: np.ndarray, levels: int, pairs: int, logs: np.ndarray, entropy: int, squares: int, out: np.ndarray
) -> None:
    _, variance, marginal = _moments(margins[0, :levels], 2 * pairs, logs)
    sum_mean, sum_variance, sum_entropy = _moments(margins[1], pairs, logs)
    difference_mean, difference_variance, difference_entropy = _moments(margins[2, :levels], pairs, logs)
    contrast, joint = difference_variance + difference_mean**2, (logs[2 * pairs] - entropy) / (UNIT * 2 * pairs)
    homogeneity = np.float32(0)
    for level in range(levels):
        if margins[2, level]:
            homogeneity += np.float32(margins[2, level]) / np.float32(1 + level * level)
    # The matrix is symmetric, so HXY1 and HXY2 are both twice the marginal entropy.
    information = max(2 * marginal - joint, 0.0)
    out[0], out[1] = squares / (2 * pairs) ** 2, contrast
    out[2] = 1 - contrast / (2 * variance) if variance > 0 else 1
    out[3], out[4] = variance, homogeneity / pairs
    out[5], out[6], out[7] = sum_mean + 2, sum_variance, sum_entropy  # levels count from 1 in equation 2.16
    out[8], out[9], out[10] = joint, difference_variance, difference_entropy
    out[11] = -information / marginal if variance > 0 else 0
    out[12] = np.sqrt(1 - np.exp(-2 * information))

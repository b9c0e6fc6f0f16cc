"""The histogram of a square around every pixel, from integral images (Viola and Jones, 2004)."""

import numpy as np

from ..pool import over_bands
from .jit import compiled


def histograms(codes: np.ndarray, mass: np.ndarray, bins: int, sides: tuple[int, ...]) -> np.ndarray:
    """For each odd side, each bin's mean `mass` over the square: (sides, bins, slices, rows, cols) float32.

    `codes` and `mass` are (slices, rows, cols) uint8, reflected at the borders. Sums are whole numbers, so a pixel's
    values do not depend on where its window began.
    """
    halo = max(sides) // 2
    codes, mass = (np.pad(plane, ((0, 0), (halo, halo), (halo, halo)), "symmetric") for plane in (codes, mass))
    slices, rows, cols = codes.shape
    out = np.empty((len(sides), bins, slices, rows - 2 * halo, cols - 2 * halo), np.float32)

    def band(first: int, last: int) -> None:
        integral, line = np.zeros((rows + 1, cols + 1), np.uint32), np.empty(cols, np.uint32)
        _histograms(codes, mass, np.array(sides), halo, integral, line, out, first, last)

    over_bands(band, bins, 300_000 // codes.size)
    return out


@compiled
def _histograms(
    codes: np.ndarray,
    mass: np.ndarray,
    sides: np.ndarray,
    halo: int,
    integral: np.ndarray,
    line: np.ndarray,
    out: np.ndarray,
    first: int,
    last: int,
) -> None:
    slices, rows, cols = codes.shape
    for index in range(first * slices, last * slices):
        own, z = np.uint8(index // slices), index % slices
        for y in range(rows):
            code, weight, above, sums = codes[z, y], mass[z, y], integral[y, 1:], integral[y + 1, 1:]
            for x in range(cols):
                line[x] = weight[x] * np.uint8(code[x] == own)
            total = np.uint32(0)
            for x in range(cols):
                total = np.uint32(total + line[x])
                sums[x] = above[x] + total  # may wrap round, which the differences undo
        for number, side in enumerate(sides):
            skip, share = halo - side // 2, np.float32(1 / (side * side))
            for y in range(rows - 2 * halo):
                top, bottom, row = integral[y + skip, skip:], integral[y + skip + side, skip:], out[number, own, z, y]
                top_right, bottom_right = top[side:], bottom[side:]
                for x in range(len(row)):
                    row[x] = np.float32(np.int32(bottom_right[x] - bottom[x] - top_right[x] + top[x])) * share

"""Rotation-invariant uniform local binary patterns (Ojala, Pietikäinen and Mäenpää, 2002)."""

from math import ceil

import numpy as np

from ..pool import over_bands
from ..tables import TIE, circle
from .jit import compiled
from .simd import FLOATS, load, repeat, store, where


def binary_patterns(gray: np.ndarray, points: int, radius: float) -> np.ndarray:
    """The uint8 pattern of each pixel of (slices, rows, cols) float32, reflected at the borders.

    It is the number of the circle's `points` that are at least as bright as its centre if those form one arc, and
    `points + 1` if not (Santner, equations 2.26 to 2.29).
    """
    halo = ceil(radius) + 1
    padded = np.pad(gray, ((0, 0), (halo, halo), (halo, halo + FLOATS)), "symmetric")
    corners, shares = circle(points, radius)
    offsets = corners[0] * padded.shape[2] + corners[1]
    out = np.empty(gray.shape, np.uint8)

    def band(first: int, last: int) -> None:
        line = np.empty(padded.shape[2], np.float32)
        _patterns(padded, halo, offsets, shares, line, out, first, last)

    over_bands(band, len(gray) * gray.shape[1], 50_000 // gray.shape[2])
    return out


@compiled
def _patterns(
    padded: np.ndarray,
    halo: int,
    offsets: np.ndarray,
    shares: np.ndarray,
    line: np.ndarray,
    out: np.ndarray,
    first: int,
    last: int,
) -> None:
    _, rows, cols = out.shape
    _, height, pitch = padded.shape
    zero = repeat(np.float32(0))
    for index in range(first, last):
        z, y = index // rows, index % rows
        for x in range(0, cols, FLOATS):
            at = (z * height + y + halo) * pitch + halo + x
            centre = load(padded, at) - TIE
            ones = changes = before = zero
            for point in range(len(offsets)):
                corner, down, across = at + offsets[point], shares[0, point], shares[1, point]
                top, bottom = load(padded, corner), load(padded, corner + pitch)
                top = top + (load(padded, corner + 1) - top) * across
                bottom = bottom + (load(padded, corner + pitch + 1) - bottom) * across
                bit = where(top + (bottom - top) * down > centre, 1, zero)
                if point:
                    changes = changes + (bit - before) * (bit - before)
                ones, before = ones + bit, bit
            # Round the circle the changes are even, so the last step cannot take two or fewer past two.
            store(line, x, where(changes > 2, len(offsets) + 1, ones))
        row = out[z, y]
        for x in range(cols):
            row[x] = np.int32(line[x])

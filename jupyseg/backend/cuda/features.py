"""The loops that features are made of."""

import numpy as np

from ..arrays import Array, array_module
from ..tables import TIE, UNIT, XYZ, byte_scale, circle, pair_tables
from .launch import kernel

_SAME = np.ones(1, np.float32)
_ONE_PASS = 49  # up to this many products a pixel, a second launch costs more than it saves
_RUN, _MOST_COUNTS = 16, 1 << 25  # Haralick: the pixels that a matrix slides over, and the cells of all matrices


def correlate(planes: Array, down: np.ndarray, across: np.ndarray) -> Array:
    xp = array_module(planes)
    if min(len(down), len(across)) > 1 and len(down) * len(across) > _ONE_PASS:
        return correlate(correlate(planes, down, _SAME), _SAME, across)
    out, taps = xp.empty(planes.shape, np.float32), (down, len(down), across, len(across))
    kernel(xp, "filters.cu", "correlate")(out.size, planes, *taps, *planes.shape[-2:], out.size, out)
    return out


def bends(planes: Array, gain: float, oriented: bool) -> Array:
    xp = array_module(planes)
    out = xp.empty((2 + 2 * oriented, *planes.shape), np.float32)
    kernel(xp, "filters.cu", "bends")(planes.size, planes, gain, oriented, *planes.shape[-2:], planes.size, out)
    return out


def to_lab(rgb: Array, out: Array) -> None:
    kernel(array_module(out), "filters.cu", "to_lab")(out.size // 3, rgb, XYZ, out.size // 3, out)


def quantise(planes: Array, low: float, high: float, root: bool, out: Array) -> None:
    scale = byte_scale(low, high, root)
    kernel(array_module(out), "filters.cu", "quantise")(out.size, planes, *scale, root, out.size, out)


def histograms(codes: Array, mass: Array, bins: int, sides: tuple[int, ...]) -> Array:
    xp, (_, rows, cols) = array_module(codes), codes.shape
    out, sums = xp.empty((len(sides), bins, *codes.shape), np.float32), xp.empty((bins, codes.size), np.uint16)
    down, across = kernel(xp, "histograms.cu", "sum_down"), kernel(xp, "histograms.cu", "mean_across")
    for side, means in zip(sides, out, strict=True):
        down(sums.size, codes, mass, side, rows, cols, codes.size, sums.size, sums)
        across(sums.size, sums, side, 1 / side**2, cols, sums.size, means)
    return out


def binary_patterns(gray: Array, points: int, radius: float) -> Array:
    xp = array_module(gray)
    out, pattern = xp.empty(gray.shape, np.uint8), (*circle(points, radius), points, TIE)
    kernel(xp, "lbp.cu", "binary_patterns")(out.size, gray, *pattern, *gray.shape[1:], out.size, out)
    return out


def haralick(grey: Array, levels: int, side: int) -> Array:
    xp, (slices, rows, cols), cells = array_module(grey), grey.shape, levels * (levels + 4)
    workers = min(slices * rows * -(-cols // _RUN), _MOST_COUNTS // cells)
    out, counts = xp.empty((13, *grey.shape), np.float32), xp.zeros((cells, workers), np.uint16)
    problem = grey, levels, side, *pair_tables(side), UNIT, *grey.shape
    kernel(xp, "haralick.cu", "haralick")(workers, *problem, _RUN, workers, counts, out, block=64)
    return out

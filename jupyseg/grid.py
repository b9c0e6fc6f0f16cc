"""Array operations that several stages share: blurs, and moving between pixels and coarser cells."""

from functools import lru_cache

import numpy as np

from .kernels import Array, array_module, loops
from .window import Extent, Window

PIXEL: Extent = (1, 1, 1)


def taps(*values: float) -> np.ndarray:
    return np.array(values, np.float32)


@lru_cache(64)
def gaussian(sigma: float) -> np.ndarray:
    """Taps out to three standard deviations."""
    radius = int(3 * sigma + 0.5)
    bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return (bell / bell.sum()).astype(np.float32)


def correlate(planes: Array, down: np.ndarray, across: np.ndarray) -> Array:
    """Filter each slice with separable taps, reflecting at the borders."""
    return loops(planes).correlate(array_module(planes).ascontiguousarray(planes), down, across)


def blur(planes: Array, sigma: float) -> Array:
    """A Gaussian blur within each slice."""
    return correlate(planes, gaussian(sigma), gaussian(sigma))


def binned(planes: Array, bins: int) -> Array:
    """The uint8 number of each value's bin, of `bins` equal ones over 0..1."""
    return array_module(planes).clip(planes * bins, 0, bins - 1).astype(np.uint8)


def cell_sums(planes: Array, cell: Extent) -> Array:
    """The float32 sum over each cell, of float32 or uint8 planes."""
    return loops(planes).shrink(array_module(planes).ascontiguousarray(planes), cell)


def cell_means(planes: Array, cell: Extent) -> Array:
    """The float32 mean over each cell, of float32 or uint8 planes."""
    sums = cell_sums(planes, cell)
    sums *= array_module(planes).asarray(_cell_shares(planes.shape[-3:], cell))
    return sums


@lru_cache(16)
def _cell_shares(extent: Extent, cell: Extent) -> np.ndarray:
    deep, high, wide = (np.minimum(c, n - np.arange(0, n, c)) for n, c in zip(extent, cell, strict=True))
    return (1 / (deep[:, None, None] * high[:, None] * wide)).astype(np.float32)


@lru_cache(256)
def positions(start: int, stop: int, cell: float, count: int, step: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Where pixels lie among the centres of `count` cells: the cell before each, and the share of the way on."""
    at = np.clip((np.arange(start, stop, step) + 0.5) / cell - 0.5, 0, count - 1)
    before = at.astype(np.int64)
    return before, (at - before).astype(np.float32)


def enlarge(
    planes: Array, cell: tuple[float, ...], window: Window, axes: tuple[int, ...] = (-3, -1, -2), step: int = 1
) -> Array:
    """Interpolate float32 values of cells linearly at the pixels of `window`; `step` strides rows and cols."""
    places = {}
    for axis in axes:
        stride = 1 if axis == -3 else step
        before, share = positions(window.start[axis], window.stop[axis], cell[axis], planes.shape[axis], stride)
        planes = planes[(..., slice(before[0], before[-1] + 2), *(slice(None),) * (-1 - axis))]
        places[axis] = before - before[0], share
    planes = array_module(planes).ascontiguousarray(planes)
    for axis, (before, share) in places.items():
        if len(before) != planes.shape[axis] or share.any() or before[-1] != len(before) - 1:
            planes = loops(planes).interpolate(planes, axis, before, share)
    return planes

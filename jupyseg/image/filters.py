"""Separable filters."""

from functools import lru_cache

import numpy as np

from ..backend.arrays import Array, array_module
from ..backend.dispatch import kernels_for


def taps(*values: float) -> np.ndarray:
    return np.array(values, np.float32)


SAME, SLOPE, BEND = taps(1), taps(-0.5, 0, 0.5), taps(1, -2, 1)
"""The identity, and the first and second differences."""


@lru_cache(64)
def gaussian(sigma: float) -> np.ndarray:
    """Taps out to three standard deviations."""
    radius = int(3 * sigma + 0.5)
    bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return (bell / bell.sum()).astype(np.float32)


def correlate(planes: Array, down: np.ndarray, across: np.ndarray) -> Array:
    """Filter each slice with separable taps, reflecting at the borders."""
    return kernels_for(planes).correlate(array_module(planes).ascontiguousarray(planes), down, across)


def blur(planes: Array, sigma: float) -> Array:
    """A Gaussian blur within each slice."""
    return correlate(planes, gaussian(sigma), gaussian(sigma))


def across_slices(planes: Array, taps: np.ndarray) -> Array:
    """Filter (planes, slices, rows, cols) across the slices: to `correlate`, those are the rows of one wide slice."""
    return correlate(planes.reshape(len(planes), 1, planes.shape[1], -1), taps, SAME).reshape(planes.shape)


def binned(planes: Array, bins: int) -> Array:
    """The uint8 number of each value's bin, of `bins` equal ones over 0..1."""
    return array_module(planes).clip(planes * bins, 0, bins - 1).astype(np.uint8)


def slope(planes: Array) -> Array:
    """(1, slices, rows, cols): the size of the gradient, over all the planes together."""
    xp = array_module(planes)
    squares = xp.square(correlate(planes, SLOPE, SAME)) + xp.square(correlate(planes, SAME, SLOPE))
    return xp.sqrt(squares.sum(axis=0, keepdims=True))

"""Holding marked pixels to their class."""

import numpy as np

from .jit import compiled
from .simd import get, put


def hold(costs: np.ndarray, positions: np.ndarray, numbers: np.ndarray, price: float) -> None:
    """At some flat `positions` of float32 (classes, ...) costs, write 0 for the uint8 class number, else `price`."""
    _hold(costs.reshape(len(costs), -1), np.ascontiguousarray(positions), numbers, float(price))


@compiled
def _hold(costs: np.ndarray, positions: np.ndarray, numbers: np.ndarray, price: float) -> None:
    classes, size = costs.shape
    for k in range(classes):
        for mark in range(len(positions)):
            put(costs, k * size + get(positions, mark), price * (get(numbers, mark) != k))

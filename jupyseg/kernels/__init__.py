"""The inner loops, and the way to the form of them that suits an array."""

from typing import Any

import numpy as np

Array = Any
"""A NumPy array, or one on the GPU."""


def array_module(array: Array) -> Any:
    """The module whose functions work on `array`."""
    return np


def loops(array: Array) -> Any:
    """The inner loops that work on `array`; `cpu` documents their signatures."""
    from . import cpu

    return cpu


def to_host(array: Array) -> np.ndarray:
    """`array` as NumPy."""
    return np.asarray(array)

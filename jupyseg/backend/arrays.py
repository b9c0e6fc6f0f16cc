"""NumPy and CuPy arrays: telling them apart, and moving between them."""

import sys
from typing import Any

import numpy as np

Array = Any
"""A NumPy array, or a CuPy one."""


def array_module(array: Array) -> Any:
    """The module whose functions work on `array`."""
    # A CuPy array exists only once CuPy is imported, so nothing is imported here.
    cupy = sys.modules.get("cupy")
    return cupy if cupy and isinstance(array, getattr(cupy, "ndarray", ())) else np


def is_gpu(xp: Any) -> bool:
    """Whether the arrays of module `xp` lie on the GPU."""
    return xp is not np


def to_host(array: Array) -> np.ndarray:
    """`array` as NumPy."""
    return array.get() if is_gpu(array_module(array)) else np.asarray(array)


def to_module(array: Array, xp: Any) -> Array:
    """`array` as one of module `xp`, copied only if it has to move."""
    if not is_gpu(xp):
        return to_host(array)
    return xp.asarray(array.astype(np.float64) if array.dtype == np.longdouble else array)

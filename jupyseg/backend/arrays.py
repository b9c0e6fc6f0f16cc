"""NumPy and CuPy arrays: telling them apart, and moving between them."""

import sys
from collections.abc import Sequence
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


def all_to_host(arrays: Sequence[Array]) -> list[np.ndarray]:
    """`to_host` of each, with one wait for the GPU."""
    there = [own for own in arrays if is_gpu(array_module(own))]
    if len(there) < 2:
        return list(map(to_host, arrays))
    xp = array_module(there[0])
    joined = xp.concatenate([xp.ascontiguousarray(own).reshape(-1).view(np.uint8) for own in there]).get()
    parts = iter(np.split(joined, np.cumsum([own.nbytes for own in there[:-1]])))

    def found(own: Array) -> np.ndarray:
        # A part may begin at any byte, and the CPU's kernels want aligned numbers.
        return np.require(next(parts).view(own.dtype), requirements="A").reshape(own.shape)

    return [found(own) if is_gpu(array_module(own)) else own for own in arrays]


def to_module(array: Array, xp: Any) -> Array:
    """`array` as one of module `xp`, copied only if it has to move."""
    if not is_gpu(xp):
        return to_host(array)
    return xp.asarray(array.astype(np.float64) if array.dtype == np.longdouble else array)

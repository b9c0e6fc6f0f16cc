"""The decorator that compiles every CPU kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import config, njit
from numba.core.codegen import get_host_cpu_features

FAST_MATH = ("contract", "nnan", "nsz")  # nothing that reorders sums, so results do not depend on the bands
_OPTIONS: Any = {"error_model": "numpy", "fastmath": set(FAST_MATH), "_nrt": False}
_OPTIONS["no_cfunc_wrapper"] = True

# glibc hands freed memory back to the system, and then pays a page fault for each 4 kB of the next temporary,
# until it has seen one larger block freed. This is that block; it is never touched.
np.empty(30 << 20, np.uint8)


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a kernel on first use. It allocates nothing, so its slices need no reference counts."""
    try:
        return njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:  # no cache folder is writable
        return njit(nogil=True, **_OPTIONS)(function)


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call. It needs no wrapper for Python, and is cached as a part of them."""
    return njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def has_wide_registers() -> bool:
    """Whether kernels are compiled for AVX-512. Numba's cache keeps code for each processor apart."""
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES  # type: ignore[attr-defined]
    return "+avx512f" in features

"""The decorator that compiles every CPU kernel."""

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from numba import config, njit
from numba.core.caching import FunctionCache
from numba.core.codegen import get_host_cpu_features
from numba.core.runtime import rtsys

from .helpers import compiled_elsewhere

FAST_MATH = ("contract", "nnan", "nsz")  # nothing that reorders sums, so results do not depend on the bands
_OPTIONS: Any = {"error_model": "numpy", "fastmath": set(FAST_MATH), "_nrt": False}
_OPTIONS["no_cfunc_wrapper"] = True

# glibc hands freed memory back to the system, and then pays a page fault for each 4 kB of the next temporary,
# until it has seen one larger block freed. This is that block; it is never touched.
np.empty(30 << 20, np.uint8)


class _Cache(FunctionCache):
    """Numba's cache, which also takes what other processes are compiling."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._module = function.__module__.removeprefix(f"{__package__}.")

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it can compile, and SciPy's BLAS: a third of a command's start-up.
        context = copy(context)
        context.refresh = partial(rtsys.initialize, context)
        load = partial(super().load_overload, signature, context)
        return found if (found := load()) is not None else compiled_elsewhere(self._module, load)


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a kernel on first use. It allocates nothing, so its slices need no reference counts."""
    kernel = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no cache folder is writable
        kernel._cache = _Cache(function)
    return kernel


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call. It needs no wrapper for Python, and is cached as a part of them."""
    return njit(**_OPTIONS | {"no_cpython_wrapper": True})(function)


def has_wide_registers() -> bool:
    """Whether kernels are compiled for AVX-512. Numba's cache keeps code for each processor apart."""
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES  # type: ignore[attr-defined]
    return "+avx512f" in features

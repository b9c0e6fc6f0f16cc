"""The decorator that compiles every CPU kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

FAST_MATH = ("contract", "nnan", "nsz")  # nothing that reorders sums, so results do not depend on the bands

# glibc hands freed memory back to the system, and then pays a page fault for each 4 kB of the next temporary,
# until it has seen one larger block freed. This is that block; it is never touched.
np.empty(30 << 20, np.uint8)


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a kernel on first use. It allocates nothing, so its slices need no reference counts."""
    options: Any = {"nogil": True, "error_model": "numpy", "fastmath": set(FAST_MATH), "_nrt": False}
    options["no_cfunc_wrapper"] = True
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # no cache folder is writable
        return njit(**options)(function)

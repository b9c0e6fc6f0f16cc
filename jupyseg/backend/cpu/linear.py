"""Linear functions of byte features. Always on the CPU. BLAS would start threads of its own beside the pool's."""

import numpy as np

from .jit import compiled
from .simd import FLOATS, get, load, read, repeat, scratch, store, write


def linear_forms(forms: np.ndarray, features: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Fill the contiguous float32 `out` with each of (..., features + 1) `forms`, whose constants come last."""
    forms = np.ascontiguousarray(forms, np.float32).reshape(-1, len(features) + 1)
    flat = np.ascontiguousarray(features).reshape(len(features), -1)
    _linear_forms(forms, flat, scratch(4 * FLOATS * len(features)), out.reshape(-1))
    return out


@compiled
def _linear_forms(forms: np.ndarray, features: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """Four sums at a time hide the latency of each."""
    count, size = features.shape
    for start in range(0, size, 4 * FLOATS):
        for at in range(0, 4 * FLOATS * count, FLOATS):
            x = start + at % (4 * FLOATS)
            store(values, at, read(features, at // (4 * FLOATS) * size + x, size - x))
        for row in range(len(forms)):
            a = b = c = d = repeat(get(forms, row * (count + 1) + count))
            for feature in range(count):
                weight = get(forms, row * (count + 1) + feature)
                if weight != 0:
                    at = 4 * FLOATS * feature
                    a, b = a + load(values, at) * weight, b + load(values, at + FLOATS) * weight
                    c, d = c + load(values, at + 2 * FLOATS) * weight, d + load(values, at + 3 * FLOATS) * weight
            for x in range(start, start + 4 * FLOATS, FLOATS):
                write(out, row * size + x, a, size - x)
                a, b, c = b, c, d

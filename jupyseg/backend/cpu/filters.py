"""Separable filters, cube roots, and the rounding of features to bytes."""

from functools import lru_cache

import numpy as np

from ..tables import byte_scale
from .jit import compiled
from .simd import FLOATS, copy, load, repeat, store

_RUN = 2 * FLOATS  # two sums at a time hide the latency of each


def correlate(planes: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Filter float32 planes along rows and cols with odd-length float32 taps, reflecting at the borders."""
    rows, cols = planes.shape[-2:]
    if cols < _RUN:
        halo = len(across) // 2
        wide = planes.take(_reflected(cols, halo + _RUN), axis=-1)
        return correlate(wide, down, across)[..., halo + _RUN : halo + _RUN + cols].copy()
    out = np.empty_like(planes)
    row_at, col_at = _reflected(rows, len(down) // 2), _reflected(cols, len(across) // 2)
    line = np.empty(len(col_at), np.float32)
    _correlate(planes.reshape(-1, rows, cols), down, across, row_at * cols, col_at, line, out.reshape(-1))
    return out


@lru_cache(256)
def _reflected(length: int, halo: int) -> np.ndarray:
    return np.pad(np.arange(length), halo, mode="symmetric")


@compiled
def _correlate(
    planes: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    row_at: np.ndarray,
    col_at: np.ndarray,
    line: np.ndarray,
    out: np.ndarray,
) -> None:
    count, rows, cols = planes.shape
    halo = len(across) // 2
    for row in range(count * rows):
        y = row % rows
        for start in range(0, cols, _RUN):
            x = min(start, cols - _RUN)
            left = right = repeat(np.float32(0))
            for tap in range(len(down)):
                at = (row - y) * cols + row_at[y + tap] + x
                left = left + load(planes, at) * down[tap]
                right = right + load(planes, at + FLOATS) * down[tap]
            store(line, halo + x, left)
            store(line, halo + x + FLOATS, right)
        for x in range(halo):
            copy(line, x, line, halo + col_at[x], 1)
            copy(line, halo + cols + x, line, halo + col_at[halo + cols + x], 1)
        for start in range(0, cols, _RUN):
            x = min(start, cols - _RUN)
            left = right = repeat(np.float32(0))
            for tap in range(len(across)):
                left = left + load(line, x + tap) * across[tap]
                right = right + load(line, x + tap + FLOATS) * across[tap]
            store(out, row * cols + x, left)
            store(out, row * cols + x + FLOATS, right)


def cube_root(values: np.ndarray) -> np.ndarray:
    """Of float32 values from 0.001 to 1000. Without AVX-512, NumPy's takes five times as long."""
    out = np.empty_like(values)
    _cube_root(values.reshape(-1), out.reshape(-1), out.reshape(-1).view(np.int32))
    return out


@compiled
def _cube_root(values: np.ndarray, out: np.ndarray, bits: np.ndarray) -> None:
    copy(out, 0, values, 0, len(values))
    for i in range(len(bits)):  # a third of the exponent is within 4% (Kahan)
        bits[i] = np.int32(np.float32(bits[i]) * np.float32(1 / 3)) + np.int32(709921077)
    for i in range(len(values)):  # two of Halley's steps
        value, root = np.float64(values[i]), np.float64(out[i])
        for _ in range(2):
            cube = root * root * root
            root *= (cube + 2 * value) / (2 * cube + value)
        out[i] = root


def quantise(planes: np.ndarray, low: float, high: float, root: bool, out: np.ndarray) -> None:
    """Round finite float32 `planes` into the bytes of `out`, with `low` as 0 and `high` as 255.

    With `root`, the steps are even in the signed square root of the value, so finest near zero.
    """
    _quantise(planes.reshape(-1), *byte_scale(low, high, root), root, out.reshape(-1))


@compiled
def _quantise(values: np.ndarray, start: np.float32, gain: np.float32, root: bool, out: np.ndarray) -> None:
    for i in range(len(values)):
        value = values[i]
        if root:
            value = np.copysign(np.sqrt(abs(value)), value)
        level = (value - start) * gain + np.float32(0.5)
        out[i] = np.int32(min(max(level, np.float32(0)), np.float32(255)))

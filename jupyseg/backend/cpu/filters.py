"""Separable filters, second differences, CIELAB, logarithms, and the rounding of features to bytes."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..pool import over_bands
from ..tables import XYZ, byte_scale
from .jit import compiled, inner
from .simd import (
    FLOATS,
    absolute,
    copy,
    floor,
    from_bits,
    get,
    load,
    maximum,
    minimum,
    put,
    read,
    repeat,
    sqrt,
    store,
    to_bits,
    write,
)

_LOG_2 = float(np.log(2))
_RUN = 2 * FLOATS  # of two rows: four sums at a time hide the latency of each


def correlate(planes: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Filter float32 planes along rows and cols with odd-length float32 taps, reflecting at the borders."""
    rows, cols = planes.shape[-2:]
    if cols < _RUN:
        halo = len(across) // 2
        wide = planes.take(_reflected(cols, halo + _RUN), axis=-1)
        return correlate(wide, down, across)[..., halo + _RUN : halo + _RUN + cols].copy()
    out = np.empty_like(planes)
    row_at, col_at = _reflected(rows, len(down) // 2 + 2)[2:], _reflected(cols, len(across) // 2)
    lines = np.empty(2 * len(col_at), np.float32)
    _correlate(planes.reshape(-1, rows, cols), down, across, row_at, col_at, lines, out.reshape(-1))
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
    lines: np.ndarray,
    out: np.ndarray,
) -> None:
    count, rows, cols = planes.shape
    halo, length = len(across) // 2, len(col_at)
    for plane in range(0, count * rows * cols, rows * cols):
        for y in range(0, rows, 2):
            for start in range(0, cols, _RUN):
                x = minimum(start, cols - _RUN)
                a = b = c = d = repeat(np.float32(0))
                at = plane + get(row_at, y) * cols + x
                left, right = load(planes, at), load(planes, at + FLOATS)
                for tap in range(len(down)):
                    at, weight = plane + get(row_at, y + tap + 1) * cols + x, get(down, tap)
                    a, b = a + left * weight, b + right * weight
                    left, right = load(planes, at), load(planes, at + FLOATS)
                    c, d = c + left * weight, d + right * weight
                store(lines, halo + x, a)
                store(lines, halo + x + FLOATS, b)
                store(lines, length + halo + x, c)
                store(lines, length + halo + x + FLOATS, d)
            for step in range(2 * halo):
                x = step if step < halo else cols + step
                put(lines, x, get(lines, halo + get(col_at, x)))
                put(lines, length + x, get(lines, length + halo + get(col_at, x)))
            for start in range(0, cols, _RUN):
                x = minimum(start, cols - _RUN)
                a = b = c = d = repeat(np.float32(0))
                for tap in range(len(across)):
                    at, weight = x + tap, get(across, tap)
                    a, b = a + load(lines, at) * weight, b + load(lines, at + FLOATS) * weight
                    c, d = c + load(lines, length + at) * weight, d + load(lines, length + at + FLOATS) * weight
                at = plane + y * cols + x
                store(out, at, a)
                store(out, at + FLOATS, b)
                if y + 1 < rows:
                    store(out, at + cols, c)
                    store(out, at + cols + FLOATS, d)


def bends(planes: np.ndarray, gain: float, oriented: bool) -> np.ndarray:
    """The second differences of float32 planes, times `gain`, along a new first axis. Borders reflect.

    They are the Hessian's larger and smaller eigenvalue or, if `oriented`, their sizes along rows, cols and both
    diagonals, each smoothed across its direction.
    """
    out, (rows, cols) = np.empty((2 + 2 * oriented, *planes.shape), np.float32), planes.shape[-2:]
    _bends(
        planes.reshape(-1), rows, cols, np.float32(gain), oriented, np.zeros(3 * cols + 32, np.float32), out.reshape(-1)
    )
    return out


@compiled
def _bends(
    planes: np.ndarray, rows: int, cols: int, gain: np.float32, oriented: bool, lines: np.ndarray, out: np.ndarray
) -> None:
    size, pitch = len(planes), cols + 2
    for row in range(0, size, cols):
        y = row // cols % rows
        for line in range(3):
            at = row + (minimum(maximum(y + line - 1, 0), rows - 1) - y) * cols
            copy(lines, line * pitch + 1, planes, at, cols)
            put(lines, line * pitch, get(planes, at))
            put(lines, line * pitch + cols + 1, get(planes, at + cols - 1))
        for x in range(0, cols, FLOATS):
            middle, below = pitch + x, 2 * pitch + x
            a, b, c, d = load(lines, x), load(lines, x + 2), load(lines, below), load(lines, below + 2)
            centre, twist = load(lines, middle + 1), (a - b - (c - d)) * (gain * np.float32(0.25))
            down = (load(lines, x + 1) - centre + (load(lines, below + 1) - centre)) * gain
            across = (load(lines, middle) - centre + (load(lines, middle + 2) - centre)) * gain
            if oriented:
                both = (a - centre + (b - centre) + (c - centre) + (d - centre)) * gain - (down + across) * 2
                a, b = down + both * 0.25, across + both * 0.25
                c, d = absolute((a + b) * 0.5 + twist), absolute((a + b) * 0.5 - twist)
                a, b = absolute(a), absolute(b)
            else:
                mean, half = (down + across) * 0.5, (down - across) * 0.5
                radius = sqrt(half * half + twist * twist)
                a, b = mean + radius, mean - radius
            for at in range(row + x, len(out), size):
                write(out, at, a, cols - x)
                a, b, c = b, c, d


def to_lab(rgb: np.ndarray, out: np.ndarray) -> None:
    """Fill three float32 planes with CIELAB / 100, from three of sRGB that lie near 0..1."""
    over_bands(partial(_to_lab, rgb.reshape(3, -1), XYZ, out.reshape(3, -1)), rgb[0].size, 100_000)


@compiled
def _to_lab(rgb: np.ndarray, mixes: np.ndarray, out: np.ndarray, first: int, last: int) -> None:
    """Each curve meets its linear foot tangentially, so the two are added instead of selected."""
    size = rgb.shape[1]
    for at in range(first, last, FLOATS):
        red = green = blue = x = y = z = repeat(np.float32(0))
        for channel in range(3):
            value = read(rgb, channel * size + at, last - at)
            knee = maximum(value, 0.04045)
            base = (knee + 0.055) * (1 / 1.055)
            power = base * _root(base, np.float32(5))
            red, green, blue = green, blue, (value - knee) * (1 / 12.92) + power * power
        for row in range(0, 9, 3):
            value = red * get(mixes, row) + green * get(mixes, row + 1) + blue * get(mixes, row + 2)
            knee = maximum(value, 0.008856)
            x, y, z = y, z, (value - knee) * 7.787 + _root(knee, np.float32(3))
        write(out, at, y * 1.16 - 0.16, last - at)
        write(out, size + at, (x - y) * 5, last - at)
        write(out, 2 * size + at, (y - z) * 2, last - at)


@inner
def _root(values: Any, degree: np.float32) -> Any:
    """The third or fifth root. That part of the exponent is within 4% (Kahan), and two of Halley's steps follow."""
    root = from_bits(to_bits(values) * (1 / degree) + (1 - 1 / degree) * 1064866805)
    for _ in range(2):
        power = root * root * root
        power = power * root * root if degree == 5 else power
        root = root + root * (values - power) / (power * ((degree + 1) / 2) + values * ((degree - 1) / 2))
    return root


def logarithm(values: np.ndarray, shift: float, gain: float, offset: float) -> None:
    """Turn float32 values into `gain * log(values + shift) + offset`, in place. The sums must be above 0."""
    _logarithm(values.reshape(-1), np.float32(shift), np.float32(gain), np.float32(offset))


@compiled
def _logarithm(values: np.ndarray, shift: np.float32, gain: np.float32, offset: np.float32) -> None:
    for at in range(0, len(values), FLOATS):
        value = read(values, at, len(values) - at) + shift
        # A power of 2 leaves a factor between √½ and √2, whose logarithm is 2 artanh((x - 1) / (x + 1)).
        exponent = floor(to_bits(value) * 2.0**-23 + 0.586)
        power = from_bits(exponent * 2.0**23)
        ratio = (value - power) / (value + power)
        square = ratio * ratio
        series = ratio * (((square * (2 / 7) + 2 / 5) * square + 2 / 3) * square + 2)
        write(values, at, ((exponent - 127) * _LOG_2 + series) * gain + offset, len(values) - at)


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

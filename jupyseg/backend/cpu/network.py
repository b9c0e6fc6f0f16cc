"""A small convolutional network, run whole in one call for each item of a batch."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ...core.network import Network
from ..pool import parallel_map
from .jit import compiled, has_wide_registers
from .simd import FLOATS, copy, load, maximum, repeat, scratch, store

# Pixels summed at a time, each in registers of its own. Without AVX-512 a sum takes two of only 16.
_RUN = 8 if has_wide_registers() else 6


def run_network(network: Network, items: Sequence[np.ndarray], shared: np.ndarray) -> np.ndarray:
    """The (items, outputs, slices, rows, cols) answers to float32 (planes, slices, rows, cols) items.

    Each slice of each item goes through alone, with the `shared` planes after its own. The rows and cols of
    the answers are those of the last layer.
    """
    _, slices, rows, cols = shared.shape
    tensors, size = _layout(network, rows, cols)
    out = np.empty((len(items), network.outputs, slices, *tensors[-1, 1:3]), np.float32)
    lines = (len(items[0]) + len(shared)) * (cols + _RUN) + int(network.layers[:, 4].max())

    def run(job: tuple[int, int]) -> None:
        item, z = job
        arena, line = scratch(size, clear=False), scratch(lines)
        _run(items[item], shared, z, network.layers, network.weights, tensors, arena, line, out[item])

    parallel_map(run, np.ndindex(len(items), slices))
    return out


@lru_cache(16)
def _layout(network: Network, rows: int, cols: int) -> tuple[np.ndarray, int]:
    """Each layer's output in the arena, as (first pixel, rows, cols, channels, row pitch), inside a border of 1."""
    tensors, size = [], 0
    for (high, wide), channels in zip(network.sizes(rows, cols), network.layers[:, 4], strict=True):
        pitch = (wide + 2) * channels
        tensors.append((size + pitch + channels, high, wide, channels, pitch))
        size += (high + 2) * pitch
    return np.array(tensors), size + 4 * _RUN * int(network.layers[:, 4].max())  # a last run reads past the end


@compiled
def _run(
    own: np.ndarray,
    shared: np.ndarray,
    z: int,
    layers: np.ndarray,
    weights: np.ndarray,
    tensors: np.ndarray,
    arena: np.ndarray,
    line: np.ndarray,
    out: np.ndarray,
) -> None:
    slices, zero = own.shape[1], repeat(np.float32(0))
    for index in range(len(layers)):
        source, size, added, rectified, _, first = layers[index]
        start, rows, cols, channels, pitch = tensors[index]
        base, source_rows, source_cols, inputs, source_pitch = tensors[source]
        values, across, apart = arena, inputs * (2 if size == 2 else 1), 1
        if source < 0:  # the planes, a row at a time
            values, base, source_pitch, inputs, across, apart = line, 0, 0, len(own) + len(shared), 1, cols + _RUN
        elif size == 0:  # the mean over the image
            for lane in range(0, inputs, FLOATS):
                total = zero
                for y in range(source_rows):
                    for x in range(source_cols):
                        total = total + load(arena, base + y * source_pitch + x * inputs + lane)
                store(line, lane, total / (source_rows * source_cols))
            values, base, size, across = line, 0, 1, 0
        elif size == 3:
            base -= source_pitch + inputs
        taps = size * inputs

        for at in range(start - pitch - channels, start - channels, FLOATS):
            store(arena, at, zero)
            store(arena, at + (rows + 1) * pitch, zero)
        for y in range(rows):
            if source < 0:
                for plane in range(inputs):
                    planes, number = (own, plane) if plane < len(own) else (shared, plane - len(own))
                    copy(line, plane * apart, planes, ((number * slices + z) * rows + y) * cols, cols)
            row = start + y * pitch
            for lane in range(0, channels, FLOATS):
                for x in range(0, cols, _RUN):
                    w = first + lane * (size * taps + 1)
                    a = b = c = d = e = f = g = h = load(weights, w)
                    for down in range(size):
                        at = base + ((2 * y if size == 2 else y) + down) * source_pitch + x * across
                        for _ in range(taps):
                            w += FLOATS
                            weight = load(weights, w)
                            a = a + weight * values[np.uint64(at)]
                            b = b + weight * values[np.uint64(at + across)]
                            c = c + weight * values[np.uint64(at + 2 * across)]
                            d = d + weight * values[np.uint64(at + 3 * across)]
                            e = e + weight * values[np.uint64(at + 4 * across)]
                            f = f + weight * values[np.uint64(at + 5 * across)]
                            if _RUN == 8:
                                g = g + weight * values[np.uint64(at + 6 * across)]
                                h = h + weight * values[np.uint64(at + 7 * across)]
                            at += apart
                    at = row + x * channels + lane
                    for total in (a, b, c, d, e, f, g, h):
                        if at < row + min(cols, x + _RUN) * channels:
                            store(arena, at, total)
                        at += channels
                store(arena, row - channels + lane, zero)
                store(arena, row + cols * channels + lane, zero)
            if added >= 0:
                _add(arena, row, y, tensors[index], tensors[added])
            if rectified:
                for at in range(row, row + cols * channels, FLOATS):
                    store(arena, at, maximum(load(arena, at), zero))

    start, rows, cols, channels, pitch = tensors[len(layers) - 1]
    for plane in range(len(out)):
        for y in range(rows):
            for x in range(cols):
                out[plane, z, y, x] = arena[np.uint64(start + y * pitch + x * channels + plane)]


@compiled
def _add(arena: np.ndarray, row: int, y: int, target: np.ndarray, added: np.ndarray) -> None:
    """Add to one row a tensor of the same size, or one of half the size (or of one pixel), interpolated."""
    _, rows, cols, channels, _ = target
    start, high, wide, _, pitch = added
    if high == rows and wide == cols:
        for x in range(0, cols * channels, FLOATS):
            store(arena, row + x, load(arena, row + x) + load(arena, start + y * pitch + x))
        return
    near = start + min(y // 2, high - 1) * pitch
    far = start + min(max(y // 2 + 2 * (y % 2) - 1, 0), high - 1) * pitch
    for lane in range(0, channels, FLOATS):
        for x in range(cols):
            close = min(x // 2, wide - 1) * channels + lane
            other = min(max(x // 2 + 2 * (x % 2) - 1, 0), wide - 1) * channels + lane
            sides = load(arena, near + other) + load(arena, far + close)
            mix = load(arena, near + close) * 0.5625 + sides * 0.1875 + load(arena, far + other) * 0.0625
            at = row + x * channels + lane
            store(arena, at, load(arena, at) + mix)

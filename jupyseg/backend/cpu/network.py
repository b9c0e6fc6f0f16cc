"""A small convolutional network, run whole in one call for each item of a batch.

A layer's output lies in an arena as (rows, cols, channels), with a pixel of zeros after each row. A 3×3 layer makes
four rows from six products of 1×3, where it would take twelve: Winograd's F(4, 3), as in Lavin and Gray (2016).
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from operator import call
from threading import Lock
from typing import NamedTuple

import numpy as np

from ...core.network import Network
from ..pool import parallel_map, thread_count
from .jit import compiled, has_wide_registers, inner
from .simd import FLOATS, copy, get, load, maximum, put, repeat, scratch, store

# Pixels summed at a time, each in registers of its own. Without AVX-512 a sum takes two of only 16.
_RUN = 8 if has_wide_registers() else 6
_ROWS, _PRODUCTS = 4, 6
# What each of the products takes of a kernel's three rows: the points are 0, ±1, ±2 and infinity.
_MIXES = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_BAND = 4_000_000  # fewer multiplications than this are done sooner than another thread wakes
_NO_FLOOR = -3e38

# The columns of `_Layout.table`. Each output reads `_TAPS` values in a row, which lie `_APART`; those of the next
# pixels lie `_ACROSS` and more further on. Were these computed in the loop, LLVM would make one chain of additions.
_SOURCE, _SIZE, _ADDED, _RECTIFIED, _CHANNELS, _WEIGHTS = range(6)
_START, _HIGH, _WIDE, _PITCH, _TAPS, _APART, _ACROSS = range(6, 13)
_COLUMNS = _ACROSS + _RUN


class _Layout(NamedTuple):
    table: np.ndarray
    """Each layer as in `Network.layers`, and where its output lies."""
    weights: np.ndarray
    size: int
    """Of all the outputs."""
    line: int
    """The longest row. The arena begins with one of zeros, and ends with two for each product and thread."""
    bands: list[int]
    """How many threads each layer is worth."""


def run_network(network: Network, items: Sequence[np.ndarray], shared: np.ndarray) -> np.ndarray:
    """The (items, outputs, slices, rows, cols) answers to float32 (planes, slices, rows, cols) items.

    Each slice of each item goes through alone, with the `shared` planes after its own. The rows and cols of
    the answers are those of the last layer.
    """
    _, slices, rows, cols = shared.shape
    table, weights, size, line, bands = _layout(network, rows, cols)
    out = np.empty((len(items), network.outputs, slices, *table[-1, [_HIGH, _WIDE]]), np.float32)
    jobs = list(np.ndindex(len(items), slices))
    threads = min(thread_count(), max(1, *bands)) if len(jobs) == 1 else 1

    def begin(item: int, z: int) -> Callable[..., None]:
        """The function of the first and last layer, the number of bands, and the band."""
        arena = scratch(size + (threads * 2 * _PRODUCTS + 1) * line, clear=False)
        arena[:line] = arena[size:] = 0
        return partial(_run, items[item], shared, z, table, weights, arena, size, line, out[item])

    def run(item: int, z: int) -> None:
        layers, done = begin(item, z), 0
        for index, most in enumerate(bands if threads > 1 else ()):
            if (count := min(threads, most)) > 1:
                layers(done, index, 1, 0)
                parallel_map(partial(layers, index, done := index + 1, count), range(count))
        layers(done, len(table), 1, 0)

    tasks: list[Callable[[], None]] = [partial(run, *job) for job in jobs]
    if len(jobs) > thread_count() == 2 and len(jobs) % 2:
        # The odd one goes in halves, the first at the start and the other at the end, so that no thread waits.
        odd, half, lock = begin(*jobs[0]), len(table) // 2, Lock()
        halves = [(half, len(table)), (0, half)]

        def next_half() -> None:
            with lock:
                odd(*halves.pop(), 1, 0)

        tasks = [next_half, *tasks[1:], next_half]
    parallel_map(call, tasks)
    return out


@lru_cache(32)
def _layout(network: Network, rows: int, cols: int) -> _Layout:
    layers, (weights, firsts) = network.layers, _transformed(network)
    (high, wide), sizes, channels = np.transpose(network.sizes(rows, cols)), layers[:, _SIZE], layers[:, _CHANNELS]
    padded = -(-wide // _RUN) * _RUN + 2
    inputs = np.append(firsts[1] // channels[0] - 1, channels[layers[1:, _SOURCE]])
    pitches, taps, apart, across = padded * channels, inputs * sizes.clip(1), np.ones_like(sizes), inputs * (sizes > 0)
    across[sizes == 2] *= 2
    apart[0], across[0] = padded[0], 1
    line = int(-(-max(pitches.max(), inputs[0] * padded[0]) // FLOATS) * FLOATS)
    starts, size = _places(layers, (high * pitches).tolist(), line)
    columns = firsts, starts, high, wide, pitches, taps, apart, np.outer(across, range(1, _RUN + 1))
    products = high * wide * np.diff([*firsts, len(weights)]) // np.where(sizes == 3, _ROWS, 1)
    table = np.column_stack([layers[:, :_WEIGHTS], *columns]).astype(np.int64, order="C")
    return _Layout(table, weights, size, line, (products // _BAND).tolist())


def _places(layers: np.ndarray, lengths: list[int], end: int) -> tuple[list[int], int]:
    """Where each output starts, and where all end. One takes the room of another that no later layer reads."""
    last_use = {used: index for index, own in enumerate(layers[:, [_SOURCE, _ADDED]].tolist()) for used in own}
    starts: list[int] = []
    rooms: dict[int, list[int]] = {}
    for index, length in enumerate(lengths):
        starts.append(rooms[length].pop() if rooms.get(length) else end)
        end = max(end, starts[-1] + length)
        for used in (used for used, last in last_use.items() if last == index and used >= 0):
            rooms.setdefault(lengths[used], []).append(starts[used])
    return starts, end


@lru_cache(16)
def _transformed(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """The weights, with those of six 1×3 layers for each 3×3 one; and each layer's first."""
    parts = np.split(network.weights, network.layers[1:, _WEIGHTS])
    for index in np.flatnonzero(network.layers[:, _SIZE] == 3):
        groups = parts[index].reshape(network.layers[index, _CHANNELS] // FLOATS, -1, FLOATS)
        mixed = np.einsum("pr,grtl->pgtl", _MIXES, groups[:, 1:].reshape(len(groups), 3, -1, FLOATS))
        biases = np.zeros_like(mixed[:, :, :1])
        biases[1] = groups[:, :1]  # every row takes this product once
        parts[index] = np.concatenate([biases, mixed], axis=2).ravel()
    ends = np.cumsum([0, *map(len, parts)])
    return np.concatenate(parts, out=scratch(ends[-1])), ends[:-1]


@compiled
def _run(
    own: np.ndarray,
    shared: np.ndarray,
    z: int,
    table: np.ndarray,
    weights: np.ndarray,
    arena: np.ndarray,
    spare: int,
    line: int,
    out: np.ndarray,
    first: int,
    last: int,
    bands: int,
    band: int,
) -> None:
    """One band of the rows of some layers."""
    zero, planes, slices = repeat(np.float32(0)), len(own), own.shape[1]
    spare += band * 2 * _PRODUCTS * line
    made = spare + _PRODUCTS * line
    for layer in range(first * _COLUMNS, last * _COLUMNS, _COLUMNS):
        size, channels, taps = get(table, layer + _SIZE), get(table, layer + _CHANNELS), get(table, layer + _TAPS)
        rows, cols, added = get(table, layer + _HIGH), get(table, layer + _WIDE), get(table, layer + _ADDED)
        source = get(table, layer + _SOURCE) * _COLUMNS if layer else 0
        base, high, pitch = get(table, source + _START), get(table, source + _HIGH), get(table, source + _PITCH)
        least = np.float32(_NO_FLOOR * (1 - get(table, layer + _RECTIFIED)))
        for y in range(((rows * band // bands) + 3) & -_ROWS, rows):
            if y & 3 == 0 and y >= rows * (band + 1) // bands:
                break
            row = get(table, layer + _START) + y * get(table, layer + _PITCH)
            more = _added(arena, table, added * _COLUMNS, rows, cols, y, row) if added >= 0 else 0
            at, below, products, to, start, floor = spare, 0, 1, row, more, least
            if layer == 0:
                for plane in range(taps):
                    to = at + plane * get(table, _APART)
                    if plane < planes:
                        copy(arena, to, own, ((plane * slices + z) * rows + y) * cols, cols)
                    else:
                        copy(arena, to, shared, (((plane - planes) * slices + z) * rows + y) * cols, cols)
                to = row
            elif size == 3:
                products, to, start, floor = _PRODUCTS * (y & 3 == 0), made, 0, np.float32(_NO_FLOOR)
                if products:
                    _spread_rows(arena, base, pitch, high, y, cols, get(table, layer + _ACROSS), spare, line)
            elif size:
                at = base + size * y * pitch
                below = 0 if size == 1 else pitch if 2 * y + 1 < high else -at
            else:
                _mean(arena, base, pitch, high, get(table, source + _WIDE), taps, at)
            for product in range(products):
                w, skip = get(table, layer + _WEIGHTS) + product * channels * (taps + 1), product * line
                _convolve(arena, table, layer, weights, w, at + skip, below, start, floor, to + skip)
            if size == 3:
                _gather_row(arena, made, line, y & 3, more, least, row, cols * channels)
            for lane in range(0, channels, FLOATS):
                store(arena, row + cols * channels + lane, zero)
            for plane in range(len(out) * (layer + _COLUMNS == table.size)):
                to = ((plane * slices + z) * rows + y) * cols
                for x in range(cols):
                    put(out, to + x, get(arena, row + x * channels + plane))


@inner
def _convolve(
    arena: np.ndarray,
    table: np.ndarray,
    layer: int,
    weights: np.ndarray,
    first: int,
    source: int,
    below: int,
    more: int,
    least: np.float32,
    row: int,
) -> None:
    """One `row`, plus that at `more`. It reads the row at `source` and, unless that is 0, the one `below` it."""
    channels, apart, across = get(table, layer + _CHANNELS), get(table, layer + _APART), layer + _ACROSS
    step, length = channels if more else 0, get(table, layer + _TAPS) * FLOATS
    for lane in range(0, channels, FLOATS):
        w = first
        for x in range(0, get(table, layer + _WIDE), _RUN):
            w, left = first + FLOATS, source + x * get(table, across)
            a = b = c = d = e = f = g = h = load(weights, first)
            for down in range(2 if below else 1):
                at, end = left + down * below, w + length
                while w < end:
                    weight = load(weights, w)
                    a = a + weight * get(arena, at)
                    b = b + weight * get(arena, at + get(table, across))
                    c = c + weight * get(arena, at + get(table, across + 1))
                    d = d + weight * get(arena, at + get(table, across + 2))
                    e = e + weight * get(arena, at + get(table, across + 3))
                    f = f + weight * get(arena, at + get(table, across + 4))
                    if _RUN == 8:
                        g = g + weight * get(arena, at + get(table, across + 5))
                        h = h + weight * get(arena, at + get(table, across + 6))
                    at, w = at + apart, w + FLOATS
            at, to = more + x * step + lane, row + x * channels + lane
            store(arena, to, maximum(a + load(arena, at), least))
            store(arena, to + channels, maximum(b + load(arena, at + step), least))
            store(arena, to + 2 * channels, maximum(c + load(arena, at + 2 * step), least))
            store(arena, to + 3 * channels, maximum(d + load(arena, at + 3 * step), least))
            store(arena, to + 4 * channels, maximum(e + load(arena, at + 4 * step), least))
            store(arena, to + 5 * channels, maximum(f + load(arena, at + 5 * step), least))
            if _RUN == 8:
                store(arena, to + 6 * channels, maximum(g + load(arena, at + 6 * step), least))
                store(arena, to + 7 * channels, maximum(h + load(arena, at + 7 * step), least))
        first = w


@inner
def _mean(arena: np.ndarray, start: int, pitch: int, rows: int, cols: int, channels: int, out: int) -> None:
    for lane in range(0, channels, FLOATS):
        total = repeat(np.float32(0))
        for pixel in range(rows * cols):
            total = total + load(arena, start + pixel // cols * pitch + pixel % cols * channels + lane)
        store(arena, out + lane, total / (rows * cols))


@inner
def _spread_rows(
    arena: np.ndarray, start: int, pitch: int, rows: int, y: int, cols: int, channels: int, out: int, line: int
) -> None:
    """Mix the six rows from the one above `y` into the inputs of the products, each after a pixel of zeros."""
    at = start + y * pitch
    above, second, third = at - pitch if y else 0, (at + pitch) * (y + 1 < rows), (at + 2 * pitch) * (y + 2 < rows)
    fourth, fifth = (at + 3 * pitch) * (y + 3 < rows), (at + 4 * pitch) * (y + 4 < rows)
    for x in range(-channels, (cols + 1) * channels, FLOATS):
        a = b = c = d = e = f = repeat(np.float32(0))
        if x >= 0:
            a, b, c = load(arena, above + x), load(arena, at + x), load(arena, second + x)
            d, e, f = load(arena, third + x), load(arena, fourth + x), load(arena, fifth + x)
        to, even, odd, near, far = out + channels + x, e - c * 4, d - b * 4, e - c, d - b
        store(arena, to, (a - c) * 4 + near)
        store(arena, to + line, even + odd)
        store(arena, to + 2 * line, even - odd)
        store(arena, to + 3 * line, near + far * 2)
        store(arena, to + 4 * line, near - far * 2)
        store(arena, to + 5 * line, f - d - far * 4)


@inner
def _gather_row(
    arena: np.ndarray, made: int, line: int, number: int, more: int, least: np.float32, row: int, length: int
) -> None:
    """One of the four rows that the products give, plus that at `more`."""
    sign, gain = np.float32(1 - 2 * (number & 1)), np.float32(1 << number)
    end = made if number == 0 else made + 5 * line if number == 3 else 0
    for x in range(0, length, FLOATS):
        at = made + line + x
        near = load(arena, at) + load(arena, at + line) * sign
        far = load(arena, at + 2 * line) + load(arena, at + 3 * line) * sign
        store(arena, row + x, maximum(near + far * gain + load(arena, end + x) + load(arena, more + x), least))


@inner
def _added(arena: np.ndarray, table: np.ndarray, layer: int, rows: int, cols: int, y: int, row: int) -> int:
    """Where a layer's values for row `y` lie. One of half the size, or of one pixel, is interpolated into `row`."""
    start, high, wide = get(table, layer + _START), get(table, layer + _HIGH), get(table, layer + _WIDE)
    channels, pitch = get(table, layer + _CHANNELS), get(table, layer + _PITCH)
    if high == rows and wide == cols:
        return start + y * pitch
    near, far = y // 2 * (high > 1), y // 2 + 2 * (y & 1) - 1
    near, far = start + near * pitch, start + (far if 0 <= far < high else near) * pitch
    for lane in range(0, channels, FLOATS):
        before = own = after = load(arena, near + lane) * 0.75 + load(arena, far + lane) * 0.25
        for x in range(1, (cols + _RUN - 1) // _RUN * _RUN // 2 + 1):
            if x < wide:
                at = x * channels + lane
                after = load(arena, near + at) * 0.75 + load(arena, far + at) * 0.25
            to = row + (2 * x - 2) * channels + lane
            store(arena, to, own * 0.75 + before * 0.25)
            store(arena, to + channels, own * 0.75 + after * 0.25)
            before, own = own, after
    return row

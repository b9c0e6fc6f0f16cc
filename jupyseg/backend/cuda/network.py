"""A small convolutional network: all its layers, for all items and slices, as one graph."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ...core.network import Network
from ..arrays import Array, array_module
from .launch import Step, kernel, replay, resident, uploaded


def run_network(network: Network, items: Sequence[Array], shared: Array) -> Array:
    xp, (_, slices, rows, cols) = array_module(shared), shared.shape
    images = len(items) * slices
    layers, size, steps = _layout(xp, network, images, rows, cols)
    out = xp.empty((len(items), network.outputs, slices, *network.sizes(rows, cols)[-1]), np.float32)
    planes = map(xp.ascontiguousarray, (xp.concatenate(list(items)), shared))
    arrays = *planes, resident(xp, network, "weights"), uploaded(xp, layers), xp.empty(size, np.float32), out
    sizes = images, len(items[0]), len(shared), slices, network.outputs
    replay(xp, kernel(xp, "network.cu", "begin"), 1, (*arrays, *sizes), steps)
    return out


@lru_cache(16)
def _layout(xp: Any, network: Network, images: int, rows: int, cols: int) -> tuple[np.ndarray, int, tuple[Step, ...]]:
    """Each layer as a `Layer` of network.cu, the size of the arena, and the launches."""
    sizes = np.array(network.sizes(rows, cols), np.int64)
    counts = images * sizes.prod(axis=1) * network.layers[:, 4]
    starts, convolve = counts.cumsum() - counts, kernel(xp, "network.cu", "convolve")
    steps = tuple((convolve, int(count), number, number == len(counts) - 1) for number, count in enumerate(counts))
    return np.column_stack([network.layers, sizes, starts]).astype(np.int64), int(starts[-1]), steps

"""The small convolutional networks that ship with the package. training/auto makes their files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from .kernels import Array, array_module, loops


@dataclass(frozen=True, eq=False)
class Network:
    layers: np.ndarray
    """A row for each layer: (source, size, added, rectified, channels, first weight).

    A layer convolves the output of layer `source` (-1: the input planes, with size 1), adds that of layer
    `added` (-1: none), interpolated if it is coarser, and may then cut off what is negative. Size 3 pads with
    zeros, size 2 halves the resolution, and size 0 takes the image's mean. Channels come in sixteens.
    """
    weights: np.ndarray
    """float32. For each layer and each 16 of its channels: the bias, then a weight by (row, col, input)."""
    outputs: int
    """How many of the last layer's channels are the answer."""

    @classmethod
    def load(cls, path: Path) -> Network:
        with np.load(path) as stored:
            return cls(stored["layers"], stored["weights"].astype(np.float32), int(stored["outputs"]))

    def __call__(self, items: Sequence[Array], shared: Array) -> Array:
        """See `run_network`."""
        if (len(items[0]) + len(shared) + 1) * self.layers[0, 4] != self.layers[1, 5]:
            raise ValueError("The network was trained on another number of planes.")
        packed = array_module(shared).ascontiguousarray
        return loops(shared).run_network(self, [packed(item) for item in items], packed(shared))

    def sizes(self, rows: int, cols: int) -> list[tuple[int, int]]:
        """The rows and cols of each layer's output."""
        sizes: list[tuple[int, int]] = []
        for source, size in self.layers[:, :2]:
            high, wide = sizes[source] if source >= 0 else (rows, cols)
            sizes.append({0: (1, 1), 2: (-(-high // 2), -(-wide // 2))}.get(size, (high, wide)))
        return sizes


@cache
def shipped(name: str) -> Network:
    return Network.load(Path(__file__).parent / "weights" / f"{name}.npz")

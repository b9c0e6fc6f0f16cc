"""The layers and weights of a small convolutional network. `backend.dispatch.infer` runs one."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np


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
    inputs: tuple[str, ...] = ()
    """The names of its input planes, in order, if it finds them by name."""

    @classmethod
    def load(cls, path: Path) -> Network:
        with np.load(path) as stored:
            inputs = tuple(map(str, stored.get("inputs", ())))
            return cls(stored["layers"], stored["weights"].astype(np.float32), int(stored["outputs"]), inputs)

    def sizes(self, rows: int, cols: int) -> list[tuple[int, int]]:
        """The rows and cols of each layer's output."""
        sizes: list[tuple[int, int]] = []
        for source, size in self.layers[:, :2]:
            high, wide = sizes[source] if source >= 0 else (rows, cols)
            sizes.append({0: (1, 1), 2: (-(-high // 2), -(-wide // 2))}.get(size, (high, wide)))
        return sizes

"""The layers and weights of a small convolutional network. `backend.dispatch.infer` runs one."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .registry import check_whole, storable

_MOST_LAYERS, _MOST_CHANNELS = 64, 256


@storable("network")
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

    def check(self) -> None:
        """Raise unless this is a sound network with an answer for each pixel. The kernels check no bounds."""
        layers, weights = self.layers, self.weights
        if (layers.dtype, weights.dtype, layers.shape[1:], weights.ndim) != (np.int64, np.float32, (6,), 1):
            raise ValueError("the network's arrays are not of its kind")
        check_whole("A network's number of layers", len(layers), range(2, _MOST_LAYERS))
        check_whole("A network's number of outputs", self.outputs, range(1, layers[-1, 4] + 1))
        levels: list[int] = []
        for index, (source, size, added, _, channels, first) in enumerate(layers.tolist()):
            count = (layers[index + 1, 5] if index + 1 < len(layers) else len(weights)) - first
            if index == 0:
                sound = (source, size, added, first) == (-1, 1, -1, 0) and count > channels
            else:
                sound = 0 <= source < index > added >= -1 and 1 <= size <= 3
                sound = sound and count == channels * (size**2 * layers[source, 4] + 1)
            levels.append(levels[source] + (size == 2) if index and sound else 0)
            if sound and added >= 0:
                sound = layers[added, 4] == channels and levels[added] - levels[index] in (0, 1)
            if not (sound and channels in range(16, _MOST_CHANNELS + 1, 16)):
                raise ValueError(f"the network's layer {index} does not fit")
        if levels[-1] or not np.isfinite(weights).all():
            raise ValueError("the network gives no answer for each pixel")

    def sizes(self, rows: int, cols: int) -> list[tuple[int, int]]:
        """The rows and cols of each layer's output."""
        sizes: list[tuple[int, int]] = []
        for source, size in self.layers[:, :2]:
            high, wide = sizes[source] if source >= 0 else (rows, cols)
            sizes.append({0: (1, 1), 2: (-(-high // 2), -(-wide // 2))}.get(size, (high, wide)))
        return sizes

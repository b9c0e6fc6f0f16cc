"""A convolutional network in the place of a trained classifier. It runs on the package's own kernels."""

from dataclasses import dataclass

import numpy as np

from ..backend.arrays import Array, array_module
from ..backend.dispatch import infer
from ..backend.pool import parallel_map
from ..core.network import Network
from ..core.registry import storable
from ..core.window import Window
from ..features.color import RGB
from .forest import Trees

REACH = 64
"""How many pixels away the image affects a vote. It is a multiple of the network's widest stride."""
_BLOCK = (1, 320, 768)  # pixels that go through at a time: every layer's output is held
_FARTHEST = 30.0  # a logit further behind the best gives no vote anyway
_FOREST_WEIGHT, _FLOOR = 0.3, 0.03  # in the geometric mean of the two classifiers, where neither may rule a class out


@storable("network input")
@dataclass(frozen=True)
class NetworkInput(RGB):
    """The channels as they are, with the surroundings that the network needs."""

    halo = REACH


@storable("network votes")
@dataclass(frozen=True, eq=False)
class NetworkVotes:
    """The network's planes are a `NetworkInput`, after `centred`, and it gives a logit for each class.

    A `forest` gives a second opinion, on those features and on others that follow them. The network has learned to
    distrust brightness, and the forest holds it to that where nothing else tells two classes apart.
    """

    network: Network
    forest: Trees | None = None

    total = 255

    def __post_init__(self) -> None:
        self.network.check()
        if self.forest is not None and self.forest.leaves.shape[1] != self.network.outputs + 1:
            raise ValueError("the network's and the forest's classes differ")

    def votes(self, features: Array) -> Array:
        xp, extent, layers = array_module(features), features.shape[1:], self.network.layers
        out = xp.empty((self.network.outputs, *extent), np.uint8)
        levels = features[: layers[1, 5] // layers[0, 4] - 1]
        counts = self.forest.votes(features) if self.forest else out

        def vote(block: Window) -> None:
            grown = block.grown((0, REACH, REACH), extent)
            planes = centred(levels[(slice(None), *grown.slices)].astype(np.float32))
            logits = infer(self.network, [planes], planes[:0])[(0, slice(None), *block.within(grown).slices)]
            odds = xp.exp(xp.maximum(logits - logits.max(axis=0), -_FARTHEST))
            odds /= odds.sum(axis=0)
            if self.forest:
                odds = _blended(odds, counts[(slice(None), *block.slices)] / np.float32(self.forest.total))
            out[(slice(None), *block.slices)] = odds * self.total + 0.5

        parallel_map(vote, Window.whole(extent).tiles(_BLOCK, extent))
        return out


def _blended(network: Array, forest: Array) -> Array:
    """The probabilities that both classifiers' give together."""
    xp = array_module(network)
    mean = xp.exp((1 - _FOREST_WEIGHT) * xp.log(network + _FLOOR) + _FOREST_WEIGHT * xp.log(forest + _FLOOR))
    mean = xp.maximum(mean - _FLOOR, 0)
    return mean / mean.sum(axis=0)


def centred(levels: Array) -> Array:
    """Floats from 0 to 255, brought to about -2..2."""
    return levels * (1 / 48) - 2.4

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

REACH = 64
"""How many pixels away the image affects a vote. It is a multiple of the network's widest stride."""
_BLOCK = (1, 320, 768)  # pixels that go through at a time: every layer's output is held
_FARTHEST = 30.0  # a logit further behind the best gives no vote anyway


@storable("network input")
@dataclass(frozen=True)
class NetworkInput(RGB):
    """The channels as they are, with the surroundings that the network needs."""

    halo = REACH


@storable("network votes")
@dataclass(frozen=True, eq=False)
class NetworkVotes:
    """The network's planes are a `NetworkInput`, after `centred`, and it gives a logit for each class."""

    network: Network

    total = 255

    def __post_init__(self) -> None:
        self.network.check()

    def votes(self, features: Array) -> Array:
        xp, extent = array_module(features), features.shape[1:]
        out = xp.empty((self.network.outputs, *extent), np.uint8)

        def vote(block: Window) -> None:
            grown = block.grown((0, REACH, REACH), extent)
            planes = centred(features[(slice(None), *grown.slices)].astype(np.float32))
            logits = infer(self.network, [planes], planes[:0])[(0, slice(None), *block.within(grown).slices)]
            odds = xp.exp(xp.maximum(logits - logits.max(axis=0), -_FARTHEST))
            out[(slice(None), *block.slices)] = odds * (self.total / odds.sum(axis=0)) + 0.5

        parallel_map(vote, Window.whole(extent).tiles(_BLOCK, extent))
        return out


def centred(levels: Array) -> Array:
    """Floats from 0 to 255, brought to about -2..2."""
    return levels * (1 / 48) - 2.4

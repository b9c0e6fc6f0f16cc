"""The two terms of the thesis's energy (Santner, equation 6.1)."""

from dataclasses import dataclass

import numpy as np

from ..backend.arrays import Array, array_module
from ..core.registry import check_number, storable
from ..image.filters import blur
from ..image.normalisation import Patch
from .edges import steps


@storable("linear")
@dataclass(frozen=True)
class Linear:
    """1 - p."""

    def cost(self, probability: np.ndarray) -> np.ndarray:
        return 1 - probability

    def probabilities(self, costs: Array) -> Array:
        return array_module(costs).maximum(1 - costs, np.float32(1e-9))


@storable("gradient edges")
@dataclass(frozen=True)
class GradientEdges:
    """exp(-`alpha`·|∇I|) (equation 4.21), with I as CIELAB / 100, or channels from 0 to 1, blurred by `sigma`."""

    alpha: float = 15.0
    sigma: float = 0.8

    def __post_init__(self) -> None:
        check_number("alpha", self.alpha, 0, 1e6)
        check_number("sigma", self.sigma, 0.1, 5)

    def prices(self, patch: Patch) -> Array:
        xp = array_module(patch.values)
        prices = steps(blur(patch.tones, self.sigma))
        prices[:2] = xp.sqrt(prices[0] ** 2 + prices[1] ** 2)
        prices *= -self.alpha
        return xp.exp(prices, out=prices)

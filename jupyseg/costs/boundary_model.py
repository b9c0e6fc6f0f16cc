"""CO3's boundary test: a logistic model of whether people would draw a boundary at a pixel (section 3.1)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..backend.arrays import Array, array_module
from ..backend.pool import parallel_map
from ..core.registry import check_number, check_numbers, storable
from ..image.filters import SAME, SLOPE, blur, correlate
from ..image.normalisation import Patch
from .co3_fit import FITTED
from .edges import ContrastEdges

SIGMAS = (0.7, 1.4, 2.5, 4.0)
_HALF_WAY = (0.04, 0.02, 0.02)  # the gradients of L, a and b, times their scale, that give a response of 0.76


@storable("boundary model")
@dataclass(frozen=True)
class BoundaryModel:
    """The price is T_B = -log(P(on) / P(off)), over its value on flat ground.

    T_B is negative on a likely boundary, where the problem would not be convex, so it is held above `floor`.
    `color` and `gray` are each a bias and the weights of the `responses`.
    """

    color: tuple[float, ...] = tuple(FITTED["color"])
    gray: tuple[float, ...] = tuple(FITTED["gray"])
    floor: float = 0.03

    def __post_init__(self) -> None:
        check_number("floor", self.floor, 0, 1)
        for name, numbers, planes in (("color", self.color, 3), ("gray", self.gray, 1)):
            check_numbers(name, numbers, -1e3, 1e3)
            if len(numbers) != 1 + planes * len(SIGMAS) or abs(numbers[0]) < 1e-3:
                raise ValueError(f"{name} is a bias that is not 0, and {planes * len(SIGMAS)} weights, not {numbers}.")

    def prices(self, patch: Patch) -> Array:
        xp = array_module(patch.values)
        bias, *weights = self.color if patch.is_rgb else self.gray
        test = xp.ones(patch.window.shape, np.float32)
        for response, weight in zip(responses(patch), weights, strict=True):
            test += response * np.float32(weight / bias)
        test = xp.clip(test, self.floor, 1, out=test) / 2
        # The model knows nothing of steps between slices.
        prices = ContrastEdges().prices(patch) if len(test) > 1 else xp.zeros((2, *test.shape), np.float32)
        prices[0, ..., :-1], prices[1, :, :-1] = test[..., :-1] + test[..., 1:], test[:, :-1] + test[:, 1:]
        return prices


def responses(patch: Patch) -> Iterator[Array]:
    """A sigmoid of the gradient's size at four scales: 12 planes for L, a and b, or 4 for all other channels as one."""
    xp = array_module(patch.values)

    def at_scale(sigma: float) -> Array:
        smooth = blur(patch.tones[:3] if patch.is_rgb else patch.tones, sigma)
        squares = correlate(smooth, SLOPE, SAME) ** 2 + correlate(smooth, SAME, SLOPE) ** 2
        sizes = xp.sqrt(squares if patch.is_rgb else squares.mean(axis=0, keepdims=True))
        return [xp.tanh(size * np.float32(sigma / half)) for size, half in zip(sizes, _HALF_WAY, strict=False)]

    for planes in parallel_map(at_scale, SIGMAS):
        yield from planes

"""The price of a boundary between neighbouring pixels."""

from dataclasses import dataclass
from math import prod
from typing import Protocol

import numpy as np

from ..backend.arrays import Array, array_module
from ..core.registry import check_number, storable
from ..image.filters import blur
from ..image.normalisation import Patch


class Edges(Protocol):
    def prices(self, patch: Patch) -> Array:
        """(axes, slices, rows, cols) float32, about 1 on flat ground: see `boundary_weights`."""


@storable("contrast edges")
@dataclass(frozen=True)
class ContrastEdges:
    """A boundary is cheap where colour changes by more than `scale`, once noise is blurred away."""

    sigma: float = 0.7
    scale: float = 0.03
    floor: float = 0.03

    def __post_init__(self) -> None:
        check_number("sigma", self.sigma, 0.1, 5)
        check_number("scale", self.scale, 1e-6, 1e6)
        check_number("floor", self.floor, 0, 1)

    def prices(self, patch: Patch) -> Array:
        xp = array_module(patch.values)
        prices = steps(blur(patch.tones, self.sigma))
        prices *= -1 / self.scale
        xp.exp(prices, out=prices)
        prices += self.floor
        return prices


def steps(planes: Array) -> Array:
    """The distance from each pixel's values to the next's, along cols, rows and, in a stack, slices."""
    xp = array_module(planes)
    out = xp.zeros((3 if planes.shape[1] > 1 else 2, *planes.shape[1:]), np.float32)
    for index, total in enumerate(out):
        # Flat arrays are twice as fast. What that takes across the end of a row or slice is cleared.
        step, flat = prod(total.shape[3 - index :]), total.reshape(-1)
        for plane in planes.reshape(len(planes), -1):
            change = plane[step:] - plane[:-step]
            change *= change
            flat[:-step] += change
        total[(..., -1, *(slice(None),) * index)] = 0
    return xp.sqrt(out, out=out)


def boundary_weights(edges: Edges, patch: Patch) -> Array:
    """The price of a boundary after each pixel along cols, rows and, in a stack, slices.

    It is 0 at the window's end and beside missing data, and falls as the two pixels lie further apart.
    """
    weights = edges.prices(patch)
    for index, plane in enumerate(weights):
        here, after = _neighbours(-1 - index)
        plane[(..., -1, *here[2:])] = 0
        if (length := patch.spacing[-1 - index]) != 1:
            plane /= length
        if patch.valid is not None:
            plane[here] *= patch.valid[here] & patch.valid[after]
    return weights


def _neighbours(axis: int) -> tuple[tuple[object, ...], tuple[object, ...]]:
    rest = (slice(None),) * (-1 - axis)
    return (..., slice(None, -1), *rest), (..., slice(1, None), *rest)

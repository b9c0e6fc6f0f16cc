"""Histograms of local binary patterns (Santner, section 2.2.4)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..backend.arrays import array_module
from ..backend.dispatch import kernels_for
from ..core.registry import check_whole, storable
from ..image.normalisation import Patch
from .base import Planes
from .color import luma


@storable("lbp")
@dataclass(frozen=True)
class LBP:
    """The share of each rotation-invariant uniform pattern, of `points` on a circle, in a square three radii wide.

    There are `points` + 2 features. An even side grows by one, so that the square is centred.
    """

    points: int = 16
    radius: int = 3

    def __post_init__(self) -> None:
        check_whole("The number of an LBP's points", self.points, range(2, 33))
        check_whole("An LBP's radius", self.radius, range(1, 17))

    @property
    def side(self) -> int:
        return 3 * self.radius | 1

    @property
    def halo(self) -> int:
        return self.radius + self.side // 2

    def planes(self, patch: Patch) -> Iterator[Planes]:
        xp, gray = array_module(patch.values), luma(patch)[0]
        codes = kernels_for(gray).binary_patterns(gray, self.points, self.radius)
        (shares,) = kernels_for(gray).histograms(codes, xp.ones(codes.shape, np.uint8), self.points + 2, (self.side,))
        yield Planes("LBP", shares, 0, 1)

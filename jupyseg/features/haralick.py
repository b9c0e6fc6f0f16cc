"""Statistics of which grey levels lie side by side (Santner, section 2.2.2)."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log

from ..backend.dispatch import kernels_for
from ..core.registry import check_whole, storable
from ..image.filters import binned
from ..image.normalisation import Patch
from .base import Planes
from .color import luma


@storable("haralick")
@dataclass(frozen=True)
class Haralick:
    """The 13 measures of the co-occurrence matrix of `levels` greys in a square of `side` pixels.

    Equations 2.17 and 2.20 centre two variances on an entropy; here they are centred on the mean.
    """

    levels: int = 32
    side: int = 5

    def __post_init__(self) -> None:
        check_whole("The number of grey levels", self.levels, range(2, 257))
        check_whole("The side of Haralick's square", self.side, range(3, 34, 2))

    @property
    def halo(self) -> int:
        return self.side // 2

    def planes(self, patch: Patch) -> Iterator[Planes]:
        grey, n = binned(luma(patch)[0], self.levels), self.levels
        # Each measure's lowest and highest useful value, and whether it is mostly near zero.
        ranges = {
            "second moment": (0, 1, True),
            "contrast": (0, n**2 / 4, True),
            "correlation": (-1, 1, False),
            "variance": (0, n**2 / 4, True),
            "inverse difference moment": (0, 1, False),
            "sum average": (2, 2 * n, False),
            "sum variance": (0, n**2, True),
            "sum entropy": (0, log(2 * n), False),
            "entropy": (0, 2 * log(n), False),
            "difference variance": (0, n**2 / 8, True),
            "difference entropy": (0, log(n), False),
            "information 1": (-1, 0, False),
            "information 2": (0, 1, False),
        }
        for name, plane in zip(ranges, kernels_for(grey).haralick(grey, n, self.side), strict=True):
            yield Planes(f"Haralick {name}", plane[None], *ranges[name])

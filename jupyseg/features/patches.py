"""The grey values around a pixel, as they are (Varma and Zisserman, 2009)."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..backend.arrays import array_module
from ..core.registry import check_whole, storable
from ..image.normalisation import HIGH, LOW, Patch
from .base import Planes
from .color import luma


@storable("patches")
@dataclass(frozen=True)
class Patches:
    """A square of `side` pixels: `side`² features."""

    side: int = 5

    def __post_init__(self) -> None:
        check_whole("A patch's side", self.side, range(1, 22, 2))

    @property
    def halo(self) -> int:
        return self.side // 2

    def planes(self, patch: Patch) -> Iterator[Planes]:
        xp, (_, rows, cols) = array_module(patch.values), patch.window.shape
        padded = xp.pad(luma(patch)[0], ((0, 0), (self.halo,) * 2, (self.halo,) * 2), "symmetric")
        for y in range(self.side):
            shifted = xp.stack([padded[:, y : y + rows, x : x + cols] for x in range(self.side)])
            yield Planes(f"patch row {y + 1}", shifted, LOW, HIGH)

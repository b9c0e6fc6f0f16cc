"""Local histograms of colour and of oriented gradients (Zhao, Zhu and Luo, section 3.2)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..backend.arrays import Array, array_module
from ..backend.dispatch import kernels_for
from ..backend.pool import parallel_map
from ..core.registry import check_whole, storable
from ..image.filters import SAME, SLOPE, binned, correlate
from ..image.normalisation import Patch
from .base import Planes
from .color import hsv, luma

_HUES, _TONES, _WAYS = 12, 8, 12
_STEEPEST = 0.25  # the gradient that counts 255


@storable("histograms")
@dataclass(frozen=True)
class Histograms:
    """12 bins of hue, 8 of saturation, 8 of value and 12 of gradient, in a square of each of `sides`.

    Channels that are not a colour have 8 bins each, or 16 for a lone one.
    """

    sides: tuple[int, ...] = (15, 7, 3)

    def __post_init__(self) -> None:
        if not (isinstance(self.sides, tuple) and self.sides):
            raise ValueError(f"sides is a tuple like (15, 7, 3), not {self.sides!r}.")
        for side in self.sides:
            check_whole("The side of a histogram's square", side, range(1, 128, 2))

    @property
    def halo(self) -> int:
        return max(self.sides) // 2 + 1

    @property
    def scales(self) -> int:
        return len(self.sides)

    def planes(self, patch: Patch) -> Iterator[Planes]:
        xp, sides = array_module(patch.values), tuple(sorted(self.sides, reverse=True))
        full = xp.full(patch.window.shape, 255, np.uint8)
        sources = [(name, binned(plane, bins), full, bins) for name, plane, bins in _colours(patch)]
        sources.append(("gradient", *_gradients(luma(patch)[0]), _WAYS))
        counted = parallel_map(lambda source: kernels_for(full).histograms(*source[1:], sides), sources)
        for number, side in enumerate(sides):
            for (name, _, mass, _), means in zip(sources, counted, strict=True):
                yield Planes(f"{name} in {side}×{side}", means[number], 0, 255, root=mass is not full)


def _colours(patch: Patch) -> Iterator[tuple[str, Array, int]]:
    if patch.is_rgb:
        yield from zip(("hue", "saturation", "value"), hsv(patch.values[:3]), (_HUES, _TONES, _TONES), strict=True)
    for number, plane in enumerate(patch.tones[3 * patch.is_rgb :], 1):
        yield f"tone {number}", plane, 2 * _TONES if len(patch.tones) == 1 else _TONES


def _gradients(gray: Array) -> tuple[Array, Array]:
    """Each gradient's bin of orientation and its size, as uint8. Bins are centred on the axes, where ties are many."""
    xp = array_module(gray)
    down, across = correlate(gray, SLOPE, SAME), correlate(gray, SAME, SLOPE)
    ways = (xp.arctan2(down, across) * np.float32(_WAYS / np.pi) + (_WAYS + 0.5)).astype(np.uint8) % _WAYS
    return ways, binned(xp.sqrt(down * down + across * across) / _STEEPEST, 256)

"""Filters that also run across the slices of a volume."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np

from ..backend.arrays import Array, array_module, is_gpu
from ..backend.pool import over_bands
from ..core.registry import check_number, check_numbers, storable
from ..core.window import Window
from ..image.filters import BEND, SAME, SLOPE, across_slices, blur, correlate, gaussian
from ..image.normalisation import Patch
from ..image.resampling import cell_means, enlarge
from .base import Planes
from .color import tone_planes

_BAND = 1 << 15  # pixels whose eigenvalues are found at a time, so that each step stays in the cache
_SMOOTH = 3  # the sigma from which every other row and col tell all


@storable("volume")
@dataclass(frozen=True)
class Volume:
    """The smoothed colour and the eigenvalues of the Hessian in 3-D, which tell balls from tubes from sheets.

    `depth` is how many pixels apart the slices count as, at least. The pipeline measures it on the first marked
    image, and leaves this feature out unless that is a volume. With this feature, it also sharpens a blurred volume.
    """

    sigmas: tuple[float, ...] = (1.5, 3.0)
    depth: float = 1.0

    def __post_init__(self) -> None:
        check_numbers("sigmas", self.sigmas, 0.1, 16)
        check_number("depth", self.depth, 1, 1e6)

    @property
    def halo(self) -> int:
        return round(3 * max(self.sigmas)) + 4

    @property
    def slices(self) -> int:
        """How many slices away the image affects a pixel's values."""
        return ceil(3 * max(self.sigmas) / self.depth) + 1

    def planes(self, patch: Patch) -> Iterator[Planes]:
        xp, view, window = array_module(patch.values), patch.view, patch.window
        depth = max(patch.spacing[0], self.depth * view.factor[0] / view.factor[1], 1)
        around = window.grown((self.slices, 0, 0), view.extent)
        deep = patch if around == window else patch.normalisation.patch(patch.image, around, xp, view)
        own = window.within(around)
        for sigma in self.sigmas:
            smooth = blur(_across(deep.tones, gaussian(sigma / depth), own.grown((1, 0, 0), around.shape)), sigma)
            inner = own.within(own.grown((1, 0, 0), around.shape))
            yield from tone_planes(f"solid {sigma:g}", smooth[(slice(None), *inner.slices)], patch)
            curvatures = _curvatures(smooth[:1] if patch.is_rgb else smooth, inner, depth, sigma)
            yield Planes(f"curvature {sigma:g}", curvatures, -0.3, 0.3, root=True)


def _across(planes: Array, taps: np.ndarray, window: Window) -> Array:
    """The slices of a window, filtered across slices."""
    return across_slices(planes, taps)[:, window.slices[0]]


def _curvatures(smooth: Array, window: Window, depth: float, sigma: float) -> Array:
    """The Hessian's eigenvalues, largest first and in units of the scale, in the slices of a window."""
    xp, side = array_module(smooth), 2 if sigma >= _SMOOTH else 1
    smooth = smooth if side == 1 else cell_means(smooth, (1, side, side))
    flat, gain, depth = smooth[:, window.slices[0]], (sigma / side) ** 2, depth / side
    rise, bend = _across(smooth, SLOPE * (gain / depth), window), BEND * gain
    diagonal = _across(smooth, bend / depth**2, window), correlate(flat, bend, SAME), correlate(flat, SAME, bend)
    others = correlate(rise, SLOPE, SAME), correlate(rise, SAME, SLOPE), correlate(flat, SLOPE * gain, SLOPE)
    entries, out = [own.reshape(-1) for own in (*diagonal, *others)], xp.empty((3, flat.size), np.float32)
    band = flat.size if is_gpu(xp) else _BAND

    def solve(first: int, last: int) -> None:
        for start in range(first, last, band):
            part = slice(start, min(start + band, last))
            out[0, part], out[1, part], out[2, part] = _eigenvalues(*(own[part] for own in entries))

    over_bands(solve, flat.size, band)
    out = out.reshape(-1, *flat.shape[1:])
    return out if side == 1 else enlarge(out, (1, side, side), Window.whole(window.shape))


def _eigenvalues(zz: Array, yy: Array, xx: Array, zy: Array, zx: Array, yx: Array) -> tuple[Array, Array, Array]:
    """Of symmetric 3×3 matrices, largest first (Smith, 1961)."""
    xp, mean = array_module(zz), (zz + yy + xx) * (1 / 3)
    zz, yy, xx = zz - mean, yy - mean, xx - mean
    radius = xp.sqrt((zz * zz + yy * yy + xx * xx + 2 * (zy * zy + zx * zx + yx * yx)) * (2 / 3)) + 1e-9
    determinant = zz * (yy * xx - yx * yx) - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)
    angle = xp.arccos(xp.clip(4 * determinant / (radius * radius * radius), -1, 1)) * (1 / 3)
    largest, smallest = radius * xp.cos(angle), radius * xp.cos(angle + 2 * np.pi / 3)
    return mean + largest, mean - largest - smallest, mean + smallest

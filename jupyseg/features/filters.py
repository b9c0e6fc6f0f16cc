"""Filter responses over several scales: smoothed colour, edges and ridges, and oriented energy."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..backend.arrays import Array, array_module
from ..backend.dispatch import kernels_for
from ..core.registry import check_number, check_numbers, storable
from ..core.window import Window
from ..image.filters import blur
from ..image.normalisation import Patch
from ..image.resampling import cell_means, enlarge
from .base import Planes
from .color import tone_planes

_SIGMAS = 0.1, 128  # pixels


def wide_blur(planes: Array, sigma: float) -> Array:
    """A Gaussian blur, done at a lower resolution where that loses nothing."""
    side = 4 if sigma >= 6 else 1
    if side == 1:
        return blur(planes, sigma)
    cell = (1, side, side)
    return enlarge(blur(cell_means(planes, cell), sigma / side), cell, Window.whole(planes.shape[-3:]))


def _shading(patch: Patch) -> Array:
    """The planes whose shapes matter: lightness alone in a photo, but every stain or band."""
    return patch.gray if patch.is_rgb else patch.tones


@storable("blurs")
@dataclass(frozen=True)
class Blurs:
    """The colour of ever wider surroundings."""

    sigmas: tuple[float, ...] = (1.0, 2.5)

    def __post_init__(self) -> None:
        check_numbers("sigmas", self.sigmas, *_SIGMAS)

    @property
    def halo(self) -> int:
        return round(3 * max(self.sigmas)) + 4

    def planes(self, patch: Patch) -> Iterator[Planes]:
        for sigma in self.sigmas:
            yield from tone_planes(f"blur {sigma:g}", wide_blur(patch.tones, sigma), patch)


@storable("structure")
@dataclass(frozen=True)
class Structure:
    """The eigenvalues of the Hessian, which tell spots from lines from flat ground."""

    sigmas: tuple[float, ...] = (1.5, 3.0, 6.0)

    def __post_init__(self) -> None:
        check_numbers("sigmas", self.sigmas, *_SIGMAS)

    @property
    def halo(self) -> int:
        return round(3 * max(self.sigmas)) + 1

    def planes(self, patch: Patch) -> Iterator[Planes]:
        for sigma in self.sigmas:
            smooth = blur(_shading(patch), sigma)
            troughs, crests = kernels_for(smooth).bends(smooth, sigma**2, False)  # in units of the scale
            yield Planes(f"trough {sigma:g}", troughs, -0.3, 0.3, root=True)
            yield Planes(f"crest {sigma:g}", crests, -0.3, 0.3, root=True)


@storable("contrast")
@dataclass(frozen=True)
class Contrast:
    """How a pixel stands out from its surroundings, and how much those vary."""

    sigmas: tuple[float, ...] = (3.0, 12.0)

    def __post_init__(self) -> None:
        check_numbers("sigmas", self.sigmas, *_SIGMAS)

    @property
    def halo(self) -> int:
        return 4 * round(max(self.sigmas))  # two blurs in a row reach no further, to any effect

    def planes(self, patch: Patch) -> Iterator[Planes]:
        xp, shading = array_module(patch.values), _shading(patch)
        for sigma in self.sigmas:
            detail = shading - wide_blur(shading, sigma)
            yield Planes(f"contrast {sigma:g}", blur(detail, 1), -0.6, 0.6, root=True)
            yield Planes(f"deviation {sigma:g}", wide_blur(xp.abs(detail), 0.75 * sigma), 0, 0.4, root=True)


def oriented_energy(gray: Array) -> Array:
    """The size of the second difference along rows, cols and both diagonals: (4, slices, rows, cols)."""
    return kernels_for(gray).bends(array_module(gray).ascontiguousarray(gray), 1, True).reshape(-1, *gray.shape[1:])


@storable("texture")
@dataclass(frozen=True)
class Texture:
    """Oriented energy at the two finest octaves, pooled over a wide neighbourhood."""

    sigma: float = 6.0

    def __post_init__(self) -> None:
        check_number("sigma", self.sigma, *_SIGMAS)

    @property
    def halo(self) -> int:
        return round(3 * self.sigma) + 10

    def planes(self, patch: Patch) -> Iterator[Planes]:
        for side in (1, 2):
            gray = patch.gray if side == 1 else cell_means(blur(patch.gray, 0.7), (1, 2, 2))
            pooled = blur(cell_means(oriented_energy(gray), (1, 4 // side, 4 // side)), self.sigma / 4)
            planes = enlarge(pooled, (1, 4, 4), Window.whole(patch.window.shape))
            yield Planes(f"energy {side}", planes, 0, 0.5, root=True)

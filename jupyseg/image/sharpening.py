"""Undoing a microscope's blur along its axis, which shows each object in slices that it does not reach."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..backend.arrays import Array
from ..core.registry import check_number, storable
from .filters import across_slices, blur, gaussian

_CALM, _CALM_ACROSS = 1.5, 1.0  # the sigmas, in pixels and in slices, that keep noise out of the mask
_GAINS, _SIGMAS = (2, 3, 4, 6), (2, 3, 4)
_SLIGHT = (0, 2), (1, 2)  # masks that undo little more than that blur, and so suit a sharp volume best
_CLEARER = 0.002  # the least gain in separability
_BOLDER = 1.5  # noise makes the measure prefer a mask that is too weak: classifiers smooth it away
_LEAST_SLICES = 8


@storable("sharpening")
@dataclass(frozen=True)
class Sharpening:
    """An unsharp mask across slices, whose `sigma` is in slices."""

    gain: float
    sigma: float

    def __post_init__(self) -> None:
        check_number("gain", self.gain, 0, 16)
        check_number("sigma", self.sigma, 0.1, 16)

    @classmethod
    def fit(cls, gray: np.ndarray) -> Sharpening | None:
        """The mask under which a (1, slices, rows, cols) sample falls most clearly into dark and bright.

        Blur fills the gap between the two with grey, and too strong a mask overshoots both. That needs no spacing,
        and takes no long structure for a blur. None for a volume that is sharp already.
        """
        if gray.shape[1] < _LEAST_SLICES:
            return None
        calm = np.ascontiguousarray(_calm(gray, 1)[..., ::2, ::2])
        details = {sigma: calm - across_slices(calm, gaussian(sigma)) for sigma in _SIGMAS}

        def clarity(mask: tuple[int, int]) -> float:
            return _separability(calm + mask[0] * details[mask[1]])

        gain, sigma = best = max(product(_GAINS, _SIGMAS), key=clarity)
        return cls(_BOLDER * gain, sigma) if clarity(best) > max(map(clarity, _SLIGHT)) + _CLEARER else None

    @property
    def slices(self) -> int:
        """How many slices away the image affects a pixel's value."""
        return len(gaussian(self.sigma)) // 2 + len(gaussian(_CALM_ACROSS)) // 2

    def sharpened(self, planes: Array, merged: float = 1) -> Array:
        """Of (planes, slices, rows, cols), in which each slice stands for so many `merged` ones."""
        calm = _calm(planes, merged)
        calm -= across_slices(calm, gaussian(self.sigma / merged))
        calm *= np.float32(self.gain)
        return calm + planes


def _calm(planes: Array, merged: float) -> Array:
    return across_slices(blur(planes, _CALM), gaussian(_CALM_ACROSS / merged))


def _separability(values: np.ndarray) -> float:
    """The share of the variance that the best threshold explains (Otsu, 1979)."""
    ordered = np.sort(values, axis=None) - values.mean()
    below, sums = np.arange(1, values.size), np.cumsum(ordered[:-1], dtype=np.float64)
    return float((sums**2 / (below * (values.size - below))).max() / (ordered.var() + 1e-12))

"""Undoing a microscope's blur along its axis, which runs the objects of a volume together from slice to slice."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..backend.arrays import Array
from ..core.registry import check_number, storable
from ..image.filters import across_slices, blur, gaussian

_GAINS = (1, 2, 3, 4)
_BLURRED = 0.7  # a volume is blurred if its squared slope across slices is less than this share of that within them
_SHARP = 2  # above 1, since the mask also raises the noise across slices


@storable("axial")
@dataclass(frozen=True)
class Axial:
    """An unsharp mask across slices, after a slight blur against noise."""

    gain: float
    slices: float
    """How many an object would span if it were round."""
    thresholds: bool = False
    """Whether the network is shown what is bright once sharpened, in place of the classifier's answer."""

    def __post_init__(self) -> None:
        check_number("gain", self.gain, 0, 16)
        check_number("slices", self.slices, 0.01, 4096)

    @classmethod
    def fit(cls, tones: np.ndarray, width: float, apart: float) -> Axial | None:
        """The least gain that makes a volume as sharp across its slices as within them; None if it is already.

        Objects are `width` pixels wide, and slices `apart` pixels.
        """

        def sharpness(gain: float) -> float:
            planes = cls(gain, width / apart).sharpened(tones, width)
            deep, down, across = (np.square(np.diff(planes, axis=axis)).mean() for axis in (1, 2, 3))
            return float(2 * deep / apart**2 / (down + across + 1e-20))

        if min(tones.shape[1:]) < 8 or width / apart < 4 or sharpness(0) >= _BLURRED:
            return None
        return cls(next((gain for gain in _GAINS[:-1] if sharpness(gain) >= _SHARP), _GAINS[-1]), width / apart)

    def sharpened(self, tones: Array, width: float) -> Array:
        """Of (tones, slices, rows, cols), in which objects are `width` pixels wide."""
        calm = _across_slices(blur(tones, round(width / 10, 1) or 0.1), self.slices / 10)
        return calm + np.float32(self.gain) * (calm - _across_slices(calm, max(2, 0.3 * self.slices)))


def _across_slices(planes: Array, sigma: float) -> Array:
    return across_slices(planes, gaussian(round(sigma, 1) or 0.1))

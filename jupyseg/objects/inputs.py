"""What the splitting network sees: the image turned so that objects are bright, and where the counted classes lie."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..backend.arrays import Array, array_module, to_module
from ..core.registry import storable
from ..core.window import triple
from ..image.filters import blur, slope
from ..image.resampling import resized

PACKED = 0.7
"""Objects that cover more of an image are packed: the outline of their classes says little about them."""
_FAINT, _PLAIN = 0.3, 2  # Fisher ratios below which a mix does not part the classes, and above which it does
_SAMPLE = 6000  # pixels that a fit looks at


@storable("tone")
@dataclass(frozen=True, eq=False)
class Tone:
    """A mix of an image's tones that is about 0 on the background and 1 on the objects."""

    weights: np.ndarray
    offset: float
    rough: bool = False
    """Whether it is a mix of how rough the tones are, for objects that only their texture sets apart."""

    @classmethod
    def fit(cls, tones: np.ndarray, inside: np.ndarray, valid: np.ndarray | None = None) -> Tone:
        """From (tones, slices, rows, cols), and the share of each pixel that the counted classes have."""
        at = np.arange(0, inside.size, max(1, inside.size // _SAMPLE) | 1)
        at = at if valid is None or not valid.ravel()[at].any() else at[valid.ravel()[at]]
        own = inside.ravel()[at] > 0.5
        tone, parts = cls._parting(tones.reshape(len(tones), -1).take(at, axis=1), own)
        if parts < _FAINT and own.mean() < PACKED:
            by_texture, parts = cls._parting(_roughness(tones).reshape(len(tones), -1)[:, at], own)
            return replace(by_texture, rough=True) if parts > _PLAIN else tone
        return tone

    @classmethod
    def _parting(cls, values: np.ndarray, own: np.ndarray) -> tuple[Tone, float]:
        """The mix of (tones, pixels) that best sets the `own` pixels apart, and Fisher's ratio for it."""
        groups = [values.compress(chosen, axis=1).astype(np.float64) for chosen in (own, ~own)]
        groups = [group for group in groups if group.shape[1] >= 4] or [values]
        scatter = np.mean([np.atleast_2d(np.cov(group, bias=True)) for group in groups], axis=0)
        apart = groups[0].mean(axis=1) - groups[-1].mean(axis=1)
        # Fisher's direction, drawn towards the plain difference, which keeps more of the objects' own detail.
        weights = np.linalg.solve(scatter + (0.1 * np.trace(scatter) + 1e-9) * np.eye(len(scatter)), apart)
        if (ratio := float(weights @ apart)) < _FAINT:  # take what varies most
            main = np.linalg.eigh(scatter)[1][:, -1]
            weights = main * np.sign(main @ apart or main[abs(main).argmax()])
        weights /= np.linalg.norm(weights)
        high, low = (float(np.median(weights @ group)) for group in (groups[0], groups[-1]))
        span = max(high - low, 2.5 * float(weights @ scatter @ weights) ** 0.5, 1e-3)
        return cls((weights / span).astype(np.float32), (high + low) / 2 / span - 0.5), ratio

    def mixed(self, tones: Array) -> Array:
        return self._weighed(_roughness(tones) if self.rough else tones)

    def _weighed(self, tones: Array) -> Array:
        return sum(plane * weight for plane, weight in zip(tones, self.weights, strict=True)) - np.float32(self.offset)

    def planes(self, tones: Array, inside: np.ndarray, zoom: int = 1) -> Array:
        """(4, slices, rows, cols), `zoom` times enlarged: this tone, its detail, edges in any colour, and `inside`."""
        xp = array_module(tones)
        tones, inside = _roughness(tones) if self.rough else tones, to_module(inside, xp)
        if zoom > 1:
            tones, inside = (
                resized(own, triple(np.multiply(inside.shape, (1, zoom, zoom)))) for own in (tones, inside)
            )
        out, mixed = xp.empty((4, *inside.shape), np.float32), self._weighed(tones)
        out[0] = mixed / xp.sqrt(0.25 + 0.75 * abs(mixed))  # dim objects stay visible beside bright ones
        out[1:2] = out[:1] - blur(out[:1], 2)
        out[2:3] = slope(tones) * np.float32(np.linalg.norm(self.weights))
        out[1:3] /= 2 * blur(abs(out[1:3]), 4) + np.float32(0.02)
        out[3] = inside
        return out


def _roughness(tones: Array) -> Array:
    return blur(array_module(tones).sqrt(abs(tones - blur(tones, 1.5))), 1.2)

"""What the splitting network sees: the image turned so that objects are bright, and where the counted classes lie."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..backend.arrays import Array, array_module
from ..core.registry import storable
from ..image.filters import blur, slope

_SAMPLE = 6000  # pixels that a fit looks at


@storable("tone")
@dataclass(frozen=True, eq=False)
class Tone:
    """A mix of an image's tones that is about 0 on the background and 1 on the objects."""

    weights: np.ndarray
    offset: float

    @classmethod
    def fit(cls, tones: np.ndarray, inside: np.ndarray, valid: np.ndarray | None = None) -> Tone:
        """From (tones, slices, rows, cols), and the share of each pixel that the counted classes have."""
        at = np.arange(0, inside.size, max(1, inside.size // _SAMPLE) | 1)
        at = at if valid is None or not valid.ravel()[at].any() else at[valid.ravel()[at]]
        values, own = tones.reshape(len(tones), -1)[:, at].astype(np.float64), inside.ravel()[at] > 0.5
        groups = [values[:, chosen] for chosen in (own, ~own) if chosen.sum() >= 4] or [values]
        scatter = np.mean([np.atleast_2d(np.cov(group, bias=True)) for group in groups], axis=0)
        apart = groups[0].mean(axis=1) - groups[-1].mean(axis=1)
        # Fisher's direction, drawn towards the plain difference, which keeps more of the objects' own detail.
        weights = np.linalg.solve(scatter + (0.1 * np.trace(scatter) + 1e-9) * np.eye(len(scatter)), apart)
        if weights @ apart < 0.3:  # brightness does not part the classes, so take what varies most
            main = np.linalg.eigh(scatter)[1][:, -1]
            weights = main * np.sign(main @ apart or main[abs(main).argmax()])
        weights /= np.linalg.norm(weights)
        high, low = (float(np.median(weights @ group)) for group in (groups[0], groups[-1]))
        span = max(high - low, 2.5 * float(weights @ scatter @ weights) ** 0.5, 1e-3)
        return cls((weights / span).astype(np.float32), (high + low) / 2 / span - 0.5)

    def planes(self, tones: Array, inside: Array) -> Array:
        """(4, slices, rows, cols): this tone, its local detail, the edges in any colour, and `inside`."""
        xp = array_module(tones)
        out = xp.empty((4, *inside.shape), np.float32)
        mixed = sum(plane * weight for plane, weight in zip(tones, self.weights, strict=True)) - np.float32(self.offset)
        out[0] = mixed / xp.sqrt(0.25 + 0.75 * abs(mixed))  # dim objects stay visible beside bright ones
        detail = out[:1] - blur(out[:1], 2)
        edges = slope(tones) * np.float32(np.linalg.norm(self.weights))
        out[1:3] = xp.concatenate([detail, edges])
        out[1:3] /= 2 * blur(abs(out[1:3]), 4) + np.float32(0.02)
        out[3] = inside
        return out

"""From an image's own numbers to floats near 0..1, by a map that is fitted once and then kept."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ..backend.arrays import Array, array_module, to_host, to_module
from ..backend.dispatch import kernels_for
from ..core.cache import cached_property
from ..core.pca import principal_components
from ..core.registry import chosen, storable
from ..core.window import Extent, Window, scattered_windows, triple
from . import Image
from .adaptation import Adaptation
from .reference import Reference
from .sampling import sample_values
from .sharpening import Sharpening
from .view import View, relative_spacing

LOW, HIGH = -0.2, 1.35
"""Normalised values lie between these."""

_SAMPLE = 20_000  # pixels that a fit looks at, at least
_AROUND_MIDDLE = 20, 64, 64  # the part of a volume in which its blur is measured
_SQUARES, _SQUARE_SIDE = 256, 512
_TAIL = 0.05
_TONES = 4  # more channels than this are mixed down for the features that look at neighbours


@storable("normalisation")
@dataclass(frozen=True, eq=False)
class Normalisation:
    """Each channel's 0.1 and 99.9 percentiles go to 0 and 1; red, green and blue share theirs.

    Values beyond are compressed, not clipped: a hot pixel spoils nothing, and rare bright spots stay distinct.
    """

    color: str
    dtype: str
    low: np.ndarray
    span: np.ndarray
    mixing: np.ndarray
    """(tones, data channels + 1): the principal components of many channels, and their offsets. Else empty."""
    sharpening: Sharpening | None = None
    """For a volume that is blurred across its slices."""

    def __post_init__(self) -> None:
        if self.low.shape != self.span.shape or self.low.ndim != 1 or not (self.span > 0).all():
            raise ValueError("the channels' ranges are not valid")
        if not all(np.isfinite(numbers).all() for numbers in (self.low, self.span, self.mixing)):
            raise ValueError("the normalisation holds what is not a number")
        chosen("color", self.color, ("rgb", "gray", "channels"))
        if np.dtype(self.dtype).kind not in "biuf" or not 1 + 2 * (self.color == "rgb") <= self.channels <= 2**16:
            raise ValueError(f"no image has {self.channels} channels of {self.color} {self.dtype}")

    @classmethod
    def fit(cls, image: Image, window: Window | None = None) -> Normalisation:
        """The normalisation of an image, or of the `window` that holds all its data."""
        sample = sample_values(image, _SAMPLE, window=window)
        count = sample.shape[1]
        rank = max(1, count // 1000) if count >= 64 else 0
        low, high = np.sort(sample, axis=1)[:, [rank, -1 - rank]].T.astype(np.float64)
        if (flat := low == high).any():
            low, high = np.where(flat, _extremes(image, low), (low, high))
        if image.color == "rgb" and (varied := low[:3] < high[:3]).any():
            low[:3], high[:3] = low[:3][varied].min(), high[:3][varied].max()
        fitted = cls(image.color, image.dtype.name, low, np.where(high > low, high - low, 1), np.empty((0, 0)))
        first = 3 if image.color == "rgb" else 0
        if image.channels - first <= _TONES:
            return fitted
        data = _compressed(fitted.scaled(sample))[first:]
        mixing, deviations = principal_components(data.T.astype(np.float64), _TONES)
        # The first component goes to about 0..1, and the others keep their size beside it.
        mixing /= 5 * deviations[0] + 1e-9
        mixing[:, -1] += 0.5
        return replace(fitted, mixing=mixing)

    @property
    def channels(self) -> int:
        return len(self.low)

    @property
    def unsharpened(self) -> Normalisation:
        return replace(self, sharpening=None) if self.sharpening else self

    def with_sharpening(self, image: Image, view: View, middle: Extent | None = None) -> Normalisation:
        """This normalisation with the sharpening, if any, that a volume needs around its `middle`."""
        middle = middle or triple(n // 2 for n in view.extent)
        sample = self.patch(image, Window(middle, middle).grown(_AROUND_MIDDLE, view.extent), np, view)
        return replace(self, sharpening=Sharpening.fit(replace(sample, values=_filled_slices(sample)).gray))

    def conform(self, image: Image, reference: Reference) -> Image:
        """Another image with the channels that this normalisation expects, or an error that says why it cannot be."""
        image = replace(reference.in_order(image).like(self.channels, self.color), adaptation=None)
        if image.dtype.name != self.dtype and reference.exposure is None:
            sample = sample_values(image, _SAMPLE, quick=True).astype(np.float64)
            size, expected = np.abs(sample).max(), np.abs([self.low, self.low + self.span]).max()
            if np.ptp(sample) > 0 and not expected / 50 < size < expected * 50:
                raise ValueError(
                    f"{image.name or 'The image'} is {image.dtype} with values up to {size:.4g}, but the strokes "
                    f"were on {self.dtype} with values up to {expected:.4g}. Bring it to the same scale."
                )
        return image

    def scaled(self, values: Array, adaptation: Adaptation | None = None) -> Array:
        """The linear part alone, of (channels, ...) values."""
        xp = array_module(values)
        exact = np.float32 if values.dtype.itemsize <= 2 else np.float64
        out = xp.empty(values.shape, np.float32)
        for plane, channel, low, span in zip(out, values, *self._range(adaptation), strict=True):
            # Values under missing pixels may be anything.
            with np.errstate(over="ignore", invalid="ignore"):
                shifted = channel.astype(exact)
                shifted -= exact(low)
                shifted /= exact(span)
                plane[...] = xp.clip(shifted, -1e6, 1e6, out=shifted)
        return out

    def patch(self, image: Image, window: Window, xp: Any = np, view: View | None = None) -> Patch:
        """A window of `image`, or of a `view` of it, normalised, in the arrays of module `xp`."""
        view = view or View.whole(image.extent)
        if self.sharpening and view.extent[0] > 1:
            around = window.grown((self.sharpening.slices, 0, 0), view.extent)
            deep, own = self.unsharpened.patch(image, around, xp, view), window.within(around).slices[0]
            values = xp.clip(self.sharpening.sharpened(_filled_slices(deep), view.factor[0])[:, own], LOW, HIGH)
            valid = None if deep.valid is None else deep.valid[own]
            return Patch(xp.ascontiguousarray(values), valid, self, image, view, window)
        scaled = partial(self.scaled, adaptation=image.adaptation)
        values, valid = view.read(image, window, scaled) if view.reduced else image.read(view.covered(window))
        if valid is not None:
            values, valid = _filled(to_host(values), to_host(valid)), to_module(valid, xp)
        values = to_module(values, xp) if view.reduced else scaled(to_module(values, xp))
        if image.adaptation and image.adaptation.light.any():
            dimming = to_module(1 / image.adaptation.light_at(*view.centres(window)[1:]), xp) - 1
            for plane, low, span in zip(values, *self._range(image.adaptation), strict=True):
                plane += (plane + np.float32(low / span)) * dimming
        return Patch(_compressed(values), valid, self, image, view, window)

    def _range(self, adaptation: Adaptation | None) -> tuple[np.ndarray, np.ndarray]:
        """`low` and `span` in the values of an image that is adapted so."""
        if adaptation is None:
            return self.low, self.span
        return (self.low - adaptation.offset) / adaptation.gain, self.span / adaptation.gain


@dataclass(frozen=True, eq=False)
class Patch:
    """A normalised window of an image: what features and edges are computed from."""

    values: Array
    """(channels, slices, rows, cols) float32. A pixel with no data holds the nearest that has some."""
    valid: Array | None
    normalisation: Normalisation
    image: Image
    view: View
    window: Window
    """In the pixels of the view."""

    @property
    def spacing(self) -> tuple[float, float, float]:
        return relative_spacing(self.image, self.view)

    @property
    def is_rgb(self) -> bool:
        return self.normalisation.color == "rgb"

    @cached_property
    def tones(self) -> Array:
        """The few planes in which distance means difference: CIELAB / 100, then data channels or their mix."""
        xp, mixing = array_module(self.values), self.normalisation.mixing
        data = self.values[3:] if self.is_rgb else self.values
        if len(mixing):
            data = xp.stack([_mixed(data, row[:-1]) + np.float32(row[-1]) for row in mixing])
        if not self.is_rgb:
            return data
        tones = xp.empty((3 + len(data), *data.shape[1:]), np.float32)
        tones[3:] = data
        kernels_for(tones).to_lab(xp.ascontiguousarray(self.values[:3]), tones[:3])
        return tones

    @cached_property
    def gray(self) -> Array:
        """(1, slices, rows, cols): lightness, the first principal component, or the mean of the channels."""
        if self.is_rgb or len(self.normalisation.mixing) or len(self.tones) == 1:
            return self.tones[:1]
        return self.tones.mean(axis=0, keepdims=True)


def _extremes(image: Image, level: np.ndarray) -> np.ndarray:
    """Each channel's lowest and highest value, for channels that are nearly all one `level`.

    A very large image is read only in scattered squares.
    """
    ends, is_large = np.stack([level, level]), prod(image.extent) > _SQUARES * _SQUARE_SIDE**2
    for band in scattered_windows(image.extent, _SQUARES, _SQUARE_SIDE) if is_large else image.bands():
        values, valid = image.read(band)
        values = values.reshape(len(values), -1) if valid is None else values[:, valid]
        if values.size:
            ends[0] = np.minimum(ends[0], to_host(values.min(axis=1)))
            ends[1] = np.maximum(ends[1], to_host(values.max(axis=1)))
    return ends


def _compressed(values: Array) -> Array:
    """Compress, in place, what lies outside 0..1."""
    xp = array_module(values)
    flat = values.reshape(-1)
    beyond = xp.flatnonzero((flat < 0) | (flat > 1))
    edge = xp.clip(flat[beyond], 0, 1)
    excess = flat[beyond] - edge
    flat[beyond] = xp.clip(edge + xp.sign(excess) * _TAIL * xp.log1p(xp.abs(excess) / _TAIL), LOW, HIGH)
    return values


def _filled(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """`values` with each missing pixel replaced by the nearest with data in its slice."""
    from scipy.ndimage import distance_transform_edt

    out = np.array(values, order="C")
    for z, known in enumerate(valid):
        if not known.any():
            out[:, z] = 0
        elif not known.all():
            rows, cols = distance_transform_edt(~known, return_distances=False, return_indices=True)[:, ~known]
            out[:, z, ~known] = out[:, z, rows, cols]
    return out


def _filled_slices(patch: Patch) -> Array:
    """Its values, with each slice that has no data replaced by the nearest that has some."""
    if patch.valid is None or not len(known := np.flatnonzero(to_host(patch.valid.any(axis=(1, 2))))):
        return patch.values
    nearest = known[abs(np.arange(len(patch.valid))[:, None] - known).argmin(axis=1)]
    return patch.values[:, array_module(patch.values).asarray(nearest)]


def _mixed(planes: Array, weights: np.ndarray) -> Array:
    # Not a matrix product: BLAS would start threads of its own beside the pool's.
    total = planes[0] * np.float32(weights[0])
    for plane, weight in zip(planes[1:], weights[1:], strict=True):
        total += plane * np.float32(weight)
    return total

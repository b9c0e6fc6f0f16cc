"""A user's own features: a function of the image, or an array over its pixels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..backend.arrays import array_module, to_host
from ..core.registry import check_whole
from ..core.tiling import sample_windows
from ..core.window import Window, cells
from ..image import Image
from ..image.normalisation import Patch
from .base import Planes, Sample


@dataclass(frozen=True, eq=False, repr=False)
class _Own:
    """Nothing is known of these values beforehand, so their ranges are taken from the first marked image."""

    source: Any
    halo: int = 32
    ranges: Any = None

    def __post_init__(self) -> None:
        check_whole("halo", self.halo, range(2049))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Own) and other.source is self.source and other.halo == self.halo

    def __hash__(self) -> int:
        return id(self.source)

    def fitted(self, sample: Sample) -> Self:
        seen = map(self._values, sample(9, 320))
        rows = np.concatenate([values.reshape(len(values), -1) for values in seen], axis=1)
        return replace(self, ranges=np.array([_range(row[np.isfinite(row)]) for row in rows]))

    def planes(self, patch: Patch) -> Iterator[Planes]:
        values, xp = self._values(patch), array_module(patch.values)
        if len(values) != len(self.ranges):
            raise ValueError(f"{self!r} gave {len(self.ranges)} features before, and now {len(values)}.")
        for number, (plane, (low, high)) in enumerate(zip(values, self.ranges, strict=True), 1):
            shares = np.nan_to_num((np.clip(plane, low, high) - low) / (high - low)).astype(np.float32)
            yield Planes(f"own {number}", xp.asarray(shares[None]), 0, 1)

    def _values(self, patch: Patch) -> np.ndarray:
        """(features, slices, rows, cols)."""
        raise NotImplementedError


class OwnFunction(_Own):
    """`source` takes one slice, (rows, cols[, channels]) in the image's own values, and gives (rows, cols[, n]).

    On a large image it sees one tile at a time, with `halo` more pixels on each side.
    """

    def __repr__(self) -> str:
        return f"the feature function {getattr(self.source, '__name__', self.source)}"

    def _values(self, patch: Patch) -> np.ndarray:
        slices = np.moveaxis(_unscaled(patch), 0, -1)
        found = [self.source(np.array(one[..., 0] if one.shape[-1] == 1 else one, order="C")) for one in slices]
        return np.stack([_planar(np.asarray(one), patch.window.shape[1:], self) for one in found], axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class OwnArray(_Own):
    """`source` has the shape of the seeds, with or without one more axis of features, first or last."""

    halo: int = 0
    pixel_shape: tuple[int, ...] = ()
    fingerprint: bytes = b""

    def __repr__(self) -> str:
        return f"a feature array of shape {tuple(self.source.shape)}"

    def fitted(self, sample: Sample) -> Self:
        patches = sample(9, 320)
        known = replace(self, pixel_shape=patches[0].image.pixel_shape, fingerprint=_fingerprint(patches[0].image))
        return _Own.fitted(known, lambda *_: patches)

    def _values(self, patch: Patch) -> np.ndarray:
        planes = _planar(to_host(self.source), self.pixel_shape, self)
        planes = planes if len(self.pixel_shape) == 3 else planes[:, None]
        if patch.image.pixel_shape != self.pixel_shape or _fingerprint(patch.image) != self.fingerprint:
            raise ValueError(
                f"{self!r} describes one image, and this is another. Give a function of the image instead."
            )
        if patch.view.reduced:
            return planes[(slice(None), *np.ix_(*patch.view.centres(patch.window)))]
        return planes[(slice(None), *patch.view.covered(patch.window).slices)]


def _unscaled(patch: Patch) -> np.ndarray:
    """The image's own values; for missing data, or a reduced or adapted image, the patch's, scaled back."""
    own = patch.normalisation
    changed = patch.view.reduced or patch.image.adaptation
    original = None if changed else to_host(patch.image.read(patch.view.covered(patch.window))[0])
    if original is not None and patch.valid is None:
        return original
    values = (to_host(patch.values).T * own.span + own.low).T
    if np.dtype(own.dtype).kind in "iu":
        values = np.clip(values.round(), np.iinfo(own.dtype).min, np.iinfo(own.dtype).max)
    values = (values > 0.5 if own.dtype == "bool" else values).astype(own.dtype)
    return values if original is None else np.where(to_host(patch.valid), original, values)


def _planar(values: Any, shape: tuple[int, ...], feature: _Own) -> Any:
    if values.dtype.kind not in "biuf":
        raise TypeError(f"Features are real numbers, but those of {feature!r} are {values.dtype}.")
    if values.shape == shape:
        return values[None]
    if values.shape[:-1] == shape and values.size:
        return np.moveaxis(values, -1, 0)
    if values.shape[1:] == shape and values.size:
        return values
    raise ValueError(f"The pixels have shape {shape}, but the values of {feature!r} have shape {values.shape}.")


def _range(values: np.ndarray) -> tuple[float, float]:
    """All but outliers, with room for other images."""
    values = values.astype(np.float64) if values.size else np.zeros(1)
    low, high = np.quantile(values, [0.001, 0.999])
    low, high = (low, high) if low < high else (values.min(), values.max())
    room = 0.1 * (high - low) or abs(low) or 1.0
    return low - room, high + room


def _fingerprint(image: Image) -> bytes:
    """Enough of an image to tell it from others: a sparse grid of its first slice, or of a lazy one's middle."""
    window = sample_windows(image.extent, 1, 320)[0] if image.lazy else Window.whole((1, *image.extent[1:]))
    return to_host(image.read(window, max(cells(window.shape, (1, 64, 64))[1:]))[0]).tobytes()

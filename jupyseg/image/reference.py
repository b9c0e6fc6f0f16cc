"""What a model knows of the image that it was taught on, so that it can make other images like that one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from ..core.cache import cached_property
from ..core.registry import check_number, check_whole, storable
from .adaptation import Adaptation
from .histogram import RANKS, RULES, Histogram, is_flat, quantiles
from .image import Image
from .lighting import LightSample, light_sample, light_windows
from .units import convert

MOST_ENLARGED = 8
_SAME_SIZE = 0.05  # pixel sizes that differ by less count as one
_EVEN = 0.02  # light that changes by less than this along every term is left alone
_ONE_COLOR = 0.5  # colours that differ by more, in a share of their brightness, may be two classes
_SPECTRUM = 0.9  # the correlation of neighbouring channels at which more than four are a spectrum, not stains


@storable("exposure")
@dataclass(frozen=True, eq=False)
class Exposure:
    """How bright an image is. The channels of a group share one exposure; each stain is a group of its own."""

    groups: np.ndarray
    """The number of each channel's group."""
    quantiles: np.ndarray
    """(groups, ranks), of the mean of each group's channels."""
    noise: np.ndarray
    """For each group."""
    step: float
    """The difference between neighbouring stored values: 1 or 0."""
    light: np.ndarray
    cast: np.ndarray
    """The colour of the largest part of an RGB image, as three shares of its brightness. Else empty."""
    rule: int = 0
    """Which of the `RULES` matches histograms."""

    def __post_init__(self) -> None:
        check_number("step", self.step, 0, 1)
        check_whole("The rule of adaptation", self.rule, range(len(RULES)))
        count = len(self.noise)
        if not (
            (self.quantiles.shape, self.noise.ndim, self.light.shape) == ((count, len(RANKS)), 1, (3,))
            and self.cast.shape in ((0,), (3,))
            and self.groups.dtype.kind == "i"
            and np.array_equal(np.unique(self.groups), np.arange(count))
            and all(np.isfinite(own).all() for own in (self.quantiles, self.noise, self.light, self.cast))
            and (np.diff(self.quantiles) > 0).all()
        ):
            raise ValueError("the exposure's arrays do not fit together")

    @classmethod
    def of(cls, image: Image) -> Exposure | None:
        """None for an image whose values are calibrated, or that has too few to tell."""
        sample = light_sample([image] * len(light_windows(image.extent)))
        if sample is None or _is_calibrated(image, sample):
            return None
        groups = _groups(image, sample.values)
        found = np.array([quantiles(own) for own in _by_group(sample.values, groups)])
        # As floats, whole numbers are still whole.
        step = float(np.allclose(9 * sample.values, np.rint(9 * sample.values), rtol=0, atol=1e-6) and found.max() > 2)
        exposure = cls(groups, found, _by_group(sample.noise, groups), step, sample.light, np.empty(0), len(RULES) - 1)
        return replace(exposure, cast=exposure._cast(sample.values)) if image.color == "rgb" else exposure

    def adaptation(self, sample: LightSample | None) -> Adaptation | None:
        """What gives the sampled image this exposure; None if it has it already."""
        if sample is None:
            return None
        # Light as uneven as the reference's own is what the classifier has learned with.
        light = sample.light - sample.light.clip(np.minimum(self.light, 0), np.maximum(self.light, 0))
        light *= np.abs(light).max() > _EVEN
        values = sample.values / np.exp(sample.terms @ light)
        gains, offsets, stops = (
            np.ones(len(self.noise)),
            np.zeros(len(self.noise)),
            [np.ptp(sample.terms @ light) / np.log(2)],
        )
        planes = zip(
            self._histograms, _by_group(values, self.groups), _by_group(sample.noise, self.groups), strict=True
        )
        for group, (histogram, plane, noise) in enumerate(planes):
            if histogram is not None and not is_flat(own := quantiles(plane)):
                gains[group], offsets[group] = histogram.match(own, noise)
                stops += [np.log2(gains[group]), np.log2(gains[group] / histogram.contrast(offsets[group]))]
        gains, offsets = gains[self.groups], offsets[self.groups]
        if len(self.cast) and len(cast := self._cast(values * gains[:, None] + offsets[:, None])):
            balance = np.clip((self.cast + 0.05) / (cast + 0.05), 0.5, 2)
            if np.abs(balance - 1).max() > _EVEN:
                gains[:3], offsets[:3], stops = gains[:3] * balance, offsets[:3] * balance, [*stops, *np.log2(balance)]
        size = float(np.abs(stops).max())
        return Adaptation(gains, offsets, light, sample.frame, size) if size else None

    @cached_property
    def _histograms(self) -> list[Histogram | None]:
        """None for a group that is all one value."""
        pairs = zip(self.quantiles, self.noise, strict=True)
        return [None if is_flat(own) else Histogram(own, noise, self.step, self.rule) for own, noise in pairs]

    def _cast(self, values: np.ndarray) -> np.ndarray:
        """Only the largest part speaks for the stain: the colour of the others is what tells the classes apart."""
        if (histogram := self._histograms[0]) is None:
            return np.empty(0)
        brightness, (low, high) = values[:3].mean(axis=0), histogram.main
        inside = np.flatnonzero((brightness >= low) & (brightness <= high) & (brightness > 0.1 * self.quantiles[0, -1]))
        if 5 * len(inside) <= len(brightness):
            return np.empty(0)
        colors = values[:3].take(inside, axis=1) / brightness[inside]
        cast = np.median(colors, axis=1).clip(0)

        def share_near(color: np.ndarray, reach: float) -> float:
            return float(np.mean(np.abs(colors - color[:, None]).max(axis=0) < reach))

        # Two classes may be equally bright. The median then lies between their colours, or goes to the larger one.
        change = np.abs(cast - self.cast).max() if len(self.cast) else 0
        mixed = share_near(cast, _ONE_COLOR) < 0.5 or (change > _ONE_COLOR and share_near(self.cast, change / 4) > 0.03)
        return np.empty(0) if mixed else cast


@storable("reference")
@dataclass(frozen=True, eq=False)
class Reference:
    """Without arguments, it leaves every image as it is."""

    channel_names: tuple[str, ...] = ()
    """Empty unless the image named each of its channels."""
    pixel_size: float | None = None
    unit: str | None = None
    exposure: Exposure | None = None
    """None if brightness is not to be adapted."""

    def __post_init__(self) -> None:
        if self.pixel_size is not None:
            check_number("The pixel size", self.pixel_size, 1e-300)
        texts = (*self.channel_names, self.unit or "")
        if not (all(isinstance(text, str) for text in texts) and isinstance(self.exposure, Exposure | None)):
            raise ValueError("the reference is not valid")

    @classmethod
    def of(cls, image: Image, adapt: bool = True) -> Reference:
        names = tuple(_plain_names(image).get(channel, "") for channel in image.used)
        named = all(names) and len(set(names)) == len(names)
        return cls(names if named else (), _pixel_size(image), image.unit, Exposure.of(image) if adapt else None)

    def in_order(self, image: Image) -> Image:
        """An image with its channels matched to these by name. Those whose names are new keep their order."""
        names = _plain_names(image)
        places = {name: channel for channel, name in names.items() if [*names.values()].count(name) == 1}
        found = [places.get(name) for name in self.channel_names]
        others = [channel for channel in image.used if channel not in found]
        if found.count(None) == len(found) or found.count(None) not in (0, len(others)):
            return image
        used = tuple(others.pop(0) if channel is None else channel for channel in found)
        return image if used == image.used else replace(image, used=used)

    def scale(self, image: Image) -> float:
        """The scale at which an image has pixels of this size; 1 unless both sizes are known."""
        size = _pixel_size(image)
        if not (size and self.pixel_size and (size := convert(size, image.unit, self.unit))):
            return 1.0
        if not 1 / 64 <= (ratio := size / self.pixel_size) <= MOST_ENLARGED:
            unit = f" {self.unit}" if self.unit else ""
            raise ValueError(
                f"{image.name or 'The image'} has pixels of {size:.4g}{unit}, but the strokes were on pixels of "
                f"{self.pixel_size:.4g}{unit}. That is too far to resample. If the size is wrong, pass spacing=."
            )
        return 1.0 if abs(ratio - 1) < _SAME_SIZE else ratio

    def adaptation(self, parts: Image | list[Image]) -> Adaptation | None:
        """For an image with these channels, whole or as `light_sample` takes it."""
        if self.exposure is None:
            return None
        parts = parts if isinstance(parts, list) else [parts] * len(light_windows(parts.extent))
        return self.exposure.adaptation(light_sample(parts, self.scale(parts[0])))


def _plain_names(image: Image) -> dict[int, str]:
    """The names that the source gives its channels, whatever their case. An RGB picture's order is fixed."""
    return (
        {}
        if image.color == "rgb"
        else {n: " ".join(name.casefold().split()) for n, name in enumerate(image.names) if name}
    )


def _pixel_size(image: Image) -> float | None:
    return sqrt(image.spacing[1] * image.spacing[2]) if image.spacing else None


def _is_calibrated(image: Image, sample: LightSample) -> bool:
    """Whether values mean the same in every image: on a map (reflectance, height), or on a scale that goes below 0."""
    if image.dtype == bool or (image.geo is not None and not (image.color == "rgb" and image.dtype == np.uint8)):
        return True
    low, high = quantiles(sample.values.ravel())[[0, -1]]
    # Noise around a background that was subtracted goes below 0 too, but not far.
    return bool(-low > max(0.1 * (high - low), 3 * sample.noise.max()) or (low < 0 and image.scan is not None))


def _groups(image: Image, values: np.ndarray) -> np.ndarray:
    if image.color == "rgb":
        return np.maximum(np.arange(image.channels) - 2, 0)
    if image.channels > 4:
        centred = values - values.mean(axis=1, keepdims=True)
        centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-300
        if np.median((centred[1:] * centred[:-1]).sum(axis=1)) > _SPECTRUM:
            return np.zeros(image.channels, int)
    return np.arange(image.channels)


def _by_group(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean of each group's channels."""
    return np.array([values[groups == group].mean(axis=0) for group in range(groups.max() + 1)])

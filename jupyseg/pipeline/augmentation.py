"""Batches of varied crops for a network to learn from. Only its training imports this module, which needs PyTorch."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from ..backend.arrays import to_host
from ..backend.pool import parallel_map
from ..classifiers.network import NetworkInput
from ..features.base import encode
from .examples import Example

_CROPS, _SIDE = 6, 80
_OFFSETS = np.moveaxis(np.indices((_SIDE, _SIDE)), 0, -1)[None] - _SIDE // 2  # of the pixels of a crop
_MARK_WEIGHT = 6  # beside a pixel whose class was only inferred
_AT_MARKS, _RESAMPLED = 0.15, 0.6  # shares of the crops. Resampling softens noise, so the others keep their pixels
# The deviations of the changes to a crop. Those of brightness and noise are in units of the images' own deviation.
_ZOOM, _SQUEEZE = 0.3, 0.1
_CONTRAST, _BRIGHTNESS, _TINT, _STAIN, _NOISE = 0.5, 0.6, 0.35, 0.25, 0.1
_DETAIL, _FLATTENING, _SHADOWS = 0.9, 0.4, 0.7
_CONTROLS, _FAINT = 0.35, 0.22  # the share of the batches that hold a negative control, and its contrast at most


class Crops:
    """Squares of the examples, each turned, zoomed and lit anew, as the other images of an experiment may be.

    Their planes are a `NetworkInput`, less the examples' `mean` and over their `deviation`.
    """

    def __init__(self, examples: list[Example], is_rgb: bool, place: str) -> None:
        self._rng, self._is_rgb, self._place = np.random.default_rng(0), is_rgb, place
        self._examples, self._planes = examples, parallel_map(_levels, examples)
        self._marked = [np.zeros(own.labels.shape, bool) for own in examples]
        for marked, own in zip(self._marked, examples, strict=True):
            marked.flat[own.marks.positions] = True
        # Every class of every example is the centre of as many crops.
        self._centres = [
            (number, self._rng.choice(np.flatnonzero(own.labels == value), 4096))
            for number, own in enumerate(examples)
            for value in np.flatnonzero(np.bincount(own.labels.ravel())[1:]) + 1
        ]
        samples = list(map(_sample, self._planes, examples))
        levels, labels, steps = (np.concatenate(own, axis=-1) for own in zip(*samples, strict=True))

        def by_channel(values: np.ndarray) -> torch.Tensor:
            return torch.tensor(values, dtype=torch.float32, device=place)[:, None, None]

        self.mean, self._spread = by_channel(levels.mean(axis=1)), by_channel(levels.std(axis=1))
        self.deviation = float(self._spread.mean()) + 1
        self._background = int(np.bincount(labels).argmax())
        self._ground = by_channel(np.median(levels[:, labels == self._background], axis=1))
        self._grain = by_channel(np.median(steps, axis=1))  # about the deviation of the noise
        self._faint = _FAINT * _weakest_contrast(samples, self._background)
        self._noise = torch.from_numpy(self._rng.standard_normal((_CROPS, len(levels), 2 * _SIDE, _SIDE), np.float32))

    def batch(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The network's planes, each pixel's class from 1, and its weight."""
        cuts = zip(*(self._cut() for _ in range(_CROPS)), strict=True)
        planes, known = (torch.cat(own).to(self._place) for own in cuts)
        relit, (labels, marked) = self._relit(planes), known.unbind(1)
        if self._rng.random() < _CONTROLS:
            relit[0], labels[0], marked[0] = self._faded(planes[0]), self._background, 0
        planes = (relit.clamp_(0, 255) - self.mean) / self.deviation
        weights = (labels > 0) * (1 + (_MARK_WEIGHT - 1) * marked)
        return planes.contiguous(memory_format=torch.channels_last), labels, weights

    def _cut(self) -> tuple[torch.Tensor, torch.Tensor]:
        """One crop's planes, and its labels and marks. A small image is mirrored."""
        rng = self._rng
        number, where = self._centres[rng.integers(len(self._centres))]
        labels, marks = self._examples[number].labels, self._examples[number].marks
        where = marks.positions if len(marks) and rng.random() < _AT_MARKS else where
        z, *point = np.unravel_index(where[rng.integers(len(where))], labels.shape)
        angle, zoom, last = int(rng.integers(4)) * np.pi / 2, np.ones(2), np.subtract(labels.shape[1:], 1)
        if rng.random() < _RESAMPLED:
            angle, zoom = rng.uniform(0, 2 * np.pi), np.exp(rng.normal(0, _ZOOM) + rng.normal(0, _SQUEEZE, 2))
        mirror, cos, sin = 2 * rng.integers(2) - 1, np.cos(angle), np.sin(angle)
        steps = np.array([(mirror * cos, mirror * sin), (-sin, cos)]) * zoom
        half = np.minimum(_SIDE / 2 * zoom, last / 2)
        centre = np.rint(np.clip(point + rng.uniform(-0.8, 0.8, 2) * half, half, last - half))
        reach = np.abs(steps).sum(axis=0) * _SIDE / 2 + 1
        start, stop = np.maximum(centre - reach, 0).astype(int), np.minimum(centre + reach + 1, last + 1).astype(int)
        part, unit = (z, *map(slice, start, stop)), 2 / np.maximum(stop - start - 1, 1)
        grid = _OFFSETS @ (steps * unit)[:, ::-1] + ((centre - start) * unit - 1)[::-1]
        places = torch.from_numpy(grid.astype(np.float32))

        def sampled(planes: np.ndarray, mode: str) -> torch.Tensor:
            return functional.grid_sample(
                torch.from_numpy(planes.astype(np.float32))[None], places, mode, "reflection", True
            )

        known = np.stack([labels[part], self._marked[number][part]])
        return sampled(self._planes[number][(slice(None), *part)], "bilinear"), sampled(known, "nearest")

    def _relit(self, planes: torch.Tensor) -> torch.Tensor:
        channels = planes.shape[1]
        strength = np.abs(self._rng.normal(0, 0.8, (_CROPS, 1, 1, 1))).clip(0, 1.6)

        def drawn(deviation: float, rows: int = 1, cols: int = 1) -> torch.Tensor:
            values = self._rng.standard_normal((_CROPS, rows, cols, 1)).clip(-2, 2) * deviation * strength
            return torch.from_numpy(values.astype(np.float32)).to(self._place)

        mean = planes.mean((2, 3), keepdim=True)
        planes = planes - mean
        halved = functional.avg_pool2d(planes, 2)
        down, across = torch.gradient(halved.mean(1, keepdim=True) if self._is_rgb else halved, dim=(2, 3))
        shadows = 2 * (down * drawn(_SHADOWS) + across * drawn(_SHADOWS))  # as of a relief that is lit from one side
        # Sharper or softer at two scales, and with less difference between the middles of wide regions.
        fine, coarse = (1 + drawn(_DETAIL).clamp(min=-0.9) for _ in range(2))
        eighths = functional.avg_pool2d(halved, 4)
        wide = _enlarged(functional.avg_pool2d(eighths, 2), 2) * drawn(_FLATTENING).abs().clamp(max=1)
        smooth = _enlarged(eighths * (1 - coarse) - wide, 4) + halved * (1 - fine) * coarse + shadows
        planes = planes * (fine * coarse) + _enlarged(smooth, 2)

        each = 1 if self._is_rgb else channels  # stains vary one by one
        planes, shift = planes * drawn(_CONTRAST, each).exp(), drawn(_BRIGHTNESS, each)
        if self._is_rgb:
            planes = planes + torch.einsum("nab,nbyx->nayx", drawn(_STAIN, channels, channels)[..., 0], planes)
            shift = shift + drawn(_TINT, channels)
        return planes + (mean + self._spread * shift) + self._some_noise() * (self._spread * drawn(_NOISE))

    def _faded(self, planes: torch.Tensor) -> torch.Tensor:
        """A crop as a dim control: all of it near the background's level, with the usual noise.

        Without these, a network that has learned to ignore contrast would find the faintest trace of an object.
        """
        contrast, noise = self._faint * self._rng.random() ** 0.5, self._rng.uniform(0.7, 1.4)
        return self._ground + (planes - self._ground) * contrast + self._some_noise()[0] * self._grain * noise

    def _some_noise(self) -> torch.Tensor:
        return self._noise.narrow(2, int(self._rng.integers(_SIDE)), _SIDE).to(self._place)


def _enlarged(planes: torch.Tensor, factor: int) -> torch.Tensor:
    return functional.interpolate(planes, scale_factor=factor, mode="bilinear")


class _Sample(NamedTuple):
    """Some of an example's pixels that have a class."""

    levels: np.ndarray
    """(channels, n)."""
    labels: np.ndarray
    steps: np.ndarray
    """How far each level is from that of the pixel before."""


def _sample(planes: np.ndarray, example: Example) -> _Sample:
    at, flat = np.flatnonzero(example.labels)[::17], planes.reshape(len(planes), -1)
    return _Sample(flat[:, at], example.labels.ravel()[at], np.abs(flat[:, at].astype(int) - flat[:, at - 1]))


def _weakest_contrast(samples: list[_Sample], background: int) -> float:
    """How far objects stand out in the example where that is least, as a share of where it is most."""
    contrasts = []
    for levels, labels, _ in samples:
        if min(np.count_nonzero(plain := labels == background), np.count_nonzero(~plain)) >= 32:
            contrasts.append(np.abs(levels[:, ~plain] - levels[:, plain].mean(axis=1, keepdims=True)).mean() + 1)
    return min(contrasts) / max(contrasts) if contrasts else 1.0


def _levels(example: Example) -> np.ndarray:
    """The (channels, slices, rows, cols) bytes that the network will be given."""
    prepared = example.prepared
    return prepared.device.run(lambda: to_host(encode((NetworkInput(),), prepared.patch(example.window))[0]))

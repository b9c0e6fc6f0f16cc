"""Batches of varied crops for a network to learn from. Only its training imports this module, which needs PyTorch."""

import numpy as np
import torch
from torch.nn import functional

from ..backend.arrays import to_host
from ..backend.pool import parallel_map
from ..classifiers.network import NetworkInput, centred
from ..features.base import encode
from .examples import Example, class_counts

_CROPS, _SIDE = 6, 80
_MARK_WEIGHT = 3  # beside a pixel whose class was only inferred
# The deviations of the changes to a crop. Those of brightness are in units of the images' own deviation.
_ZOOM, _CONTRAST, _BRIGHTNESS, _TINT, _STAIN, _DETAIL = 0.3, 0.5, 0.6, 0.35, 0.25, 0.9


class Crops:
    """Squares of the examples, each turned, zoomed and lit anew, as the other images of an experiment may be."""

    def __init__(self, examples: list[Example], classes: int, is_rgb: bool, place: str) -> None:
        self._rng, self._is_rgb, self._place = np.random.default_rng(0), is_rgb, place
        self._planes = parallel_map(_levels, examples)
        self._labels, self._marked = [own.labels for own in examples], []
        for own in examples:
            self._marked.append(np.zeros(own.labels.shape, np.uint8))
            self._marked[-1].flat[own.marks.positions] = 1
        self.channels = len(self._planes[0])
        self._spread = torch.tensor(np.mean([own[..., ::4, ::4].std(axis=(1, 2, 3)) for own in self._planes], axis=0))
        self._spread = self._spread.float().to(place)[:, None, None]
        # Every class of every example is the centre of as many crops.
        self._centres = [
            (number, self._rng.choice(where, min(len(where), 4096)))
            for number, labels in enumerate(self._labels)
            for value in range(1, classes + 1)
            if len(where := np.flatnonzero(labels == value))
        ]
        counts = class_counts(examples, classes)
        self.class_weights = torch.tensor((counts / counts.sum() + 0.01) ** -0.3).float().to(place)

    def batch(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The network's planes, each pixel's class from 1, and its weight."""
        planes, labels, marked = (
            torch.from_numpy(np.stack(own)).to(self._place)
            for own in zip(*(self._cut() for _ in range(_CROPS)), strict=True)
        )
        planes = centred(self._relit(planes).clamp(0, 255)).contiguous(memory_format=torch.channels_last)
        return planes, labels, (labels > 0) * (1.0 + (_MARK_WEIGHT - 1) * marked)

    def _cut(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rng = self._rng
        number, where = self._centres[rng.integers(len(self._centres))]
        shape = self._labels[number].shape
        z, *centre = np.unravel_index(rng.choice(where), shape)
        zoom, axes = np.exp(rng.normal(0, _ZOOM)) if rng.random() < 0.6 else 1.0, []
        for middle, length in zip(centre, shape[1:], strict=True):
            size = (_SIDE - 1) * zoom
            first = np.clip(
                round(middle - size * rng.uniform(0.1, 0.9)), min(0, length - 1 - size), max(0, length - 1 - size)
            )
            at = np.abs(first + zoom * np.arange(_SIDE)) % max(2 * (length - 1), 1)  # a small image is mirrored
            axes.append(np.minimum(at, 2 * (length - 1) - at)[:: rng.choice([-1, 1])])
        (rows, cols), planes = axes, self._planes[number][:, z]
        before, share = rows.astype(int), (rows % 1).astype(np.float32)[:, None]
        left, along = cols.astype(int), (cols % 1).astype(np.float32)
        planes = planes[:, :, left.min() : left.max() + 2]
        planes = planes[:, before] * (1 - share) + planes.take(before + 1, 1, mode="clip") * share
        planes = (
            planes[..., left - left.min()] * (1 - along) + planes.take(left - left.min() + 1, 2, mode="clip") * along
        )
        nearest = np.ix_(*(np.rint(at).astype(int) for at in axes))
        found = planes, self._labels[number][z][nearest], self._marked[number][z][nearest]
        return tuple(own.swapaxes(-1, -2) for own in found) if rng.random() < 0.5 else found  # type: ignore[return-value]

    def _relit(self, planes: torch.Tensor) -> torch.Tensor:
        def drawn(deviation: float, *shape: int) -> torch.Tensor:
            values = self._rng.standard_normal((_CROPS, *shape), np.float32).clip(-2, 2) * deviation
            return torch.from_numpy(values).to(self._place)

        each = 1 if self._is_rgb else self.channels  # stains vary one by one
        mean, strength = planes.mean((2, 3), keepdim=True), drawn(0.8, 1, 1, 1).abs()
        planes = planes - mean
        for size in (2, 8):  # sharper or softer, and with more or less relief
            smooth = functional.interpolate(functional.avg_pool2d(planes, size), scale_factor=size, mode="bilinear")
            planes = planes + (planes - smooth) * (drawn(_DETAIL, 1, 1, 1) * strength).clamp(min=-0.9)
        planes = planes * (drawn(_CONTRAST, each, 1, 1) * strength).exp()
        shift = drawn(_BRIGHTNESS, each, 1, 1)
        if self._is_rgb:
            planes = planes + torch.einsum(
                "nab,nbyx->nayx", drawn(_STAIN, self.channels, self.channels) * strength[..., 0], planes
            )
            shift = shift + drawn(_TINT, self.channels, 1, 1)
        noise = drawn(1, *planes.shape[1:]) * drawn(0.1, 1, 1, 1)
        return planes + mean + self._spread * strength * (shift + noise)


def _levels(example: Example) -> np.ndarray:
    """The (channels, slices, rows, cols) bytes that the network will be given."""
    prepared = example.prepared
    return prepared.device.run(lambda: to_host(encode((NetworkInput(),), prepared.patch(example.window))[0]))

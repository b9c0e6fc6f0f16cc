"""A few thousand points of an image, with its uneven light measured."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

import numpy as np

from ..backend.arrays import array_module, to_host
from ..core.window import Extent, Window, scattered_windows
from .adaptation import light_terms, within_frame
from .image import Image

_POINTS = 78  # along each side of a slice
_SLICES = 3
_LARGEST_FRAME = 1 << 25  # pixels; more is a mosaic or a slide, which has no one light, and is read in a few places
_GAPS = (3, 9)  # in cells of 3×3 points
_STIFFNESS = 1500  # how much evidence it takes to believe in a slope
_STEEPEST = 0.7


class LightSample(NamedTuple):
    values: np.ndarray
    """(channels, n) float64: each the mean of 3×3 pixels with data."""
    terms: np.ndarray
    """(n, 3): the `light_terms` there."""
    light: np.ndarray
    """The weights of those terms that explain the image best."""
    noise: np.ndarray
    """Each channel's deviation among those pixels, where the image is flattest."""
    frame: np.ndarray
    """See `Adaptation.frame`."""


def light_windows(extent: Extent) -> list[Window]:
    """The parts of an image that `light_sample` reads. They depend on its size alone, not on how it is stored."""
    slices, rows, cols = extent
    if rows * cols > _LARGEST_FRAME:
        return list(scattered_windows(extent, 16, 256))
    count = min(slices, _SLICES, _LARGEST_FRAME // (rows * cols))
    return [Window((z, 0, 0), (z + 1, rows, cols)) for z in (slices * (2 * n + 1) // (2 * count) for n in range(count))]


def light_sample(parts: list[Image], scale: float = 1) -> LightSample | None:
    """The sample of an image, given once for each of its `light_windows`; None if it has hardly any data there.

    The 3×3 pixels of a point are neighbours at this `scale`.
    """
    taps = np.rint(np.arange(3) / scale + 1e-6).astype(int)
    extent, windows = parts[0].extent, light_windows(parts[0].extent)
    framed = prod(extent[1:]) <= _LARGEST_FRAME
    planes = [part.read(window) for part, window in zip(parts, windows, strict=True)]
    frame = _frame([valid for _, valid in planes], windows[0].shape)
    points = _POINTS if framed else _POINTS // 3
    rows, cols = (np.linspace(a, b - 3, max(0, min(points, b - a - 2)) // 3 * 3).astype(int) for a, b in frame.T)
    if not (len(rows) and len(cols)):
        return None
    means, deviations = map(np.stack, zip(*(_around(*plane, rows, cols, taps) for plane in planes), strict=True))
    known = np.isfinite(means).all(axis=1)
    if known.sum() < 64:
        return None
    terms = light_terms(*(within_frame(at + 1, *ends) for at, ends in zip((rows, cols), frame.T, strict=True)))
    light = _fitted_light(means.mean(axis=1), terms) if framed else np.zeros(3)
    values, deviations = (np.moveaxis(own, 1, 0)[:, known] for own in (means, deviations))
    noise = np.sort(deviations, axis=1)[:, : known.sum() * 3 // 5].mean(axis=1)
    return LightSample(values, np.broadcast_to(terms, (*known.shape, 3))[known], light, noise, frame)


def _frame(valids: list[np.ndarray | None], shape: Extent) -> np.ndarray:
    """The corners of the box that holds the data."""
    if any(valid is None for valid in valids) or not (known := np.any([*map(to_host, valids)], axis=(0, 1))).any():
        return np.array([(0, 0), shape[1:]])
    return np.transpose([np.flatnonzero(known.any(axis=axis))[[0, -1]] + (0, 1) for axis in (1, 0)])


def _around(
    values: np.ndarray, valid: np.ndarray | None, rows: np.ndarray, cols: np.ndarray, taps: np.ndarray
) -> list[np.ndarray]:
    """The mean and the deviation of the 3×3 pixels that start at each of these rows and cols; NaN without data."""
    xp, spans = array_module(values), zip((rows, cols), values.shape[2:], strict=True)
    down, across = (xp.asarray(np.minimum((at + taps[:, None]).ravel(), n - 1)) for at, n in spans)
    exact = np.float32 if values.dtype.kind != "f" and values.dtype.itemsize <= 2 else np.float64
    pixels: np.ndarray = to_host(values[:, 0][:, down][:, :, across]).astype(exact, order="C")
    if valid is not None:
        pixels[:, ~to_host(valid[0][down][:, across])] = np.nan
    pixels = pixels.reshape(len(pixels), 3, len(rows), 3, len(cols))
    mean = pixels.sum(axis=1).sum(axis=2).astype(np.float64) / 9
    pixels -= mean.astype(exact)[:, None, :, None]
    return [mean, np.abs(pixels, out=pixels).sum(axis=1).sum(axis=2).astype(np.float64) / 9]


def _fitted_light(brightness: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The light, from how much brighter each point of (slices, rows, cols) is than those some way off.

    Pairs within one class differ by the light alone, and agree with each other. A robust fit ignores the other
    pairs, so that a bright layer along one side is not taken for light.
    """
    slices, rows, cols = brightness.shape
    cells = brightness.reshape(slices, rows // 3, 3, cols // 3, 3).swapaxes(2, 3).reshape(slices, rows // 3, -1, 9)
    levels, terms = np.sort(cells)[..., 4], terms[1::3, 1::3]
    top = np.nanmax(levels, initial=0)
    if not top > 0:
        return np.zeros(3)
    table = np.concatenate(
        [np.broadcast_to(terms, (*levels.shape, 3)), np.log(np.maximum(levels / top, 0) + 1e-3)[..., None]], axis=-1
    )
    turned = table, table.swapaxes(1, 2)
    pairs = np.concatenate([(own[:, gap:] - own[:, :-gap]).reshape(-1, 4) for gap in _GAPS for own in turned])
    pairs = pairs[np.isfinite(pairs[:, 3])]
    steps, ratios, light = np.ascontiguousarray(pairs[:, :3].T), pairs[:, 3], np.zeros(3)
    for _ in range(6 * (len(pairs) > 32)):
        errors = np.abs(ratios - light @ steps)
        scale = 2 * np.partition(errors, rank := len(errors) * 3 // 10)[rank] + 1e-3
        weighted = steps / np.square(1 + np.square(errors / scale))
        light = np.linalg.solve(weighted @ steps.T + np.eye(3) * _STIFFNESS * scale**2, weighted @ ratios)
    return light.clip(-_STEEPEST, _STEEPEST)

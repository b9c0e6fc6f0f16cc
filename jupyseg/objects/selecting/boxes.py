"""Boxes with fractional corners, and planes that are resampled over them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...backend.dispatch import kernels_for
from ...image.resampling import cell_means

Box = np.ndarray
"""float64 ((top, left), (bottom, right)). Pixel (row, col) covers row..row + 1 and col..col + 1."""


def box_around(points: np.ndarray, margin: float = 0) -> Box:
    """The smallest box that holds (n, 2) points, with a margin."""
    return np.array([points.min(axis=0) - margin, points.max(axis=0) + margin], np.float64)


def size_of(box: Box) -> np.ndarray:
    return box[1] - box[0]


def overlap(box: Box, other: Box) -> Box:
    return np.clip(box, other[0], other[1])


def points_in(box: Box, points: np.ndarray) -> np.ndarray:
    return points[((points >= box[0]) & (points <= box[1])).all(axis=1)]


def centres(box: Box, shape: tuple[int, ...]) -> list[np.ndarray]:
    """The rows and the cols of the middles of the cells, when `shape` of them cover a box."""
    return [low + (np.arange(n) + 0.5) * ((high - low) / n) for low, high, n in zip(*box, shape, strict=True)]


def within(box: Box, shape: tuple[int, ...], other: Box) -> np.ndarray:
    """Which of the cells over `box` have their middle in `other`."""
    rows, cols = ((at >= low) & (at <= high) for at, low, high in zip(centres(box, shape), *other, strict=True))
    return rows[:, None] & cols


class Raster(NamedTuple):
    """(..., rows, cols) float32 or uint8 `values` that cover a `box` evenly."""

    values: np.ndarray
    box: Box

    @property
    def cell(self) -> np.ndarray:
        return size_of(self.box) / self.values.shape[-2:]

    def cells_at(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        """An index of the cells under (n, 2) points, or of the nearest ones."""
        at = np.floor((points - self.box[0]) / self.cell).astype(np.intp)
        return tuple(at.clip(0, np.subtract(self.values.shape[-2:], 1)).T)

    def over(self, box: Box, shape: tuple[int, ...]) -> np.ndarray:
        """The float32 values in `shape` cells over another box. Beyond their own box, the last ones repeat."""
        own = (box - self.box[0]) / self.cell
        high, wide = factor = np.maximum(1, size_of(own) / shape + 0.3).astype(int)
        last = np.subtract(self.values.shape[-2:], 1)
        start, stop = np.floor(own[0] - factor).clip(0, last).astype(int), np.ceil(own[1] + factor).clip(1).astype(int)
        planes = self.values[..., None, start[0] : stop[0], start[1] : stop[1]]
        if high * wide > 1:  # whole cells are averaged first, or fine texture would alias
            planes = cell_means(planes, (1, int(high), int(wide)))
        planes = np.ascontiguousarray(planes, np.float32)
        for axis, at in zip((-2, -1), centres((own - start) / factor, shape), strict=True):
            at = np.clip(at - 0.5, 0, planes.shape[axis] - 1)
            before = at.astype(np.int64)
            planes = kernels_for(planes).interpolate(planes, axis, before, (at - before).astype(np.float32))
        return planes[..., 0, :, :]

    def depth(self) -> np.ndarray:
        """How far each cell with a positive value lies from the others, or from the border, in pixels."""
        return ndimage.distance_transform_edt(np.pad(self.values > 0, 1), self.cell)[1:-1, 1:-1]

    def box_of(self, chosen: np.ndarray) -> Box:
        """The smallest box that holds the chosen cells, of which there is one at least."""
        rows, cols = (np.flatnonzero(chosen.any(axis=axis)) for axis in (1, 0))
        return self.box[0] + np.array([[rows[0], cols[0]], [rows[-1] + 1, cols[-1] + 1]]) * self.cell

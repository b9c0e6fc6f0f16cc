"""Marks: the pixels that are not 0 in an array of seeds, as a sparse list."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .cache import cached_property
from .window import Extent, Window, cells, triple

_RUN = 1 << 19  # seeds that are looked through at a time, so that their mask stays in the cache


class NoMarksError(ValueError):
    """There is nothing to learn from yet."""


@dataclass(frozen=True, eq=False)
class Marks:
    """The marked pixels of one image, in reading order."""

    extent: Extent
    positions: np.ndarray
    """Flat indices."""
    values: np.ndarray
    """Their uint8 class values."""

    @classmethod
    def of(cls, seeds: np.ndarray) -> Marks:
        flat = seeds.reshape(-1)
        parts = [start + np.flatnonzero(flat[start : start + _RUN] != 0) for start in range(0, flat.size or 1, _RUN)]
        positions = np.concatenate(parts)
        return cls(triple((1, *seeds.shape)[-3:]), positions, flat[positions])

    @classmethod
    def none(cls, extent: Extent) -> Marks:
        return cls(extent, np.empty(0, np.int64), np.empty(0, np.uint8))

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, chosen: Any) -> Marks:
        return Marks(self.extent, self.positions[chosen], self.values[chosen])

    def counts(self) -> np.ndarray:
        """The number of marks of each of the 256 values."""
        return self._counts.copy()

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.bincount(self.values, minlength=256)

    def keys(self) -> np.ndarray:
        """A uint32 hash of each position: all that is random about a pixel (the finaliser of SplitMix64).

        It does not depend on how many rows and cols follow the pixel.
        """
        z, y, x = self.coordinates()
        mixed = ((z << 42) + (y << 21) + x + 1).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(30)
        mixed *= np.uint64(0xBF58476D1CE4E5B9)
        return (mixed >> np.uint64(32)).astype(np.uint32)

    def sample(self, most: int) -> Marks:
        """About `most` marks a class. A new stroke thins the earlier choice, and never draws it anew."""
        limits = most * 2.0**32 / np.maximum(self.counts(), 1)
        if limits[self._counts > 0].min(initial=np.inf) >= 2.0**32:
            return self
        return self[np.flatnonzero(self.keys() < limits.take(self.values))]

    def coordinates(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The slice, row and col of each."""
        return self._coordinates

    @cached_property
    def _coordinates(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        _, rows, cols = self.extent
        line = self.positions // cols
        depth = line // rows
        return depth, line - depth * rows, self.positions - line * cols

    def on_grid(self, cell: Extent) -> Marks:
        """The same marks, each placed at the cell that holds it; a cell may come up many times."""
        if cell == (1, 1, 1):
            return self
        grid = cells(self.extent, cell)
        z, y, x = (at // size for at, size in zip(self.coordinates(), cell, strict=True))
        return Marks(grid, (z * grid[1] + y) * grid[2] + x, self.values)

    def busiest_slice(self) -> int:
        """The slice that holds most of them."""
        return int(np.bincount(self.coordinates()[0]).argmax()) if self.extent[0] > 1 else 0

    def box(self) -> Window:
        """The smallest window that holds them all."""
        at = self.coordinates()
        return Window(triple(along.min() for along in at), triple(along.max() + 1 for along in at))

    def masks(self, marked: np.ndarray) -> np.ndarray:
        """(classes, slices, rows, cols): where each of the `marked` values lies."""
        masks = np.zeros((len(marked), *self.extent), bool)
        masks.reshape(len(masks), -1)[class_numbers(self.values, marked), self.positions] = True
        return masks

    def placed(self, window: Window, extent: Extent) -> Marks:
        """These marks of a window, as marks of the image that has `extent`."""
        at = tuple(along + start for along, start in zip(self.coordinates(), window.start, strict=True))
        return Marks(extent, np.ravel_multi_index(at, extent), self.values)

    def over(self, *others: Marks) -> Marks:
        """These marks, and those of `others` on pixels that have none yet."""
        positions, first = np.unique(np.concatenate([own.positions for own in (self, *others)]), return_index=True)
        return Marks(self.extent, positions, np.concatenate([own.values for own in (self, *others)])[first])

    def write(self, out: np.ndarray, window: Window, step: int = 1) -> np.ndarray:
        """Put the values into `out`, which holds every `step`th row and col of a window, and return it."""
        marks = self.within(window)
        if step == 1:
            np.put(out, marks.positions, marks.values)
            return out
        z, y, x = marks.coordinates()
        on = np.flatnonzero((y % step == 0) & (x % step == 0))
        out[z[on], y[on] // step, x[on] // step] = marks.values[on]
        return out

    def within(self, window: Window) -> Marks:
        """The marks in a window, counted from its corner."""
        if window.shape == self.extent:
            return self
        shifts, firsts, counts = self._runs(window)
        inside = np.repeat(firsts - counts.cumsum() + counts, counts) + np.arange(counts.sum())
        return Marks(window.shape, self.positions[inside] - np.repeat(shifts, counts), self.values[inside])

    def any_within(self, window: Window) -> bool:
        return bool(self._runs(window)[2].any())

    def _runs(self, window: Window) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For a window's rows: how much less their positions are in it, and their first mark and number of marks."""
        (_, rows, cols), (_, high, wide), (front, top, left) = self.extent, window.shape, window.start
        first, last = self.positions[[0, -1]] // (rows * cols) if len(self) else (0, -1)
        (z0, y0, x0), (z1, y1, x1) = window.overlap(Window((first, 0, 0), (last + 1, rows, cols)))
        z, y = np.arange(z0, z1)[:, None], np.arange(y0, y1)
        lines = ((z * rows + y) * cols).ravel()
        firsts = self.positions.searchsorted(lines + x0)
        shifts = lines + left - (((z - front) * high + y - top) * wide).ravel()
        return shifts, firsts, self.positions.searchsorted(lines + x1) - firsts


def class_numbers(values: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """Each class value's place among the `marked` values, as uint8."""
    places = np.zeros(256, np.uint8)
    places[marked] = np.arange(len(marked))
    return places.take(values)

"""The few squares around the marks that the teacher looks at. Their number does not grow with the images."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..backend.arrays import Array, all_to_host
from ..core.marks import Marks, class_numbers
from ..core.window import Window, triple
from ..image.resampling import cell_means
from ..priors.base import Crop
from .prepare import PreparedTile
from .sampling import MarkSampler

_CROPS, _MOST_CROPS = 4, 8  # the second, if it takes that many to see every class
_SIDE, _STEP = 288, 3  # pixels; the teacher sees one in each step along rows and cols


class Place(NamedTuple):
    image: MarkSampler
    window: Window
    step: int

    def crop(self) -> Crop:
        return self.image.prepared.cached(("crop", self.window), self._crop, lambda crop: crop.nbytes)

    def drawn(self, marks: Marks, marked: np.ndarray) -> np.ndarray:
        """See `Lesson.drawn`."""
        return marks.within(self.window).on_grid((1, self.step, self.step)).masks(marked)

    def points(self) -> list[np.ndarray]:
        """The rows and the cols that the teacher sees."""
        spans = zip(self.window.start[1:], self.window.stop[1:], strict=True)
        return [np.minimum(np.arange(start, stop, self.step) + self.step // 2, stop - 1) for start, stop in spans]

    def lattice(self, planes: np.ndarray) -> np.ndarray:
        """The teacher's points, of planes over the window."""
        (rows, cols), (_, top, left) = self.points(), self.window.start
        return planes.take(rows - top, axis=-2).take(cols - left, axis=-1)

    def _crop(self) -> Crop:
        prepared, window, step = self.image.prepared, self.window, self.step
        cores = list(window.tiles(prepared.batch, prepared.whole.stop))
        tiles, parts = [prepared.tile(core) for core in cores], [core.overlap(window) for core in cores]

        def cut(tile: PreparedTile, part: Window) -> list[Array]:
            at = (..., *part.within(tile.window).slices)
            valid = prepared.xp.ones(part.shape, bool) if tile.valid is None else tile.valid[at]
            return [tile.features[at], tile.levels[0].weights[:2][at], valid]

        def joined(found: list[np.ndarray]) -> np.ndarray:
            out = np.empty((*found[0].shape[:-3], *window.shape), found[0].dtype)
            for part, values in zip(parts, found, strict=True):
                out[(..., *part.within(window).slices)] = values
            return out

        found = all_to_host([planes for pair in zip(tiles, parts, strict=True) for planes in cut(*pair)])
        features, weights, valid = (joined(found[kind::3]) for kind in range(3))
        edges = cell_means(weights, (1, step, step)).mean(axis=0)
        return Crop(self.lattice(features), tiles[0].names, edges, self.lattice(valid))


def choose_places(marks: dict[MarkSampler, Marks], marked: np.ndarray) -> list[Place]:
    """Squares of a fixed grid: those that hold most of each class's marks, and then their neighbours."""
    squares: list[tuple[MarkSampler, Window]] = []
    counts = []
    for image, own in marks.items():
        extent, coarse = own.extent, own.on_grid((1, _SIDE, _SIDE))
        numbers, which = np.unique(coarse.positions, return_inverse=True)
        pairs = which * len(marked) + class_numbers(own.values, marked)
        counts.append(np.bincount(pairs, minlength=len(numbers) * len(marked)).reshape(len(numbers), -1))
        for z, y, x in zip(*np.unravel_index(numbers, coarse.extent), strict=True):
            point = Window(triple((z, y * _SIDE, x * _SIDE)), triple((z + 1, y * _SIDE + 1, x * _SIDE + 1)))
            squares.append((image, next(point.tiles((1, _SIDE, _SIDE), extent))))
    shares = np.concatenate(counts) / np.sum(np.concatenate(counts), axis=0)
    chosen: list[tuple[MarkSampler, Window]] = []
    seen = np.zeros(len(marked))
    while shares.any() and len(chosen) < (_CROPS if seen.all() else _MOST_CROPS):
        best = int(np.sqrt(seen + shares).sum(axis=1).argmax())  # the first marks of a class are worth most
        chosen.append(squares[best])
        seen, shares[best] = seen + shares[best], 0
    for image, square in list(chosen):
        around = square.grown((0, 1, 1), image.prepared.whole.stop).tiles((1, _SIDE, _SIDE), image.prepared.whole.stop)
        # A sliver at the image's border would show what its neighbour shows.
        fresh = [(image, other) for other in around if (image, other) not in chosen and 8 * other.size > _SIDE**2]
        chosen += fresh[: max(0, _CROPS - len(chosen))]
    return [_place(*square) for square in chosen]


def _place(image: MarkSampler, square: Window) -> Place:
    """A square that the image's border cuts short moves inward. A small image is seen more finely."""
    (z, *_), (_, bottom, right) = square
    window = Window((z, max(0, bottom - _SIDE), max(0, right - _SIDE)), square.stop)
    return Place(image, window, _STEP - (max(window.shape) <= 2 * _SIDE // _STEP))

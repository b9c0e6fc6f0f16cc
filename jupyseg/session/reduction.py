"""Reading a result piece by piece, and reducing it so that thin structures keep their share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..core.tiling import is_tiled, tile_shape
from ..core.window import Extent, Window, cells, triple
from ..image.resampling import cell_means

MOST_SOLVED = 1 << 28
"""The most pixels that are solved only to be shown or counted. A result keeps a byte for each."""
_PIECE = 512


def sampled(read: Callable[[Window, int], Any], window: Window, cell: Extent) -> Any:
    """The first pixel of each block in a window of a plane. `read(window, n)` gives every nth row and column."""
    return read(window, max(cell))[..., :: cell[0], :, :]


def enclosing(windows: Iterable[Window]) -> Window:
    """The smallest window that holds all of `windows`."""
    starts, stops = zip(*windows, strict=True)
    return Window(triple(map(min, zip(*starts, strict=True))), triple(map(max, zip(*stops, strict=True))))


def pieces(window: Window, extent: Extent, step: int = 1) -> list[Window]:
    """A window of a plane in parts that each cost about one tile's solving, and split no block of `step` pixels."""
    sides = triple(-(-side // step) * step for side in (tile_shape(extent) if is_tiled(extent) else (_PIECE,) * 3))
    return [tile.overlap(window) for tile in window.tiles(sides, extent)]


def solved_pixels(window: Window, extent: Extent, axis: int = 0) -> int:
    """About how many pixels have to be solved to read a window of a plane across `axis`: a stack's tiles are deep."""
    return window.size * min(tile_shape(extent)[axis], extent[axis])


def class_counts(labels: np.ndarray, values: Iterable[int]) -> dict[int, int]:
    """How many pixels have each of `values`, for those that any has."""
    return {value: count for value in values if (count := int(np.count_nonzero(labels == value)))}


def block_shares(labels: np.ndarray, values: Iterable[int], cell: Extent) -> dict[int, np.ndarray]:
    """For each of `values`, its share of each block, from 0 to 255."""
    return {value: (block_means(labels == value, cell) * 255 + 0.5).astype(np.uint8) for value in values}


def block_means(plane: np.ndarray, cell: Extent) -> np.ndarray:
    """The float32 mean of each block of (slices, rows, cols); those at the edges are cut."""
    plane = plane.astype(np.float32, copy=False)
    return plane if max(cell) == 1 else cell_means(plane, cell)


class Mosaic:
    """Byte `planes` over the blocks of a window, put together from its pieces. Threads may add different pieces."""

    def __init__(self, window: Window, cell: Extent) -> None:
        self._window, self._cell = window, cell
        self.planes: dict[int, np.ndarray] = {}

    def add(self, piece: Window, planes: Mapping[int, np.ndarray]) -> None:
        """A plane is 0 in the pieces that do not have it."""
        target = Window(*(cells(corner, self._cell) for corner in piece.within(self._window)))
        for key, plane in planes.items():
            if key not in self.planes:
                self.planes.setdefault(key, np.zeros(cells(self._window.shape, self._cell), np.uint8))
            self.planes[key][target.slices] = plane

"""Reading a result piece by piece, and reducing it so that thin structures keep their share."""

from collections.abc import Iterable, Mapping

import numpy as np

from ..core.tiling import is_tiled, tile_shape
from ..core.window import Extent, Window, cells, triple
from ..image.resampling import cell_means

MOST_SOLVED = 1 << 28
"""The most pixels that are solved only to be shown or counted. A result keeps a byte for each."""
_PIECE = 512


def slice_window(z: int, extent: Extent) -> Window:
    return Window((z, 0, 0), (z + 1, *extent[1:]))


def enclosing(windows: Iterable[Window]) -> Window:
    """The smallest window that holds all of `windows`."""
    starts, stops = zip(*windows, strict=True)
    return Window(triple(map(min, zip(*starts, strict=True))), triple(map(max, zip(*stops, strict=True))))


def pieces(window: Window, extent: Extent, step: int = 1) -> list[Window]:
    """A window of one slice in parts that each cost about one tile's solving, and split no block of `step` pixels."""
    side = -(-(tile_shape(extent)[1] if is_tiled(extent) else _PIECE) // step) * step
    return [tile.overlap(window) for tile in window.tiles((1, side, side), extent)]


def solved_pixels(window: Window, extent: Extent) -> int:
    """About how many pixels have to be solved to read a window of one slice: a stack's tiles are deep."""
    return window.size * min(tile_shape(extent)[0], extent[0])


def class_counts(labels: np.ndarray, values: Iterable[int]) -> dict[int, int]:
    """How many pixels have each of `values`, for those that any has."""
    return {value: count for value in values if (count := int(np.count_nonzero(labels == value)))}


def block_shares(labels: np.ndarray, values: Iterable[int], step: int) -> dict[int, np.ndarray]:
    """For each of `values`, its share of each block of `step` × `step` pixels, from 0 to 255."""
    return {value: (block_means(labels == value, step) * 255 + 0.5).astype(np.uint8) for value in values}


def block_means(plane: np.ndarray, step: int) -> np.ndarray:
    """The float32 mean of each block of `step` × `step` pixels of (slices, rows, cols); those at the edges are cut."""
    plane = plane.astype(np.float32, copy=False)
    return plane if step == 1 else cell_means(plane, (1, step, step))


class Mosaic:
    """Byte `planes` over the blocks of a window, put together from its pieces. Threads may add different pieces."""

    def __init__(self, window: Window, step: int) -> None:
        self._window, self._cell = window, (1, step, step)
        self.planes: dict[int, np.ndarray] = {}

    def add(self, piece: Window, planes: Mapping[int, np.ndarray]) -> None:
        """A plane is 0 in the pieces that do not have it."""
        target = Window(*(cells(corner, self._cell) for corner in piece.within(self._window)))
        for key, plane in planes.items():
            if key not in self.planes:
                self.planes.setdefault(key, np.zeros(cells(self._window.shape, self._cell), np.uint8))
            self.planes[key][target.slices] = plane

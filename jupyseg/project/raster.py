"""A whole number for each pixel, held as compressed tiles that never change.

A stroke makes a new raster that shares every tile it did not touch. So a stroke, its undo step and its
save cost what the stroke covers, whatever the size of the image.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from ..core.window import Extent, Window, cells, triple

SIDE = 256  # part of the saved format
TILE = (1, SIDE, SIDE)
DTYPES = ("bool", "uint8", "uint16", "int32")

Footprint = tuple[Window, np.ndarray]
"""A window, and a mask of its shape."""


def pack(tile: np.ndarray) -> bytes | None:
    """A tile as it is stored; one that holds only zeros is not stored."""
    return zlib.compress(tile.tobytes(), 1) if tile.any() else None


def unpack(data: bytes | None, dtype: str = "uint8") -> np.ndarray:
    """A stored tile as a writable array of shape `TILE`."""
    if data is None:
        return np.zeros(TILE, dtype)
    stream = zlib.decompressobj()
    pixels = stream.decompress(data, SIDE * SIDE * np.dtype(dtype).itemsize + 1)
    if not stream.eof:
        raise ValueError("a tile is cut short or too long")
    return np.frombuffer(pixels, dtype).reshape(TILE).copy()


def values_in(tiles: Iterable[bytes | None]) -> set[int]:
    """The values other than 0 in stored uint8 tiles."""
    found: set[int] = set()
    for data in tiles:
        found.update(np.flatnonzero(np.bincount(unpack(data).ravel())).tolist())
    return found - {0}


def corner(name: str) -> Extent:
    """The first pixel of the tile with this name."""
    return triple(map(int, name.split(",")))


def _name(tile: Window) -> str:
    return ",".join(map(str, tile.start))


@lru_cache(maxsize=1024)
def _shrunk(data: bytes, dtype: str, step: int, thicken: bool) -> np.ndarray:
    if not thicken:
        return unpack(data, dtype)[:, ::step, ::step].copy()
    side = SIDE // step
    rows = unpack(data, dtype).reshape(side, step, SIDE).max(axis=1)
    return np.maximum.reduce([rows[None, :, i::step] for i in range(step)])


@lru_cache(maxsize=4096)
def _largest(data: bytes, dtype: str) -> int:
    return max(0, int(unpack(data, dtype).max()))


@dataclass(frozen=True)
class Raster:
    """`shape` is (rows, cols) or (slices, rows, cols); `tiles` are named by their first pixel.

    `dtype` is one of `DTYPES`.
    """

    shape: tuple[int, ...]
    tiles: Mapping[str, bytes] = field(default_factory=dict)
    dtype: str = "uint8"

    @classmethod
    def of(cls, array: np.ndarray) -> Raster:
        empty = cls(array.shape, dtype=array.dtype.name)
        volume = array.reshape(empty.extent)
        tiles = {}
        for window in Window.whole(empty.extent).tiles(TILE, empty.extent):
            tile = unpack(None, empty.dtype)
            tile[window.within(window).slices] = volume[window.slices]
            if data := pack(tile):
                tiles[_name(window)] = data
        return replace(empty, tiles=tiles)

    @classmethod
    def full(cls, shape: tuple[int, ...]) -> Raster:
        """A bool raster that is true everywhere."""
        empty = cls(shape, dtype="bool")
        windows = list(Window.whole(empty.extent).tiles(TILE, empty.extent))
        packed = {size: cls.of(np.ones(size, bool)).tiles.get("0,0,0") for size in {tile.shape for tile in windows}}
        return empty._with({_name(tile): packed[tile.shape] for tile in windows})

    @property
    def extent(self) -> Extent:
        return triple((1, *self.shape)[-3:])

    @property
    def marked_slices(self) -> list[int]:
        return sorted({corner(name)[0] for name in self.tiles})

    @property
    def largest(self) -> int:
        return max((_largest(data, self.dtype) for data in self.tiles.values()), default=0)

    def array(self) -> np.ndarray:
        array = np.zeros(self.shape, self.dtype)
        self.update(array, Raster(self.shape))
        return array

    def update(self, array: np.ndarray, held: Raster) -> None:
        """Turn `array`, which holds the raster `held`, into this one by writing the tiles that differ."""
        if self.tiles is held.tiles:
            return
        volume = array.reshape(self.extent)
        for name in self.tiles.keys() | held.tiles.keys():
            if self.tiles.get(name) != held.tiles.get(name):
                z, row, col = corner(name)
                part = volume[z, row : row + SIDE, col : col + SIDE]
                part[:] = unpack(self.tiles.get(name), self.dtype)[0, : part.shape[0], : part.shape[1]]

    def read(self, window: Window, step: int = 1, thicken: bool = True) -> np.ndarray:
        """Every `step`th row and column, where `step` is a power of two that divides the window's corner.

        With `thicken`, each is the largest value of its block, so that thin strokes show when zoomed out.
        Only `step` 1 keeps negative values.
        """
        out = np.zeros(cells(window.shape, (1, step, step)), self.dtype)
        for tile, data in self._stored(window):
            part = tile.overlap(window)
            (z, row, col), (_, top, left) = part.within(window).start, part.within(tile).start
            _, rows, cols = cells(part.shape, (1, step, step))
            pixels = unpack(data, self.dtype) if step == 1 else _shrunk(data, self.dtype, min(step, SIDE), thicken)
            target = out[z, row // step :, col // step :][:rows, :cols]
            source = pixels[0, top // step :, left // step :][:rows, :cols]
            target[:] = source if step == 1 else np.maximum(target, source)
        return out

    def blocks(self, window: Window, cell: Extent, thicken: bool = True) -> np.ndarray:
        """Like `read`, for the blocks of a plane across any axis."""
        if cell[0] == 1:
            return self.read(window, cell[1], thicken)
        values = self.read(window)
        for axis, step in enumerate(cell):
            starts = np.arange(0, window.shape[axis], step)
            values = np.maximum.reduceat(values, starts, axis) if thicken else values.take(starts, axis)
        return values

    def painted(self, footprints: Iterable[Footprint], value: int, spared: Sequence[int] = ()) -> Raster:
        """This raster with `value` wherever a footprint's mask is set, unless the value there is `spared`."""
        touched: dict[str, np.ndarray] = {}
        for window, mask in footprints:
            for tile in window.tiles(TILE, self.extent):
                part = tile.overlap(window)
                if (name := _name(tile)) not in touched:
                    touched[name] = unpack(self.tiles.get(name), self.dtype)
                pixels, covered = touched[name][part.within(tile).slices], mask[part.within(window).slices]
                pixels[covered & ~np.isin(pixels, spared) if spared else covered] = value
        return self._with({name: pack(tile) for name, tile in touched.items()})

    def written(self, window: Window, values: np.ndarray, mask: np.ndarray) -> Raster:
        """This raster with a window's `values` wherever `mask` is set."""
        changed = {}
        for tile in window.tiles(TILE, self.extent):
            source, target = (tile.overlap(window).within(frame).slices for frame in (window, tile))
            if mask[source].any():
                pixels = unpack(self.tiles.get(_name(tile)), self.dtype)
                np.copyto(pixels[target], values[source], where=mask[source])
                changed[_name(tile)] = pack(pixels)
        return self._with(changed)

    def differences(self, other: Raster) -> Iterator[Window]:
        """For each tile in which the two differ, the box around the pixels that do."""
        for name in self.tiles.keys() | other.tiles.keys():
            if self.tiles.get(name) != other.tiles.get(name):
                at = np.argwhere(unpack(self.tiles.get(name), self.dtype) != unpack(other.tiles.get(name), self.dtype))
                if len(at):
                    yield Window(triple(at.min(axis=0) + corner(name)), triple(at.max(axis=0) + corner(name) + 1))

    def over(self, other: Raster) -> Raster:
        """This raster, with the values of `other` where it is 0."""
        shared = {}
        for name in self.tiles.keys() & other.tiles.keys():
            top, below = unpack(self.tiles[name], self.dtype), unpack(other.tiles[name], self.dtype)
            shared[name] = pack(np.where(top != 0, top, below))
        return other._with({**self.tiles, **shared})

    def mapped(self, table: np.ndarray) -> Raster:
        """This uint8 raster with each value `v` replaced by `table[v]`."""
        return self._with({name: pack(table[unpack(data)]) for name, data in self.tiles.items()})

    def without(self, value: int) -> Raster:
        """This raster with 0 in place of `value`."""
        tiles = ((name, unpack(data, self.dtype)) for name, data in self.tiles.items())
        return self._with({name: pack(tile * (tile != value)) for name, tile in tiles if value in tile})

    def _stored(self, window: Window) -> Iterator[tuple[Window, bytes]]:
        for tile in window.tiles(TILE, self.extent):
            if data := self.tiles.get(_name(tile)):
                yield tile, data

    def _with(self, changed: Mapping[str, bytes | None]) -> Raster:
        return replace(self, tiles={name: data for name, data in {**self.tiles, **changed}.items() if data})

"""The objects of a lazy solution, as Dask arrays.

One task splits each tile, one joins the fragments of all of them, and one numbers each tile. The tiles are those of
the same image in memory, so the objects are too, however it is chunked.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, product
from typing import Any

import numpy as np

from ..backend.device import Device
from ..core.cache import cached_property
from ..core.marks import Marks
from ..core.window import Extent, Window, triple
from ..image import Image
from ..image.normalisation import Normalisation
from ..objects.counting import Census, Counting, Tile, is_deep, labelled
from ..objects.tables import pixel_size
from .calibration import choose_device
from .counted import CountedSolution, Source, Split
from .lazy import LazySolution, placed_image
from .solution import Solution

_Blocks = list[tuple[Window, Any]]


def with_objects(pixels: Solution, normalisation: Normalisation, counting: Counting, device: Device | str) -> Solution:
    """A model's solution with its objects, lazily if it is lazy. Only then is `device` a name."""
    if isinstance(pixels, LazySolution):
        return LazyCountedSolution(pixels, normalisation, counting, str(device))
    assert isinstance(device, Device)
    nothing = Marks.none(pixels.image.extent)
    return CountedSolution(
        Split(pixels, Source(pixels.image, normalisation, device), counting, nothing), nothing, counting
    )


class LazyCountedSolution:
    """Numbers run over the whole image, so computing any part of the labels or instances splits all of it."""

    nearness = 0.0

    def __init__(self, pixels: LazySolution, normalisation: Normalisation, counting: Counting, device: str) -> None:
        self.pixels, self.image, self.marked, self._device = pixels, pixels.image, pixels.marked, device
        self._normalisation, self._counting, self.object_width = normalisation, counting, counting.splitter.width

    @cached_property
    def labels(self) -> Any:
        return self._array(_labels, np.uint8)

    @cached_property
    def instances(self) -> Any:
        return self._array(_instances, np.int32)

    @cached_property
    def instance_classes(self) -> np.ndarray:
        return self._graph[1].values.compute()[1:]

    @property
    def probabilities(self) -> Any:
        return self.pixels.probabilities

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.labels[window.slices][:, ::step, ::step].compute()

    def instances_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.instances[window.slices][:, ::step, ::step].compute()

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.pixels.probabilities_in(window, step, exact)

    @cached_property
    def _graph(self) -> tuple[dict[Window, Any], Any]:
        """Each tile, and the census, both delayed."""
        from dask import delayed

        image, (shape, halo) = self.pixels.described, self._counting.tiling(self.image)
        sources = [_blocks_of(array) for array in (self.pixels.labels[None], *self.pixels.planes)]
        job = self.pixels.adapted(_Job(self._counting, self._normalisation, image, self.image.extent, self._device))
        tiles = {}
        for core in Window.whole(self.image.extent).tiles(shape, self.image.extent):
            window = core.grown(halo, self.image.extent)
            tiles[core] = delayed(_tile)(job, core, window, *(source(window) for source in sources))
        size = pixel_size(self.image, is_deep(self.image))
        return tiles, delayed(_census)(job, list(tiles), list(tiles.values()), size)

    def _array(self, of_tile: Callable, dtype: type) -> Any:
        import dask.array as da
        from dask import delayed

        tiles, census = self._graph
        rows: dict[int, dict[int, list[Any]]] = {}
        for core, tile in tiles.items():
            block = da.from_delayed(delayed(of_tile)(core, tile, census), core.shape, dtype)
            rows.setdefault(core.start[0], {}).setdefault(core.start[1], []).append(block)
        return da.block([list(own.values()) for own in rows.values()])


def _blocks_of(array: Any) -> Callable[[Window], _Blocks]:
    """What gives the delayed blocks of a (channels, slices, rows, cols) array that a window touches."""
    blocks = array.rechunk({0: -1}).to_delayed()[0]
    borders = [list(accumulate(sizes, initial=0)) for sizes in array.chunks[1:]]

    def touched(window: Window) -> _Blocks:
        if array.shape[1] == 1:  # a flat mask holds for every slice
            window = Window((0, *window.start[1:]), (1, *window.stop[1:]))
        spans = zip(borders, *window, strict=True)
        indices = product(*(range(np.searchsorted(at, a, "right") - 1, np.searchsorted(at, b)) for at, a, b in spans))
        return [
            (Window(*(triple(at[i + k] for at, i in zip(borders, index, strict=True)) for k in (0, 1))), blocks[index])
            for index in indices
        ]

    return touched


@dataclass(frozen=True, eq=False)
class _Job:
    counting: Counting
    normalisation: Normalisation
    image: Image
    """Without its pixels, unless it reads them from a file."""
    extent: Extent
    device: str


def _gathered(blocks: _Blocks, window: Window) -> np.ndarray:
    out = np.empty((len(blocks[0][1]), *window.shape), blocks[0][1].dtype)
    flat = max(place.stop[0] for place, _ in blocks) == 1
    for place, block in blocks:
        if flat:
            place, block = Window(place.start, (window.stop[0], *place.stop[1:])), block.repeat(window.stop[0], axis=1)
        shared = place.overlap(window)
        out[(..., *shared.within(window).slices)] = block[(..., *shared.within(place).slices)]
    return out


def _tile(job: _Job, core: Window, window: Window, *sources: _Blocks) -> Tile:
    """A tile with its maps compressed, since every tile waits in memory for the census."""
    labels, *planes = (_gathered(blocks, window) for blocks in sources)
    image = placed_image(job.image, planes, window, job.extent)
    device = choose_device(job.device, lambda: window.size, keep=False)
    read, deep, nothing = Source(image, job.normalisation, device).read, is_deep(image), Marks.none(window.shape)
    found = device.run(lambda: job.counting.find(core, window, labels[0], nothing, read, deep))
    *maps, fragments = device.run(lambda: job.counting.tile(found, nothing, read, job.extent, deep))
    numbers, rest = (np.frombuffer(zlib.compress(own.tobytes(), 1), np.uint8) for own in maps)
    return Tile(numbers, rest, fragments)


def _census(job: _Job, cores: Sequence[Window], tiles: Sequence[Tile], size: float) -> Census:
    return job.counting.census({core: tile.fragments for core, tile in zip(cores, tiles, strict=True)}, size)


def _unpacked(packed: np.ndarray, core: Window, dtype: type) -> np.ndarray:
    return np.frombuffer(zlib.decompress(packed.data), dtype).reshape(core.shape)


def _instances(core: Window, tile: Tile, census: Census) -> np.ndarray:
    return census.numbers[core].take(_unpacked(tile.numbers, core, np.int32))


def _labels(core: Window, tile: Tile, census: Census) -> np.ndarray:
    return labelled(census, core, _unpacked(tile.numbers, core, np.int32), _unpacked(tile.rest, core, np.uint8))

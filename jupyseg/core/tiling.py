"""Which images are solved in tiles, and which part of one the prior looks at. These sizes define a result."""

from collections.abc import Iterator
from itertools import count
from math import isqrt, prod

from .window import Extent, Window, cells, scattered_windows, triple

WHOLE = 1_200_000
"""The most pixels that are solved at once."""
TILE: Extent = (1, 512, 512)
STACK_TILE: Extent = (8, 256, 256)
BATCH: Extent = (1, 4, 4)
STACK_BATCH: Extent = (2, 2, 2)
"""The tiles that a GPU solves as one, since a launch costs it as much as many thousand pixels."""
OVERVIEW = 416_000
"""The most pixels of a slice that a prior looks at. It sees more of the image only by reducing it."""
_STACK_CLASSES = 8  # with more classes than this, a stack's overview is smaller than `WHOLE`, to bound memory


def is_tiled(extent: Extent) -> bool:
    return prod(extent) > WHOLE


def tile_shape(extent: Extent) -> Extent:
    """The size of the parts that an image of `extent` is solved in."""
    return (STACK_TILE if extent[0] > 1 else TILE) if is_tiled(extent) else extent


def batch_shape(extent: Extent) -> Extent:
    """The same on a GPU."""
    counts = STACK_BATCH if extent[0] > 1 else BATCH
    return triple(side * count for side, count in zip(tile_shape(extent), counts, strict=True))


def overview_factor(extent: Extent, depth: float, classes: int = 2) -> Extent:
    """How many times smaller the overview is along each axis, for slices that are `depth` pixels apart."""
    deep, side = 1, 1
    while prod(cells(extent, (1, side, side))[1:]) > OVERVIEW:
        side *= 2
    most = WHOLE * min(1, _STACK_CLASSES / classes) if extent[0] > 1 else WHOLE
    # Slices are merged only once they are small, or no deeper than a cell is wide.
    while prod(grid := cells(extent, (deep, side, side))) > most:
        if grid[0] > 32 and (deep * depth < side or grid[1] * grid[2] < 96**2):
            deep += 1
        else:
            side += 1
    return deep, side, side


def neighbourhoods(box: Window, extent: Extent) -> Iterator[Window]:
    """Ever larger windows of all slices around `box`, up to the whole image. Each fills an overview.

    They lie on a coarse grid, so that most new strokes leave them where they are.
    """
    slices, rows, cols = extent
    box = box.grown((0, box.shape[1] // 8, box.shape[2] // 8), extent)
    for factor in (2**level for level in count()):
        most, unit = OVERVIEW * factor**2, max(1, isqrt(OVERVIEW) // 40) * factor
        if prod(cells((1, rows, cols), (1, factor, factor))) <= OVERVIEW:
            yield Window.whole(extent)
            return
        high, wide = (min(-(-n // (4 * unit)) * 4 * unit, m) for n, m in zip(box.shape[1:], extent[1:], strict=True))
        high = min(rows, max(high, min(isqrt(most), most // wide) // unit * unit))
        wide = min(cols, most // high // unit * unit)
        high = min(rows, max(high, most // max(wide, 1) // unit * unit))
        if wide >= box.shape[2]:
            top = _snapped(box.start[1], box.stop[1], high, rows, 8 * unit)
            left = _snapped(box.start[2], box.stop[2], wide, cols, 8 * unit)
            yield Window((0, top, left), (slices, top + high, left + wide))


def _snapped(start: int, stop: int, size: int, length: int, pitch: int) -> int:
    """Where a span of `size` begins that holds `start:stop` near its middle: on a multiple of `pitch`, if it can."""
    wanted = round((start + stop - size) / 2 / pitch) * pitch
    return max(0, min(max(wanted, stop - size), start, length - size))


def sample_windows(extent: Extent, count: int, side: int) -> list[Window]:
    """All of a small image, or `count` squares of a tiled one."""
    return list(scattered_windows(extent, count, side)) if is_tiled(extent) else [Window.whole(extent)]

"""Which images are solved in tiles, the size of those, and the size of the overview. All define a result."""

from math import ceil, prod, sqrt

from .window import Extent, Window, cells, scattered_windows

WHOLE = 1_200_000
"""The most pixels that are solved at once."""
TILE: Extent = (1, 512, 512)
STACK_TILE: Extent = (16, 256, 256)
OVERVIEW = 300_000
"""The pixels in the overview of a flat image. A stack's has up to `WHOLE`."""


def is_tiled(extent: Extent) -> bool:
    return prod(extent) > WHOLE


def tile_shape(extent: Extent) -> Extent:
    """The size of the parts that an image of `extent` is solved in."""
    return (STACK_TILE if extent[0] > 1 else TILE) if is_tiled(extent) else extent


def overview_factor(extent: Extent, depth: float) -> Extent:
    """How many times smaller the overview is along each axis, for slices that are `depth` pixels apart."""
    slices, rows, cols = extent
    if not is_tiled(extent):
        return 1, 1, 1
    if slices == 1:
        side = ceil(sqrt(rows * cols / OVERVIEW))
        while is_tiled(cells(extent, (1, side, side))):  # a very long strip
            side *= 2
        return 1, side, side
    # Slices are merged only once they are small, or no deeper than a cell is wide.
    deep, side = 1, 1
    while is_tiled(grid := cells(extent, (deep, side, side))):
        if grid[0] > 32 and (deep * depth < side or grid[1] * grid[2] < 96**2):
            deep += 1
        else:
            side += 1
    return deep, side, side


def sample_windows(extent: Extent, count: int, side: int) -> list[Window]:
    """All of a small image, or `count` squares of a tiled one."""
    return list(scattered_windows(extent, count, side)) if is_tiled(extent) else [Window.whole(extent)]

"""A picture's region: the mask inside which it is segmented.

The layer holds what lies outside it, so that an empty layer is no mask. On a stack it may be flat, for all slices.
"""

from collections.abc import Iterable
from itertools import starmap
from math import prod

import numpy as np

from ..core.memory import require_room
from ..core.window import Extent, Window, cells, triple
from .raster import Footprint, Raster
from .state import DONE, OUTSIDE, ProjectState


def region_of(state: ProjectState, key: str, shape: tuple[int, ...]) -> Raster:
    """What is outside the region of a picture of this shape."""
    return state.layers(key, shape).get(OUTSIDE, no_region(shape))


def no_region(shape: tuple[int, ...]) -> Raster:
    return Raster(shape[-2:], dtype=OUTSIDE.dtype)


def outside_in(outside: Raster, window: Window, cell: Extent) -> np.ndarray:
    """The first pixel of each block in a window of a plane."""
    if outside.extent[0] > 1:
        return outside.blocks(window, cell, thicken=False)
    flat = outside.blocks(Window((0, *window.start[1:]), (1, *window.stop[1:])), cell, thicken=False)
    return np.broadcast_to(flat, cells(window.shape, cell))


def drawn(outside: Raster, footprints: Iterable[Footprint], how: str, axis: int, extent: Extent) -> Raster:
    """The region after a shape on slice 0 along `axis` is "set" as it, or taken to "add" to it or "remove" from it.

    The shape applies to all slices along that axis. Adding to no region sets one.
    """
    if axis:
        require_room(3 * prod(extent), "A region drawn from the side", "Draw it on the slices instead.")
    if how == "set" or (how == "add" and not outside.tiles):
        outside = Raster.full(extent if axis else outside.shape[-2:])
    elif axis and outside.extent != extent:
        tiles = {f"{z}{name[1:]}": data for z in range(extent[0]) for name, data in outside.tiles.items()}
        outside = Raster(extent, tiles, outside.dtype)

    def through(window: Window, mask: np.ndarray) -> Footprint:
        stop = triple(outside.extent[axis] if own == axis else end for own, end in enumerate(window.stop))
        return Window(window.start, stop), np.broadcast_to(mask, Window(window.start, stop).shape)

    return outside.painted(starmap(through, footprints), how == "remove")


def with_region(state: ProjectState, key: str, shape: tuple[int, ...], outside: Raster) -> ProjectState:
    """`state` with another region on one picture. Done labels are cut to it; if it has grown, the picture reopens."""
    if outside == (before := region_of(state, key, shape)):
        return state
    if outside.tiles and outside.tiles == Raster.full(outside.shape).tiles:
        raise ValueError("That would leave no pixel inside the region.")
    if (done := state.raster(DONE, key, shape)).tiles:
        inside = ~outside.array()
        done = Raster(shape) if (inside & before.array()).any() else Raster.of(done.array() * inside)
    return (
        state.with_raster(OUTSIDE, key, Raster(before.shape))
        .with_raster(OUTSIDE, key, outside)
        .with_raster(DONE, key, done)
    )

"""A picture's region: the mask inside which it is segmented.

The layer holds what lies outside it, so that an empty layer is no mask. On a stack it may be flat, for all slices.
"""

from collections.abc import Iterable

import numpy as np

from ..core.window import Window
from .raster import Footprint, Raster
from .state import DONE, OUTSIDE, ProjectState


def region_of(state: ProjectState, key: str, shape: tuple[int, ...]) -> Raster:
    """What is outside the region of a picture of this shape."""
    return state.layers(key, shape).get(OUTSIDE, no_region(shape))


def no_region(shape: tuple[int, ...]) -> Raster:
    return Raster(shape[-2:], dtype=OUTSIDE.dtype)


def outside_in(outside: Raster, window: Window, step: int) -> np.ndarray:
    """Every `step`th row and column of a window of one slice."""
    z = min(window.start[0], outside.extent[0] - 1)
    return outside.read(Window((z, *window.start[1:]), (z + 1, *window.stop[1:])), step, thicken=False)


def drawn(outside: Raster, footprints: Iterable[Footprint], how: str) -> Raster:
    """The region after a shape on slice 0 is "set" as it, or is taken to "add" to it or "remove" from it.

    The shape applies to all slices. Adding to no region sets one.
    """
    if how == "set" or (how == "add" and not outside.tiles):
        outside = Raster.full(outside.shape[-2:])
    on_all_slices = (
        (Window((z, *window.start[1:]), (z + 1, *window.stop[1:])), mask)
        for window, mask in footprints
        for z in range(outside.extent[0])
    )
    return outside.painted(on_all_slices, how == "remove")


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

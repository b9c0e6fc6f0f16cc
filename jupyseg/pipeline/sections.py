"""A preview of one plane of a large volume, which crosses many tiles and needs little of each."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..backend.arrays import to_host
from ..core.window import Window
from .frame import FramedSolution
from .solution import Solution, TiledSolution

_SLABS = (1, 256, 256), (256, 4, 256), (256, 256, 4)  # what is solved in place of tiles, for a plane across each axis
_FEW_TILES = 2  # so many are solved about as soon


def section_preview(solution: Solution, window: Window, axis: int) -> Callable[[], np.ndarray] | None:
    """What gives about the labels of a window that is one pixel thick along an `axis`.

    None if the exact ones take no longer, or unless the solution is that of a field in a tiled volume, at full size.
    """
    pixels = getattr(solution, "pixels", solution)
    tiled = pixels.inner if isinstance(pixels, FramedSolution) else pixels
    if not isinstance(tiled, TiledSolution) or tiled.overview:
        return None
    view = tiled.prepared.view
    if view.reduced or view.extent[0] == 1 or not (wanted := window.overlap(view.window).within(view.window)).size:
        return None
    return partial(_from_slabs, tiled, window, wanted, axis) if len(tiled.unsolved(wanted)) > _FEW_TILES else None


def _from_slabs(solution: TiledSolution, window: Window, wanted: Window, axis: int) -> np.ndarray:
    """`wanted` is the part of the window that has data, in the pixels of the solution's view."""
    labels, objective, prepared = np.zeros(window.shape, np.uint8), solution.objective, solution.prepared

    def solve(slab: Window) -> None:
        tile, part = prepared.slab(slab), slab.overlap(wanted)
        votes = objective.fitted.votes(tile)
        found = objective.for_tile(tile, votes).labels(votes, tile)
        labels[prepared.view.covered(part).within(window).slices] = to_host(found[part.within(slab).slices])

    for slab in wanted.tiles(_SLABS[axis], prepared.whole.stop):
        prepared.device.run(partial(solve, slab))
    return labels

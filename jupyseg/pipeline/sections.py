"""A preview of a plane from the side. Such a plane crosses many tiles, and needs little of each."""

from functools import partial

import numpy as np

from ..backend.arrays import to_host
from ..core.window import Window, triple
from .frame import FramedSolution
from .solution import Solution, TiledSolution

_SIDE, _THICKNESS = 256, 4  # of the slabs that are solved in place of tiles
_FEW_TILES = 2  # so many are solved as soon


def section_preview(solution: Solution, window: Window) -> np.ndarray | None:
    """About the labels of a window that is one row or one col thick.

    None if the exact ones take no longer, or if the solution is not that of a tiled field at full size.
    """
    pixels = getattr(solution, "pixels", solution)
    tiled = pixels.inner if isinstance(pixels, FramedSolution) else pixels
    if not isinstance(tiled, TiledSolution) or tiled.overview or (view := tiled.prepared.view).reduced:
        return None
    wanted = window.overlap(view.window).within(view.window)
    if not wanted.size or len(tiled.unsolved(wanted)) <= _FEW_TILES:
        return None
    labels, objective = np.zeros(window.shape, np.uint8), tiled.objective
    shape = triple(_THICKNESS if axis == 1 + (window.shape[1] > 1) else _SIDE for axis in range(3))

    def solve(slab: Window) -> None:
        tile, part = tiled.prepared.slab(slab), slab.overlap(wanted)
        votes = objective.fitted.votes(tile)
        found = objective.for_tile(tile, votes).labels(votes, tile)
        labels[view.covered(part).within(window).slices] = to_host(found[part.within(slab).slices])

    for slab in wanted.tiles(shape, view.extent):
        tiled.prepared.device.run(partial(solve, slab))
    return labels

"""The coarse-to-fine levels that solvers share."""

from typing import NamedTuple

from ..backend.arrays import Array, array_module
from ..core.window import Extent, triple
from ..image.resampling import PIXEL, cell_sums

LEVELS = 4
GRID: Extent = (4, 16, 16)
"""Windows that start on multiples of this see the same cells, in features and solver, as the whole image."""


class Level(NamedTuple):
    weights: Array
    """The boundary weights between this level's cells."""
    cell: Extent
    """How many cells of the next finer level make one of these."""


def pyramid(weights: Array, depth: float) -> list[Level]:
    """The levels, finest first, for slices that are `depth` pixels apart."""
    levels = [Level(weights, PIXEL)]
    for level in range(1, LEVELS):
        # Slices merge once cells are as wide as they are deep; the finest step never does, as video needs.
        deep = 2 if level > 1 and weights.shape[1] > 2 and depth < 2**level else 1
        depth *= deep
        weights = _coarser(weights, (deep, 2, 2))
        levels.append(Level(weights, (deep, 2, 2)))
    return levels


def cost_pyramid(costs: Array, levels: list[Level]) -> list[Array]:
    """The costs at each level, finest first."""
    pyramid = [costs]
    for level in levels[1:]:
        pyramid.append(cell_sums(pyramid[-1], level.cell))
    return pyramid


def _coarser(weights: Array, cell: Extent) -> Array:
    """A boundary between two cells takes the cheaper of two places, and is as long as the cells."""
    xp = array_module(weights)
    planes = []
    for index, plane in enumerate(weights):
        axis = 2 - index
        if cell[axis] == 2:
            pairs = plane.swapaxes(0, axis)
            plane = pairs[::2].copy(order="K")
            xp.minimum(plane[: len(pairs) // 2], pairs[1::2], out=plane[: len(pairs) // 2])
            plane = plane.swapaxes(0, axis)
        planes.append(cell_sums(plane, triple(1 if a == axis else c for a, c in enumerate(cell))))
    return xp.stack(planes)

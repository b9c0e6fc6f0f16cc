"""The fast Potts solver: the simplex relaxation of Zach et al. (2008), from coarse to fine."""

from dataclasses import dataclass
from math import prod

import numpy as np

from ..backend.arrays import Array, array_module
from ..backend.dispatch import kernels_for
from ..core.registry import storable
from ..core.window import Extent, Window, cells, triple
from ..image.resampling import PIXEL
from .energy import check_steps
from .schedule import GRID, Level, cost_pyramid

_WORTH_CROPPING = 0.85  # of the pixels: the copies take a tenth as long as the steps


@storable("potts")
@dataclass(frozen=True)
class Potts:
    """`steps` are the iterations at each level, finest first. Each level starts from the coarser one's state."""

    steps: tuple[int, ...] = (4, 4, 8, 20)

    def __post_init__(self) -> None:
        check_steps(self.steps)

    def solve(
        self, costs: Array, smoothness: float, levels: list[Level], values: np.ndarray, wanted: Window | None = None
    ) -> Array:
        """With `wanted`, the two finest levels are solved only around that window. Labels far from it are then 0."""
        xp, levels, extent = array_module(costs), levels[: len(self.steps)], costs.shape[1:]
        pyramid = cost_pyramid(costs, levels)
        state, cell = first_state(pyramid[-1], len(levels[0].weights)), PIXEL
        # The weaker the costs are beside the boundary, the further it moves, and the more steps that takes.
        # In a stack each step is shorter, by the two more neighbours.
        effort = min(max(1, smoothness / 30), 5) * (1.75 if costs.shape[1] > 1 else 1)
        steps = [round(effort * count) for count in self.steps]
        part = _reached(wanted, steps, extent) if wanted and len(levels) > 2 else None
        for index, level in reversed(list(enumerate(levels))):
            own, weights = pyramid[index], level.weights
            if part and index < 2:
                own, weights = _cropped(own, part, 2**index), _cropped(weights, part, 2**index)
                weights[0, ..., -1] = weights[1, :, -1] = 0
                state = _cropped(state, part, 4) if index else state
            last = None if index else values
            state = kernels_for(costs).potts_steps(own, 1 / smoothness, weights, state, cell, steps[index], last)
            cell = level.cell
            if index:
                # What carries over is the flow through each face. The duals themselves would leave sources and
                # sinks wherever the finer weights vary, and those come out as specks.
                faces = np.array(cell[::-1][: len(weights)], np.float32) / prod(cell)
                flows = state[:, 1:]
                flows *= weights * xp.asarray(faces[:, None, None, None])
        if part is None:
            return state
        labels = xp.zeros(extent, np.uint8)
        labels[part.slices] = state
        return labels


def _reached(wanted: Window, steps: list[int], extent: Extent) -> Window | None:
    """The window of all slices that the two finest levels need for the one `wanted`; None if that saves little."""
    reach = steps[0] + 1 + 2 * (steps[1] + 1)
    start, stop = wanted.grown((extent[0], reach, reach), extent)
    part = Window(triple(np.floor_divide(start, GRID) * GRID), triple(np.multiply(cells(stop, GRID), GRID)))
    part = part.overlap(Window.whole(extent))
    return part if part.size < _WORTH_CROPPING * prod(extent) else None


def _cropped(planes: Array, part: Window, side: int) -> Array:
    """A copy of the cells of a `side` that cover the rows and cols of `part`."""
    (_, top, left), (_, bottom, right) = (cells(corner, (1, side, side)) for corner in part)
    return planes[..., top:bottom, left:right].copy()


def first_state(costs: Array, axes: int) -> Array:
    """Each pixel's cheapest class, and no flow: a `start` for `potts_steps`."""
    xp = array_module(costs)
    numbers = np.arange(int(len(costs) == 2), len(costs))
    state = xp.zeros((len(numbers), 1 + axes, *costs.shape[1:]), np.float32)
    state[:, 0] = costs.argmin(axis=0) == xp.asarray(numbers[:, None, None, None])
    return state

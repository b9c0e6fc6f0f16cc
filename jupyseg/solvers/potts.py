"""The fast Potts solver: the simplex relaxation of Zach et al. (2008), from coarse to fine."""

from dataclasses import dataclass
from math import prod

import numpy as np

from ..backend.arrays import Array, array_module
from ..backend.dispatch import kernels_for
from ..core.registry import storable
from ..image.resampling import PIXEL
from .energy import check_steps
from .schedule import Level, cost_pyramid


@storable("potts")
@dataclass(frozen=True)
class Potts:
    """`steps` are the iterations at each level, finest first. Each level starts from the coarser one's state."""

    steps: tuple[int, ...] = (4, 4, 8, 20)

    def __post_init__(self) -> None:
        check_steps(self.steps)

    def solve(self, costs: Array, smoothness: float, levels: list[Level], values: np.ndarray) -> Array:
        levels = levels[: len(self.steps)]
        pyramid = cost_pyramid(costs, levels)
        state, cell = first_state(pyramid[-1], len(levels[0].weights)), PIXEL
        # The weaker the costs are beside the boundary, the further it moves, and the more steps that takes.
        # In a stack each step is shorter, by the two more neighbours.
        effort = min(max(1, smoothness / 30), 5) * (1.75 if costs.shape[1] > 1 else 1)
        for index, level in reversed(list(enumerate(levels))):
            problem = pyramid[index], 1 / smoothness, level.weights
            steps = round(effort * self.steps[index])
            state = kernels_for(costs).potts_steps(*problem, state, cell, steps, None if index else values)
            cell = level.cell
            if index:
                # What carries over is the flow through each face. The duals themselves would leave sources and
                # sinks wherever the finer weights vary, and those come out as specks.
                for axis, weights in enumerate(level.weights):
                    state[:, 1 + axis] *= weights * (cell[2 - axis] / prod(cell))
        return state


def first_state(costs: Array, axes: int) -> Array:
    """Each pixel's cheapest class, and no flow: a `start` for `potts_steps`."""
    xp = array_module(costs)
    cheapest = costs.argmin(axis=0)
    numbers = range(len(costs)) if len(costs) > 2 else [1]
    state = xp.zeros((len(numbers), 1 + axes, *costs.shape[1:]), np.float32)
    for share, number in zip(state, numbers, strict=True):
        share[0] = cheapest == number
    return state

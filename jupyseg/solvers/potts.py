"""The fast Potts solver: the simplex relaxation of Zach et al. (2008), from coarse to fine."""

from dataclasses import dataclass

import numpy as np

from ..backend.arrays import Array, array_module
from ..backend.dispatch import kernels_for
from ..core.registry import check_number, storable
from ..image.resampling import PIXEL
from .energy import check_steps
from .schedule import Level, cost_pyramid


@storable("potts")
@dataclass(frozen=True)
class Potts:
    """`steps` are the iterations at each level, finest first. Each level starts from the coarser one's state.

    Up to a smoothness of `weak`, a boundary moves by only a pixel or two. The finest level alone, with one more
    step, then comes as close to the minimum.
    """

    steps: tuple[int, ...] = (4, 4, 8, 20)
    weak: float = 0.0

    def __post_init__(self) -> None:
        check_steps(self.steps)
        check_number("weak", self.weak, 0, 1e6)

    def solve(self, costs: Array, smoothness: float, levels: list[Level], values: np.ndarray) -> Array:
        schedule = self.steps if smoothness > self.weak else (self.steps[0] + 1,)
        levels = levels[: len(schedule)]
        pyramid, steps_of = cost_pyramid(costs, levels), kernels_for(costs).potts_steps
        state, cell, solved_with = None, PIXEL, None
        # The weaker the costs are beside the boundary, the further it moves, and the more steps that takes.
        # In a stack each step is shorter, by the two more neighbours.
        effort = min(max(1, smoothness / 30), 5) * (1.75 if costs.shape[1] > 1 else 1)
        for index, level in reversed(list(enumerate(levels))):
            steps, last = round(effort * schedule[index]), None if index else values
            state = steps_of(pyramid[index], 1 / smoothness, level.weights, state, cell, steps, last, solved_with)
            solved_with, cell = level
        return state


def first_state(costs: Array, axes: int) -> Array:
    """Each pixel's cheapest class, and no flow: a `start` for `potts_steps`."""
    xp = array_module(costs)
    numbers = np.arange(int(len(costs) == 2), len(costs))
    state = xp.zeros((len(numbers), 1 + axes, *costs.shape[1:]), np.float32)
    state[:, 0] = costs.argmin(axis=0) == xp.asarray(numbers[:, None, None, None])
    return state

"""The thesis's solver: Pock's relaxation of the Potts model, which is tighter than the simplex one at junctions."""

from dataclasses import dataclass
from math import comb, inf
from numbers import Real

import numpy as np

from ..backend.arrays import Array, array_module
from ..backend.dispatch import kernels_for
from ..core.memory import require_room
from ..core.registry import storable
from ..core.window import Window
from ..image.resampling import enlarge
from .energy import all_shares, check_steps, energy, strongest
from .potts import first_state
from .schedule import Level, cost_pyramid

_MOST_ROUNDS = 50  # of further steps, in search of a gap


@storable("pock")
@dataclass(frozen=True)
class Pock:
    """`steps` are the iterations at each level, finest first. Time and memory grow with the pairs of classes.

    With a `gap`, the finest level goes on, 100 steps at a time and 5,000 at most, until the primal-dual gap is no
    more than that share of the energy.
    """

    steps: tuple[int, ...] = (20, 40, 100, 200)
    gap: float | None = None

    def __post_init__(self) -> None:
        check_steps(self.steps)
        if self.gap is not None and not (isinstance(self.gap, Real) and 0 < self.gap < inf):
            raise ValueError(f"gap is a share of the energy, like 0.01, or None: not {self.gap!r}.")

    def solve(self, costs: Array, smoothness: float, levels: list[Level], values: np.ndarray) -> Array:
        require_room(12 * (len(costs) + 4) * costs.size, f"Pock's relaxation of {len(costs)} classes")
        levels = levels[: len(self.steps)]
        pyramid, top = cost_pyramid(costs, levels), len(levels) - 1
        state = first_pairs(pyramid[top], len(levels[0].weights))
        for index, level in reversed(list(enumerate(levels))):
            if index < top:
                window = Window.whole(level.weights.shape[1:])
                state = enlarge(state[0], levels[index + 1].cell, window), _no_borders(pyramid[index])
            state = kernels_for(costs).pock_steps(
                pyramid[index], 1 / smoothness, level.weights, *state, self.steps[index]
            )
        for _ in range(_MOST_ROUNDS if self.gap else 0):
            now = energy(costs, smoothness, levels[0].weights, *state)
            if now.gap <= (self.gap or 0) * now.primal:
                break
            state = kernels_for(costs).pock_steps(costs, 1 / smoothness, levels[0].weights, *state, 100)
        return strongest(state[0][:, 0], values)


def first_pairs(costs: Array, axes: int) -> tuple[Array, Array]:
    """Each pixel's cheapest class, and no flow: a `start` and `borders` for `pock_steps`."""
    state = array_module(costs).zeros((len(costs), 1 + axes, *costs.shape[1:]), np.float32)
    state[:, 0] = all_shares(first_state(costs, 0)[:, 0])
    return state, _no_borders(costs)


def _no_borders(costs: Array) -> Array:
    return array_module(costs).zeros((comb(len(costs), 2), 2, *costs.shape[1:]), np.float32)

"""CO3's solver: split Bregman on a multigrid (Zhao, Zhu and Luo, section 4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..backend.arrays import Array, array_module
from ..backend.dispatch import kernels_for
from ..core.registry import check_number, storable
from ..core.window import Window
from ..image.resampling import enlarge
from .base import Revision
from .energy import check_steps, strongest
from .potts import first_state
from .schedule import Level, cost_pyramid


@storable("bregman")
@dataclass(frozen=True)
class Bregman:
    """`steps` are the iterations at each level, finest first. A share from `doubt` to 1 - `doubt` is uncertain."""

    steps: tuple[int, ...] = (3, 6, 16, 40)
    doubt: float = 0.1

    def __post_init__(self) -> None:
        check_steps(self.steps)
        check_number("doubt", self.doubt, 0, 1)

    def solve(self, costs: Array, smoothness: float, levels: list[Level], values: np.ndarray) -> Array:
        return self.solve_revising(costs, smoothness, levels, values, ())

    def solve_revising(
        self, costs: Array, smoothness: float, levels: list[Level], values: np.ndarray, revisions: Sequence[Revision]
    ) -> Array:
        levels = levels[: len(self.steps)]
        pyramid, top = cost_pyramid(costs, levels), len(levels) - 1
        state = first_state(pyramid[top], len(levels[0].weights))
        for index, level in reversed(list(enumerate(levels))):
            if index < top:
                state = enlarge(state, levels[index + 1].cell, Window.whole(level.weights.shape[1:]))
                if index < len(revisions):
                    unsure = _in_pixels(self._unsure(state[:, 0]), levels[: index + 1])
                    pyramid = cost_pyramid(revisions[-1 - index](unsure), levels[: index + 1])
            state = kernels_for(costs).bregman_steps(
                pyramid[index], 1 / smoothness, level.weights, state, self.steps[index]
            )
        return strongest(state[:, 0], values)

    def _unsure(self, shares: Array) -> Array:
        if len(shares) == 1:
            return (shares[0] >= self.doubt) & (shares[0] <= 1 - self.doubt)
        return shares.max(axis=0) <= 1 - self.doubt


def _in_pixels(mask: Array, levels: list[Level]) -> Array:
    """A mask on the last of `levels`, on the first."""
    for axis, side in enumerate(np.prod([level.cell for level in levels], axis=0).tolist()):
        if side > 1:
            mask = mask.take(array_module(mask).arange(levels[0].weights.shape[1 + axis]) // side, axis=axis)
    return mask

"""What a solver is."""

from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from ..backend.arrays import Array
from .schedule import Level


class Solver(Protocol):
    def solve(self, costs: Array, smoothness: float, levels: list[Level], values: np.ndarray) -> Array:
        """Labels, in the uint8 `values` of two or more classes, that make costs + smoothness · boundary low."""


Revision = Callable[[Array], Array]
"""Takes a mask of pixels, and gives all the costs with those pixels classified again from smaller windows."""


@runtime_checkable
class RevisingSolver(Solver, Protocol):
    """A solver that asks for new costs where it is unsure, as it goes from coarse to fine."""

    def solve_revising(
        self, costs: Array, smoothness: float, levels: list[Level], values: np.ndarray, revisions: Sequence[Revision]
    ) -> Array:
        """Like `solve`. The last revision is made on reaching the pixels, the one before it a level earlier."""

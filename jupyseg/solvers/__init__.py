"""From costs and boundary weights to labels."""

from typing import Any, Protocol

import numpy as np

from ..kernels import Array
from ..parts import chosen
from .bregman import Bregman
from .pock import Pock
from .potts import Potts
from .schedule import Level

__all__ = ["NAMED", "Bregman", "Pock", "Potts", "Solver", "as_solver"]


class Solver(Protocol):
    def solve(self, costs: Array, smoothness: float, levels: list[Level], values: np.ndarray) -> Array:
        """Labels, in the uint8 `values` of two or more classes, that make costs + smoothness · boundary low."""


NAMED: dict[str, Solver] = {"potts": Potts(), "pock": Pock(), "bregman": Bregman()}


def as_solver(solver: Any) -> Solver:
    """The `solver` setting."""
    return solver if hasattr(solver, "solve") else chosen("solver", solver, NAMED)

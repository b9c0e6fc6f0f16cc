"""From costs and boundary weights to labels."""

from typing import Any

from ..core.registry import chosen
from .base import Solver
from .bregman import Bregman
from .pock import Pock
from .potts import Potts

__all__ = ["NAMED", "Bregman", "Pock", "Potts", "Solver", "as_solver"]


NAMED: dict[str, Solver] = {"potts": Potts(), "pock": Pock(), "bregman": Bregman()}


def as_solver(solver: Any) -> Solver:
    """The `solver` setting."""
    return solver if hasattr(solver, "solve") else chosen("solver", solver, NAMED)

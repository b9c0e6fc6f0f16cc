"""What a prior is: the stage that turns where the strokes lie into a `Guide`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..kernels import Array
from ..marks import Marks
from ..normalisation import Patch
from .data import Guide


class Strokes(NamedTuple):
    """One image's strokes, and what the classifier made of them."""

    marks: Marks
    marked: np.ndarray
    """The class values that the classifier knows, ascending; some may be marked on other images only."""
    shares: np.ndarray
    """For each of those, from 0 to 1, how fully it is marked on this image."""
    votes: Callable[[], tuple[Array, int]]
    """Gives the votes, and how many mean certainty. The first call trains, so a prior can work meanwhile."""


class Prior(Protocol):
    @property
    def alone(self) -> float:
        """The price of a boundary where appearance alone decides."""

    def survey(self, patch: Patch) -> Any:
        """Whatever `guide` needs to know of a whole image. It is computed once, and has `nbytes` or is None."""

    def guide(self, survey: Any, strokes: Strokes, reach: str) -> Guide: ...


@dataclass(frozen=True)
class NoPrior:
    """Where a stroke lies means nothing."""

    alone: float

    def survey(self, patch: Patch) -> None:
        return None

    def guide(self, survey: None, strokes: Strokes, reach: str) -> Guide:
        return Guide.neutral(len(strokes.marked), self.alone)

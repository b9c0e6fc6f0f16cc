"""What a prior is."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..backend.arrays import Array
from ..core.marks import Marks
from ..costs.data import PriorCosts
from ..image.normalisation import Patch

Cues = dict[str, Array]
"""Evidence by name. Each cue is (classes, cells...) float32, and is lower where a class is likelier."""


class ImageMarks(NamedTuple):
    """One image's marks, among those of all the images that train together."""

    marks: Marks
    marked: np.ndarray
    """The class values that the classifier knows, ascending; some may be marked on other images only."""
    shares: np.ndarray
    """For each of those, from 0 to 1, how fully it is marked on this image. Two or more are above 0."""


class Votes(NamedTuple):
    counts: Array
    """(classes, slices, rows, cols) uint8."""
    total: int
    """The count that stands for certainty."""


@dataclass(frozen=True)
class Prior:
    """The prior to which the place of a mark means nothing. Others override its steps.

    `cues_from_marks` runs while the classifier trains, `cues_from_votes` after it, and `costs` gets both.
    """

    alone: float
    """The price of a boundary where appearance alone decides."""

    def prepare(self, patch: Patch) -> Any:
        """What the other steps need to know of a whole image. It is computed once, and has `nbytes` or is None."""
        return None

    def cues_from_marks(self, prepared: Any, marks: ImageMarks) -> Cues:
        return {}

    def cues_from_votes(self, prepared: Any, marks: ImageMarks, votes: Votes) -> Cues:
        return {}

    def costs(self, prepared: Any, marks: ImageMarks, cues: Cues, reach: str) -> PriorCosts:
        """The answer, for `reach` "auto" or "near"."""
        return PriorCosts.neutral(len(marks.marked), self.alone)

"""What a prior is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..backend.arrays import Array
from ..classifiers.base import Samples, Trained
from ..core.marks import Marks
from ..costs.data import PriorCosts
from ..image.normalisation import Patch

Cues = dict[str, np.ndarray]
"""Evidence by name. Each cue is (classes, cells...) float32 on the host, and is lower where a class is likelier."""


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


class Crop(NamedTuple):
    """A square of one slice, at every few pixels. Arrays are on the host, and end in (1, rows, cols)."""

    features: np.ndarray
    names: tuple[str, ...]
    edges: np.ndarray
    """The mean boundary weight around each point: about 1 on flat ground, and 0 on an edge."""
    valid: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.features.nbytes + self.edges.nbytes + self.valid.nbytes


class Lesson(NamedTuple):
    """What a prior is given to make pseudo-labels from."""

    crops: Sequence[Crop]
    drawn: Sequence[np.ndarray]
    """For each crop, (classes, 1, rows, cols): whether a point has a mark of the class beside it."""
    samples: Samples
    trained: Trained
    """The classifier that the `samples` of the marks trained."""
    counts: np.ndarray
    """The number of marks of each class."""


@dataclass(frozen=True)
class Prior:
    """The prior to which the place of a mark means nothing. Others override its steps.

    `cues_from_marks` runs while the classifier trains, `cues_from_votes` after it, and `costs` gets both.
    """

    alone: float
    """The price of a boundary where appearance alone decides."""

    spatial: ClassVar[bool] = False
    """Whether the place of a mark means anything."""

    @property
    def tells_fields(self) -> bool:
        """Whether `is_field` looks at the image at all."""
        return False

    @property
    def seeks_crowds(self) -> bool:
        """Whether many regions like the marked ones make a field, with no further look."""
        return False

    def prepare(self, patch: Patch) -> Any:
        """What the other steps need to know of a whole image. It is computed once, and has `nbytes` or is None."""
        return None

    def cues_from_marks(self, prepared: Any, marks: ImageMarks) -> Cues:
        return {}

    def cues_from_votes(self, prepared: Any, marks: ImageMarks, votes: Votes) -> Cues:
        return {}

    def is_field(self, prepared: Any, marks: ImageMarks, cues: Cues) -> bool:
        """Whether the classes should be sought everywhere in this image, by appearance alone."""
        return False

    def pseudo_labels(self, lesson: Callable[[], Lesson]) -> list[np.ndarray] | None:
        """If the classifier should learn from more than the marks: each class's log-odds on each of the crops."""
        return None

    def costs(self, prepared: Any, marks: ImageMarks, cues: Cues, reach: str) -> PriorCosts:
        """The answer, for `reach` "auto", "near", or "close", which also leaves doubtful places to the background."""
        return PriorCosts.uniform(np.zeros(len(marks.marked)), self.alone)

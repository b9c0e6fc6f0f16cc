"""All that a widget's results depend on, as one immutable value."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ..core.classes import LabelClass
from ..project.raster import Raster


class LoadedModel(NamedTuple):
    file: bytes
    values: dict[int, int]
    """The widget's value for each of the model's class values, where the two may differ."""
    trained: bool
    """Whether it is a network that was trained on the marks. It then gives only the unmarked images' results."""


@dataclass(frozen=True, eq=False)
class SegmentationInputs:
    """A session returns the same object until something changes, so `is` compares two."""

    keywords: dict[str, Any]
    """The settings, as `segment` takes them."""
    seeds: dict[tuple[int, tuple[int, ...]], Raster]
    """By the image's index, and the shape that it had when it was marked."""
    pins: dict[tuple[int, tuple[int, ...]], Raster]
    """Like the seeds. There are none while no class is counted."""
    model: LoadedModel | None
    """It gives the results in place of the seeds."""
    done: dict[tuple[int, tuple[int, ...]], Raster]
    """The labels of the images that are done, which teach the model too."""

    @property
    def counted(self) -> tuple[LabelClass, ...]:
        return tuple(entry for entry in self.keywords["classes"] if entry.value in (self.keywords["objects"] or ()))

    @property
    def solvable(self) -> bool:
        return bool(self.seeds or self.model)

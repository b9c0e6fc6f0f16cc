"""All that a widget's results depend on, as one immutable value."""

from dataclasses import dataclass
from typing import Any

from ..core.classes import LabelClass
from ..core.window import Window
from ..model import Model
from ..project.raster import Raster
from ..project.state import StoredModel


@dataclass(frozen=True, eq=False)
class SegmentationInputs:
    """A session returns the same object until something changes, so `is` compares two."""

    keywords: dict[str, Any]
    """The settings, as `segment` takes them."""
    seeds: dict[tuple[int, tuple[int, ...]], Raster]
    """By the image's index, and the shape that it had when it was marked."""
    pins: dict[tuple[int, tuple[int, ...]], Raster]
    """Like the seeds. There are none while no class is counted."""
    network: StoredModel | None
    """It was trained on the results, and gives those of the unmarked images."""
    done: dict[tuple[int, tuple[int, ...]], Raster]
    """The labels of the images that are done, which teach the model too."""

    @property
    def counted(self) -> tuple[LabelClass, ...]:
        return tuple(entry for entry in self.keywords["classes"] if entry.value in (self.keywords["objects"] or ()))

    def edits_since(self, earlier: "SegmentationInputs", index: int) -> list[Window] | None:
        """The windows in which an image's pins differ from `earlier`; None if objects elsewhere may differ too.

        That is so if anything else differs, or if several classes are counted: any object may then get another.
        """
        same = (self.seeds, self.network, self.done) == (earlier.seeds, earlier.network, earlier.done)
        if not (same and self.keywords is earlier.keywords and len(self.counted) == 1):
            return None
        keys = [key for key in self.pins.keys() | earlier.pins.keys() if key[0] == index]
        pairs = ([own.pins.get(key, Raster(key[1], dtype="int32")) for own in (self, earlier)] for key in keys)
        return [window for now, before in pairs for window in now.differences(before)]

    @property
    def guess(self) -> str | None:
        """Whether the results start from a "model", from given "labels", or from neither."""
        initial = self.keywords["initial"]
        return None if initial is None else "model" if isinstance(initial, Model) else "labels"

    @property
    def solvable(self) -> bool:
        return bool(self.seeds or self.network or self.guess)

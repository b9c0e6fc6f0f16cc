"""Results that a session makes from others: put off, frozen as done, or in other class values."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import NoReturn

import numpy as np

from ..backend.device import Device
from ..core.cache import cached_property
from ..core.classes import LabelClass, class_mask
from ..core.marks import Marks
from ..core.window import Window
from ..image import Image
from ..model import Model
from ..pipeline.solution import Solution
from ..project.raster import Raster
from ..result import Result

Classes = tuple[LabelClass, ...]


def deferred(make: Callable[[], Result[Model]], classes: Classes, counted: Classes) -> Result[Model]:
    """The result of `make`, which is called only when it is read."""
    return Result(lambda: make().solution, classes, lambda: make().model, counted)


def failing(error: Exception, classes: Classes, counted: Classes) -> Result[Model]:
    """A result that raises `error` when it is read."""

    def fail() -> NoReturn:
        raise error

    return deferred(fail, classes, counted)


class DoneResult(Result[Model]):
    """The labels and objects of an image that is done. Only its probabilities and model come from `live`.

    If classes have been counted since, `live` also says how their objects are split.
    """

    def __init__(self, live: Result[Model], image: Callable[[], Image], labels: Raster, objects: Raster) -> None:
        def solve() -> Solution:
            return live.with_labels(self.labels, self._kept_objects).solution

        super().__init__(solve, live.classes, partial(getattr, live, "model"), live.counted)
        self._live, self._open_image, self._raster, self._objects_raster = live, image, labels, objects

    @cached_property
    def _kept_objects(self) -> np.ndarray | None:
        """The instances as they were, numbered anew; None if a class that is counted now had none then."""
        if not self.counted:
            return None
        counted = class_mask(self.labels, self.counted)
        objects = self._objects_raster.array() * counted
        if len(np.unique(self.labels[objects > 0])) < len(np.unique(self.labels[counted])):
            return None
        present = np.bincount(objects.ravel()) > 0
        present[0] = False
        return present.cumsum(dtype=np.int32)[objects]

    @property
    def instances(self) -> np.ndarray:
        return super().instances if self._kept_objects is None else self._kept_objects

    @cached_property
    def instance_classes(self) -> np.ndarray:
        if (objects := self._kept_objects) is None:
            return super().instance_classes
        votes = [np.bincount(objects[self.labels == c.value], minlength=objects.max() + 1) for c in self.counted]
        return np.array([entry.value for entry in self.counted], np.uint8)[np.argmax(votes, axis=0)[1:]]

    def instances_in(self, window: Window, step: int = 1, exact: bool = True) -> np.ndarray:
        return self.instances.reshape(self._raster.extent)[window.slices][:, ::step, ::step]

    @property
    def image(self) -> Image:
        return self._open_image()

    @cached_property
    def labels(self) -> np.ndarray:
        return self._raster.array()

    @property
    def tiled(self) -> bool:
        return False

    @property
    def has_preview(self) -> bool:
        return False

    @property
    def lazy(self) -> bool:
        return False

    def transient(self) -> Result[Model]:
        return DoneResult(self._live.transient(), self._open_image, self._raster, self._objects_raster)

    def labels_in(self, window: Window, step: int = 1, exact: bool | None = None) -> np.ndarray:
        return self.labels.reshape(self._raster.extent)[window.slices][:, ::step, ::step]


class PredictedResult(Result[Model]):
    """A trained network's result. It has no coarse preview."""

    @property
    def has_preview(self) -> bool:
        return False

    def transient(self) -> Result[Model]:
        return copy(self)


def repinned(solution: Solution, model: Model, pins: Raster, device: Device) -> Solution:
    """The solution of a model that counts, with the user's edits to its objects."""
    from ..pipeline.counted import CountedSolution, Source, Split

    if not isinstance(solution, CountedSolution):
        raise ValueError("A model's objects cannot be edited in a Dask array. Clear the edits, or open a part of it.")
    source, nothing = (
        Source(solution.image, model.predictor.preprocessing.normalisation, device),
        Marks.none(pins.extent),
    )
    return CountedSolution(
        Split(solution.pixels, source, solution.counting, nothing), Marks.of(pins.array()), solution.counting
    )

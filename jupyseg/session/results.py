"""Results that a session makes from others: put off, frozen as done, or in other class values."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from ..core.cache import cached_property
from ..core.classes import LabelClass
from ..core.window import Window
from ..image import Image
from ..model import Model
from ..pipeline.solution import Solution
from ..project.classes import IDENTITY
from ..project.raster import Raster
from ..result import Result


def deferred(make: Callable[[], Result[Model]], classes: tuple[LabelClass, ...]) -> Result[Model]:
    """The result of `make`, which is called only when it is read."""
    return Result(lambda: make().solution, classes, lambda: make().model)


class DoneResult(Result[Model]):
    """The labels of an image that is done. Only its probabilities and model come from `live`, and need marks."""

    def __init__(self, live: Result[Model], image: Callable[[], Image], labels: Raster) -> None:
        super().__init__(
            lambda: live.with_labels(labels.array()).solution, live.classes, partial(getattr, live, "model")
        )
        self._live, self._open_image, self._raster = live, image, labels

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
        return DoneResult(self._live.transient(), self._open_image, self._raster)

    def labels_in(self, window: Window, step: int = 1, exact: bool | None = None) -> np.ndarray:
        return self.labels.reshape(self._raster.extent)[window.slices][:, ::step, ::step]


class PredictedResult(Result[Model]):
    """A loaded model's result. A model makes no overview, whichever solution wraps its own."""

    @property
    def has_preview(self) -> bool:
        return False

    def transient(self) -> Result[Model]:
        return copy(self)


class RenumberedSolution:
    """A model's solution, with `values[v]` in place of each class value `v` that is listed there."""

    def __init__(self, solution: Solution, values: Mapping[int, int]) -> None:
        self._solution, self._table = solution, IDENTITY.copy()
        self._table[list(values)] = list(values.values())
        self._order = np.argsort(self._table[solution.marked])
        self.image, self.nearness = solution.image, solution.nearness
        self.marked = self._table[solution.marked][self._order]

    @cached_property
    def labels(self) -> Any:
        return self._table[np.asarray(self._solution.labels)]

    @property
    def probabilities(self) -> Any:
        return np.asarray(self._solution.probabilities)[self._order]

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self._table[self._solution.labels_in(window, step, exact)]

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self._solution.probabilities_in(window, step, exact)[self._order]

"""What a segmentation hands back."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from .classes import LabelClass
from .image import Image
from .memo import once
from .solution import Solution, TiledSolution
from .window import Window

if TYPE_CHECKING:
    from .model import Model


class Result:
    """An image's labels, the evidence for them, and the model that carries them to other images."""

    def __init__(
        self, solve: Callable[[], Solution], classes: tuple[LabelClass, ...], model: Callable[[], Model]
    ) -> None:
        self._solve, self._make_model = solve, model
        self.classes = classes
        """The declared classes, marked or not, by value."""

    @once
    def _solution(self) -> Solution:
        return self._solve()

    @once
    def model(self) -> Model:
        return self._make_model()

    @property
    def image(self) -> Image:
        return self._solution.image

    @property
    def labels(self) -> np.ndarray:
        """uint8 in the seeds' shape and values; 0 only where the image has no data."""
        return self._solution.labels.reshape(self.image.pixel_shape)

    @once
    def probabilities(self) -> np.ndarray:
        """float32, a plane for each of `classes`: the evidence before smoothing, summing to 1 where there is data."""
        return self._by_class(self._solution.probabilities).reshape(-1, *self.image.pixel_shape)

    @property
    def reach(self) -> str:
        """Whether classes stayed "near" their strokes or were sought "everywhere"."""
        return "near" if self._solution.nearness >= 0.5 else "everywhere"

    @property
    def tiled(self) -> bool:
        """Whether the image is so large that parts of it are solved only when they are read."""
        return isinstance(self._solution, TiledSolution)

    def labels_in(self, window: Window, step: int = 1, exact: bool | None = None) -> np.ndarray:
        """(slices, rows, cols) labels of every `step`th row and column of a window.

        A tiled result answers at once from its overview unless `exact`, which is the default at step 1.
        """
        return self._solution.labels_in(window, step, step == 1 if exact is None else exact)

    def probabilities_in(self, window: Window, step: int = 1, exact: bool | None = None) -> np.ndarray:
        """Like `labels_in`, with a plane for each of `classes`."""
        return self._by_class(
            self._solution.probabilities_in(window, step, step == 1 if exact is None else exact)
        )

    def _by_class(self, planes: np.ndarray) -> np.ndarray:
        if len(planes) == len(self.classes):
            return planes
        out = np.zeros((len(self.classes), *planes.shape[1:]), np.float32)
        out[np.isin([entry.value for entry in self.classes], self._solution.marked)] = planes
        return out

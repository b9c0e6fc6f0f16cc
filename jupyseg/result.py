"""What a segmentation hands back."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from .classes import LabelClass
from .exports import Exports
from .image import Image
from .memo import once
from .solution import TiledSolution
from .window import Window

if TYPE_CHECKING:
    from .model import Model


class Solved(Protocol):
    """Where a result's arrays come from. They are (slices, rows, cols), with a plane for each of `marked`."""

    image: Image
    marked: np.ndarray
    nearness: float

    @property
    def labels(self) -> Any: ...

    @property
    def probabilities(self) -> Any: ...

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray: ...

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray: ...


class Result(Exports):
    """An image's labels, the evidence for them, and the model that carries them to other images."""

    def __init__(
        self, solve: Callable[[], Solved], classes: tuple[LabelClass, ...], model: Callable[[], Model]
    ) -> None:
        self._solve, self._make_model = solve, model
        self.classes = classes
        """The declared classes, marked or not, by value."""

    @once
    def _solution(self) -> Solved:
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
        return self._by_class(self._solution.probabilities_in(window, step, step == 1 if exact is None else exact))

    def with_labels(self, labels: Any) -> Result:
        """This result with other labels, such as corrected ones, for its tables and files to use."""
        labels = np.asarray(labels)
        if labels.shape != self.image.pixel_shape:
            raise ValueError(f"The labels' shape is {labels.shape}, but the image's is {self.image.pixel_shape}.")
        values = [entry.value for entry in self.classes]
        if not np.isin(labels, [0, *values]).all():
            raise ValueError(f"Labels hold 0 or a class's value ({', '.join(map(str, values))}), and these do not.")
        solution = _Relabelled(self._solution, labels.astype(np.uint8).reshape(self.image.extent))
        return Result(lambda: solution, self.classes, lambda: self.model)

    @property
    def _lazy(self) -> bool:
        return getattr(self._solution, "lazy", False)

    def _by_class(self, planes: np.ndarray) -> np.ndarray:
        if len(planes) == len(self.classes):
            return planes
        out = np.zeros((len(self.classes), *planes.shape[1:]), np.float32)
        out[np.isin([entry.value for entry in self.classes], self._solution.marked)] = planes
        return out


class _Relabelled:
    def __init__(self, solution: Solved, labels: np.ndarray) -> None:
        self.image, self.marked, self.nearness = solution.image, solution.marked, solution.nearness
        self.labels, self._solution = labels, solution

    @property
    def probabilities(self) -> Any:
        return self._solution.probabilities

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.labels[window.slices][:, ::step, ::step]

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self._solution.probabilities_in(window, step, exact)

"""What a segmentation hands back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from .core.cache import cached_property
from .core.classes import LabelClass
from .core.tiling import is_tiled
from .core.window import Window
from .image import Image
from .io.readable import frames_of
from .io.writers.exports import Exports
from .pipeline.examples import Example
from .pipeline.frame import has_overview, innermost
from .pipeline.frames import FramesSolution, by_frame
from .pipeline.lazy import LazySolution
from .pipeline.slicewise import SlicewiseSolution
from .pipeline.solution import (
    NumberedSolution,
    ObjectSolution,
    RelabelledSolution,
    Solution,
    StoredSolution,
    TiledSolution,
    planes_by_class,
)

ModelType = TypeVar("ModelType")
"""Always `jupyseg.Model`. It is a parameter because a model makes results, so this module cannot import it."""


class Result(Exports, Generic[ModelType]):
    """An image's labels, the evidence for them, and the model that carries them to other images.

    Attributes
    ----------
    classes : tuple of LabelClass
        The declared classes, marked or not, by value.
    counted : tuple of LabelClass
        Those whose objects are counted: see `instances`.
    """

    def __init__(
        self,
        solve: Callable[[], Solution],
        classes: tuple[LabelClass, ...],
        model: Callable[[], ModelType],
        counted: tuple[LabelClass, ...] = (),
        examples: Callable[[], list[Example]] | None = None,
    ) -> None:
        """With any `counted` class, `solve` gives an `ObjectSolution`. The `examples` teach a network."""
        self._examples = examples
        self._solve, self._make_model, self.classes, self.counted = solve, model, classes, counted

    @cached_property
    def solution(self) -> Solution:
        """The pipeline's own arrays, for code that looks inside it. Reading this solves a result that was put off."""
        return self._solve()

    @cached_property
    def model(self) -> ModelType:
        """What the marks taught, ready for other images."""
        return self._make_model()

    @property
    def image(self) -> Image:
        return self.solution.image

    @classmethod
    def of_frames(cls, image: Image, results: Sequence[Result[ModelType]]) -> Result[ModelType]:
        """The result of an image with both time and depth, from that of each of its `time_points`."""
        first, values = results[0], [entry.value for entry in results[0].classes]
        solution = FramesSolution(image, lambda time: results[time].transient().solution, values)
        return Result(lambda: solution, first.classes, lambda: first.model, first.counted, first._examples)

    def frame(self, time: int) -> Result[ModelType]:
        """The result of one time point, of an image with both time and depth. Its objects are numbered from 1."""
        if not isinstance(frames := self.solution, FramesSolution):
            raise ValueError(f"Only an image with both time and depth has results by time point, not {self.image!r}.")
        own = frames.frames[time]
        return Result(lambda: own, self.classes, lambda: self.model, self.counted, self._examples)

    @property
    def labels(self) -> np.ndarray:
        """uint8 in the seeds' shape and values; 0 only where the image has no data."""
        return self.solution.labels.reshape(self.image.pixel_shape)

    @property
    def instances(self) -> np.ndarray:
        """int32 in the labels' shape: the objects of the `counted` classes, from 1 in reading order; else 0."""
        return self._objects.instances.reshape(self.image.pixel_shape)

    @property
    def instance_classes(self) -> np.ndarray:
        """uint8: the class value of each object, with object 1 first."""
        return self._objects.instance_classes

    @property
    def object_width(self) -> float:
        """How many pixels wide a typical object was taken to be."""
        return self._objects.object_width

    @property
    def _objects(self) -> ObjectSolution:
        if not self.counted:
            raise ValueError('No class is counted, so there are no instances. Name one, as in objects=["nucleus"].')
        return cast(ObjectSolution, self.solution)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """float32, a plane for each of `classes`: the evidence before smoothing, summing to 1 where there is data."""
        return self._by_class(self.solution.probabilities).reshape(-1, *self.image.pixel_shape)

    @property
    def reach(self) -> str:
        """Whether classes stayed "near" their marks or were sought "everywhere"."""
        return "near" if next(frames_of(self)).solution.nearness >= 0.5 else "everywhere"

    @property
    def adaptation(self) -> float:
        """How far the image's brightness was changed to suit the model, in stops: 0 for not at all, 1 for twofold."""
        if self.image.time is None:
            return max(self.frame(time).adaptation for time in (0, -1))
        pixels = self._pixels
        adaptation = pixels.adaptation.compute() if isinstance(pixels, LazySolution) else self.image.adaptation
        return adaptation.stops if adaptation else 0.0

    def train_network(self, progress: Callable[[float], object] | None = None) -> ModelType:
        """Train a small network on the results of the marked and the done images. It needs the `deep` extra.

        That takes up to 30 seconds, on the GPU if PyTorch has one. The network sees shape and context, so on other
        images it is usually better than `model`. A predicted or relabelled result teaches by its own labels.

        Parameters
        ----------
        progress : callable, optional
            Called with the share that is done, in place of a progress bar. It may raise to stop the training.

        Returns
        -------
        Model
            It saves and predicts like any other, without PyTorch.
        """
        model: Any = self.model
        own = next(frames_of(self))
        examples = self._examples or (lambda: model.examples_in(own.image, own.labels_in))
        return model.with_network(examples, progress)

    def transient(self) -> Result[ModelType]:
        """This result if it is solved. Otherwise a copy, so that what is read from that is not kept here."""
        if "solution" in vars(self):
            return self
        return Result(self._solve, self.classes, lambda: self.model, self.counted, self._examples)

    @property
    def tiled(self) -> bool:
        """Whether the image is so large that parts of it are solved only when they are read."""
        return is_tiled(self.image.extent) and not self.lazy

    @property
    def has_preview(self) -> bool:
        """Whether reads that are not `exact` are answered at once. Otherwise they solve each tile that they touch."""
        pixels = self._pixels
        if pixels is not self.solution and self.tiled:
            return has_overview(pixels)
        inner = innermost(pixels)
        if isinstance(inner, SlicewiseSolution | FramesSolution):
            return False
        return not self.lazy and not (isinstance(inner, TiledSolution) and inner.overview is None)

    @property
    def lazy(self) -> bool:
        """Whether labels and probabilities are Dask arrays."""
        return self.frame(0).lazy if self.image.time is None else isinstance(self._pixels, LazySolution)

    @property
    def _pixels(self) -> Solution:
        """The solution before any object was split."""
        return getattr(self.solution, "pixels", self.solution)

    def labels_in(self, window: Window, step: int = 1, exact: bool | None = None) -> np.ndarray:
        """(slices, rows, cols) labels of every `step`th row and column of a window.

        A tiled result that has an overview answers from that, unless `exact`, which is the default at step 1.
        """
        return self.solution.labels_in(window, step, step == 1 if exact is None else exact)

    def probabilities_in(self, window: Window, step: int = 1, exact: bool | None = None) -> np.ndarray:
        """Like `labels_in`, with a plane for each of `classes`."""
        return self._by_class(self.solution.probabilities_in(window, step, step == 1 if exact is None else exact))

    def instances_in(self, window: Window, step: int = 1, exact: bool = True) -> np.ndarray:
        """Like `labels_in`, of the instances.

        Their numbers depend on the whole image. Unless `exact`, a tiled result solves only what the window needs:
        the objects are the same, but their numbers hold for this call alone.
        """
        return self._objects.instances_in(window, step, exact)

    def with_labels(self, labels: ArrayLike, instances: ArrayLike | None = None) -> Result[ModelType]:
        """This result with other labels, such as corrected ones, for its tables and files to use.

        Parameters
        ----------
        labels : array of int
            In the shape of `self.labels`: 0, or the value of one of `classes`.
        instances : array of int, optional
            Your own objects, in the same shape, with 0 for none. They are numbered 1..N in the order of your numbers,
            and each gets the counted class that most of it has. Without them, the objects follow the labels.
        """
        labels = np.asarray(labels)
        if labels.shape != self.image.pixel_shape:
            raise ValueError(f"The labels' shape is {labels.shape}, but the image's is {self.image.pixel_shape}.")
        values = [entry.value for entry in self.classes]
        if not np.isin(labels, [0, *values]).all():
            raise ValueError(f"Labels hold 0 or a class's value ({', '.join(map(str, values))}), and these do not.")
        if self.image.time is None:
            pairs = zip(frames_of(self), labels, by_frame(instances, self.image), strict=True)
            return Result.of_frames(self.image, [own.with_labels(*arrays) for own, *arrays in pairs])
        extent, counted = self.image.extent, tuple(entry.value for entry in self.counted)
        labels = labels.astype(np.uint8).reshape(extent)
        if instances is None and not counted:
            solution = RelabelledSolution(self.solution, labels)
        else:
            from .objects.counting import is_deep
            from .objects.given import following, own_objects
            from .objects.pins import check_numbering

            if instances is None:
                before, found = (np.asarray(own) for own in (self.solution.labels, self._objects.instances))
                numbers = following(labels, before, found, counted, is_deep(self.image))
            else:
                numbers = check_numbering(instances, self.image.pixel_shape, "instances", 0).reshape(extent)
                if self.image.is_time:  # each frame has its own objects
                    numbers = (numbers + (np.arange(len(numbers))[:, None, None] << 32)) * (numbers > 0)
                labels, numbers = own_objects(labels, numbers, counted)
            solution = NumberedSolution(self.solution, labels, numbers, self.object_width if counted else None)
            counted = counted or tuple(solution.instance_classes.tolist() or values)
        classes = tuple(entry for entry in self.classes if entry.value in counted)
        return Result(lambda: solution, self.classes, lambda: self.model, classes)

    def __reduce__(self) -> tuple[Any, ...]:
        """A result goes to another process, as from joblib or a `Pool`, with all that it would compute later."""
        if self.image.time is None:
            return Result.of_frames, (self.image, list(frames_of(self)))
        own = self.solution
        if not self.lazy:
            own = StoredSolution(own.image, own.marked, own.nearness, own.labels, own.probabilities)
            if self.counted:
                own = NumberedSolution(own, own.labels, self._objects.instances, self.object_width)
        return Result, (partial(_same, own), self.classes, partial(_same, self.model), self.counted)

    def _by_class(self, planes: np.ndarray) -> np.ndarray:
        return planes_by_class(planes, self.solution.marked, [entry.value for entry in self.classes])


def _same(value: Any) -> Any:
    return value

"""The controller: it holds images and settings, and turns each set of seeds into results."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from .classes import MAX_CLASSES, LabelClass, as_classes, numbered_classes
from .device import Device
from .image import Image
from .image.axes import AmbiguousAxesError
from .io.read import open_seeds
from .marks import Marks, NoMarksError, check_seeds
from .memo import Memo
from .methods import Settings
from .model import Model
from .normalisation import Normalisation
from .result import Result
from .scene import Prepared, Recipe
from .sources import Sources
from .timing import stage
from .training import Training

MEMORY_BUDGET = 600 * 2**20
"""The bytes of features and opened files that a `Segmenter` keeps. It changes speed, never a result."""


class Segmenter:
    """Prepares an image once, so that `segment` costs only what new seeds change.

    `image` is an array, a path, or a list of them, whose strokes then train together. The keywords are
    those of `Settings`.
    """

    def __init__(self, image: Any, **settings: Any) -> None:
        self._begin(image, Settings.of(**settings))
        self._prepare()

    def _begin(self, image: Any, settings: Settings) -> None:
        self._many = isinstance(image, list | tuple)
        self._sources = list(image) if self._many else [image]
        if not self._sources:
            raise ValueError("The list of images is empty.")
        self.settings = settings
        self._memo, self._device = Memo(MEMORY_BUDGET), Device(settings.device)
        self._opener = Sources(self._sources, settings.reading(), self._memo)
        self._normalisation: tuple[int, Normalisation] | None = None
        self._prepared: dict[int, Prepared] = {}

    def _prepare(self) -> None:
        if not self._many:
            try:
                self._fit([0])
            except AmbiguousAxesError:
                return  # the seeds will settle them
            overview = self._prepared_image(0).overview
            self._device.run(lambda: overview.survey(self.settings.stages().prior))

    @property
    def device(self) -> str:
        """Where the work runs now: "cpu" or "cuda"."""
        return self._device.name

    @property
    def notice(self) -> str | None:
        """Why `device="auto"` has left the GPU, if it has."""
        return self._device.notice

    def image(self, index: int = 0) -> Image:
        return self._opener.image(index)

    def prepared(self, index: int = 0) -> Prepared:
        """An image's features and edges, for looking at."""
        if self._normalisation is None:
            self._fit([index])
        return self._prepared_image(index)

    def configure(self, **changes: Any) -> None:
        """Change settings, keeping what still holds. If one is refused, all stay as they were."""
        settings, before = Settings.of(**self.settings.keywords() | changes), dict(vars(self))
        old, new = self.settings.stages(), settings.stages()
        try:
            if any(
                not np.array_equal(value, getattr(settings, name)) for name, value in self.settings.reading().items()
            ):
                self._begin(self._sources if self._many else self._sources[0], settings)
            elif settings.device != self.settings.device:
                self._device, self._prepared = Device(settings.device), {}
            elif (old.features, old.edges) != (new.features, new.edges):
                self._prepared = {}
            self.settings = settings
            self._prepare()
        except Exception:
            vars(self).update(before)
            raise
        if self._device is not before["_device"]:
            before["_device"].close()

    def close(self) -> None:
        """Free what was prepared. It is prepared again if needed."""
        self._memo.clear()
        self._device.close()

    def segment(self, seeds: Any) -> Any:
        """The `Result` for `seeds`: whole numbers over the image's pixels, 0 where unmarked, or a path to them.

        A list of images takes a list of seeds, with `None` for an unmarked image, and gives a list of results,
        each solved when it is first read.
        """
        if self._many and not (isinstance(seeds, list | tuple) and len(seeds) == len(self._sources)):
            raise ValueError(f"{len(self._sources)} images need a list of as many seeds; use None for no strokes.")
        with stage("marks"):
            strokes = self._strokes(seeds if self._many else [seeds])
        settings, stages = self.settings, self.settings.stages()
        training = Training(strokes, stages, settings.smoothness, settings.reach)
        classes, recipe = self._classes(training.marked), next(iter(strokes)).recipe

        def model() -> Model:
            return Model(classes, recipe, training.rule, stages.prior.alone * settings.smoothness)

        if self._many:
            images = map(self._prepared_image, range(len(self._sources)))
            return [Result(partial(training.solution, prepared), classes, model) for prepared in images]
        solution = training.solution(self._prepared_image(0))
        return Result(lambda: solution, classes, model)

    def _strokes(self, seeds: Any) -> dict[Prepared, Marks]:
        """Each image's marks on pixels with data, if it has any."""
        marked = {}
        for index, own in enumerate(seeds):
            if own is not None:
                own, before = open_seeds(own), self._opener.known(index)
                outline = self._opener.outline(index, np.shape(own))
                if outline.seeds_shape != (before and before.seeds_shape):  # the image may now read otherwise
                    self._prepared.pop(index, None)
                    if self._normalisation and self._normalisation[0] == index:
                        self._normalisation = None
                if marks := Marks.of(check_seeds(own, outline.pixel_shape)):
                    marked[index] = marks
        if not marked:
            raise NoMarksError("Nothing is marked yet: paint a stroke, or set some seeds to 1, 2, ... (0 is unmarked).")
        self._fit(list(marked))
        strokes = {}
        for index, marks in marked.items():
            prepared = self._prepared_image(index)
            if marks := prepared.with_data(marks):
                strokes[prepared] = marks
        if not strokes:
            raise NoMarksError("Every mark lies where the image has no data: mark some pixels that have.")
        return strokes

    def _fit(self, marked: list[int]) -> None:
        """Take the normalisation from the first marked image; a grey one gives way to one in colour."""
        first = max(marked, key=lambda index: self._opener.outline(index).channels)
        if self._normalisation is None or self._normalisation[0] != first:
            with stage("normalise"):
                self._normalisation, self._prepared = (first, Normalisation.fit(self.image(first))), {}

    def _prepared_image(self, index: int) -> Prepared:
        if index not in self._prepared:
            assert self._normalisation
            normalisation, stages = self._normalisation[1], self.settings.stages()
            load = partial(self._opener.conformed, index, self._opener.known(index), normalisation)
            recipe = Recipe(normalisation, tuple(map(self._fitted, stages.features)), stages.edges)
            self._prepared[index] = Prepared(load, recipe, self._memo, self._device)
        return self._prepared[index]

    def _fitted(self, feature: Any) -> Any:
        """A feature with no fixed range takes one from the image that gave the normalisation."""
        if not hasattr(feature, "fitted"):
            return feature
        assert self._normalisation
        first, normalisation = self._normalisation

        def fit() -> Any:
            return feature.fitted(self.image(first), normalisation, self._device.xp)

        return self._memo.get((feature, normalisation, self._device.name), lambda: self._device.run(fit))

    def _classes(self, marked: np.ndarray) -> tuple[LabelClass, ...]:
        if self.settings.classes is None:
            if len(marked) > MAX_CLASSES:
                raise ValueError(
                    f"The seeds hold {len(marked)} different values; jupyseg takes up to {MAX_CLASSES} classes. "
                    "If they were resized, smoothed or saved as JPEG, use the original."
                )
            return numbered_classes(marked)
        classes = as_classes(self.settings.classes)
        if unknown := sorted(set(marked.tolist()) - {entry.value for entry in classes}):
            declared = {entry.value: entry.name for entry in classes}
            raise ValueError(f"The seeds hold {unknown}, but the classes are {declared}. Name each value in classes=.")
        return classes


def segment(image: Any, seeds: Any, **settings: Any) -> Any:
    """Give every pixel of `image` one of the classes marked in `seeds`: see `Segmenter`."""
    segmenter = Segmenter(image if isinstance(image, list | tuple) else [image], **settings)
    if isinstance(image, list | tuple):
        return segmenter.segment(seeds)
    (result,) = segmenter.segment([seeds])
    if not result.image.lazy:
        # Done now, so that the caller may change the array, and so that a result holds no features.
        _ = result.labels, result.model
        segmenter.close()
    return result


def warm_up(device: str = "cpu") -> None:
    """Compile the default pipeline's inner loops, or load them from the cache."""
    seeds = np.zeros((48, 48), np.uint8)
    seeds[0], seeds[-1] = 1, 2
    segment(np.arange(48.0 * 48).reshape(48, 48), seeds, device=device)

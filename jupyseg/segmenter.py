"""The controller: it holds images and settings, and turns each set of seeds into results."""

from __future__ import annotations

import os
from functools import partial
from math import prod
from typing import Any

import numpy as np

from .classes import MAX_CLASSES, LabelClass, as_classes, numbered_classes
from .device import Device
from .image import Image
from .io.read import open_image, open_seeds
from .marks import Marks, NoMarksError, check_seeds
from .memo import Memo
from .methods import Settings
from .model import Model
from .normalisation import Normalisation
from .result import Result
from .scene import Prepared, Recipe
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
        self._opener = _Opener(self._sources, settings, self._memo)
        self._normalisation: tuple[int, Normalisation] | None = None
        self._prepared: dict[int, Prepared] = {}

    def _prepare(self) -> None:
        if not self._many:
            self._fit([0])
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
        return self._opener.open(index)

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
                own = open_seeds(own)
                if marks := Marks.of(check_seeds(own, self._opener.outline(index, np.shape(own))[0])):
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
        first = max(marked, key=lambda index: self._opener.outline(index)[1])
        if self._normalisation is None or self._normalisation[0] != first:
            with stage("normalise"):
                self._normalisation, self._prepared = (first, Normalisation.fit(self.image(first))), {}

    def _prepared_image(self, index: int) -> Prepared:
        if index not in self._prepared:
            assert self._normalisation
            normalisation, stages = self._normalisation[1], self.settings.stages()
            load = partial(self._opener.conformed, index, normalisation)
            recipe = Recipe(normalisation, tuple(map(self._fitted, stages.features)), stages.edges)
            self._prepared[index] = Prepared(load, recipe, self._memo, self._device)
        return self._prepared[index]

    def _fitted(self, feature: Any) -> Any:
        """A feature with no fixed range takes one from the image that gave the normalisation."""
        if not hasattr(feature, "fitted"):
            return feature
        assert self._normalisation
        first, normalisation = self._normalisation
        return self._memo.get((feature, normalisation), lambda: feature.fitted(self.image(first), normalisation))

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


class _Opener:
    """Opens each source when it is needed. Files are kept within the memory budget, their shapes for good."""

    def __init__(self, sources: list[Any], settings: Settings, memo: Memo) -> None:
        self._sources, self._reading, self._memo = sources, settings.reading(), memo
        self._seeds_shapes: dict[int, Any] = {}
        self._outlines: dict[int, tuple[tuple[int, ...], int]] = {}

    def open(self, index: int) -> Image:
        source, seeds_shape = self._sources[index], self._seeds_shapes.get(index)

        def size(image: Image) -> int:
            loaded = isinstance(source, str | os.PathLike) and not image.lazy
            return prod(image.shape) * image.dtype.itemsize if loaded else 0

        return self._memo.get(index, lambda: open_image(source, seeds_shape=seeds_shape, **self._reading), size)

    def outline(self, index: int, seeds_shape: Any = None) -> tuple[tuple[int, ...], int]:
        """An image's pixel shape and channel count. The first seeds may settle its axes."""
        if index not in self._outlines:
            self._seeds_shapes.setdefault(index, seeds_shape)
            image = self.open(index)
            self._outlines[index] = image.pixel_shape, image.channels
        return self._outlines[index]

    def conformed(self, index: int, normalisation: Normalisation) -> Image:
        return normalisation.conform(self.open(index))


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

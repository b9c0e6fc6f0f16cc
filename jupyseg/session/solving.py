"""From a gallery's seeds to a result for each image, so that an image that cannot be used costs only its own."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from ..core.window import Window
from ..model import Model
from ..project.raster import Raster
from ..result import Result
from ..segmenter import Segmenter
from .errors import IMAGE_ERRORS
from .gallery import Gallery
from .inputs import SegmentationInputs
from .results import deferred
from .segmenters import Segmenters

Labels = Callable[[Window], np.ndarray]
Kind = tuple[str, int]
"""An image's dtype and number of channels. Images of one kind can always train together."""


class SeedsSolver:
    """`left_out` has the error of each marked image that the last call could not use, by index."""

    def __init__(self, gallery: Gallery, segmenters: Segmenters) -> None:
        self._gallery, self._segmenters = gallery, segmenters
        self.left_out: dict[int, BaseException] = {}
        # Each image's seeds and pins stay here between calls, so that a stroke rewrites only its own tiles.
        self._arrays: dict[tuple[int, str], tuple[Raster, np.ndarray]] = {}
        self._done: dict[int, tuple[Raster, Labels]] = {}
        # The settings and the marked images with which training together last failed.
        self._apart: tuple[object, dict[int, Kind]] = (None, {})

    def results(self, segmenter: Segmenter, inputs: SegmentationInputs) -> list[Result[Model]]:
        """A result for each image. Those of a list are solved when they are read, and raise only then."""
        gallery, seeds = self._gallery, self._usable_seeds(inputs)
        pins: list[np.ndarray | None] = [None] * len(gallery)
        for (index, shape), raster in inputs.pins.items():
            with suppress(*IMAGE_ERRORS):  # the image has no result either
                pins[index] = self._array(index, raster) if shape == gallery.shape(index) else None
        if not gallery.many:
            return [segmenter.segment(seeds[0] if seeds else np.zeros(gallery.shape(0), np.uint8), pins[0])]
        (keywords, kinds), done = self._apart, self._done_labels(inputs)
        if keywords is not inputs.keywords or kinds.keys() != seeds.keys():
            try:
                return segmenter.segment([seeds.get(index) for index in range(len(gallery))], pins, done)
            except ValueError:
                kinds = {index: self._kind(index) for index in seeds}
                if len(set(kinds.values())) < 2:
                    raise
                self._apart = inputs.keywords, kinds
        return self._results_by_kind(seeds, pins, done, kinds, inputs)

    def _usable_seeds(self, inputs: SegmentationInputs) -> dict[int, np.ndarray]:
        seeds, left_out = {}, {}
        for (index, shape), raster in inputs.seeds.items():
            try:
                if self._gallery.many:  # a single image's pixels are held
                    self._gallery.check(index)
                if shape == self._gallery.shape(index):
                    seeds[index] = self._array(index, raster)
            except IMAGE_ERRORS as error:
                left_out[index] = error
        self.left_out = dict(left_out)
        if left_out and not seeds:
            raise next(iter(left_out.values()))
        return seeds

    def _done_labels(self, inputs: SegmentationInputs) -> dict[int, Labels]:
        """For each done image, a function that reads its labels. An unchanged one is reused, so that caches hold."""
        held, self._done = self._done, {}
        for (index, shape), raster in inputs.done.items():
            with suppress(*IMAGE_ERRORS):  # it keeps its labels, but cannot teach
                self._gallery.check(index)
                if shape == self._gallery.shape(index):
                    self._done[index] = (
                        held[index] if index in held and held[index][0] == raster else (raster, raster.read)
                    )
        return {index: read for index, (_, read) in self._done.items()}

    def _array(self, index: int, raster: Raster) -> np.ndarray:
        key, shape = (index, raster.dtype), raster.shape
        held, array = self._arrays.get(key) or (Raster(shape), np.zeros(shape, raster.dtype))
        raster.update(array, held)
        self._arrays[key] = raster, array
        return array

    def _results_by_kind(
        self,
        seeds: dict[int, np.ndarray],
        pins: list[np.ndarray | None],
        done: dict[int, Labels],
        kinds: dict[int, Kind],
        inputs: SegmentationInputs,
    ) -> list[Result[Model]]:
        """Train each kind of image on its own marks, as with 8-bit and 16-bit files in one folder."""
        indices = range(len(self._gallery))
        by_kind = {
            kind: self._segmenters.extra(kind).segment(
                [seeds[i] if kinds.get(i) == kind else None for i in indices],
                pins,
                {index: labels for index, labels in done.items() if self._kind(index) == kind},
            )
            for kind in sorted(set(kinds.values()))
        }

        def first_that_suits(index: int, choices: Sequence[tuple[Kind, Result[Model]]]) -> Result[Model]:
            own = self._kind(index)
            *earlier, last = (result for _, result in sorted(choices, key=lambda choice: choice[0] != own))
            for result in earlier:
                with suppress(ValueError):
                    _ = result.solution
                    return result
            return last

        choices = ([(kind, results[index]) for kind, results in by_kind.items()] for index in indices)
        return [
            deferred(partial(first_that_suits, i, own), inputs.keywords["classes"], inputs.counted)
            for i, own in enumerate(choices)
        ]

    def _kind(self, index: int) -> Kind:
        image = self._gallery.image(index)
        return image.dtype.name, image.channels

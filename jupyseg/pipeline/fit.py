"""One set of marks, on one image or several, and the classifiers that they train."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..backend.device import Device
from ..classifiers.base import Classifier, Samples
from ..core.cache import cached_property
from ..core.marks import Marks, class_numbers
from ..core.timing import stage
from ..image.view import View
from ..priors.base import ImageMarks, Lesson
from .crops import Place, choose_places
from .objective import FittedStages
from .sampling import MarkSampler
from .stages import Stages


class Fit:
    """`marks` holds every image that has any. Each step is taken when it is first needed."""

    def __init__(self, marks: dict[MarkSampler, Marks], stages: Stages) -> None:
        self.marks, self.stages = marks, stages
        self._counts = np.array([own.counts() for own in marks.values()])
        self.marked = np.flatnonzero(self._counts.any(axis=0)).astype(np.uint8)

    def through(self, view_of: Callable[[MarkSampler], View]) -> Fit:
        """The fit of the same marks on a view of each image."""
        views = {image: view_of(image) for image in self.marks}
        parts = {image.part(view): view.marks(self.marks[image]) for image, view in views.items()}
        return self if parts.keys() == self.marks.keys() else Fit(parts, self.stages)

    def on(self, image: MarkSampler) -> ImageMarks:
        """One image's marks, which may be none."""
        if image not in self.marks:
            return ImageMarks(Marks.none(image.prepared.whole.stop), self.marked, np.zeros(len(self.marked)))
        if len(self.marks) == 1:
            return ImageMarks(self.marks[image], self.marked, np.ones(len(self.marked)))
        counts = self._counts[:, self.marked]
        # Beside the image where a class has most marks, a few are only a correction, and half are as good.
        shares = np.interp(counts[list(self.marks).index(image)] / counts.max(axis=0), (0.15, 0.5), (0, 1))
        return ImageMarks(self.marks[image], self.marked, shares)

    @cached_property
    def samples(self) -> Samples:
        """The features of some of the marks."""
        return Samples.joined(self._samples_by_image)

    @cached_property
    def fitted(self) -> FittedStages:
        """The classifier that the marks alone train."""
        return self.trained_on(self.samples, self.stages.classifier)

    @cached_property
    def places(self) -> list[Place]:
        return choose_places(
            {image: own for image, own in self.marks.items() if self.on(image).shares.any()}, self.marked
        )

    @cached_property
    def main_samples(self) -> Samples:
        """The `samples` without corrections, which are the few marks of a class on an image that is not its main one.

        A prior goes by these: by its marks alone, a speck on another image is like the rim of every object.
        """
        if len(self.marks) == 1:
            return self.samples
        pairs = zip(self.marks, self._samples_by_image, strict=True)
        main = np.concatenate([self.on(image).shares[own.labels] > 0 for image, own in pairs])
        return self.samples if main.all() else self.samples.only(main)

    @cached_property
    def main_fitted(self) -> FittedStages:
        samples = self.main_samples
        return self.fitted if samples is self.samples else self.trained_on(samples, self.stages.classifier)

    @cached_property
    def lesson(self) -> Lesson:
        crops = self._device.run(lambda: [place.crop() for place in self.places])
        drawn = [place.drawn(self.marks[place.image], self.marked) for place in self.places]
        return Lesson(
            crops, drawn, self.main_samples, self.main_fitted.trained, self._counts[:, self.marked].sum(axis=0)
        )

    @property
    def _device(self) -> Device:
        return next(iter(self.marks)).prepared.device

    @cached_property
    def _samples_by_image(self) -> list[Samples]:
        with stage("sample"):
            return self._device.run(self._samples)

    def _samples(self) -> list[Samples]:
        # Many images share a few images' worth of samples, so that a stroke costs the same all day.
        most = max(32, self.stages.classifier.samples * 4 // max(4, len(self.marks)))
        parts = []
        for number, (image, marks) in enumerate(self.marks.items()):
            chosen = marks.sample(most)
            keys = chosen.keys() ^ np.uint32(number * 0x9E3779B9 % 2**32)
            parts.append(Samples(image.features_at(chosen), class_numbers(chosen.values, self.marked), keys))
        return parts

    def trained_on(self, samples: Samples, classifier: Classifier) -> FittedStages:
        return self.stages.trained_on(samples, self.marked, classifier)

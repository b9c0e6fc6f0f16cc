"""One set of marks, on one image or several: the classifier that they train, and each image's solution."""

from __future__ import annotations

import numpy as np

from ..backend.arrays import Array
from ..backend.pool import side_by_side
from ..classifiers.base import Samples
from ..classifiers.forest import Forest
from ..core.cache import cached_property
from ..core.marks import Marks, class_numbers
from ..core.timing import stage
from ..costs.data import PriorCosts
from ..priors.base import Cues, ImageMarks, Votes
from .objective import FittedStages, Objective
from .predict import Predictor
from .sampling import MarkSampler
from .solution import Solution, TiledSolution, WholeSolution
from .stages import Stages

_DETAIL = 0.25  # the share of a class's contrast that an overview may lose


class Fit:
    """`marks` holds every image that has any. Each step is taken when it is first needed."""

    def __init__(self, marks: dict[MarkSampler, Marks], stages: Stages, smoothness: float, reach: str) -> None:
        self._marks, self._stages, self._smoothness, self._reach = marks, stages, smoothness, reach
        self._counts = np.array([own.counts() for own in marks.values()])
        self.marked = np.flatnonzero(self._counts.any(axis=0)).astype(np.uint8)

    @cached_property
    def fitted(self) -> FittedStages:
        classifier = self._stages.classifier if len(self.marked) > 1 else Forest(trees=1)
        with stage("sample"):
            samples = next(iter(self._marks)).prepared.device.run(lambda: self._samples(classifier.samples))
        with stage("train"):
            count, scales = len(samples.features), self._stages.scales
            groups = (samples._replace(features=samples.features[count * n // scales :]) for n in range(scales))
            first, *finer = map(classifier.train, groups)
            return FittedStages(self.marked, first, self._stages.term, self._stages.solver, tuple(finer))

    @property
    def predictor(self) -> Predictor:
        """What these marks teach about other images."""
        preprocessing = next(iter(self._marks)).prepared.preprocessing
        return Predictor(preprocessing, self.fitted, self._stages.prior.alone * self._smoothness)

    def solution(self, image: MarkSampler) -> Solution:
        return image.prepared.device.run(lambda: self._tiled(image) if image.prepared.tiled else self._whole(image))

    def _samples(self, most: int) -> Samples:
        # Many images share a few images' worth of samples, so that a stroke costs the same all day.
        most = max(32, most * 4 // max(4, len(self._marks)))
        parts = []
        for number, (image, marks) in enumerate(self._marks.items()):
            chosen = marks.sample(most)
            keys = chosen.keys() ^ np.uint32(number * 0x9E3779B9 % 2**32)
            parts.append((image.features_at(chosen), class_numbers(chosen.values, self.marked), keys))
        return Samples(*(np.ascontiguousarray(np.concatenate(part, axis=-1)) for part in zip(*parts, strict=True)))

    def _tiled(self, image: MarkSampler) -> TiledSolution:
        prepared, marks, reach = image.prepared, self._marks_on(image), self._reach
        if reach == "auto" and len(marks) and _overview_loses_detail(image, marks.sample(300)):
            reach = "everywhere"
        small = {other.overview: own.shrunk(other.prepared.factor) for other, own in self._marks.items()}
        coarse = Fit(small, self._stages, self._smoothness, reach)._whole(image.overview)

        def objective() -> Objective:
            prior = coarse.objective.prior
            if prior.nearness and len(coarse.marked) == len(self.marked):
                prior = prior.leaning_to(prepared.xp.asarray(coarse.labels), self.marked, prepared.factor)
            else:
                prior = PriorCosts.neutral(len(self.marked), prior.smoothness)
            return Objective(self.fitted, prior, marks, self._smoothness)

        return TiledSolution(prepared, self.marked, objective, coarse)

    def _whole(self, image: MarkSampler) -> WholeSolution:
        prepared, prior = image.prepared, self._stages.prior
        marks = ImageMarks(self._marks_on(image), self.marked, self._shares(image))
        if self._reach == "everywhere" or np.count_nonzero(marks.shares) < 2:
            tile = prepared.tile(prepared.whole)
            votes, costs = self.fitted.votes(tile), PriorCosts.neutral(len(self.marked), prior.alone)
        else:
            grid, tile = prepared.for_prior(prior), prepared.tile(prepared.whole)

            def by_appearance() -> tuple[Array, Cues]:
                votes = self.fitted.votes(tile)
                return votes, prior.cues_from_votes(grid, marks, Votes(votes, self.fitted.trained.total))

            with stage("prior"):
                answer, placed = side_by_side(by_appearance, lambda: prior.cues_from_marks(grid, marks))
                votes, seen = answer
                costs = prior.costs(grid, marks, placed | seen, self._reach)
        objective = Objective(self.fitted, costs, marks.marks, self._smoothness)
        return WholeSolution(prepared.image, tile, votes, objective, prepared.device)

    def _marks_on(self, image: MarkSampler) -> Marks:
        return self._marks.get(image) or Marks.none(image.prepared.whole.stop)

    def _shares(self, image: MarkSampler) -> np.ndarray:
        """See `ImageMarks.shares`."""
        if image not in self._marks:
            return np.zeros(len(self.marked))
        counts = self._counts[:, self.marked]
        # Beside the image where a class has most marks, a few are only a correction, and half are as good.
        return np.interp(counts[list(self._marks).index(image)] / counts.max(axis=0), (0.15, 0.5), (0, 1))


def _overview_loses_detail(image: MarkSampler, marks: Marks) -> bool:
    """Whether some class was marked on structures too fine for the overview, which then cannot guide."""
    prepared, full = image.prepared, image.values_at(marks)
    small = prepared.overview.image.data.reshape(len(full), -1)[:, marks.on_grid(prepared.factor).positions]
    classes = [marks.values == value for value in np.unique(marks.values)]
    means = np.array([full[:, own].mean(axis=1) for own in classes])
    for mean, own in zip(means, classes, strict=True):
        lost = full[:, own] - small[:, own]
        # Texture and noise are lost too, but they average out: take three standard errors off.
        bias = np.linalg.norm(lost.mean(axis=1)) - 3 * np.linalg.norm(lost.std(axis=1)) / np.sqrt(own.sum())
        if bias > _DETAIL * max(np.linalg.norm(means - mean, axis=1).max(), 0.1):
            return True
    return False

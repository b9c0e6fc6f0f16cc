"""One set of strokes, on one image or several: the classifier that they train, and each image's solution."""

from __future__ import annotations

from functools import cache

import numpy as np

from .classifiers import Forest, Samples
from .costs.data import Guide
from .costs.prior import Strokes
from .marks import Marks, class_numbers
from .memo import once
from .methods import Stages
from .scene import Prepared
from .solution import Problem, Rule, Solution, TiledSolution, WholeSolution
from .timing import stage

_DETAIL = 0.25  # the share of a class's contrast that an overview may lose


class Training:
    """`strokes` holds every image that has marks. Each step is taken when first needed."""

    def __init__(self, strokes: dict[Prepared, Marks], stages: Stages, smoothness: float, reach: str) -> None:
        self._strokes, self._stages, self._smoothness, self._reach = strokes, stages, smoothness, reach
        self._counts = np.array([marks.counts() for marks in strokes.values()])
        self.marked = np.flatnonzero(self._counts.any(axis=0)).astype(np.uint8)

    @once
    def rule(self) -> Rule:
        classifier = self._stages.classifier if len(self.marked) > 1 else Forest(trees=1)
        with stage("sample"):
            samples = next(iter(self._strokes)).device.run(lambda: self._samples(classifier.samples))
        with stage("train"):
            count, scales = len(samples.features), self._stages.scales
            groups = (samples._replace(features=samples.features[count * n // scales :]) for n in range(scales))
            first, *finer = map(classifier.train, groups)
            return Rule(self.marked, first, self._stages.term, self._stages.solver, tuple(finer))

    def _samples(self, most: int) -> Samples:
        # Many images share a few images' worth of samples, so that a stroke costs the same all day.
        most = max(32, most * 4 // max(4, len(self._strokes)))
        parts = []
        for number, (prepared, marks) in enumerate(self._strokes.items()):
            chosen = marks.sample(most)
            keys = chosen.keys() ^ np.uint32(number * 0x9E3779B9 % 2**32)
            parts.append((prepared.features_at(chosen), class_numbers(chosen.values, self.marked), keys))
        return Samples(*(np.ascontiguousarray(np.concatenate(part, axis=-1)) for part in zip(*parts, strict=True)))

    def solution(self, prepared: Prepared) -> Solution:
        return prepared.device.run(lambda: self._solution(prepared))

    def _solution(self, prepared: Prepared) -> Solution:
        if not prepared.tiled:
            return self._whole(prepared)
        marks, reach = self._marks(prepared), self._reach
        if reach == "auto" and len(marks) and _overview_loses_detail(prepared, marks.sample(300)):
            reach = "everywhere"
        small = {image.overview: own.shrunk(image.factor) for image, own in self._strokes.items()}
        coarse = Training(small, self._stages, self._smoothness, reach)._whole(prepared.overview)

        def problem() -> Problem:
            guide = coarse.problem.guide
            if guide.nearness and len(coarse.marked) == len(self.marked):
                guide = guide.leaning_to(prepared.xp.asarray(coarse.labels), self.marked, prepared.factor)
            else:
                guide = Guide.neutral(len(self.marked), guide.smoothness)
            return Problem(self.rule, guide, marks, self._smoothness)

        return TiledSolution(prepared, self.marked, problem, coarse)

    def _whole(self, prepared: Prepared) -> WholeSolution:
        marks = self._marks(prepared)
        prior, guided = self._stages.prior, len(marks) > 0 and len(self.marked) > 1
        survey = prepared.survey(prior) if guided else None
        scene = prepared.scene(prepared.whole)
        votes = cache(lambda: (self.rule.votes(scene), self.rule.trained.total))
        guide = Guide.neutral(len(self.marked), prior.alone)
        if guided:
            counts = self._counts[:, self.marked]
            # Beside the image where a class has most marks, a few are only a correction, and half are as good.
            shares = np.interp(counts[list(self._strokes).index(prepared)] / counts.max(axis=0), (0.15, 0.5), (0, 1))
            with stage("prior"):
                guide = prior.guide(survey, Strokes(marks, self.marked, shares, votes), self._reach)
        problem = Problem(self.rule, guide, marks, self._smoothness)
        return WholeSolution(prepared.image, scene, votes()[0], problem, prepared.device)

    def _marks(self, prepared: Prepared) -> Marks:
        return self._strokes.get(prepared) or Marks.none(prepared.whole.stop)


def _overview_loses_detail(prepared: Prepared, marks: Marks) -> bool:
    """Whether some class was marked on structures too fine for the overview, which then cannot guide."""
    full = prepared.values_at(marks)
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

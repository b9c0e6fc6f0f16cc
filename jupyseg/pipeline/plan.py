"""How an image is solved, which the marks decide and its size does not.

A prior looks at the neighbourhood of the marks, reduced if that is large. If it sees a field of many instances, a
self-trained classifier labels the whole image by appearance. If it sees a scene, the neighbourhood grows until one
class surrounds all others; that class gets the rest of the image.
"""

from __future__ import annotations

from itertools import product

import numpy as np

from ..backend.arrays import Array
from ..backend.pool import side_by_side
from ..core.cache import cached_property
from ..core.marks import Marks
from ..core.tiling import neighbourhoods
from ..core.timing import stage
from ..core.window import Window, triple
from ..image.view import View
from ..priors.base import Cues, Votes
from .fit import Fit
from .frame import framed
from .objective import Objective
from .predict import Predictor
from .sampling import MarkSampler
from .scale import field_factor, loses_detail
from .solution import Overview, Solution, WholeSolution, solved
from .stages import Stages


class Plan:
    """`marks` are each marked image's, in the pixels of the image itself."""

    def __init__(self, marks: dict[MarkSampler, Marks], stages: Stages, smoothness: float, reach: str) -> None:
        self._marks, self._smoothness, self._reach = marks, smoothness, reach
        self._fit = Fit({image: image.prepared.view.marks(own) for image, own in marks.items()}, stages)
        self.marked = np.flatnonzero(sum(own.counts() for own in marks.values())).astype(np.uint8)

    @property
    def predictor(self) -> Predictor:
        """What these marks teach about other images."""
        fitted, prior = self._field.self_trained
        prepared = next(iter(self._field.marks)).prepared
        offsets, scale = prior.planes[:-1].ravel(), 1 / prepared.view.factor[1]
        return Predictor(prepared.preprocessing, fitted, prior.smoothness * self._smoothness, offsets, scale)

    def solution(self, image: MarkSampler) -> Solution:
        prepared = image.prepared
        solution, view, outside = prepared.device.run(lambda: self._scene(image) or self._by_appearance(image))
        marks = self._marks.get(image) or Marks.none(prepared.image.extent)
        return framed(solution, prepared.image, view, marks, outside)

    def _scene(self, image: MarkSampler) -> tuple[Solution, View, int] | None:
        """A solution near the marks, the view that it covers, and the class around that; None for a field."""
        prepared, marks = image.prepared, self._fit.on(image)
        if self._reach == "everywhere" or not self._fit.stages.prior.spatial or np.count_nonzero(marks.shares) < 2:
            return None
        for window in neighbourhoods(marks.marks.box(), prepared.whole.stop):
            if (coarse := self._overview(image, window)) is None:
                break
            if (outside := _class_around(coarse.labels, window, prepared.whole)) is not None:
                return self._refined(image, window, coarse), prepared.view.part(View(window)), outside
        return None

    def _overview(self, image: MarkSampler, window: Window) -> WholeSolution | None:
        """The solution of a window at a size that the prior can look at; None if it shows a field."""
        view, free = image.prepared.overview_of(window, len(self.marked)), self._reach == "auto"
        if free and view.reduced and loses_detail(image, view, self._fit.marks[image]):
            return None
        fit, small = self._through(image, view), image.part(view)
        prepared, prior, marks = small.prepared, fit.stages.prior, fit.on(small)
        if np.count_nonzero(marks.shares) < 2 or len(fit.marked) < len(self._fit.marked):
            return None  # a class's few marks were lost in the reduction
        grid, tile = prepared.for_prior(prior), prepared.tile(prepared.whole)

        def by_votes() -> tuple[Array, Cues]:
            votes = fit.fitted.votes(tile)
            return votes, prior.cues_from_votes(grid, marks, Votes(votes, fit.fitted.trained.total))

        with stage("prior"):
            answer, cues = side_by_side(by_votes, lambda: prior.cues_from_marks(grid, marks))
            votes, cues = answer[0], cues | answer[1]
            if free and prior.is_field(grid, marks, cues):
                return None
            costs = prior.costs(grid, marks, cues, self._reach)
        return WholeSolution(prepared, tile, votes, Objective(fit.fitted, costs, marks.marks, self._smoothness))

    def _refined(self, image: MarkSampler, window: Window, coarse: WholeSolution) -> Solution:
        """The solution of a window's own pixels, which leans to that of its overview."""
        view, part = image.prepared.overview_of(window, len(self.marked)), image.part(View(window))
        if not view.reduced:
            return coarse
        fit, factor = self._through(image, View(window)), triple(map(int, view.factor))

        def objective() -> Objective:
            prior = coarse.objective.prior.leaning_to(part.prepared.xp.asarray(coarse.labels), fit.marked, factor)
            return Objective(fit.fitted, prior, fit.marks[part], self._smoothness)

        return solved(part.prepared, fit.marked, objective, Overview(coarse, factor))

    def _by_appearance(self, image: MarkSampler) -> tuple[Solution, View, int]:
        fit, part = self._field, image.part(View(image.prepared.whole, (1, self._field_factor, self._field_factor)))

        def objective() -> Objective:
            local = fit.stages.prior.spatial and len(fit.marked) > 1
            return Objective(*fit.self_trained, fit.on(part).marks, self._smoothness, local)

        return solved(part.prepared, fit.marked, objective), part.prepared.view, 0

    @cached_property
    def _field(self) -> Fit:
        return self._fit.through(lambda image: View(image.prepared.whole, (1, self._field_factor, self._field_factor)))

    @cached_property
    def _field_factor(self) -> int:
        device = next(iter(self._marks)).prepared.device
        return device.run(lambda: field_factor(self._fit)) if self._fit.stages.prior.spatial else 1

    def _through(self, image: MarkSampler, view: View) -> Fit:
        """The fit on a view of one image, and on all the others at the same scale."""
        return self._fit.through(lambda other: view if other is image else View(other.prepared.whole, view.factor))


def _class_around(labels: np.ndarray, window: Window, whole: Window) -> int | None:
    """The one class on those sides of a window beyond which the image goes on; 0 if there is no such side."""
    sides = product((1, 2), (0, 1))
    edges = [labels.take(-side, axis).ravel() for axis, side in sides if window[side][axis] != whole[side][axis]]
    if not edges:
        return 0
    found = np.setdiff1d(np.concatenate(edges), [0])
    return int(found[0]) if len(found) == 1 else None

"""How an image is solved, which the marks decide and its size does not.

A prior looks at the neighbourhood of the marks, reduced if that is large. If it sees a field of many instances, a
self-trained classifier labels the whole image by appearance. If it sees a scene, the neighbourhood grows until one
class surrounds all others; that class gets the rest of the image.
"""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np

from ..backend.arrays import Array
from ..backend.pool import side_by_side
from ..core.cache import cached_property
from ..core.marks import Marks
from ..core.tiling import neighbourhoods, overview_factor
from ..core.timing import stage
from ..core.window import Window, triple
from ..image.view import View
from ..priors.base import Cues, Votes
from .fit import Fit
from .frame import framed
from .objective import Objective
from .predict import Predictor
from .sampling import MarkSampler
from .solution import Overview, Solution, WholeSolution, solved
from .stages import Stages

_DETAIL = 0.25  # the share of a class's contrast that an overview may lose
_WIDTH = 48  # a field is reduced as long as its structures stay this many pixels wide


class _Look(NamedTuple):
    """What the prior made of one neighbourhood."""

    solution: WholeSolution | None
    """Of the overview, unless it shows a field."""
    width: float = 0
    """About how many pixels wide the field's structures are."""


class Plan:
    """`marks` are each marked image's, in the pixels of the image itself."""

    def __init__(self, marks: dict[MarkSampler, Marks], stages: Stages, smoothness: float, reach: str) -> None:
        self._marks, self._smoothness, self._reach = marks, smoothness, reach
        self._fit = Fit({image: image.prepared.view.marks(own) for image, own in marks.items()}, stages)
        self.marked = np.flatnonzero(sum(own.counts() for own in marks.values())).astype(np.uint8)
        self._widths: dict[MarkSampler, float] = {}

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
            coarse, width = self._look(image, window, self._reach)
            if self._reach == "auto":
                self._widths.setdefault(image, width)
            if coarse is None:
                break
            if (outside := _class_around(coarse.labels, window, prepared.whole)) is not None:
                return self._refined(image, window, coarse), prepared.view.part(View(window)), outside
        return None

    def _look(self, image: MarkSampler, window: Window, reach: str) -> _Look:
        view = image.prepared.overview_of(window, len(self.marked))
        if view.reduced and reach != "near" and _loses_detail(image, view, self._fit.marks[image].sample(300)):
            return _Look(None)
        fit, small = self._through(image, view), image.part(view)
        prepared, prior, marks = small.prepared, fit.stages.prior, fit.on(small)
        if np.count_nonzero(marks.shares) < 2 or len(fit.marked) < len(self._fit.marked):
            return _Look(None)  # a class's few marks were lost in the reduction
        grid, tile = prepared.for_prior(prior), prepared.tile(prepared.whole)

        def by_votes() -> tuple[Array, Cues]:
            votes = fit.fitted.votes(tile)
            return votes, prior.cues_from_votes(grid, marks, Votes(votes, fit.fitted.trained.total))

        with stage("prior"):
            answer, cues = side_by_side(by_votes, lambda: prior.cues_from_marks(grid, marks))
            votes, cues = answer[0], cues | answer[1]
            if reach != "near" and (width := prior.field_width(grid, marks, cues)) is not None:
                return _Look(None, width * view.factor[1])
            if reach == "everywhere":
                return _Look(None)
            objective = Objective(fit.fitted, prior.costs(grid, marks, cues, reach), marks.marks, self._smoothness)
        return _Look(WholeSolution(prepared, tile, votes, objective))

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
        """How much a field is reduced: as its structures allow, and never more than it takes to see all its marks."""
        image = max(self._fit.marks, key=lambda image: len(self._fit.marks[image]))
        prepared, marks = image.prepared, self._fit.marks[image]
        window = next(neighbourhoods(marks.box(), prepared.whole.stop))
        most = overview_factor((1, *window.shape[1:]), 1)[1]
        if most == 1 or not self._fit.stages.prior.spatial:
            return 1
        if image not in self._widths:
            self._widths[image] = prepared.device.run(lambda: self._look(image, window, "everywhere").width)
        return min(most, 1 << max(0, int(self._widths[image] / _WIDTH).bit_length() - 1))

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


def _loses_detail(image: MarkSampler, view: View, marks: Marks) -> bool:
    """Whether some class was marked on structures too fine for a reduced view."""
    full = image.values_at(marks)
    small = image.part(view).values_at(marks.within(view.window).on_grid(triple(map(int, view.factor))))
    classes = [marks.values == value for value in np.unique(marks.values)]
    means = np.array([full[:, own].mean(axis=1) for own in classes])
    for mean, own in zip(means, classes, strict=True):
        lost = full[:, own] - small[:, own]
        # Texture and noise are lost too, but they average out: take three standard errors off.
        bias = np.linalg.norm(lost.mean(axis=1)) - 3 * np.linalg.norm(lost.std(axis=1)) / np.sqrt(own.sum())
        if bias > _DETAIL * max(np.linalg.norm(means - mean, axis=1).max(), 0.1):
            return True
    return False

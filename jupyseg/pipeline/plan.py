"""How an image is solved, which the marks decide and its size does not.

A prior looks at the neighbourhood of the marks, reduced if that is large. If it sees a field of many instances, a
self-trained classifier labels the whole image by appearance. If it sees a scene, the neighbourhood grows until one
class surrounds all others; that class gets the rest of the image.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, partial
from itertools import product

import numpy as np

from ..backend.arrays import Array
from ..backend.pool import side_by_side
from ..core.cache import cached_property
from ..core.marks import Marks
from ..core.tiling import neighbourhoods
from ..core.timing import stage
from ..core.window import Window, triple
from ..costs.data import PriorCosts
from ..image.view import View
from ..priors.base import Cues, Votes
from .crowds import shows_crowd
from .examples import Example, evenly, examples_of
from .fit import Fit
from .frame import framed
from .objective import FittedStages, Objective
from .predict import Predictor
from .sampling import MarkSampler
from .scale import field_factor, loses_detail
from .self_training import self_trained
from .solution import Overview, Solution, WholeSolution, solved
from .stages import Stages

_MOST_MARKED, _MOST_DONE = 6, 12  # the images whose whole results teach a model; the marks of all others still do
_SPECK = 100  # pixels
_UNSEEN = 1.5  # times the smoothness: a classifier is less sure on images that it has not learned from

Labels = Callable[[Window], np.ndarray]
"""Gives an image's class values in a window."""


class Plan:
    """`marks` are each marked image's, in the pixels of the image itself. `done` images have labels to learn from."""

    def __init__(
        self,
        marks: dict[MarkSampler, Marks],
        stages: Stages,
        smoothness: float,
        reach: str,
        done: Mapping[MarkSampler, Labels] | None = None,
    ) -> None:
        self._marks, self._smoothness, self._reach, self._done = marks, smoothness, reach, done or {}
        self._fit = Fit({image: image.prepared.view.marks(own) for image, own in marks.items()}, stages)
        self.marked = np.flatnonzero(sum(own.counts() for own in marks.values())).astype(np.uint8)
        self._lead = max(marks, key=lambda image: len(marks[image]))
        self._lead_scene: tuple[Solution | None] | None = None

    @property
    def predictor(self) -> Predictor:
        """What these marks teach about other images. Its scale is relative to their views."""
        fitted, prior = self._self_trained
        smoothness, offsets = prior.smoothness * self._unseen_smoothness, prior.planes[:-1].ravel()
        return Predictor(self._lead.prepared.preprocessing, fitted, smoothness, offsets, 1 / self._field_factor)

    @property
    def _unseen_smoothness(self) -> float:
        """For images without marks. The methods of the papers keep their own."""
        return self._smoothness * (_UNSEEN if self._fit.stages.prior.tells_fields else 1)

    def examples(self) -> list[Example]:
        """The results of the marked images and the labels of the done ones, or of some if they are many."""
        unexplained = self.scene(self._lead) is not None and not self._scene_examples
        return self._examples(self._solved_by_appearance if unexplained else self.solution)

    def solution(self, image: MarkSampler) -> Solution:
        return self.scene(image) or self._solved_by_appearance(image)

    def _solved_by_appearance(self, image: MarkSampler) -> Solution:
        return self._framed(image, *image.prepared.device.run(lambda: self._by_appearance(image)))

    def _framed(self, image: MarkSampler, solution: Solution, view: View, outside: int) -> Solution:
        whole = image.prepared.image
        return framed(solution, whole, view, self._marks.get(image) or Marks.none(whole.extent), outside)

    def scene(self, image: MarkSampler) -> Solution | None:
        """An image's solution if it is a scene. The lead's is kept, since it decides how the others are solved."""
        if image is self._lead and self._lead_scene:
            return self._lead_scene[0]
        found = image.prepared.device.run(lambda: self._near_marks(image))
        solution = found and self._framed(image, *found)
        if image is self._lead:
            self._lead_scene = (solution,)
        return solution

    def _near_marks(self, image: MarkSampler) -> tuple[Solution, View, int] | None:
        """A solution near the marks, the view that it covers, and the class around that; None for a field."""
        prepared, marks = image.prepared, self._fit.on(image)
        if self._reach == "everywhere" or not self._fit.stages.prior.spatial or np.count_nonzero(marks.shares) < 2:
            return None
        if self._reach == "auto" and image is self._lead and self._crowded:
            return None
        judged = _window_to_judge(marks.marks, prepared.whole) if self._reach == "auto" else None
        first = judged and self._look(image, judged, "auto")
        if judged and first is None:
            return None
        for window in neighbourhoods(marks.marks.box(), prepared.whole.stop):
            if (solve := first if window == judged else self._look(image, window, self._reach)) is None:
                break
            coarse = solve()
            if (outside := _class_around(coarse.labels, window, prepared.whole)) is not None:
                return self._refined(image, window, coarse), prepared.view.part(View(window)), outside
        return None

    def _look(self, image: MarkSampler, window: Window, reach: str) -> Callable[[], WholeSolution] | None:
        """What solves a window at a size that the prior can take in; None for a field, or if its structures vanish."""
        view = image.prepared.overview_of(window, len(self.marked))
        if reach == "auto" and view.reduced and loses_detail(image, view, self._fit.marks[image]):
            return None
        fit, small = self._through(image, view), image.part(view)
        prepared, prior, marks = small.prepared, fit.stages.prior, fit.on(small)
        if np.count_nonzero(marks.shares) < 2 or len(fit.marked) < len(self._fit.marked):
            return None
        grid, tile = prepared.for_prior(prior), prepared.tile(prepared.whole)

        def by_votes() -> tuple[Array, Cues]:
            votes = fit.main_fitted.votes(tile)
            return votes, prior.cues_from_votes(grid, marks, Votes(votes, fit.main_fitted.trained.total))

        _ = fit.main_samples  # first, so that the trees grow while the other thread holds the interpreter
        with stage("prior"):
            answer, cues = side_by_side(by_votes, lambda: prior.cues_from_marks(grid, marks))
            cues |= answer[1]
            weigh = cache(partial(prior.costs, grid, marks, cues, reach))
            if reach == "auto":
                # What was solved at the last stroke most likely is again, so its costs need not wait for the verdict.
                is_field, early, small.was_solved = partial(prior.is_field, grid, marks, cues), small.was_solved, False
                if side_by_side(weigh, is_field)[1] if early else is_field():
                    return None

        @cache
        def solve() -> WholeSolution:
            with stage("prior"):
                costs, small.was_solved = weigh(), True
            objective = Objective(fit.main_fitted, costs, marks.marks, self._smoothness)
            return WholeSolution(prepared, tile, answer[0], objective)

        # Objects that a reduction has made finer than the prior's grid look like one even texture to it.
        doubtful = reach == "auto" and view.reduced and prior.tells_fields and prepared.whole.shape[0] == 1
        if doubtful and _has_speck(solve().labels, marks.marks) and shows_crowd(fit, small, every_pixel=True):
            return None
        return solve

    def _refined(self, image: MarkSampler, window: Window, coarse: WholeSolution) -> Solution:
        """The solution of a window's own pixels, which leans to that of its overview."""
        view, part = image.prepared.overview_of(window, len(self.marked)), image.part(View(window))
        if not view.reduced:
            return coarse
        fit, factor = self._through(image, View(window)), triple(map(int, view.factor))

        def objective() -> Objective:
            prior = coarse.objective.prior.leaning_to(part.prepared.xp.asarray(coarse.labels), fit.marked, factor)
            return Objective(fit.main_fitted, prior, fit.marks[part], self._smoothness)

        return solved(part.prepared, fit.marked, objective, Overview(coarse, factor))

    def _by_appearance(self, image: MarkSampler) -> tuple[Solution, View, int]:
        fit, part = self._field, image.part(self._field_view(image))

        def objective() -> Objective:
            local = fit.stages.prior.spatial and len(fit.marked) > 1
            # The object stage draws a crowd's outlines anew. A model still needs the teacher, to suit other images.
            plain = len(fit.marked) == 2 and [*self._marks, *self._done] == [image] and self._crowded
            taught = self_trained(fit, False, []) if plain else self._self_trained
            smoothness = self._smoothness if image in self._marks else self._unseen_smoothness
            return Objective(*taught, fit.on(part).marks, smoothness, local)

        return solved(part.prepared, fit.marked, objective), part.prepared.view, 0

    @cached_property
    def _crowded(self) -> bool:
        """Whether objects are counted, and the marks alone find many of them around those on the lead image."""
        lead, whole = self._lead, self._lead.prepared.whole
        if not self._fit.stages.prior.seeks_crowds or whole.shape[0] > 1:
            return False
        view = lead.prepared.overview_of(_window_to_judge(self._fit.marks[lead], whole), len(self.marked))
        return not view.reduced and shows_crowd(self._through(lead, view), lead.part(view))

    @cached_property
    def _self_trained(self) -> tuple[FittedStages, PriorCosts]:
        # A field's result is this classifier's own work, so the teacher stands in for it.
        examples = self._scene_examples or self._examples(lambda image: None)
        return self._lead.prepared.device.run(lambda: self_trained(self._field, not self._scene_examples, examples))

    @cached_property
    def _scene_examples(self) -> list[Example]:
        """Empty for a field, even with `reach="near"`: one object would teach to find none of its look-alikes."""
        lead, marks = self._lead, self._fit.marks[self._lead]
        if not self._fit.stages.prior.tells_fields or self.scene(lead) is None:
            return []
        judged = _window_to_judge(marks, lead.prepared.whole)
        if self._reach == "near" and lead.prepared.device.run(lambda: self._look(lead, judged, "auto")) is None:
            return []
        return self._examples(self.scene)

    def _examples(self, solve: Callable[[MarkSampler], Solution | None]) -> list[Example]:
        """Of some done images, and of the most marked ones for which `solve` has a solution."""
        readers = {image: self._done[image] for image in evenly(list(self._done), _MOST_DONE)}
        for image in sorted(self._marks, key=lambda image: -len(self._marks[image]))[:_MOST_MARKED]:
            if image not in self._done and (solution := solve(image)):
                readers[image] = partial(solution.labels_in, step=1, exact=True)
        parts = {image.part(self._field_view(image)): labels for image, labels in readers.items()}
        return [
            example
            for part, labels in parts.items()
            for example in examples_of(part.prepared, self._field.on(part).marks, labels, self._field.marked)
        ]

    @cached_property
    def _field(self) -> Fit:
        return self._fit.through(self._field_view)

    def _field_view(self, image: MarkSampler) -> View:
        return View(image.prepared.whole, (1, self._field_factor, self._field_factor))

    @cached_property
    def _field_factor(self) -> int:
        if not self._fit.stages.prior.spatial:
            return 1
        return self._lead.prepared.device.run(lambda: field_factor(self._lead, self._fit.marks[self._lead]))

    def _through(self, image: MarkSampler, view: View) -> Fit:
        """The fit on a view of one image, and on all the others at the same scale."""
        return self._fit.through(lambda other: view if other is image else View(other.prepared.whole, view.factor))


def _window_to_judge(marks: Marks, whole: Window) -> Window:
    """The first neighbourhood. In a stack it is one slice, if one holds every class: that needs less reducing."""
    window = next(neighbourhoods(marks.box(), whole.stop))
    if window.shape[0] > 1:
        z = marks.busiest_slice()
        one = Window((z, *window.start[1:]), (z + 1, *window.stop[1:]))
        if np.array_equal(marks.within(one).counts() > 0, marks.counts() > 0):
            return one
    return window


def _has_speck(labels: np.ndarray, marks: Marks) -> bool:
    """Whether some class has hardly more than its few marks."""
    few = np.flatnonzero((marks.counts() > 0) & (marks.counts() < _SPECK))
    return any(np.count_nonzero(labels == np.uint8(value)) < _SPECK for value in few)


def _class_around(labels: np.ndarray, window: Window, whole: Window) -> int | None:
    """The one class on those sides of a window beyond which the image goes on; 0 if there is no such side."""
    sides = product((1, 2), (0, 1))
    edges = [labels.take(-side, axis).ravel() for axis, side in sides if window[side][axis] != whole[side][axis]]
    if not edges:
        return 0
    found = np.setdiff1d(np.concatenate(edges), [0])
    return int(found[0]) if len(found) == 1 else None

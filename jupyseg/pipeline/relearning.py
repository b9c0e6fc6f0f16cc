"""A model from finished results, where no classifier made them: corrected guesses, and selected objects."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..core.cache import cached_property
from ..core.marks import Marks, NoMarksError
from ..core.tiling import is_tiled, sample_windows
from ..core.window import Window
from ..objects.limits import Limits
from .examples import Example, evenly, examples_of
from .fit import Fit
from .given import ReadSolution
from .predict import Predictor
from .prepare import PreparedImage
from .self_training import self_trained
from .series import Series
from .solution import Solution
from .stages import Stages

if TYPE_CHECKING:
    from ..objects.counting import Counting
    from .counted import Source

_MOST_IMAGES, _MORE_IMAGES = 12, 6
_SAMPLES = 400  # of each class and image


def source_of(prepared: PreparedImage) -> Source:
    """A prepared image as the object stage reads it."""
    from .counted import Source  # not above: it loads Numba

    return Source(prepared.image, prepared.preprocessing.normalisation, prepared.device, prepared)


def sampled_marks(solution: Solution, marks: Marks) -> Marks:
    """Some pixels of each class. Those of a large image come from a few windows, and from around its `marks`."""
    extent = solution.image.extent
    windows = sample_windows(extent, 4, 512)
    if is_tiled(extent):
        spots = marks[evenly(list(range(len(marks))), 4)] if len(marks) else marks
        windows += [spots[[n]].box().grown((0, 256, 256), extent) for n in range(len(spots))]
    parts = [_sampled(solution, window, _SAMPLES // len(windows)).placed(window, extent) for window in windows]
    return marks.sample(_SAMPLES // 4).over(*parts)


def _sampled(solution: Solution, window: Window, most: int) -> Marks:
    return Marks.of(np.ascontiguousarray(solution.labels_in(window, 1, True))).sample(most)


class Relearning:
    """Images are known by their place in the list.

    The marked and the `done` ones teach. The `others` do so only if those lack one of the class `values`.
    """

    def __init__(
        self,
        series: Series,
        solve: Callable[[int], Solution],
        marks: Mapping[int, Marks],
        done: Mapping[int, Callable[[Window], np.ndarray]],
        others: Sequence[int],
        values: Sequence[int],
        stages: Stages,
    ) -> None:
        self._series, self._solve, self._marks, self._done = series, solve, marks, done
        self._others, self._values, self._stages = others, values, stages

    def predictor(self, smoothness: float) -> Predictor:
        lead, examples = next(iter(self._fit.marks)).prepared, self.examples()
        fitted, prior = lead.device.run(lambda: self_trained(self._fit, False, examples))
        predictor = Predictor(lead.preprocessing, fitted, prior.smoothness * smoothness, prior.planes[:-1].ravel())
        return self._series.for_other_images(predictor)

    def examples(self) -> list[Example]:
        found = []
        for index, (solution, sampled) in self._teachers.items():
            prepared, labels = self._series.sampler(index).prepared, partial(solution.labels_in, step=1, exact=True)
            found += examples_of(prepared, prepared.view.marks(sampled), labels, self._fit.marked)
        return found

    def counting(self, counted: tuple[int, ...], limits: Limits) -> Counting:
        from .counted import Objects

        def solve(index: int) -> tuple[Solution, Source]:
            return self._teachers[index][0], source_of(self._series.sampler(index).prepared)

        return Objects(solve, {index: own for index, (_, own) in self._teachers.items()}, counted).counting({}, limits)

    @cached_property
    def _fit(self) -> Fit:
        samplers = {self._series.sampler(index): own for index, (_, own) in self._teachers.items()}
        return Fit({image: image.prepared.view.marks(own) for image, own in samplers.items()}, self._stages)

    @cached_property
    def _teachers(self) -> dict[int, tuple[Solution, Marks]]:
        found: dict[int, tuple[Solution, Marks]] = {}

        def add(index: int) -> None:
            if index in self._done:
                image = self._series.sampler(index).prepared.image
                solution: Solution = ReadSolution(image, self._values, self._done[index])
            else:
                solution = self._solve(index)
            marks = Marks.none(solution.image.extent)
            if sampled := sampled_marks(solution, marks if index in self._done else self._marks.get(index, marks)):
                found[index] = solution, sampled

        for index in (first := evenly(sorted({*self._marks, *self._done}), _MOST_IMAGES)):
            add(index)
        for index in evenly([index for index in self._others if index not in first], _MORE_IMAGES):
            if not first or set(self._values) - {value for _, own in found.values() for value in own.values.tolist()}:
                add(index)
        if not found:
            raise NoMarksError("There is nothing to learn from: the images have no data.")
        return found

"""The three ways to a list's results: from marks alone, from selected objects, and from guesses."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core.background import background_of
from ..core.classes import LabelClass
from ..core.marks import Marks
from ..image import Image
from ..objects.limits import Limits
from .examples import Example
from .guided import Guided
from .plan import Labels, Plan
from .predict import Predictor
from .relearning import Relearning, source_of
from .selected import SelectedSolution
from .series import Series
from .slicewise import SlicewisePlan
from .solution import Solution
from .stages import Stages

if TYPE_CHECKING:  # the object stage is imported where it is used: the widget shows before Numba is
    from ..objects.counting import Counting
    from .counted import Objects


class Job(NamedTuple):
    """What one call was given, and its settings. Images are known by their place in the list."""

    series: Series
    marks: dict[int, Marks]
    pins: dict[int, Marks]
    done: dict[int, Labels]
    classes: tuple[LabelClass, ...]
    counted: tuple[int, ...]
    limits: Limits
    stages: Stages
    smoothness: float
    reach: str


class Route(NamedTuple):
    """Nothing is computed until one of these is called."""

    solve: Callable[[int], Solution]
    taught: Callable[[], tuple[Predictor, Counting | None]]
    """The parts of a model."""
    examples: Callable[[], list[Example]]


class FromMarks:
    """Keeps the work on the latest marks of counted objects, which serves any pins."""

    def __init__(self) -> None:
        self._last: tuple[Job, Mapping[int, Any], Plan, Objects] | None = None

    def route(self, job: Job, done: Mapping[int, Any]) -> Route:
        """`done` is as the caller gave it, to tell whether it has changed."""
        plan, objects = self._with_objects(job, done) if job.counted else (_plan(job), None)
        counting = cache(lambda: objects.counting(job.pins, job.limits) if objects else None)

        def solve(index: int) -> Solution:
            if not (objects and (learned := counting())):
                return plan.solution(job.series.sampler(index))
            from .counted import CountedSolution

            split = objects.split(index)
            return CountedSolution(split, job.pins.get(index) or Marks.none(split.marks.extent), learned)

        return Route(solve, lambda: (job.series.for_other_images(plan.predictor), counting()), plan.examples)

    def _with_objects(self, job: Job, done: Mapping[int, Any]) -> tuple[Plan, Objects]:
        from .counted import Objects, Source, same_marks

        if self._last:
            last, last_done, plan, objects = self._last
            same = (last.series, last.marks.keys(), last_done.keys()) == (job.series, job.marks.keys(), done.keys())
            same = same and all(same_marks(own, last.marks[index]) for index, own in job.marks.items())
            # An array may have been changed in place.
            if same and all(callable(own) and own == last_done[index] for index, own in done.items()):
                return plan, objects

        def solve(index: int) -> tuple[Solution, Source]:
            sampler = job.series.sampler(index)
            return plan.solution(sampler), source_of(sampler.prepared)

        plan, objects = _plan(job), Objects(solve, job.marks, job.counted)
        self._last = job, dict(done), plan, objects
        return plan, objects


def _plan(job: Job) -> Plan:
    marks = {job.series.sampler(index): own for index, own in job.marks.items()}
    done = {job.series.sampler(index): own for index, own in job.done.items()}
    return SlicewisePlan(marks, job.stages, job.smoothness, job.reach, done)


def from_selections(job: Job, image: Callable[[int], Image]) -> Route:
    values = [background_of(job.classes, job.counted) or 0, *(entry.value for entry in job.classes)]

    def solve(index: int, limits: Limits = job.limits) -> Solution:
        nothing = Marks.none((own := image(index)).extent)
        pins = job.series.sampler(index).with_data(job.pins[index]) if index in job.pins else nothing
        return SelectedSolution(own, job.marks.get(index, nothing), pins, values, job.counted, limits)

    return _relearned(job, solve, partial(solve, limits=Limits()), ())


def from_guesses(job: Job, guided: Guided, predicted: Callable[[int], Solution]) -> Route:
    """An image without a guess begins as `predicted`, by the model that the others teach."""
    rest = background_of(job.classes, job.counted)
    others = sorted((entry.value for entry in job.classes if entry.value not in job.counted), key=lambda v: v != rest)

    def pixels(index: int) -> Solution:
        return guided.pixels(index, guided.guess(index) or predicted(index), job.marks.get(index), job.pins.get(index))

    def solve(index: int) -> Solution:
        guess = guided.guess(index) or predicted(index)
        return guided.solution(index, guess, job.marks.get(index), job.pins.get(index), tuple(others))

    marks = {index: own for index, own in job.marks.items() if index in guided.indices}
    return _relearned(job._replace(marks=marks), solve, pixels, guided.indices)


def _relearned(
    job: Job, solve: Callable[[int], Solution], pixels: Callable[[int], Solution], others: Sequence[int]
) -> Route:
    values = [entry.value for entry in job.classes]
    learning = Relearning(job.series, pixels, job.marks, job.done, others, values, job.stages)

    def taught() -> tuple[Predictor, Counting | None]:
        return learning.predictor(job.smoothness), learning.counting(job.counted, job.limits) if job.counted else None

    return Route(solve, taught, learning.examples)

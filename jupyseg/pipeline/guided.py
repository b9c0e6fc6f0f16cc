"""The results of a list of images that begin as guesses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast
from weakref import WeakKeyDictionary

import numpy as np

from ..core.marks import Marks
from ..core.window import Window
from ..objects.limits import Limits
from .corrected import corrected
from .relearning import sampled_marks, source_of
from .series import Series
from .solution import ObjectSolution, Solution

if TYPE_CHECKING:
    from ..objects.splitting import Splitter
    from .counted import Source, Split

_MOST_TRIED = 8  # images that are searched for a guessed object


class Guided:
    """It lasts as long as the guesses and the settings, and keeps the last image's work for the next edit.

    `guess(index)` is the guess for one of the `indices`, with objects if it is a model's that counts the same classes.
    """

    def __init__(
        self,
        guess: Callable[[int], Solution | None],
        indices: Sequence[int],
        series: Series,
        counted: tuple[int, ...],
        limits: Limits,
    ) -> None:
        self.guess, self.indices, self.series = guess, indices, series
        self._counted, self._limits = counted, limits
        self._splitter: Splitter | None = None
        self._names = WeakKeyDictionary[Solution, object]()
        self._last: tuple[Solution, Marks, Split] | None = None

    def pixels(self, index: int, guess: Solution, marks: Marks | None, pins: Marks | None) -> Solution:
        """A guess as the marks correct it."""
        if not marks:
            return guess
        name = self._names.setdefault(guess, object())
        return corrected(guess, name, self.series.sampler(index).prepared, marks, pins or Marks.none(marks.extent))

    def solution(
        self, index: int, guess: Solution, marks: Marks | None, pins: Marks | None, others: tuple[int, ...]
    ) -> Solution:
        """The same with its objects, if any class is counted. Pixels that leave one go to a class of `others`."""
        has_objects = hasattr(guess, "instances_in")
        if not self._counted or (has_objects and not (marks or pins)):
            return self.pixels(index, guess, marks, pins)
        from ..objects.keeping import KeptCounting
        from .counted import CountedSolution, Split, same_marks

        nothing = Marks.none(guess.image.extent)
        marks, pins, last = marks or nothing, pins or nothing, self._last
        under = marks[np.isin(marks.positions, pins.positions)]  # which strokes are outlines
        if last and last[0] is guess and same_marks(last[2].marks, marks) and same_marks(last[1], under):
            split = last[2]
        else:
            pixels = self.pixels(index, guess, marks, pins)
            splitter = guess.counting.splitter if has_objects else self._learned(index, pixels, marks)  # type: ignore[attr-defined]
            counting = KeptCounting(self._counted, others, self._limits, splitter)
            counting = replace(counting, known=_reader(cast(ObjectSolution, guess))) if has_objects else counting
            split = Split(pixels, self._source(index), counting, marks)
        self._last = guess, under, split
        return CountedSolution(split, pins, split.counting)

    def _source(self, index: int) -> Source:
        return source_of(self.series.sampler(index).prepared)

    def _learned(self, index: int, pixels: Solution, marks: Marks) -> Splitter:
        """From the first guess that has objects, so that no stroke changes another image; else from this image."""
        from .counted import learn_splitter

        for other in self.indices[:_MOST_TRIED] if self._splitter is None else ():
            try:
                guess: Any = self.guess(other)
                sampled = sampled_marks(guess, Marks.none(guess.image.extent))
                if np.isin(sampled.values, self._counted).any():
                    self._splitter = learn_splitter(guess, self._source(other), sampled, self._counted)
                    break
            except (ValueError, OSError):  # that image fails by itself
                continue
        return self._splitter or learn_splitter(
            pixels, self._source(index), sampled_marks(pixels, marks), self._counted
        )


def _reader(guess: ObjectSolution) -> Callable[[Window], tuple[np.ndarray, np.ndarray]]:
    return lambda window: (guess.labels_in(window, 1, True), guess.instances_in(window, 1, False))

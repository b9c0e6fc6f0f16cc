"""A scene in a sequence: the result of the best marked frame, the lead, is carried from frame to frame.

Marks on any other frame correct what arrives there. That is carried both ways, as far as it is the nearest marked
frame.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from hashlib import blake2b
from itertools import pairwise
from math import prod
from threading import RLock
from typing import NamedTuple

import numpy as np

from ..backend.arrays import to_host
from ..classifiers.base import Samples
from ..classifiers.forest import Forest
from ..core.cache import cached_property
from ..core.marks import Marks, class_numbers
from ..core.tiling import OVERVIEW
from ..core.timing import stage
from ..core.window import Window, cells, triple
from ..image.motion import PIXELS, levels_of, motion
from ..image.view import View
from ..priors.carried import Step, carried_costs
from .corrected import corrected
from .frame import framed
from .objective import FittedStages, Objective
from .prepare import PreparedImage
from .sampling import MarkSampler
from .solution import Overview, Solution, WholeSolution, solved
from .stages import Stages

_SMALLEST = 24  # pixels: a class's area is not reduced below the square of this, if the frame's size allows
_SAMPLES = 2000  # of each class
_NEAR = 32  # pixels: the background this near to another class gives nine times its share of the samples


class Carrying:
    """`frame(z)` is one frame. `marks` are by frame, in the image's pixels, and `first` is the `lead`'s solution.

    `name` stands for the settings in the cache, where carried labels stay while later frames are corrected.
    """

    def __init__(
        self,
        frame: Callable[[int], MarkSampler],
        marks: Mapping[int, Marks],
        lead: int,
        first: Solution,
        stages: Stages,
        smoothness: float,
        name: Hashable,
    ) -> None:
        self._frame, self._marks, self._lead, self._stages, self._smoothness = frame, marks, lead, stages, smoothness
        self._first, self._keys = first, {lead: _Key(lead, (name, _digest(marks[lead])), lead)}
        for side in (sorted(z for z in marks if z >= lead), sorted((z for z in marks if z <= lead), reverse=True)):
            for before, z in pairwise(side):
                self._keys[z] = _Key(z, (name, _digest(marks[z], self._keys[before].name[1])), before)
        self._lock = RLock()

    def solution(self, z: int) -> Solution:
        """One frame's."""
        key = self._keys[min(self._keys, key=lambda own: (abs(own - z), abs(own - self._lead)))]
        return self._marked(key) if key.z == z else self._carried(key, z)

    def _marked(self, key: _Key) -> Solution:
        if key.z == self._lead:
            return self._first
        before, marks = self._keys[key.before], self._marks[key.z]
        guess = self._carried(before, key.z)
        return corrected(guess, before.name, self._frame(key.z).prepared, marks, Marks.none(marks.extent))

    def _carried(self, key: _Key, z: int) -> Solution:
        """A frame's solution at full size, which leans to the labels that were carried through the reduced frames."""
        frame, small = self._frame(z).prepared, self._small(z).prepared
        # Neither needs the frames before, so other threads can do this much while one carries the labels.
        self._step(z - (1 if z > key.z else -1), z)
        small.device.run(lambda: small.tile(small.whole))
        with self._lock:
            inner: Solution = (coarse := self._coarse(key, z))
            fine = self._fitted(key, self._frame)
        if self._reduction.reduced:
            factor = triple(map(int, self._reduction.factor))

            def objective() -> Objective:
                prior = coarse.objective.prior.leaning_to(frame.xp.asarray(coarse.labels), fine.marked, factor)
                return Objective(fine, prior, Marks.none(frame.whole.stop), self._smoothness)

            inner = frame.device.run(lambda: solved(frame, fine.marked, objective, Overview(coarse, factor)))
        return framed(inner, frame.image, frame.view, Marks.none(frame.image.extent))

    def _coarse(self, key: _Key, z: int) -> WholeSolution:
        # Nearest the lead first, so that a long row of corrections is no deep recursion.
        for own in self._keys.values():
            if min(key.z, self._lead) <= own.z <= max(key.z, self._lead):
                before = self._labels(own)
        way, fitted = 1 if z > key.z else -1, self._fitted(key, self._small)
        background = _commonest(before)

        def solve(at: int, before: np.ndarray) -> WholeSolution:
            small, step = self._small(at).prepared, self._step(at - way, at)
            with stage("prior"):
                prior = carried_costs(before, fitted.marked, background, step)
            objective = Objective(fitted, prior, Marks.none(small.whole.stop), self._smoothness)
            return small.device.run(
                lambda: WholeSolution(small, tile := small.tile(small.whole), fitted.votes(tile), objective)
            )

        def labels(at: int, before: np.ndarray) -> np.ndarray:
            return solve(at, before).labels

        for at in range(key.z + way, z, way):
            before = self._kept(key, at, partial(labels, at, before))
        found = solve(z, before)
        self._kept(key, z, lambda: found.labels)
        return found

    def _kept(self, key: _Key, z: int, make: Callable[[], np.ndarray]) -> np.ndarray:
        return self._small(z).prepared.cached(("carried", key.name), make, lambda labels: labels.nbytes)

    def _labels(self, key: _Key) -> np.ndarray:
        """A marked frame's labels, reduced."""
        view = self._small(key.z).prepared.view
        at = np.ix_(*map(np.subtract, view.centres(Window.whole(view.extent)), view.window.start))
        return self._kept(key, key.z, lambda: self._marked(key).labels_in(view.window, 1, True)[at])

    def _fitted(self, key: _Key, frame: Callable[[int], MarkSampler]) -> FittedStages:
        """The classifier for frames of one size, from the result of a marked frame and that of the lead."""

        def train() -> FittedStages:
            teachers = {own.z: self._labels(own) for own in (self._keys[self._lead], key)}
            points = {z: _points(labels, _SAMPLES // len(teachers)) for z, labels in teachers.items()}
            marked = np.unique(np.concatenate([own.values for own in points.values()]))
            parts = []
            for z, own in points.items():
                extent = frame(z).prepared.whole.stop
                centres = View(frame(z).prepared.whole, self._reduction.factor).centres(self._small(z).prepared.whole)
                if extent != own.extent:
                    at = [along[index] for along, index in zip(centres, own.coordinates(), strict=True)]
                    own = Marks(extent, np.ravel_multi_index(at, extent), own.values)
                parts.append(Samples(frame(z).features_at(own), class_numbers(own.values, marked), own.keys()))
            classifier = self._stages.classifier
            classifier = classifier.larger() if isinstance(classifier, Forest) else classifier
            return self._stages.trained_on(Samples.joined(parts), marked, classifier)

        prepared = frame(key.z).prepared
        return prepared.cached(("carrier", key.name), lambda: prepared.device.run(train), lambda _: 1 << 20)

    @cached_property
    def _reduction(self) -> View:
        """The view of a frame in which labels are carried."""
        lead = self._frame(self._lead).prepared
        stride = 1 + max(lead.view.window.shape) // 1024
        areas = np.bincount(self._first.labels_in(lead.view.window, stride, False).ravel())[1:]
        smallest = min(areas[areas > 0], default=0) * (stride / lead.view.factor[1]) ** 2
        side = 1
        while (size := prod(cells(lead.whole.stop, (1, side, side)))) > OVERVIEW or (
            size > PIXELS and smallest > (2 * side * _SMALLEST) ** 2
        ):
            side *= 2
        return View(lead.whole, (1, side, side))

    def _small(self, z: int) -> MarkSampler:
        return self._frame(z).part(self._reduction)

    def _step(self, before: int, z: int) -> Step:
        """The motion between two frames, which no mark changes."""

        def make() -> Step:
            one, other = (_levels(self._small(at).prepared) for at in (z, before))
            with stage("motion"):
                return Step.of(motion(one, other), motion(other, one), self._reduction.extent)

        return self._small(z).prepared.cached(("step", before), make, lambda step: step.nbytes)


class _Key(NamedTuple):
    """A marked frame. Its `name` stands for all that its solution depends on."""

    z: int
    name: tuple[Hashable, bytes]
    before: int
    """The next marked frame toward the lead."""


def _digest(marks: Marks, before: bytes = b"") -> bytes:
    return blake2b(before + marks.positions.tobytes() + marks.values.tobytes()).digest()


def _levels(small: PreparedImage) -> list[np.ndarray]:
    def make() -> list[np.ndarray]:
        return levels_of(small.device.run(lambda: to_host(small.patch(small.whole).tones)))

    return small.cached("levels", make, lambda found: 2 * found[0].nbytes)


def _commonest(labels: np.ndarray) -> int:
    return int(np.bincount(labels.ravel())[1:].argmax()) + 1


def _points(labels: np.ndarray, most: int) -> Marks:
    """About `most` pixels of each class to learn from. Those of the largest lie mostly near the others."""
    from scipy.ndimage import maximum_filter

    things = (labels != _commonest(labels)) & (labels > 0)
    chosen = maximum_filter(things, (1, 2 * _NEAR + 1, 2 * _NEAR + 1))
    chosen[:, ::3, ::3] = True
    return Marks.of(labels * (chosen | ~things.any())).sample(most)

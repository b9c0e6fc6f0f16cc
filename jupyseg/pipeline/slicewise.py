"""Stacks that are no volumes: each slice is solved as an image of its own, when it is read."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from math import prod
from threading import Lock

import numpy as np

from ..backend.pool import parallel_map
from ..core.cache import Cache, cached_property
from ..core.marks import Marks
from ..core.memory import require_room
from ..core.tiling import is_tiled
from ..core.window import Window, cells
from ..image import Image
from .carrying import Carrying
from .examples import evenly
from .label_store import LabelStore
from .plan import Labels, Plan
from .sampling import MarkSampler, Slices
from .solution import Solution, planes_by_class, progress
from .stages import Stages

_DONE_SLICES = 4  # of a done stack, that a model learns from
_NEAR = 0.7, 0.25  # the nearness from which a scene is carried, in a grey sequence and in a colour one
_KEPT = 128 << 20  # the bytes of slices' solutions that are kept, for their probabilities


class SlicewisePlan(Plan):
    """A `Plan` in which the slices of a sequence or a series are images. A scene in a sequence is carried."""

    def __init__(
        self,
        marks: dict[MarkSampler, Marks],
        stages: Stages,
        smoothness: float,
        reach: str,
        done: Mapping[MarkSampler, Labels] | None = None,
    ) -> None:
        self._settings, self._given = (stages, smoothness, reach), marks
        self._places: dict[MarkSampler, tuple[MarkSampler, int]] = {}
        self._carryings: dict[MarkSampler, Carrying | None] = {}
        self._slices: dict[MarkSampler, Slices | None] = {}
        self._lock = Lock()
        each: dict[MarkSampler, Marks] = {}
        finished: dict[MarkSampler, Labels] = {}
        for image, own in marks.items():
            parts = _by_slice(own) if self._slices_of(image) else {}
            each |= {self._slice(image, z): part for z, part in parts.items()} or {image: own}
        for image, labels in (done or {}).items():
            some = evenly([*range(image.prepared.whole.stop[0])], _DONE_SLICES) if self._slices_of(image) else []
            finished |= dict.fromkeys([self._slice(image, z) for z in some] or [image], labels)
        super().__init__(each, stages, smoothness, reach, finished)

    def solution(self, image: MarkSampler) -> Solution:
        if image in self._places or not self._slices_of(image):
            return super().solution(image)
        first = _lead(_by_slice(self._given[image])) if image in self._given else 0
        return SlicewiseSolution(
            image.prepared.image, self.marked, lambda z: self.solution(self._slice(image, z)), first
        )

    def scene(self, image: MarkSampler) -> Solution | None:
        stack, z = self._places.get(image, (None, 0))
        if stack not in self._given or not (slices := self._slices_of(stack)) or not slices.related:
            return super().scene(image)
        with self._lock:
            if stack not in self._carryings:
                self._carryings[stack] = self._carrying(stack, slices)
        carrying = self._carryings[stack]
        return carrying.solution(z) if carrying else None

    def _carrying(self, stack: MarkSampler, slices: Slices) -> Carrying | None:
        """None for a field. The lead is solved by its own marks alone, so that corrections leave it as it is."""
        (stages, smoothness, reach), marks = self._settings, _by_slice(self._given[stack])
        lead = _lead(marks)
        frame = slices.at(lead)
        if reach == "auto":
            # Who paints a frame of a colour clip mostly wants one thing; who counts in a micrograph wants them all.
            is_clip = frame.prepared.image.color == "rgb"
            if stages.prior.seeks_crowds and not is_clip:
                return None
            judged = Plan({frame: marks[lead]}, stages, smoothness, reach).scene(frame)
            if judged is None or judged.nearness < _NEAR[is_clip]:
                return None
            reach = "close"  # a spill on the lead would be carried through all frames
        if (first := Plan({frame: marks[lead]}, stages, smoothness, reach).scene(frame)) is None:
            return None
        name = stages.prior, repr((stages.classifier, stages.term, stages.solver)), smoothness, reach
        return Carrying(slices.at, marks, lead, first, stages, smoothness, name)

    def _slice(self, stack: MarkSampler, z: int) -> MarkSampler:
        slices = self._slices_of(stack)
        assert slices is not None
        self._places[slices.at(z)] = stack, z
        return slices.at(z)

    def _slices_of(self, image: MarkSampler) -> Slices | None:
        """None for an image that is solved whole: a flat one, a volume, or a stack that was painted as one."""
        if image not in self._slices:
            slices, marks = image.slices if self._settings[0].prior.tells_fields else None, self._given.get(image)
            self._slices[image] = None if slices and marks and _is_solid(marks, slices.related) else slices
        return self._slices[image]


class SlicewiseSolution:
    """`solve(z)` gives a solution that holds for one slice. The `first` is solved at once."""

    def __init__(self, image: Image, marked: np.ndarray, solve: Callable[[int], Solution], first: int) -> None:
        self.image, self.marked, self._solve = image, marked, solve
        self._solutions, self._labels = Cache(_KEPT), LabelStore(image.extent)
        self.first = self.of_slice(first)
        self.nearness = self.first.nearness

    def of_slice(self, z: int) -> Solution:
        size = (len(self.marked) + 1) * prod(self.image.extent[1:])
        return self._solutions.get(z, partial(self._solve, z), lambda _: size)

    @cached_property
    def labels(self) -> np.ndarray:
        require_room(prod(self.image.extent), f"The labels of {self.image!r}")
        labels = self.labels_in(Window.whole(self.image.extent), 1, True)
        self._labels.share(labels)
        return labels

    @property
    def probabilities(self) -> np.ndarray:
        return self.probabilities_in(Window.whole(self.image.extent), 1, True)

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        def read(part: Window) -> np.ndarray:
            z, (_, rows, cols) = part.start[0], self.image.extent
            if is_tiled((1, rows, cols)):  # its own solution keeps its tiles
                return self.of_slice(z).labels_in(part, step, exact)
            whole = Window((z, 0, 0), (z + 1, rows, cols))
            labels = self._labels.get(whole, lambda: self.of_slice(z).labels_in(whole, 1, True))
            return labels[part.within(whole).slices][:, ::step, ::step]

        return self._joined(read, window, np.empty(cells(window.shape, (1, step, step)), np.uint8))

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        require_room(4 * len(self.marked) * window.size // step**2, f"The probabilities of {self.image!r}")

        def read(part: Window) -> np.ndarray:
            own = self.of_slice(part.start[0])
            return planes_by_class(own.probabilities_in(part, step, exact), own.marked, self.marked.tolist())

        return self._joined(
            read, window, np.empty((len(self.marked), *cells(window.shape, (1, step, step))), np.float32)
        )

    def _joined(self, read: Callable[[Window], np.ndarray], window: Window, out: np.ndarray) -> np.ndarray:
        def place(z: int) -> None:
            part = Window((z, *window.start[1:]), (z + 1, *window.stop[1:]))
            out[..., part.within(window).slices[0], :, :] = read(part)
            advance()

        with progress(window.shape[0], "slice", window.shape == self.image.extent) as advance:
            parallel_map(place, range(window.start[0], window.stop[0]))
        return out


def _by_slice(marks: Marks) -> dict[int, Marks]:
    """The marks of each slice that has any, still in the stack's pixels."""
    slices, starts = np.unique(marks.positions // prod(marks.extent[1:]), return_index=True)
    return {int(z): marks[start:stop] for z, start, stop in zip(slices, starts, [*starts[1:], None], strict=True)}


def _lead(marks: dict[int, Marks]) -> int:
    """The slice with most classes, and of those with most marks."""
    return max(marks, key=lambda z: (np.count_nonzero(marks[z].counts()), len(marks[z])))


def _is_solid(marks: Marks, related: bool) -> bool:
    """Whether marks run across the slices, as from a side view, or leave related ones no slice to be carried from."""
    parts, plane = _by_slice(marks), prod(marks.extent[1:])
    if related and all(own.values.min() == own.values.max() for own in parts.values()):
        return True
    return len(parts) > 2 and np.isin(marks.positions + plane, marks.positions, assume_unique=True).mean() > 0.5

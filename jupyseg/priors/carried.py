"""What the labels of one frame say of the next: they go along with the motion, and so does how each class moves."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..backend.dispatch import kernels_for
from ..core.window import Window
from ..costs.data import PriorCosts
from ..image.filters import blur
from ..image.motion import STEP, Motion, fetched
from ..image.resampling import enlarge

_CELL = 2  # pixels
_PULL, _RIM = 0.5, 3  # what a class saves inside its carried region and pays outside, and the cells that this takes
_RARE = 0.3  # the cost of any class but the background, which the classifier takes to be no more common than the others
_FURTHER = 0.3  # and its cost for each cell beyond the rim
_LOST = 2.5  # that of a class that has vanished: it comes back only where the classifier is nearly unanimous
_AROUND = 20  # the cells around the objects in which the background's motion is compared with theirs
_MISMATCH = 0.07  # how much worse than the median a match may be, in the units of the tones
_SMOOTHNESS = 11.0
_SPEEDS = 24  # bins, even in the log of the speed


class Step(NamedTuple):
    """From a frame back to the one before it, over cells of `_CELL` pixels."""

    shifts: np.ndarray
    trust: np.ndarray
    """From 0, where the earlier frame hid this or the match is poor, to 1."""

    @classmethod
    def of(cls, back: Motion, forth: Motion, shape: tuple[int, ...]) -> Step:
        grid, finer = Window.whole((1, -(-shape[1] // _CELL), -(-shape[2] // _CELL))), (1, STEP / _CELL, STEP / _CELL)
        real = back.returns(forth) & (back.mismatch < _MISMATCH + np.median(back.mismatch))
        return cls(enlarge(back.shifts, finer, grid), enlarge(real.astype(np.float32), finer, grid))

    @property
    def nbytes(self) -> int:
        return self.shifts.nbytes + self.trust.nbytes


def carried_costs(before: np.ndarray, marked: np.ndarray, background: int, step: Step) -> PriorCosts:
    """The costs of the `marked` classes in a frame, from the (1, rows, cols) labels of the one `before` it.

    The `background` may appear anywhere, since it is what a moving thing uncovers.
    """
    carried = fetched(before[:, ::_CELL, ::_CELL], step.shifts / _CELL)
    inside = carried == marked[:, None, None, None]
    distances = np.concatenate([~inside, inside]) * np.float32(1000)
    steps = np.ones_like(distances)
    kernels_for(distances).geodesic(distances, steps, steps, (1, 1, 1), 1)
    outside, depth = np.split(distances, 2)
    planes = np.ones((len(marked) + 1, *carried.shape), np.float32)
    planes[:-1] = _PULL * np.clip((outside - depth) / _RIM, -1, 1) * step.trust
    things = np.flatnonzero(marked != background)
    for number in things:
        planes[number] += _RARE + _FURTHER * np.maximum(outside[number] - _RIM, 0) if inside[number].any() else _LOST
    if len(things):
        away = outside[things].min(axis=0)
        regions = [
            own if value != background else (away > 1) & (away < _AROUND)
            for own, value in zip(inside, marked, strict=True)
        ]
        planes[:-1] += _speed_costs(step, (away > _RIM) & (step.trust > 0.5), regions)
    return PriorCosts(planes, (1, _CELL, _CELL), _SMOOTHNESS, 1.0)


def _speed_costs(step: Step, still: np.ndarray, regions: list[np.ndarray]) -> np.ndarray:
    """How unlike each class's region a cell is, in its speed against the camera's motion, which `still` cells show."""
    speeds = np.hypot(*(step.shifts - _camera_shifts(step.shifts, still)))
    bins = np.clip(5 * np.log(speeds + 0.3) + 6.1, 0, _SPEEDS - 1).astype(np.intp)
    counts = np.array([np.bincount(bins[own], minlength=_SPEEDS) + 1e-3 for own in regions], np.float32)
    shares = blur((counts / counts.sum(axis=1, keepdims=True))[:, None, None], 1.5)[:, 0, 0]
    return -np.log(shares + 0.01).take(bins, axis=1)


def _camera_shifts(shifts: np.ndarray, still: np.ndarray) -> np.ndarray:
    """The quadratic field that fits the `still` cells' shifts with the least absolute error."""
    y, x = np.meshgrid(*(np.linspace(-0.5, 0.5, n, dtype=np.float32) for n in shifts.shape[2:]), indexing="ij")
    terms = np.stack([np.ones_like(y), y, x, y * y, x * x, x * y])
    some = np.s_[..., ::4, ::4]
    known, seen = terms[some][:, still[0][some]], shifts[:, 0][some][:, still[0][some]]
    weights = np.ones(known.shape[1])
    for _ in range(4):
        fit = np.linalg.solve((known * weights) @ known.T + 1e-3 * np.eye(len(terms)), (known * weights) @ seen.T)
        weights = 1 / (np.hypot(*(fit.T @ known - seen)) + 0.3)
    return np.einsum("ts,tyx->syx", fit.astype(np.float32), terms)[:, None]

"""The data term: each class's cost at each pixel, from the classifier's votes and a prior, with marks held fixed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ..backend.arrays import Array, array_module, to_module
from ..backend.dispatch import kernels_for
from ..core.marks import Marks, class_numbers
from ..core.registry import check_number, storable
from ..core.window import Extent, Window
from ..image.filters import blur
from ..image.resampling import enlarge, positions

_LEAN = 2.0


class DataTerm(Protocol):
    def cost(self, probability: np.ndarray) -> np.ndarray: ...

    def probabilities(self, costs: Array) -> Array:
        """The inverse of `cost`, up to a factor at each pixel."""


@storable("log")
@dataclass(frozen=True)
class LogLikelihood:
    """-log(p + floor): the floor keeps a unanimous forest from being infinitely sure."""

    floor: float = 0.03

    def __post_init__(self) -> None:
        check_number("floor", self.floor, 1e-9, 1)

    def cost(self, probability: np.ndarray) -> np.ndarray:
        return -np.log(probability + self.floor)

    def probabilities(self, costs: Array) -> Array:
        return array_module(costs).exp(costs.min(axis=0) - costs)


@dataclass(frozen=True, eq=False)
class PriorCosts:
    """A prior's answer for one image: what the places of the marks add to appearance, on a coarse grid."""

    planes: Array
    """(classes + 1, cells...) float32: a cost to add to each class, then the weight of the classifier."""
    cell: Extent
    smoothness: float
    """The method's own price of a boundary."""
    nearness: float
    """From 0, where appearance alone decides, to 1, where classes stay near their marks."""
    corner: Extent = (0, 0, 0)
    """The pixel at which the grid begins."""

    @classmethod
    def uniform(cls, offsets: ArrayLike, smoothness: float) -> PriorCosts:
        """The same cost for a class at every pixel, of an image of any size: appearance alone decides."""
        return cls(np.append(offsets, 1).astype(np.float32).reshape(-1, 1, 1, 1), (1, 1, 1), smoothness, 0.0)

    def leaning_to(self, labels: Array, marked: np.ndarray, factor: Extent) -> PriorCosts:
        """From an overview's costs and labels, the costs for the image that is `factor` times as large.

        A tile cannot see what smoothing did at the overview's scale, so its labels count as evidence. Where classes
        are sought everywhere, their instances may be finer than the overview, and it has that much less to say.
        """
        xp = array_module(labels)
        planes = enlarge(to_module(self.planes, xp), self.cell, Window.whole(labels.shape)).copy()
        planes[:-1] -= blur((labels == xp.asarray(marked)[:, None, None, None]) * np.float32(_LEAN), 1)
        planes *= self.nearness
        planes[-1] += 1 - self.nearness
        return replace(self, planes=planes, cell=factor)


def data_costs(votes: Array, total: int, term: DataTerm, prior: PriorCosts, window: Window) -> Array:
    """(classes, slices, rows, cols) float32 for the votes on a window."""
    table = term.cost(np.minimum(np.arange(256) / total, 1)).astype(np.float32)
    window = window.within(Window(prior.corner, window.stop))
    before, share = positions(window.start[1], window.stop[1], prior.cell[1], prior.planes.shape[2])
    near = to_module(prior.planes[:, :, before[0] : before[-1] + 2], array_module(votes))
    rows = enlarge(near, prior.cell, window, axes=(-3, -1))
    return kernels_for(votes).weigh(votes, table, rows, before - before[0], share)


def hold_marks(costs: Array, marks: Marks, marked: np.ndarray, price: float) -> None:
    """Make every class but its own cost `price` at each marked pixel, in place."""
    if len(marks):
        kernels_for(costs).hold(costs, marks.positions, class_numbers(marks.values, marked), price)

"""Which of several counted classes each object has, by its size, its shape and its brightness in each channel."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..backend.cpu.jit import compiled
from ..core.registry import storable
from ..core.window import Extent

_SHAPE = 6  # sums of y, x, y², x², yx, and the sides of pixels on the outline
_LEAST_SPREAD = (0.08, 0.06, 0.02, 0.01, 0.01)  # of size, elongation, raggedness, brightness, texture: less is noise


def described(numbers: np.ndarray, around: np.ndarray, values: np.ndarray, corner: Extent) -> np.ndarray:
    """A row for each of the `numbers`, of sums that `traits` takes. They add up over an object's parts.

    `around` is the same objects with one more row and col on each side, and `values` is (channels, *numbers.shape).
    """
    sums = np.zeros((numbers.max() + 1, _SHAPE + 2 * len(values)))
    _describe(numbers, around, np.ascontiguousarray(values), corner, sums)
    return sums[1:]


@compiled
def _describe(numbers: np.ndarray, around: np.ndarray, values: np.ndarray, corner: Extent, sums: np.ndarray) -> None:
    for z in range(numbers.shape[0]):
        for y in range(numbers.shape[1]):
            for x in range(numbers.shape[2]):
                if numbers[z, y, x]:
                    own, row, col, same = sums[numbers[z, y, x]], y + corner[1], x + corner[2], around[z, y + 1, x + 1]
                    own[0] += row
                    own[1] += col
                    own[2] += row * row
                    own[3] += col * col
                    own[4] += row * col
                    own[5] += int(around[z, y, x + 1] != same) + int(around[z, y + 2, x + 1] != same)
                    own[5] += int(around[z, y + 1, x] != same) + int(around[z, y + 1, x + 2] != same)
                    for channel in range(len(values)):
                        own[_SHAPE + channel] += values[channel, z, y, x]
                        own[_SHAPE + len(values) + channel] += values[channel, z, y, x] ** 2


def traits(pixels: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """(objects, traits): size, elongation, raggedness, then each channel's mean, then each one's deviation."""
    means = sums.T / pixels
    y, x, yy, xx, yx, sides = means[:_SHAPE]
    down, across, both = yy - y * y + 1 / 12, xx - x * x + 1 / 12, yx - y * x
    middle, spread = (down + across) / 2, np.hypot((down - across) / 2, both)
    major, minor = np.sqrt(middle + spread), np.sqrt((middle - spread).clip(1 / 12))
    ellipse = 4 * np.sqrt(2 * (major**2 + minor**2)) / (np.pi * major * minor)  # twice its `sides`
    brightness, squares = np.split(means[_SHAPE:], 2)
    shape = [np.log(pixels), np.log(major / minor), np.log(np.maximum(sides, 1e-6) / ellipse)]
    return np.vstack([*shape, brightness, np.sqrt((squares - brightness**2).clip(0))]).T


@storable("kinds")
@dataclass(frozen=True, eq=False)
class Kinds:
    """The marked objects. Another gets the class of those that are nearest in the traits that tell them apart."""

    examples: np.ndarray
    """(examples, traits)."""
    classes: np.ndarray
    """The place of each example's class among the counted ones."""
    weights: np.ndarray
    """One for each trait."""

    def check(self, count: int, channels: int) -> None:
        """Raise unless these are objects of `count` classes, in an image with so many channels."""
        shape = (len(self.classes), 3 + 2 * channels)
        fits = self.examples.shape == (*self.classes.shape, *self.weights.shape) == shape
        if not (fits and np.isin(self.classes, range(count)).all()):
            raise ValueError("its marked objects and classes differ")

    @classmethod
    def learn(cls, population: np.ndarray, classes: np.ndarray) -> Kinds:
        """`classes` is -1 for the objects of the `population` that nobody marked."""
        examples, known = population[classes >= 0], classes[classes >= 0]
        if len(names := np.unique(known)) < 2:
            return cls(examples[:0], known[:0], np.zeros(population.shape[1]))
        least = np.repeat(_LEAST_SPREAD, [1, 1, 1, *[(population.shape[1] - 3) // 2] * 2])
        centres = np.array([examples[known == name].mean(axis=0) for name in names])
        scatter = np.square(examples - centres[np.searchsorted(names, known)]).sum(axis=0)
        # A few examples say little about the spread within a class, so the unmarked objects count as three more:
        # in a trait that parts the classes, each of them lies near one of the centres.
        nearest = np.square(population - centres[:, None]).min(axis=0).mean(axis=0)
        within = (scatter + 3 * nearest) / (len(known) - len(names) + 3) + least**2
        ratio = centres.var(axis=0) / within
        return cls(examples, known, np.sqrt((ratio / max(ratio.max(), 1e-12)) ** 2 / within))

    def scaled(self, factor: float) -> Kinds:
        """With each example `factor` times as wide and as high."""
        return replace(self, examples=self.examples + 2 * np.log(factor) * (np.arange(len(self.weights)) == 0))

    def of(self, objects: np.ndarray, count: int) -> np.ndarray:
        """The place of each object's class, among `count` classes."""
        from scipy.spatial import KDTree

        distances = np.full((count, len(objects)), np.inf)
        for name in np.unique(self.classes):
            own, points = self.examples[self.classes == name] * self.weights, objects * self.weights
            # The nearest example follows a class of several kinds, and the centre is steadier than any one example.
            distances[name] = KDTree(own).query(points)[0] + np.linalg.norm(points - own.mean(axis=0), axis=1) / 2
        return distances.argmin(axis=0)

"""A random forest (Breiman, 2001) on byte features."""

from dataclasses import dataclass, replace
from math import isqrt

import numpy as np

from ..backend.arrays import Array
from ..backend.dispatch import kernels_for
from ..core.registry import check_whole, storable
from .base import Samples


@storable("forest")
@dataclass(frozen=True, eq=False)
class Trees:
    """A trained forest, laid out for `forest_votes`."""

    splits: np.ndarray
    starts: np.ndarray
    leaves: np.ndarray

    def __post_init__(self) -> None:
        # The kernel checks no bounds, and these arrays may come from a file.
        splits, starts, leaves = self.splits, self.starts, self.leaves
        if not (
            (splits.dtype, starts.dtype, leaves.dtype) == (np.int32, np.int64, np.int32)
            and (splits.shape[1:], leaves.ndim, starts.shape) == ((4,), 2, (len(leaves) + 1,))
            and splits.min(initial=0) >= 0 <= starts.min() <= starts.max() <= len(splits)
            and leaves.shape[1] > 1 <= len(leaves) <= 255
        ):
            raise ValueError("the forest's arrays do not fit together")

    @property
    def total(self) -> int:
        return len(self.leaves)

    def votes(self, features: Array) -> Array:
        if self.splits[:, 0].max(initial=0) >= len(features):
            raise ValueError(f"The forest was trained on more than these {len(features)} features.")
        return kernels_for(features).forest_votes(features, self.splits, self.starts, self.leaves)


@dataclass(frozen=True)
class Forest:
    """`trees` trees of at most `leaves` leaves, each grown on about `bag` of the `samples` of every class.

    With `plain`, most trees go by the first feature, a pixel's own brightness, if that is enough to tell the strokes
    apart. Wider features would do as well on the strokes, but would fatten thin structures.
    """

    trees: int = 24
    leaves: int = 32
    bag: int = 128
    samples: int = 1000
    plain: bool = True

    def __post_init__(self) -> None:
        check_whole("A forest's number of trees", self.trees, range(1, 256))
        check_whole("A tree's number of leaves", self.leaves, range(2, 256))
        check_whole("The size of a tree's bag", self.bag, range(32, 10**9))
        check_whole("The number of samples", self.samples, range(32, 10**9))

    def larger(self) -> "Forest":
        """A forest like this one, for many more samples."""
        return replace(self, leaves=min(255, 3 * self.leaves), bag=8 * self.bag, samples=4 * self.samples)

    def train(self, samples: Samples) -> Trees:
        from ..backend.cpu.growth import grow_trees

        # Many classes need a few leaves each.
        leaves = min(255, max(self.leaves, 4 * (int(samples.labels.max()) + 1)))
        tries = max(1, isqrt(len(samples.features)))
        return Trees(
            *grow_trees(*samples, trees=self.trees, leaves=leaves, bag=self.bag, tries=tries, plain=self.plain)
        )

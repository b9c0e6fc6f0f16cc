"""What a feature is, and how features become the bytes that classifiers read."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from ..backend.arrays import Array, array_module
from ..backend.dispatch import kernels_for
from ..backend.pool import parallel_map
from ..core.window import Window
from ..image.normalisation import Patch

Sample = Callable[[int, int], list[Patch]]
"""Gives all of a small image or, of a large one, the number of squares that it is asked for, with that side."""


class Planes(NamedTuple):
    """Some of a feature's values, and the fixed range that 256 levels cover."""

    name: str
    values: Array
    """(n, slices, rows, cols) float32."""
    low: float
    high: float
    root: bool = False
    """Whether the levels are finest near zero, as suits differences and energies."""


class Feature(Protocol):
    @property
    def halo(self) -> int:
        """How many pixels away, within a slice, the image affects a pixel's values."""

    def planes(self, patch: Patch) -> Iterator[Planes]: ...


@runtime_checkable
class MultiscaleFeature(Feature, Protocol):
    @property
    def scales(self) -> int:
        """The planes come in this many equal groups, the one with the widest window first."""


@runtime_checkable
class FittedFeature(Feature, Hashable, Protocol):
    def fitted(self, sample: Sample) -> Feature:
        """This feature with its ranges taken from an image, for one whose values have no fixed range."""


def encode(features: Sequence[Feature], patch: Patch, inner: Window | None = None) -> tuple[Array, tuple[str, ...]]:
    """The (n, slices, rows, cols) uint8 features of a patch or an `inner` window of it, and the name of each."""
    _ = patch.gray  # shared by the threads below
    groups = parallel_map(lambda feature: [(own.name, as_bytes(own)) for own in feature.planes(patch)], features)
    parts = [part for group in groups for part in group]
    names = tuple(name for name, planes in parts for _ in range(len(planes)))
    at = (..., *inner.slices) if inner else ...
    return array_module(patch.values).concatenate([planes[at] for _, planes in parts]), names


def as_bytes(planes: Planes) -> Array:
    xp = array_module(planes.values)
    out = xp.empty(planes.values.shape, np.uint8)
    kernels_for(out).quantise(xp.ascontiguousarray(planes.values), planes.low, planes.high, planes.root, out)
    return out

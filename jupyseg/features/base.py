"""What a feature is, and how features become the bytes that classifiers read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ..kernels import Array, array_module, loops
from ..kernels.pool import spread
from ..normalisation import Patch


class Planes(NamedTuple):
    """Some of a feature's values, and the fixed range that 256 levels are spread over."""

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


def encode(features: Sequence[Feature], patch: Patch) -> Array:
    """All the features of a patch, as (n, slices, rows, cols) uint8."""
    _ = patch.gray  # shared by the threads below
    groups = spread(lambda feature: [as_bytes(planes) for planes in feature.planes(patch)], features)
    return array_module(patch.values).concatenate([part for group in groups for part in group])


def as_bytes(planes: Planes) -> Array:
    xp = array_module(planes.values)
    out = xp.empty(planes.values.shape, np.uint8)
    loops(out).quantise(xp.ascontiguousarray(planes.values), planes.low, planes.high, planes.root, out)
    return out

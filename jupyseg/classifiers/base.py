"""What a classifier is, before and after training."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from ..backend.arrays import Array


class Samples(NamedTuple):
    """A training set, on the CPU."""

    features: np.ndarray
    """(features, n) uint8."""
    labels: np.ndarray
    """(n,) uint8; each of 0..K-1 occurs."""
    keys: np.ndarray
    """(n,) uint32 hashes of position, for any random choice."""

    @classmethod
    def joined(cls, parts: Iterable["Samples"]) -> "Samples":
        return cls(*(np.ascontiguousarray(np.concatenate(part, axis=-1)) for part in zip(*parts, strict=True)))

    def only(self, chosen: np.ndarray) -> "Samples":
        """Those where `chosen` is true."""
        return Samples(*(np.ascontiguousarray(part.compress(chosen, axis=-1)) for part in self))


class Trained(Protocol):
    @property
    def total(self) -> int:
        """The number of votes, 255 at most, that stands for certainty."""

    def votes(self, features: Array) -> Array:
        """(classes, ...) uint8 for (features, ...) uint8."""


class Classifier(Protocol):
    @property
    def samples(self) -> int:
        """About how many marked pixels of each class and image to train on."""

    def train(self, samples: Samples) -> Trained: ...

"""Solutions that take no solving: a stored guess, labels that are done, and another solution in other class values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from math import prod
from typing import Any

import numpy as np

from ..backend.arrays import to_host
from ..core.cache import cached_property
from ..core.memory import require_room
from ..core.tiling import is_tiled
from ..core.window import Window, cells
from ..image import Image
from ..image.view import may_lack_data
from ..io.readers.guesses import Guess, Legend
from .solution import Solution, strided_part

_BLOCK = (8, 1024, 1024)


class GivenSolution:
    """What a subclass's `_labels` gives, wherever the image has data."""

    nearness = 0.0

    def __init__(self, image: Image, marked: Any) -> None:
        self.image, self.marked = image, np.unique(marked).astype(np.uint8)

    @cached_property
    def labels(self) -> np.ndarray:
        require_room(prod(self.image.extent), f"The labels of {self.image!r}")
        return self._read(self._labels, Window.whole(self.image.extent), 1, (), np.uint8)

    @property
    def probabilities(self) -> np.ndarray:
        return self.probabilities_in(Window.whole(self.image.extent), 1, True)

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        if is_tiled(self.image.extent) and "labels" not in vars(self):
            if not exact and step > 1:
                return self._glance(window, step)
            return self._read(self._labels, window, step, (), np.uint8)
        return self.labels[window.slices][:, ::step, ::step]

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        require_room(4 * len(self.marked) * window.size // step**2, f"The probabilities of {self.image!r}")
        return self._read(self._probabilities, window, step, self.marked.shape, np.float32)

    def _glance(self, window: Window, step: int) -> np.ndarray:
        valid = self.image.read(window, step)[1] if may_lack_data(self.image) else None
        return self._labels(window, step) * (True if valid is None else to_host(valid))

    def _labels(self, window: Window, step: int = 1) -> np.ndarray:
        raise NotImplementedError

    def _probabilities(self, window: Window) -> np.ndarray:
        return self.marked[:, None, None, None] == self._labels(window)

    def _read(self, of: Callable[[Window], np.ndarray], window: Window, step: int, lead: tuple, dtype: type) -> Any:
        """Block by block, and never strided, since a file would answer that from its pyramid."""
        out: np.ndarray = np.empty(lead + cells(window.shape, (1, step, step)), dtype)
        for block in window.tiles(_BLOCK, self.image.extent):
            found = of(block := block.overlap(window))
            if may_lack_data(self.image) and (valid := self.image.read(block)[1]) is not None:
                found = found * to_host(valid)
            target, source = strided_part(block, window, step)
            every = (slice(None),) * len(lead)
            out[(*every, *target)] = found[(*every, *source)]
        return out


class ReadSolution(GivenSolution):
    """The labels that a function gives for any window."""

    def __init__(self, image: Image, marked: Any, labels_in: Callable[[Window], np.ndarray]) -> None:
        super().__init__(image, marked)
        self._labels_in = labels_in

    def _labels(self, window: Window, step: int = 1) -> np.ndarray:
        return self._labels_in(window)[:, ::step, ::step]


class GuessedSolution(GivenSolution):
    """Stored labels or probabilities, with their numbers as the `legend` explains them."""

    def __init__(self, image: Image, guess: Guess, legend: Legend) -> None:
        super().__init__(image, legend.planes if guess.weighed else list(legend.labels.values()) or [1])
        self._guess, self._legend = guess, legend

    def _labels(self, window: Window, step: int = 1) -> np.ndarray:
        if self._guess.weighed:
            return np.array(self._legend.planes, np.uint8)[self._weights(window, step).argmax(axis=0)]
        (stored,), known = self._guess.read(window, step), sorted(self._legend.labels.items()) or [(0, 0)]
        labels, values = np.transpose(known)
        if stored.dtype.itemsize == 1 and stored.dtype.kind != "i":
            table = values.take(np.searchsorted(labels, np.arange(256)), mode="clip").astype(np.uint8)
            return table.take(stored.astype(np.uint8, copy=False))
        return values.astype(np.uint8).take(np.searchsorted(labels, stored), mode="clip")

    def _probabilities(self, window: Window) -> np.ndarray:
        if not self._guess.weighed:
            return super()._probabilities(window)
        weights = self._weights(window)[np.argsort(self._legend.planes)].astype(np.float32)
        weights += ~weights.any(axis=0)
        return weights / weights.sum(axis=0)

    def _weights(self, window: Window, step: int = 1) -> np.ndarray:
        planes = self._guess.read(window, step)
        if (low := planes.min()) < 0 or (len(planes) == 1 and planes.max() > 1 + 1e-4):
            raise ValueError(
                f"The initial probabilities run from {low:.3g} to {planes.max():.3g}, and not from 0 to 1. "
                "If they are logits, pass their softmax or sigmoid."
            )
        return np.concatenate([np.maximum(1 - planes, 0), planes]) if len(planes) == 1 else planes


class RenumberedSolution:
    """A solution with `values[v]` in place of each class value `v`."""

    def __init__(self, solution: Solution, values: Mapping[int, int]) -> None:
        self.inner, self._table = solution, np.arange(256, dtype=np.uint8)
        self._table[list(values)] = list(values.values())
        self._order = np.argsort(self._table[solution.marked])
        self.image, self.nearness = solution.image, solution.nearness
        self.marked = self._table[solution.marked][self._order]

    @cached_property
    def labels(self) -> np.ndarray:
        return self._table[self.inner.labels]

    @property
    def probabilities(self) -> np.ndarray:
        return self.inner.probabilities[self._order]

    @property
    def instance_classes(self) -> np.ndarray:
        return self._table[self.inner.instance_classes]  # type: ignore[attr-defined]

    def __getattr__(self, name: str) -> Any:
        if name not in ("instances", "instances_in", "object_width", "pixels", "counting"):
            raise AttributeError(name)
        return getattr(self.inner, name)

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self._table[self.inner.labels_in(window, step, exact)]

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.inner.probabilities_in(window, step, exact)[self._order]

"""The labels of the parts of an image that have been solved."""

import zlib
from collections.abc import Callable
from math import prod
from threading import Lock

import numpy as np

from ..core.window import Extent, Window

_PLAIN = 1 << 27  # pixels; the labels of a larger image are kept compressed, which makes them about 50 times smaller


class LabelStore:
    """Safe for threads: of two readers that want the same part, one solves it."""

    def __init__(self, extent: Extent) -> None:
        self._compressed = prod(extent) > _PLAIN
        self._parts: dict[Window, np.ndarray | bytes] = {}
        self._locks: dict[Window, Lock] = {}

    def __contains__(self, part: Window) -> bool:
        return part in self._parts

    def get(self, part: Window, solve: Callable[[], np.ndarray]) -> np.ndarray:
        with self._locks.setdefault(part, Lock()):
            if part not in self._parts:
                labels = solve()
                self._parts[part] = zlib.compress(labels.tobytes(), 1) if self._compressed else labels
                return labels
        kept = self._parts[part]
        return np.frombuffer(zlib.decompress(kept), np.uint8).reshape(part.shape) if isinstance(kept, bytes) else kept

    def share(self, labels: np.ndarray) -> None:
        """Keep views of the whole image's labels in place of the parts."""
        self._parts = {part: labels[part.slices] for part in self._parts}

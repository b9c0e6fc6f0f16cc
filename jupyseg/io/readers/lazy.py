"""Large files as arrays that load only what is asked of them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

MAP_ABOVE = 1 << 27
"""Uncompressed files with more bytes than this are left on disk."""

DECODE_LIMIT = 1 << 30
"""The most bytes that are decoded at once. A larger TIFF is read by its tiles, strips or pages."""


class OnDisk:
    """An array in a file that is opened anew for each read.

    So nothing holds the file open, mapped pages do not pile up in memory, and a Dask worker is sent a path.
    """

    def __init__(self, opened: Callable[[], AbstractContextManager[Any]]) -> None:
        self._opened = opened
        with opened() as array:
            self.shape: tuple[int, ...] = tuple(array.shape)
            self.dtype = np.dtype(array.dtype)
            self.chunks: tuple[int, ...] | None = getattr(array, "chunks", None)

    def __getitem__(self, index: Any) -> np.ndarray:
        with self._opened() as array:
            return np.asarray(array[index])

"""Reading NumPy's .npy."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...image import Image
from . import lazy
from .request import Request


def read(path: Path, request: Request) -> Image:
    request.only_image()
    return request.bare(request.held(lazy.OnDisk(partial(_mapped, path)), lazy.MAP_ABOVE))


@contextmanager
def _mapped(path: Path) -> Iterator[Any]:
    # Mapping checks the header against the file's size, and never unpickles.
    yield np.load(path, mmap_mode="r", allow_pickle=False)

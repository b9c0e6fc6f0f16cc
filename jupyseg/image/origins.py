"""The files behind an array, so that nothing is saved over them."""

import gc
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

# Objects of these libraries hold the arrays and file names that they will read from, however deep.
_WRAPPERS = ("dask", "xarray", "zarr", "tifffile", "functools")


def origins(source: Any) -> tuple[Path, ...]:
    """The files and Zarr stores that `source` is known to be read from. An array in memory has none."""
    found: set[Path] = set()
    seen: dict[int, Any] = {}  # keeps each object, so that its id is not used again
    waiting = [source]
    while waiting:
        if id(item := waiting.pop()) in seen:
            continue
        seen[id(item)] = item
        library = type(item).__module__.partition(".")[0]
        if isinstance(item, str | os.PathLike):
            with suppress(OSError, ValueError):  # most text is no file's name, and some cannot be one
                if Path(item).is_file():
                    found.add(Path(item).resolve())
        elif isinstance(item, np.ndarray):
            waiting += [getattr(item, "filename", None), item.base]
        elif library == "PIL":
            waiting += [getattr(item, "filename", None), getattr(getattr(item, "fp", None), "name", None)]
        elif library == "h5py" and getattr(item, "file", None):
            waiting.append(item.file.filename)
        elif library == "tifffile" and hasattr(item, "dirname"):  # a FileHandle
            waiting.append(item.path)
        elif library == "zarr" and (root := _folder_of(getattr(item, "store", None))):
            found.add((root / item.path).resolve())
        elif library in _WRAPPERS or isinstance(item, dict | list | tuple):
            waiting += gc.get_referents(item)
    return tuple(sorted(found))


def _folder_of(store: Any) -> Path | None:
    """Where a Zarr store lies on this machine: a local store has a `root`, and one opened by fsspec a `path`."""
    place = getattr(store, "root", None) or getattr(store, "path", None)
    return Path(place) if place and Path(place).is_dir() else None

"""An `Image` from a path, by the reader that its content calls for."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.cache import Cache
from ...image import Image, as_image
from ...image.adapters import describe, is_instance, layout_hints
from ...image.axes import layout
from ...image.collection import ImageCollection
from ...image.errors import DamagedError, ImageError
from ...image.origins import origins
from . import lazy
from .folders import is_folder
from .request import Request


def read_image(
    path: str | os.PathLike[str],
    *,
    channel_axis: int | None = None,
    color: str | None = None,
    spacing: Any = None,
    series: int | None = None,
    time: int | None = None,
) -> Image:
    """Read an image file, with its axes, channel names, pixel size, missing data and georeferencing.

    Parameters
    ----------
    path : path
        A file, or a Zarr store. Stores and large TIFF and .npy files stay on disk.
    channel_axis, color, spacing : optional
        As in `segment`. They beat what the file says.
    series : int, optional
        Which of several images in the file, from 0.
    time : int, optional
        Which time point of a file that also has slices, from 0.

    Returns
    -------
    Image
        `np.asarray()` of it is (rows, cols[, channels]) or (slices, rows, cols[, channels]).
    """
    return open_image(Path(path), channel_axis=channel_axis, color=color, spacing=spacing, series=series, time=time)


def open_image(source: Any, *, series: int | None = None, time: int | None = None, **keywords: Any) -> Image:
    """A path, a Zarr group, or anything that `as_image` takes, as an `Image`."""
    request = Request(layout_hints(**keywords), series, time)
    if isinstance(source, str | os.PathLike):
        return read_file(Path(source), request, keywords)
    if is_instance(source, "zarr", "Group"):
        from .ome_zarr import read_zarr

        source = replace(read_zarr(source, request), files=origins(source))
    return as_image(source, **keywords)


def open_images(sources: Sequence[Any], cache: Cache, **keywords: Any) -> ImageCollection:
    """Arrays and paths as a collection, in which each is read by `open_image` with these keywords."""
    return ImageCollection(sources, partial(open_image, **keywords), cache)


def read_file(path: Path, request: Request, keywords: dict[str, Any]) -> Image:
    """Read a file or a Zarr store. `keywords` are those of `as_image`. Any failure names the file."""
    path = path.expanduser()
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if is_folder(path):
        raise IsADirectoryError(f"{path} is a folder, not an image.")
    try:
        image = replace(_decode(path, request), name=path.name, path=path.resolve())
    except (ImportError, MemoryError, PermissionError):
        raise
    except ImageError as error:
        raise type(error)(f"Cannot read {path}. {error}") from error
    except Exception as error:  # each decoder has exceptions of its own, and a damaged file can reach any
        reason = " ".join(str(error).split()) or type(error).__name__
        raise DamagedError(f"Cannot read {path}. It is truncated, damaged or of an unknown kind ({reason}).") from error
    try:
        return as_image(image, **keywords)
    except ValueError as error:
        raise ImageError(f"Cannot read {path}. {error}") from error


def _decode(path: Path, request: Request) -> Image:
    """Choose the reader by content, since a file's name may lie."""
    if path.is_dir():
        from .ome_zarr import read_zarr

        return read_zarr(path, request)
    with path.open("rb") as file:
        magic = file.read(6)
    if magic[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
        from .tiff import read_tiff

        return read_tiff(path, request)
    request.pick(1, "")
    request.layout("yx", (1, 1))  # refuses a time point, which only TIFF and Zarr can have
    if magic == np.lib.format.MAGIC_PREFIX:
        data = lazy.OnDisk(partial(_mapped_npy, path.resolve()))
        axes = layout(data.shape, **request.hints)
        return describe(data if path.stat().st_size > lazy.MAP_ABOVE else data[...].copy(), axes)
    from .pillow import read_picture

    return read_picture(path, request)


@contextmanager
def _mapped_npy(path: Path) -> Iterator[Any]:
    # Mapping checks the header against the file's size, and never unpickles.
    yield np.load(path, mmap_mode="r", allow_pickle=False)

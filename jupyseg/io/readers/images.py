"""An `Image` from a path, by the reader that its content calls for."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, overload

from ...core.cache import Cache
from ...image import Image, as_image
from ...image.adapters import is_instance, layout_hints
from ...image.collection import ImageCollection
from ...image.errors import DamagedError, ImageError
from ...image.origins import origins
from .folders import is_folder
from .formats import reader_for, suffix_of
from .request import Choice, Request, Several


@overload
def read_image(
    path: str | os.PathLike[str],
    *,
    channel_axis: int | None = ...,
    color: str | None = ...,
    spacing: Any = ...,
    time_axis: int | None = ...,
    interval: float | None = ...,
    series: int | None = ...,
    time: int | None = ...,
) -> Image: ...


@overload
def read_image(
    path: str | os.PathLike[str],
    *,
    channel_axis: int | None = ...,
    color: str | None = ...,
    spacing: Any = ...,
    time_axis: int | None = ...,
    interval: float | None = ...,
    series: Literal["all"],
    time: Choice = ...,
) -> list[Image]: ...


@overload
def read_image(
    path: str | os.PathLike[str],
    *,
    channel_axis: int | None = ...,
    color: str | None = ...,
    spacing: Any = ...,
    time_axis: int | None = ...,
    interval: float | None = ...,
    series: int | None = ...,
    time: Literal["all"],
) -> list[Image]: ...


def read_image(
    path: str | os.PathLike[str],
    *,
    channel_axis: int | None = None,
    color: str | None = None,
    spacing: Any = None,
    time_axis: int | None = None,
    interval: float | None = None,
    series: Choice = None,
    time: Choice = None,
) -> Image | list[Image]:
    """Read an image file, with its axes, channel names, pixel size, missing data and georeferencing.

    Parameters
    ----------
    path : path
        A file, a Zarr store, or a folder of numbered slices or of DICOM files. Stores and large files stay on disk.
    channel_axis, color, spacing, time_axis, interval : optional
        As in `segment`. They beat what the file says.
    series : int or "all", optional
        Which of several images, scenes or positions in the file, from 0.
    time : int or "all", optional
        Which time point, from 0. By default, the image has them all.

    Returns
    -------
    Image, or a list of them for "all"
        `np.asarray()` of one is (rows, cols[, channels]) or ([time points, ]slices, rows, cols[, channels]).

    Raises
    ------
    ValueError
        If the file is damaged, or holds several images and `series` does not say which.
    ImportError
        If its format needs an extra that is not installed.
    """
    keywords: dict[str, Any] = {"channel_axis": channel_axis, "color": color, "spacing": spacing}
    keywords |= {"time_axis": time_axis, "interval": interval}
    request = _request(series, time, keywords)
    if "all" in (series, time):
        return _each(Path(path), request._replace(memo={}), keywords)
    return read_file(Path(path), request, keywords)


def open_image(
    source: Any, *, series: int | None = None, time: int | None = None, folder_is_stack: bool = False, **keywords: Any
) -> Image:
    """A path, a Zarr group, or anything that `as_image` takes, as an `Image`."""
    request = _request(series, time, keywords)
    if isinstance(source, str | os.PathLike):
        if is_folder(source) and not folder_is_stack:
            raise IsADirectoryError(f"{source} is a folder, not an image. read_image() makes a stack of its slices.")
        return read_file(Path(source), request, keywords)
    if is_instance(source, "zarr", "Group"):
        from .ome_zarr import read

        source = replace(read(source, request), files=origins(source))
    return as_image(source, **keywords)


def open_images(sources: Sequence[Any], cache: Cache, **keywords: Any) -> ImageCollection:
    """Arrays and paths as a collection, in which each is read by `open_image` with these keywords."""
    return ImageCollection(sources, partial(open_image, **keywords), cache)


def read_file(path: Path, request: Request, keywords: dict[str, Any]) -> Image:
    """Read a file, a Zarr store or a folder of slices, with the `keywords` of `as_image`. A failure names it."""
    path = path.expanduser()
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    try:
        image = _decode(path.absolute(), request)
    except (ImportError, MemoryError, PermissionError, Several):
        raise
    except ImageError as error:
        raise type(error)(f"Cannot read {path}. {error}") from error
    except Exception as error:  # each decoder has exceptions of its own, and a damaged file can reach any
        reason = " ".join(str(error).split()) or type(error).__name__
        message = f"Cannot read {path}. It is truncated, damaged or of an unknown kind ({reason})."
        raise DamagedError(message) from error
    try:
        return as_image(image, **keywords)
    except ValueError as error:
        raise ImageError(f"Cannot read {path}. {error}") from error


def _decode(path: Path, request: Request) -> Image:
    if is_folder(path):
        from .slices import read_folder

        # The folder is not the image's `path`, since results may be saved in it.
        return replace(read_folder(path, request, partial(read_file, keywords={})), name=path.resolve().name, path=None)
    return replace(reader_for(path)(path, request), name=path.name, path=path.resolve())


def _request(series: Choice, time: Choice, keywords: dict[str, Any]) -> Request:
    for name, choice in (("series", series), ("time", time)):
        if not (choice is None or choice == "all" or isinstance(choice, Integral)):
            raise TypeError(f'{name} is a number, counted from 0, or "all", not {choice!r}.')
    return Request(layout_hints(**keywords), series, time, color=keywords.get("color"))


def _each(path: Path, request: Request, keywords: dict[str, Any], tag: str = "") -> list[Image]:
    """Every image that a request for "all" stands for, named after its file and its place there."""
    try:
        image = read_file(path, request, keywords)
    except Several as several:
        images, count = [], len(several.choices)
        for number, label in several.choices.items():
            chosen: dict[str, Any] = {several.keyword: number, "among": request.among * count}
            words = " ".join([several.keyword, str(number), *re.findall(r"[-+.×\w]+", label)])  # fit for a file's name
            images += _each(path, request._replace(**chosen), keywords, f"{tag} ({words})" if count > 1 else tag)
        return images
    name, ending = image.name or "", len(suffix_of(path))
    return [replace(image, name=name[: len(name) - ending] + tag + name[len(name) - ending :])]

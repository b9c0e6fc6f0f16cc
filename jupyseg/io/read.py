"""Images and seeds from paths."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..classes import default_color
from ..image import Image, as_image
from ..image.adapters import describe, from_pil, is_instance, layout_hints
from ..image.axes import layout
from . import lazy
from .request import Request

SUFFIXES = (
    ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".gtif", ".gtiff", ".btf", ".svs", ".lsm",
    ".bmp", ".gif", ".webp", ".npy", ".zarr",
)  # fmt: skip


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

    `np.asarray()` of the result is (rows, cols[, channels]) or (slices, rows, cols[, channels]). Zarr stores
    and large TIFF and .npy files stay on disk. `series` picks one of several images in a file, and `time` one
    time point of a file that also has slices. The other keywords are those of `segment`.
    """
    return open_image(Path(path), channel_axis=channel_axis, color=color, spacing=spacing, series=series, time=time)


def open_image(source: Any, *, series: int | None = None, time: int | None = None, **keywords: Any) -> Image:
    """A path, a Zarr group, or anything that `as_image` takes, as an `Image`."""
    request = Request(layout_hints(**keywords), series, time)
    if isinstance(source, str | os.PathLike):
        return _read(Path(source), request, keywords)
    if is_instance(source, "zarr", "Group"):
        from .ome_zarr import read_zarr

        source = read_zarr(source, request)
    return as_image(source, **keywords)


def open_seeds(source: Any) -> Any:
    """The seeds in a file or picture, with no data as unmarked. A plain array is passed through."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        image = _read(path, Request(layout_hints(color="gray"), by_index=True), {})
    elif is_instance(source, "PIL.Image", "Image"):
        image = from_pil(source, by_index=True)
    elif isinstance(source, Image):
        image = source
    else:
        return source.filled(0) if isinstance(source, np.ma.MaskedArray) else source
    if image.color == "channels" and image.read_axes == "cyx":
        image = as_image(image, color="gray")
    if image.color == "channels":
        raise ValueError(f"Seeds are one class value a pixel, but {image!r} has {image.channels} channels.")
    values, valid = image.read()
    if valid is not None:
        values = np.where(valid, values, values.dtype.type(0))
    seeds = values[0] if image.channels == 1 else _values_of_colors(values, image.name or "The picture")
    return seeds.reshape(image.pixel_shape)


def image_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The images in a folder, in the order that people count: 2 before 10."""
    paths = (path for path in Path(folder).expanduser().iterdir() if not path.name.startswith("."))
    found = [path for path in paths if path.suffix.lower() in SUFFIXES and not is_folder(path)]
    return sorted(found, key=_natural)


def is_folder(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a folder of images, as opposed to one image. A Zarr store is one image."""
    path = Path(path).expanduser()
    return path.is_dir() and not any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup"))


def _natural(path: Path) -> tuple[list[Any], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.name


def _read(path: Path, request: Request, keywords: dict[str, Any]) -> Image:
    path = path.expanduser()
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if is_folder(path):
        raise IsADirectoryError(f"{path} is a folder, not an image.")
    try:
        return as_image(replace(_decode(path, request), name=path.name, path=path.resolve()), **keywords)
    except (ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:  # each decoder has exceptions of its own, and a damaged file can reach any
        reason = " ".join(str(error).split()) or type(error).__name__
        if not re.match(r"[A-Z].*\.$|\w+=.*\.$", reason):
            reason = f"It is truncated, damaged or of an unknown kind ({reason})."
        raise ValueError(f"Cannot read {path}. {reason}") from error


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
    from .pictures import read_picture

    return read_picture(path, request)


@contextmanager
def _mapped_npy(path: Path) -> Iterator[Any]:
    # Mapping checks the header against the file's size, and never unpickles.
    yield np.load(path, mmap_mode="r", allow_pickle=False)


def _values_of_colors(rgb: np.ndarray, name: str) -> np.ndarray:
    """Seeds that an editor turned from jupyseg's palette into RGB. No other colour names a class value."""
    palette = np.array([0] + [int(default_color(value)[1:], 16) for value in range(1, 256)])
    order = np.argsort(palette, kind="stable")
    if rgb.dtype == np.uint8:
        red, green, blue = rgb[:3].astype(np.uint32)
        packed = red << 16 | green << 8 | blue
        seeds = order[np.searchsorted(palette[order], packed).clip(max=255)]
        if (palette[seeds] == packed).all():
            return seeds.astype(np.uint8)
    raise ValueError(
        f"{name} is in RGB colour, which does not say which class each stroke is. Save seeds as a palette "
        "(indexed) or grey image, with 0 for unmarked pixels and 1, 2, … for the classes."
    )

"""Reading the pixels of a TIFF: which image, which axes, and what the samples mean."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ...core.extras import require
from ...image import Image
from ...image.adapters import describe, from_pil, names_are_rgb
from ...image.axes import layout, upright
from ...image.errors import DamagedError, ImageError
from . import lazy, tiff_metadata
from .request import Request

_LETTERS = {"Y": "y", "X": "x", "Z": "z", "T": "t", "C": "c", "S": "c", "E": "c"}
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.JPEG_LOSSY)
# tifffile goes on after these, with fewer pages or with zeros in place of the lost ones.
# Tag 270 is the description, which names the axes.
_LOSSES = ("page offset", "corrupted", "missing", "failed to read", "offset to first page", "TiffTag 270 ")


def read_tiff(path: Path, request: Request) -> Image:
    with _complaints_as_errors():
        with tifffile.TiffFile(path) as tiff:
            # Pages appended one at a time each declare a series of their own; together they are a stack.
            flags = {"is_shaped": False} if request.series is None and _appended(tiff) else {}
            if not flags:
                return _read(tiff, path, flags, request)
        with tifffile.TiffFile(path, **flags) as tiff:  # type: ignore[arg-type]
            return _read(tiff, path, flags, request)


@contextmanager
def _complaints_as_errors() -> Iterator[None]:
    """Keep tifffile's log off the user's screen, and fail if it tells of lost pixels."""
    thread, losses = threading.get_ident(), []

    def note(record: logging.LogRecord) -> bool:
        if record.thread == thread and any(sign in record.getMessage() for sign in _LOSSES):
            losses.append(record.getMessage())
        return record.thread != thread

    logger = logging.getLogger("tifffile")
    logger.addFilter(note)
    try:
        yield
    finally:
        logger.removeFilter(note)
        if losses:
            raise DamagedError(f"It is truncated, or part of it is missing ({losses[0].rpartition('> ')[2]}).")


def _appended(tiff: Any) -> bool:
    if not tiff.is_shaped or len(tiff.series) == 1:
        return False
    return len({(series.shape, series.dtype) for series in tiff.series}) == 1 and len(tiff.series[0]) == 1


def _read(tiff: Any, path: Path, flags: dict[str, bool], request: Request) -> Image:
    index = _series_index(tiff, request)
    series = tiff.series[index]
    page = series.keyframe
    if request.by_index and page.compression in _JPEG:
        raise ImageError("JPEG compression alters pixel values, so it cannot hold seeds. Save them as PNG.")
    axes, time, guessed = _layout(series, request)
    data = _pixels(tiff, path, flags, index)
    known = tiff_metadata.describe_tiff(tiff, index)
    known["has_depth"] = known.get("has_depth", False) and "Z" in series.axes
    if page.photometric != PHOTOMETRIC.MINISBLACK:
        data, axes = _as_seen(data, axes, tiff, page, known, request)
    if "geo" not in known and isinstance(data, np.ndarray):
        turned = upright(data, axes, page.tags.valueof("Orientation", 1))
        if turned[1] != axes and "spacing" in known:
            known["spacing"] = tuple(known["spacing"][axis] for axis in (0, 2, 1))
        data, axes = turned
    for other, mask in enumerate(tiff.series):
        if mask.keyframe.is_mask and mask.shape == (page.imagelength, page.imagewidth):
            known["mask"] = Image(_Converted(_pixels(tiff, path, flags, other), np.logical_not), "yx")

    names = known.get("names", ())
    says_rgb = page.photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
    # GDAL calls any three 8-bit bands RGB, so bands with other names are taken at their word.
    is_rgb = names_are_rgb(names) if any(names[:3]) and "C" not in series.axes else says_rgb
    color = "rgb" if is_rgb else "channels"
    image = Image(data, axes, time=time)
    return describe(data, axes, color, alpha=_alpha(image, page), time=time, guessed=guessed, **known)


def _series_index(tiff: Any, request: Request) -> int:
    """The main image. Masks, thumbnails and slide labels beside it do not count as images."""
    found = [i for i, series in enumerate(tiff.series) if not series.keyframe.is_mask]
    if not found:
        raise ImageError("It holds no image.")
    if request.series is None:
        area = {i: tiff.series[i].keyframe.imagelength * tiff.series[i].keyframe.imagewidth for i in found}
        found = [i for i in found if 2 * area[i] > max(area.values())]
    listing = ", ".join("×".join(map(str, tiff.series[i].shape)) for i in found[:4])
    return found[request.pick(len(found), listing + ", …" * (len(found) > 4))]


def _layout(series: Any, request: Request) -> tuple[str, int, bool]:
    """The layout, the time point to read, and whether the slices are only a guess."""
    shape, hints = series.shape, request.hints
    # tifffile.imwrite(array) records the shape alone, and calls three or four leading planes RGB.
    if series.kind == "shaped" and '"axes"' not in series.keyframe.description:
        if len(shape) == 3 and (hints["seeds_shape"] == shape or (hints["stack"] and series.axes == "SYX")):
            return "zyx", 0, False
        if series.axes == "QQYX" and 1 not in shape:
            return layout(shape, **hints), 0, False
        if series.axes == "QYX":
            with suppress(ValueError):
                if (axes := layout(shape, **hints)) != "zyx":
                    return axes, 0, False
    letters = "".join(_LETTERS.get(letter, "?") for letter in series.axes)
    return *request.layout(letters, shape), "?" in letters


def _pixels(tiff: Any, path: Path, flags: dict[str, bool], index: int) -> Any:
    series = tiff.series[index]
    page = series.keyframe
    declared = f"It declares {'×'.join(map(str, series.shape))} values ({series.nbytes / 1e9:,.1f} GB)"
    if page.dtype is None:
        raise ImageError(f"Its samples of {page.bitspersample} bits are of a kind that cannot be decoded.")
    if len(page.dataoffsets) < prod(page.chunked) or (
        page.compression == COMPRESSION.NONE
        and all(page.databytecounts)
        and page.size * np.min(page.bitspersample) > 8 * page.parent.filehandle.size
    ):
        raise DamagedError(f"{declared}, more than the file holds: it is truncated or damaged.")
    last = series[len(series) - 1]
    if last is not None:
        ends = np.add(last.dataoffsets, last.databytecounts)
        if ends.max(initial=0) > last.parent.filehandle.size:
            raise DamagedError("It is truncated: its pixels run past the end of the file.")
    if series.nbytes > lazy.MAP_ABOVE and series.dataoffset is not None and not series.is_multifile:
        dtype = series.dtype.newbyteorder(tiff.byteorder)
        return lazy.OnDisk(partial(_mapped, path.resolve(), dtype, series.dataoffset, series.shape))
    if series.nbytes <= lazy.DECODE_LIMIT:
        return series.asarray()
    if prod(page.chunks) * series.dtype.itemsize > lazy.DECODE_LIMIT:
        raise ImageError(f"{declared} in one compressed piece; the limit is 1 GiB. Save it as a tiled TIFF.")
    return lazy.OnDisk(partial(_by_tiles, path.resolve(), flags, index))


@contextmanager
def _mapped(path: Path, dtype: np.dtype, offset: int, shape: tuple[int, ...]) -> Iterator[Any]:
    yield np.memmap(path, dtype, "r", offset, shape)


@contextmanager
def _by_tiles(path: Path, flags: dict[str, Any], index: int) -> Iterator[Any]:
    zarr = require("zarr", "dask", "A compressed TIFF of more than 1 GiB")
    with (
        _complaints_as_errors(),
        tifffile.TiffFile(path, **flags) as tiff,
        tiff.series[index].aszarr(level=0) as store,
    ):
        yield zarr.open_array(store, mode="r")


class _Converted:
    """An array seen through a function of each value, which may add a last axis of channels."""

    chunks = None  # an array with this attribute is sliced, never converted whole

    def __init__(self, data: Any, convert: Any) -> None:
        self._data, self._convert = data, convert
        sample = convert(np.zeros(1, data.dtype))
        self.shape, self.dtype = data.shape + sample.shape[1:], sample.dtype

    def __getitem__(self, index: tuple[Any, ...]) -> np.ndarray:
        count = len(self._data.shape)
        return self._convert(self._data[index[:count]])[(..., *index[count:])]


def _converted(data: Any, convert: Any) -> Any:
    return convert(data) if isinstance(data, np.ndarray) else _Converted(data, convert)


def _as_seen(data: Any, axes: str, tiff: Any, page: Any, known: dict[str, Any], request: Request) -> Any:
    """Samples that stand for colours, as those colours."""
    kind = page.photometric
    # In ImageJ a palette or an inverted scale is a display table over measured values.
    measured = request.by_index or tiff.is_imagej or tiff.is_ome
    if kind == PHOTOMETRIC.MINISWHITE and not measured and "nodata" not in known:
        if data.dtype.kind in "bu":
            white = data.dtype.type((1 << page.bitspersample) - 1)
            return _converted(data, partial(np.bitwise_xor, white)), axes
        return _converted(data, np.negative if data.dtype.kind == "f" else np.invert), axes
    if kind == PHOTOMETRIC.PALETTE and not measured and "c" not in axes:
        table = page.colormap.T
        # Palettes are stored in 16 bits, but are 8-bit colour unless that would merge entries.
        narrow = (table >> 8 if table.max() > 255 else table).astype(np.uint8)
        if len(np.unique(narrow, axis=0)) == len(np.unique(table, axis=0)):
            table = narrow
        if (nodata := known.pop("nodata", None)) is not None:
            known["mask"] = Image(_converted(data, partial(np.equal, nodata)), axes)
        return _converted(data, partial(table.take, axis=0)), axes + "c"
    inks = kind == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4
    lab = kind == PHOTOMETRIC.CIELAB or (kind == PHOTOMETRIC.YCBCR and page.compression not in _JPEG)
    if (inks or lab) and not isinstance(data, np.ndarray):
        raise ImageError(f"It is too large to convert from {kind.name}. Save it as RGB.")
    if inks:
        full = np.iinfo(data.dtype).max if data.dtype.kind in "iu" else 1
        light = full - np.moveaxis(data, axes.index("c"), -1)[..., :4].astype(np.float32)
        rgb = light[..., :3] * (light[..., 3:] / full)
        return (rgb if full == 1 else rgb.round()).astype(data.dtype), axes.replace("c", "") + "c"
    if lab:
        if data.dtype.itemsize > 1 or axes != "yxc":
            raise ImageError(f"Only flat 8-bit {kind.name} images can be read. Save it as RGB.")
        mode = "LAB" if kind == PHOTOMETRIC.CIELAB else "YCbCr"
        picture = PIL.Image.frombytes(mode, data.shape[1::-1], data[..., :3].tobytes())
        return from_pil(picture).data, axes
    return data, axes


def _alpha(image: Image, page: Any) -> int | None:
    """The channel that is transparency.

    GDAL and tifffile flag any fourth band as alpha unless told otherwise, near infrared and stains included.
    So the flag counts only if the band looks the part: constant, or mostly opaque wherever it is not clear.
    """
    flagged = [i for i, kind in enumerate(page.extrasamples) if kind != EXTRASAMPLE.UNSPECIFIED]
    if not flagged or image.stored_channels != page.samplesperpixel:
        return None
    channel = page.samplesperpixel - len(page.extrasamples) + flagged[0]
    step = max(1, max(image.extent[1:]) // (16 if image.lazy else 512))
    band = replace(image, used=(channel,)).read(step=step)[0]
    opaque = 1 if band.dtype.kind == "f" else (1 << page.bitspersample) - 1
    shown = np.count_nonzero(band)
    looks_so = band.min() == band.max() or 2 * np.count_nonzero(band == opaque) >= shown
    return channel if shown and looks_so else None

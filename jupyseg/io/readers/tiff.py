"""Reading the pixels of a TIFF: which image, which axes, and what the samples mean."""

from contextlib import suppress
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ...core.extras import require
from ...image import Image
from ...image.adapters import describe, from_pil, names_are_rgb
from ...image.axes import layout, upright
from ...image.errors import ImageError
from . import gdal, lazy
from .alpha import true_alpha
from .request import Request
from .tiff_damage import check_file, check_series, declaration
from .tiff_metadata import describe_tiff
from .tiff_pieces import Flags, by_pieces, open_tiff, planes_of
from .tiff_series import series_index

_LETTERS = {"Y": "y", "X": "x", "Z": "z", "T": "t", "C": "c", "S": "c", "E": "c"}
_POSITIONS = "PM"  # the stage positions and mosaic tiles of an LSM
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.JPEG_LOSSY)
_BUILT_IN = (COMPRESSION.NONE, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE, COMPRESSION.PACKBITS)
# Tie points, a matrix, keys, RPCs, and GDAL's own metadata and nodata value.
_GDAL_TAGS = (33922, 34264, 34735, 50844, 42112, 42113)


def read(path: Path, request: Request) -> Image:
    with open_tiff(path) as tiff:
        check_file(tiff)
        if tiff.pages.first.compression == COMPRESSION.LERC and len(tiff.series[0]) == 1:
            return gdal.read(path, request)  # LERC keeps a mask inside each tile, which tifffile drops
        if not (flags := _flags(tiff, request)):
            return _read(tiff, path, flags, request)
    with open_tiff(path, flags) as tiff:
        return _read(tiff, path, flags, request)


def _flags(tiff: Any, request: Request) -> Flags:
    """How to open the file again, where tifffile's first reading is not the one wanted."""
    # Pages appended one at a time each declare a series of their own; together they are a stack.
    if request.series is None and _appended(tiff):
        return (("is_shaped", False),)
    # Micro-Manager's index makes one axis of the stage positions; its OME description makes an image of each.
    if tiff.is_mmstack and tiff.is_ome and "R" in tiff.series[0].axes:
        return (("is_mmstack", False),)
    return ()


def _appended(tiff: Any) -> bool:
    if not tiff.is_shaped or len(tiff.series) == 1:
        return False
    return len({(series.shape, series.dtype) for series in tiff.series}) == 1 and len(tiff.series[0]) == 1


def _read(tiff: Any, path: Path, flags: Flags, request: Request) -> Image:
    first = tiff.series[0]
    positions = {axis: n for axis, n in enumerate(first.shape) if tiff.is_lsm and first.axes[axis] in _POSITIONS}
    index = 0 if positions else series_index(tiff, request)
    series = tiff.series[index]
    page = series.keyframe
    if request.by_index and page.compression in _JPEG:
        raise ImageError("JPEG compression alters pixel values, so it cannot hold seeds. Save them as PNG.")
    letters = "".join(_LETTERS.get(letter, "?") for letter in series.axes)
    shape = tuple(1 if axis in positions else length for axis, length in enumerate(series.shape))
    place = request.pick_position(positions) if positions else {}
    axes, time, guessed = _layout(series, letters, shape, request)
    data = lazy.picked(_pixels(tiff, path, flags, index, request), place)
    known = request.timing(letters, shape, describe_tiff(tiff, index))
    known["files"] = tuple({Path(p.parent.filehandle.path) for p in (series if series.is_multifile else [page])})
    for other, mask in enumerate(tiff.series):
        if mask.keyframe.is_mask and mask.shape == (page.imagelength, page.imagewidth):
            known["mask"] = Image(lazy.Converted(_pixels(tiff, path, flags, other, request), np.logical_not), "yx")
    if any(code in page.tags for code in _GDAL_TAGS) or gdal.has_sidecar(path):
        known = gdal.facts(f"GTIFF_DIR:{page.index + 1}:{path}" if page.index else str(path), request, known)
    if page.photometric != PHOTOMETRIC.MINISBLACK:
        data, axes = _as_seen(data, axes, tiff, page, known, request)
    if "geo" not in known and isinstance(data, np.ndarray):
        turned = upright(data, axes, page.tags.valueof("Orientation", 1))
        if turned[1] != axes and known.get("spacing"):
            known["spacing"] = tuple(known["spacing"][axis] for axis in (0, 2, 1))
        data, axes = turned
    alpha = _alpha(Image(data, axes, time=time), page)
    color = _color(tiff, series, known.get("names", ()))
    return describe(data, axes, color, alpha=alpha, time=time, guessed=guessed, **known)


def _color(tiff: Any, series: Any, names: tuple[str, ...]) -> str:
    page = series.keyframe
    if any(names[:3]) and "C" not in series.axes:
        # GDAL calls any three 8-bit bands RGB, so bands with other names are taken at their word.
        is_rgb = names_are_rgb(names)
    elif page.samplesperpixel == (tiff.imagej_metadata or {}).get("channels") == 3 and page.bitspersample > 8:
        is_rgb = False  # ImageJ's 16-bit composite: three stains, stored as if they were colour
    else:
        is_rgb = page.photometric not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
    return "rgb" if is_rgb else "channels"


def _layout(series: Any, letters: str, shape: tuple[int, ...], request: Request) -> tuple[str, int | None, bool]:
    """The layout, the time point to read, and whether the slices are only a guess."""
    hints = request.hints
    # tifffile.imwrite(array) records the shape alone, and calls three or four leading planes RGB.
    if series.kind == "shaped" and '"axes"' not in series.keyframe.description:
        if len(shape) == 3 and (hints["seeds_shape"] == shape or (hints["stack"] and series.axes == "SYX")):
            return "zyx", 0, False
        if (series.axes in ("QQYX", "QQQYX", "QQYXS") and 1 not in shape) or hints["time_axis"] is not None:
            return layout(shape, **hints), None, False
        if len(shape) == 4 and "t" in (axes := _bare(shape, hints)):  # with three or four slices
            return axes, None, False
        if series.axes == "QYX" and (axes := _bare(shape, hints)) not in ("", "zyx"):
            return axes, 0, False
    guessed = any(letter == "?" and length > 1 for letter, length in zip(letters, shape, strict=True))
    return *request.layout(letters, shape), guessed


def _bare(shape: tuple[int, ...], hints: dict[str, Any]) -> str:
    """The layout that an array of this shape would have, or "" if that is ambiguous."""
    with suppress(ValueError):
        return layout(shape, **hints)
    return ""


def _pixels(tiff: Any, path: Path, flags: Flags, index: int, request: Request) -> Any:
    series = tiff.series[index]
    page = series.keyframe
    if page.dtype is None:
        raise ImageError(f"Its samples of {page.bitspersample} bits are of a kind that cannot be decoded.")
    check_series(series)
    for level in series.levels:
        _require_codecs(level.keyframe, path)
    can_map = series.dataoffset is not None and not series.is_multifile
    if request.fits(series.nbytes, lazy.MAP_ABOVE if can_map else None):
        # Of a series that lies wholly in another file, tifffile would read this file's bytes.
        return series.asarray() if page.parent is tiff else request.held(planes_of(series))
    full: Any
    if can_map:
        dtype = series.dtype.newbyteorder(page.parent.byteorder)
        full = lazy.OnDisk(
            partial(lazy.mapped, Path(page.parent.filehandle.path), dtype, series.dataoffset, series.shape)
        )
    elif prod(page.chunks) * series.dtype.itemsize > lazy.DECODE_LIMIT:
        raise ImageError(f"{declaration(series)} in one compressed piece; the limit is 1 GiB. Save it as a tiled TIFF.")
    else:
        full = lazy.OnDisk(partial(by_pieces, path, flags, index, 0))
    smaller = (lazy.OnDisk(partial(by_pieces, path, flags, index, level)) for level in range(1, len(series.levels)))
    return lazy.with_levels([full, *smaller], series.axes.lower())


def _require_codecs(page: Any, path: Path) -> None:
    """Name the extra at once if tifffile cannot decode a page by itself. Its own error would read like damage."""
    plain = page.bitspersample in (1, 8, 16, 32, 64) and page.predictor in (1, 2) and page.fillorder == 1
    if not (plain and page.compression in _BUILT_IN):
        require("imagecodecs", "codecs", f"Decoding the pixels of {path.name}")


def _as_seen(data: Any, axes: str, tiff: Any, page: Any, known: dict[str, Any], request: Request) -> Any:
    """Samples that stand for colours, as those colours."""
    kind = page.photometric
    # In ImageJ a palette or an inverted scale is a display table over measured values.
    measured = request.by_index or tiff.is_imagej or tiff.is_ome
    if kind == PHOTOMETRIC.MINISWHITE and not measured and "nodata" not in known:
        if data.dtype.kind in "bu":
            white = data.dtype.type((1 << page.bitspersample) - 1)
            return lazy.converted(data, partial(np.bitwise_xor, white)), axes
        return lazy.converted(data, np.negative if data.dtype.kind == "f" else np.invert), axes
    # A Zeiss SEM's palette is grey, but for a few entries that it draws annotations with.
    if kind == PHOTOMETRIC.PALETTE and tiff.is_sem and request.color != "rgb":
        is_gray = (page.colormap >> 8 == np.arange(page.colormap.shape[1])).all(axis=0)
        measured = measured or is_gray.mean() > 0.5
    if kind == PHOTOMETRIC.PALETTE and not measured and "c" not in axes:
        table = page.colormap.T
        # Palettes are stored in 16 bits, but are 8-bit colour unless that would merge entries.
        narrow = (table >> 8 if table.max() > 255 else table).astype(np.uint8)
        if len(np.unique(narrow, axis=0)) == len(np.unique(table, axis=0)):
            table = narrow
        return gdal.colored(data, axes, table, known), axes + "c"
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
    """The channel that is transparency."""
    flagged = [i for i, kind in enumerate(page.extrasamples) if kind != EXTRASAMPLE.UNSPECIFIED]
    if not flagged or image.stored_channels != page.samplesperpixel:
        return None
    return true_alpha(image, page.samplesperpixel - len(page.extrasamples) + flagged[0], page.bitspersample)

"""Reading PNG, JPEG and the other formats that Pillow decodes."""

import json
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from PIL import ExifTags, ImageSequence

from ...core.extras import require
from ...image import Image
from ...image.adapters import describe, from_pil
from ...image.axes import upright
from ...image.errors import DamagedError, ImageError
from . import gdal
from .lazy import DECODE_LIMIT
from .request import Request

# Pillow opens many more, but reduces most of those to 8 bits without a word.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP")


def read(path: Path, request: Request) -> Image:
    request.only_image()
    with _open(path) as picture:
        if request.by_index and picture.format in ("JPEG", "MPO"):
            raise ImageError("JPEG compression alters pixel values, so it cannot hold seeds. Save them as PNG.")
        # An MPO is a camera's JPEG, whose further frames are previews.
        if picture.format != "MPO" and getattr(picture, "n_frames", 1) > 1:
            return _animation(picture, request)
        request.layout("yx", (1, 1))  # refuses a time point
        clear_gray = picture.mode in ("1", "L") and "transparency" in picture.info
        deep = picture.format == "PNG" and _png_bit_depth(path) == 16
        plain_gray = picture.mode == "I;16" and "transparency" not in picture.info
        if picture.format == "PNG" and (clear_gray or (deep and not plain_gray)):
            image = _exact_png(path, picture.mode == "1")
        else:
            image = from_pil(picture, by_index=request.by_index)
        orientation = picture.getexif().get(ExifTags.Base.Orientation, 1)
        data, axes = upright(image.data, image.axes, orientation)
        image = replace(image, data=data, axes=axes, **_pixel_size(picture))
    return gdal.with_sidecar(image, path, orientation, request)


def _open(path: Path) -> Any:
    try:
        with warnings.catch_warnings(action="ignore", category=PIL.Image.DecompressionBombWarning):
            return PIL.Image.open(path, formats=_FORMATS)
    except PIL.UnidentifiedImageError:
        raise DamagedError("It is not a PNG, JPEG, TIFF or other image that jupyseg reads, or is damaged.") from None
    except PIL.Image.DecompressionBombError as error:
        size = str(error).partition(", could be")[0]
        raise ImageError(f"{size}. Larger images open as tiled TIFF, Zarr or .npy.") from None


def _png_bit_depth(path: Path) -> int:
    """From the header chunk, which is always the first. Pillow does not tell it."""
    with path.open("rb") as file:
        return file.read(25)[24]


def _exact_png(path: Path, bilevel: bool) -> Image:
    """A PNG of which Pillow would lose something: the low bits of 16-bit colour, or the clear level of 1 to 4 bits."""
    data = require("imagecodecs", "codecs", f"Reading {path.name} without loss").png_decode(path.read_bytes())
    data = data != 0 if bilevel else data
    return describe(data, "yxc"[: data.ndim], alpha=data.shape[2] - 1 if data.shape[2:] in ((2,), (4,)) else None)


def _animation(picture: Any, request: Request) -> Image:
    shape = (picture.n_frames, picture.height, picture.width, 4)
    if (size := np.prod(shape, dtype=float)) > DECODE_LIMIT:
        raise ImageError(f"Its {shape[0]} frames take {size / 1e9:,.1f} GB; the limit is 1 GiB.")
    data = np.empty(shape, np.uint8)
    for plane, frame in zip(data, ImageSequence.Iterator(picture), strict=True):
        plane[...] = frame.convert("RGBA")
    return request.image(data, "tyxc", None, alpha=3, interval=picture.info.get("duration", 0) / 1000)


def _pixel_size(picture: Any) -> dict[str, Any]:
    """The pixel size in a PNG that jupyseg wrote. Any other picture's resolution is a print DPI."""
    note = json.loads(picture.info.get("jupyseg", "{}"))
    return {"spacing": tuple(note["spacing"]), "unit": note["unit"]} if note.get("spacing") else {}

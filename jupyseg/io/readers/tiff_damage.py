"""Finding that part of a TIFF is lost. tifffile goes on after that, with fewer pages or with zeros."""

import struct
from math import prod
from typing import Any

import numpy as np
from tifffile import COMPRESSION

from ...image.errors import DamagedError
from .request import shape_label

# The description, which names the axes; where strips and tiles lie; the palette; and a GeoTIFF's place and keys.
_NEEDED_TAGS = {270, 273, 279, 320, 324, 325, 33550, 33922, 34264, 34735}


def check_file(tiff: Any) -> None:
    """Raise `DamagedError` unless every page is there, and the first has the tags that it lists."""
    if not len(tiff.pages):
        raise DamagedError("It is truncated: it holds no page.")
    form, first = tiff.tiff, tiff.pages.first
    # ScanImage's large files have no valid offsets: tifffile computes their pages.
    if not tiff.is_scanimage and _number(tiff, tiff.pages.next_page_offset, form.offsetformat) != 0:
        raise DamagedError(f"It is truncated or damaged after page {len(tiff.pages)}.")
    entries = range(_number(tiff, first.offset, form.tagnoformat) or 0)
    listed = {_number(tiff, first.offset + form.tagnosize + n * form.tagsize, form.byteorder + "H") for n in entries}
    if any(code not in first.tags for code in listed & _NEEDED_TAGS):
        raise DamagedError("It is truncated or damaged: a part of its header is missing.")
    declared = (tiff.imagej_metadata or {}).get("images", 1) if tiff.is_imagej and not tiff.is_ome else 1
    if declared * first.imagelength * first.imagewidth > sum(series.size for series in tiff.series):
        raise DamagedError(f"It is truncated: it declares {declared} images, and holds fewer.")


def check_series(series: Any) -> None:
    """Raise `DamagedError` unless all the pixels of `series` are there."""
    page = series.keyframe
    size = page.parent.filehandle.size
    if len(page.dataoffsets) < prod(page.chunked) or (
        page.compression == COMPRESSION.NONE
        and all(page.databytecounts)
        and page.size * np.min(page.bitspersample) > 8 * size
    ):
        raise DamagedError(f"{declaration(series)}, more than the file holds: it is truncated or damaged.")
    if series.dataoffset is not None:
        cut = series.dataoffset + series.nbytes > size
    else:
        if missing := sum(page is None for page in series):
            raise DamagedError(f"{missing} of its {len(series)} planes are missing, or lie in files that are.")
        cut = any(np.add(p.dataoffsets, p.databytecounts).max(initial=0) > p.parent.filehandle.size for p in series)
    if cut:
        raise DamagedError("It is truncated: its pixels run past the end of the file.")


def declaration(series: Any) -> str:
    return f"It declares {shape_label(series.shape)} values ({series.nbytes / 1e9:,.1f} GB)"


def _number(tiff: Any, offset: int, form: str) -> int | None:
    tiff.filehandle.seek(offset)
    content = tiff.filehandle.read(size := struct.calcsize(form))
    return struct.unpack(form, content)[0] if len(content) == size else None

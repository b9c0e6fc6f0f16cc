"""Which of a TIFF's series are images in their own right, and which one is meant."""

import re
from typing import Any

from tifffile import PHOTOMETRIC

from .request import Request, shape_label

# What slide scanners, and Bio-Formats after them, call the pictures that they store beside a slide.
_SIDE_PICTURE = re.compile(r"(thumbnail|label|macro|map|overview|preview)( image)?", re.IGNORECASE)
_THUMBNAIL = 512  # the longest side of one that nothing flags


def series_index(tiff: Any, request: Request) -> int:
    """The series to read. `series=` counts every one but masks; without it, previews are passed over."""
    indices = [index for index, series in enumerate(tiff.series) if not series.keyframe.is_mask]
    found = [tiff.series[index] for index in indices]
    real = [n for n, series in enumerate(found) if not any(_is_preview(series, other) for other in found)]
    if request.series is None:
        # Each file of a multi-position OME-TIFF lists every position, and holds one.
        real = [n for n in real if any(page and page.parent is tiff for page in _pages(found[n]))] or real
    labels = [f"{series.name or ''} {shape_label(series.shape)}".strip() for series in found]
    return indices[request.pick(labels, real or range(len(found)))]


def _pages(series: Any) -> Any:
    return series if series.is_multifile else [series.keyframe]


def _is_side_picture(series: Any) -> bool:
    # In OME and tifffile's own files, a user chooses the names, and "label" may be a segmentation.
    name = series.name or ""
    by_scanner = series.kind not in ("ome", "shaped") or series.keyframe.samplesperpixel == 3
    return by_scanner and bool(_SIDE_PICTURE.fullmatch(name))


def _is_preview(series: Any, main: Any) -> bool:
    """Whether `series` is only a picture that goes with `main`."""
    page, full = series.keyframe, main.keyframe
    if series is main:
        return False
    if page.is_reduced and not full.is_reduced:
        return True
    if _is_side_picture(series) and not _is_side_picture(main):
        return True
    if series.kind == "ome" or len(series) > 1 or page.bitspersample != 8:
        return False
    if full.is_sis and not page.is_sis:  # Olympus stores the picture as displayed before the measured one
        return True
    shrink = (full.imagelength / page.imagelength, full.imagewidth / page.imagewidth)
    if max(page.imagelength, page.imagewidth) > _THUMBNAIL or min(shrink) < 2:
        return False
    is_rendering = page.photometric != full.photometric and page.photometric != PHOTOMETRIC.MINISBLACK
    return is_rendering or (min(shrink) >= 8 and max(shrink) < 1.1 * min(shrink))

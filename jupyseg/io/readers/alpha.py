"""Telling transparency from a band that is only flagged as such."""

from dataclasses import replace

import numpy as np

from ...image import Image


def true_alpha(image: Image, channel: int, bits: int) -> int | None:
    """`channel`, if it is transparency.

    GDAL and tifffile flag any fourth band as alpha unless told otherwise, near infrared and stains included.
    So the flag counts only if the band looks the part: constant, or mostly opaque wherever it is not clear.
    """
    step = max(image.extent[1:]) // (16 if image.lazy else 512) | 1  # odd, so that no pyramid answers
    band = replace(image, used=(channel,)).read(step=step)[0]
    shown, top = np.count_nonzero(band), band.max()
    # GDAL writes 255 for opaque, however deep the samples are.
    opaque = 255 if top == 255 else 1 if band.dtype.kind == "f" else (1 << bits) - 1
    looks_so = band.min() == top or 2 * np.count_nonzero(band == opaque) >= shown
    return channel if shown and looks_so else None

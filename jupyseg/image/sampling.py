"""A sample of an image's values, to take ranges from."""

from math import isqrt

import numpy as np

from ..backend.arrays import to_host
from ..core.tiling import sample_windows
from ..core.window import Window
from .image import Image


def sample_values(image: Image, pixels: int, quick: bool = False, window: Window | None = None) -> np.ndarray:
    """(channels, n) values of about `pixels` pixels with data, or more; one 0 if there are none.

    They lie on a grid over the image or its `window`, whose stride is odd so that it meets both phases of a raster.
    With `quick`, a large image on disk is read in a few places only.
    """
    windows = sample_windows(image.extent, 6, 128) if quick and image.lazy else [window or Window.whole(image.extent)]
    step = (max(1, isqrt(sum(part.size for part in windows) // pixels)) - 1) | 1
    parts = []
    for part in windows:
        values, valid = image.read(part, step)
        values = to_host(values).reshape(image.channels, -1)
        parts.append(values if valid is None else values[:, to_host(valid).ravel()])
    sample = np.concatenate(parts, axis=1) if any(values.size for values in parts) else np.zeros((image.channels, 1))
    # Floats sort fastest, and these hold every value exactly.
    return sample.astype(np.float32 if sample.dtype.itemsize <= 2 else np.float64, order="C")

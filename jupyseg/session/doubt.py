"""Where the next stroke would help most."""

from math import isqrt, prod
from typing import Any

import numpy as np

from ..core.window import Window
from .session import Session

_SAMPLE = 1 << 19  # pixels looked at
_ACROSS = 24  # regions along the image's longer side


def uncertainty(probabilities: np.ndarray) -> np.ndarray:
    """One minus the lead of the likeliest class over the next; 0 where there is no data."""
    first, second = np.zeros((2, *probabilities.shape[1:]), np.float32)
    for plane in probabilities:
        second = np.maximum(second, np.minimum(first, plane))
        first = np.maximum(first, plane)
    return (1 - first + second) * (first > 0)


def most_doubtful(session: Session, image: int, rank: int) -> dict[str, Any]:
    """The centre and radius of the region with the highest mean uncertainty, after `rank` others."""
    from scipy.ndimage import uniform_filter

    result = session.results()[image]
    extent = result.image.extent
    step = max(1, isqrt(prod(extent) // _SAMPLE))
    doubt = uncertainty(result.probabilities_in(Window.whole(extent), step, False))
    size = max(1, max(doubt.shape[1:]) // _ACROSS) | 1
    doubt = uniform_filter(doubt, (1, size, size), mode="constant")
    for _ in range(rank % 12 + 1):
        z, row, col = map(int, np.unravel_index(doubt.argmax(), doubt.shape))
        around = Window((z, row, col), (z + 1, row + 1, col + 1)).grown((2, 2 * size, 2 * size), doubt.shape)
        doubt[around.slices] = -1
    return {"slice": z, "pixel": [row * step, col * step], "radius": max(2, size * step * 3 // 4)}

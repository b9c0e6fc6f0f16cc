"""How unsure a segmentation is, at each pixel and as a whole."""

from collections.abc import Iterable, Sequence
from math import isqrt, prod

import numpy as np

from ..core.tiling import tile_shape
from ..core.window import Extent, Window, scattered_windows

_SAMPLE = 1 << 16  # about so many pixels of a window are looked at
_TILES = 8  # of a large image
_TRACE = 0.001  # of the image; a class that is likely on less than this is simply absent, as in a negative control


def uncertainty(probabilities: np.ndarray) -> np.ndarray:
    """One minus the lead of the likeliest class over the next; 0 where there is no data."""
    first, second = np.zeros((2, *probabilities.shape[1:]), np.float32)
    for plane in probabilities:
        second = np.maximum(second, np.minimum(first, plane))
        first = np.maximum(first, plane)
    return (1 - first + second) * (first > 0)


def sample_of(extent: Extent, whole: bool) -> tuple[list[Window], int]:
    """The windows to judge an image by, and the step to read them at. Unless `whole`, they are a few of its tiles."""
    tile = extent if whole else tile_shape(extent)
    tiles = {next(spot.tiles(tile, extent)) for spot in scattered_windows(extent, _TILES, 0)}
    return sorted(tiles), max(1, min(isqrt(prod(tile) // _SAMPLE), min(tile[1:]) // 32))


def doubt(parts: Iterable[tuple[np.ndarray, np.ndarray]], values: Sequence[int]) -> float:
    """One minus the soft Dice between labels and probabilities, which `parts` gives in pairs, averaged over classes.

    It is the error that the model itself expects. Each class counts alike, so a sure background hides nothing.
    """
    overlap, size = np.zeros((2, len(values)))
    pixels = 0
    for labels, probabilities in parts:
        pixels += int(np.count_nonzero(labels))
        for index, (value, plane) in enumerate(zip(values, probabilities, strict=True)):
            own = plane[labels == value]
            overlap[index] += 2 * own.sum(dtype=float)
            size[index] += own.size + np.square(plane).sum(dtype=float)
    if not pixels:
        return 0.0
    dice = (overlap + _TRACE * pixels) / (size + _TRACE * pixels)
    return float(np.clip(1 - dice[size > 0].mean(), 0, 1))

"""Where the next stroke would help most."""

from collections.abc import Sequence
from math import gcd, isqrt, prod
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..core.tiling import tile_shape
from ..core.window import Window, cells
from ..model import Model
from ..objects.doubt import uncertainty
from ..project.planes import Plane
from ..project.state import SEEDS
from ..result import Result
from .reduction import block_means
from .session import Session

_BLOCKS = 1 << 19  # about so many means of uncertainty are compared
_MOST_READ = 1 << 25  # pixels; of a larger image, only some of the tiles are looked at
_ACROSS = 24  # regions along the image's longer side
_ON_MARKED = 0.2  # how much the doubt on a marked slice counts
_MARKS_REACH = 0.08  # of the slices

_maps: WeakKeyDictionary[Result[Model], np.ndarray] = WeakKeyDictionary()


def most_doubtful(session: Session, image: int, rank: int, axis: int = 0) -> dict[str, Any] | None:
    """The centre and radius of the most uncertain region of the slice along `axis` that most needs a stroke.

    `rank` others are passed over.
    None if the marks or the settings change meanwhile.
    """
    from scipy.ndimage import uniform_filter

    inputs, result = session.inputs(), session.results()[image]
    extent = result.image.extent
    step = gcd(1 << max(0, isqrt(prod(extent) // _BLOCKS).bit_length() - 1), *tile_shape(extent)[1:])
    if (doubt := _maps.get(result)) is None:
        doubt = np.zeros(cells(extent, (1, step, step)), np.float32)
        tiles = list(Window.whole(extent).tiles(tile_shape(extent), extent))
        wanted = min(len(tiles), max(1, len(tiles) * _MOST_READ // prod(extent)))
        for number in np.random.default_rng(0).permutation(len(tiles))[:wanted]:
            if session.inputs() is not inputs:
                return None
            blocks = Window(*(cells(corner, (1, step, step)) for corner in tiles[number]))
            doubt[blocks.slices] = block_means(uncertainty(result.probabilities_in(tiles[number])), (1, step, step))
        _maps[result] = doubt
    plane, cell = Plane(0, axis), (1, step, step)
    doubt = np.moveaxis(doubt, axis, 0)
    marked = session.annotations.raster(SEEDS, image).marked_slices if axis == 0 else []
    need = doubt.sum(axis=(1, 2)) * _remoteness(len(doubt), marked)
    size = max(1, max(doubt.shape[1:]) // _ACROSS) | 1
    doubt = uniform_filter(doubt, (1, size, size), mode="constant")
    for _ in range(rank % 12 + 1):
        at = int(need.argmax())
        row, col = map(int, np.unravel_index(doubt[at].argmax(), doubt.shape[1:]))
        around = Window((at, row, col), (at + 1, row + 1, col + 1)).grown((2, 2 * size, 2 * size), doubt.shape)
        doubt[around.slices] = -1
        need *= _remoteness(len(need), [at])
    z, *pixel = (n * side for n, side in zip(plane.turned_back((at, row, col)), cell, strict=True))
    return {"slice": z, "pixel": pixel, "radius": max(2, size * step * 3 // 4)}


def _remoteness(count: int, marked: Sequence[int]) -> np.ndarray:
    """For each of `count` slices, from near 0 to 1: a stroke beside a marked slice teaches little that is new."""
    gaps = abs(np.arange(count)[:, None] - np.array(marked)).min(axis=1, initial=count)
    return 1 - (1 - _ON_MARKED) * np.exp(-gaps / max(1, count * _MARKS_REACH))

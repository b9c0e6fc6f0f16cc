"""Where the next stroke would help most."""

from math import gcd, isqrt, prod
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..core.tiling import tile_shape
from ..core.window import Window, cells
from ..model import Model
from ..objects.doubt import uncertainty
from ..result import Result
from .reduction import block_means
from .session import Session

_BLOCKS = 1 << 19  # about so many means of uncertainty are compared
_MOST_READ = 1 << 25  # pixels; of a larger image, only some of the tiles are looked at
_ACROSS = 24  # regions along the image's longer side

_maps: WeakKeyDictionary[Result[Model], np.ndarray] = WeakKeyDictionary()


def most_doubtful(session: Session, image: int, rank: int) -> dict[str, Any] | None:
    """The centre and radius of the region with the highest mean uncertainty, after `rank` others.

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
            doubt[blocks.slices] = block_means(uncertainty(result.probabilities_in(tiles[number])), step)
        _maps[result] = doubt
    size = max(1, max(doubt.shape[1:]) // _ACROSS) | 1
    doubt = uniform_filter(doubt, (1, size, size), mode="constant")
    for _ in range(rank % 12 + 1):
        z, row, col = map(int, np.unravel_index(doubt.argmax(), doubt.shape))
        around = Window((z, row, col), (z + 1, row + 1, col + 1)).grown((2, 2 * size, 2 * size), doubt.shape)
        doubt[around.slices] = -1
    return {"slice": z, "pixel": [row * step, col * step], "radius": max(2, size * step * 3 // 4)}

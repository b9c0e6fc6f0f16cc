"""The closed surfaces of numbered regions, by marching cubes, block by block."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..core.window import Extent, Window, triple

_BLOCK = (128, 128, 128)
# Just below a half, so that voxels which share only an edge are joined, and no edge of the mesh has four faces.
_LEVEL = 0.49


class Piece(NamedTuple):
    """The part of one region's surface that lies in one block."""

    number: int
    vertices: np.ndarray
    """The (slice, row, col) of those vertices that no earlier piece had."""
    faces: np.ndarray
    """Indices among the vertices of all pieces. They run counter-clockwise, from outside, in (col, row, slice)."""


def surfaces(read: Callable[[Window], np.ndarray], extent: Extent) -> Iterator[Piece]:
    """`read` gives the numbers in a window, with 0 for none. A region is closed off where it meets the image's edge."""
    from scipy.ndimage import find_objects
    from skimage.measure import marching_cubes

    padded, count = triple(np.add(extent, 1)), 0
    seams: dict[tuple[float, ...], int] = {}
    for block in Window.whole(padded).tiles(_BLOCK, padded):
        corners = Window(triple(np.subtract(block.start, 1)), block.stop)
        if block.start[1:] == (0, 0):
            seams = {key: index for key, index in seams.items() if key[1] >= corners.start[0]}
        inside, numbers = corners.overlap(Window.whole(extent)), np.zeros(corners.shape, np.int32)
        numbers[inside.within(corners).slices] = read(inside)
        names = np.flatnonzero(present := np.bincount(numbers.ravel()) > 0)
        places = present.cumsum(dtype=np.int32)[numbers]
        for place, (number, box) in enumerate(zip(names.tolist(), find_objects(places), strict=True), 1):
            box = tuple(slice(max(0, part.start - 1), part.stop + 1) for part in box)
            if not number or (region := places[box] == place).all():
                continue
            points, faces = marching_cubes(region.astype(np.float32), _LEVEL)[:2]
            # On a grid of sixteenths, a vertex lies midway between two voxels, and is the same in both its blocks.
            points = np.round(16 * points.astype(float)) / 16 + [part.start for part in box] + corners.start
            indices = np.full(len(points), -1)
            shared = np.flatnonzero(((points == corners.start) | (points == np.subtract(corners.stop, 1))).any(axis=1))
            keys = [(number, *point) for point in points[shared].tolist()]
            indices[shared] = [seams.get(key, -1) for key in keys]
            new = np.flatnonzero(indices < 0)
            indices[new], count = count + np.arange(len(new)), count + len(new)
            seams.update(zip(keys, indices[shared].tolist(), strict=True))
            yield Piece(number, points[new], indices[faces])

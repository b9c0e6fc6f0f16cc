"""Which pixels a gesture covers. Points are (row, col) pixels, and may lie outside the image."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw

from ..core.window import Extent, Window
from .raster import TILE, Footprint

Points = Sequence[Sequence[int]]

AIRBRUSH_DENSITY = 0.05  # Santner 2010, chapter 6


def _parts(points: Points, margin: int, z: int, extent: Extent) -> Iterator[Window]:
    """The box around `points`, tile by tile, so that a long diagonal never needs one large mask."""
    rows, cols = zip(*points, strict=True)
    box = Window((z, min(rows), min(cols)), (z + 1, max(rows) + 1, max(cols) + 1))
    box = box.grown((0, margin, margin), extent)
    if box.size:
        yield from (tile.overlap(box) for tile in box.tiles(TILE, extent))


def _grid(window: Window) -> tuple[np.ndarray, np.ndarray]:
    (_, top, left), (_, bottom, right) = window
    return np.arange(top, bottom)[None, :, None], np.arange(left, right)[None, None, :]


def brush(points: Points, radius: int, z: int, extent: Extent, pixel: Sequence[float] = (1, 1)) -> Iterator[Footprint]:
    """The pixels within `radius` + ½ of the track. `pixel` is a pixel's height and width, in the radius's unit."""
    radii = [max(0.5, (radius + 0.5) / size) for size in pixel]
    high, wide = ((radius + 0.5) / own for own in radii)
    for a, b in pairwise(points if len(points) > 1 else [*points, *points]):
        down, across = (b[0] - a[0]) * high, (b[1] - a[1]) * wide
        length = down**2 + across**2
        for window in _parts((a, b), int(max(radii)), z, extent):
            rows, cols = _grid(window)
            rows, cols = (rows - a[0]) * high, (cols - a[1]) * wide
            along = np.clip((rows * down + cols * across) / (length or 1), 0, 1)
            mask = (rows - along * down) ** 2 + (cols - along * across) ** 2 <= (radius + 0.5) ** 2
            if mask.any():
                yield window, mask


def sprayed(footprints: Iterable[Footprint]) -> Iterator[Footprint]:
    """A scatter of the footprints' pixels, chosen by position, so that going over it again adds nothing."""
    for window, mask in footprints:
        rows, cols = _grid(window)
        hashed = (rows * 0x9E3779B1 + cols * 0x85EBCA77).astype(np.uint32)
        for factor in (0x7FEB352D, 0x846CA68B):  # Wellons's lowbias32
            hashed = (hashed ^ (hashed >> 16)) * np.uint32(factor)
        yield window, mask & (hashed < AIRBRUSH_DENSITY * 2**32)


def ellipse(points: Points, z: int, extent: Extent) -> Iterator[Footprint]:
    """The pixels whose centres lie in the ellipse that fills the box around `points`."""
    low, high = np.min(points, axis=0), np.max(points, axis=0)
    centre, radii = (low + high) / 2, (high - low + 1) / 2
    for window in _parts(points, 0, z, extent):
        rows, cols = _grid(window)
        yield window, ((rows - centre[0]) / radii[0]) ** 2 + ((cols - centre[1]) / radii[1]) ** 2 <= 1


def polygon(points: Points, z: int, extent: Extent) -> Iterator[Footprint]:
    """The pixels inside the polygon or on its outline."""
    for window in _parts(points, 0, z, extent):
        (_, top, left), (_, rows, cols) = window.start, window.shape
        canvas = Image.new("1", (cols, rows))
        ImageDraw.Draw(canvas).polygon([(col - left, row - top) for row, col in points], fill=1)
        yield window, np.asarray(canvas)[None]

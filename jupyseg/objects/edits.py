"""A cut, a join, a delete and an add, as pins.

Each function takes `instances`, the `pins` that gave them and a boolean `stroke`, all of one shape, and returns new
pins. It changes none of its arguments, and needs no seeds, so the classifier does not run again. The arrays may be a
window that holds the touched objects whole (see `window_of_objects`); `fresh` must then exceed every pin in the image.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from ..core.window import Extent, Window
from .flooding import regions
from .pins import NO_OBJECT

__all__ = ["NO_OBJECT", "add", "cut", "delete", "join", "object_at", "window_of_objects"]


def cut(instances: np.ndarray, pins: np.ndarray, stroke: np.ndarray, fresh: int | None = None) -> np.ndarray:
    """Divide each object that the stroke crosses. A stroke that stops short of an object's edge is carried on.

    In a stack, a stroke on one slice cuts the object through all its slices.
    """
    out, fresh = pins.astype(np.int32), _fresh(pins, fresh)
    for number, box in _touched(instances, stroke):
        own = instances[box] == number
        flat, line = (planes.reshape(-1, *own.shape[-2:]).max(axis=0) for planes in (own, stroke[box]))
        sides = _sides(flat, line)
        if sides.max() < 2 and line[flat].sum() > 1:
            sides = _sides(flat, line | _carried_on(line & flat))
        if sides.max() > 1:
            out[box][own] = np.broadcast_to(sides, own.shape)[own] + fresh - 1
            fresh += int(sides.max())
    return out


def join(instances: np.ndarray, pins: np.ndarray, stroke: np.ndarray, fresh: int | None = None) -> np.ndarray:
    """Make one object of all that the stroke touches. Gaps between them of up to two pixels are closed."""
    out = pins.astype(np.int32)
    if len(touched := _touched(instances, stroke)) > 1:
        box = _box_of([box for _, box in touched])
        own = np.isin(instances[box], [number for number, _ in touched])
        square = np.ones((1,) * (own.ndim - 2) + (3, 3), bool)
        closed = ndimage.binary_closing(own, square) & (instances[box] == 0)
        out[box][own | closed] = _fresh(pins, fresh)
    return out


def delete(instances: np.ndarray, pins: np.ndarray, stroke: np.ndarray, fresh: int | None = None) -> np.ndarray:
    """Remove each object that the stroke touches."""
    out = pins.astype(np.int32)
    for number, box in _touched(instances, stroke):
        out[box][instances[box] == number] = NO_OBJECT
    return out


def add(instances: np.ndarray, pins: np.ndarray, stroke: np.ndarray, fresh: int | None = None) -> np.ndarray:
    """Make a new object of the stroke and all that it encloses. For a click, pass what `object_at` gives."""
    out = pins.astype(np.int32)
    for box in ndimage.find_objects(stroke.astype(np.uint8)):
        planes = stroke[box].reshape(-1, *stroke[box].shape[-2:])
        region = np.stack([ndimage.binary_fill_holes(plane) for plane in planes]).reshape(stroke[box].shape)
        out[box][region] = _fresh(pins, fresh)
    return out


def object_at(planes: np.ndarray, instances: np.ndarray, point: tuple[int, int], width: float) -> np.ndarray:
    """The outline of a missed object under a click.

    Parameters
    ----------
    planes : (channels, rows, cols) array
        One slice of the image, or a window that reaches `2 * width` from the point.
    instances : (rows, cols) array
        The objects there. The new one takes none of their pixels.
    point : (row, col)
    width : float
        A typical object's, in pixels: `Result.object_width`.

    Returns
    -------
    (rows, cols) array of bool
    """
    reach = int(1.5 * width) + 2
    box = tuple(slice(max(0, at - reach), at + reach + 1) for at in point)
    row, col = (at - part.start for at, part in zip(point, box, strict=True))
    free, sigma = instances[box] == 0, max(0.6, width / 16)
    free[row, col] = True
    values = ndimage.gaussian_filter(np.nan_to_num(planes[(slice(None), *box)].astype(np.float32)), (0, sigma, sigma))
    distance = np.hypot(*(np.indices(free.shape) - np.array([row, col])[:, None, None]))
    around = np.median(values[:, free], axis=1)
    direction = values[:, row, col] - around
    likeness = np.tensordot(direction, values - around[:, None, None], 1) / max(direction @ direction, 1e-20)
    slope = np.hypot(ndimage.sobel(likeness, 0), ndimage.sobel(likeness, 1))
    best, region = 0.0, free & (distance <= width / 2)
    for level in (0.2, 0.35, 0.5, 0.65, 0.8):  # of the outlines that close, the one on the steepest slope
        parts = ndimage.label(free & (likeness > level))[0]
        own = ndimage.binary_fill_holes(parts == parts[row, col]) & free
        rim = own & ~ndimage.binary_erosion(own, border_value=1)
        if parts[row, col] and rim.any() and distance[own].max() < reach - 1 and slope[rim].mean() > best:
            best, region = slope[rim].mean(), own
    out = np.zeros(instances.shape, bool)
    out[box] = region
    return out


def window_of_objects(
    read: Callable[[Window], np.ndarray], window: Window, extent: Extent, deep: bool = True
) -> Window:
    """A window that holds whole the objects in `window`, of an image whose instances `read` gives.

    They reach across slices if they are `deep`.
    """
    numbers, margin = np.setdiff1d(read(window), [0]), 32
    while True:
        grown = window.grown((margin * deep, margin, margin), extent)
        found = read(grown)
        sides = [
            (axis, side) for axis in range(not deep, 3) for side in (0, 1) if grown[side][axis] != side * extent[axis]
        ]
        if not any(np.isin(found.take(-side, axis), numbers).any() for axis, side in sides):
            return grown
        margin *= 3


def _fresh(pins: np.ndarray, fresh: int | None) -> int:
    return max(int(pins.max()), 0) + 1 if fresh is None else fresh


def _touched(instances: np.ndarray, stroke: np.ndarray) -> list[tuple[int, tuple[slice, ...]]]:
    """The number and the bounding box of each object under the stroke."""
    boxes = ndimage.find_objects(instances)
    return [(number, boxes[number - 1]) for number in np.unique(instances[stroke]).tolist() if number]


def _box_of(boxes: list[tuple[slice, ...]]) -> tuple[slice, ...]:
    """The box around all of `boxes`, and two pixels more."""
    axes = zip(*boxes, strict=True)
    return tuple(slice(max(0, min(s.start for s in own) - 2), max(s.stop for s in own) + 2) for own in axes)


def _sides(region: np.ndarray, line: np.ndarray) -> np.ndarray:
    """The parts of a flat region that a line leaves, from 1. The line and any crumbs go to the nearest part."""
    parts = regions((region & ~line)[None])[0]
    sizes = np.bincount(parts.ravel())
    kept = (sizes >= max(2, 0.03 * region.sum())) & (np.arange(len(sizes)) > 0)
    parts = (np.cumsum(kept) * kept)[parts]
    return parts[tuple(ndimage.distance_transform_edt(parts == 0, return_distances=False, return_indices=True))]


def _carried_on(line: np.ndarray) -> np.ndarray:
    """The straight line, from edge to edge of the array, that fits the pixels of `line` best."""
    points = np.argwhere(line)
    normal = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][-1]
    return abs((np.moveaxis(np.indices(line.shape), 0, -1) - points.mean(axis=0)) @ normal) <= 0.55

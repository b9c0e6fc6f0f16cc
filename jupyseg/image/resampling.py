"""Moving between pixels and coarser cells."""

from functools import lru_cache

import numpy as np

from ..backend.arrays import Array, array_module
from ..backend.dispatch import kernels_for
from ..core.window import Extent, Window, triple

PIXEL: Extent = (1, 1, 1)


def cell_sums(planes: Array, cell: Extent) -> Array:
    """The float32 sum over each cell, of float32 or uint8 planes."""
    return kernels_for(planes).shrink(array_module(planes).ascontiguousarray(planes), cell)


def cell_means(planes: Array, cell: Extent) -> Array:
    """The float32 mean over each cell, of float32 or uint8 planes."""
    sums = cell_sums(planes, cell)
    sums *= array_module(planes).asarray(_cell_shares(planes.shape[-3:], cell))
    return sums


@lru_cache(16)
def _cell_shares(extent: Extent, cell: Extent) -> np.ndarray:
    deep, high, wide = (np.minimum(c, n - np.arange(0, n, c)) for n, c in zip(extent, cell, strict=True))
    return (1 / (deep[:, None, None] * high[:, None] * wide)).astype(np.float32)


@lru_cache(256)
def positions(start: int, stop: int, cell: float, count: int, step: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Where pixels lie among the centres of `count` cells: the cell before each, and the share of the way on."""
    at = np.clip((np.arange(start, stop, step) + 0.5) / cell - 0.5, 0, count - 1)
    before = at.astype(np.int64)
    return before, (at - before).astype(np.float32)


def enlarge(
    planes: Array,
    cell: tuple[float, ...],
    window: Window,
    axes: tuple[int, ...] = (-3, -1, -2),
    step: int = 1,
    corner: Extent = (0, 0, 0),
) -> Array:
    """Interpolate float32 values of cells linearly at the pixels of `window`; `step` strides rows and cols.

    `planes` may hold only the `cells_around` the window, of which `corner` is the first.
    """
    places = {}
    for axis in axes:
        stride, count = 1 if axis == -3 else step, corner[axis] + planes.shape[axis]
        before, share = positions(window.start[axis], window.stop[axis], cell[axis], count, stride)
        needed = slice(before[0] - corner[axis], before[-1] - corner[axis] + 2)
        planes = planes[(..., needed, *(slice(None),) * (-1 - axis))]
        places[axis] = before - before[0], share
    planes = array_module(planes).ascontiguousarray(planes)
    for axis, (before, share) in places.items():
        if len(before) != planes.shape[axis] or share.any() or before[-1] != len(before) - 1:
            planes = kernels_for(planes).interpolate(planes, axis, before, share)
    return planes


def cells_around(window: Window, cell: tuple[float, ...], grid: Extent) -> Window:
    """The cells of a `grid` that `enlarge` needs for the pixels of `window`."""
    spans = zip(*window, cell, grid, strict=True)
    ends = [(positions(a, b, c, n)[0][[0, -1]], n, c != 1) for a, b, c, n in spans]
    return Window(triple(at[0] for at, *_ in ends), triple(min(at[1] + 1 + more, n) for at, n, more in ends))


def resized(planes: Array, extent: Extent) -> Array:
    """Float32 planes interpolated to the rows and cols of `extent`."""
    return enlarge(planes, (1, extent[1] / planes.shape[-2], extent[2] / planes.shape[-1]), Window.whole(extent))


def enlarge_sharply(planes: np.ndarray, cell: tuple[float, ...], window: Window, corner: Extent) -> np.ndarray:
    """Like `enlarge` along rows and cols, by Keys's cubic, which keeps fine texture. It needs one more cell around."""
    for axis in (-2, -1):
        at = (np.arange(window.start[axis], window.stop[axis]) + 0.5) / cell[axis] - 0.5
        taps = np.floor(at) + np.arange(-1, 3)[:, None]
        far = np.abs(taps - at)
        weights = np.where(far < 1, (1.25 * far - 2.25) * far**2 + 1, -0.75 * (far - 1) * (far - 2) ** 2)
        weights = weights.astype(np.float32).reshape(4, -1, *(1,) * (-1 - axis))
        parts = (planes.take(own, axis, mode="clip") for own in taps.astype(int) - corner[axis])
        planes = np.sum([part * weight for part, weight in zip(parts, weights, strict=True)], axis=0)
    return planes

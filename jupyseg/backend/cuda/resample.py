"""Moving between an image's pixels and coarser grids of cells."""

from math import prod

import numpy as np

from ...core.window import Extent, cells
from ..arrays import Array, array_module
from .launch import kernel


def shrink(planes: Array, cell: Extent) -> Array:
    xp, extent = array_module(planes), planes.shape[-3:]
    out = xp.empty((*planes.shape[:-3], *cells(extent, cell)), np.float32)
    name = "shrink_uint8" if planes.dtype == np.uint8 else "shrink_float32"
    kernel(xp, "resample.cu", name)(out.size, planes, *extent, *cell, out.size, out)
    return out


def interpolate(planes: Array, axis: int, before: np.ndarray, share: np.ndarray) -> Array:
    xp, (length, *inner) = array_module(planes), planes.shape[axis:]
    out = xp.empty((*planes.shape[:axis], len(before), *inner), np.float32)
    sizes = length, len(before), prod(inner), out.size
    kernel(xp, "resample.cu", "interpolate")(out.size, planes, before, share, *sizes, out)
    return out


def weigh(votes: Array, table: np.ndarray, prior: Array, before: np.ndarray, share: np.ndarray) -> Array:
    xp = array_module(votes)
    out = xp.empty(votes.shape, np.float32)
    kernel(xp, "resample.cu", "weigh")(out.size, votes, table, prior, prior.shape[2], before, share, *votes.shape, out)
    return out

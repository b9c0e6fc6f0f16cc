"""The splitting network's view of an image: where objects are, how deep inside one each pixel lies, and their width."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..backend.arrays import Array, array_module, to_host
from ..backend.dispatch import infer
from ..backend.pool import parallel_map
from ..core.window import triple
from ..image.resampling import resized
from ..priors.learned.weights import shipped

WIDTH = 15
"""The width of objects, in its own pixels, that the network is best at. It copes with half to twice that."""
_STRIDE = 8  # of its coarsest layers
_REACH = 48  # no answer depends on a pixel further away
_BAND = 120  # the fewest rows that are worth a band, given that halo
_MOST = 450_000  # pixels at a time: the layers take about 250 bytes for each
_SECTIONS = 32  # at a time, to bound memory


class Relief(NamedTuple):
    """(slices, rows, cols) float32, on the host."""

    inside: np.ndarray
    """The probability of an object."""
    depth: np.ndarray
    """From 0 at an object's outline to 1 well inside it."""
    seams: np.ndarray
    """The probability that two objects meet."""
    widths: np.ndarray
    """The object's width, in doublings of `WIDTH`."""


def relief_of(planes: Array, apart: float | None = None) -> Relief:
    """The network's answer for `Tone.planes`.

    A volume whose slices are `apart` so many pixels is also seen from its two sides, and the views are averaged.
    """
    found = _seen(planes)
    if apart:
        for axis in (2, 3):
            found += _from_the_side(planes, axis, apart)
        found /= 3
    return Relief(*to_host(found))


def _from_the_side(planes: Array, axis: int, apart: float) -> Array:
    """The answer for the sections across an axis, with the slices drawn out until the pixels are square."""
    turned, slices = planes.swapaxes(1, axis), planes.shape[1]
    out, deep = array_module(planes).empty_like(turned), max(2, round(slices * apart))
    for first in range(0, turned.shape[1], _SECTIONS):
        some = np.s_[:, first : first + _SECTIONS]
        extent = out[some].shape[1:]
        even = triple(deep if own == axis else n for own, n in enumerate(extent, 1))
        out[some] = resized(_seen(resized(turned[some], even)), extent)
    return out.swapaxes(1, axis)


def _seen(planes: Array) -> Array:
    xp, (rows, cols) = array_module(planes), planes.shape[2:]
    bands = min(-(-rows * cols // _MOST), rows // _BAND)
    if bands < 2:
        found = infer(shipped("objects"), [planes[:-1]], planes[-1:])[0]
    else:
        found = np.empty_like(planes)

        def fill(band: tuple[int, int]) -> None:
            start, stop = max(0, band[0] - _REACH), band[1] + _REACH
            answer = infer(shipped("objects"), [planes[:-1, :, start:stop]], planes[-1:, :, start:stop])[0]
            found[:, :, slice(*band)] = answer[:, :, band[0] - start : band[1] - start]

        parallel_map(fill, pairwise([*(rows * n // bands // _STRIDE * _STRIDE for n in range(bands)), rows]))
    odds = found[:3]
    xp.exp(xp.minimum(xp.negative(odds, out=odds), 80, out=odds), out=odds)  # the logistic function
    odds += 1
    xp.reciprocal(odds, out=odds)
    return found

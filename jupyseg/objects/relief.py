"""The splitting network's view of an image: where objects are, how deep inside one each pixel lies, and their width."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..backend.arrays import Array, array_module, to_host
from ..backend.dispatch import infer
from ..core.window import Window
from ..image.resampling import enlarge
from ..priors.learned.weights import shipped

WIDTH = 15
"""The width of objects, in its own pixels, that the network is best at. It copes with half to twice that."""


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

    A volume whose slices are `apart` so many pixels is also seen from its two sides, and the three views are averaged.
    """
    found = _seen(planes)
    if apart:
        _, slices, rows, cols = planes.shape
        deep = max(2, round(slices * apart))
        even = enlarge(planes, (deep / slices, 1, 1), Window.whole((deep, rows, cols)), (-3,))
        for axis in (2, 3):
            side = _seen(even.swapaxes(1, axis)).swapaxes(1, axis)
            found += enlarge(side, (slices / deep, 1, 1), Window.whole((slices, rows, cols)), (-3,))
        found /= 3
    return Relief(*to_host(found))


def _seen(planes: Array) -> Array:
    xp = array_module(planes)
    found = infer(shipped("objects"), [planes[:-1]], planes[-1:])[0]
    odds = found[:3]
    xp.tanh(odds / 2, out=odds)  # the logistic function, without overflow
    odds += 1
    odds /= 2
    return found

"""A quick look for a crowd of objects, which spares a stroke the prior's gate and its teacher."""

from math import sqrt

import numpy as np

from ..backend.arrays import array_module, to_host
from ..core.timing import stage
from ..solvers.energy import strongest
from .fit import Fit
from .sampling import MarkSampler

_POINTS = 20_000
_ALIKE = 4  # the factor by which a region's area may differ from that of the marked ones
_LEAST_AREA = 3  # points
_MANY, _MOST = 15, 0.6  # the unmarked look-alikes of a crowd, and their share of their class. No photo tried had 11


def shows_crowd(fit: Fit, image: MarkSampler, every_pixel: bool = False) -> bool:
    """Whether the marks' own classifier finds many more regions like those that are marked, in a small image."""
    from ..objects.flooding import regions  # not above: the widget shows before Numba is imported

    prepared, marks = image.prepared, fit.marks[image]
    tile, trained = prepared.tile(prepared.whole), fit.main_fitted.trained
    step, least = (1, 1) if every_pixel else (round(sqrt(prepared.whole.size / _POINTS)) or 1, _LEAST_AREA)
    with stage("prior"):
        features = array_module(tile.features).ascontiguousarray(tile.features[..., ::step, ::step])
        labels = strongest(to_host(trained.votes(features)), fit.marked)
        numbers = regions(labels if tile.valid is None else labels * to_host(tile.valid[..., ::step, ::step])).ravel()
        areas, values = np.bincount(numbers), np.zeros(numbers.max() + 1, np.uint8)
        values[numbers] = labels.ravel()
        areas[0], under = 0, numbers[marks.on_grid((1, step, step)).positions]
        for value in np.unique(marks.values):
            own = under[marks.values == value]
            typical = np.median(areas[own] * (values[own] == value))
            alike = (values == value) & (areas >= max(typical / _ALIKE, least)) & (areas <= typical * _ALIKE)
            alike[own] = False
            if alike.sum() >= _MANY and areas[alike].sum() >= _MOST * areas[values == value].sum():
                return True
    return False

"""The pull of a correction on the region around it, where classes are otherwise sought everywhere.

Without it, a stroke on one of many look-alikes would change little more than the pixels under it.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..backend.arrays import Array, array_module, is_gpu
from ..backend.dispatch import kernels_for
from ..core.window import Window
from ..costs.data import PriorCosts
from ..image.filters import blur
from ..image.resampling import cell_means
from .base import Votes

PULL_CELL = (1, 4, 4)
_REACH = 12  # cells over flat ground: less than a tile's halo, so that tiles agree
_STEEP = 20  # how many steps over flat ground it takes to cross the strongest edge
_AGREED = 0.8  # the share of the votes at which the classifier needs no help
_PULL = 3.0  # the cost that a class saves beside its marks


def pull_step_costs(weights: Array) -> Array:
    """The cost of a step through each cell of size `PULL_CELL`, from the boundary weights."""
    flatness = cell_means(weights[:2], PULL_CELL).sum(axis=0)
    return array_module(weights).maximum(_STEEP * (1 - flatness / (blur(flatness, 4) + 1e-6)), 1)


def with_local_pull(
    prior: PriorCosts, votes: Votes, step_costs: Callable[[], Array], window: Window, drawn: np.ndarray
) -> PriorCosts:
    """Uniform costs, lowered around the marks that the `votes` miss, as far as the `pull_step_costs` show no edge.

    `drawn` is (classes, cells...): which of the window's cells of size `PULL_CELL` hold a mark of each class.
    """
    xp, here = array_module(votes.counts), np.flatnonzero(drawn.any(axis=(1, 2, 3)))
    some = slice(None) if len(here) == len(drawn) else xp.asarray(here)
    agreed = cell_means(votes.counts[some], PULL_CELL) >= xp.asarray(drawn[here] * np.float32(_AGREED * votes.total))
    if not is_gpu(xp) and agreed.all():  # to ask a GPU would take longer than the rest
        return prior
    distances, steps = agreed * np.float32(_REACH), xp.repeat(step_costs()[None], len(here), axis=0)
    across = steps if drawn.shape[1] == 1 else xp.full_like(steps, _REACH)
    kernels_for(distances).geodesic(distances, steps, across, (1, 1, 1), 1)
    planes = xp.empty((len(drawn) + 1, *drawn.shape[1:]), np.float32)
    planes[...] = xp.asarray(prior.planes)
    planes[:-1][some] += (distances - _REACH) * (_PULL / _REACH)
    return replace(prior, planes=planes, cell=PULL_CELL, corner=window.start)

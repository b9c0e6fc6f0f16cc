"""How far each class leads its best rival."""

import numpy as np

from ..arrays import Array, array_module
from .launch import kernel


def margins(costs: Array) -> tuple[Array, Array]:
    xp, (cues, classes, *shape) = array_module(costs), costs.shape
    leads, lowest = xp.empty((classes, cues, *shape), np.float32), xp.empty((cues, *shape), np.float32)
    kernel(xp, "margins.cu", "margins")(lowest.size, costs, cues, classes, lowest.size // cues, leads, lowest)
    return leads, lowest

"""How far each class leads its best rival."""

import numpy as np

from .jit import compiled
from .simd import FLOATS, maximum, minimum, read, repeat, where, write


def margins(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For float32 (cues, classes, ...) costs: each class's (classes, cues, ...) lead over the rest, and the lowest."""
    cues, classes, *shape = costs.shape
    leads, lowest = np.empty((classes, cues, *shape), np.float32), np.empty((cues, *shape), np.float32)
    _margins(costs.reshape(cues, classes, -1), leads.reshape(-1), lowest.reshape(-1))
    return leads, lowest


@compiled
def _margins(costs: np.ndarray, leads: np.ndarray, lowest: np.ndarray) -> None:
    cues, classes, size = costs.shape
    for cue in range(cues):
        for x in range(0, size, FLOATS):
            first = second = repeat(np.float32(3e38))
            for k in range(classes):
                cost = read(costs, (cue * classes + k) * size + x, size - x)
                first, second = minimum(first, cost), minimum(second, maximum(first, cost))
            write(lowest, cue * size + x, first, size - x)
            for k in range(classes):
                cost = read(costs, (cue * classes + k) * size + x, size - x)
                write(leads, (k * cues + cue) * size + x, where(cost < second, second, first) - cost, size - x)

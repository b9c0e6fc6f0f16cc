import numpy as np
import pytest


class Discs:
    """Noisy bright discs on a dark ground, with a stroke on the first and one on the ground."""

    def __init__(self, size=(160, 200), pitch=40, radius=11, noise=0.08, seed=0):
        rows, cols = np.indices(size)
        self.truth = 1 + (np.hypot(rows % pitch - pitch / 2, cols % pitch - pitch / 2) < radius).astype(np.uint8)
        self.first = (rows < pitch) & (cols < pitch) & (self.truth == 2)
        self.image = 0.3 * self.truth + np.random.default_rng(seed).normal(0, noise, size)
        self.seeds = np.zeros(size, np.uint8)
        middle, width = pitch // 2, max(1, radius // 5)
        self.seeds[middle - width : middle + width, middle - radius + width : middle + radius - width] = 2
        self.seeds[pitch - width : pitch + width, 5 : 3 * pitch] = 1


@pytest.fixture
def discs():
    return Discs

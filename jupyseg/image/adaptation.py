"""The change that brings an image's brightness to that of another."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Adaptation(NamedTuple):
    """A channel's value becomes `value / light * gain + offset`."""

    gain: np.ndarray
    offset: np.ndarray
    light: np.ndarray
    """The log of the light is the sum of `light_terms`, with these weights."""
    frame: np.ndarray
    """The (row, col) at which the image's data begin, and that at which they end."""
    stops: float
    """The size of the change: log2 of the largest factor by which a brightness or a contrast was multiplied."""

    def light_at(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """The float32 light on a grid of pixels."""
        down, across = (within_frame(at, *ends) for at, ends in zip((rows, cols), self.frame.T, strict=True))
        zero = np.zeros(1)
        # Every term is a sum of one along rows and one along cols, so the light is a product.
        by_row, by_col = light_terms(down, zero) @ self.light, light_terms(zero, across) @ self.light
        by_col -= light_terms(zero, zero) @ self.light
        return np.exp(by_row, dtype=np.float32) * np.exp(by_col, dtype=np.float32)


def within_frame(pixels: np.ndarray, start: float, stop: float) -> np.ndarray:
    """Positions from -1 to 1."""
    return ((pixels + 0.5 - start) / (stop - start) * 2 - 1).clip(-1, 1)


def light_terms(down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """(rows, cols, 3): a slope along each axis and a vignette, each with a mean of 0 over the frame."""
    return np.stack(np.broadcast_arrays(down[:, None], across, down[:, None] ** 2 + across**2 - 2 / 3), axis=-1)

"""Split Bregman steps (Goldstein and Osher, 2009) on the relaxed Potts model: Zhao, Zhu and Luo's equations 7 to 9.

The gradient of u is split off as v, and the error between the two is added up in ε. A step is a Gauss-Seidel sweep
for u, over the red and then the black squares of a chessboard, and a shrinkage for v. Each pixel's penalty β is in
proportion to its boundary weight, so that one β suits every level and a weight of 0 cuts the link.
"""

from typing import Any

import numpy as np

from ..tables import PENALTY, cost_gain
from .jit import compiled
from .phases import in_bands, simplex_shift
from .simd import FLOATS, load, maximum, minimum, repeat, scratch, sqrt, store, where


def bregman_steps(costs: np.ndarray, scale: float, weights: np.ndarray, start: np.ndarray, steps: int) -> np.ndarray:
    """The same problem and the same (shares, 1 + axes, ...) state as `potts_steps`, whose dual vector is β·ε here."""
    shares, axes = len(start), len(weights)
    gain = cost_gain(scale / PENALTY, shares)
    board, phases = (np.arange(FLOATS + 1) % 2).astype(np.float32), 3 * steps + 1

    def work(*layout: Any) -> None:
        _phases(*layout, phases, shares, axes, gain, board, scratch(FLOATS * shares))

    return in_bands(work, [weights, costs if shares > 1 else costs[1] - costs[0]], [start], shares * axes, phases)[0]


@compiled
def _phases(
    flat: np.ndarray,
    size: int,
    pitch: int,
    slices: int,
    rows: int,
    phases: int,
    shares: int,
    axes: int,
    gain: np.float32,
    board: np.ndarray,
    trial: np.ndarray,
) -> None:
    """Each phase follows the one before it down the image, while the rows are still in the cache."""
    lag = rows if slices > 1 else 1
    for front in range(slices * rows + (phases - 1) * lag):
        for phase in range(max(0, (front - slices * rows) // lag + 1), min(phases, front // lag + 1)):
            row = front - phase * lag
            at = (lag + row) * pitch
            if phase % 3:
                colour = (phase % 3 + row % rows + row // rows) % 2
                _relax(flat, at, size, pitch, lag * pitch, shares, axes, gain, board[colour:], trial)
            else:
                _shrink(flat, at, size, pitch, lag * pitch, shares, axes, phase == 0)


@compiled
def _relax(
    flat: np.ndarray,
    row: int,
    size: int,
    pitch: int,
    deep: int,
    shares: int,
    axes: int,
    gain: np.float32,
    board: np.ndarray,
    trial: np.ndarray,
) -> None:
    """Equation 8 on one colour of a row: β·Δu = T_R + β·div(v - ε), then back to the simplex."""
    zero, one, chosen = repeat(np.float32(0)), repeat(np.float32(1)), load(board, 0) > 0.5
    for at in range(row, row + size, FLOATS):
        right, lower = load(flat, at), load(flat, at + size)
        left, upper = load(flat, at - 1), load(flat, at + size - pitch)
        larger = maximum(right, lower) + 1e-9
        right, lower = right * right / larger, lower * lower / larger
        left = left * left / (maximum(left, load(flat, at + size - 1)) + 1e-9)
        upper = upper * upper / (maximum(upper, load(flat, at - pitch)) + 1e-9)
        far = near = zero
        if axes == 3:
            far, near = load(flat, at + 2 * size), load(flat, at + 2 * size - deep)
        # The pull to its own last value settles a pixel that has no links.
        share = one / (right + left + lower + upper + far + near + 1e-3)
        top = repeat(np.float32(-1e30))
        for k in range(shares):
            u = at + (axes + shares + k * (axes + 1)) * size
            x = at + (axes + shares * (axes + 2) + k * axes) * size
            pull = load(flat, u) * 1e-3 - load(flat, at + (axes + k) * size) * gain
            pull = pull + right * load(flat, u + 1) + left * load(flat, u - 1) + (load(flat, x - 1) - load(flat, x))
            pull = pull + lower * load(flat, u + pitch) + upper * load(flat, u - pitch)
            pull = pull + (load(flat, x + size - pitch) - load(flat, x + size))
            if axes == 3:
                pull = pull + far * load(flat, u + deep) + near * load(flat, u - deep)
                pull = pull + (load(flat, x + 2 * size - deep) - load(flat, x + 2 * size))
            store(trial, k * FLOATS, pull * share)
            top = maximum(top, pull * share)
        shift = simplex_shift(trial, shares, top) if shares > 1 else zero
        for k in range(shares):
            u = at + (axes + shares + k * (axes + 1)) * size
            store(flat, u, where(chosen, minimum(maximum(load(trial, k * FLOATS) - shift, zero), one), load(flat, u)))


@compiled
def _shrink(flat: np.ndarray, row: int, size: int, pitch: int, deep: int, shares: int, axes: int, begin: bool) -> None:
    """Equation 9 and the update of ε on one row, leaving weight · (v - ε) for `_relax`. To `begin`, v is ∇u."""
    one, step = repeat(np.float32(1)), np.float32(0 if begin else PENALTY)
    # With β·ε' as the projection of β·(∇u + ε) onto the unit disc, v - ε' = ∇u + ε - 2·ε'.
    for at in range(row, row + size, FLOATS):
        right, lower = load(flat, at), load(flat, at + size)
        inverse = one / (maximum(right, lower) + 1e-9)
        for k in range(shares):
            u = at + (axes + shares + k * (axes + 1)) * size
            x = at + (axes + shares * (axes + 2) + k * axes) * size
            share, old_x, old_y = load(flat, u), load(flat, u + size), load(flat, u + 2 * size)
            along = right * inverse * (load(flat, u + 1) - share)
            across = lower * inverse * (load(flat, u + pitch) - share)
            new_x, new_y = old_x + along * step, old_y + across * step
            shrink = one / sqrt(maximum(new_x * new_x + new_y * new_y, one))
            new_x, new_y = new_x * shrink, new_y * shrink
            store(flat, u + size, new_x)
            store(flat, u + 2 * size, new_y)
            store(flat, x, right * (along + (old_x - new_x - new_x) * (1 / PENALTY)))
            store(flat, x + size, lower * (across + (old_y - new_y - new_y) * (1 / PENALTY)))
            if axes == 3:
                far, old = load(flat, at + 2 * size), load(flat, u + 3 * size)
                through = where(far > 0, load(flat, u + deep), share) - share
                new = minimum(maximum(old + through * step, -1), one)
                store(flat, u + 3 * size, new)
                store(flat, x + 2 * size, far * (through + (old - new - new) * (1 / PENALTY)))

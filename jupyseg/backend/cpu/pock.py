"""Primal-dual steps on Pock's relaxation of the Potts model (Pock et al., 2009; Santner, equations 4.17 and 4.18).

The thesis writes it in level functions θ with duals ξ, every run of which must sum to a vector in the unit disc. With
the shares u_l = θ_l - θ_(l+1) and the running sums η_l = ξ_1 + ... + ξ_l, that is |η_i - η_j| ≤ 1 for each pair of
labels. Dykstra's algorithm projects onto that set. Its corrections are kept from step to step, so one sweep a step is
enough; at the end they say how much boundary lies between each pair.
"""

from typing import Any

import numpy as np

from ..tables import BALANCE
from .jit import compiled
from .phases import in_bands, simplex_shift
from .simd import FLOATS, load, maximum, minimum, repeat, scratch, sqrt, store

_PRIMAL, _DUAL = BALANCE, 0.5 / BALANCE  # their product is the largest that converges


def pock_steps(
    costs: np.ndarray, scale: float, weights: np.ndarray, start: np.ndarray, borders: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Like `potts_steps`, with a share for every label, even of two. Returns the new `start` and `borders`.

    `borders` is (pairs, 2, slices, rows, cols), for the pairs (1, 0), (2, 0), (2, 1), (3, 0), ...: the part of the
    first's gradient, along cols and rows, that is a boundary with the second. Zeros will do to begin with.
    """
    labels = len(start)

    def work(*layout: Any) -> None:
        _phases(*layout, 2 * steps, labels, len(weights), np.float32(scale), scratch(2 * FLOATS * labels))

    state, borders = in_bands(work, [weights, costs], [start, borders], labels, steps + 1)
    return state, borders


@compiled
def _phases(
    flat: np.ndarray,
    size: int,
    pitch: int,
    slices: int,
    rows: int,
    phases: int,
    labels: int,
    axes: int,
    gain: np.float32,
    trial: np.ndarray,
) -> None:
    """Each phase follows the one before it down the image, while the rows are still in the cache."""
    lag = rows if slices > 1 else 1
    for front in range(slices * rows + (phases - 1) * lag):
        for phase in range(max(0, (front - slices * rows) // lag + 1), min(phases, front // lag + 1)):
            row = (lag + front - phase * lag) * pitch
            for at in range(row, row + size, FLOATS):
                if phase % 2:
                    _ascend(flat, at, size, pitch, lag * pitch, labels, axes, trial)
                else:
                    _descend(flat, at, size, pitch, lag * pitch, labels, axes, gain, trial)


@compiled
def _descend(
    flat: np.ndarray,
    at: int,
    size: int,
    pitch: int,
    deep: int,
    labels: int,
    axes: int,
    gain: np.float32,
    trial: np.ndarray,
) -> None:
    shares = at + (axes + labels) * size
    ahead, top = shares + labels * (axes + labels) * size, repeat(np.float32(-1e30))
    links = repeat(np.float32(1e-3))
    for axis, back in enumerate((1, pitch, deep)):
        if axis < axes:
            links = links + load(flat, at + axis * size) + load(flat, at + axis * size - back)
    step = repeat(np.float32(_PRIMAL)) / links
    for k in range(labels):
        u, flow = shares + k * (axes + 1) * size, load(flat, at + (axes + k) * size) * -gain
        for axis, back in enumerate((1, pitch, deep)):
            if axis < axes:
                weight, dual = at + axis * size, u + (1 + axis) * size
                flow = (
                    flow + load(flat, weight) * load(flat, dual) - load(flat, weight - back) * load(flat, dual - back)
                )
        moved = load(flat, u) + step * flow
        store(trial, k * FLOATS, moved)
        top = maximum(top, moved)
    shift = simplex_shift(trial, labels, top)
    for k in range(labels):
        u, share = shares + k * (axes + 1) * size, minimum(maximum(load(trial, k * FLOATS) - shift, 0), 1)
        store(flat, ahead + k * size, share + share - load(flat, u))
        store(flat, u, share)


@compiled
def _ascend(
    flat: np.ndarray, at: int, size: int, pitch: int, deep: int, labels: int, axes: int, trial: np.ndarray
) -> None:
    shares = at + (axes + labels) * size
    borders, ahead = shares + labels * (axes + 1) * size, shares + labels * (axes + labels) * size
    one, right, lower = repeat(np.float32(1)), load(flat, at), load(flat, at + size)
    step = repeat(np.float32(_DUAL)) / (maximum(right, lower) + 1e-9)
    for k in range(labels):
        u, own = shares + k * (axes + 1) * size, ahead + k * size
        share = load(flat, own)
        store(trial, 2 * k * FLOATS, load(flat, u + size) + right * step * (load(flat, own + 1) - share))
        store(trial, (2 * k + 1) * FLOATS, load(flat, u + 2 * size) + lower * step * (load(flat, own + pitch) - share))
        if axes == 3:  # along one axis, the pairs' constraints come to an interval
            through = load(flat, u + 3 * size) + (load(flat, own + deep) - share) * _DUAL
            store(flat, u + 3 * size, minimum(maximum(through, -0.5), 0.5))
    for renew in range(2):  # first the old corrections, then Dykstra's sweep
        pair = borders
        for i in range(0, 2 * labels * FLOATS, 2 * FLOATS):
            for j in range(0, i, 2 * FLOATS):
                x, y = load(flat, pair) * _DUAL, load(flat, pair + size) * _DUAL
                if renew:
                    apart_x = load(trial, i) - load(trial, j) + x + x
                    apart_y = load(trial, i + FLOATS) - load(trial, j + FLOATS) + y + y
                    excess = (one - one / sqrt(maximum(apart_x * apart_x + apart_y * apart_y, one))) * 0.5
                    store(flat, pair, apart_x * excess * (1 / _DUAL))
                    store(flat, pair + size, apart_y * excess * (1 / _DUAL))
                    x, y = apart_x * excess - x, apart_y * excess - y
                for part, change in ((0, x), (FLOATS, y)):
                    store(trial, i + part, load(trial, i + part) - change)
                    store(trial, j + part, load(trial, j + part) + change)
                pair += 2 * size
    for k in range(labels):
        u = shares + k * (axes + 1) * size
        store(flat, u + size, load(trial, 2 * k * FLOATS))
        store(flat, u + 2 * size, load(trial, (2 * k + 1) * FLOATS))

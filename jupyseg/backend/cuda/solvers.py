"""The solvers' steps. All the iterations on a level are one graph."""

from math import prod
from typing import Any

import numpy as np

from ...core.window import Extent
from ..arrays import Array, array_module
from ..tables import BALANCE, PENALTY, cost_gain
from .launch import kernel, replay

_LONGEST = 200  # iterations in a graph


def hold(costs: Array, positions: np.ndarray, numbers: np.ndarray, price: float) -> None:
    sizes = len(positions), len(costs), prod(costs.shape[1:])
    kernel(array_module(costs), "potts.cu", "hold")(len(positions), positions, numbers, price, *sizes, costs)


def potts_steps(
    costs: Array,
    scale: float,
    weights: Array,
    start: Array | None,
    cell: Extent,
    steps: int,
    values: np.ndarray | None = None,
    start_weights: Array | None = None,
) -> Array:
    xp, shares = array_module(costs), len(costs) - (len(costs) == 2)
    if start is None:
        start, cell = xp.empty((shares, 1 + len(weights), 1), np.float32), (0, 0, 0)
    problem = costs, cost_gain(scale, shares), weights, BALANCE
    state = _iterate(
        "potts.cu", *problem, start, cell, None, [("descend", 2), ("ascend",)], steps, start_weights=start_weights
    )
    if values is None:
        return state
    labels, sizes = xp.empty(costs.shape[1:], np.uint8), (len(start), len(weights), prod(costs.shape[1:]))
    kernel(xp, "potts.cu", "strongest")(labels.size, state, *sizes, values, labels)
    return labels


def pock_steps(
    costs: Array, scale: float, weights: Array, start: Array, borders: Array, steps: int
) -> tuple[Array, Array]:
    borders, iteration = borders.copy(), [("descend", _newton(start)), ("ascend",)]
    return _iterate("pock.cu", costs, scale, weights, BALANCE, start, (1, 1, 1), borders, iteration, steps), borders


def bregman_steps(costs: Array, scale: float, weights: Array, start: Array, steps: int) -> Array:
    splits = array_module(costs).empty((len(start), *weights.shape), np.float32)
    problem = costs, cost_gain(scale / PENALTY, len(start)), weights, PENALTY
    iteration = [("relax", 0, _newton(start)), ("relax", 1, _newton(start)), ("shrink", 0)]
    return _iterate("bregman.cu", *problem, start, (1, 1, 1), splits, iteration, steps, first=("shrink", 1))


def _newton(start: Array) -> int:
    """The rounds that `phases.simplex_shift` takes."""
    return min(len(start) - 1, 4)


def _iterate(
    file: str,
    costs: Array,
    gain: Any,
    weights: Array,
    pace: float,
    start: Array,
    cell: Extent,
    extra: Array | None,
    iteration: list[Any],
    steps: int,
    first: tuple[Any, ...] = (),
    start_weights: Array | None = None,
) -> Array:
    """The state after `first` and `steps` times the `iteration`: each a kernel's name, and its whole numbers."""
    xp, extent, pixels = array_module(costs), costs.shape[1:], prod(costs.shape[1:])
    state, trial = xp.empty((*start.shape[:2], *extent), np.float32), xp.empty((len(start), pixels), np.float32)
    arrays = *map(xp.ascontiguousarray, (costs, weights)), state, trial, trial if extra is None else extra
    arguments = (
        *arrays,
        gain,
        pace,
        len(start),
        len(weights),
        *extent,
        start,
        weights if start_weights is None else start_weights,
        *cell,
    )

    def launches(calls: list[Any]) -> tuple[Any, ...]:
        return tuple((kernel(xp, file, name), pixels, *numbers) for name, *numbers in calls)

    each, (times, rest) = launches(iteration), divmod(steps, _LONGEST)
    graphs = [launches([first] if first else []) + each * rest, *[each * _LONGEST] * times]
    replay(xp, kernel(xp, file, "begin"), pixels, arguments, *filter(None, graphs))
    return state

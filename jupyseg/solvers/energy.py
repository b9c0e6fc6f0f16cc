"""The relaxed Potts energy of a solver's state, and the bound below it that its duals prove."""

from typing import NamedTuple

import numpy as np

from ..backend.arrays import Array, array_module


class Energy(NamedTuple):
    """The best relaxed solution's energy lies between these. Each pixel's cheapest class counts as free."""

    primal: float
    dual: float

    @property
    def gap(self) -> float:
        return self.primal - self.dual


def energy(costs: Array, smoothness: float, weights: Array, state: Array, borders: Array | None = None) -> Energy:
    """Of the state of `potts_steps` or `bregman_steps`; with its `borders`, of that of `pock_steps`."""
    xp = array_module(costs)
    shares, duals = all_shares(state[:, 0]), state[:, 1:]
    if borders is None:
        duals = (duals if len(state) > 1 else xp.concatenate([-duals, duals])) / 2
    costs = costs - costs.min(axis=0)
    slopes = xp.stack([weight * (xp.roll(shares, -1, -1 - i) - shares) for i, weight in enumerate(weights)], axis=1)
    length = xp.abs(slopes[:, 2:]).sum(dtype=np.float64) / 2
    if borders is None:
        length += _norm(slopes).sum(dtype=np.float64) / 2
    else:
        length, duals = length + _paired_length(slopes, borders * weights[:2].max(axis=0)), _feasible(duals)
    flows = (duals * weights).swapaxes(0, 1)
    divergence = sum(flow - xp.roll(flow, 1, -1 - i) for i, flow in enumerate(flows))
    primal = (costs * shares).sum(dtype=np.float64) + smoothness * length
    return Energy(float(primal), float((costs - smoothness * divergence).min(axis=0).sum(dtype=np.float64)))


def all_shares(shares: Array) -> Array:
    """A share for every class, where two are held as the second's alone."""
    return shares if len(shares) > 1 else array_module(shares).concatenate([1 - shares, shares])


def strongest(shares: Array, values: np.ndarray) -> Array:
    """The uint8 value of the class with the largest share."""
    xp = array_module(shares)
    best = shares[0] if len(shares) > 1 else 0.5
    labels = xp.full(shares.shape[1:], values[0], np.uint8)
    for share, value in zip(shares[1 - len(values) :], values[1:], strict=True):
        labels += (share > best) * (value - labels)  # wraps round to the value
        best = xp.maximum(best, share) if len(shares) > 1 else best
    return labels


def check_steps(steps: tuple[int, ...]) -> None:
    if not (isinstance(steps, tuple | list) and steps and all(isinstance(n, int) and 0 < n <= 100_000 for n in steps)):
        raise ValueError(f"steps is a tuple of iterations, finest level first, like (4, 10, 30): not {steps!r}.")


def _norm(vectors: Array) -> Array:
    """The lengths within a slice of (n, axes, ...) vectors."""
    return array_module(vectors).sqrt(vectors[:, 0] ** 2 + vectors[:, 1] ** 2)


def _paired_length(slopes: Array, borders: Array) -> Array:
    """What `borders` does not yet explain of a label's gradient counts as a boundary with label 0."""
    rest = slopes[:, :2].copy()
    for border, i, j in zip(borders, *np.tril_indices(len(slopes), -1), strict=True):
        rest[i] -= border
        rest[j] += border
    return _norm(borders).sum(dtype=np.float64) + _norm(rest[1:]).sum(dtype=np.float64)


def _feasible(duals: Array) -> Array:
    """Shrink Pock's duals until no two are more than 1 apart, which one sweep of Dykstra's leaves nearly true."""
    xp = array_module(duals)
    widest = xp.stack([_norm(duals[:k] - duals[k]).max(axis=0) for k in range(1, len(duals))]).max(axis=0)
    return xp.concatenate([duals[:, :2] / xp.maximum(widest, 1), duals[:, 2:]], axis=1)

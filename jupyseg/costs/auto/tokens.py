"""What a pretrained network's tokens say about each class. They are few, so this runs on the CPU."""

import numpy as np

from ...features.dinov2 import main_components, mixed, spread_over
from ...kernels import Array, array_module
from ...window import Extent

_LENGTH = 64
_RIDGE = 0.02
_EXEMPLARS = 64


def embedding(tokens: np.ndarray) -> np.ndarray:
    """(length, slices, rows, cols) unit vectors that hold how the tokens vary within this image."""
    planes = mixed(tokens, main_components(tokens, _LENGTH))
    return planes / (np.linalg.norm(planes, axis=0) + 1e-6)


def token_costs(planes: np.ndarray, drawn: np.ndarray, sure: np.ndarray, like: Array) -> Array:
    """(3, classes, cells...) in the module of `like`, from masks of cells.

    They are the distance to the most similar marked token, and linear probes of the marked and the sure ones.
    """
    flat = planes.reshape(len(planes), -1)
    marked, taken = (_per_token(mask, planes.shape[1:]) for mask in (drawn, drawn | sure))
    exemplars = (np.flatnonzero(own) for own in marked)
    nearest = [(flat[:, at[:: -(-len(at) // _EXEMPLARS)]].T @ flat).max(axis=0) for at in exemplars]
    costs = np.stack([1.5 - 4 * np.stack(nearest), _probe(flat, marked), _probe(flat, taken)])
    costs = costs.astype(np.float32).reshape(3, len(drawn), *planes.shape[1:])
    return spread_over(array_module(like).asarray(costs), drawn.shape[1:])


def _per_token(masks: np.ndarray, extent: Extent) -> np.ndarray:
    """(classes, tokens): how many of each mask's cells lie under each token."""
    rows, cols = ((2 * np.arange(n) + 1) * few // (2 * n) for n, few in zip(masks.shape[2:], extent[1:], strict=True))
    token = (np.arange(extent[0])[:, None, None] * extent[1] + rows[:, None]) * extent[2] + cols
    return np.stack([np.bincount(token[mask], minlength=np.prod(extent)) for mask in masks]).astype(np.float32)


def _probe(flat: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Ridge regression to the classes, each of equal weight, as a cost."""
    at = np.flatnonzero(counts.any(axis=0))
    weights = counts[:, at] / counts.sum(axis=1, keepdims=True)
    known = np.vstack([flat[:, at], np.ones(len(at), np.float32)])
    gram = (known * weights.sum(axis=0)) @ known.T + _RIDGE * np.eye(len(known), dtype=np.float32)
    fitted = np.linalg.solve(gram, known @ weights.T)
    return 1.5 - 3 * (fitted[:-1].T @ flat + fitted[-1][:, None])

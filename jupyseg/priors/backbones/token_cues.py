"""What a pretrained network's tokens say about each class. They are few, so this runs on the CPU."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...core.pca import principal_components
from ...core.window import Extent
from ...image.filters import slope
from ...image.normalisation import Patch
from ...image.resampling import resized
from ..base import Cues
from ..learned.evidence import EvidenceSource, GridMarks, log_distances, sure_cells
from ..learned.grid_features import GridFeatures

_LENGTH = 64
_RIDGE = 0.02
_EXEMPLARS = 64


class Encoder(Protocol):
    def tokens(self, patch: Patch) -> np.ndarray:
        """(slices, rows, cols, length) unit vectors on the host, which cover the patch evenly."""


@dataclass(frozen=True)
class TokenCues(EvidenceSource):
    encoder: Encoder

    def prepare(self, patch: Patch, grid: GridFeatures) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Short unit vectors that hold how the tokens vary within this image, and how fast they change."""
        tokens = self.encoder.tokens(patch)
        planes = projected(tokens, token_components(tokens, _LENGTH))
        planes /= np.linalg.norm(planes, axis=0) + 1e-6
        change = resized(slope(planes), grid.valid.shape)
        return planes, {"token change": 6 * change[0] - 2}

    def from_marks(self, prepared: np.ndarray, grid: GridFeatures, marks: GridMarks, earlier: Cues) -> Cues:
        """The likeness to the most similar marked token, linear probes of the marked and sure ones, and a distance."""
        flat, drawn = prepared.reshape(len(prepared), -1), marks.drawn
        marked, taken = (_per_token(mask, prepared.shape[1:]) for mask in (drawn, drawn | sure_cells(grid, earlier)))
        exemplars = (np.flatnonzero(own) for own in marked)
        likeness = [(flat[:, at[:: -(-len(at) // _EXEMPLARS)]].T @ flat).max(axis=0) for at in exemplars]
        costs = np.stack([1.5 - 4 * np.stack(likeness), _probe(flat, marked), _probe(flat, taken)])
        costs = costs.astype(np.float32).reshape(3, len(drawn), *prepared.shape[1:])
        nearest, probe, sure_probe = resized(costs, drawn.shape[1:])
        doubt = np.clip(probe + sure_probe + 3, 0, 6) / 6
        (distance,) = log_distances(grid, marks, (2 * np.square(doubt) + 0.3 * grid.boundary_cost)[None])
        return {
            "nearest token": nearest,
            "token probe": probe,
            "sure token probe": sure_probe,
            "token distance": distance,
        }


def token_components(tokens: np.ndarray, count: int) -> np.ndarray:
    """The first `principal_components` of the tokens, as float32."""
    return principal_components(tokens.reshape(-1, tokens.shape[-1]), count)[0].astype(np.float32)


def projected(tokens: np.ndarray, components: np.ndarray) -> np.ndarray:
    """The tokens' (components, slices, rows, cols) coordinates."""
    return np.ascontiguousarray(np.moveaxis(tokens @ components[:, :-1].T + components[:, -1], -1, 0))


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

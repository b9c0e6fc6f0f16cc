"""Which of SAM's masks is meant, and how far our own network overrules it."""

from typing import NamedTuple

import numpy as np

from ...priors.backbones.sam import Embedding
from .boxes import Box, Raster, size_of
from .cues import SIDE, SURE, guess_over
from .prompts import Prompts

_TRUSTED_CLICKS = 2  # a user who needs more has an object that SAM does not know
_LARGER = 8  # a mask of this many times the area that our network found is more likely all that lies around the object


class Proposal(NamedTuple):
    odds: Raster
    weight: float
    """From 0 to 1: its share in the answer. Our own network has the rest."""

    def blended(self, own: Raster) -> Raster:
        theirs, ours = (guess_over(one, own.box, (3 * SIDE, 3 * SIDE)).clip(-SURE, SURE) for one in (self.odds, own))
        return Raster(ours + np.float32(self.weight) * (theirs - ours), own.box)


def sam_masks(embedding: Embedding, box: Box, prompts: Prompts, on_gpu: bool) -> tuple[Raster, np.ndarray]:
    """SAM's masks over the `box` that was embedded, and the IoU that it expects of each. Clicks get three."""
    inside, outside = ((points - box[0]) / size_of(box) for points in (prompts.inside, prompts.outside_in(box)))
    corners = None if prompts.box is None else (prompts.box - box[0]) / size_of(box)
    masks, scores = embedding.masks(inside, outside, corners, several=corners is None, on_gpu=on_gpu)
    return Raster(masks, box), scores


def proposal(masks: Raster, scores: np.ndarray, prompts: Prompts, own: Raster) -> Proposal:
    """The best of SAM's masks. By its `scores` that is often a part, such as a shirt, so our `own` guess votes."""
    odds, clicks = masks.values, len(prompts.clicks)
    chosen, ours = odds > 0, guess_over(own, masks.box, odds.shape[1:]) > 0
    stability = (_areas(odds > 1) + 1) / (_areas(odds > -1) + 1)
    covered = _areas(chosen & ours) / (ours.sum() + 1)
    excess = np.log((_areas(chosen) + 1) / (_LARGER * ours.sum() + 1)).clip(0)
    on_border = np.concatenate([chosen[:, 2], chosen[:, -3], chosen[..., 2], chosen[..., -3]], axis=1).mean(axis=1)
    missed, taken = (masks.cells_at(points) for points in (prompts.inside, prompts.outside_in(masks.box)))
    wrong = (~chosen[:, missed[0], missed[1]]).sum(axis=1) + chosen[:, taken[0], taken[1]].sum(axis=1)
    best = (scores + stability + (2 if clicks == 1 else 1) * covered - excess - on_border - 0.8 * wrong).argmax()
    weight = 1 if clicks <= _TRUSTED_CLICKS else np.interp(clicks, [5, 10], [0.7, 0.45])
    return Proposal(Raster(odds[best], masks.box), float(weight * (0.6 if wrong[best] else 1)))


def _areas(masks: np.ndarray) -> np.ndarray:
    return np.count_nonzero(masks, axis=(1, 2))

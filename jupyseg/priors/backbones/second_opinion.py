"""SAM as evidence for strokes: it is shown each class's region as the fusion network found it, and redraws that."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np

from ...backend.arrays import array_module, is_gpu
from ...core.window import triple
from ...costs.data import PriorCosts
from ...image.filters import blur
from ...image.normalisation import Patch
from ...image.resampling import resized
from ..base import Cues, ImageMarks
from ..learned.evidence import EvidenceSource, GridMarks, margins
from ..learned.grid_features import GridFeatures
from ..learned.prior import LearnedPrior, PreparedGrid
from .pretrained import standard_rgb
from .sam import Embedding, Sam

_WEIGHT, _SURE = 2.0, 4.0
_POINTS = 4  # of a class's own marks, and as many of the others'
_MOST_CLASSES = 8  # each costs a run of SAM's decoder, on every stroke


@dataclass(frozen=True)
class SamEmbedding(EvidenceSource):
    """It has no cues, so the fusion network is the usual one."""

    sam: Sam

    def prepare(self, patch: Patch, grid: GridFeatures) -> tuple[Embedding | None, dict[str, np.ndarray]]:
        if patch.window.shape[0] > 1:  # it would take seconds for each slice
            return None, {}
        return self.sam.embed(standard_rgb(patch)[:, 0], is_gpu(array_module(patch.values))), {}


@dataclass(frozen=True)
class SamPrior(LearnedPrior):
    """The last of its sources is a `SamEmbedding`."""

    @classmethod
    def of(cls, prior: LearnedPrior, sam: Sam) -> SamPrior:
        settings = {field.name: getattr(prior, field.name) for field in fields(prior)}
        return replace(cls(**settings), sources=(*prior.sources, SamEmbedding(sam)))

    def costs(self, prepared: PreparedGrid, marks: ImageMarks, cues: Cues, reach: str) -> PriorCosts:
        costs, embedding = super().costs(prepared, marks, cues, reach), prepared.by_source[-1]
        if embedding is None or "pixel votes" not in cues:
            return costs
        on_grid, planes, on_gpu = GridMarks.of(prepared.grid, marks), costs.planes.copy(), is_gpu(prepared.xp)
        own = planes[on_grid.numbers] + planes[-1] * cues["pixel votes"] / 0.7
        leads = margins(blur(own, 1)[None])[0][:, 0, 0]
        drawn = on_grid.drawn[:, 0]
        for place in np.argsort(-(leads > 0).sum(axis=(1, 2)), kind="stable")[:_MOST_CLASSES]:
            others = np.delete(drawn, place, axis=0).any(axis=0) & ~drawn[place]
            planes[on_grid.numbers[place], 0] -= _redrawn(embedding, leads[place], drawn[place], others, on_gpu)
        return replace(costs, planes=planes)


def _redrawn(
    embedding: Embedding, lead: np.ndarray, marked: np.ndarray, others: np.ndarray, on_gpu: bool
) -> np.ndarray:
    """SAM's log-odds for a class, times how far they can be trusted: not at all, if it has drawn something else."""
    inside, outside = ((_spread(np.argwhere(own)) + 0.5) / lead.shape for own in (marked, others))
    masks, scores = embedding.masks(inside, outside, guess=2 * lead.clip(-8, 8), on_gpu=on_gpu)
    odds = resized(masks[None, :1], triple((1, *lead.shape)))[0, 0]
    theirs, ours = odds > 0, lead > 0
    agreement = (theirs & ours).sum() / max(1, (theirs | ours).sum())
    obedience = theirs[marked].sum() / max(1, marked.sum()) - theirs[others].sum() / max(1, others.sum())
    trust = np.interp(agreement, [0.5, 0.7], [0, 1]) * np.interp(obedience, [0.8, 0.95], [0, 1])
    return np.float32(_WEIGHT * trust * np.interp(scores[0], [0.6, 0.9], [0, 1])) * odds.clip(-_SURE, _SURE)


def _spread(cells: np.ndarray) -> np.ndarray:
    """A few of (n, 2) cells that lie far apart."""
    chosen, away = [], np.square(cells - cells.sum(axis=0) / max(1, len(cells))).sum(axis=1)
    for number in range(min(_POINTS, len(cells))):
        chosen.append(cells[away.argmax() if number else away.argmin()])
        new = np.square(cells - chosen[-1]).sum(axis=1)
        away = np.minimum(away, new) if number else new
    return np.reshape(chosen, (-1, 2))

"""The fusion network's answer, as a `Guide`."""

from dataclasses import dataclass

import numpy as np

from ...features.dinov2 import Dinov2
from ...kernels import Array, array_module, to_host
from ...network import Network, shipped
from ...normalisation import Patch
from ..data import Guide
from ..prior import Strokes
from .cues import cues
from .survey import Survey, survey, with_backbone

OFFSET, GAIN, SWITCH = 3, 2, 2
"""The units of the network's offset, of its gain at most, and of the input that asks for "near"."""
FINENESS = -3
"""The network's fineness is the log share of cells that a boundary crosses, less this."""


@dataclass(frozen=True)
class LearnedPrior:
    alone: float = 6.0
    guided: float = 16.0
    """The price of a boundary where the network expects boundaries in 5% of the cells; more of them lower it."""
    backbone: Dinov2 | None = None
    network: Network | None = None
    """One in training, to use in place of the one that ships."""

    def survey(self, patch: Patch) -> Survey:
        return with_backbone(survey(patch), self.backbone.tokens(patch)) if self.backbone else survey(patch)

    def guide(self, survey: Survey, strokes: Strokes, reach: str) -> Guide:
        here = np.flatnonzero(strokes.shares)
        if reach == "everywhere" or len(here) < 2:
            return Guide.neutral(len(strokes.marked), self.alone)
        xp = array_module(survey.scenery)
        margins, best = cues(survey, strokes)
        switch = xp.full_like(best[:1], SWITCH * (reach == "near"))
        network = self.network or shipped("fusion_dinov2" if self.backbone else "fusion")
        answers = network(margins, xp.concatenate([best, survey.scenery, switch]))

        offsets, gain = -OFFSET * answers[:, 0], GAIN * _sigmoid(answers[:, 1].mean(axis=0))
        nearness, fineness = to_host(answers[:, 2:].mean(axis=(0, 2, 3, 4)))
        smoothness = self.guided * float(np.exp(-fineness / 2))
        if strokes.shares.min() < 1:
            # A class that is marked mostly on other images gives no reason to stay near its strokes on this one.
            neutral, own = offsets.min(axis=0), dict(zip(here, offsets, strict=True))
            offsets = xp.stack(
                [(own.get(k, neutral) - neutral) * float(share) for k, share in enumerate(strokes.shares)]
            )
            doubt = float(1 - strokes.shares.min())
            gain += (1 - gain) * doubt
            smoothness += (self.alone - smoothness) * doubt
        near = 1.0 if reach == "near" else float(_sigmoid(3 * nearness))
        return Guide(xp.concatenate([offsets, gain[None]]), survey.cell, smoothness, near)


def _sigmoid(values: Array) -> Array:
    return 0.5 + 0.5 * array_module(values).tanh(0.5 * values)

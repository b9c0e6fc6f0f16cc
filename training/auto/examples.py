"""A problem as the fusion network meets it: its cues, the forest's evidence and the answers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, NamedTuple

import numpy as np
from problems import Case, only_marked, well_posed

import jupyseg
from jupyseg.core.network import Network
from jupyseg.core.tiling import OVERVIEW
from jupyseg.costs.data import PriorCosts
from jupyseg.evaluation import corrected
from jupyseg.image.resampling import cell_means
from jupyseg.pipeline.stages import METHODS
from jupyseg.priors.base import Cues, ImageMarks, Prior, Votes
from jupyseg.priors.learned.grid_features import GridFeatures
from jupyseg.priors.learned.prior import LearnedPrior, PreparedGrid, network_inputs

UNIT = 20  # steps of an int8 in 1


class Example(NamedTuple):
    fold: int
    own: np.ndarray
    """(classes, rows, cols, planes) int8."""
    shared: np.ndarray
    """(rows, cols, planes) int8."""
    evidence: np.ndarray
    """(classes, 2 rows, 2 cols) int8: the forest's log-likelihood."""
    truth: np.ndarray
    """Each class's share of each of those cells, in 255ths."""
    near_truth: np.ndarray
    nearness: float
    fineness: float
    """The logarithm of the share of cells that a boundary crosses."""


@dataclass(frozen=True)
class _Listener(LearnedPrior):
    """Notes what the pipeline hands to the prior. With no trained `network`, appearance alone decides."""

    heard: dict[str, Any] = field(default_factory=dict, compare=False)

    def cues_from_votes(self, prepared: PreparedGrid, marks: ImageMarks, votes: Votes) -> Cues:
        self.heard["votes"] = votes
        return super().cues_from_votes(prepared, marks, votes)

    def costs(self, prepared: PreparedGrid, marks: ImageMarks, cues: Cues, reach: str) -> PriorCosts:
        self.heard.update(grid=prepared.grid, marks=marks, cues=cues)
        answer = LearnedPrior.costs if isinstance(self.network, Network) else Prior.costs
        return answer(self, prepared, marks, cues, reach)


def examples(
    cases: Iterable[Case], rng: np.random.Generator, network: Network | None, inputs: Sequence[str], **settings: Any
) -> Iterator[Example]:
    """One for each task and, most times, one more after a few corrections of what `network` makes of it."""
    listener = _Listener(network=network or "untrained", gate=None)
    method = replace(METHODS["auto"], prior=listener)
    # The pipeline shows the network only a part of a larger image, or a reduced copy, which the truth would not fit.
    for case in (case for case in cases if prod(case.image.shape[:2]) <= OVERVIEW):
        color = "channels" if case.image.ndim == 3 and rng.random() < 0.06 else None
        segmenter = jupyseg.Segmenter(case.image, method=method, color=color, device="cpu", **settings)
        for seeds, truth in case.tasks:
            if not well_posed(seeds, truth):
                continue
            labels = segmenter.segment(seeds).labels
            yield _example(case, seeds, truth, inputs, **listener.heard)
            if network and rng.random() < 0.6:
                radius = rng.choice([2, 3, 4, 4, 6])
                for _ in range(rng.choice([1, 1, 2, 3, 4, 7])):
                    seeds = corrected(seeds, labels, truth, radius)
                    labels = segmenter.segment(seeds).labels
                yield _example(case, seeds, truth, inputs, **listener.heard)


def small(planes: np.ndarray) -> np.ndarray:
    """As int8, in steps of 1 / UNIT."""
    return np.clip(np.rint(planes * UNIT), -127, 127).astype(np.int8, order="C")


def crossed_share(labels: np.ndarray) -> float:
    """The logarithm of the share of cells that a boundary crosses."""
    crossed = (labels[1:, 1:] != labels[:-1, 1:]) | (labels[1:, 1:] != labels[1:, :-1])
    return float(np.log(crossed.mean() + 1e-3))


def _example(
    case: Case,
    seeds: np.ndarray,
    truth: np.ndarray,
    inputs: Sequence[str],
    grid: GridFeatures,
    marks: ImageMarks,
    cues: Cues,
    votes: Votes,
) -> Example:
    margins, shared = network_inputs(inputs, grid, cues, near=False)
    half = (1, grid.cell[1] // 2, grid.cell[2] // 2)
    table = -METHODS["auto"].term.cost(np.arange(256) / votes.total).astype(np.float32)

    def halved(planes: np.ndarray) -> np.ndarray:
        """The mean stands in for the solver's smoothing, except where that would erase what is sought."""
        return planes[:, 0, :: half[1], :: half[2]].astype(np.float32) if case.fine else cell_means(planes, half)[:, 0]

    def shares(labels: np.ndarray) -> np.ndarray:
        planes = (labels == marks.marked[:, None, None, None]).view(np.uint8)
        return np.rint(255 * halved(planes)).astype(np.uint8)

    near, wanted = only_marked(seeds, truth), shares(truth)
    kept = min((near == value)[truth == value].mean() for value in marks.marked)
    return Example(
        fold=case.fold,
        own=small(np.moveaxis(margins[:, :, 0], 1, -1)),
        shared=small(np.moveaxis(shared[:-1, 0], 0, -1)),
        evidence=small(halved(table[votes.counts])),
        truth=wanted,
        near_truth=wanted if kept > 0.98 else shares(near),
        nearness=float(kept > 0.75 and not (case.many or case.fine)),
        fineness=crossed_share(wanted.argmax(axis=0)[::2, ::2]),
    )

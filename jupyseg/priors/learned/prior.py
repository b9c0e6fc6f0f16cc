"""The fusion network's answer to the cues, as `PriorCosts`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...backend.arrays import array_module, to_host
from ...backend.dispatch import infer
from ...core.network import Network
from ...costs.data import PriorCosts
from ...image.normalisation import Patch
from ..base import Cues, ImageMarks, Lesson, Prior, Votes
from .cues import Distances, PixelVotes, RegionVotes
from .evidence import EvidenceSource, GridMarks, margins
from .gate import is_field
from .grid_features import GridFeatures, grid_cell, grid_features, in_slabs
from .teacher import teacher_logits
from .weights import shipped

OFFSET, GAIN, SWITCH = 3, 2, 2
"""The units of the network's offset, of its gain at most, and of the input that asks for "near"."""
FINENESS = -3
"""The network's fineness is the log share of cells that a boundary crosses, less this."""
_BACKGROUND = 1.2  # what a class that has most of the cells saves, where the others are kept close to their marks
_IN_VOLUME = 0.3  # of the smoothness: at the price of an outline, a surface shrinks a small object to its marks
_JUDGED_SLICES = 3
_NEAR_VOLUME = 1.0, 2.0  # the log-odds of "near" that a scene needs in each of them; and where a crowd is likely


class PreparedGrid(NamedTuple):
    grid: GridFeatures
    by_source: tuple[Any, ...]
    """What each source of evidence prepared."""
    xp: Any = np
    """The module of the image's arrays, on whose device the fusion network runs."""
    blurred: bool = False
    """Whether it is a volume with a microscope's blur. Those are mostly fields."""

    @property
    def nbytes(self) -> int:
        return sum(getattr(part, "nbytes", 0) for part in (self.grid, *self.by_source))


@dataclass(frozen=True)
class LearnedPrior(Prior):
    """A network reads the cues of any number of `sources`, each by its name."""

    alone: float = 6.0
    guided: float = 16.0
    """The price of a boundary where the network expects boundaries in 5% of the cells; more of them lower it."""
    sources: tuple[EvidenceSource, ...] = (Distances(), RegionVotes(), PixelVotes())
    network: Network | str = "fusion"
    """The network that was trained on these sources, or the name of one that ships."""
    gate: Network | str | None = "gate"
    """Likewise, the network that tells a field from a scene. Without one, every image is a scene."""
    teacher: Network | str | None = "teacher"
    """Likewise, the network that makes pseudo-labels for a field."""
    margin: float = 3.0
    """The log-odds that a field needs. The doubtful cases are mostly photos, unless objects are counted."""

    spatial: ClassVar[bool] = True

    @property
    def tells_fields(self) -> bool:
        return self.gate is not None

    @property
    def seeks_crowds(self) -> bool:
        return self.tells_fields and self.margin < 0  # as it is where objects are counted

    def with_source(self, source: EvidenceSource, name: str) -> LearnedPrior:
        """This prior with one more source. A network that ships gives way to the one whose name ends in `name`."""
        network = f"{self.network}_{name}" if isinstance(self.network, str) else self.network
        return replace(self, sources=(*self.sources, source), network=network)

    def prepare(self, patch: Patch) -> PreparedGrid:
        cell = grid_cell(patch.window.shape, patch.spacing[0])
        patch = in_slabs(patch, cell[0])
        grid, by_source = grid_features(patch, cell), []
        for source in self.sources:
            own, context = source.prepare(patch, grid)
            grid.context.update(context)
            by_source.append(own)
        return PreparedGrid(
            grid, tuple(by_source), array_module(patch.values), patch.normalisation.sharpening is not None
        )

    def cues_from_marks(self, prepared: PreparedGrid, marks: ImageMarks) -> Cues:
        on_grid = GridMarks.of(prepared.grid, marks)
        cues: Cues = {}
        for source, own in zip(self.sources, prepared.by_source, strict=True):
            cues |= source.from_marks(own, prepared.grid, on_grid, cues)
        return cues

    def cues_from_votes(self, prepared: PreparedGrid, marks: ImageMarks, votes: Votes) -> Cues:
        on_grid, pairs = GridMarks.of(prepared.grid, marks), zip(self.sources, prepared.by_source, strict=True)
        found = (source.from_votes(own, prepared.grid, on_grid, votes) for source, own in pairs)
        return {name: cue for cues in found for name, cue in cues.items()}

    def is_field(self, prepared: PreparedGrid, marks: ImageMarks, cues: Cues) -> bool:
        if self.gate is None or len(prepared.grid.valid) == 1:
            return self.gate is not None and is_field(_loaded(self.gate), prepared.grid, marks, cues, self.margin)
        # The gate knows flat images only. A volume is a field if the look-alikes seem wanted in any of a few slices.
        network, count = _loaded(self.network), len(prepared.grid.valid)
        evenly = (count * (2 * n + 1) // (2 * _JUDGED_SLICES) for n in range(_JUDGED_SLICES))
        some = sorted({marks.marks.busiest_slice() // prepared.grid.cell[0], *evenly})
        grid = prepared.grid._replace(context={name: own[some] for name, own in prepared.grid.context.items()})
        inputs = network_inputs(network.inputs, grid, {name: cue[:, some] for name, cue in cues.items()}, False)
        nearness = 3 * infer(network, *inputs)[:, 2].mean(axis=(0, 2, 3))
        return bool(nearness.min() < _NEAR_VOLUME[self.seeks_crowds or prepared.blurred])

    def pseudo_labels(self, lesson: Callable[[], Lesson]) -> list[np.ndarray] | None:
        return teacher_logits(_loaded(self.teacher), lesson()) if self.teacher else None

    def costs(self, prepared: PreparedGrid, marks: ImageMarks, cues: Cues, reach: str) -> PriorCosts:
        is_volume = self.tells_fields and len(prepared.grid.valid) > 1
        close = reach == "close" or (is_volume and not self.seeks_crowds)
        network, near = _loaded(self.network), close or reach == "near"
        inputs = network_inputs(network.inputs, prepared.grid, cues, near)
        answers = to_host(infer(network, *map(prepared.xp.asarray, inputs)))

        offsets, gain = -OFFSET * answers[:, 0], GAIN * _sigmoid(answers[:, 1].mean(axis=0))
        nearness, fineness = answers[:, 2:].mean(axis=(0, 2, 3, 4))
        smoothness = self.guided * float(np.exp(-fineness / 2)) * (_IN_VOLUME if is_volume else 1)
        if close:
            won = (offsets == offsets.min(axis=0)).mean(axis=(1, 2, 3), keepdims=True)
            offsets -= (won > 0.5).astype(np.float32) * _BACKGROUND
        if marks.shares.min() < 1:
            # A class that is marked mostly on other images gives no reason to stay near its marks on this one.
            neutral, own = offsets.min(axis=0), dict(zip(np.flatnonzero(marks.shares), offsets, strict=True))
            offsets = np.stack([(own.get(k, neutral) - neutral) * float(share) for k, share in enumerate(marks.shares)])
            doubt = float(1 - marks.shares.min())
            gain += (1 - gain) * doubt
            smoothness += (self.alone - smoothness) * doubt
        nearness = 1.0 if near else float(_sigmoid(3 * nearness))
        return PriorCosts(np.concatenate([offsets, gain[None]]), prepared.grid.cell, smoothness, nearness)


def input_names(grid: GridFeatures, cues: Cues) -> tuple[str, ...]:
    """The `inputs` of a new network for these cues."""
    return (*cues, *(f"lowest {name}" for name in cues), *grid.context, "near")


def network_inputs(names: Sequence[str], grid: GridFeatures, cues: Cues, near: bool) -> tuple[np.ndarray, np.ndarray]:
    """The planes with these `names`: (classes, cues, cells...) of margins, and those that all classes share."""
    if missing := set(names) ^ set(input_names(grid, cues)):
        raise ValueError(f"The fusion network was trained on other sources of evidence: {', '.join(sorted(missing))}.")
    leads, lowest = margins(np.stack([cues[name] for name in names[: len(cues)]]))
    context = grid.context | {"near": np.full_like(lowest[0], SWITCH * near)}
    return leads, np.concatenate([lowest, *(context[name][None] for name in names[2 * len(cues) :])])


def _loaded(network: Network | str) -> Network:
    return shipped(network) if isinstance(network, str) else network


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * values)

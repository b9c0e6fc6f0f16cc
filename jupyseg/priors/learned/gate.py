"""The gate: a network that tells a field of many instances from a scene whose classes lie around their marks."""

import numpy as np

from ...backend.dispatch import infer
from ...core.network import Network
from ..base import Cues, ImageMarks
from .evidence import margins
from .grid_features import GridFeatures

CUES = (
    "straight distance", "boundary distance", "colour distance", "marks", "enclosure of marks",
    "region votes", "region vote distance", "pixel votes", "pixel vote distance",
)  # fmt: skip
CONTEXT = ("boundary", "colour change", "texture change", "lightness", "roughness", "enclosure")
_MOST_CLASSES = 6  # of more, every other one tells as much
_UNIT = 3  # the log-odds of an answer of 1


def gate_inputs(grid: GridFeatures, marks: ImageMarks, cues: Cues) -> tuple[np.ndarray, np.ndarray]:
    """The margins and the shared planes at every other cell, in the slice that has most marks."""
    z = marks.marks.busiest_slice()
    every_other = np.s_[..., z : z + 1, ::2, ::2]
    leads, lowest = margins(np.stack([cues[name][every_other] for name in CUES]))
    return leads, np.concatenate([lowest, np.stack([grid.context[name][every_other] for name in CONTEXT])])


def is_field(network: Network, grid: GridFeatures, marks: ImageMarks, cues: Cues, margin: float) -> bool:
    """Whether the log-odds of a field, averaged over the classes, are above the `margin`."""
    leads, shared = gate_inputs(grid, marks, cues)
    some = leads[:: -(-len(leads) // _MOST_CLASSES)]
    return bool(infer(network, some, shared)[:, 0].mean() * _UNIT > margin)

"""The inner loops on the CPU. Arrays are C-contiguous, and end in (slices, rows, cols)."""

from .filters import correlate, quantise
from .forest import forest_votes
from .geodesic import geodesic
from .potts import potts_steps
from .resample import interpolate, shrink, weigh

__all__ = [
    "correlate",
    "forest_votes",
    "geodesic",
    "interpolate",
    "potts_steps",
    "quantise",
    "shrink",
    "weigh",
]

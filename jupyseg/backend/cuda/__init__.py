"""The inner loops on the GPU, with the signatures that `cpu` documents.

Images are CuPy arrays; taps, tables and trained models stay NumPy's. No function here waits for the GPU.
"""

from .classifiers import additive_votes, forest_votes
from .features import bends, binary_patterns, correlate, haralick, histograms, quantise, to_lab
from .geodesic import geodesic
from .network import run_network
from .resample import interpolate, shrink, weigh
from .solvers import bregman_steps, hold, pock_steps, potts_steps

__all__ = [
    "additive_votes",
    "bends",
    "binary_patterns",
    "bregman_steps",
    "correlate",
    "forest_votes",
    "geodesic",
    "haralick",
    "histograms",
    "hold",
    "interpolate",
    "pock_steps",
    "potts_steps",
    "quantise",
    "run_network",
    "shrink",
    "to_lab",
    "weigh",
]

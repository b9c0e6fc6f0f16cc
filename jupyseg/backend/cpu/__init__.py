"""The inner loops on the CPU. Arrays are C-contiguous, and end in (slices, rows, cols).

Those in `__all__` have a twin in `cuda`. The others serve work that is always done on the host.
"""

from .additive import additive_votes
from .bregman import bregman_steps
from .filters import bends, correlate, quantise, to_lab
from .filters import logarithm as logarithm
from .forest import forest_votes
from .geodesic import geodesic
from .haralick import haralick
from .histograms import histograms
from .holding import hold
from .islands import drop_islands as drop_islands
from .lbp import binary_patterns
from .margins import margins as margins
from .matching import match_blocks as match_blocks
from .network import run_network
from .pock import pock_steps
from .potts import potts_steps
from .resample import interpolate, shrink, weigh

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

"""Tiny calls of the kernels that take longest to compile, for `helpers` to run: python -m ... MODULE ..."""

import sys

import numpy as np

from ...core.network import Network
from . import forest_votes, geodesic, margins, potts_steps, run_network
from .contenders import contenders
from .growth import grow_trees


def call(module: str) -> None:
    """Call a module's kernels with the types that the pipeline gives them."""
    planes, values = np.ones((2, 1, 2, 2), np.float32), np.arange(2, dtype=np.uint8)
    if module == "potts":
        potts_steps(planes, 1.0, planes, np.ones((1, 3, 1, 1, 1), np.float32), (1, 2, 2), 1)
    elif module == "contenders":
        contenders(planes, planes[None], (1, 2, 2), 0, 0)
    elif module == "margins":
        margins(planes)
    elif module == "geodesic":
        geodesic(planes, planes, planes, (1, 1, 1), 1)
    elif module == "network":
        layers = np.array([(-1, 1, -1, 0, 16, 0), (0, 1, -1, 0, 16, 80)], np.int64)
        run_network(Network(layers, np.zeros(80 + 17 * 16, np.float32), 1), [planes], planes)
    elif module == "growth":
        grow_trees(values[None], values, values.astype(np.uint32), trees=1, leaves=2, bag=2, tries=1, plain=True)
    elif module == "forest":
        forest_votes(values[None], np.zeros((0, 4), np.int32), np.zeros(2, np.int64), np.array([(0, 1)], np.int32))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        call(name)

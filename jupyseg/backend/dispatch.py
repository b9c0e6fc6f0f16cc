"""The way to the inner loops that suit an array."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from ..core.network import Network
from .arrays import Array, array_module, is_gpu


def kernels_for(array: Array) -> Any:
    """The module of inner loops that work on `array`: `cpu`, which documents their signatures, or `cuda`."""
    return _kernels("cuda" if is_gpu(array_module(array)) else "cpu")


def host_kernels() -> Any:
    """The `cpu` module, which is not imported at the top of a file: the widget shows before Numba is loaded."""
    return _kernels("cpu")


@cache
def _kernels(name: str) -> Any:
    return import_module(f"..{name}", __name__)


def infer(network: Network, items: Sequence[Array] | np.ndarray, shared: Array) -> Array:
    """Run `network` on each of `items`, with the `shared` planes after its own: see `cpu.run_network`."""
    if (len(items[0]) + len(shared) + 1) * network.layers[0, 4] != network.layers[1, 5]:
        raise ValueError("The network was trained on another number of planes.")
    packed = array_module(shared).ascontiguousarray
    return kernels_for(shared).run_network(network, [packed(item) for item in items], packed(shared))

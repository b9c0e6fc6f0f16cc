"""Geodesic distance: all rounds of all maps in one launch."""

from ..arrays import Array, array_module
from .launch import BLOCK, kernel

_WARP = 32


def geodesic(distance: Array, friction: Array, across: Array, lengths: tuple[float, ...], rounds: int) -> None:
    maps, *extent = distance.shape
    block = min(BLOCK, -(-max(extent[1:]) // _WARP) * _WARP)
    sweeps = kernel(array_module(distance), "geodesic.cu", "geodesic")
    sweeps(maps * block, distance, friction, across, *extent, *lengths, rounds, block=block)

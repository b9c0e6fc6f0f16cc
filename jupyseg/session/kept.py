"""Kept objects: those that were selected or imported. Each is a pin with its class's marks on all its pixels."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..project.raster import Raster, pack, unpack
from ..project.state import PINS, SEEDS, ProjectState
from .annotations import with_pins, with_seeds


def with_imported(state: ProjectState, key: str, seeds: Raster, pins: Raster | None) -> ProjectState:
    """`state` with these seeds and pins over a picture's own. No new object gets the number of an earlier one."""
    before = state.raster(PINS, key, seeds.shape)
    state = with_seeds(state, key, seeds.over(state.raster(SEEDS, key, seeds.shape)))
    if pins is None:
        return state
    taken, tiles = before.largest, {}
    for name in pins.tiles.keys() | before.tiles.keys():
        new, old = (unpack(own.tiles.get(name), PINS.dtype) for own in (pins, before))
        tiles[name] = pack(
            np.where(new > 0, new + taken, np.where(unpack(seeds.tiles.get(name)) | (new < 0), new, old))
        )
    return with_pins(state, key, replace(before, tiles={name: data for name, data in tiles.items() if data}))

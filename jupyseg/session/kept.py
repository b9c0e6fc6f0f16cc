"""Kept objects: those that were selected or imported. Each is a pin with its class's marks on all its pixels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..core.window import Extent, Window
from ..project.raster import Footprint, Raster, pack, unpack
from ..project.state import PINS, SEEDS, ProjectState
from .annotations import with_pins, with_seeds

_MARKED = 0.9  # of a kept object's pixels; a join may have added a few without marks
_AROUND = 32, 64, 64  # how far around a stroke it is checked that an object is a kept one


def with_object(
    state: ProjectState, key: str, shape: tuple[int, ...], footprint: Footprint, value: int
) -> ProjectState:
    seeds, pins = (state.raster(layer, key, shape) for layer in (SEEDS, PINS))
    state = with_seeds(state, key, seeds.painted([footprint], value))
    return with_pins(state, key, pins.painted([footprint], pins.largest + 1))


def left_free(
    window: Window, cell: Extent, mask: np.ndarray, seeds: Raster, pins: Raster, clicked: Iterable[Extent]
) -> np.ndarray:
    """A new object's `mask` over `window`, less the pixels of kept objects that were not `clicked`.

    If none was clicked and most of the mask would go, it is returned whole.
    """
    if not pins.tiles:
        return mask
    every = tuple(slice(None, None, step) for step in cell)
    numbers = pins.read(window)[every] * (seeds.read(window)[every] > 0)
    meant = [pins.read(Window(at, (at[0] + 1, at[1] + 1, at[2] + 1))).item() for at in clicked]
    free = mask & ((numbers <= 0) | np.isin(numbers, meant))
    return free if meant or 2 * np.count_nonzero(free) > np.count_nonzero(mask) else mask


def touched(state: ProjectState, key: str, shape: tuple[int, ...], footprints: Iterable[Footprint], value: int) -> int:
    """The pin of the kept object of class `value` that the footprints cover most of, or 0."""
    seeds, pins = (state.raster(layer, key, shape) for layer in (SEEDS, PINS))
    covered = Counter[int]()
    for window, mask in footprints if pins.tiles else ():
        if (under := pins.read(window)[mask]).max(initial=0) > 0:
            around, (numbers, counts) = window.grown(_AROUND, pins.extent), np.unique(under, return_counts=True)
            own = np.isin(numbers, _kept(pins.read(around), seeds.read(around) == value, numbers))
            covered.update(dict(zip(numbers[own].tolist(), counts[own].tolist(), strict=True)))
    return max(covered, key=covered.__getitem__, default=0)


def erased(
    state: ProjectState, key: str, shape: tuple[int, ...], footprints: Sequence[Footprint], spared: Sequence[int] = ()
) -> ProjectState:
    """`state` without the pins of kept objects under an eraser. Call it before their marks go."""
    seeds, pins = (state.raster(layer, key, shape) for layer in (SEEDS, PINS))
    for window, mask in footprints if pins.tiles else ():
        if (under := pins.read(window) * mask).max() > 0:
            around = window.grown(_AROUND, pins.extent)
            numbers = _kept(pins.read(around), seeds.read(around), np.unique(under))
            pins = pins.painted([(window, np.isin(under, numbers) & ~np.isin(seeds.read(window), spared))], 0)
    return with_pins(state, key, pins)


def deleted(state: ProjectState, key: str, shape: tuple[int, ...], footprint: Footprint) -> ProjectState:
    """`state` without the marks of the kept objects in a footprint, which would hold them in their class."""
    (window, mask), seeds = footprint, state.raster(SEEDS, key, shape)
    pins = state.raster(PINS, key, shape).read(window) * mask
    if not (gone := np.isin(pins, _kept(pins, seeds.read(window), np.unique(pins)))).any():
        return state
    from scipy.ndimage import binary_propagation

    return with_seeds(state, key, seeds.painted([(window, binary_propagation(gone, mask=mask))], 0))


def without_class(state: ProjectState, key: str, seeds: Raster, value: int) -> ProjectState:
    """`state` without a picture's marks of one class, nor that class's kept objects."""
    pins, shared = state.raster(PINS, key, seeds.shape), {}
    for name in pins.tiles.keys() & seeds.tiles.keys():
        numbers = unpack(pins.tiles[name], PINS.dtype)
        gone = _kept(numbers, unpack(seeds.tiles[name]) == value, np.unique(numbers))
        shared[name] = pack(numbers * ~np.isin(numbers, gone))
    pins = replace(pins, tiles={name: data for name, data in {**pins.tiles, **shared}.items() if data})
    return state.with_raster(PINS, key, pins).with_raster(SEEDS, key, seeds.without(value))


def _kept(pins: np.ndarray, seeds: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Those of `numbers` whose pins lie on marks."""
    present, places = np.unique(pins[pinned := pins > 0], return_inverse=True)
    shares = np.bincount(places, seeds[pinned] > 0) / np.bincount(places)
    return np.intersect1d(present[shares >= _MARKED], numbers)


def with_imported(state: ProjectState, key: str, seeds: Raster, pins: Raster | None, rest: int | None) -> ProjectState:
    """`state` with these seeds and pins over a picture's own, but the marks of the class `rest` under them.

    No new object gets the number of an earlier one.
    """
    before, every, seeds = state.raster(PINS, key, seeds.shape), seeds, seeds.without(rest) if rest else seeds
    state = with_seeds(state, key, seeds.over(state.raster(SEEDS, key, seeds.shape)).over(every))
    if pins is None:
        return state
    taken, tiles = before.largest, {}
    for name in pins.tiles.keys() | before.tiles.keys():
        new, old = (unpack(own.tiles.get(name), PINS.dtype) for own in (pins, before))
        tiles[name] = pack(
            np.where(new > 0, new + taken, np.where(unpack(seeds.tiles.get(name)) | (new < 0), new, old))
        )
    return with_pins(state, key, replace(before, tiles={name: data for name, data in tiles.items() if data}))

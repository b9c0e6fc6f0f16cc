"""Geodesic distance by sweeps in which each row depends on the row before it alone, and so vectorises."""

import numpy as np

from ..pool import over_bands
from .jit import compiled, inner
from .simd import FLOATS, SQUARE, load, minimum, scratch, store, turn

FAR = 1e6
"""The distance of a cell that no path reaches."""


def geodesic(
    distance: np.ndarray, friction: np.ndarray, across: np.ndarray, lengths: tuple[float, ...], rounds: int
) -> None:
    """Lower float32 (maps, slices, rows, cols) distances, in place, to those of the cheapest paths found.

    A step to one of eight neighbours costs its length times the mean `friction` at its ends; `lengths` is
    a cell's size as (slice, row, col). A step to the next slice costs `across` there as well. A round
    sweeps every axis both ways, so more rounds follow more winding paths.
    """
    _, _, rows, cols = distance.shape
    deep, high, wide = map(np.float32, lengths)
    # Two planes upright and two transposed, each row between borders that no path enters.
    size = (rows + 2 * FLOATS) * (cols + 2 * FLOATS)

    def band(first: int, last: int) -> None:
        planes = scratch(4 * size)
        planes.fill(FAR)
        _rounds(distance[first:last], friction[first:last], across[first:last], deep, high, wide, rounds, planes, size)

    over_bands(band, len(distance), 60_000 // distance[0].size)


@compiled
def _rounds(
    distances: np.ndarray,
    frictions: np.ndarray,
    prices: np.ndarray,
    deep: np.float32,
    high: np.float32,
    wide: np.float32,
    rounds: int,
    planes: np.ndarray,
    size: int,
) -> None:
    maps, slices, rows, cols = distances.shape
    diagonal = np.sqrt(high * high + wide * wide)
    pitch, turned_pitch = cols + FLOATS + 1, rows + FLOATS + 1
    upright, turned, half = planes[FLOATS : 2 * size], planes[2 * size + FLOATS :], np.float32(0.5)
    turns = 1 if slices == 1 else 2 * rounds
    for job in range(maps * turns):
        distance, friction, across = distances[job // turns], frictions[job // turns], prices[job // turns]
        turn = job % turns
        for step in range(slices):
            z = slices - 1 - step if turn % 2 else step
            behind = z + 1 if turn % 2 else z - 1
            for y in range(rows):
                row, resistance = upright[y * pitch :], upright[size + y * pitch :]
                for x in range(cols):
                    row[x] = distance[z, y, x]
                    resistance[x] = half * friction[z, y, x]
                if step:
                    for x in range(cols):
                        cost = deep * (resistance[x] + half * friction[behind, y, x]) + across[min(z, behind), y, x]
                        row[x] = min(distance[z, y, x], distance[behind, y, x] + cost)
            _transpose(planes, size + FLOATS, pitch, 3 * size + FLOATS, turned_pitch, rows, cols)
            for _ in range(rounds if slices == 1 else 1):
                _transpose(planes, np.int64(FLOATS), pitch, 2 * size + FLOATS, turned_pitch, rows, cols)
                _sweep(turned, size, turned_pitch, cols, rows, wide, diagonal)
                _transpose(planes, 2 * size + FLOATS, turned_pitch, np.int64(FLOATS), pitch, cols, rows)
                _sweep(upright, size, pitch, rows, cols, high, diagonal)
            for y in range(rows):
                row = upright[y * pitch :]
                for x in range(cols):
                    distance[z, y, x] = row[x]


@inner
def _transpose(planes: np.ndarray, at: int, pitch: int, to: int, target_pitch: int, rows: int, cols: int) -> None:
    """In whole squares: what lies beyond the last row or col is border on both sides."""
    for y in range(0, rows, SQUARE):
        for x in range(0, cols, SQUARE):
            turn(planes, at + y * pitch + x, pitch, to + x * target_pitch + y, target_pitch)


@inner
def _sweep(
    planes: np.ndarray,
    size: int,
    pitch: int,
    rows: int,
    cols: int,
    straight: np.float32,
    diagonal: np.float32,
) -> None:
    """Down, then up. Half the friction lies `size` after the distances."""
    for step in range(2 * rows - 2):
        y = step + 1 if step < rows - 1 else 2 * rows - 3 - step
        back = -pitch if step < rows - 1 else pitch
        for at in range(y * pitch, y * pitch + cols, FLOATS):
            own, was = load(planes, size + at), at + back
            best = minimum(load(planes, at), load(planes, was) + (own + load(planes, size + was)) * straight)
            left = load(planes, was - 1) + (own + load(planes, size + was - 1)) * diagonal
            right = load(planes, was + 1) + (own + load(planes, size + was + 1)) * diagonal
            store(planes, at, minimum(best, minimum(left, right)))

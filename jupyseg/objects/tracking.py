"""Which objects of successive frames are the same one.

Each track predicts where its object will be. Tracks and objects are paired at the least total cost, from distance,
overlap and size (the assignment of Jaqaman et al., 2008). Only near neighbours are weighed, so time grows linearly.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csgraph
from scipy.spatial import KDTree

from .measuring import geometry

_MISSED = 2  # frames that a track outlasts its object
_NEIGHBOURS = 6
_NEAR, _FAR = 1.5, 10.0  # in object widths: the least and the most that an object may lie from where it was expected
_UNPAIRED = 3.0  # what a pair may cost. The distance at which a track stops looking costs 1
_STRIP = 1000  # tracks that are assigned at a time


class Tracks(NamedTuple):
    """An int32 for each object, with object 1 first."""

    tracks: np.ndarray
    """From 1, in the order in which they begin."""
    parents: np.ndarray
    """The track that divided to begin this object's track, or 0."""


def tracked(frames: Iterable[np.ndarray], spacing: tuple[float, ...]) -> Tracks:
    """Follow the objects of `frames`, which are numbered from 1 through all of them, and are read one at a time."""
    linker, numbers, tracks, before = _Linker(len(spacing)), [np.empty(0, int)], [np.empty(0, int)], None
    for frame in frames:
        own, places = _compacted(frame)
        tracks.append(linker.follow(_described(places, len(own), spacing), _overlaps(before, places)))
        numbers.append(own)
        before = places
    out = np.zeros(max(own.max(initial=0) for own in numbers) + 1, np.int32)
    out[np.concatenate(numbers)] = np.concatenate(tracks)
    return Tracks(out[1:], np.array(linker.parents, np.int32)[out[1:]])


def _compacted(frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers in a frame, and the frame with each one's place among them, from 1."""
    first = int(frame.min(where=frame > 0, initial=frame.max() + 1))
    shifted = np.maximum(frame - (first - 1), 0)
    present = np.bincount(shifted.ravel()) > 0
    present[0] = False
    return np.flatnonzero(present) + first - 1, present.cumsum(dtype=np.int32)[shifted]


def _described(places: np.ndarray, count: int, spacing: tuple[float, ...]) -> np.ndarray:
    found, ndim = geometry(places, count, spacing), len(spacing)
    out = np.zeros(count, _row(ndim))
    out["at"] = np.transpose([found[f"centroid_{axis}"] for axis in ("slice", "row", "col")[-ndim:]]) * spacing
    out["pixels"], out["place"] = found["pixels"], np.arange(count)
    out["width"] = (2 * ndim * found["pixels"] * np.prod(spacing) / np.pi) ** (1 / ndim)
    for axis in (-2, -1):  # objects often span all slices, so only the sides count
        out["on_edge"][np.setdiff1d(places.take([0, -1], axis), [0]) - 1] = True
    return out


def _row(ndim: int) -> np.dtype:
    """An object, or the last one of a track. `age` counts the frames since, and `seen` the track's objects."""
    numbers = [(name, int) for name in ("pixels", "place", "track", "age", "seen")]
    return np.dtype([("at", float, (ndim,)), ("step", float, (ndim,)), ("width", float), ("on_edge", bool), *numbers])


def _overlaps(before: np.ndarray | None, after: np.ndarray) -> np.ndarray:
    """(3, pairs): the places from 0 of two objects, and the pixels that they share."""
    if before is None:
        return np.empty((3, 0), int)
    both = (before > 0) & (after > 0)
    pairs, shared = np.unique(before[both].astype(np.int64) << 32 | after[both], return_counts=True)
    return np.array([(pairs >> 32) - 1, (pairs & 0xFFFFFFFF) - 1, shared])


class _Linker:
    """`_live` begins with the last frame's objects, in their order."""

    def __init__(self, ndim: int) -> None:
        self.parents = [0]
        self._live = np.zeros(0, _row(ndim))
        self._kept = self._moved = 1e-12  # sums that say how much of one step is repeated in the next
        self._miss = 0.0  # how far predictions are typically off

    def follow(self, new: np.ndarray, overlaps: np.ndarray) -> np.ndarray:
        """The track of each of a frame's objects."""
        live = self._live
        live["age"] += 1
        old = now = np.empty(0, int)
        if len(live) and len(new):
            expected = self._expected(live, new)
            old, now = _assigned(*self._candidates(live, new, expected, overlaps), expected[:, -2])
            self._learn(live[old], new[now], expected[old])
            new["track"][now], new["seen"][now] = live["track"][old], live["seen"][old]
            new["step"][now] = (new["at"][now] - live["at"][old]) / live["age"][old, None]
            for mother, daughters in _divisions(live, new, expected, old, now):
                new["track"][daughters], new["seen"][daughters] = len(self.parents) + np.arange(2), 0
                self.parents += [int(live["track"][mother])] * 2
        fresh = np.flatnonzero(new["track"] == 0)
        new["track"][fresh] = len(self.parents) + np.arange(len(fresh))
        self.parents += [0] * len(fresh)
        new["seen"] += 1
        lost = np.delete(live, old)
        # One that was last seen on the edge, and moving, has left.
        left = lost["on_edge"] & (np.linalg.norm(lost["step"], axis=1) > 0.1 * lost["width"])
        self._live = np.concatenate([new, lost[(lost["age"] <= _MISSED) & ~left]])
        return new["track"].copy()

    def _expected(self, live: np.ndarray, new: np.ndarray) -> np.ndarray:
        """Where each track's object should be. One with no step yet moves as the others do."""
        known, inertia = live["seen"] > 1, np.clip(self._kept / self._moved, 0, 1)
        drift = inertia * np.median(live["step"][known], axis=0) if known.sum() > 4 else _drift(live, new)
        return live["at"] + np.where(known[:, None], inertia * live["step"], drift) * live["age"][:, None]

    def _learn(self, live: np.ndarray, new: np.ndarray, expected: np.ndarray) -> None:
        if (known := live["seen"] > 1).any():
            steps = (new["at"] - live["at"]) / live["age"][:, None]
            self._kept += float((steps * live["step"])[known].sum())
            self._moved += float(np.square(live["step"][known]).sum())
            self._miss = float(np.median(np.linalg.norm(new["at"] - expected, axis=1)[known]))

    def _candidates(
        self, live: np.ndarray, new: np.ndarray, expected: np.ndarray, overlaps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Tracks, objects that they might go on with, and the cost of each such pair."""
        near = KDTree(new["at"]).query(expected, list(range(1, min(_NEIGHBOURS, len(new)) + 1)))[1]
        overlapping = overlaps[0] * len(new) + overlaps[1]
        pairs = np.union1d(np.arange(len(live))[:, None] * len(new) + near, overlapping)
        shared = np.zeros(len(pairs))
        shared[np.searchsorted(pairs, overlapping)] = overlaps[2]
        rows, cols = np.divmod(pairs, len(new))
        one, other = live[rows], new[cols]
        distance, speed = (np.linalg.norm(own, axis=1) for own in (other["at"] - expected[rows], one["step"]))
        width = np.maximum(one["width"], other["width"])
        reach = np.maximum(_NEAR * width + 0.5 * speed, 4 * self._miss) * np.sqrt(one["age"])
        cut = one["on_edge"] | other["on_edge"]  # such an object's size says little, and it may be leaving or entering
        # Further off, it is a leap: a track's first step, or an object that vanished while another appeared.
        leaps = (one["age"] == 1) & (distance < _FAR * width + speed)
        leaps &= ~other["on_edge"] & (~one["on_edge"] | (one["seen"] == 1))
        far = np.where(leaps, 1 + 1.5 * (distance - reach) / (_FAR * width), np.inf)
        costs = np.where(distance <= reach, (distance / reach) ** 2, np.where(shared > 0, 1, far))
        costs += np.minimum(abs(np.log(other["pixels"] / one["pixels"])), 1.5) * np.where(cut, 0.2, 1)
        # Overlap is evidence only for an object that moves less than its width.
        slow = np.exp(-np.square(np.linalg.norm(expected[rows] - one["at"], axis=1) / (0.5 * width)))
        costs += 0.2 * (one["age"] - 1) - 0.5 * slow * shared / (one["pixels"] + other["pixels"] - shared)
        return rows[costs < _UNPAIRED], cols[costs < _UNPAIRED], costs[costs < _UNPAIRED]


def _drift(live: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The step that most objects share, as when a stage moves or a liquid flows; 0 if there is no such step."""
    some, still = live[live["age"] == 1][:: 1 + len(live) // 200], np.zeros(new["at"].shape[1])
    if min(len(some), len(new)) < 3:
        return still
    near = KDTree(new["at"]).query(some["at"], min(4 * _NEIGHBOURS, len(new)))[1]
    steps = np.vstack([still, (new["at"][near] - some["at"][:, None]).reshape(-1, len(still))])
    support = KDTree(steps[1:]).query_ball_point(steps, 0.3 * np.median(some["width"]), return_length=True)
    # In a regular pattern, a step to the next object fits as well: take the shortest of the good ones.
    good = steps[support >= 0.8 * support.max()]
    return good[np.linalg.norm(good, axis=1).argmin()] if support.max() >= max(3, 0.6 * len(some)) else still


def _assigned(rows: np.ndarray, cols: np.ndarray, costs: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """(2, pairs): the tracks and objects that pair at the least total cost. A track alone costs `_UNPAIRED`.

    The solver's time grows with the square of the tracks, so it gets them in strips, by their `heights`. Each strip is
    solved together with the next one, whose pairs are then dropped.
    """
    strip = np.argsort(np.argsort(heights, kind="stable")) // _STRIP
    order = np.argsort(strip[rows], kind="stable")
    starts = np.searchsorted(strip[rows][order], np.arange(strip.max() + 3))
    found, taken = [np.empty((2, 0), int)], np.zeros(cols.max(initial=0) + 1, bool)
    for number in range(strip.max() + 1):
        own = order[starts[number] : starts[number + 2]]
        if not len(own := own[~taken[cols[own]]]):
            continue
        (old, row), (now, col) = (np.unique(side[own], return_inverse=True) for side in (rows, cols))
        alone = np.arange(len(old))
        at = np.array([np.append(row, alone), np.append(col, len(now) + alone)], np.int32)
        # Whole numbers above 0: SciPy reads 0 as no pair, and can take very long over nearly equal floats.
        weights = np.round(1000 * (np.append(costs[own], np.full(len(old), _UNPAIRED)) + 1))
        row, col = csgraph.min_weight_full_bipartite_matching(coo_array((weights, at)).tocsr())
        kept = (col < len(now)) & (strip[old[row]] == number)
        found.append(np.array([old[row[kept]], now[col[kept]]]))
        taken[found[-1][1]] = True
    return np.hstack(found)


def _divisions(
    live: np.ndarray, new: np.ndarray, expected: np.ndarray, old: np.ndarray, now: np.ndarray
) -> list[tuple[int, list[int]]]:
    """Each track that has become two like objects on either side of where it was expected, with those two."""
    alone = np.setdiff1d(np.arange(len(new)), now)
    if not (len(alone) and len(old)):
        return []
    near = KDTree(expected[old]).query(new["at"][alone], list(range(1, min(3, len(old)) + 1)))[1]
    mother, first, second = old[near].ravel(), now[near].ravel(), alone.repeat(near.shape[1])
    sizes, centres = (np.array([new[name][first], new[name][second]]) for name in ("pixels", "at"))
    middle = (centres * sizes[..., None]).sum(axis=0) / sizes.sum(axis=0)[:, None]
    off, away, beyond = (
        np.linalg.norm(at - expected[mother], axis=1) / live["width"][mother] for at in (middle, *centres)
    )
    growth = sizes.sum(axis=0) / live["pixels"][mother]
    fits = (off < np.minimum(0.75, away)) & (beyond < 2) & (sizes.max(axis=0) < 3 * sizes.min(axis=0))
    fits &= (growth > 0.5) & (growth < 2.5) & (live["age"][mother] == 1)
    found, used = {}, set()
    for n in np.flatnonzero(fits)[np.argsort(off[fits], kind="stable")]:
        if mother[n] not in found and second[n] not in used:
            found[mother[n]] = sorted((first[n], second[n]))
            used.add(second[n])
    return sorted(found.items())

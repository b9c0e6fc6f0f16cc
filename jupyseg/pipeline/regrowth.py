"""The region that one stroke takes from a guess. Arrays are (slices, rows, cols), over a window around the stroke.

A forest learns the stroke, and the guess's pixels of its class, against the rest of the guess. The Potts model draws
the outline, and only what hangs together with the stroke changes. Appearance cannot tell a wrongly guessed object from
the right ones that it resembles, so a stroke through the middle of an object takes all of it, unless an edge in the
image parts it from the rest.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..backend.arrays import Array, array_module, to_host
from ..classifiers.base import Samples
from ..classifiers.forest import Forest
from ..core.marks import Marks
from ..costs.data import LogLikelihood
from ..objects.flooding import basins, regions
from ..solvers import Potts
from ..solvers.schedule import pyramid

_FOREST = Forest(trees=16, leaves=24, bag=192)
_SAMPLES = 400
_ROUNDS = 3
_SOURCE = 0.2  # the share of a stroke's wrong pixels that a class must have, to lose more than those
_STAY = 0.3  # what it costs to change a pixel of the guess
_SMOOTHNESS = 4.0
_HELD = 100.0
_ENCLOSED = 0.5  # a region with more of the window than this is no object, but the ground that objects lie on
_CORE = 0.4  # how deep in an object a stroke must lie, as a share of its greatest depth, to take all of it
_NECK = 0.75  # see `basins`
_PARTED = 0.7  # how strong an edge within an object must be, beside its outline, to save what lies beyond it
_OUTLINED = 1.3  # how much stronger than the edges within it an outline must be, to count as one in the image


class Scene(NamedTuple):
    features: Array
    weights: Array
    """The boundary weights."""
    depth: float
    """How many pixels apart the slices are."""
    guess: np.ndarray
    """Its class values; 0 without data."""
    drawn: np.ndarray
    """The values of all marks."""
    stroke: np.ndarray
    """True on the stroke."""


class Regrowth(NamedTuple):
    taken: np.ndarray
    left: np.ndarray
    """The other pixels of the `sources`."""
    sources: np.ndarray
    """The classes that it takes from."""
    unsettled: np.ndarray
    """If these pixels reach the window's edge, a larger window may give another answer."""


def regrown(scene: Scene, value: int) -> Regrowth:
    """What a stroke of the class `value` takes. Some of it must lie on another class of the guess."""
    guess, drawn, stroke = scene.guess, scene.drawn, scene.stroke
    counts = np.bincount(guess[stroke & (guess != value)], minlength=256)
    sources = np.flatnonzero(counts[1:] >= max(1, _SOURCE * counts.sum())).astype(np.uint8) + 1
    theirs = np.isin(np.arange(256), sources)[guess]
    free = theirs & ((drawn == 0) | (drawn == value))
    taken = _alike(scene, value, free)
    under = _reached(theirs, stroke)
    if np.count_nonzero(under) > _ENCLOSED * np.count_nonzero(guess):
        return Regrowth(taken, theirs & ~taken, sources, taken)
    taken |= _whole_objects(scene, under, taken, theirs & ~free) & free
    return Regrowth(taken, theirs & ~taken, sources, taken)


def _alike(scene: Scene, value: int, free: np.ndarray) -> np.ndarray:
    """The `free` pixels that look like the stroke, and hang together with it."""
    guess, drawn, stroke = scene.guess, scene.drawn, scene.stroke
    own, refused = (drawn == value) | ((guess == value) & (drawn == 0)), (drawn != 0) & (drawn != value)
    xp, taken = array_module(scene.features), stroke & free
    levels, features = pyramid(scene.weights, scene.depth), scene.features.reshape(len(scene.features), -1)
    cost = LogLikelihood().cost
    shares = np.minimum(np.arange(256) / _FOREST.trees, 1)
    prices = (cost(shares) - cost(1 - shares) + _STAY).astype(np.float32)
    fixed = [(_sample(own & ~stroke, _SAMPLES // 2), 1), (_sample(refused, _SAMPLES // 4), 0)]
    fixed.append((_sample(~own & ~free & (guess > 0), _SAMPLES // 4), 0))
    for _ in range(_ROUNDS):
        near = ndimage.maximum_filter(taken, (1, 5, 5))
        groups = [*fixed, (_sample(taken, _SAMPLES // 2), 1), (_sample(free & ~near & ~own, _SAMPLES), 0)]
        marks = [np.concatenate(part) for part in zip(*((m.positions, m.keys()) for m, _ in groups), strict=True)]
        labels = np.concatenate([np.full(len(m), label, np.uint8) for m, label in groups])
        if labels.all():
            return _reached(free, stroke)
        trees = _FOREST.train(Samples(to_host(features.take(xp.asarray(marks[0]), axis=1)), labels, marks[1]))
        costs = np.zeros((2, *guess.shape), np.float32)
        costs[1] = np.where(own, -_HELD, np.where(free, prices[to_host(trees.votes(scene.features)[1])], _HELD))
        found = to_host(Potts().solve(xp.asarray(costs), _SMOOTHNESS, levels, np.array([0, 1], np.uint8))) > 0
        taken = _reached((found | stroke) & free, stroke)
    return taken


def _sample(where: np.ndarray, most: int) -> Marks:
    """About `most` of the true pixels. Hashing all of a large region would take longer than the training."""
    step = max(1, int((np.count_nonzero(where) / (4 * most)) ** 0.5))
    z, y, x = np.nonzero(where[:, ::step, ::step])
    positions = np.ravel_multi_index((z, y * step, x * step), where.shape)
    return Marks(where.shape, positions, np.ones(len(z), np.uint8)).sample(most)


def _reached(region: np.ndarray, stroke: np.ndarray) -> np.ndarray:
    """The connected parts of a region that the stroke lies on."""
    parts = regions(region)
    hit = np.zeros(parts.max() + 1, bool)
    hit[parts[stroke]] = True
    hit[0] = False
    return hit[parts]


def _whole_objects(scene: Scene, under: np.ndarray, taken: np.ndarray, confirmed: np.ndarray) -> np.ndarray:
    """The guessed objects, of those `under` the stroke, that go as a whole. None does if a mark has `confirmed` it."""
    out = np.zeros_like(under)
    for box in ndimage.find_objects(under.view(np.uint8)):
        box = tuple(slice(max(0, part.start - 1), part.stop + 1) for part in box)
        region, stroke, strength = under[box], scene.stroke[box], 1.05 - to_host(scene.weights[(slice(2), *box)])
        depth = np.array([ndimage.distance_transform_edt(np.pad(plane, 1))[1:-1, 1:-1] for plane in region])
        lobes, peaks = basins(np.ceil(depth * (255 / depth.max())).astype(np.uint8), _NECK)
        reach = np.zeros(len(peaks))
        np.maximum.at(reach, lobes[stroke], depth[stroke] * (255 / depth.max()))
        hit = (reach >= _CORE * peaks) & (peaks > 0)
        hit[lobes[confirmed[box]]] = False
        if not hit.any():
            continue
        # Limbs and bumps go with the body.
        small = peaks < 0.5 * peaks[hit].max()
        small[lobes[confirmed[box]]] = False
        body = _reached((hit | small)[lobes] & region, stroke)
        for part in (body, region & ~confirmed[box].any()):
            rest = part & ~taken[box] & ~out[box]
            outline = _between(strength, rest, ~region)
            outlined = outline > _OUTLINED * _between(strength, rest, rest)
            parted = part is not body or _between(strength, rest, taken[box]) > _PARTED * outline
            if outlined and parted:
                break
            out[box] |= part
    return out


def _between(strength: np.ndarray, one: np.ndarray, other: np.ndarray) -> float:
    """The mean strength of the edges, within slices, between a pixel of `one` and a pixel of `other`."""
    found = []
    for plane, (here, after) in zip(strength, (np.s_[:-1, 1:],) * 2, strict=True):
        first, second = ((..., at, slice(None)) if found else (..., at) for at in (here, after))
        found.append(plane[first][(one[first] & other[second]) | (other[first] & one[second])])
    edges = np.concatenate(found)
    return float(edges.mean()) if len(edges) else 0.0

"""The region that one stroke takes from a guess. Arrays are (slices, rows, cols), over a window around the stroke.

The steepest outline around the stroke is a first answer. A forest learns that region, and the guess's pixels of its
class, against the rest. The Potts model draws the outline again, and only what hangs together with the stroke changes.
In a photo without a clear outline there, what clicks on the stroke would select is added.
Appearance cannot tell a wrongly guessed object from the right ones that it resembles, so a stroke through the middle of
an object takes all of it, unless an edge in the image parts it from the rest.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..backend.arrays import Array, array_module, to_host
from ..backend.cpu.geodesic import FAR, geodesic
from ..classifiers.base import Samples
from ..classifiers.forest import Forest
from ..core.marks import Marks
from ..costs.data import LogLikelihood
from ..objects.flooding import basins, regions
from ..solvers import Potts
from ..solvers.schedule import pyramid

_NEIGHBOURS = (np.s_[..., :-1], np.s_[..., 1:]), (np.s_[..., :-1, :], np.s_[..., 1:, :])
_SOURCE = 0.2  # the share of a stroke's wrong pixels that a class must have, to lose more than those
_DISTINCT = 1.3  # how much steeper than its inside the outline of a selected object must be
_GRAZE = 3  # pixels by which a stroke may stray from its own class, and take nothing more
_REACH, _LEAST_REACH = 2, 10  # without a clear outline, how far a stroke acts: in its own lengths, and in pixels

# The first outline
_FLAT = 0.03  # the cost of a step on a pixel like the stroke, where a typical other one costs 1
_OWN = 10  # unless it differs by more than this many times the stroke's own variance: that costs 1 already
_RUNGS = 60  # lines of equal distance, four to each doubling
_LARGER = 0.1  # the power of its area by which a region is preferred
_SPAN = 2  # a region that is wider than so many lengths of the stroke needs a steeper outline
_NEAR = 4  # but never more than this many times as steep
_MOST = 0.7  # the largest share of a window
_LIKE = 0.25  # how far the stroke may differ from a far larger region, beside that region's contrast
_FAINT = 0.01  # a step in tone that is no outline, however flat the rest
_CLEAR = 5  # how much steeper a clear outline is than what lies within it

# The forest, and what a pixel's change costs besides its votes
_FOREST, _SAMPLES, _ROUNDS = Forest(trees=16, leaves=24, bag=192), 200, 2
_SHARES = np.arange(_FOREST.trees + 1) / _FOREST.trees
_COSTS = (LogLikelihood().cost(_SHARES) - LogLikelihood().cost(1 - _SHARES)).astype(np.float32)
_STAY = 0.3  # anywhere
_FAR, _SLACK = 0.7, 1.5  # for each doubling of the first outline's distance, after so many
_AWAY = 4  # for each further reach
_KNOWN = 0.5  # the weight of what the guess alone teaches
_SMOOTHNESS, _HELD = 4.0, 100.0

# Whole objects
_ENCLOSED = 0.5  # a region of the ground with more of the window than this is no object
_NECK = 0.75  # see `basins`
_CORE = 0.4  # how deep in a part a stroke must lie, as a share of that part's depth
_THIN = 0.4  # and how thick that part must be, beside the thickest
_LIMB = 0.6  # a part that is thinner than this, beside the stroke's, goes with it
_OUTLINED = 1.2  # how much steeper than its inside an outline must be, to be one in the image
_PARTED = 0.5  # how steep an edge within an object must be, beside its outline, to save what lies beyond it
_STANDS_OUT = 2.5  # how much more an object differs from the ground than a spill, or the ground itself
_SPILT = 0.6  # a part whose outline is less steep than this, beside the object's, is a spill

_Groups = list[tuple[np.ndarray, float]]


class Scene(NamedTuple):
    features: Array
    tones: np.ndarray
    """The normalised image, a little blurred."""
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
    select: Callable[[], np.ndarray] | None = None
    """Gives the object that clicks along the stroke would select."""


class Regrowth(NamedTuple):
    taken: np.ndarray
    theirs: np.ndarray
    """All pixels of the `sources`."""
    sources: np.ndarray
    """The classes that it takes from."""
    unsettled: np.ndarray
    """If these pixels reach the window's edge, a larger window may give another answer."""
    outlined: bool
    """Whether a clear outline was found. If not, the window may lie within the object."""


def regrown(scene: Scene, value: int, ground: int) -> Regrowth:
    """What a stroke of the class `value` takes. Some of it must lie on another class of the guess.

    Objects lie on the class `ground`.
    """
    guess, drawn, stroke = scene.guess, scene.drawn, scene.stroke
    counts = np.bincount(guess[stroke & (guess != value)], minlength=256)[1:]
    sources = np.flatnonzero(counts >= min(counts.max(), _SOURCE * counts.sum())).astype(np.uint8) + 1
    theirs = np.isin(np.arange(256), sources)[guess]
    free = theirs & ((drawn == 0) | (drawn == value))
    own = (drawn == value) | ((guess == value) & (drawn == 0))
    wrong = stroke & free
    astray = _distance(scene, guess == value)[wrong]
    if not wrong.any() or (astray.max() <= _GRAZE and 2 * wrong.sum() < stroke.sum()):
        return Regrowth(wrong, theirs, sources, wrong, True)
    beyond, outlined = _beyond_outline(scene, free)
    reach = np.inf if outlined else max(_LEAST_REACH, _REACH * max(Marks.of(wrong).box().shape[1:]))
    if astray.min() < 2:  # it moves a boundary, and about as far as it goes beyond it
        reach, outlined = min(reach, 2 * astray.max() + 2), True
    taken = _alike(scene, own, free, beyond, _distance(scene, wrong) / reach)
    if scene.select and ground in sources and astray.min() >= 2 and not outlined:
        chosen = _reached((scene.select() | stroke) & free, stroke)
        depth = _distance(scene, ~chosen)
        distinct = _slope(scene.tones, chosen, free & ~chosen) > _DISTINCT * _slope(scene.tones, chosen, chosen) + 1e-3
        if distinct and depth[stroke].max() >= _CORE * depth.max():  # or the stroke is on something beside it
            taken, outlined = chosen | taken, True
    under = _reached(theirs, stroke)
    if ground not in sources or np.count_nonzero(under) < _ENCLOSED * np.count_nonzero(guess):
        whole, considered = _whole_objects(scene, under, taken, own, theirs & ~free)
        return Regrowth(taken | whole & free, theirs, sources, taken | considered, outlined or bool(considered.any()))
    return Regrowth(taken, theirs, sources, taken, outlined)


def _alike(scene: Scene, own: np.ndarray, free: np.ndarray, beyond: np.ndarray, away: np.ndarray) -> np.ndarray:
    """The `free` pixels that look like the stroke and hang together with it. The pixels `own` have its class.

    `beyond` is from `_beyond_outline`, and `away` the distance from the stroke, in reaches.
    """
    stroke, xp = scene.stroke, array_module(scene.features)
    taken, levels = (beyond <= 0) & (away <= 1) & free, pyramid(scene.weights, scene.depth)
    others = ~own & ~free & (scene.guess > 0)
    price = _STAY + _FAR * np.clip(beyond - _SLACK, -1, 8) + _AWAY * np.clip(away - 1, 0, 2)
    if np.count_nonzero(own & ~stroke) > 30:  # if the stroke looks like its class in the guess, so should its region
        odds = _votes(
            scene, [(own & ~stroke, 2)], [(free & ~ndimage.maximum_filter(stroke, (1, 9, 9)), 2), (others, 0.5)]
        )
        if odds[stroke & free].mean() > 0.4 * _FOREST.trees:
            taken = _reached(taken & (odds > 0.3 * _FOREST.trees) | stroke & free, stroke)
            price += _KNOWN * np.maximum(_COSTS[odds], 0)
    for _ in range(_ROUNDS):
        rest = free & ~own & ~ndimage.maximum_filter(taken, (1, 5, 5))
        if not rest.any() and not others.any():
            break
        odds = _votes(scene, [(own & ~stroke, 1), (taken, 1)], [(rest, 2), (others, 0.5)])
        costs = np.zeros((2, *free.shape), np.float32)
        costs[1] = np.where(own, -_HELD, np.where(free, _COSTS[odds] + price, _HELD))
        found = to_host(Potts().solve(xp.asarray(costs), _SMOOTHNESS, levels, np.array([0, 1], np.uint8))) > 0
        taken = _reached((found | stroke) & free, stroke)
    return taken


def _beyond_outline(scene: Scene, free: np.ndarray) -> tuple[np.ndarray, bool]:
    """How far each pixel lies outside the likeliest outline, as the log of a ratio of distances from the stroke.

    A step costs as much as its pixel differs from the stroke. Of the lines of equal distance, that is the outline which
    lies on the steepest slopes. The second answer is whether it is a clear one.
    """
    tones, on = scene.tones, scene.stroke & free
    colours = tones[:, on]
    colours = colours[:, np.argsort(colours[0])[np.linspace(0, colours.shape[1] - 1, 7).astype(int)[1:-1]]]
    unlike = np.min([np.square(tones - own[:, None, None, None]).sum(axis=0) for own in colours.T], axis=0)
    distance = _distance(
        scene, on, np.where(free, _FLAT + unlike / (min(unlike.mean(), _OWN * (unlike[on].mean() + 1e-4)) + 1e-12), FAR)
    )
    logs = np.log2(1 + distance / (4 * _FLAT))
    rungs = np.minimum(logs * 4, _RUNGS).astype(np.intp)
    counted = ndimage.minimum_filter(free, (1, 7, 7))  # the edges of guessed objects are no news
    sums = np.zeros((len(tones) + 2, _RUNGS + 1))
    for here, after in _NEIGHBOURS:
        cut = (rungs[here] != rungs[after]) & counted[here] & counted[after]
        one, other = rungs[here][cut], rungs[after][cut]
        slopes = (tones[after][:, cut] - tones[here][:, cut]) * np.sign(other - one)
        low, high = np.minimum(one, other), np.maximum(one, other)
        for total, values in zip(sums, (None, np.linalg.norm(slopes, axis=0), *slopes), strict=True):
            total += np.bincount(low, values, len(total)) - np.bincount(high, values, len(total))
    length, steepness, *flux = sums.cumsum(axis=1)
    areas = np.bincount(rungs[free], minlength=_RUNGS + 1).cumsum()
    slope = (steepness + np.linalg.norm(flux, axis=0)) / (length + 10)
    span = _SPAN / (1 + (len(free) > 1)) * max(12, *Marks.of(on).box().shape[1:])  # a volume has more ways to leak
    excess = np.sqrt(1 + areas / (span**2 * np.clip(span / scene.depth, 1, len(free))))
    score = slope * areas**_LARGER * (areas <= _MOST * free.size)
    near = (score / excess).argmax()
    for best in dict.fromkeys((near, (score / np.minimum(excess, _NEAR)).argmax())):
        inside = counted & (rungs <= best)
        steps = _steps(tones, inside, counted & ~inside)
        all_round = len(steps) and np.quantile(steps, 0.25) > steps.mean() / 3
        if all_round and slope[best] > _CLEAR * _slope(tones, inside, inside) + _FAINT:
            own, within, without = (tones[:, where].mean(axis=1) for where in (on, inside, counted & ~inside))
            # An organ's stroke must not take the body, whose outline is the clearest.
            if best == near or np.linalg.norm(own - within) < _LIKE * np.linalg.norm(within - without):
                return logs - (best + 1) / 4, True
    return logs - (near + 1) / 4, False


def _distance(scene: Scene, start: np.ndarray, friction: np.ndarray | None = None) -> np.ndarray:
    """From the true pixels, in pixels; or with each step weighed by the `friction`."""
    distance = np.where(start, np.float32(0), np.float32(FAR))[None]
    steps = np.ones_like(distance) if friction is None else friction.astype(np.float32)[None]
    geodesic(distance, steps, np.zeros_like(steps), (scene.depth, 1, 1), 1 if friction is None else 2)
    return distance[0]


def _votes(scene: Scene, wanted: _Groups, unwanted: _Groups) -> np.ndarray:
    """For each pixel, how many trees take it to be like the `wanted` ones. Each mask comes with its weight."""
    groups = [_sample(where, int(weight * _SAMPLES)) for where, weight in (*wanted, *unwanted)]
    labels = np.repeat(np.arange(len(groups)) < len(wanted), [len(own) for own in groups]).astype(np.uint8)
    if labels.all() or not labels.any():
        return np.full(scene.guess.shape, _FOREST.trees // 2, np.uint8)
    at = array_module(scene.features).asarray(np.concatenate([own.positions for own in groups]))
    features = to_host(scene.features.reshape(len(scene.features), -1).take(at, axis=1))
    trees = _FOREST.train(Samples(features, labels, np.concatenate([own.keys() for own in groups])))
    return to_host(trees.votes(scene.features)[1])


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


def _whole_objects(
    scene: Scene, under: np.ndarray, taken: np.ndarray, own: np.ndarray, confirmed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The guessed objects, of those `under` the stroke, that go as a whole; and all that were weighed for it.

    An object stays if a mark has `confirmed` it.
    """
    (box,) = ndimage.find_objects(under.view(np.uint8))
    box = tuple(slice(max(0, part.start - 6), part.stop + 6) for part in box)
    out, weighed, region, stroke = np.zeros_like(under), np.zeros_like(under), under[box], scene.stroke[box]
    depth = np.array([ndimage.distance_transform_edt(np.pad(plane, 1))[1:-1, 1:-1] for plane in region])
    depth *= 255 / depth.max()
    lobes, peaks = basins(np.ceil(depth).astype(np.uint8), _NECK)
    reach, free = np.zeros(len(peaks)), np.ones(len(peaks), bool)
    np.maximum.at(reach, lobes[stroke], depth[stroke])
    free[lobes[confirmed[box]]] = free[0] = False
    if not (hit := free & (reach >= _CORE * peaks) & (peaks >= _THIN * 255)).any():
        return out, weighed
    body = weighed[box] = _reached((hit | free & (peaks < _LIMB * peaks[hit].max()))[lobes], stroke)
    if _is_spill(scene.tones[(..., *box)], region, taken[box] & region, own[box]):
        return out, weighed
    slopes, lost = partial(_slope, scene.tones[(..., *box)]), taken[box] & body
    rest = body & ~lost
    outline, inner = slopes(rest, ~region), _OUTLINED * slopes(rest, rest)
    thick = 10 * np.count_nonzero(rest & ~ndimage.maximum_filter(lost, (1, 7, 7))) > np.count_nonzero(body)
    if thick and outline > inner and slopes(rest, lost) > max(inner, _PARTED * outline):
        open_sided = 4 * _count(lost, ~region) > _count(lost, rest)
        if open_sided and slopes(lost, ~region) < _SPILT * outline:  # the guess ran over the object's edge
            return out, weighed
        if (own & ~scene.stroke).any():  # does the rest of the guess say that this part is another thing?
            odds = _votes(scene, [(own & ~scene.stroke, 1)], [(~own & ~taken & (scene.guess > 0), 1)])[box]
            if odds[lost].mean() > max(_FOREST.trees / 2, odds[rest].mean()):
                return out, weighed
        elif not open_sided:
            return out, weighed
    out[box] = body
    if free[1:].all() and slopes(rest := region & ~body, ~region) < _OUTLINED * slopes(rest, rest):
        out[box] = weighed[box] = region
    return out, weighed


def _is_spill(tones: np.ndarray, region: np.ndarray, lost: np.ndarray, own: np.ndarray) -> bool:
    """Whether the part `lost` of a region looks like the stroke's `own` class around it, while the rest stands out."""
    rest = region & ~ndimage.maximum_filter(lost, (1, 5, 5))
    around = own & ndimage.maximum_filter(region, (1, 13, 13)) & ~ndimage.maximum_filter(region, (1, 5, 5))
    if not (lost.any() and around.any()) or 10 * np.count_nonzero(rest) < np.count_nonzero(region):
        return False
    ground = np.median(tones[:, around], axis=1)[:, None]
    usual, near, far = (np.median(np.linalg.norm(tones[:, at] - ground, axis=0)) for at in (around, lost, rest))
    return bool(far > _STANDS_OUT * max(usual, near) + _FAINT)


def _faces(one: np.ndarray, other: np.ndarray) -> list[np.ndarray]:
    """Along rows and along cols: where a pixel of `one` and a pixel of `other` are neighbours."""
    return [(one[here] & other[after]) | (other[here] & one[after]) for here, after in _NEIGHBOURS]


def _count(one: np.ndarray, other: np.ndarray) -> int:
    return sum(int(np.count_nonzero(faces)) for faces in _faces(one, other))


def _slope(tones: np.ndarray, one: np.ndarray, other: np.ndarray) -> float:
    return float(steps.mean()) if len(steps := _steps(tones, one, other)) else 0.0


def _steps(tones: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The size of each step in tone between neighbours of `one` and `other`."""
    pairs = zip(_NEIGHBOURS, _faces(one, other), strict=True)
    steps = np.hstack([tones[after][:, faces] - tones[here][:, faces] for (here, after), faces in pairs])
    return np.linalg.norm(steps, axis=0)

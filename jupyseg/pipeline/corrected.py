"""A guess, with what each stroke changes around itself."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from hashlib import blake2b
from math import ceil, prod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..backend.arrays import to_host
from ..backend.pool import parallel_map
from ..core.cache import Cache, cached_property
from ..core.marks import Marks
from ..core.memory import require_room
from ..core.strokes import places_in, stroke_numbers
from ..core.tiling import TILE, sample_windows, tile_shape
from ..core.timing import stage
from ..core.window import Window, triple
from ..image.filters import blur
from ..image.resampling import enlarge
from ..image.view import View, relative_spacing
from .examples import evenly
from .prepare import PreparedImage
from .solution import Solution, planes_by_class, strided_part

if TYPE_CHECKING:
    from .regrowth import Scene

_MARGIN = 64  # the least number of pixels around a stroke that are looked at
_MOST_UNCLEAR = 3  # windows that are searched for the outline of an object that is far larger than its stroke
_MOST_PIXELS = 1 << 26  # a window grows no further


class Change(NamedTuple):
    """The pixels of a window that get the class `value`."""

    window: Window
    mask: np.ndarray
    value: int


class CorrectedSolution:
    """The marks overrule the `changes`, and those the guess."""

    nearness = 0.0

    def __init__(self, guess: Solution, marks: Marks, changes: list[Change]) -> None:
        self.inner, self.image, self._marks, self._changes = guess, guess.image, marks, changes
        self.marked = np.union1d(guess.marked, marks.values).astype(np.uint8)

    @cached_property
    def labels(self) -> np.ndarray:
        require_room(prod(self.image.extent), f"The labels of {self.image!r}")
        return self.labels_in(Window.whole(self.image.extent), 1, True)

    @property
    def probabilities(self) -> np.ndarray:
        return self.probabilities_in(Window.whole(self.image.extent), 1, True)

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        out = self.inner.labels_in(window, step, exact).copy()
        self._write(out, window, step)
        return out

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        planes = self.inner.probabilities_in(window, step, exact)
        planes = planes_by_class(planes, self.inner.marked, self.marked.tolist()).copy()
        self._write(sure := np.zeros(planes.shape[1:], np.uint8), window, step)
        planes[:, sure > 0] = self.marked[:, None] == sure[sure > 0]
        return planes

    def _write(self, out: np.ndarray, window: Window, step: int) -> None:
        for change in self._changes:
            if change.window.overlap(window).size:
                target, source = strided_part(change.window, window, step)
                out[target][change.mask[source]] = change.value
        self._marks.write(out, window, step)


def corrected(guess: Solution, name: object, prepared: PreparedImage, marks: Marks, pins: Marks) -> CorrectedSolution:
    """Each stroke that contradicts the guess takes its region. One that lies on pins is an outline, and stays as it is.

    `name` stands for the guess in the cache, where a stroke's region is kept until the marks around it change.
    """
    wrong = (_labels_at(guess, marks) != marks.values) & (places_in(pins, marks.positions) < 0)
    numbers = stroke_numbers(marks) if wrong.any() else np.zeros(len(marks), int)
    order, ends = np.argsort(numbers, kind="stable"), np.cumsum([0, *np.bincount(numbers)])
    strokes = [marks[order[ends[n] : ends[n + 1]]] for n in np.unique(numbers[wrong])]
    strokes = [own for own in strokes if 2 * np.count_nonzero(places_in(pins, own.positions) >= 0) < len(own)]
    with stage("correct"):
        changes = parallel_map(lambda stroke: _change(guess, name, prepared, marks, stroke), strokes)
    # Where two reach, the smaller is the finer correction.
    return CorrectedSolution(guess, marks, sorted(filter(None, changes), key=lambda own: -own.window.size))


def _labels_at(solution: Solution, marks: Marks) -> np.ndarray:
    out = np.zeros(len(marks), np.uint8)
    tiles = marks.on_grid(tile_shape(marks.extent)).positions
    order = np.argsort(tiles, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1) if len(marks) else ():
        own = marks[group]
        out[group] = solution.labels_in(own.box(), 1, True).reshape(-1)[own.within(own.box()).positions]
    return out


def _change(guess: Solution, name: object, prepared: PreparedImage, marks: Marks, stroke: Marks) -> Change | None:
    """From the smallest window that holds all that the stroke takes."""
    found, unclear = None, list[Change | None]()
    ground = prepared.cached(("ground", name), lambda: _ground(guess), lambda _: 64)
    for window in _windows(prepared, prepared.view.marks(stroke).box()):
        near = marks.within(prepared.view.covered(window))
        digest = blake2b(near.positions.tobytes() + near.values.tobytes()).digest()
        found, settled, outlined = prepared.cached(
            ("correction", name, window, digest, stroke.positions[0]),
            lambda window=window: prepared.device.run(lambda: _looked(guess, prepared, window, marks, stroke, ground)),  # type: ignore[misc]
            lambda answer: 256 + (answer[0].mask.nbytes if answer[0] else 0),
        )
        unclear += [found] * (settled and not outlined)
        if (settled and outlined) or len(unclear) == _MOST_UNCLEAR:
            break
    return found if outlined or not unclear else unclear[0]


def _ground(guess: Solution) -> int:
    """The class that objects lie on: the commonest around the image's edge, or around some parts of a large one."""
    parts = (guess.labels_in(window, 1, True) for window in sample_windows(guess.image.extent, 3, 256))
    rims = [labels.take([0, -1], axis).ravel() for labels in parts for axis in (1, 2)]
    return int(np.bincount(np.concatenate(rims), minlength=2)[1:].argmax()) + 1


def _windows(prepared: PreparedImage, box: Window) -> Iterator[Window]:
    """Ever larger windows around a box. A tiled image's lie on a grid, so that other strokes find them prepared."""
    extent, depth = prepared.whole.stop, relative_spacing(prepared.image, prepared.view)[0]
    margin, grid = max(_MARGIN // (1 + (extent[0] > 1)), *box.shape[1:]), (4, 128, 128) if prepared.tiled else (1, 1, 1)
    while True:
        start, stop = box.grown((ceil(margin / depth / 2), margin, margin), extent)
        window = Window(triple(np.subtract(start, np.mod(start, grid))), triple(np.add(stop, np.negative(stop) % grid)))
        yield (window := window.overlap(prepared.whole))
        if window == prepared.whole or window.size > _MOST_PIXELS // 4:
            return
        margin *= 3


def _looked(
    guess: Solution, prepared: PreparedImage, window: Window, marks: Marks, stroke: Marks, ground: int
) -> tuple[Change | None, bool, bool]:
    """What a stroke takes within a window of the view, whether that lies well within it, and if it is outlined."""
    from .regrowth import Scene, regrown  # not above: it loads Numba

    part = prepared.part(prepared.overview_of(window)) if prepared.tiled else prepared
    tile, view = part.tile(part.whole), part.view if prepared.tiled else prepared.view.part(View(window))
    inner, value = (..., *(part.whole if prepared.tiled else window).slices), int(stroke.values[0])
    weights = tile.levels[0].weights[inner][: 2 + (view.extent[0] > 1)].copy()
    for axis, plane in enumerate(weights):
        plane.swapaxes(0, 2 - axis)[-1] = 0
    whole, full = Window.whole(view.extent), guess.labels_in(view.window, 1, True)
    at = (along - start for along, start in zip(view.centres(whole), view.window.start, strict=True))
    labels = full[np.ix_(*at)] if view.reduced else full
    drawn, own = (view.marks(some).write(np.zeros_like(labels), whole) for some in (marks, stroke))
    if not ((own > 0) & (labels != value) & (labels > 0)).any():
        return None, True, True
    features = prepared.xp.ascontiguousarray(tile.features[inner])
    tones = to_host(blur(part.patch(part.whole if prepared.tiled else window).tones, 1))
    scene = Scene(features, tones, weights, tile.depth, labels, np.where(own > 0, own, drawn), own > 0)
    if view.extent[0] == 1 and prepared.image.color == "rgb":  # the selector knows what objects in photos look like
        scene = scene._replace(select=partial(_selected, prepared, view, scene, value))
    taken, theirs, sources, unsettled, outlined = regrown(scene, value, ground)
    sides = [(a, side) for a in range(3) for side in (0, 1) if window[side][a] != prepared.whole[side][a]]
    settled = not any(unsettled.take(-side, axis).any() for axis, side in sides)
    if not taken.any():
        return None, settled, outlined
    box = Marks.of(taken).box().grown((2, 2, 2), view.extent) if view.reduced else Marks.of(taken).box()
    covered = view.covered(box)
    if not view.reduced:
        return Change(covered, taken[box.slices].copy(), value), settled, outlined
    pixels, lead = covered.within(view.window), 2 * taken.astype(np.float32) - theirs
    mask = np.isin(full[pixels.slices], sources)
    for block in pixels.tiles(TILE, view.window.shape):
        block = block.overlap(pixels)
        mask[block.within(pixels).slices] &= enlarge(lead, view.factor, block) > 0
    return Change(covered, mask, value), settled, outlined


def _selected(prepared: PreparedImage, view: View, scene: Scene, value: int) -> np.ndarray:
    """Over a flat view, the object that a few clicks on the stroke select, with a few on the marks of other classes."""
    from .selection import Selector

    image, centres, clicks = prepared.image, view.centres(Window.whole(view.extent)), []
    for where in (scene.stroke & (scene.guess != value), (scene.drawn != value) & (scene.drawn > 0)):
        spots = np.argwhere(where & (scene.guess > 0))
        spots = spots[evenly(list(range(len(spots))), 3)]
        clicks.append(np.transpose([along[at] for along, at in zip(centres, spots.T, strict=True)]))
    # Within the view alone, a part of the object would pass for all of it.
    side = max(view.window.shape)
    around = view.window.grown((0, side, side), image.extent)
    try:
        points, outside = (own[:, not image.is_stack :].tolist() for own in clicks)
        found = Selector(lambda: image, Cache(1 << 26)).select(
            points, outside, window=around, grow=False, in_turn=False
        )
    except ValueError:  # in a reduced view, a click can fall on a pixel without data
        return scene.stroke
    at = [along - start for along, start in zip(centres, found.window.start, strict=True)]
    return np.pad(found.mask, 1)[
        np.ix_(*((own + 1).clip(0, n + 1) for own, n in zip(at, found.mask.shape, strict=True)))
    ]

"""All that is computed from an image before any stroke: whole when it is small, tile by tile when not."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import ceil, prod, sqrt
from typing import Any, NamedTuple

import numpy as np

from .costs.edges import Edges, boundary_weights, pixel_size
from .costs.prior import Prior
from .device import Device
from .features import Feature, encode
from .grid import cell_means
from .image import Image
from .kernels import Array, array_module, to_host
from .kernels.pool import spread
from .marks import Marks
from .memo import Memo, once
from .normalisation import Normalisation, Patch
from .parts import storable
from .solvers.schedule import GRID, Level, pyramid
from .timing import stage
from .window import Extent, Window, cells, triple

WHOLE = 1_200_000
"""The most pixels that are solved at once. This and the sizes below define a large image's result."""
_TILE, _STACK_TILE = (1, 512, 512), (16, 256, 256)
_OVERVIEW = 300_000  # pixels in the overview of a flat image; a stack's has up to WHOLE
_SOLVER_HALO = 16


@storable("recipe")
@dataclass(frozen=True)
class Recipe:
    """How to prepare an image."""

    normalisation: Normalisation
    features: tuple[Feature, ...]
    edges: Edges

    @property
    def halo(self) -> Extent:
        """The pixels around a window that features and solver need."""
        reach = max(feature.halo for feature in self.features) + _SOLVER_HALO
        return triple(-(-h // g) * g for h, g in zip((1, reach, reach), GRID, strict=True))


class Scene(NamedTuple):
    """A prepared window."""

    window: Window
    features: Array
    levels: list[Level]
    valid: Array | None

    @property
    def nbytes(self) -> int:
        return int(self.features.nbytes + sum(level.weights.nbytes for level in self.levels))


class Prepared:
    """One image under one recipe. What it computes goes to `memo`, and is computed again if that drops it."""

    def __init__(self, load: Callable[[], Image], recipe: Recipe, memo: Memo, device: Device | None = None) -> None:
        self._load, self.recipe, self._memo, self.device = load, recipe, memo, device or Device()
        self._key = object()
        self._known: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def xp(self) -> Any:
        return self.device.xp

    @property
    def image(self) -> Image:
        return self._load()

    @once
    def whole(self) -> Window:
        return Window.whole(self.image.extent)

    @property
    def tiled(self) -> bool:
        return self.whole.size > WHOLE

    def tiles(self, window: Window) -> Iterator[Window]:
        """The parts that `window` is solved in."""
        extent = self.whole.stop
        return window.tiles((_STACK_TILE if extent[0] > 1 else _TILE) if self.tiled else extent, extent)

    def patch(self, window: Window) -> Patch:
        with stage("normalise"):
            return self.recipe.normalisation.patch(self.image, window, self.xp)

    def scene(self, tile: Window, evict: bool = True) -> Scene:
        """The scene of a tile with its halo."""
        window = tile.grown(self.recipe.halo, self.whole.stop)
        memo = self.device.memo or self._memo
        return memo.get((self._key, window), lambda: self._scene(self.patch(window)), evict=evict)

    def survey(self, prior: Prior) -> Any:
        """What `prior` needs to know of an image that is not tiled. Its scene is prepared alongside."""
        memo = self.device.memo or self._memo

        def make() -> Any:
            patch = self.patch(self.whole)
            memo.get((self._key, self.whole), lambda: self._scene(patch))
            with stage("survey"):
                return prior.survey(patch)

        return memo.get((self._key, prior), make)

    def _scene(self, patch: Patch) -> Scene:
        with stage("features"):
            features = encode(self.recipe.features, patch)
        with stage("edges"):
            levels = pyramid(boundary_weights(self.recipe.edges, patch), pixel_size(patch.image)[0])
        return Scene(patch.window, features, levels, patch.valid)

    def features_at(self, marks: Marks) -> np.ndarray:
        """(features, marks) uint8. The last answer is kept, so that earlier strokes need no tile again."""
        if self._known is None:
            features = self._gather(marks)
        else:
            positions, known = self._known
            at = np.minimum(np.searchsorted(positions, marks.positions), len(positions) - 1)
            features = known.take(at, axis=1)
            if len(new := np.flatnonzero(positions[at] != marks.positions)):
                features[:, new] = self._gather(marks[new])
        self._known = marks.positions, features
        return features

    def _gather(self, marks: Marks) -> np.ndarray:
        def from_tile(tile: Window, own: Marks) -> np.ndarray:
            scene = self.scene(tile)
            at = self.xp.asarray(own.within(scene.window).positions)
            return to_host(scene.features.reshape(len(scene.features), -1).take(at, axis=1))

        return self._by_tile(marks, from_tile)

    def with_data(self, marks: Marks) -> Marks:
        """The marks that lie on pixels with data."""
        if not len(marks) or self._complete:
            return marks
        return marks[np.isfinite(self.values_at(marks)[0])]

    @once
    def _complete(self) -> bool:
        image = self.image
        if self.tiled:
            return image.dtype.kind != "f" and image.nodata is image.alpha is image.mask is None
        return image.read()[1] is None

    def values_at(self, marks: Marks) -> np.ndarray:
        """(channels, marks): the scaled values at the marks, or NaN where there are no data."""

        def from_tile(tile: Window, own: Marks) -> np.ndarray:
            values, valid = self.image.read(tile)
            at = tuple(map(array_module(values).asarray, own.within(tile).coordinates()))
            scaled = self.recipe.normalisation.scaled(to_host(values[(slice(None), *at)]))
            return scaled if valid is None else np.where(to_host(valid[at]), scaled, np.nan)

        return self._by_tile(marks, from_tile)

    def _by_tile(self, marks: Marks, work: Callable[[Window, Marks], np.ndarray]) -> np.ndarray:
        """Join, in the order of `marks`, the columns that `work` gives for the marks of each tile."""
        if not self.tiled:
            return work(self.whole, marks)
        tiles = list(self.tiles(self.whole))
        numbers = marks.on_grid(tiles[0].shape).positions
        order = np.argsort(numbers, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
        found = np.concatenate(spread(lambda own: work(tiles[numbers[own[0]]], marks[own]), groups), axis=1)
        joined = np.empty_like(found)
        joined[:, order] = found
        return joined

    @once
    def factor(self) -> Extent:
        """How many times smaller the overview is."""
        slices, rows, cols = self.whole.stop
        if not self.tiled:
            return 1, 1, 1
        if slices == 1:
            side = ceil(sqrt(rows * cols / _OVERVIEW))
            while prod(cells(self.whole.stop, (1, side, side))) > WHOLE:  # a very long strip
                side *= 2
            return 1, side, side
        # Slices are merged only once they are small, or no deeper than a cell is wide.
        deep, side, depth = 1, 1, pixel_size(self.image)[0]
        while prod(grid := cells(self.whole.stop, (deep, side, side))) > WHOLE:
            if grid[0] > 32 and (deep * depth < side or grid[1] * grid[2] < 96**2):
                deep += 1
            else:
                side += 1
        return deep, side, side

    @property
    def overview(self) -> Prepared:
        """The image at a size that is solved whole."""
        return self._overview if self.tiled else self

    @once
    def _overview(self) -> Prepared:
        # Nothing here refers to `self`, so a prepared image is freed without the cycle collector.
        load, memo, key, factor, scaling = (
            self._load,
            self._memo,
            (self._key,),
            self.factor,
            self.recipe.normalisation,
        )
        scaled = replace(scaling, low=np.zeros_like(scaling.low), span=np.ones_like(scaling.span))

        def small() -> Image:
            return memo.get(key, lambda: _shrunk(load(), scaling, factor), lambda image: image.data.nbytes)

        return Prepared(small, replace(self.recipe, normalisation=scaled), memo, self.device)


def _shrunk(image: Image, normalisation: Normalisation, factor: Extent) -> Image:
    """The mean of the scaled values with data in each cell."""
    out = np.empty((image.channels, *cells(image.extent, factor)), np.float32)
    block = triple(-(-size // f) * f for size, f in zip((1, 256, 1024), factor, strict=True))

    def fill(window: Window) -> None:
        values, valid = image.read(window)
        scaled, xp = normalisation.scaled(values), array_module(values)
        if valid is None:
            means = cell_means(scaled, factor)
        else:
            with np.errstate(invalid="ignore"):
                means = cell_means(xp.where(valid, scaled, 0), factor) / cell_means(valid.astype(np.float32), factor)
        corner = cells(window.start, factor)
        out[(slice(None), *Window(corner, cells(window.stop, factor)).slices)] = to_host(means)

    with stage("overview"):
        spread(fill, Window.whole(image.extent).tiles(block, image.extent))
    depth, height, width = (size * f for size, f in zip(pixel_size(image), factor, strict=True))
    return Image(out, "czyx", image.color, tuple(range(len(out))), spacing=(depth, height, width))

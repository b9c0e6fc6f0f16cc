"""All that is computed from an image before any mark: whole when it is small, tile by tile when not."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..backend.arrays import Array
from ..backend.device import Device
from ..core.cache import Cache, cached_property
from ..core.registry import storable
from ..core.tiling import is_tiled, overview_factor, tile_shape
from ..core.timing import stage
from ..core.window import Extent, Window, triple
from ..costs.edges import Edges, boundary_weights, relative_spacing
from ..features import Feature, encode
from ..image import Image
from ..image.normalisation import Normalisation, Patch
from ..priors.base import Prior
from ..solvers.schedule import GRID, Level, pyramid
from .overview import shrunk

_SOLVER_HALO = 16


@storable("recipe")
@dataclass(frozen=True)
class Preprocessing:
    """The stages that come before the classifier, with whatever they fitted to the first marked image."""

    normalisation: Normalisation
    features: tuple[Feature, ...]
    edges: Edges

    @property
    def halo(self) -> Extent:
        """The pixels around a window that features and solver need."""
        reach = max(feature.halo for feature in self.features) + _SOLVER_HALO
        return triple(-(-h // g) * g for h, g in zip((1, reach, reach), GRID, strict=True))


class PreparedTile(NamedTuple):
    """The features and boundary weights of a tile, with its halo."""

    window: Window
    features: Array
    levels: list[Level]
    valid: Array | None

    @property
    def nbytes(self) -> int:
        return int(self.features.nbytes + sum(level.weights.nbytes for level in self.levels))


class PreparedImage:
    """One image under one `preprocessing`. What it computes goes to `cache`, and is computed again if that drops it."""

    def __init__(
        self, load: Callable[[], Image], preprocessing: Preprocessing, cache: Cache, device: Device | None = None
    ) -> None:
        self._load, self.preprocessing, self._cache, self.device = load, preprocessing, cache, device or Device()
        self._key = object()

    @property
    def xp(self) -> Any:
        return self.device.xp

    @property
    def image(self) -> Image:
        return self._load()

    @cached_property
    def whole(self) -> Window:
        return Window.whole(self.image.extent)

    @property
    def tiled(self) -> bool:
        return is_tiled(self.whole.stop)

    def tiles(self, window: Window) -> Iterator[Window]:
        """The parts that `window` is solved in."""
        return window.tiles(tile_shape(self.whole.stop), self.whole.stop)

    def patch(self, window: Window) -> Patch:
        with stage("normalise"):
            return self.preprocessing.normalisation.patch(self.image, window, self.xp)

    def tile(self, tile: Window, evict: bool = True) -> PreparedTile:
        """One of `tiles`, prepared. Without `evict`, it pushes nothing else out of the cache."""
        window = tile.grown(self.preprocessing.halo, self.whole.stop)
        cache = self.device.cache or self._cache
        return cache.get((self._key, window), lambda: self._prepare(self.patch(window)), evict=evict)

    def for_prior(self, prior: Prior) -> Any:
        """What `prior` needs to know of an image that is not tiled. Its one tile is prepared alongside."""
        cache = self.device.cache or self._cache

        def make() -> Any:
            patch = self.patch(self.whole)
            cache.get((self._key, self.whole), lambda: self._prepare(patch))
            with stage("grid"):
                return prior.prepare(patch)

        return cache.get((self._key, prior), make)

    def _prepare(self, patch: Patch) -> PreparedTile:
        with stage("features"):
            features = encode(self.preprocessing.features, patch)
        with stage("edges"):
            levels = pyramid(boundary_weights(self.preprocessing.edges, patch), relative_spacing(patch.image)[0])
        return PreparedTile(patch.window, features, levels, patch.valid)

    @cached_property
    def factor(self) -> Extent:
        """How many times smaller the overview is."""
        return overview_factor(self.whole.stop, relative_spacing(self.image)[0])

    @property
    def overview(self) -> PreparedImage:
        """The image at a size that is solved whole."""
        return self._overview if self.tiled else self

    @cached_property
    def _overview(self) -> PreparedImage:
        # Nothing here refers to `self`, so a prepared image is freed without the cycle collector.
        load, cache, key, factor = self._load, self._cache, (self._key,), self.factor
        scaling = self.preprocessing.normalisation
        scaled = replace(scaling, low=np.zeros_like(scaling.low), span=np.ones_like(scaling.span))

        def small() -> Image:
            return cache.get(key, lambda: shrunk(load(), scaling, factor), lambda image: image.data.nbytes)

        return PreparedImage(small, replace(self.preprocessing, normalisation=scaled), cache, self.device)

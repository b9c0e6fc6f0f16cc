"""All that is computed from an image before any mark: whole when it is small, tile by tile when not."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..backend.arrays import Array, is_gpu
from ..backend.device import Device
from ..backend.pool import side_by_side
from ..core.cache import Cache, Value, cached_property
from ..core.marks import Marks
from ..core.registry import storable
from ..core.tiling import batch_shape, is_tiled, overview_factor, tile_shape
from ..core.timing import stage
from ..core.window import Extent, Window, triple
from ..costs.edges import Edges, boundary_weights
from ..features import Feature, encode
from ..image import Image
from ..image.normalisation import Normalisation, Patch
from ..image.view import View, may_lack_data, relative_spacing
from ..priors.base import Prior
from ..priors.local import pull_step_costs
from ..solvers.schedule import GRID, Level, pyramid

_SOLVER_HALO, _SOLVER_SLICES = 16, 2
_SLAB_HALO = 0, 8, 8


@storable("recipe")
@dataclass(frozen=True)
class Preprocessing:
    """The stages that come before the classifier, with whatever they fitted to the first marked image."""

    normalisation: Normalisation
    features: tuple[Feature, ...]
    edges: Edges
    trimmed: bool = False
    """Whether a tile keeps only the solver's halo once its features are made. A network needs all of it."""

    @property
    def halo(self) -> Extent:
        """The pixels around a window that features and solver need."""
        reach = max(feature.halo for feature in self.features) + _SOLVER_HALO
        return triple(-(-h // g) * g for h, g in zip((1, reach, reach), GRID, strict=True))

    @property
    def kept_halo(self) -> Extent:
        return (_SOLVER_SLICES, _SOLVER_HALO, _SOLVER_HALO) if self.trimmed else self.halo


@dataclass(frozen=True, eq=False)
class PreparedTile:
    """The features and boundary weights of a tile, with the halo that later stages need."""

    window: Window
    features: Array
    names: tuple[str, ...]
    levels: list[Level]
    valid: Array | None
    depth: float
    """How many pixels apart its slices are."""

    def part(self, inner: Window) -> PreparedTile:
        """A window of all slices, counted from this tile's corner, as a tile of its own."""
        weights = _weights_in(self.levels[0].weights, inner)
        features, valid = self.features[(..., *inner.slices)], None if self.valid is None else self.valid[inner.slices]
        window = View(self.window).covered(inner)
        return PreparedTile(window, features, self.names, pyramid(weights, self.depth), valid, self.depth)

    @cached_property
    def pull_costs(self) -> Array:
        """For `with_local_pull`."""
        return pull_step_costs(self.levels[0].weights)

    @property
    def nbytes(self) -> int:
        return int(self.features.nbytes + sum(level.weights.nbytes for level in self.levels))


class PreparedImage:
    """A view of one image under one `preprocessing`. Windows and marks are in the view's pixels.

    What it computes goes to `cache`, and is computed again if that drops it.
    """

    def __init__(
        self,
        load: Callable[[], Image],
        view: Callable[[], View],
        preprocessing: Preprocessing,
        cache: Cache,
        device: Device,
    ) -> None:
        self._load, self._view, self.preprocessing, self._cache, self.device = load, view, preprocessing, cache, device
        self._key = object()
        self._parts: dict[View, PreparedImage] = {}

    @cached_property
    def view(self) -> View:
        return self._view()

    @cached_property
    def whole(self) -> Window:
        return Window.whole(self.view.extent)

    def part(self, inner: View) -> PreparedImage:
        """A view of this view."""
        if inner == View(self.whole):
            return self
        if inner not in self._parts:
            self._parts[inner] = self.through(self.view.part(inner))
        return self._parts[inner]

    def through(self, view: View) -> PreparedImage:
        """Another view of the same image."""
        return PreparedImage(self._load, lambda: view, self.preprocessing, self._cache, self.device)

    def overview_of(self, window: Window, classes: int = 2) -> View:
        """The view in which a prior looks at a window."""
        return View(window, overview_factor(window.shape, relative_spacing(self.image, self.view)[0], classes))

    @property
    def overview(self) -> PreparedImage:
        """All of it, at a size that a prior can look at."""
        return self.part(self.overview_of(self.whole))

    @property
    def xp(self) -> Any:
        return self.device.xp

    @property
    def image(self) -> Image:
        return self._load()

    @property
    def tiled(self) -> bool:
        return is_tiled(self.whole.stop)

    def tiles(self, window: Window) -> Iterator[Window]:
        """The tiles that `window` touches."""
        return window.tiles(tile_shape(self.whole.stop), self.whole.stop)

    @property
    def batch(self) -> Extent:
        """The size of the parts that are prepared and solved as one: a tile or, on a GPU, several.

        Of an image that is not in memory, no more is read than is asked for: a Dask block has nothing else.
        """
        return (batch_shape if is_gpu(self.xp) and not self.image.lazy else tile_shape)(self.whole.stop)

    def has_data(self, window: Window) -> bool:
        """Whether all of the image under a window has data."""
        return not may_lack_data(self.image) or self.image.read(self.view.covered(window))[1] is None

    def patch(self, window: Window) -> Patch:
        with stage("normalise"):
            return self.preprocessing.normalisation.patch(self.image, window, self.xp, self.view)

    def tile(self, tile: Window, evict: bool = True, marks: Marks | None = None) -> PreparedTile:
        """A tile, prepared with the rest of its batch. Without `evict`, it pushes nothing else out of the cache.

        Of its halo it keeps only what later stages need, unless any of `marks` lie in the rest.
        """
        batches = list(tile.tiles(self.batch, self.whole.stop))
        core, needed = Window(batches[0].start, batches[-1].stop), self.preprocessing.kept_halo
        halo = (needed[0], *self.preprocessing.halo[1:])  # a feature that looks across slices reads them itself
        window, kept = (core.grown(own, self.whole.stop) for own in (halo, needed))
        if marks and (near := marks.within(window)) and len(near.within(kept.within(window))) < len(near):
            kept = window
        cache = self.device.cache or self._cache
        return cache.get((self._key, kept), lambda: self._prepare(self.patch(window), kept), evict=evict)

    def slab(self, window: Window) -> PreparedTile:
        """A thin window, prepared from so little around it that its wide features are only about right."""
        cache, around = self.device.cache or self._cache, window.grown(_SLAB_HALO, self.whole.stop)
        return cache.get((self._key, "slab", window), lambda: self._prepare(self.patch(around), window))

    def cached(self, key: Hashable, make: Callable[[], Value], size: Callable[[Value], int]) -> Value:
        """Something else of this image, on the host, that is worth keeping. `size` gives its bytes."""
        return self._cache.get((self._key, key), make, size)

    def for_prior(self, prior: Prior) -> Any:
        """What `prior` needs to know of an image that is not tiled. Its one tile is prepared alongside."""
        cache = self.device.cache or self._cache

        def make() -> Any:
            patch = self.patch(self.whole)
            cache.get((self._key, self.whole), lambda: self._prepare(patch, self.whole))
            with stage("grid"):
                return prior.prepare(patch)

        return cache.get((self._key, prior), make)

    def _prepare(self, patch: Patch, kept: Window) -> PreparedTile:
        """The pixels of `patch` outside the window that is `kept` serve only the features."""
        inner = kept.within(patch.window)

        @stage("edges")
        def edges() -> list[Level]:
            weights = boundary_weights(self.preprocessing.edges, patch)
            return pyramid(weights if kept == patch.window else _weights_in(weights, inner), patch.spacing[0])

        with stage("features"):
            _ = patch.gray  # shared by the threads below
            encoded, timed = partial(encode, self.preprocessing.features, patch, inner), copy_context()
            found, levels = side_by_side(encoded, lambda: timed.run(edges))
        valid = None if patch.valid is None else patch.valid[inner.slices].copy()
        return PreparedTile(kept, *found, levels, valid, patch.spacing[0])


def _weights_in(weights: Array, window: Window) -> Array:
    """A copy of the boundary weights in a window of all slices, with no links out of it."""
    weights = weights[(..., *window.slices)].copy()
    weights[0, ..., -1] = weights[1, :, -1] = 0
    return weights

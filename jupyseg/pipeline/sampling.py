"""An image's values and features at its marks, gathered tile by tile."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..backend.arrays import Array, all_to_host, array_module, is_gpu, to_host
from ..backend.pool import parallel_map
from ..core.cache import cached_property
from ..core.marks import Marks
from ..core.tiling import tile_shape
from ..core.window import Extent, Window
from ..image.view import View, may_lack_data
from .prepare import PreparedImage


class Slices(NamedTuple):
    """The slices of a stack that is no volume, as images of their own."""

    at: Callable[[int], MarkSampler]
    related: bool
    """Whether things can be followed from one to the next."""


class MarkSampler:
    def __init__(self, prepared: PreparedImage, slices: Callable[[], Slices | None] = lambda: None) -> None:
        self.prepared, self._slices = prepared, slices
        self.was_solved = False
        """As a scene, at the last look. It orders the work, and changes no result."""
        self._known: tuple[np.ndarray, np.ndarray] | None = None
        self._parts: dict[View, MarkSampler] = {}

    @cached_property
    def slices(self) -> Slices | None:
        return self._slices()

    def part(self, inner: View) -> MarkSampler:
        """The sampler of a view of this one's view."""
        prepared = self.prepared.part(inner)
        return self if prepared is self.prepared else self._parts.setdefault(inner, MarkSampler(prepared))

    def features_at(self, marks: Marks) -> np.ndarray:
        """(features, marks) uint8. The last answer is kept, so that earlier marks need no tile again."""
        if self._known is None:
            features = self._features_at(marks)
        else:
            positions, known = self._known
            at = np.minimum(np.searchsorted(positions, marks.positions), len(positions) - 1)
            features = known.take(at, axis=1)
            if len(new := np.flatnonzero(positions[at] != marks.positions)):
                features[:, new] = self._features_at(marks[new])
        self._known = marks.positions, features
        return features

    def values_at(self, marks: Marks) -> np.ndarray:
        """(channels, marks): the scaled values at the marks, or NaN where there are no data."""
        return self._by_part(marks, tile_shape(marks.extent), self._values)

    def with_data(self, marks: Marks) -> Marks:
        """Those of the marks on the image itself, not on its view, that lie on pixels with data."""
        if not len(marks) or self._complete:
            return marks
        return marks[np.isfinite(self._unviewed.values_at(marks)[0])]

    @cached_property
    def _unviewed(self) -> MarkSampler:
        return MarkSampler(self.prepared.through(View.whole(self.prepared.image.extent)))

    @cached_property
    def _complete(self) -> bool:
        prepared = self._unviewed.prepared
        return not may_lack_data(prepared.image) if prepared.tiled else prepared.has_data(prepared.whole)

    def _values(self, window: Window, marks: Marks) -> np.ndarray:
        view, normalisation = self.prepared.view, self.prepared.preprocessing.normalisation
        scaled = partial(normalisation.scaled, adaptation=self.prepared.image.adaptation)

        def read() -> tuple[Array, Array | None]:
            return view.read(self.prepared.image, window, scaled)

        if view.reduced:
            values, valid = self.prepared.cached(("values", window), read, lambda found: found[0].nbytes)
        else:
            values, valid = self.prepared.image.read(view.covered(window))
        at = tuple(map(array_module(values).asarray, marks.within(window).coordinates()))
        found = to_host(values[(slice(None), *at)])
        found = found if view.reduced else scaled(found)
        return found if valid is None else np.where(to_host(valid[at]), found, np.nan)

    def _features_at(self, marks: Marks) -> np.ndarray:
        prepared = self.prepared

        def gather(part: Window, own: Marks) -> Array:
            tile = prepared.tile(part)
            features = tile.features.reshape(len(tile.features), -1)
            if is_gpu(array_module(features)) and not prepared.tiled:  # one copy saves a wait on every stroke
                features = prepared.cached("features", features.get, lambda copy: copy.nbytes)
            return features.take(array_module(features).asarray(own.within(tile.window).positions), axis=1)

        return self._by_part(marks, prepared.batch, gather)

    def _by_part(self, marks: Marks, shape: Extent, work: Callable[[Window, Marks], Array]) -> np.ndarray:
        """Join, in the order of `marks`, the columns that `work` gives for those in each part of a `shape`."""
        whole = self.prepared.whole
        if not self.prepared.tiled:
            return to_host(work(whole, marks))
        parts, numbers = list(whole.tiles(shape, whole.stop)), marks.on_grid(shape).positions
        order = np.argsort(numbers, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
        columns = parallel_map(lambda own: work(parts[numbers[own[0]]], marks[own]), groups)
        found = np.concatenate(all_to_host(columns), axis=1)
        joined = np.empty_like(found)
        joined[:, order] = found
        return joined

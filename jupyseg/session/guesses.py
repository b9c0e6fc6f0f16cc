"""From the `initial` setting to the model or the layers that a project stores, and back."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from math import prod
from typing import Any

import numpy as np

from ..core.classes import LabelClass
from ..core.window import Window, triple
from ..image import Image
from ..io.readers.lazy import Planes
from ..model import Model, load_model
from ..pipeline.guesses import StoredGuesses
from ..pipeline.solution import Solution
from ..project.classes import with_classes_for, with_foreign_classes
from ..project.raster import TILE, Raster
from ..project.state import GUESS, GUESS_LAYERS, MODEL, Layer, ProjectState
from .annotations import Annotations
from .errors import IMAGE_ERRORS
from .gallery import Gallery
from .importing import for_each

_MOST_STORED = 1 << 28  # pixels of one image; a larger guess is read from where it is
Layers = dict[Layer, Raster]


class Initial:
    """The value of `initial=`, checked. Its `classes` are those `declared`, or else its own."""

    def __init__(
        self, given: Any, gallery: Gallery, declared: Sequence[LabelClass] | None, counted: Collection[int]
    ) -> None:
        self.given, self._gallery = given, gallery
        self.layers: dict[int, Layers] = {}
        self.planes: tuple[int, ...] = ()
        """The class of each plane, if it holds probabilities."""
        self.too_large = False
        self.failures: dict[int, BaseException] = {}
        if isinstance(given, Model):
            self.classes = tuple(declared or given.classes)
            return
        guesses = StoredGuesses(for_each(given, gallery, "guesses"), gallery.images, gallery.image)
        legend = guesses.legend(declared, counted)
        self.classes, self.planes = legend.classes, legend.planes
        for index in guesses.indices:
            try:
                if prod(gallery.shape(index)) > _MOST_STORED:
                    self.too_large = True
                elif solution := guesses.solution(index, legend):
                    self.layers[index] = _layers_of(solution, bool(legend.planes))
            except IMAGE_ERRORS as error:
                if not gallery.many:
                    raise
                self.failures[index] = error

    @cached_property
    def digest(self) -> str:
        if isinstance(self.given, Model):
            return self.given.fingerprint[:16]
        digest = sha256(repr([entry[:2] for entry in self.classes]).encode())
        for index, layers in self.layers.items():
            digest.update(self._gallery.digest(index).encode())
            for raster in layers.values():
                digest.update(b"".join(name.encode() + data for name, data in raster.tiles.items()))
        return digest.hexdigest()[:16]

    def applied(self, annotations: Annotations, state: ProjectState) -> ProjectState:
        """`state` with this in place of any earlier guess. The classes that a model counts are counted."""
        state = without_guess(annotations, state)
        if isinstance(self.given, Model):
            self.given.save(file := BytesIO())
            state, values = with_foreign_classes(state, self.given.classes)
            counted = {str(values[entry.value]): True for entry in self.given.counted}
            return state.with_model(MODEL, file.getvalue(), values).updated("counted", counted)
        keys = {index: annotations.catalogue.key(index) for index in self.layers}
        for index, layers in self.layers.items():
            for layer, raster in layers.items():
                state = state.with_raster(layer, keys[index], raster)
        state = with_classes_for(state, [entry.value for entry in self.classes], self.classes)
        return annotations.catalogue.recorded(state, keys.values())


def without_guess(annotations: Annotations, state: ProjectState) -> ProjectState:
    for layer, key, raster in list(state.rasters(*GUESS_LAYERS)):
        if key in annotations.catalogue.indices:
            state = state.with_raster(layer, key, Raster(raster.shape))
    return state.without_model(MODEL)


class InitialSetting:
    """The `initial` setting for a project's guess. It is the same object for as long as that stays the same."""

    def __init__(self, gallery: Gallery, given: Initial | None) -> None:
        self._gallery, self.given = gallery, given
        self._basis: tuple[Any, ...] = ()
        self._setting: Any = None

    def of(self, state: ProjectState, indices: Mapping[str, int]) -> Any:
        layers: dict[int, Layers] = {}
        for layer, key, raster in state.rasters(*GUESS_LAYERS):
            if key in indices:
                layers.setdefault(indices[key], {})[layer] = raster
        model = state.model(MODEL)
        classes = [entry.value for entry in state.classes] if layers else state.classes
        if (basis := (layers, model, classes, self.given)) != self._basis:
            self._basis, self._setting = basis, self._made(state, layers)
        return self._setting

    def _made(self, state: ProjectState, layers: dict[int, Layers]) -> Any:
        given, values = self.given, tuple(entry.value for entry in state.classes)
        if stored := state.model(MODEL):
            model, names = load_model(BytesIO(stored.file)), {entry.value: entry.name for entry in state.classes}
            named = (c._replace(name=names.get(stored.values.get(c.value, c.value), c.name)) for c in model.classes)
            return replace(model, classes=tuple(named))
        # The project has only the two likeliest classes of each pixel, so the call's own probabilities are better.
        if given and given.planes and given.layers == layers and values[: len(given.planes)] == given.planes:
            return given.given
        if given and given.too_large:
            return given.given
        every = [_as_image(layers[index], values) if index in layers else None for index in range(len(self._gallery))]
        return every if layers and self._gallery.many else every[0]


def _layers_of(solution: Solution, weighed: bool) -> Layers:
    extent = solution.image.extent
    rasters = [Raster(solution.image.pixel_shape) for _ in GUESS_LAYERS[: 3 if weighed else 1]]
    tiles: list[dict[str, bytes]] = [{} for _ in rasters]
    for band in Window.whole(extent).tiles((1, TILE[1], extent[2]), extent):
        planes = [labels := solution.labels_in(band, 1, True)]
        if weighed:
            odds, is_best = solution.probabilities_in(band, 1, True), solution.marked[:, None, None, None] == labels
            others = np.where(is_best, -1, odds)
            doubt = others.max(axis=0) / np.maximum(odds.max(axis=0) + others.max(axis=0), 1e-9)
            planes += [solution.marked[others.argmax(axis=0)], (doubt * 512).clip(0, 255).astype(np.uint8)]
        for raster, own, plane in zip(rasters, tiles, planes, strict=True):
            own |= raster.written(band, plane, np.broadcast_to(True, band.shape)).tiles
    found = zip(GUESS_LAYERS, rasters, tiles, strict=False)
    return {layer: replace(raster, tiles=own) for layer, raster, own in found if own}


def _as_image(layers: Layers, values: Sequence[int]) -> Image:
    """Labels, or a channel of probabilities for each of `values`. A window is unpacked only when it is read."""
    shape, weighed = layers[GUESS].shape, len(layers) > 1

    def read(position: tuple[int, ...], ranges: list[range]) -> np.ndarray:
        z, (rows, cols) = position[-1] if len(shape) == 3 else 0, ranges
        window = Window(triple((z, rows[0], cols[0])), triple((z + 1, rows[-1] + 1, cols[-1] + 1)))
        best, *rest = (
            layers.get(layer, Raster(shape)).read(window)[0, :: rows.step, :: cols.step]
            for layer in GUESS_LAYERS[: 3 if weighed else 1]
        )
        if not weighed:
            return best
        doubt, value = rest[1] / np.float32(512), values[position[0]]
        return (best == value) * (1 - doubt) + (rest[0] == value) * doubt

    axes = "zyx"[-len(shape) :]
    if not weighed:
        return Image(Planes(shape, np.uint8, len(shape) - 2, read), axes)
    planes = Planes((len(values), *shape), np.float32, len(shape) - 1, read)
    return Image(planes, "c" + axes, "channels", tuple(range(len(values))))

"""Solving an image that has no marks, with what was learned on others."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from math import ceil

import numpy as np

from ..backend.device import Device
from ..core.cache import Cache
from ..core.marks import Marks
from ..core.registry import check_number
from ..core.tiling import tile_shape
from ..core.window import Extent, Window, triple
from ..costs.data import PriorCosts
from ..costs.edges import boundary_weights
from ..features.base import encode
from ..features.volume import Volume
from ..image import Image
from ..image.reference import MOST_ENLARGED, Reference
from ..image.view import View
from ..priors.backbones import Backbone
from ..solvers.schedule import GRID
from .frame import framed
from .objective import FittedStages, Objective
from .prepare import PreparedImage, Preprocessing
from .solution import Solution, solved


@dataclass(frozen=True, eq=False)
class Predictor:
    """The working part of a model."""

    preprocessing: Preprocessing
    fitted: FittedStages
    smoothness: float
    """The price of a boundary."""
    offsets: np.ndarray
    """A float32 cost for each of the classifier's classes: the higher, the rarer it is."""
    scale: float = 1.0
    """The size at which images are worked on, if their pixels are the reference's."""
    reference: Reference = field(default_factory=Reference)

    def __post_init__(self) -> None:
        check_number("smoothness", self.smoothness, 0)
        check_number("scale", self.scale, 1e-6, MOST_ENLARGED)

    def conform(self, image: Image, adapt: bool) -> tuple[Predictor, Image]:
        """An image with the reference's channels, and the predictor at the scale that suits its pixels."""
        reference = self.reference if adapt else replace(self.reference, exposure=None)
        image = self.preprocessing.normalisation.conform(image, reference)
        return replace(self, scale=self.scale * reference.scale(image), reference=reference), image

    def solve(self, image: Image, device: Device, at_once: bool = True) -> Solution:
        """The solution of an image that is conformed and adapted.

        Tiles are left to solve when they are read if the image is on disk, or unless `at_once`.
        """
        prepared = self.prepared(image, cache := Cache(1), device)
        view = prepared.view
        objective = Objective(
            self.fitted, PriorCosts.uniform(self.offsets, self.smoothness), Marks.none(view.extent), 1
        )
        inner = device.run(lambda: solved(prepared, self.fitted.marked, lambda: objective))
        solution = framed(inner, image, view, Marks.none(image.extent))
        if at_once and not image.lazy:
            _ = solution.labels
        cache.clear()  # a caller may keep a thousand results
        device.vacate()
        return solution

    def prepared(self, image: Image, cache: Cache, device: Device) -> PreparedImage:
        return PreparedImage(
            lambda: image, lambda: View.whole(image.extent, self.scale), self.preprocessing, cache, device
        )

    def blocks(self, extent: Extent) -> tuple[Extent, Extent]:
        """The size of the parts that an image is solved in, and how many pixels around a part its labels depend on."""
        view, halo = View.whole(extent, self.scale), self.preprocessing.halo
        tile = tile_shape(view.extent)
        beyond = max((own.slices for own in self.preprocessing.features if isinstance(own, Volume)), default=0)
        beyond += sharpening.slices if (sharpening := self.preprocessing.normalisation.sharpening) else 0
        halo = (halo[0] + -(-beyond // GRID[0]) * GRID[0], *halo[1:])
        if view.reduced:  # enlarging a tile's border takes the tiles beside it
            halo = triple(
                ceil((t + h + 3) * f) + 4 * (f < 1) if f != 1 else h
                for t, h, f in zip(tile, halo, view.factor, strict=True)
            )
        return triple(min(ceil(t * f), n) for t, f, n in zip(tile, view.factor, extent, strict=True)), halo

    def check(self) -> None:
        """Have the classifier vote on a few blank pixels, and raise if the parts do not fit together.

        Kernels trust the shapes that they are given, and these parts may come from a file.
        """
        normalisation, features = self.preprocessing.normalisation, self.preprocessing.features
        # A backbone is not loaded just to count its features.
        plain = tuple(feature for feature in features if not isinstance(feature, Backbone))
        deep = sum(feature.plane_count for feature in features if isinstance(feature, Backbone))
        channels, exposure = normalisation.channels, self.reference.exposure
        if len(self.reference.channel_names) not in (0, channels) or (
            exposure and exposure.groups.shape != (channels,)
        ):
            raise ValueError("its reference has other channels")
        image = Image(np.zeros((channels, 1, 8, 8)), "czyx", normalisation.color, tuple(range(channels)))
        patch = normalisation.patch(image, Window.whole(image.extent))
        planes, _ = encode(plain, patch)
        boundary_weights(self.preprocessing.edges, patch)
        planes, fitted = np.pad(planes, [(0, deep), (0, 0), (0, 0), (0, 0)]), self.fitted
        for number, trained in enumerate((fitted.trained, *fitted.finer)):
            votes = trained.votes(planes[len(planes) * number // (len(fitted.finer) + 1) :])
            if not fitted.marked.shape == self.offsets.shape == votes.shape[:1] or fitted.marked.dtype != np.uint8:
                raise ValueError("its classifier and classes differ")

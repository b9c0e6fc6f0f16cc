"""Solving an image that has no marks, with what was learned on others."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..backend.device import Device
from ..core.cache import Cache
from ..core.marks import Marks
from ..core.window import Window
from ..costs.data import PriorCosts
from ..features.base import encode
from ..image import Image
from ..priors.backbones import Backbone
from .objective import FittedStages, Objective
from .prepare import PreparedImage, Preprocessing
from .solution import Solution, TiledSolution, WholeSolution


@dataclass(frozen=True, eq=False)
class Predictor:
    """The working part of a model."""

    preprocessing: Preprocessing
    fitted: FittedStages
    smoothness: float
    """The price of a boundary."""

    def solve(self, image: Image, device: Device) -> Solution:
        """The solution of an image that conforms to the normalisation. Only one on disk is left to solve later."""
        prepared = PreparedImage(lambda: image, self.preprocessing, Cache(1), device)
        prior = PriorCosts.neutral(len(self.fitted.marked), self.smoothness)
        objective = Objective(self.fitted, prior, Marks.none(image.extent), 1.0)

        def whole() -> Solution:
            tile = prepared.tile(prepared.whole)
            return WholeSolution(image, tile, self.fitted.votes(tile), objective, device)

        if prepared.tiled:
            solution: Solution = TiledSolution(prepared, self.fitted.marked, lambda: objective, None)
            if not image.lazy:
                _ = solution.labels  # before the caller can change the array
        else:
            solution = device.run(whole)
        device.vacate()  # a caller may keep a thousand results
        return solution

    def check(self) -> None:
        """Have the classifier vote on a few blank pixels, and raise if the parts do not fit together.

        Kernels trust the shapes that they are given, and these parts may come from a file.
        """
        normalisation, features = self.preprocessing.normalisation, self.preprocessing.features
        # A backbone is not loaded just to count its features.
        plain = tuple(feature for feature in features if not isinstance(feature, Backbone))
        deep = sum(feature.plane_count for feature in features if isinstance(feature, Backbone))
        channels = normalisation.channels
        image = Image(np.zeros((channels, 1, 8, 8)), "czyx", normalisation.color, tuple(range(channels)))
        planes = encode(plain, normalisation.patch(image, Window.whole(image.extent)))
        votes = self.fitted.trained.votes(np.pad(planes, [(0, deep), (0, 0), (0, 0), (0, 0)]))
        if self.fitted.marked.shape != votes.shape[:1] or self.fitted.marked.dtype != np.uint8:
            raise ValueError("its classifier and classes differ")

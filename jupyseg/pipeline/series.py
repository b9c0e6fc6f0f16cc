"""The images of one experiment, each prepared so that it looks like the first marked one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from ..backend.device import Device
from ..core.cache import Cache, cached_property
from ..core.tiling import sample_windows
from ..core.timing import stage
from ..features.base import Feature, FittedFeature
from ..image import Image
from ..image.normalisation import Normalisation, Patch
from ..image.reference import Reference
from ..image.view import View, data_window
from .predict import Predictor
from .prepare import PreparedImage, Preprocessing
from .sampling import MarkSampler
from .stages import Stages


class Series:
    """`loader(index)` gives what opens an image as it reads now. The one at `first` is the reference for the rest."""

    def __init__(
        self,
        loader: Callable[[int], Callable[[], Image]],
        first: int,
        stages: Stages,
        scale: float,
        adapt: bool,
        kept: Cache,
        device: Device,
    ) -> None:
        self.first, self._loader, self._open_first = first, loader, loader(first)
        self._scale, self._adapt, self._kept, self._device = scale, adapt, kept, device
        self._samplers: dict[int, MarkSampler] = {}
        with stage("normalise"):
            image = self._open_first()
            self._normalisation = Normalisation.fit(image, data_window(image))
        self._preprocessing = Preprocessing(self._normalisation, self._fitted(stages.features), stages.edges)

    @cached_property
    def reference(self) -> Reference:
        return Reference.of(self._open_first(), self._adapt)

    def sampler(self, index: int) -> MarkSampler:
        """An image's sampler. This opens no file."""
        if index not in self._samplers:
            load = self._adapted(self._loader(index)) if index != self.first else self._unadapted
            view = partial(self._view, load, index == self.first)
            self._samplers[index] = MarkSampler(
                PreparedImage(load, view, self._preprocessing, self._kept, self._device)
            )
        return self._samplers[index]

    def forget(self, index: int) -> None:
        """Have an image prepared anew, since it now reads otherwise."""
        self._samplers.pop(index, None)

    def for_other_images(self, predictor: Predictor) -> Predictor:
        """A predictor that was fitted to these images' views, as one for images that come as they are."""
        return replace(predictor, scale=predictor.scale * self._scale, reference=self.reference)

    def _unadapted(self) -> Image:
        return replace(self._open_first(), adaptation=None)

    def _adapted(self, opened: Callable[[], Image]) -> Callable[[], Image]:
        def conformed() -> Image:
            return self._normalisation.conform(opened(), self.reference)

        adaptation = cache(lambda: self.reference.adaptation(conformed()))
        return lambda: replace(conformed(), adaptation=adaptation())

    def _view(self, load: Callable[[], Image], is_first: bool) -> View:
        """The part of an image that has data, at the working scale."""
        image = load()
        return View(data_window(image)).scaled(self._scale * (1 if is_first else self.reference.scale(image)))

    def _fitted(self, features: tuple[Feature, ...]) -> tuple[Feature, ...]:
        """Features with no fixed range take one from the first image."""

        def sample(count: int, side: int) -> list[Patch]:
            image, view = self._unadapted(), self._view(self._unadapted, True)
            windows = sample_windows(view.extent, count, side)
            return [self._normalisation.patch(image, part, self._device.xp, view) for part in windows]

        return tuple(
            self._device.run(partial(own.fitted, sample)) if isinstance(own, FittedFeature) else own for own in features
        )

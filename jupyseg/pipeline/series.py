"""The images of one experiment, each prepared so that it looks like the first marked one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from ..backend.device import Device
from ..core.cache import Cache, cached_property
from ..core.tiling import sample_windows
from ..core.timing import stage
from ..core.window import Window
from ..features.base import Feature, FittedFeature
from ..features.volume import Volume
from ..image import Image
from ..image.normalisation import Normalisation, Patch
from ..image.reference import Reference
from ..image.relation import Relation, relation_of
from ..image.view import View, data_window
from .predict import Predictor
from .prepare import PreparedImage, Preprocessing
from .sampling import MarkSampler, Slices
from .stages import Stages

_DEEPEST = 5  # pixels between slices, beyond which the filters of a volume reach no other slice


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
            if any(isinstance(own, Volume) for own in stages.features) and self._first_is_volume:
                self._normalisation = self._normalisation.with_sharpening(image, self._view(self._unadapted, True))
        self._preprocessing = Preprocessing(
            self._normalisation, self._fitted(stages.features), stages.edges, trimmed=True
        )

    @cached_property
    def reference(self) -> Reference:
        return Reference.of(self._open_first(), self._adapt)

    def sampler(self, index: int) -> MarkSampler:
        """An image's sampler. This opens no file."""
        if index not in self._samplers:
            load = self._adapted(self._loader(index)) if index != self.first else self._unadapted
            view = partial(self._view, load, index == self.first)
            prepared = self._prepared(load, view)
            self._samplers[index] = MarkSampler(prepared, partial(self._slices, prepared, index == self.first))
        return self._samplers[index]

    def forget(self, index: int) -> None:
        """Have an image prepared anew, since it now reads otherwise."""
        self._samplers.pop(index, None)

    def for_other_images(self, predictor: Predictor) -> Predictor:
        """A predictor that was fitted to these images' views, as one for images that come as they are."""
        return replace(predictor, scale=predictor.scale * self._scale, reference=self.reference)

    def _prepared(self, load: Callable[[], Image], view: Callable[[], View]) -> PreparedImage:
        return PreparedImage(load, view, self._preprocessing, self._kept, self._device)

    @cached_property
    def _first_relation(self) -> Relation | None:
        return relation_of(self._unadapted(), self._normalisation, self._view(self._unadapted, True))

    @property
    def _first_is_volume(self) -> bool:
        return self._first_relation is not None and self._first_relation.kind == "volume"

    def _slices(self, stack: PreparedImage, is_first: bool) -> Slices | None:
        """Each slice is adapted on its own, as the images of a list are."""
        relation = self._first_relation if is_first else relation_of(stack.image, self._normalisation, stack.view)
        if relation is None or relation.kind == "volume":
            return None
        made: dict[int, MarkSampler] = {}

        def make(z: int) -> MarkSampler:
            view = stack.view.part(View(Window((z, 0, 0), (z + 1, *stack.whole.stop[1:]))))
            adaptation = cache(lambda: self.reference.adaptation(_one_slice(stack.image, z)))
            return MarkSampler(self._prepared(lambda: replace(stack.image, adaptation=adaptation()), lambda: view))

        return Slices(lambda z: made.get(z) or made.setdefault(z, make(z)), relation.kind == "sequence")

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
        """Features with no fixed range take one from the first image, and those of a volume take its depth."""
        if any(isinstance(own, Volume) for own in features):
            features = _suited(features, self._first_relation)

        def sample(count: int, side: int) -> list[Patch]:
            image, view = self._unadapted(), self._view(self._unadapted, True)
            windows = sample_windows(view.extent, count, side)
            return [self._normalisation.patch(image, part, self._device.xp, view) for part in windows]

        return tuple(
            self._device.run(partial(own.fitted, sample)) if isinstance(own, FittedFeature) else own for own in features
        )


def _suited(features: tuple[Feature, ...], relation: Relation | None) -> tuple[Feature, ...]:
    """The features with those of a volume at its depth, or without them if they would see a single slice."""
    if relation and relation.kind == "volume" and relation.depth <= _DEEPEST:
        return tuple(
            replace(own, depth=max(own.depth, relation.depth)) if isinstance(own, Volume) else own for own in features
        )
    return tuple(own for own in features if not isinstance(own, Volume)) or features


def _one_slice(image: Image, z: int) -> Image:
    """A slice of a stack as a stack of its own. Nothing is read."""
    mask = _one_slice(image.mask, z) if image.mask and image.mask.is_stack else image.mask
    return replace(image, data=_Slab(image.data, image.axes.index("z"), z), mask=mask)


class _Slab:
    """An array that is cut down to index `at` of one axis, which keeps a length of 1."""

    def __init__(self, data: Any, axis: int, at: int) -> None:
        self._data, self._axis, self._at, self.dtype = data, axis, at, data.dtype
        self.shape = (*data.shape[:axis], 1, *data.shape[axis + 1 :])

    def __getitem__(self, index: tuple) -> Any:
        return self._data[(*index[: self._axis], slice(self._at, self._at + 1), *index[self._axis + 1 :])]

"""From images, settings and seeds to results."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np

from .core.cache import Cache
from .core.classes import LabelClass, as_classes, check_values, numbered_classes
from .core.marks import Marks, NoMarksError
from .core.tiling import sample_windows
from .core.timing import stage
from .features.base import Feature, FittedFeature
from .image import Image
from .image.axes import AmbiguousAxesError
from .image.collection import ImageCollection, ImageList, ImageSource
from .image.normalisation import Normalisation, Patch
from .image.view import View, data_window
from .io.readers.images import open_images
from .io.readers.seeds import check_seeds, open_seeds
from .model import Model
from .pipeline.calibration import choose_device
from .pipeline.inputs import files_of, masked, masks_for, snapshots
from .pipeline.plan import Plan
from .pipeline.prepare import PreparedImage, Preprocessing
from .pipeline.sampling import MarkSampler
from .pipeline.solution import Solution
from .result import Result
from .results import Results
from .settings import Settings

if TYPE_CHECKING:  # the object stage is imported where it is used: the widget shows before Numba is
    from .pipeline.counted import Objects

MEMORY_BUDGET = 600 * 2**20
"""The bytes of features and opened files that a `Segmenter` keeps. It changes speed, never a result."""


class _Taught(NamedTuple):
    """The work on the latest marks, which serves any pins."""

    samplers: list[MarkSampler]
    marks: dict[MarkSampler, Marks]
    plan: Plan
    objects: Objects


class Segmenter:
    """Prepares an image once, so that `segment` costs only what new seeds change.

    Parameters
    ----------
    image : array, path, or list of them
        The marks on all the images of a list train together.
    **settings
        As in `jupyseg.segment`.
    """

    def __init__(self, image: ImageSource | ImageList | ImageCollection, **settings: Any) -> None:
        self.settings = Settings.of(**settings)
        self._many = isinstance(image, list | tuple | ImageCollection)
        self._open(image if isinstance(image, list | tuple | ImageCollection) else [image])
        self._device = choose_device(self.settings.device, self._pixels)
        self._prepare()

    def _open(self, images: ImageList | ImageCollection) -> None:
        if not isinstance(images, ImageCollection):
            images = open_images(snapshots(images), Cache(MEMORY_BUDGET), **self.settings.reading())
        self._images, self._cache = images, images.cache
        self._normalisation: tuple[int, Normalisation] | None = None
        """The image that it was fitted to, and the normalisation."""
        self._samplers: dict[int, MarkSampler] = {}
        self._masks = snapshots(masks_for(self.settings.mask, len(images)))
        self._inputs = {path for source in (*images.sources, *self._masks) for path in files_of(source)}
        """The files that no export may overwrite: the images, the masks, and the seeds so far."""

    def _pixels(self) -> int:
        """The size of the first image, at the working scale; a photo's if it cannot be read yet."""
        with suppress(ValueError, OSError):
            return prod(View.whole(self._images.image(0).extent, self.settings.scale).extent)
        return 512**2

    def _prepare(self) -> None:
        self._taught: _Taught | None = None
        if not self._many:
            try:
                self._normalise([0])
            except AmbiguousAxesError:
                return  # the seeds will settle them
            overview = self._sampler(0).prepared.overview
            self._device.run(lambda: overview.for_prior(self.settings.stages().prior))

    @property
    def device(self) -> str:
        """Where the work runs now: "cpu" or "cuda"."""
        return self._device.name

    @property
    def notice(self) -> str | None:
        """Why `device="auto"` has left the GPU, if it has."""
        return self._device.notice

    def image(self, index: int = 0) -> Image:
        """An image as it is read, with no data outside its mask."""
        self._images.layout(index)
        return self._loader(index)()

    def prepared(self, index: int = 0) -> PreparedImage:
        """An image's features and edges, for looking at."""
        if self._normalisation is None:
            self._normalise([index])
        return self._sampler(index).prepared

    def configure(self, **changes: Any) -> None:
        """Change settings, keeping what still holds. If one is refused, all stay as they were."""
        settings, before = Settings.of(**self.settings.keywords() | changes), dict(vars(self))
        old, self.settings = self.settings, settings
        try:
            if settings.device != old.device:
                self._device, self._samplers = choose_device(settings.device, self._pixels), {}
            if any(not np.array_equal(value, getattr(old, name)) for name, value in settings.reading().items()):
                self._open(self._images.sources)
            elif not all(map(np.array_equal, self._masks, masks_for(settings.mask, len(self._masks)))):
                self._open(self._images)
            elif settings.scale != old.scale or any(
                getattr(old.stages(), name) != getattr(settings.stages(), name) for name in ("features", "edges")
            ):
                self._samplers = {}
            self._prepare()
        except Exception:
            vars(self).update(before)
            raise
        if self._device is not before["_device"]:
            before["_device"].close()

    def close(self) -> None:
        """Free what was prepared. It is prepared again if needed."""
        self._cache.clear()
        self._taught = None
        self._device.close()

    @overload
    def segment(self, seeds: ImageList, pins: Any = ...) -> Results[Model]: ...

    @overload
    def segment(self, seeds: ImageSource, pins: Any = ...) -> Result[Model]: ...

    def segment(self, seeds: ImageSource | ImageList, pins: Any = None) -> Result[Model] | Results[Model]:
        """Give every pixel one of the classes marked in `seeds`.

        Parameters
        ----------
        seeds : array or path
            Whole numbers over the image's pixels, 0 where unmarked. A list of images takes a list of seeds, with
            None for an unmarked image.
        pins : array or path, or a list like the seeds, optional
            Corrections to the objects, as in `jupyseg.segment`. If only they have changed, the classes are not
            solved again.

        Returns
        -------
        Result, or a list of them for a list of images
            Those of a list are solved when they are first read.
        """
        listed = list(seeds) if self._many and isinstance(seeds, list | tuple) else [seeds] * (not self._many)
        if len(listed) != len(self._images):
            raise ValueError(f"{len(self._images)} images need a list of as many seeds; use None for no strokes.")
        with stage("marks"):
            marks = self._marks(listed)
        plan = Plan(marks, self.settings.stages(), self.settings.smoothness, self.settings.reach)
        declared = None if self.settings.classes is None else as_classes(self.settings.classes)
        check_values(plan.marked, declared)
        classes = declared or numbered_classes(plan.marked)
        pinned, counted = self._pins(pins), self.settings.counted(classes)
        if counted:
            return self._with_objects(plan, marks, pinned, classes, counted)
        if pinned:
            raise ValueError("Pins correct objects, but no class is counted. Name one in objects=.")

        def model() -> Model:
            return Model(classes, plan.predictor)

        if self._many:
            return Results(
                Result(partial(plan.solution, self._sampler(n)), classes, model) for n in range(len(self._images))
            )
        solution = plan.solution(self._sampler(0))
        return Result(lambda: solution, classes, model)

    def _with_objects(
        self,
        plan: Plan,
        marks: dict[MarkSampler, Marks],
        pins: dict[int, Marks],
        classes: tuple[LabelClass, ...],
        counted: tuple[int, ...],
    ) -> Result[Model] | Results[Model]:
        from .pipeline.counted import CountedSolution, Objects, Source, same_marks

        samplers, limits = [self._sampler(n) for n in range(len(self._images))], self.settings.limits()

        def solve(index: int) -> tuple[Solution, Source]:
            own = samplers[index].prepared
            return plan.solution(samplers[index]), Source(own.image, own.preprocessing.normalisation, own.device, own)

        taught = self._taught
        if not (taught and taught.marks.keys() == marks.keys() and taught.samplers == samplers) or not all(
            same_marks(own, taught.marks[sampler]) for sampler, own in marks.items()
        ):
            by_index = {index: marks[sampler] for index, sampler in enumerate(samplers) if sampler in marks}
            self._taught = taught = _Taught(samplers, marks, plan, Objects(solve, by_index, counted))
        counting = cache(partial(taught.objects.counting, pins, limits))

        def solution(index: int) -> Solution:
            learned, split = counting(), taught.objects.split(index)
            return CountedSolution(split, pins.get(index) or Marks.none(split.marks.extent), learned)

        def model() -> Model:
            return Model(classes, taught.plan.predictor, counting())

        named = tuple(entry for entry in classes if entry.value in counted)
        if self._many:
            return Results(Result(partial(solution, n), classes, model, named) for n in range(len(samplers)))
        solved = solution(0)
        return Result(lambda: solved, classes, model, named)

    def _pins(self, pins: Any) -> dict[int, Marks]:
        """Each image's pinned pixels, if it has any."""
        if pins is None:
            return {}
        from .objects.pins import check_numbering

        listed = list(pins) if self._many and isinstance(pins, list | tuple) else [pins] * (not self._many)
        if len(listed) != len(self._images):
            raise ValueError(f"{len(self._images)} images need a list of as many pins; use None for no pins.")
        found = {}
        for index, own in enumerate(listed):
            if own is not None:
                self._inputs.update(files_of(own))
                if pinned := Marks.of(check_numbering(open_seeds(own), self._images.layout(index).pixel_shape)):
                    found[index] = pinned
        return found

    def _marks(self, seeds: list[Any]) -> dict[MarkSampler, Marks]:
        """Each image's marks on pixels with data, if it has any."""
        marked = {}
        for index, own in enumerate(seeds):
            if own is not None:
                source, own, before = own, open_seeds(own), self._images.seeds_shape(index)
                layout = self._images.layout(index, np.shape(own))
                if own is not source:  # a file says more than its values, which the image may contradict
                    self._inputs.update(files_of(source))
                    own = open_seeds(
                        source, self._images.image(index), alone=sum(one is not None for one in seeds) == 1
                    )
                if layout.seeds_shape != before:  # the image may now read otherwise
                    self._samplers.pop(index, None)
                    if self._normalisation and self._normalisation[0] == index:
                        self._normalisation = None
                if marks := Marks.of(check_seeds(own, layout.pixel_shape)):
                    marked[index] = marks
        if not marked:
            raise NoMarksError("Nothing is marked yet: paint a stroke, or set some seeds to 1, 2, ... (0 is unmarked).")
        self._normalise(list(marked))
        usable = {}
        for index, marks in marked.items():
            sampler = self._sampler(index)
            if marks := sampler.with_data(marks):
                usable[sampler] = marks
        if not usable:
            raise NoMarksError("Every mark lies where the image has no data: mark some pixels that have.")
        return usable

    def _loader(self, index: int) -> Callable[[], Image]:
        """What gives an image as it reads now. A file is opened again if the cache has dropped it."""
        opened, mask = partial(self._images.opened, index, self._images.seeds_shape(index)), self._masks[index]
        kept, key, inputs = self._cache, object(), self._inputs

        def load() -> Image:
            image = opened()
            outside = image.mask if mask is None else kept.get(key, lambda: masked(image, mask).mask, _mask_bytes)
            return replace(image, mask=outside, files=(*image.files, *inputs))

        return load

    def _normalise(self, marked: list[int]) -> None:
        """Take the normalisation from the first marked image; a grey one gives way to one in colour."""
        first = max(marked, key=lambda index: self._images.layout(index).channels)
        if self._normalisation is None or self._normalisation[0] != first:
            with stage("normalise"):
                image = self.image(first)
                self._normalisation, self._samplers = (first, Normalisation.fit(image, data_window(image))), {}

    def _sampler(self, index: int) -> MarkSampler:
        if index not in self._samplers:
            assert self._normalisation
            (first, normalisation), stages, opened = self._normalisation, self.settings.stages(), self._loader(index)
            features = (
                self._fitted(stages.features)
                if index == first
                else self._sampler(first).prepared.preprocessing.features
            )
            preprocessing, scale = Preprocessing(normalisation, features, stages.edges), self.settings.scale

            def load() -> Image:
                return normalisation.conform(opened())

            self._samplers[index] = MarkSampler(
                PreparedImage(load, partial(_view, load, scale), preprocessing, self._cache, self._device)
            )
        return self._samplers[index]

    def _fitted(self, features: tuple[Feature, ...]) -> tuple[Feature, ...]:
        """Features with no fixed range take one from the image that gave the normalisation."""

        def sample(count: int, side: int) -> list[Patch]:
            assert self._normalisation
            image, normalisation = self.image(self._normalisation[0]), self._normalisation[1]
            view = _view(lambda: image, self.settings.scale)
            return [
                normalisation.patch(image, part, self._device.xp, view)
                for part in sample_windows(view.extent, count, side)
            ]

        return tuple(
            self._device.run(partial(own.fitted, sample)) if isinstance(own, FittedFeature) else own for own in features
        )


def _view(load: Callable[[], Image], scale: float) -> View:
    """The part of an image that has data, at the working scale."""
    return View(data_window(load())).scaled(scale)


def _mask_bytes(mask: Image) -> int:
    return prod(mask.extent)


@overload
def segment(image: ImageList, seeds: ImageList, *, pins: Any = ..., **settings: Any) -> Results[Model]: ...


@overload
def segment(image: ImageSource, seeds: ImageSource, *, pins: Any = ..., **settings: Any) -> Result[Model]: ...


def segment(
    image: ImageSource | ImageList, seeds: Any, *, pins: Any = None, **settings: Any
) -> Result[Model] | Results[Model]:
    """Give every pixel of `image` one of the classes marked in `seeds`.

    Parameters
    ----------
    image : array, path, or list of them
        (rows, cols[, channels]), or a stack of (slices, rows, cols[, channels]).
    seeds : array, path, or list of them
        Whole numbers over the image's pixels: 0 where unmarked, else a class's value. In a list, None stands for an
        image without marks.
    classes : list of str or {int: str}, optional
        Names for the values 1, 2, ..., or for each value.
    objects : list of str or int, optional
        The names or values of the classes that are counted. They are split into single objects: `Result.instances`.
    pins : array or path, or a list like the seeds, optional
        Corrections to the objects. Pixels with one number are one object, and pixels with different numbers are
        different objects; 0 says nothing, and -1 that there is no object.
    min_size, max_size : float, optional
        Objects with a smaller or larger area (or volume) are left out. It is in the image's units, as in the tables.
    exclude_border : bool, default False
        Leave out the objects that touch the edge of the image or of its data.
    smoothness : float, default 1
        Multiplies the method's own choice: 0 for none, larger is smoother.
    reach : {"auto", "near", "everywhere"}
        Whether a class stays near its marks, or is wherever the image looks like them.
    mask : array or path, optional
        True inside the region to segment. Outside it there is no data: label 0, and no part in any table.
        A list of images takes one mask for all, or a list.
    scale : float, default 1
        Below 1, the work is done on a copy that is so much smaller. Labels come back at full size.
    method : {"auto", "santner", "co3"} or Stages
    features, classifier, solver : optional
        Each replaces one stage of the method.
    backbone : "dinov2" or path, optional
        A pretrained network, as more evidence.
    channel_axis : int, optional
    color : {"rgb", "gray", "channels"}, optional
    spacing : float or tuple of float, optional
        How to read the image, where it does not say: its axis of channels, what they are, and a pixel's size.
    device : {"auto", "cpu", "cuda"}

    Returns
    -------
    Result, or a list of them for a list of images

    Raises
    ------
    ValueError
        If nothing is marked, or the seeds do not fit the image.
    """
    if isinstance(image, list | tuple):
        return Segmenter(image, **settings).segment(list(seeds) if isinstance(seeds, list | tuple) else [], pins)
    segmenter = Segmenter([image], **settings)
    (result,) = segmenter.segment([seeds], [pins])
    if not result.image.lazy:
        _ = result.labels  # now, so that a result holds no features
        segmenter.close()
    return result


def warm_up(device: str = "cpu") -> None:
    """Compile the default pipeline's inner loops, or load them from the cache."""
    seeds = np.zeros((48, 48), np.uint8)
    seeds[0], seeds[-1] = 1, 2
    segment(np.arange(48.0 * 48).reshape(48, 48), seeds, device=device)

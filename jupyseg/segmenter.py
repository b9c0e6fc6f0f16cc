"""From images, settings and seeds to results."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cache, partial
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from .backend.device import Device
from .core.cache import Cache, cached_property
from .core.classes import LabelClass, check_values, matched_values, numbered_classes
from .core.marks import Marks, NoMarksError
from .core.timing import stage
from .image import Image
from .image.axes import AmbiguousAxesError, Shape
from .image.collection import ImageCollection, ImageList, ImageSource
from .image.view import View
from .io.readers.annotations import is_outlines
from .io.readers.annotations.drawing import drawn_lists
from .io.readers.annotations.matching import declared_classes
from .io.readers.annotations.shapes import Annotations
from .io.readers.folders import image_names, listed_images, matching_files
from .io.readers.guesses import background_of, named
from .io.readers.images import open_images
from .io.readers.pairing import matched_seeds
from .io.readers.seeds import check_seeds, open_seeds, refuse_mask
from .model import Model
from .objects.limits import Limits
from .pipeline.calibration import choose_device
from .pipeline.examples import Example
from .pipeline.frames import by_frame
from .pipeline.given import RenumberedSolution
from .pipeline.guesses import StoredGuesses, cached_solutions
from .pipeline.guided import Guided
from .pipeline.inputs import files_of, masked, masks_for, snapshots
from .pipeline.plan import Labels, Plan
from .pipeline.prepare import PreparedImage
from .pipeline.relearning import Relearning
from .pipeline.sampling import MarkSampler
from .pipeline.selected import SelectedSolution, only_objects, selections
from .pipeline.series import Series
from .pipeline.slicewise import SlicewisePlan
from .pipeline.solution import Solution
from .result import Result
from .results import Results
from .settings import Settings

if TYPE_CHECKING:  # the object stage is imported where it is used: the widget shows before Numba is
    from .pipeline.counted import Objects
    from .pipeline.selection import Selector

MEMORY_BUDGET = 600 * 2**20
"""The bytes of features and opened files that a `Segmenter` keeps. It changes speed, never a result."""

Done = Mapping[int, ArrayLike | Labels] | None


Classes = tuple[LabelClass, ...]


class _Given(NamedTuple):
    """What one call was given, by each image's place in the list."""

    marks: dict[int, Marks]
    pins: dict[int, Marks]
    done: dict[int, Labels]
    classes: Classes
    counted: tuple[int, ...]


class _Route(NamedTuple):
    """A way to the results. Nothing is computed until one of these is called."""

    solve: Callable[[int], Solution]
    model: Callable[[], Model]
    examples: Callable[[], list[Example]]


class _Taught(NamedTuple):
    """The work on the latest marks, which serves any pins."""

    samplers: list[MarkSampler]
    marks: dict[MarkSampler, Marks]
    done: dict[int, Any]
    plan: Plan

    def is_like(self, other: _Taught) -> bool:
        from .pipeline.counted import same_marks

        return (
            (self.samplers, self.marks.keys(), self.done.keys())
            == (other.samplers, other.marks.keys(), other.done.keys())
            and all(same_marks(own, other.marks[sampler]) for sampler, own in self.marks.items())
            # An array may have been changed in place.
            and all(callable(own) and own == other.done[index] for index, own in self.done.items())
        )


class Segmenter:
    """Prepares an image once, so that `segment` costs only what new seeds change.

    Parameters
    ----------
    image : array, path, list of them, folder or pattern
        The marks on all the images of a list train together.
    **settings
        As in `jupyseg.segment`.
    """

    def __init__(self, image: ImageSource | ImageList | ImageCollection, **settings: Any) -> None:
        self.settings = Settings.of(**settings)
        image = listed_images(image) or image
        self._many = isinstance(image, list | tuple | ImageCollection)
        self._timed: Image | None = None
        """An image with both time and depth, whose time points are the list."""
        self._read(image if isinstance(image, ImageCollection) else snapshots(_listed(image)))
        self._device = choose_device(self.settings.device, self._pixels)
        self._prepare()

    def _read(self, sources: ImageList | ImageCollection, seeds: Any = None) -> None:
        """Open the images as the settings say. Four-dimensional `seeds`, or such a guess, may settle the axes."""
        given = isinstance(sources, ImageCollection)
        self._sources = sources.sources if isinstance(sources, ImageCollection) else sources
        images = sources if given else open_images(self._sources, Cache(MEMORY_BUDGET), **self.settings.reading())
        assert isinstance(images, ImageCollection)
        if not self._many:
            shape, self._timed = getattr(self.settings.initial if seeds is None else seeds, "shape", ()), None
            with suppress(AmbiguousAxesError):
                if len(images.layout(0, shape if _is_timed(shape, self._sources[0], seeds) else None).pixel_shape) == 4:
                    self._timed = whole = images.image(0)
                    images = open_images([whole.at(time) for time in range(whole.time_points)], Cache(MEMORY_BUDGET))
        self._open(images)

    def _masks_for(self, mask: Any) -> list[Any]:
        return by_frame(mask, self._timed, flat=True) if self._timed else masks_for(mask, len(self._images))

    def _open(self, images: ImageCollection) -> None:
        self._images, self._cache = images, images.cache
        self._series: Series | None = None
        self._selectors: dict[tuple[int, Shape | None], Selector] = {}
        self._masks = snapshots(self._masks_for(self.settings.mask))
        self._inputs = {path for source in (*images.sources, *self._masks) for path in files_of(source)}
        """The files that no export may overwrite: the images, the masks, the guesses and the seeds so far."""
        self._open_guesses()

    def _open_guesses(self) -> None:
        initial, self._guesses = self.settings.initial, None
        if initial is not None and not isinstance(initial, Model):
            self._guesses = StoredGuesses(self._each(initial), self._images, self.image)
            self._inputs.update(self._guesses.files)

    def _pixels(self) -> int:
        """The size of the first image, at the working scale; a photo's if it cannot be read yet."""
        with suppress(ValueError, OSError):
            return prod(View.whole(self._images.image(0).extent, self.settings.scale).extent)
        return 512**2

    def _prepare(self) -> None:
        self._taught: tuple[_Taught, Objects] | None = None
        self._guided: Guided | None = None
        _ = self.classes  # which checks any guesses
        if not (self._many or self._timed):
            self._warm()

    def _warm(self) -> None:
        try:
            own = self._series_for([0]).sampler(0).prepared
        except AmbiguousAxesError:
            return  # the seeds will settle them
        if self.settings.initial is None:
            self._device.run(lambda: own.overview.for_prior(self.settings.stages().prior))
        elif not own.tiled:
            self._device.run(lambda: own.tile(own.whole))

    @property
    def device(self) -> str:
        """Where the work runs now: "cpu" or "cuda"."""
        return self._device.name

    @property
    def notice(self) -> str | None:
        """Why `device="auto"` has left the GPU, if it has."""
        return self._device.notice

    @property
    def classes(self) -> Classes | None:
        """The classes that the settings declare, or else those of the initial guess. Seeds may add to the latter."""
        settings = self.settings
        declared = declared_classes(settings.classes, (), None)
        if isinstance(settings.initial, Model):
            matched_values(settings.initial.classes, declared := declared or settings.initial.classes)
        return self._guesses.legend(declared, settings.counted()).classes if self._guesses else declared

    def image(self, index: int = 0) -> Image:
        """An image as it is read, with no data outside its mask."""
        self._images.layout(index)
        return self._loader(index)()

    def prepared(self, index: int = 0) -> PreparedImage:
        """An image's features and edges, for looking at."""
        return (self._series or self._series_for([index])).sampler(index).prepared

    def select(
        self,
        points: Any = (),
        outside: Any = (),
        box: Any = None,
        *,
        index: int = 0,
        window: Any = None,
        grow: bool = True,
    ) -> np.ndarray:
        """Find one object from clicks or a box. It needs no seeds.

        Parameters
        ----------
        points, outside : list of (row, col), or of (slice, row, col) in a stack
            Pixels that belong to the object, and pixels that do not.
        box : (top, left, bottom, right), or (slice, top, left, bottom, right) in a stack, optional
            Around the object.
        index : int
            Which image of a list.
        window : (top, left, bottom, right), optional
            The part of a large image to look at, as the zoom does in the widget.
        grow : bool
            Whether the object is followed through the slices that have no clicks.

        Returns
        -------
        ndarray of bool, in the shape of the seeds
            To keep the object, write its class into the seeds there, and a new number into the pins.
        """
        found = self.selector(index).select(points, outside, box, window=window, grow=grow)
        return found.whole(self.image(index).pixel_shape)

    def selector(self, index: int = 0) -> Selector:
        """What `select` works with. It answers with the object's window alone, and can prepare ahead."""
        from .pipeline.selection import Selector

        key = index, self._images.layout(index).seeds_shape
        if key not in self._selectors:
            self._selectors.setdefault(key, Selector(self._loader(index), self._cache, *self._selecting))
        return self._selectors[key]

    @property
    def _selecting(self) -> tuple[Any, Device]:
        return self.settings.backbone, self._device

    def configure(self, **changes: Any) -> None:
        """Change settings, keeping what still holds. If one is refused, all stay as they were."""
        settings, before = Settings.of(**self.settings.keywords() | changes), dict(vars(self))
        old, self.settings = self.settings, settings
        try:
            if settings.device != old.device:
                self._device, self._series = choose_device(settings.device, self._pixels), None
            if any(not np.array_equal(value, getattr(old, name)) for name, value in settings.reading().items()):
                self._read(self._sources)
            elif not all(map(np.array_equal, self._masks, self._masks_for(settings.mask))):
                self._open(self._images)
            elif (settings.scale, settings.adapt) != (old.scale, old.adapt) or any(
                getattr(old.stages(), name) != getattr(settings.stages(), name) for name in ("features", "edges")
            ):
                self._series = None
            if settings.initial is not old.initial or isinstance(changes.get("initial"), np.ndarray):
                self._open_guesses()  # an array may have been changed in place
            if self._selecting != (old.backbone, before["_device"]):
                self._selectors = {}
            self._prepare()
        except Exception:
            vars(self).update(before)
            raise
        if self._device is not before["_device"]:
            before["_device"].close()

    def close(self) -> None:
        """Free what was prepared. It is prepared again if needed."""
        self._cache.clear()
        self._taught = self._guided = None
        self._device.close()

    @overload
    def segment(self, seeds: ImageList | Mapping[Any, Any], pins: Any = ..., done: Done = ...) -> Results[Model]: ...

    @overload
    def segment(self, seeds: ImageSource | None = ..., pins: Any = ...) -> Result[Model]: ...

    def segment(self, seeds: Any = None, pins: Any = None, done: Done = None) -> Result[Model] | Results[Model]:
        """Give every pixel one of the classes marked in `seeds`.

        Parameters
        ----------
        seeds : array or path
            Whole numbers over the image's pixels, 0 where unmarked. Several images take a list with None for an
            unmarked one, a mapping from names to seeds, or a folder of seeds. With `initial`, there need be none.
        pins : array or path, or a list like the seeds, optional
            Corrections to the objects, as in `jupyseg.segment`. If only they have changed, the classes are not
            solved again.
        done : mapping, optional
            For the places of some images in the list, their finished labels, which the model then learns from too.
            Each is an array, or a function from a `Window` to the (slices, rows, cols) labels in it.

        Returns
        -------
        Result, or Results for several images
            Those are solved when they are first read.
        """
        if not (self._many or self._timed or seeds is None):
            timed = seeds if hasattr(seeds, "shape") or is_outlines(seeds) else open_seeds(seeds)
            if len(getattr(timed, "shape", ())) == 4:
                self._read(self._sources, timed)
        settings, given = self.settings, self._given(seeds, pins, done or {})
        values = [entry.value for entry in given.classes]
        if settings.initial is not None:
            route = self._from_guesses(given)
        elif set(values) > set(given.counted) > set() and only_objects(given.marks, given.pins, given.counted):
            route = self._from_selections(given)
        else:
            route = self._from_marks(given, dict(done or {}))
        counted = tuple(entry for entry in given.classes if entry.value in given.counted)
        result = partial(Result, classes=given.classes, model=route.model, counted=counted, examples=route.examples)
        if self._many or self._timed:
            results = [result(partial(route.solve, index)) for index in range(len(self._images))]
            if self._timed:
                return Result.of_frames(replace(self._timed, files=(*self._timed.files, *self._inputs)), results)
            return Results(results, self._names, settings.keywords())
        solution = route.solve(0)
        return result(lambda: solution)

    def _given(self, seeds: Any, pins: Any, done: Mapping[int, Any]) -> _Given:
        settings, guided = self.settings, self.settings.initial is not None
        with stage("marks"):
            seeds, pins = self._each(seeds), self._each(pins)
            declared = self.classes if guided else declared_classes(settings.classes, seeds, settings.objects)
            self._inputs.update(own.path for own in (*seeds, *pins) if isinstance(own, Annotations))
            counted = settings.counted(None if guided and settings.classes is None else declared)
            seeds, pins = drawn_lists(seeds, pins, self.image, declared, counted, guided)
            marks, pinned = self._marks(seeds, declared, guided or bool(counted)), self._pins(pins)
        marked = set(np.flatnonzero(sum(own.counts() for own in marks.values())).tolist())
        check_values(marked, None if guided and settings.classes is None else declared)
        if guided and declared:
            added = (marked | set(counted)) - {entry.value for entry in declared}
            declared = tuple(sorted(declared + numbered_classes(added))) if added else declared
        elif (
            not declared and marked <= set(counted) and any(selections(marks[n], pinned.get(n), counted) for n in marks)
        ):
            declared = named({*counted, rest := background_of(None, counted) or 0}, rest)
        classes = declared or numbered_classes(marked)
        if not (counted := counted if guided else settings.counted(classes)) and pinned:
            raise ValueError("Pins correct objects, but no class is counted. Name one in objects=.")
        return _Given(marks, pinned, {n: self._reader(n, own) for n, own in sorted(done.items())}, classes, counted)

    def _from_marks(self, given: _Given, done: dict[int, Any]) -> _Route:
        settings, series = self.settings, self._series
        assert series
        samplers = [series.sampler(index) for index in range(len(self._images))]
        marks = {samplers[index]: own for index, own in given.marks.items()}
        finished = {samplers[index]: own for index, own in given.done.items()}
        plan: Plan = SlicewisePlan(marks, settings.stages(), settings.smoothness, settings.reach, finished)
        objects = None
        if given.counted:
            plan, objects = self._objects(_Taught(samplers, marks, done, plan), given.counted)
        counting = cache(lambda: objects.counting(given.pins, settings.limits()) if objects else None)

        def solve(index: int) -> Solution:
            return _counted(objects, given.pins, counting, index) if objects else plan.solution(samplers[index])

        model = cache(lambda: Model(given.classes, series.for_other_images(plan.predictor), counting()))
        return _Route(solve, model, plan.examples)

    def _from_selections(self, given: _Given) -> _Route:
        limits, series, loaders = self.settings.limits(), self._series, self._loaders()
        assert series
        values = [background_of(given.classes, given.counted) or 0, *(entry.value for entry in given.classes)]

        def solve(index: int, limits: Limits = limits) -> Solution:
            nothing = Marks.none((image := loaders(index)).extent)
            pins = series.sampler(index).with_data(given.pins[index]) if index in given.pins else nothing
            return SelectedSolution(image, given.marks.get(index, nothing), pins, values, given.counted, limits)

        return _Route(solve, *self._relearned(given, series, partial(solve, limits=Limits()), (), limits))

    def _from_guesses(self, given: _Given) -> _Route:
        settings, (marks, pins, done, classes, counted) = self.settings, given
        initial, device, loaders = settings.initial, self._device, self._loaders()
        limits = settings.limits()
        if isinstance(initial, Model) and initial.counting and limits == Limits():
            limits = initial.counting.limits
        indices = self._guesses.indices if self._guesses else range(len(self._images))
        series = self._series_for([*indices[:1], *marks])
        if not self._guided or self._guided.series is not series:
            self._guided = Guided(self._guess_for(counted, limits), indices, series, counted, limits)
        guided = self._guided
        rest = background_of(classes, counted)
        others = tuple(sorted((c.value for c in classes if c.value not in counted), key=lambda value: value != rest))

        def pixels(index: int) -> Solution:
            return guided.pixels(index, guided.guess(index), marks.get(index), pins.get(index))  # type: ignore[arg-type]

        def solve(index: int) -> Solution:
            guess = guided.guess(index) or model().solution(loaders(index), device, settings.adapt)
            return guided.solution(index, guess, marks.get(index), pins.get(index), others)

        guessed = given._replace(marks={index: own for index, own in marks.items() if index in indices})
        model, examples = self._relearned(guessed, series, pixels, indices, limits)
        if isinstance(initial, Model) and not (marks or done) and settings.limits() == Limits():
            own = [[entry.value for entry in part] for part in (initial.classes, initial.counted)]
            if own == [list(matched_values(initial.classes, classes).values()), list(counted)]:
                model = partial(_same, initial if classes == initial.classes else replace(initial, classes=classes))
        return _Route(solve, model, examples)

    def _guess_for(self, counted: tuple[int, ...], limits: Limits) -> Callable[[int], Solution | None]:
        settings, device, loaders = self.settings, self._device, self._loaders()
        if guesses := self._guesses:
            legend = guesses.legend(declared_classes(settings.classes, (), None), counted)
            return lambda index: guesses.solution(index, legend)
        values = matched_values(settings.initial.classes, self.classes or ())
        same = tuple(sorted(values[entry.value] for entry in settings.initial.counted)) == counted != ()
        model = replace(settings.initial, counting=replace(settings.initial.counting, limits=limits) if same else None)

        def solve(index: int) -> Solution:
            solution = model.solution(loaders(index), device, settings.adapt)
            return solution if [*values] == [*values.values()] else RenumberedSolution(solution, values)

        return cached_solutions(self._images, solve)

    def _relearned(
        self,
        given: _Given,
        series: Series,
        pixels: Callable[[int], Solution],
        others: Sequence[int],
        limits: Limits,
    ) -> tuple[Callable[[], Model], Callable[[], list[Example]]]:
        """The model and the examples that finished results give."""
        settings, values = self.settings, [entry.value for entry in given.classes]
        learning = Relearning(series, pixels, given.marks, given.done, others, values, settings.stages())

        def model() -> Model:
            counting = learning.counting(given.counted, limits) if given.counted else None
            return Model(given.classes, learning.predictor(settings.smoothness), counting)

        return cache(model), learning.examples

    def _objects(self, taught: _Taught, counted: tuple[int, ...]) -> tuple[Plan, Objects]:
        """The plan and the objects for these marks: those of the last call, if only the pins have changed."""
        from .pipeline.counted import Objects, Source

        def solve(index: int) -> tuple[Solution, Source]:
            own = taught.samplers[index].prepared
            source = Source(own.image, own.preprocessing.normalisation, own.device, own)
            return taught.plan.solution(taught.samplers[index]), source

        if not (self._taught and self._taught[0].is_like(taught)):
            marks = {n: taught.marks[sampler] for n, sampler in enumerate(taught.samplers) if sampler in taught.marks}
            self._taught = taught, Objects(solve, marks, counted)
        return self._taught[0].plan, self._taught[1]

    def _each(self, seeds: Any) -> list[Any]:
        """Seeds or pins, as one entry for each image."""
        if seeds is None:
            return [None] * len(self._images)
        if self._timed:
            self._inputs.update(files_of(seeds))
            return by_frame(seeds, self._timed)
        return matched_seeds(seeds if self._many else [seeds], self._images.sources)

    def _reader(self, index: int, labels: ArrayLike | Labels) -> Labels:
        if callable(labels):
            return labels
        checked = check_seeds(labels, self._images.layout(index).pixel_shape)
        return lambda window: checked.reshape(-1, *checked.shape[-2:])[window.slices]

    @cached_property
    def _names(self) -> list[str]:
        return image_names(self._images.sources)

    def _pins(self, pins: list[Any]) -> dict[int, Marks]:
        """Each image's pinned pixels, if it has any."""
        if all(own is None for own in pins):
            return {}
        from .objects.pins import check_numbering

        found = {}
        for index, own in enumerate(pins):
            if own is not None:
                self._inputs.update(files_of(own))
                if pinned := Marks.of(check_numbering(open_seeds(own), self._images.layout(index).pixel_shape)):
                    found[index] = _by_slice(pinned) if self._images.image(index).is_time else pinned
        return found

    def _marks(self, seeds: list[Any], declared: Classes | None, partial_marks: bool) -> dict[int, Marks]:
        """Each image's marks on pixels with data, if it has any. `partial_marks` may be of one class."""
        marked, guided = {}, self.settings.initial is not None
        alone = sum(one is not None for one in seeds) == 1 and not partial_marks
        for index, own in enumerate(seeds):
            if own is not None:
                source, own, before = own, open_seeds(own), self._images.seeds_shape(index)
                layout = self._images.layout(index, np.shape(own))
                if own is not source:  # a file says more than its values, which the image may contradict
                    self._inputs.update(files_of(source))
                    own = open_seeds(source, self._images.image(index), alone=alone)
                if layout.seeds_shape != before:  # the image may now read otherwise
                    self._forget(index)
                if marks := Marks.of(check_seeds(own, layout.pixel_shape)):
                    marked[index] = marks
                    if alone and 255 not in (entry.value for entry in declared or ()):
                        refuse_mask(marks.values.astype(getattr(own, "dtype", np.uint8)), "The seeds' array", False)
        if not marked and guided:
            return {}
        if not marked:
            raise NoMarksError("Nothing is marked yet: paint a stroke, or set some seeds to 1, 2, ... (0 is unmarked).")
        first = (self._guesses.indices if self._guesses else [0])[:guided]  # so that no stroke changes the reference
        series = self._series_for([*first, *marked])
        usable = {index: own for index, marks in marked.items() if (own := series.sampler(index).with_data(marks))}
        if not (usable or guided):
            raise NoMarksError("Every mark lies where the image has no data: mark some pixels that have.")
        return usable

    def _series_for(self, marked: list[int]) -> Series:
        """The first marked image is the reference; a grey one gives way to one in colour."""
        first, settings = max(marked, key=lambda index: self._images.layout(index).channels), self.settings
        if self._series is None or self._series.first != first:
            choices = settings.stages(), settings.scale, settings.adapt
            self._series = Series(self._loader, first, *choices, self._cache, self._device)
        return self._series

    def _forget(self, index: int) -> None:
        if self._series and self._series.first == index:
            self._series = None
        elif self._series:
            self._series.forget(index)

    def _loaders(self) -> Callable[[int], Image]:
        """What gives any image as it reads now, whatever is configured later."""
        return copy(self).image

    def _loader(self, index: int) -> Callable[[], Image]:
        """What gives an image as it reads now. A file is opened again if the cache has dropped it."""
        opened, mask = partial(self._images.opened, index, self._images.seeds_shape(index)), self._masks[index]
        kept, key, inputs = self._cache, object(), self._inputs

        def load() -> Image:
            if (image := opened()).time is None:
                raise ValueError(
                    f"{image!r} has both time and depth, so it cannot be one of a list. Segment it alone, and use "
                    "its model for the others."
                )
            outside = image.mask if mask is None else kept.get(key, lambda: masked(image, mask).mask, _mask_bytes)
            return replace(image, mask=outside, files=(*image.files, *inputs))

        return load


class _Once(Segmenter):
    """For one call, which prepares only what it turns out to need."""

    def _warm(self) -> None:
        pass


def _counted(objects: Objects, pins: dict[int, Marks], counting: Callable[[], Any], index: int) -> Solution:
    from .pipeline.counted import CountedSolution

    learned, split = counting(), objects.split(index)
    return CountedSolution(split, pins.get(index) or Marks.none(split.marks.extent), learned)


def _listed(image: Any) -> ImageList:
    return image if isinstance(image, list | tuple) else [image]


def _is_timed(shape: Shape, source: Any, seeds: Any) -> bool:
    """Whether `shape` is that of seeds, or of guessed labels, over both time and depth."""
    return len(shape) == 4 and (seeds is not None or tuple(shape) == tuple(getattr(source, "shape", ())))


def _by_slice(pins: Marks) -> Marks:
    """Pins with numbers of their own in each frame, since an object belongs to one."""
    keys = pins.values.astype(np.int64) * pins.extent[0] + pins.coordinates()[0]
    keys = keys if keys.max() < 2**31 else np.unique(keys, return_inverse=True)[1] + 1
    return Marks(pins.extent, pins.positions, np.where(pins.values > 0, keys, pins.values).astype(np.int32))


def _same(model: Model) -> Model:
    return model


def _mask_bytes(mask: Image) -> int:
    return prod(mask.extent)


@overload
def segment(image: ImageList, seeds: ImageList | None = ..., *, pins: Any = ..., **settings: Any) -> Results[Model]: ...


@overload
def segment(
    image: ImageSource, seeds: ImageSource | None = ..., *, pins: Any = ..., **settings: Any
) -> Result[Model]: ...


def segment(
    image: ImageSource | ImageList, seeds: Any = None, *, pins: Any = None, **settings: Any
) -> Result[Model] | Results[Model]:
    """Give every pixel of `image` one of the classes marked in `seeds`.

    Parameters
    ----------
    image : array, path, list of them, folder or pattern
        (rows, cols[, channels]), or a stack of ([time points, ]slices, rows, cols[, channels]).
    seeds : array or path
        Whole numbers over the image's pixels: 0 where unmarked, else a class's value. Several images take a list
        with None for an unmarked one, a mapping from names to seeds, or a folder of seeds.
        Another tool's outlines, such as a shapefile, do too: see `read_annotations`.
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
    initial : array, path or Model, optional
        A first guess: labels, a binary mask, probabilities with a plane for each class, or a model. The result begins
        as that, needs no seeds, and each stroke corrects it around itself. Several images take one model, or guesses
        in any form that their seeds can have.
    scale : float, default 1
        Below 1, the work is done on a copy that is so much smaller. Labels come back at full size.
    adapt : bool, default True
        Match the light, exposure and stain of other images to the first marked one's, here and in the model.
    method : {"auto", "santner", "co3"} or Stages
    features, classifier, solver : optional
        Each replaces one stage of the method.
    backbone : {"dinov2", "sam"} or path, optional
        A pretrained network, as more evidence. SAM also serves `Segmenter.select`.
    channel_axis : int, optional
    color : {"rgb", "gray", "channels"}, optional
    spacing : float or tuple of float, optional
        How to read the image, where it does not say: its axis of channels, what they are, and a pixel's size.
    time_axis : int, optional
    interval : float, optional
        Likewise, its axis of time, and the seconds from one frame to the next.
    device : {"auto", "cpu", "cuda"}

    Returns
    -------
    Result, or Results for several images

    Raises
    ------
    ValueError
        If nothing is marked, or the seeds do not fit the image.
    """
    beside = [file for own in (seeds, pins, settings.get("initial")) for file in matching_files(own) or ()]
    image = listed_images(image, without=beside) or image
    many = isinstance(image, list | tuple)
    if seeds is not None:
        # Outlines name their own classes, which `objects` may refer to.
        seeds = matched_seeds(seeds, image) if isinstance(image, list | tuple) else matched_seeds([seeds], [image])
        if settings.get("initial") is None:
            settings["classes"] = declared_classes(settings.get("classes"), seeds, settings.get("objects"))
    if many:
        return Segmenter(image, **settings).segment(seeds, pins)
    segmenter = _Once(image, **settings)
    result = segmenter.segment(seeds and seeds[0], pins)
    if not result.image.lazy and result.image.time is not None:
        _ = result.labels  # now, so that a result holds no features
        segmenter.close()
    return result


def warm_up(device: str = "cpu") -> None:
    """Compile the default pipeline's inner loops, or load them from the cache."""
    seeds = np.zeros((48, 48), np.uint8)
    seeds[0], seeds[-1] = 1, 2
    segment(np.arange(48.0 * 48).reshape(48, 48), seeds, device=device)


def guessed_classes(image: ImageSource | ImageList | ImageCollection, **settings: Any) -> Classes | None:
    """`Segmenter.classes`, without preparing an image."""
    return _Once(image, **settings | {"device": "cpu"}).classes

"""From images, settings and seeds to results."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from math import prod
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike

from .core.background import background_of
from .core.cache import Cache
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
from .io.readers.folders import listed_images, matching_files
from .io.readers.guesses import named
from .io.readers.images import open_images
from .io.readers.pairing import matched_seeds
from .io.readers.seeds import open_seeds
from .model import Model
from .objects.limits import Limits
from .pipeline.calibration import choose_device
from .pipeline.given import RenumberedSolution
from .pipeline.guesses import StoredGuesses, cached_solutions
from .pipeline.guided import Guided
from .pipeline.inputs import snapshots
from .pipeline.plan import Labels
from .pipeline.prepare import PreparedImage
from .pipeline.routes import FromMarks, Job, Route, from_guesses, from_selections
from .pipeline.selected import only_objects, selections
from .pipeline.series import Series
from .pipeline.solution import Solution
from .pipeline.workspace import Workspace
from .result import Result
from .results import Results
from .settings import Settings

if TYPE_CHECKING:  # it is imported where it is used: the widget shows before Numba is
    from .pipeline.selection import Selector

MEMORY_BUDGET = 600 * 2**20
"""The bytes of features and opened files that a `Segmenter` keeps. It changes speed, never a result."""

Done = Mapping[int, ArrayLike | Labels] | None
Classes = tuple[LabelClass, ...]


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
        if isinstance(image, ImageCollection):
            self._sources = image.sources
        else:
            self._sources = snapshots(image if isinstance(image, list | tuple) else [image])
        self._read(image if isinstance(image, ImageCollection) else None)
        self._device = choose_device(self.settings.device, self._pixels)
        self._prepare()

    def _read(self, images: ImageCollection | None = None, seeds_shape: Shape | None = None) -> None:
        """Open the images as the settings say. Seeds or a guess over time and depth may settle a single one's axes."""
        images, timed = images or open_images(self._sources, Cache(MEMORY_BUDGET), **self.settings.reading()), None
        if len(shape := getattr(self.settings.initial, "shape", ())) == 4 == getattr(self._sources[0], "ndim", 0):
            seeds_shape = shape if shape == self._sources[0].shape else seeds_shape
        with suppress(AmbiguousAxesError):  # the seeds will settle them
            if not self._many and len(images.layout(0, seeds_shape).pixel_shape) == 4:
                timed = images.image(0)
                images = open_images([timed.at(time) for time in range(timed.time_points)], Cache(MEMORY_BUDGET))
        self._open(images, timed)

    def _open(self, images: ImageCollection, timed: Image | None) -> None:
        self._space = Workspace(images, self._many, timed, self.settings.mask)
        self._series: Series | None = None
        self._selectors: dict[tuple[int, Shape | None], Selector] = {}
        self._open_guesses()

    def _open_guesses(self) -> None:
        initial, space, self._guesses = self.settings.initial, self._space, None
        if initial is not None and not isinstance(initial, Model):
            self._guesses = StoredGuesses(space.each(initial), space.images, space.image)
            space.files.update(self._guesses.files)

    def _pixels(self) -> int:
        """The size of the first image, at the working scale; a photo's if it cannot be read yet."""
        with suppress(ValueError, OSError):
            return prod(View.whole(self._space.images.image(0).extent, self.settings.scale).extent)
        return 512**2

    def _prepare(self) -> None:
        self._from_marks = FromMarks()
        self._guided: Guided | None = None
        _ = self.classes  # which checks any guesses
        if len(self._space) == 1 and not self._many:
            self._warm()

    def _warm(self) -> None:
        try:
            own = self._series_for([0]).sampler(0).prepared
        except AmbiguousAxesError:
            return  # the seeds will settle them
        if own.tiled and own.image.lazy and own.image.is_stack:
            return  # its overview would read all of it, and a field needs none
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
        return self._space.image(index)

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
            Pixels that belong to the object, and pixels that do not, each in the order of the clicks.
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

        space = self._space
        if (key := (index, space.images.layout(index).seeds_shape)) not in self._selectors:
            made = Selector(space.loader(index), space.images.cache, self.settings.backbone, self._device)
            self._selectors.setdefault(key, made)
        return self._selectors[key]

    def configure(self, **changes: Any) -> None:
        """Change settings, keeping what still holds. If one is refused, all stay as they were."""
        settings, before = Settings.of(**self.settings.keywords() | changes), dict(vars(self))
        old, self.settings = self.settings, settings
        try:
            if settings.device != old.device:
                self._device, self._series = choose_device(settings.device, self._pixels), None
            if (settings.device, settings.backbone) != (old.device, old.backbone):
                self._selectors = {}
            if any(not np.array_equal(value, getattr(old, name)) for name, value in settings.reading().items()):
                self._read()
            elif not self._space.has_mask(settings.mask):
                self._open(self._space.images, self._space.timed)
            elif settings.initial is not old.initial or isinstance(changes.get("initial"), np.ndarray):
                self._open_guesses()  # an array may have been changed in place
            if (settings.scale, settings.adapt) != (old.scale, old.adapt) or any(
                getattr(old.stages(), name) != getattr(settings.stages(), name) for name in ("features", "edges")
            ):
                self._series = None
            self._prepare()
        except Exception:
            vars(self).update(before)
            raise
        if self._device is not before["_device"]:
            before["_device"].close()

    def close(self) -> None:
        """Free what was prepared. It is prepared again if needed."""
        self._space.images.cache.clear()
        self._from_marks, self._guided = FromMarks(), None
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
        with stage("marks"):
            job = self._job(seeds, pins, done or {})
        space, settings, device = self._space, self.settings, self._device
        model = cache(lambda: _unchanged(settings, job) or Model(job.classes, *route.taught()))
        if settings.initial is not None:
            route: Route = from_guesses(
                job, self._guide(job), lambda index: model().solution(space.image(index), device, settings.adapt)
            )
        elif 0 < len(job.counted) < len(job.classes) and only_objects(job.marks, job.pins, job.counted):
            route = from_selections(job, space.image)
        else:
            route = self._from_marks.route(job, done or {})
        counted = tuple(entry for entry in job.classes if entry.value in job.counted)
        result = partial(Result, classes=job.classes, model=model, counted=counted, examples=route.examples)
        results = [result(partial(route.solve, index)) for index in range(len(space))]
        if space.timed:
            return Result.of_frames(replace(space.timed, files=(*space.timed.files, *space.files)), results)
        if self._many:
            return Results(results, space.names, settings.keywords())
        solution = route.solve(0)
        return result(lambda: solution)

    def _job(self, seeds: Any, pins: Any, done: Mapping[int, Any]) -> Job:
        single = not (self._many or self._space.timed or is_outlines(seeds))
        if single and len(shape := getattr(seeds if hasattr(seeds, "shape") else open_seeds(seeds), "shape", ())) == 4:
            self._read(seeds_shape=tuple(shape))
        settings, space, guided = self.settings, self._space, self.settings.initial is not None
        seeds, pins = space.each(seeds), space.each(pins)
        space.files.update(own.path for own in (*seeds, *pins) if isinstance(own, Annotations))
        declared = self.classes if guided else declared_classes(settings.classes, seeds, settings.objects)
        open_ended = guided and settings.classes is None  # the seeds may add to a guess's classes
        counted = settings.counted(None if open_ended else declared)
        seeds, pins = drawn_lists(seeds, pins, self.image, declared, counted, guided)
        has_255 = any(entry.value == 255 for entry in declared or ())
        series, marks = self._marks(seeds, guided or bool(counted), has_255)
        pinned, marked = space.pins(pins), set(np.flatnonzero(sum(own.counts() for own in marks.values())).tolist())
        check_values(marked, None if open_ended else declared)
        if declared and (added := {*marked, *counted} - {entry.value for entry in declared}):
            declared = tuple(sorted(declared + numbered_classes(added)))
        elif not declared and marked <= set(counted):
            rest = background_of(None, counted) or 0
            if any(selections(own, pinned.get(index), counted) for index, own in marks.items()):
                declared = named({*counted, rest}, rest)
        classes = declared or numbered_classes(marked)
        if not (counted := counted if guided else settings.counted(classes)) and pinned:
            raise ValueError("Pins correct objects, but no class is counted. Name one in objects=.")
        finished, limits = {index: space.reader(index, own) for index, own in sorted(done.items())}, settings.limits()
        if limits == Limits() and isinstance(settings.initial, Model) and settings.initial.counting:
            limits = settings.initial.counting.limits
        choices = limits, settings.stages(), settings.smoothness, settings.reach
        return Job(series, marks, pinned, finished, classes, counted, *choices)

    def _marks(self, seeds: list[Any], one_class: bool, has_255: bool) -> tuple[Series, dict[int, Marks]]:
        """The prepared images, and each one's marks on pixels with data, if it has any."""
        images, guided = self._space.images, self.settings.initial is not None
        shapes = {index: images.seeds_shape(index) for index, own in enumerate(seeds) if own is not None}
        try:
            marked = self._space.marks(seeds, one_class, has_255)
        finally:
            for index in (index for index, shape in shapes.items() if images.seeds_shape(index) != shape):
                self._forget(index)
        if not (marked or guided):
            raise NoMarksError("Nothing is marked yet: paint a stroke, or set some seeds to 1, 2, ... (0 is unmarked).")
        # With guesses the first of them is the reference, so that no stroke changes another image.
        series = self._series_for([*self._guessed[:guided], *marked])
        usable = {index: own for index, marks in marked.items() if (own := series.sampler(index).with_data(marks))}
        if not (usable or guided):
            raise NoMarksError("Every mark lies where the image has no data: mark some pixels that have.")
        return series, usable

    @property
    def _guessed(self) -> list[int]:
        return self._guesses.indices if self._guesses else list(range(len(self._space)))

    def _guide(self, job: Job) -> Guided:
        if not self._guided or self._guided.series is not job.series:
            if guesses := self._guesses:
                legend = guesses.legend(declared_classes(self.settings.classes, (), None), job.counted)
                guess: Callable[[int], Solution | None] = partial(guesses.solution, legend=legend)
            else:
                guess = self._predictions(job)
            self._guided = Guided(guess, self._guessed, job.series, job.counted, job.limits)
        return self._guided

    def _predictions(self, job: Job) -> Callable[[int], Solution]:
        """The initial model's, with its objects if it counts what the settings do."""
        space, device, adapt, model = self._space, self._device, self.settings.adapt, self.settings.initial
        values = matched_values(model.classes, self.classes or ())
        counts = job.counted and job.counted == tuple(sorted(values[entry.value] for entry in model.counted))
        model = replace(model, counting=replace(model.counting, limits=job.limits) if counts else None)

        def solve(index: int) -> Solution:
            solution = model.solution(space.image(index), device, adapt)
            return solution if [*values] == [*values.values()] else RenumberedSolution(solution, values)

        return cached_solutions(space.images, solve)

    def _series_for(self, marked: list[int]) -> Series:
        """The first marked image is the reference; a grey one gives way to one in colour."""
        space, settings = self._space, self.settings
        first = max(marked, key=lambda index: space.images.layout(index).channels)
        if self._series is None or self._series.first != first:
            choices = settings.stages(), settings.scale, settings.adapt
            self._series = Series(space.loader, first, *choices, space.images.cache, self._device)
        return self._series

    def _forget(self, index: int) -> None:
        """Drop what was prepared of an image that now reads otherwise."""
        self._from_marks, self._guided = FromMarks(), None
        if self._series and self._series.first == index:
            self._series = None
        elif self._series:
            self._series.forget(index)


class _Once(Segmenter):
    """For one call, which prepares only what it turns out to need."""

    def _warm(self) -> None:
        pass


def _unchanged(settings: Settings, job: Job) -> Model | None:
    """The initial model, if nothing has been added to it."""
    model = settings.initial
    if not isinstance(model, Model) or job.marks or job.done or settings.limits() != Limits():
        return None
    values = matched_values(model.classes, job.classes)
    if [*values] != [*values.values()] or tuple(entry.value for entry in model.counted) != job.counted:
        return None
    return model if model.classes == job.classes else replace(model, classes=job.classes)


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

"""Computes a widget's results on the worker thread, so that the widget answers while it compiles, loads or solves."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cache, partial
from io import BytesIO
from typing import Any

from ..backend.device import Device
from ..core.marks import NoMarksError
from ..model import Model, load_model
from ..pipeline.given import RenumberedSolution
from ..pipeline.inputs import masks_for
from ..pipeline.solution import Solution
from ..result import Result
from ..segmenter import Segmenter, warm_up
from .errors import explain
from .gallery import Gallery
from .inputs import SegmentationInputs
from .results import Classes, PredictedResult, repinned
from .segmenters import Segmenters
from .solving import SeedsSolver
from .threads import first_picture_sent, worker
from .warming import compile_tools

# Rerunning a cell leaves the old widget alive, so only the last few used keep their features.
_WARM_ENGINES = 2
_HEAD_START = 1.0  # seconds that the first picture gets at most: there may be no browser
_KEPT_RESULTS = 8  # each that has been read holds arrays, and a user may page through a thousand images

_warm: list[Engine] = []
_warm_up_once, _compile_tools_once = cache(warm_up), cache(compile_tools)


@dataclass(eq=False)
class ResultSet:
    """A result for each image, from one set of inputs."""

    inputs: SegmentationInputs
    results: list[Result[Model]]
    final: bool
    """False for a preview made while the backbone loads."""
    model: Callable[[], Model] | None = None
    """The trained network."""
    visited: set[int] = field(default_factory=set)


class Engine:
    """`segmenters` says whether a backbone is loading, and `start_error` why the engine could not start."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self.segmenters = Segmenters(gallery)
        self.start_error: str | None = None
        self._starting: Future[None] | None = None
        self._solver = SeedsSolver(gallery, self.segmenters)
        self._predicting: Device | None = None
        self._last: ResultSet | None = None

    @property
    def device(self) -> str | None:
        predicting, segmenter = self._predicting, self.segmenters.current
        return predicting.name if predicting else segmenter.device if segmenter else None

    @property
    def notice(self) -> str | None:
        """Why the engine has moved from the GPU to the CPU, if it has."""
        working = self._predicting or self.segmenters.current
        return working.notice if working else None

    @property
    def left_out(self) -> dict[int, BaseException]:
        """The error of each marked image that the last results were made without, by index."""
        return self._solver.left_out

    @property
    def starting(self) -> bool:
        return self._starting is not None and not self._starting.done()

    def start(self, inputs: SegmentationInputs) -> None:
        """Prepare the image and compile the inner loops while the user finds the brush."""

        def prepare() -> None:
            first_picture_sent.wait(_HEAD_START)
            first_picture_sent.set()
            try:
                self._configure(inputs)
                _warm_up_once(inputs.keywords["device"])
                _compile_tools_once()
            except Exception as error:  # it is raised again by whatever next needs a result
                self.start_error = explain(error)

        self._starting = worker.submit(prepare)

    def close(self) -> None:
        worker.submit(self._free)

    def results(self, inputs: SegmentationInputs, keep: bool = True) -> ResultSet:
        """Wait for the final results, on any thread but the worker. Without `keep`, only the caller holds them."""

        def take() -> tuple[ResultSet, Future[Any] | None]:
            found = self.solve(inputs)
            if not keep:
                self._last = None
            return found, self.segmenters.arriving

        first_picture_sent.set()
        while True:
            found, backbone = worker.submit(take).result()
            if backbone is None:
                return found
            backbone.result()

    def solve(self, inputs: SegmentationInputs, index: int = 0) -> ResultSet:
        """The results for `inputs`, which may be a preview. Call it on the worker; `index` is the image to be read."""
        if not inputs.solvable:
            raise NoMarksError("Nothing is marked yet: paint a stroke in the widget, or assign w.seeds.")
        segmenter, last = self._configure(inputs), self._last
        final = self.segmenters.arriving is None
        if not last or (last.inputs, last.final) != (inputs, final) or len(last.visited) > _KEPT_RESULTS:
            self._last = last = self._predicting = None
            self._last = last = self._result_set(segmenter, inputs, final)
        last.visited.add(index)
        return last

    def _result_set(self, segmenter: Segmenter, inputs: SegmentationInputs, final: bool) -> ResultSet:
        loaded = inputs.network
        if not loaded:
            return ResultSet(inputs, self._solver.results(segmenter, inputs), final)
        stored, own = load_model(BytesIO(loaded.file)), dict[int, Result[Model]]()
        if inputs.seeds:
            results = self._solver.results(segmenter, inputs)
            own = {index: results[index] for index, _ in inputs.seeds if index not in self.left_out}
        follows = bool(own) and not loaded.values  # it then counts as the settings say, and not as its file does

        @cache
        def model() -> Model:
            if not follows:
                return stored
            return replace(stored, counting=own[min(own)].model.counting if inputs.counted else None)

        values = {loaded.values.get(entry.value, entry.value) for entry in stored.counted}
        counted = inputs.counted if follows else tuple(c for c in inputs.keywords["classes"] if c.value in values)
        predicted = self._predicted(inputs, model, loaded.values, counted)
        return ResultSet(inputs, [own.get(index, result) for index, result in enumerate(predicted)], final, model)

    def _configure(self, inputs: SegmentationInputs) -> Segmenter:
        _warm[:] = [*(engine for engine in _warm if engine is not self), self]
        for engine in _warm[:-_WARM_ENGINES]:
            if not engine.segmenters.loading:  # or three widgets would keep restarting each other's backbone
                engine._free()
        first = min((index for index, _ in inputs.seeds), default=None)
        segmenter, self.start_error = self.segmenters.configured(inputs.keywords, first), None
        return segmenter

    def _free(self) -> None:
        if self in _warm:
            _warm.remove(self)
        self.segmenters.close()
        self._solver = SeedsSolver(self._gallery, self.segmenters)
        self._predicting = self._last = None

    def _predicted(
        self, inputs: SegmentationInputs, model: Callable[[], Model], values: dict[int, int], counted: Classes
    ) -> list[Result[Model]]:
        gallery, classes = self._gallery, inputs.keywords["classes"]
        masks = masks_for(inputs.keywords["mask"], len(gallery))
        self._predicting = device = Device(inputs.keywords["device"], keep=False)

        def solve(index: int) -> Solution:
            solution = model().predict(gallery.image(index), mask=masks[index], device=device).solution
            if counted and (pins := inputs.pins.get((index, solution.image.pixel_shape))):
                solution = repinned(solution, model(), pins, device)
            return RenumberedSolution(solution, values) if values else solution

        return [PredictedResult(partial(solve, index), classes, model, counted) for index in range(len(gallery))]

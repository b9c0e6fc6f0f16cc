"""A `Segmenter` on a thread of its own, so that the widget answers while it compiles, loads or solves."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from io import BytesIO
from threading import Event
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.marks import NoMarksError
from ..project.raster import Raster
from .gallery import Gallery

if TYPE_CHECKING:
    from ..backend.device import Device
    from ..core.classes import LabelClass
    from ..model import Model
    from ..result import Result
    from ..segmenter import Segmenter

# Rerunning a cell leaves the old widget alive, so only the last few used keep their features.
_WARM_ENGINES = 2

worker = ThreadPoolExecutor(1, "jupyseg-engine")
"""All widgets share it, and only it touches an `Engine`'s segmenter."""
_loader = ThreadPoolExecutor(1, "jupyseg-backbone")
_warm: list[Engine] = []

go_ahead = Event()
"""Importing Numba holds the GIL, so a kernel's first engine lets the first picture leave before it starts."""
_HEAD_START = 1.0  # seconds at most: there may be no browser


@dataclass(frozen=True, eq=False)
class Inputs:
    """All that a result depends on. The same problem is the same object, so `is` compares them."""

    keywords: dict[str, Any]
    seeds: dict[tuple[int, tuple[int, ...]], Raster]
    """By the image's index, and the shape that it had when it was marked."""
    model: bytes | None
    """A loaded model, which stands in for the seeds."""

    @property
    def solvable(self) -> bool:
        return bool(self.seeds or self.model)


@dataclass(eq=False)
class Solved:
    problem: Inputs
    results: list[Result]
    final: bool
    """False for a preview made while the backbone loads."""
    exact_tiles: dict[Any, Any] = field(default_factory=dict)
    visited: set[int] = field(default_factory=set)


def deferred(make: Callable[[], Result], classes: tuple[LabelClass, ...], model: Callable[[], Model]) -> Result:
    """The result of `make`, which is called only if it is read."""
    from ..result import Result

    return Result(lambda: make().solution, classes, model)


def explain(error: BaseException) -> str:
    plain = isinstance(error, ValueError | TypeError | OSError | ImportError | MemoryError)
    return str(error) if plain and str(error) else f"{type(error).__name__}: {error}"


@cache
def _warm_up(device: str) -> None:
    from ..segmenter import warm_up

    warm_up(device)


class Engine:
    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._starting: Future[None] | None = None
        self._segmenter: Segmenter | None = None
        self.trouble: str | None = None  # why it could not start
        self._forget()

    def _forget(self) -> None:
        if self._segmenter:
            self._segmenter.close()
        self._segmenter = None
        self._predicting: Device | None = None
        self._keywords: dict[str, Any] = {}
        self._solution: Solved | None = None
        self._arrays: dict[int, tuple[Raster, np.ndarray]] = {}
        self._backbone: tuple[Any, Future[Segmenter]] | None = None

    @property
    def device(self) -> str | None:
        predicting, segmenter = self._predicting, self._segmenter
        return predicting.name if predicting else segmenter.device if segmenter else None

    @property
    def notice(self) -> str | None:
        """Why the work has left the GPU, which it may do while any tile is solved."""
        working = self._predicting or self._segmenter
        return working.notice if working else None

    @property
    def starting(self) -> bool:
        return self._starting is not None and not self._starting.done()

    @property
    def loading(self) -> bool:
        """Whether a backbone is on its way."""
        backbone = self._backbone
        return backbone is not None and not backbone[1].done()

    @property
    def failure(self) -> BaseException | None:
        """Why the backbone could not be loaded."""
        backbone = self._backbone
        return backbone[1].exception() if backbone and backbone[1].done() else None

    def start(self, problem: Inputs) -> None:
        """Prepare the image and compile the inner loops while the user finds the brush."""

        def prepare() -> None:
            go_ahead.wait(_HEAD_START)
            go_ahead.set()
            try:
                self._configured(problem)
                _warm_up(problem.keywords["device"])
            except Exception as error:  # it is raised again by whatever next needs a result
                self.trouble = explain(error)

        self._starting = worker.submit(prepare)

    def close(self) -> None:
        def free() -> None:
            self._forget()
            _warm[:] = [engine for engine in _warm if engine is not self]

        worker.submit(free)

    def results(self, problem: Inputs, keep: bool = True) -> list[Result]:
        """Wait for the final results, on any thread but the worker. Without `keep`, only the caller holds them."""

        def take() -> tuple[Solved, Any]:
            solution = self.solve(problem)
            if not keep:
                self._solution = None
            return solution, self._backbone

        go_ahead.set()
        while True:
            solution, backbone = worker.submit(take).result()
            if solution.final:
                return list(solution.results)
            backbone[1].result()

    def solve(self, problem: Inputs, index: int = 0) -> Solved:
        """On the worker. `index` is the image about to be read."""
        if not problem.solvable:
            raise NoMarksError("Nothing is marked yet: paint a stroke in the widget, or assign w.seeds.")
        segmenter, final = self._configured(problem)
        solution = self._solution
        # Each result that has been read holds arrays, and a user may page through a thousand images.
        if not solution or (solution.problem, solution.final) != (problem, final) or len(solution.visited) > 8:
            self._solution = solution = self._predicting = None
            results = self._predicted(problem) if problem.model else self._segmented(segmenter, problem, self._arrays)
            self._solution = solution = Solved(problem, results, final)
        solution.visited.add(index)
        return solution

    def _configured(self, problem: Inputs) -> tuple[Segmenter, bool]:
        """The segmenter for `problem`, and whether it has the backbone that is asked for."""
        _warm[:] = [*(engine for engine in _warm if engine is not self), self]
        for engine in _warm[:-_WARM_ENGINES]:
            if not engine.loading:  # or three widgets would keep restarting each other's backbone
                _warm.remove(engine)
                engine._forget()
        keywords, backbone = problem.keywords, problem.keywords["backbone"]
        if backbone is None or backbone == self._keywords.get("backbone"):
            self._backbone = None
        else:
            if not self._backbone or self._backbone[0] != backbone:
                self._backbone = backbone, _loader.submit(self._loaded, problem)
            if not self.loading and not self.failure:
                if self._segmenter:
                    self._segmenter.close()
                self._segmenter, self._keywords, self._backbone = self._backbone[1].result(), {}, None
            else:
                keywords = keywords | {"backbone": None}
        if self._segmenter is None:
            self._segmenter = self._new_segmenter(keywords)
        elif any(value is not self._keywords.get(name, ...) for name, value in keywords.items()):
            self._segmenter.configure(**keywords)
        self._keywords, self.trouble = keywords, None
        return self._segmenter, self._backbone is None

    def _new_segmenter(self, keywords: dict[str, Any]) -> Segmenter:
        from ..segmenter import Segmenter

        sources = self._gallery.sources
        return Segmenter(sources if self._gallery.many else sources[0], **keywords)

    def _loaded(self, problem: Inputs) -> Segmenter:
        segmenter = self._new_segmenter(problem.keywords)
        if problem.seeds:  # a list's images are prepared only when they are segmented
            self._segmented(segmenter, problem, {})
        return segmenter

    def _segmented(
        self, segmenter: Segmenter, problem: Inputs, arrays: dict[int, tuple[Raster, np.ndarray]]
    ) -> list[Result]:
        """`arrays` holds each image's seeds between calls, so that a stroke rewrites only its own tiles."""
        seeds: list[np.ndarray | None] = [None] * len(self._gallery)
        for (index, shape), raster in problem.seeds.items():
            if shape == self._gallery.shape(index):
                held, array = arrays.get(index) or (Raster(shape), np.zeros(shape, np.uint8))
                raster.update(array, held)
                arrays[index], seeds[index] = (raster, array), array
        return segmenter.segment(seeds) if self._gallery.many else [segmenter.segment(np.asarray(seeds[0]))]

    def _predicted(self, problem: Inputs) -> list[Result]:
        from ..backend.device import Device
        from ..model import load_model

        model, gallery = load_model(BytesIO(problem.model or b"")), self._gallery
        self._predicting = device = Device(problem.keywords["device"], keep=False)

        def predict(index: int) -> Result:
            return model.predict(gallery.image(index), device=device)

        return [deferred(partial(predict, i), problem.keywords["classes"], lambda: model) for i in range(len(gallery))]

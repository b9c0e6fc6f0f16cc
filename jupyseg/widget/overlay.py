"""Drawing one view's overlay on the worker: all of a small image at once, and a large one piece by piece."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from math import dist, prod
from threading import Event
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from ..backend.pool import parallel_map, thread_count
from ..core.tiling import is_tiled, tile_shape
from ..core.window import Extent, Window, triple
from ..model import Model
from ..pipeline.frame import innermost
from ..pipeline.sections import section_preview
from ..pipeline.selected import SelectedSolution
from ..pipeline.slicewise import SlicewiseSolution
from ..project.planes import Plane
from ..project.state import DONE, DONE_OBJECTS
from ..result import Result
from ..session import reduction
from ..session.engine import Engine
from ..session.errors import explain
from ..session.objects import MOST_COUNTED, KeyedObjects
from ..session.results import DoneResult
from ..session.session import Session
from ..session.threads import readers, worker
from . import tiles
from .overlay_cache import OverlayCache
from .tiles import OVERLAYS, Tile, TileName

_KEPT_BYTES = 64 << 20
_TURN = 0.25  # seconds, after which whatever else waits for the worker has its turn
_LARGE_SLICE = 1 << 18  # pixels
_FEW_JOBS = 24  # so many are done in one go after an edit

Job = Callable[[], object]


class OverlayRequest(NamedTuple):
    cache: OverlayCache
    plane: Plane
    """The one whose shares are counted."""
    tiles: tuple[TileName, ...]
    drawing: bool
    """In a drag, a large image gets only a first answer."""


class Overlay:
    """The work on one request. It adds to the request's cache, which the message handler reads at any time.

    `ready` is set at the first answer and `finished` at the last tile. Shares may take until `working` is false.
    """

    def __init__(self, request: OverlayRequest, focus: Sequence[int] | None) -> None:
        self.request, self.cache, self._focus = request, request.cache, focus
        self.previews: dict[TileName, Tile] = {}
        self.error: str | None = None
        self.ready, self.finished = Event(), Event()
        self.working, self.stale = True, False
        self.since = self._shown_at = monotonic()
        self._slicewise, self._previewed = False, set[TileName]()
        self._extent = self.cache.done.extent
        self._values = [entry.value for entry in self.cache.inputs.keywords["classes"]]

    def start(self, engine: Engine, publish: Callable[[Overlay], None]) -> None:
        """`publish` is called with the first answer."""
        live = not self.cache.done.tiles or any(name.layer != "labels" for name in self.request.tiles)
        threads = worker if live else readers  # done labels need not wait for the engine to start

        def answer() -> None:
            publish(self)
            self.ready.set()

        def take_turn(turns: Iterator[None]) -> None:
            try:
                if not self.stale and next(turns, self) is None:
                    threads.submit(take_turn, turns)
                    return
            except Exception as error:  # whatever the engine or a user's classifier raises is shown in the widget
                self.error = explain(error)
                publish(self)
            self.working = False
            self.finished.set()
            self.ready.set()

        threads.submit(take_turn, self._turns(engine if live else None, answer))

    def summary(self) -> dict[str, Any]:
        """`Summary` in js/protocol.d.ts."""
        cache, working = self.cache, self.working  # in this order: shares are stored before the work ends
        provisional = cache.without_backbone and not cache.done.tiles
        shares = None if provisional else cache.shares.get(self.request.plane)
        counting = shares is None and (working or provisional or self.request.drawing)
        counts = None if provisional else cache.object_counts
        counting |= bool(cache.inputs.counted) and counts is None and (working or self.request.drawing)
        return {
            "shares": shares,
            "counts": counts,
            "counting": counting,
            "reach": cache.reach,
            "selected": cache.selected,
            "provisional": provisional,
        }

    def _turns(self, engine: Engine | None, answer: Job) -> Iterator[None]:
        """Does the work, and yields whenever it can be dropped or should let other work go first."""
        cache, result = self.cache, self._result(engine) if engine else None
        read = cache.done.read if cache.done.tiles or not result else result.labels_in
        missing = self._nearest_first([name for name in self.request.tiles if name not in cache.tiles])
        jobs = deque(self._jobs(list(self._affordable(missing)), result, read))
        if not is_tiled(self._extent) or (cache.carried and len(jobs) + len(self._counting_jobs(read)) <= _FEW_JOBS):
            while jobs:
                jobs.popleft()()
            for job in self._counting_jobs(read):
                job()
            self._add_up()
            self._count_objects()
            self.working = False
            self.finished.set()
            answer()
            return
        if result and result.has_preview and not cache.carried:
            live = [name for name in missing if name.layer != "labels" or not cache.done.tiles]
            live = [name for name in live if name.layer != "objects"]
            self.previews = tiles.previews(result, live)
            self._previewed = set(self.previews)
        if self.previews:
            answer()
            if self.request.drawing:
                return
            yield
        if jobs:
            jobs.popleft()()  # alone, since it also makes what all pieces share
        answer()
        if not self.request.drawing:
            yield from self._in_turns(jobs)
            self.finished.set()
            yield from self._in_turns(deque(self._counting_jobs(read)))
            self._add_up()
            if cache.objects and cache.object_counts is None and prod(self._extent) <= MOST_COUNTED:
                # The other slices first, in steps that a stroke can cut short.
                deep = (
                    Window.whole(self._extent).tiles(tile_shape(self._extent), self._extent)
                    if self._extent[0] > 1
                    else ()
                )
                yield from self._in_turns(deque(partial(read, tile) for tile in deep))
                yield
                self._count_objects()

    def _result(self, engine: Engine) -> Result[Model]:
        cache = self.cache
        found = engine.solve(cache.inputs, cache.image)
        result = found.results[cache.image]
        cache.without_backbone |= not found.final
        cache.reach, cache.selected = result.reach, isinstance(result.solution, SelectedSolution)
        self._slicewise = isinstance(innermost(getattr(result.solution, "pixels", result.solution)), SlicewiseSolution)
        if result.counted and not cache.objects:
            frozen = cache.done.tiles and DoneResult(result, lambda: result.image, cache.done, cache.done_objects)
            cache.objects = KeyedObjects(frozen or result)
        return result

    def _count_objects(self) -> None:
        if objects := self.cache.objects:
            self.cache.object_counts = objects.counts()

    def _in_turns(self, jobs: deque[Job]) -> Iterator[None]:
        """Do the jobs in order, on all cores. A request that goes stale stops after those that are under way."""

        def drain(until: float) -> None:
            while not self.stale and monotonic() < until:
                try:
                    job = jobs.popleft()
                except IndexError:
                    return
                job()

        while jobs:
            yield
            parallel_map(drain, [monotonic() + _TURN] * thread_count())

    def _nearest_first(self, names: list[TileName]) -> list[TileName]:
        """The main plane first; and in each, from the last stroke if it is in view, or else from the middle."""
        starts = {}
        for plane in {name.plane for name in names}:
            view = tiles.span([name for name in self.request.tiles if name.plane == plane], self._extent)
            focus = self._focus and plane.voxel(plane.turned(self._focus)[1:])
            in_view = focus and all(a <= at < b for a, at, b in zip(view.start, focus, view.stop, strict=True))
            starts[plane] = focus if focus and in_view else _middle(view)

        def rank(name: TileName) -> tuple[bool, float]:
            return name.plane != self.request.plane, dist(starts[name.plane], _middle(name.window(self._extent)))

        return sorted(names, key=rank)

    def _affordable(self, names: list[TileName]) -> Iterator[TileName]:
        """The leading `names` that can be drawn without solving more than `reduction.MOST_SOLVED` pixels."""
        solved: set[Window] = set()
        pixels, missing = 0, set(names)
        for name in (*(name for name in self.request.tiles if name not in missing), *names):
            if (window := name.window(self._extent)) not in solved:
                solved.add(window)
                pixels += reduction.solved_pixels(window, self._extent, name.plane.axis)
                if pixels > reduction.MOST_SOLVED:
                    return
            if name in missing:
                yield name

    def _jobs(
        self, names: list[TileName], result: Result[Model] | None, read: Callable[[Window], np.ndarray]
    ) -> Iterator[Job]:
        """Those of each tile: for the main plane and then for the others, each after any previews of theirs."""
        live = not (self.cache.done.tiles or self.cache.carried)
        for _, grouped in groupby(names, lambda name: name.plane == self.request.plane):
            group = list(grouped)
            for name in (name for name in group if live and name.layer == "labels"):
                if result and (make := section_preview(result.solution, name.window(self._extent), name.plane.axis)):
                    yield partial(self._preview, name, make)
            for name in group:
                yield from self._tile_jobs(name, result, read)

    def _preview(self, name: TileName, make: Callable[[], np.ndarray]) -> None:
        self._previewed.add(name)
        self.previews[name] = tiles.packed_overlay(name, {0: make()[:: name.step, :: name.step, :: name.step]})

    def _tile_jobs(
        self, name: TileName, result: Result[Model] | None, read: Callable[[Window], np.ndarray]
    ) -> Iterator[Job]:
        """A job for each piece of a tile. The last to end adds the tile to the cache."""
        window, cache = name.window(self._extent), self.cache
        if name.layer == "objects":

            def add_objects() -> None:
                objects = cache.objects
                cache.tiles[name] = (
                    tiles.as_runs(reduction.sampled(objects.read, window, name.cell)) if objects else Tile(b"")
                )

            return iter([add_objects])
        mosaic, left = (
            reduction.Mosaic(window, name.cell),
            set(pieces := reduction.pieces(window, self._extent, name.step)),
        )

        def add(piece: Window) -> None:
            if result and name.layer != "labels":
                mosaic.add(piece, {0: tiles.map_plane(result, name, result.probabilities_in(piece), name.cell)})
            else:
                present = self._count(piece, labels := read(piece))
                mosaic.add(piece, reduction.block_shares(labels, present, name.cell) if name.level else {0: labels})
            left.remove(piece)
            if not left:
                self.cache.tiles[name] = tiles.packed_overlay(name, mosaic.planes)
            elif name.plane.axis and name not in self._previewed and monotonic() > self._shown_at + _TURN:
                self._shown_at = monotonic()  # a tile from the side can take long, so it shows as far as it is solved
                self.previews[name] = tiles.packed_overlay(name, mosaic.planes.copy())

        return self._piece_jobs(add, pieces, read)

    def _piece_jobs(
        self, job: Callable[[Window], object], pieces: Iterable[Window], read: Callable[[Window], np.ndarray]
    ) -> Iterator[Job]:
        """`job` for each piece. Large slices that are each solved whole go first, singly, so a stroke can cut in."""
        for piece in pieces:
            if self._slicewise and piece.shape[0] > 1 and prod(self._extent[1:]) >= _LARGE_SLICE:
                for part in piece.tiles((1, *self._extent[1:]), self._extent):
                    yield partial(read, part.overlap(piece))
            yield partial(job, piece)

    def _count(self, piece: Window, labels: np.ndarray) -> dict[int, int]:
        counts = self.cache.counts[piece] = reduction.class_counts(labels, self._values)
        return counts

    def _slice_pieces(self) -> list[Window]:
        """All of the main plane, or nothing if it is too large to count."""
        window = self.request.plane.whole(self._extent)
        countable = reduction.solved_pixels(window, self._extent, self.request.plane.axis) <= reduction.MOST_SOLVED
        return reduction.pieces(window, self._extent) if countable else []

    def _counting_jobs(self, read: Callable[[Window], np.ndarray]) -> list[Job]:
        def count(piece: Window) -> None:
            self._count(piece, read(piece))

        pieces = (piece for piece in self._slice_pieces() if piece not in self.cache.counts)
        return list(self._piece_jobs(count, pieces, read))

    def _add_up(self) -> None:
        if pieces := self._slice_pieces():
            total: Counter[int] = Counter()
            for piece in pieces:
                total.update(self.cache.counts[piece])
            self.cache.shares[self.request.plane] = {value: n / total.total() for value, n in total.items()}


def _middle(window: Window) -> Extent:
    return triple((a + b) // 2 for a, b in zip(*window, strict=True))


class OverlayScheduler:
    """Keeps the worker on the overlay that one view wants now.

    `requested` is that overlay. `answered` is the newest one with an answer: an earlier one during a slow drag.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self.requested: Overlay | None = None
        self.answered: Overlay | None = None
        self._check: Overlay | None = None

    def request(self, names: list[TileName], drawing: bool, focus: Sequence[int] | None) -> Overlay | None:
        """Have the worker draw the overlay's tiles among `names`, unless it is at them already or there are none.

        `focus` is the voxel of the last stroke.
        """
        session, cache = self._session, self._cache(names)
        layers = OVERLAYS if cache.inputs.solvable else ("labels",) * bool(cache.done.tiles)
        wanted = tuple(name for name in names if name.layer in layers)
        request = OverlayRequest(cache, session.plane, wanted, drawing and is_tiled(cache.done.extent))
        if self.requested and self.requested.request != request:
            self.stop()
        if not wanted:
            self.answered = None
        elif not self.requested:
            if sum(len(tile.data) for tile in cache.tiles.copy().values()) > _KEPT_BYTES:
                cache.tiles = {name: cache.tiles[name] for name in wanted if name in cache.tiles}
            self.requested = Overlay(request, focus)
            self.requested.start(session.engine, partial(setattr, self, "answered"))
        elif cache.carried and not self.requested.working:
            self._check_carried(request)
        return self.requested

    def _check_carried(self, request: OverlayRequest) -> None:
        """Redraw the overlay without carried tiles, and then show that. An edit to a long object reaches far."""
        if not self._check:
            self._check = Overlay(request._replace(cache=request.cache.afresh()), None)
            self._check.start(self._session.engine, lambda overlay: None)
        elif not self._check.working:
            self.requested = self.answered = self._check
            self._check = None

    def stop(self) -> None:
        """Drop the work that is under way."""
        if self._check:
            self._check.stale, self._check = True, None
        if self.requested:
            self.requested.stale, self.requested = True, None

    def tile(self, name: TileName) -> tuple[Tile | None, bool]:
        """An overlay's tile, or else its preview or earlier version, if any; and whether it is final."""
        overlay, earlier = self.requested, self.answered
        if not overlay or name not in overlay.request.tiles:
            return Tile(b""), True
        if overlay.error or name in overlay.cache.tiles:
            return overlay.cache.tiles.get(name, Tile(b"")), True
        return earlier.cache.tiles.get(name, earlier.previews.get(name)) if earlier else None, False

    def _cache(self, names: list[TileName]) -> OverlayCache:
        """The last request's cache if nothing that it depends on has changed, and otherwise a new one."""
        session, segmenters = self._session, self._session.engine.segmenters
        basis = session.inputs(), session.index, session.annotations.raster(DONE, session.index)
        backbone_is_here = not segmenters.loading and not segmenters.failure
        last = self.requested and self.requested.cache
        if last and (last.inputs, last.image, last.done) == basis and not (last.without_backbone and backbone_is_here):
            return last
        cache = OverlayCache(*basis, session.annotations.raster(DONE_OBJECTS, session.index))
        if last:
            cache.carry_over(last, session.plane, names)
        return cache

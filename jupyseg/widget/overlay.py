"""Drawing one view's overlay on the worker: a first answer at once, then exact tiles for a large image."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import isqrt
from threading import Event
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from ..model import Model
from ..project.state import DONE
from ..result import Result
from ..session.engine import Engine, ResultSet
from ..session.errors import explain
from ..session.inputs import SegmentationInputs
from ..session.session import Session
from ..session.threads import worker
from .tiles import OVERLAYS, SIDE, Tile, TileName, overlay_plane, packed_overlay, slice_window

_LAST_EXACT_LEVEL = 1  # further out, exact tiles would mean solving most of the image after every stroke
_KEPT_TILES = 256
_SAMPLE = 1 << 15  # pixels that shares are counted on


class OverlayRequest(NamedTuple):
    inputs: SegmentationInputs
    image: int
    slice: int
    tiles: tuple[TileName, ...]
    exact: bool
    """Whether a large image's coarse tiles are to be replaced by exact ones."""


def sample_step(rows: int, cols: int) -> int:
    """The stride, a power of two, at which to count shares."""
    return 1 << max(0, isqrt(rows * cols // _SAMPLE).bit_length() - 1)


def shares(labels: np.ndarray) -> dict[int, float]:
    """Each class's share of the pixels that have one."""
    counts = np.bincount(labels.ravel())
    return {int(value): counts[value] / counts[1:].sum() for value in np.flatnonzero(counts) if value}


class Overlay:
    """The worker fills it; the message handler reads it once `ready` is set."""

    def __init__(self, request: OverlayRequest) -> None:
        self.request = request
        self.tiles: dict[TileName, Tile] = {}
        self.summary: dict[str, Any] | None = None
        self.error: str | None = None
        self.ready = Event()
        self.finished = Event()
        self.stale = False
        self.preview = False  # made without the backbone
        self.since = monotonic()

    def draw(self, engine: Engine, publish: Callable[[Overlay], None]) -> None:
        """On the worker. `publish` is called as soon as every tile has a first answer."""
        try:
            if not self.stale:
                found = engine.solve(self.request.inputs, self.request.image)
                result, self.preview = found.results[self.request.image], not found.final
                rough = self._draw_at_once(found, result)
                publish(self)
                if rough:
                    self.ready.set()
                    self._refine(found, result, rough)
        except Exception as error:  # whatever the engine or a user's classifier raises is shown in the widget
            self.error, self.tiles, self.summary = explain(error), dict.fromkeys(self.request.tiles, Tile(b"")), None
            publish(self)
        finally:
            self.finished.set()
            self.ready.set()

    def _draw_at_once(self, found: ResultSet, result: Result[Model]) -> list[TileName]:
        """Draw every tile from what is at hand, and return those that should be made exact."""
        request, extent = self.request, result.image.extent
        for name in request.tiles:
            known = found.exact_tiles.get(name)
            self.tiles[name] = (
                packed_overlay(name, overlay_plane(result, name, name.window(extent), False))
                if known is None
                else known
            )
        rough = [name for name in request.tiles if name not in found.exact_tiles and result.tiled]
        sample = result.labels_in(slice_window(request.slice, extent), sample_step(*extent[1:]), False)
        coarse = any(name.level > _LAST_EXACT_LEVEL for name in rough)
        self.summary = {"shares": shares(sample), "reach": result.reach, "coarse": coarse}
        return rough if request.exact and not coarse else []

    def _refine(self, found: ResultSet, result: Result[Model], rough: list[TileName]) -> None:
        extent = result.image.extent
        for name in rough:
            rows: dict[int, list[np.ndarray]] = {}
            # In pieces, so that the next stroke never waits for more than one.
            for piece in name.window(extent).tiles((1, SIDE, SIDE), extent):
                if self.stale:
                    return
                rows.setdefault(piece.start[1], []).append(overlay_plane(result, name, piece, True))
            if len(found.exact_tiles) > _KEPT_TILES:
                found.exact_tiles.clear()
            self.tiles[name] = found.exact_tiles[name] = packed_overlay(name, np.block(list(rows.values())))


class OverlayScheduler:
    """Keeps the worker on the overlay that one view wants now.

    `requested` is that overlay. `drawn` is the newest one with tiles, which is an earlier one during a slow drag.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self.requested: Overlay | None = None
        self.drawn: Overlay | None = None

    def request(self, names: list[TileName], drawing: bool) -> Overlay | None:
        """Have the worker draw the overlay's tiles among `names`, unless it is at them already or there are none."""
        session, inputs, segmenters = self._session, self._session.inputs(), self._session.engine.segmenters
        wanted = tuple(name for name in names if name.layer in OVERLAYS)
        if session.annotations.raster(DONE, session.index).tiles:
            wanted = tuple(name for name in wanted if name.layer != "labels")
        request = OverlayRequest(inputs, session.index, session.slice, wanted, not drawing)
        backbone_is_here = not segmenters.loading and not segmenters.failure
        if self.requested and (self.requested.request != request or (self.requested.preview and backbone_is_here)):
            self.requested.stale, self.requested = True, None
        if not (wanted and inputs.solvable):
            self.drawn = None
        elif not self.requested:
            self.requested = Overlay(request)
            worker.submit(self.requested.draw, session.engine, partial(setattr, self, "drawn"))
        return self.requested

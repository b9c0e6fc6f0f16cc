"""Drawing one view's overlay on the worker: a first answer at once, then exact tiles for a large image."""

from __future__ import annotations

from collections.abc import Callable
from math import isqrt
from threading import Event
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..session.engine import Engine, Inputs, Solved, explain
from .tiles import SIDE, TileName, packed, slice_window, solved

if TYPE_CHECKING:
    from ..result import Result

_LAST_EXACT_LEVEL = 1  # further out, exact tiles would mean solving most of the image after every stroke
_KEPT_TILES = 256
_SAMPLE = 1 << 15  # pixels that shares are counted on


class Order(NamedTuple):
    problem: Inputs
    image: int
    slice: int
    tiles: tuple[TileName, ...]
    exact: bool


def sample_step(rows: int, cols: int) -> int:
    """The stride, a power of two, at which to count shares."""
    return 1 << max(0, isqrt(rows * cols // _SAMPLE).bit_length() - 1)


def shares(labels: np.ndarray) -> dict[int, float]:
    counts = np.bincount(labels.ravel())
    return {int(value): counts[value] / counts[1:].sum() for value in np.flatnonzero(counts) if value}


class Overlay:
    """The worker fills it; the message handler reads it once `ready` is set."""

    def __init__(self, order: Order) -> None:
        self.order = order
        self.tiles: dict[TileName, bytes] = {}
        self.summary: dict[str, Any] | None = None
        self.error: str | None = None
        self.ready = Event()
        self.finished = Event()
        self.stale = False
        self.preview = False  # made without the backbone
        self.since = monotonic()

    def draw(self, engine: Engine, publish: Callable[[Overlay], None]) -> None:
        try:
            if not self.stale:
                solution = engine.solve(self.order.problem, self.order.image)
                result, self.preview = solution.results[self.order.image], not solution.final
                rough = self._sketch(solution, result)
                publish(self)
                if rough:
                    self.ready.set()
                    self._refine(solution, result, rough)
        except Exception as error:  # whatever the engine or a user's classifier raises is shown in the widget
            self.error, self.tiles, self.summary = explain(error), dict.fromkeys(self.order.tiles, b""), None
            publish(self)
        finally:
            self.finished.set()
            self.ready.set()

    def _sketch(self, solution: Solved, result: Result) -> list[TileName]:
        """Draw every tile from what is at hand, and return those that should be made exact."""
        order, extent = self.order, result.image.extent
        for name in order.tiles:
            known = solution.exact_tiles.get(name)
            self.tiles[name] = (
                packed(name, solved(result, name, name.window(extent), False)) if known is None else known
            )
        rough = [name for name in order.tiles if name not in solution.exact_tiles and result.tiled]
        sample = result.labels_in(slice_window(order.slice, extent), sample_step(*extent[1:]), False)
        coarse = any(name.level > _LAST_EXACT_LEVEL for name in rough)
        self.summary = {"shares": shares(sample), "reach": result.reach, "coarse": coarse}
        return rough if order.exact and not coarse else []

    def _refine(self, solution: Solved, result: Result, rough: list[TileName]) -> None:
        extent = result.image.extent
        for name in rough:
            rows: dict[int, list[np.ndarray]] = {}
            # In pieces, so that the next stroke never waits for more than one.
            for piece in name.window(extent).tiles((1, SIDE, SIDE), extent):
                if self.stale:
                    return
                rows.setdefault(piece.start[1], []).append(solved(result, name, piece, True))
            if len(solution.exact_tiles) > _KEPT_TILES:
                solution.exact_tiles.clear()
            self.tiles[name] = solution.exact_tiles[name] = packed(name, np.block(list(rows.values())))

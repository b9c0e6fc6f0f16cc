"""The contact sheet's content: each image's thumbnail and doubt, worked out one at a time while somebody looks."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from itertools import chain
from time import monotonic
from typing import Any, NamedTuple

from ..core.tiling import is_tiled
from ..io import rendering
from ..model import Model
from ..project.state import DONE
from ..result import Result
from .errors import explain
from .results import DoneResult
from .session import Session
from .threads import reviewer

_SIDE = 256  # pixels; twice a cell's, for sharp screens
_LEASE = 2.0  # seconds for which the work goes on after the last `look`, since a page may close without a word


class Entry(NamedTuple):
    serial: int
    """Counts the entries made so far."""
    thumbnail: bytes | None
    doubt: float | None = None
    error: str | None = None
    objects: int | None = None
    """How many are counted."""


class Review:
    """`entries` are by index. Those whose serial is below `fresh_from` are of earlier marks or settings."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.entries: dict[int, Entry] = {}
        self.fresh_from = 0
        self._serial = 0
        self._basis: tuple[Any, ...] = ()
        self._wanted: Sequence[int] = ()
        self._until = 0.0
        self._job: Future[None] | None = None

    def look(self, wanted: Sequence[int]) -> bool:
        """Work on these images first, and then on the others. Returns whether there is work left."""
        self._wanted, self._until = wanted, monotonic() + _LEASE
        if (basis := self._current_basis()) != self._basis:
            self._basis, self.fresh_from = basis, self._serial + 1
        left = next(self._left(), None) is not None
        if left and (not self._job or self._job.done()):
            self._job = reviewer.submit(self._work, basis)
        return left

    def stop(self) -> None:
        """End the work after the image that is under way, so that strokes have the machine."""
        self._until = 0.0

    def _current_basis(self) -> tuple[Any, ...]:
        return self._session.inputs(), list(self._session.state.rasters(DONE))

    def _left(self) -> Iterator[int]:
        """The indices that have no fresh entry: the wanted ones first, then the others by their last doubt."""
        entries, fresh_from = self.entries.copy(), self.fresh_from

        def rest() -> Iterator[int]:
            indices = range(len(self._session.gallery)) if self._session.inputs().solvable else ()
            yield from sorted(indices, key=lambda i: -(entries[i].doubt or 0) if i in entries else -1)

        return (i for i in chain(self._wanted, rest()) if i not in entries or entries[i].serial < fresh_from)

    def _work(self, basis: tuple[Any, ...]) -> None:
        results: list[Result[Model]] = []
        while monotonic() < self._until and (index := next(self._left(), None)) is not None:
            serial = self._serial = self._serial + 1
            if self._current_basis() != basis:
                return
            try:
                if not results and (basis[0].solvable or basis[1]):
                    results = self._session.results()
                self.entries[index] = self._entry(serial, index, results[index] if results else None)
            except Exception as error:  # a lazy image's chunks, or a user's classifier, can fail in any way
                self.entries[index] = Entry(serial, None, error=explain(error))

    def _entry(self, serial: int, index: int, result: Result[Model] | None) -> Entry:
        if isinstance(result, DoneResult):
            result = result.transient()
            return Entry(serial, result.thumbnail(_SIDE, "jpeg"), objects=_count(result))
        if result and self._session.inputs().solvable:
            result = result.transient()
            return Entry(serial, result.thumbnail(_SIDE, "jpeg"), result.doubt, objects=_count(result))
        return Entry(serial, rendering.thumbnail(self._session.gallery.image(index), None, (), _SIDE, "jpeg"))


def _count(result: Result[Model]) -> int | None:
    """The number of counted objects, unless the image is so large that its thumbnail has not solved it."""
    return len(result.instance_classes) if result.counted and not is_tiled(result.image.extent) else None

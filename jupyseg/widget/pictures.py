"""Reading one view's picture tiles, off the thread that handles messages."""

from collections.abc import Sequence
from concurrent.futures import Future
from time import monotonic

from ..session.errors import explain
from ..session.gallery import Gallery
from ..session.threads import readers
from . import tiles
from .tiles import TileName

_REPLY_BYTES = 4 << 20


class PictureReader:
    """`reading` has the tiles that have not been collected, and `since` is when one last arrived."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self.reading: dict[TileName, Future[bytes]] = {}
        self.since = 0.0

    def want(self, names: Sequence[TileName]) -> None:
        """Start reading these tiles, and give up on any others."""
        for name in self.reading.keys() - names:
            self.reading.pop(name).cancel()
        if not self.reading:
            self.since = monotonic()
        for name in names:
            if name not in self.reading:
                self.reading[name] = readers.submit(tiles.picture, self._gallery.image(name.image), name)

    def collect(self, errors: list[str]) -> dict[TileName, bytes]:
        """The tiles that are ready, as many as fit in one reply."""
        found: dict[TileName, bytes] = {}
        for name, job in list(self.reading.items()):
            if job.done() and sum(map(len, found.values())) < _REPLY_BYTES:
                try:
                    found[name] = self.reading.pop(name).result()
                except Exception as error:  # a lazy image's chunk can fail in its library's own ways
                    errors.append(f"Part of the image could not be read. {explain(error)}")
        if found:
            self.since = monotonic()
        return found

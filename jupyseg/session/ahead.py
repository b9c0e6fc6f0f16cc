"""Work that is done while the user rests, so that the next click or slice need not wait for it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from math import prod
from time import monotonic

from ..core.tiling import is_tiled, tile_shape
from ..core.window import Window
from .session import Session
from .threads import ahead

_MOST_SOLVED, _LONGEST = 1 << 25, 5.0  # voxels, seconds


class Ahead:
    """Calling a method again drops the work that its last call has left. Errors are not reported here."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._work: dict[str, Iterator[Callable[[], object]]] = {}

    def prepare_selecting(self, index: int, view: Window, following: int | None) -> None:
        """Prepare the Select tool for the `view` of one image, and then for all of the `following` image."""
        session = self._session

        def prepare(index: int, view: Window | None) -> None:
            session.selectors.of(index, session.inputs().keywords).prepare(view)

        later = [] if following is None else [partial(prepare, following, None)]
        self._start("selecting", iter([partial(prepare, index, view), *later]))

    def solve_volume(self) -> None:
        """Solve the tiles of the volume on show, from the plane on show outwards, until anything changes."""
        session, index, inputs = self._session, self._session.index, self._session.inputs()

        def tiles() -> Iterator[Callable[[], object]]:
            extent, (at, axis) = session.gallery.image(index).extent, session.plane
            if extent[0] > 1 and is_tiled(extent) and inputs.solvable:
                shape, result = tile_shape(extent), session.results()[index]
                every = Window.whole(extent).tiles(shape, extent)
                nearest = sorted(every, key=lambda tile: abs(tile.start[axis] + tile.stop[axis] - 2 * at))
                until = monotonic() + _LONGEST
                for tile in nearest[: _MOST_SOLVED // prod(shape)]:
                    # By slices, since those of some stacks are each solved whole.
                    for part in tile.tiles((1, *extent[1:]), extent):
                        if session.inputs() is not inputs or session.index != index or monotonic() > until:
                            return
                        yield partial(result.labels_in, part.overlap(tile))

        self._start("volume", tiles())

    def stop(self) -> None:
        self._work = {}

    def _start(self, kind: str, jobs: Iterator[Callable[[], object]]) -> None:
        def turn() -> None:
            with suppress(Exception):
                if self._work.get(kind) is jobs and (job := next(jobs, None)):
                    job()
                    ahead.submit(turn)

        self._work[kind] = jobs
        ahead.submit(turn)

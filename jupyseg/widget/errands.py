"""What a view asks for beside its requests: `Errand` in js/protocol.d.ts. No stroke waits for any of it."""

from base64 import b64encode
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from ..project.planes import Plane
from ..project.state import DONE
from ..session.ahead import Ahead
from ..session.display import channel_histograms
from ..session.errors import explain
from ..session.objects import Measurements
from ..session.reduction import MOST_SOLVED
from ..session.review import Review
from ..session.session import Session
from ..session.threads import NotReadyError, SlowCalls, background, previewer, reviewer
from ..session.tracks import tracks_by_key
from .picture_updater import PictureUpdater
from .saved_picture import SavedPicture
from .tiles import outline

Answer = TypeVar("Answer")
_BRIEF_WAIT = 0.01  # seconds


class Errands:
    """One method for each type of errand. One that is not ready raises `NotReadyError`, and the view asks again."""

    def __init__(self, session: Session, updater: PictureUpdater) -> None:
        self._session, self._updater = session, updater
        self._calls = SlowCalls(background)
        self._id = ""
        self._measured: tuple[tuple[Any, ...], Measurements] | None = None
        self._previews, self._tracking = SlowCalls(previewer), SlowCalls(reviewer)
        self.review, self.ahead = Review(session), Ahead(session)

    def reply(self, errand: dict[str, Any]) -> dict[str, Any]:
        """The `ErrandReply`."""
        arguments = dict(errand)
        self._id, kind = arguments.pop("errand"), arguments.pop("type")
        try:
            return {"errand": self._id, "ready": True, "value": getattr(self, f"_on_{kind}")(**arguments)}
        except NotReadyError:
            return {"errand": self._id, "ready": False}
        except Exception as error:  # raised in a handler, it would reach no cell
            return {"errand": self._id, "ready": True, "value": None, "error": explain(error)}

    def _later(self, compute: Callable[[], Answer]) -> Answer:
        return self._calls.result(self._id, compute, _BRIEF_WAIT)

    def _on_rest(self, image: int, zoom: list[float] | None) -> None:
        if image == self._session.index:
            self._session.display.zoom = zoom
        self._session.save_view()
        self.ahead.solve_volume()

    def _on_prepare(self, image: int, slice: int, axis: int, view: list[int], following: int | None) -> None:
        self.ahead.prepare_selecting(image, Plane(slice, axis).part(*view), following)

    def _on_preview(self, image: int, slice: int, axis: int, view: list[int], pixel: list[int]) -> Any:
        session, plane = self._session, Plane(slice, axis)
        find = partial(session.selectors.preview, image, session.inputs().keywords, plane, plane.part(*view), pixel)
        found = self._previews.result(self._id, find, _BRIEF_WAIT)
        return found and outline(found, plane)

    def _on_picture(self, solved: bool) -> dict[str, Any]:
        """Update the saved picture. It has labels if the slice is `solved` already, since they then cost little."""
        updater = self._updater
        if self._id in self._calls.running or updater.stale:
            updater.show(self._later(partial(updater.draw, MOST_SOLVED * solved)))
        return updater.saved.reference

    def _on_saved_output(self, id: str) -> dict[str, str]:
        return SavedPicture.by_id[id].output

    def _on_sheet(self, wanted: list[int], held: list[int], since: int) -> dict[str, Any]:
        """`SheetAnswer`. `held` has the serial of the thumbnail that the view has of each of the `wanted` images."""
        working = self.review.look(wanted)
        entries = self.review.entries.copy()
        own = {index: serial for index, serial in zip(wanted, held, strict=True) if index in entries}
        newer = ((index, entries[index]) for index, serial in own.items() if entries[index].serial > serial)
        return {
            "entries": [(i, e.serial, e.doubt, e.error, e.objects) for i, e in entries.items() if e.serial > since],
            "thumbnails": [(i, own.serial, b64encode(own.thumbnail or b"").decode()) for i, own in newer],
            "freshFrom": self.review.fresh_from,
            "working": working,
        }

    def _on_sheet_closed(self) -> None:
        self.review.stop()

    def _on_object(self, image: int, key: int) -> dict[str, Any] | None:
        return self._later(lambda: self._measurements(image).describe(key))

    def _on_distribution(self, image: int, measure: str) -> dict[str, Any]:
        return self._later(lambda: self._measurements(image).distribution(measure))

    def _on_tracks(self, image: int) -> Any:
        return self._tracking.result(self._id, partial(tracks_by_key, self._session, image), _BRIEF_WAIT)

    def _measurements(self, image: int) -> Measurements:
        session = self._session
        basis = session.inputs(), image, session.annotations.raster(DONE, image)
        if not self._measured or self._measured[0] != basis:
            self._measured = basis, Measurements(session.results()[image])
        return self._measured[1]

    def _on_histograms(self, image: int) -> list[dict[str, Any]]:
        return self._later(lambda: channel_histograms(self._session.gallery.image(image)))

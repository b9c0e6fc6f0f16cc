"""What a view asks for beside its requests: `Errand` in js/protocol.d.ts. No stroke waits for any of it."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from ..session.display import channel_histograms
from ..session.errors import explain
from ..session.reduction import MOST_SOLVED
from ..session.session import Session
from ..session.threads import NotReadyError, SlowCalls, background
from .portrait import Portrait

Answer = TypeVar("Answer")
_BRIEF_WAIT = 0.01  # seconds


class Errands:
    """One method for each type of errand. One that is not ready raises `NotReadyError`, and the view asks again."""

    def __init__(self, session: Session, portrait: Portrait) -> None:
        self._session, self._portrait = session, portrait
        self._calls = SlowCalls(background)
        self._id = ""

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

    def _on_picture(self, solved: bool) -> dict[str, Any]:
        """`solved` says whether the view has had all of the slice solved, so that its labels cost little."""
        portrait = self._portrait
        if self._id in self._calls.running or portrait.stale:
            portrait.show(self._later(partial(portrait.draw, MOST_SOLVED * solved)))
        return {"id": portrait.saved.id, "version": portrait.saved.version}

    def _on_saved_output(self) -> dict[str, str]:
        return self._portrait.saved.output

    def _on_histograms(self, image: int) -> list[dict[str, Any]]:
        return self._later(lambda: channel_histograms(self._session.gallery.image(image)))

"""One view's numbered actions: each is applied once and in order, and then saved."""

from time import monotonic

from ..session.actions import Action, Actions
from ..session.errors import explain
from ..session.session import Session
from ..session.threads import NotReadyError, SlowCalls

_SAVE_INTERVAL = 1.0  # seconds, during a drag


class ActionQueue:
    """`applied` is the number of the last action that was applied."""

    def __init__(self, session: Session, client: str, slow_calls: SlowCalls) -> None:
        self._session = session
        self.actions = Actions(session, client, slow_calls)
        self.applied = 0
        self._saved_at = 0.0

    def apply(self, first: int, actions: list[Action], errors: list[str]) -> bool:
        """Apply those of `actions`, numbered from `first`, that are next in line. Returns whether one has to wait."""
        if not actions:
            return False
        with self._session.editing():
            for number, action in enumerate(actions, first):
                if number == self.applied + 1:
                    try:
                        self.actions.apply(number, action)
                    except NotReadyError:
                        return True
                    except Exception as error:  # it is reported, and those after it go ahead
                        errors.append(explain(error))
                    self.applied = number
        return False

    def save(self, drawing: bool) -> None:
        """Save the project, but only now and then while the user is `drawing`."""
        if not drawing or monotonic() > self._saved_at + _SAVE_INTERVAL:
            self._session.save()
            self._saved_at = monotonic()

"""Training a network on a session's results, while the widget goes on answering."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from io import BytesIO

from ..project.state import NETWORK
from .errors import explain
from .session import Session
from .threads import trainer


def train_network(session: Session, progress: Callable[[float], None] | None = None) -> None:
    """Train a network, and make it the session's model in one undo step. Changing the marks meanwhile stops it."""
    inputs = session.inputs()

    def check(share: float) -> None:
        if session.inputs().seeds != inputs.seeds:
            raise ValueError("The training was stopped, since the marks changed.")
        if progress:
            progress(share)

    results = session.engine.results(inputs).results
    result = results[
        min((index for index, _ in inputs.seeds if index not in session.engine.left_out), default=session.index)
    ]
    model = result.train_network(progress=check) if progress else result.train_network()
    model.save(file := BytesIO())
    with session.editing():
        check(1)
        state = session.state.with_model(NETWORK, file.getvalue(), {c.value: c.value for c in model.classes})
        session.change(state, "training a network")
    session.save()


def start_training(session: Session) -> None:
    """Run `train_network` on a thread, unless it runs already. `session.training` follows it."""
    training = session.training

    def report(share: float) -> None:
        if training.cancelled:
            raise CancelledError
        training.progress = share

    def run() -> None:
        try:
            train_network(session, report)
        except CancelledError:
            pass
        except Exception as error:  # PyTorch may be missing, or fail in its own ways
            session.notices["training"] = explain(error)
        finally:
            training.progress = None

    if training.progress is None:
        session.notices.pop("training", None)
        training.progress, training.cancelled = 0.0, False
        trainer.submit(run)

"""What a user should be told about a session as it is now."""

from collections.abc import Sequence
from typing import NamedTuple

from .errors import counted, explain
from .session import Session

_NAMED = 6  # names in one notice, at most


class Notice(NamedTuple):
    kind: str
    """"info" or "error"."""
    text: str
    offer: tuple[str, str] | None = None
    """A button's label, and the type of the action that it takes."""


def notices(session: Session) -> list[Notice]:
    project, engine, annotations, gallery = session.project, session.engine, session.annotations, session.gallery
    inputs = session.inputs()
    failure = engine.segmenters.failure if inputs.keywords["backbone"] else None
    found = [
        Notice("error", project.failure or "", ("Try again", "save")),
        Notice("error", project.damage or ""),
        Notice("error", f"The network could not be loaded. {explain(failure)}" if failure else ""),
        Notice("info", engine.notice or ""),
    ]
    for topic, text in list(session.notices.items()):
        kind = "error" if topic in ("settings", "callback", "other projects", "training", "guesses") else "info"
        found.append(Notice(kind, text, ("Start over", "start_over") if topic == "restored" else None))
    marked = {index for index, _ in inputs.seeds}
    if left_out := {index: error for index, error in engine.left_out.items() if index in marked}:
        titles, reason = _listed([gallery.titles[i] for i in left_out]), explain(next(iter(left_out.values())))
        found.append(Notice("error", f"The marks on {titles} are not used. {reason}"))
    if aside := annotations.kept_aside():
        titles = _listed([gallery.titles[index] for index in sorted(set(aside.values()))])
        text = f"The pixels of {titles} may have changed since the marks were made, so those are kept aside."
        found.append(Notice("info", text, ("Use the marks", "restore_marks")))
    if count := annotations.without_image():
        found.append(Notice("info", f"This project also keeps the marks of {counted(count, 'image')} not shown here."))
    if gallery.passed_over:
        found.append(Notice("info", f"Not opened as images: {_listed([path.name for path in gallery.passed_over])}."))
    if inputs.network:
        also = ", and labels the unmarked images," * gallery.many
        text = f"The trained network is the model{also} until you change the marks."
        found.append(Notice("info", text, ("Discard", "drop_network")))
    elif inputs.guess:
        source = "a loaded model" if inputs.guess == "model" else "a first guess"
        found.append(
            Notice("info", f"These labels start from {source}. Paint to correct them.", ("Unload", "drop_guess"))
        )
    return [notice for notice in found if notice.text]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")

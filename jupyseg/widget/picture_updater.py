"""Keeping an annotator's saved picture up with its result."""

from typing import Any, NamedTuple

import PIL.Image

from ..project.state import DONE
from ..session.display import Style
from ..session.errors import counted
from ..session.session import Session
from ..session.snapshot import snapshot
from .saved_picture import SavedPicture

_LEAST_SIDE, _MOST_DRAWN = 320, 800  # pixels; a larger image is halved until it fits


class Drawing(NamedTuple):
    subject: tuple[Any, ...]
    picture: PIL.Image.Image
    legend: list[tuple[str, str]]
    description: str


class PictureUpdater:
    """Any thread may `draw`; the kernel's own calls `show`."""

    def __init__(self, session: Session, saved: SavedPicture) -> None:
        self._session, self.saved = session, saved
        self._shown: tuple[Any, ...] = ()

    @property
    def stale(self) -> bool:
        return self.saved.displayed and self._subject() != self._shown

    def draw(self, most_solved: int) -> Drawing:
        """The picture has labels if no more than `most_solved` pixels have to be solved for them."""
        session, subject = self._session, self._subject()
        picture, shares, objects, _ = snapshot(session, self._style(), _MOST_DRAWN, most_solved)
        if (zoom := _LEAST_SIDE // max(picture.size)) > 1:
            picture = picture.resize((zoom * picture.width, zoom * picture.height), PIL.Image.Resampling.NEAREST)
        amounts = {value: f" {shares.get(value, 0):.1%}" for value, *_ in session.state.classes if shares}
        amounts |= {value: f": {counted(count, 'object')}" for value, count in objects.items()}
        legend = [(name + amounts.get(value, ""), color) for value, name, color in session.state.classes]
        where = (
            f", {('slice', 'row', 'column')[session.plane.axis]} {session.plane.at}"
            if session.gallery.image(session.index).is_stack
            else ""
        )
        return Drawing(subject, picture, legend, f"jupyseg: {session.gallery.titles[session.index]}{where}")

    def show(self, drawing: Drawing) -> None:
        self._shown = drawing.subject
        self.saved.update(drawing.picture, drawing.legend, drawing.description)

    def _style(self) -> Style:
        """A reader has no switch, so the whole result shows whatever the widget hides."""
        style = self._session.display.style
        return style._replace(overlay=True, opacity=style.opacity or Style().opacity, hidden=())

    def _subject(self) -> tuple[Any, ...]:
        session = self._session
        content = session.inputs(), list(session.state.rasters(DONE))
        return *content, session.index, session.slice, session.display.planes, session.display.channels, self._style()

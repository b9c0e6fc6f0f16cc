"""The notebook widget."""

import os
from typing import Any
from warnings import warn

from ..session.session import Session
from .annotator import Annotator

__all__ = ["Annotator", "annotate"]


def annotate(
    image: Any, seeds: Any = None, *, project: str | os.PathLike[str] | bool | None = True, **settings: Any
) -> Annotator:
    """A widget in which to paint a few strokes and see every pixel get a class.

    `image` is an array, a path, a list of them, or a folder. `seeds` are marks to start from, as `segment` takes
    them. Work is saved as it is made, and restored when the same call is run again: `project` names the file,
    and False turns that off. The other keywords, `classes` among them, are those of `segment`.
    """
    session = Session(image, seeds, project, settings)
    if session.project.damage:  # also for a run with no browser
        warn(session.project.damage, stacklevel=2)
    return Annotator(session)

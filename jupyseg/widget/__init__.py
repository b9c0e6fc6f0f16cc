"""The notebook widget."""

from __future__ import annotations

import os
from typing import Any, overload
from warnings import warn

import numpy as np

from ..image.collection import ImageList, ImageSource, Picture, Shaped
from ..model import Model
from ..result import Result
from ..results import Results
from ..session.session import Session
from .annotator import Annotator

__all__ = ["Annotator", "annotate"]

ProjectFile = str | os.PathLike[str] | bool | None


@overload
def annotate(
    image: ImageList, seeds: Any = None, *, pins: Any = None, project: ProjectFile = True, **settings: Any
) -> Annotator[list[np.ndarray | None], Results[Model]]: ...


@overload
def annotate(
    image: Shaped | Picture, seeds: Any = None, *, pins: Any = None, project: ProjectFile = True, **settings: Any
) -> Annotator[np.ndarray, Result[Model]]: ...


@overload
def annotate(
    image: str | os.PathLike[str],
    seeds: Any = None,
    *,
    pins: Any = None,
    project: ProjectFile = True,
    **settings: Any,
) -> Annotator[np.ndarray | list[np.ndarray | None], Result[Model] | Results[Model]]: ...


def annotate(
    image: ImageSource | ImageList,
    seeds: Any = None,
    *,
    pins: Any = None,
    project: ProjectFile = True,
    **settings: Any,
) -> Annotator[Any, Any]:
    """Make a widget in which to paint a few strokes and see every pixel get a class.

    Parameters
    ----------
    image : array, path, list of them, folder or pattern
        The marks on all the images of a list, a folder or a pattern such as "plate/*.tif" train together.
    seeds : array, path, or list of them, optional
        Seeds to start from, as `segment` takes them: also a folder of them, or another tool's outlines.
    pins : array, path, or list of them, optional
        Pins to start from, likewise.
    project : path or bool, default True
        The file that each change is saved to and restored from. True chooses one in `.jupyseg/`; False saves nothing.
    **settings
        As in `segment`, `classes` among them. A `mask` is the region to start from, and
        `initial` a guess that strokes correct; the project keeps both.

    Returns
    -------
    Annotator
        The widget. For a list or a folder, its seeds, labels, probabilities and results are lists.
    """
    session = Session(image, seeds, project, settings, pins)
    if session.project.damage:  # also for a run with no browser
        warn(session.project.damage, stacklevel=2)
    return Annotator(session)

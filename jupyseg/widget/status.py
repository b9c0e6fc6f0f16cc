"""A session as a view shows it: `State` in js/protocol.d.ts."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ..io.digests import short_digest
from ..project.classes import next_classes
from ..project.project import last_step
from ..project.state import DONE, GUESS, OUTSIDE, PINS, SEEDS
from ..session import choices
from ..session.notices import Notice, notices
from ..session.selectors import uses_sam
from ..session.session import LIMITS, Session
from ..settings import METHODS

_ALWAYS_USED = ("device", "backbone")  # the Select tool needs them, whatever gives the labels


def status(
    session: Session, readable: bool, activity: str | None, errors: Iterable[str | None], selected: bool
) -> dict[str, Any]:
    """`readable` says whether the image on show can be read, and `selected` whether it has only selected objects.

    `errors` are the view's own, or None.
    """
    project, annotations, inputs = session.project, session.annotations, session.inputs()
    pictures, path, timed = annotations.catalogue.indices, project.path, session.gallery.timed
    undo, redo = (last_step(steps, pictures) for steps in (project.undo_steps, project.redo_steps))
    shown = [*(Notice("error", text) for text in errors if text), *notices(session)]
    return {
        "revision": session.revision,
        "basis": session.revision - session.moves,
        "index": session.index,
        "count": 1 if timed else len(session.gallery),
        "time": timed and {"count": timed.time_points, "interval": timed.interval},
        "classes": [entry._asdict() for entry in session.state.classes],
        "nextClasses": [entry._asdict() for entry in next_classes(session.state.classes)],
        "marked": annotations.having(SEEDS),
        "done": annotations.having(DONE),
        "skipped": annotations.skipped(),
        "markedSlices": annotations.raster(SEEDS, session.index).marked_slices if readable else [],
        "layers": [layer.name for layer in annotations.layers(session.index)] if readable else [],
        "undo": undo and undo.label,
        "redo": redo and redo.label,
        "smoothness": float(inputs.keywords["smoothness"]),
        "reach": inputs.keywords["reach"],
        "counted": inputs.keywords["objects"] or [],
        "limits": {name: np.asarray(inputs.keywords[name]).tolist() for name in LIMITS},
        "pinned": annotations.having(PINS),
        "more": _more_settings(inputs.keywords),
        "idle": _idle_settings(session, readable, selected),
        "sam": uses_sam(inputs.keywords) and not session.engine.segmenters.failure,
        "solvable": inputs.solvable,
        "guess": inputs.guess,
        "trained": bool(inputs.network),
        "hasStartingGuess": bool(session.call.initial),
        "training": session.training.progress,
        "masked": annotations.having(OUTSIDE),
        "hasStartingMask": bool(session.call.regions),
        "hasStartingSeeds": bool(session.call.seeds),
        "activity": activity,
        "device": session.engine.device,
        "project": {
            "id": path and short_digest(bytes(path)),
            "path": path and str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path),
            "saved": project.saved,
            "failed": bool(project.failure),
        },
        "notices": [{"id": notice.text, **notice._asdict()} for notice in shown],
    }


def _more_settings(keywords: dict[str, Any]) -> dict[str, Any]:
    return {
        "menus": {name: choices.menu(name, keywords[name])._asdict() for name in choices.MENUS},
        "features": choices.split_features(keywords["features"])[0],
        "caption": choices.features_caption(keywords["features"]),
    }


def _idle_settings(session: Session, readable: bool, selected: bool) -> dict[str, str]:
    """Why a setting would change nothing now, for each one that would not."""
    inputs, idle = session.inputs(), dict[str, str]()
    method = inputs.keywords["method"]
    if not (METHODS[method] if isinstance(method, str) else method).prior.spatial:
        idle["reach"] = "This method always looks everywhere"
    if session.index in session.annotations.having(DONE):
        idle |= dict.fromkeys(("smoothness", "reach"), "This image is done, so its labels stay")
    stages = [
        "smoothness",
        "reach",
        "features",
        *(name for name in choices.MENUS if name not in _ALWAYS_USED),
    ]
    if selected:
        idle |= dict.fromkeys(("smoothness", "reach"), "Only selected objects are marked, and their outlines stay")
    if inputs.guess == "model":
        idle |= dict.fromkeys(stages, "The loaded model has its own settings")
    elif inputs.guess and (
        (readable and GUESS in session.annotations.layers(session.index)) or not session.gallery.many
    ):
        idle |= dict.fromkeys(("smoothness", "reach"), "The first guess stays, apart from your corrections")
    if inputs.network:
        names = ["objects"] if inputs.network.values else []
        if not any(index == session.index for index, _ in inputs.seeds):
            names += stages
        idle |= dict.fromkeys(names, "The trained network has its own settings")
    return idle

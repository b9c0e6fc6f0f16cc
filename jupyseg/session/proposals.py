"""The object that the Select tool proposes. Its prompts are in the project, so each click is undone and saved."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.background import background_of, is_background
from ..project.classes import is_unnamed, with_background
from ..project.project import STROKE
from ..project.raster import values_in
from ..project.state import DONE, PINS, PROPOSALS, SEEDS, ProjectState
from . import kept
from .selectors import Prompts
from .session import Session

if TYPE_CHECKING:
    from ..pipeline.selection import Selection

Run = Callable[[Hashable, Callable[[], Any]], Any]
"""Calls a slow function, or raises `NotReadyError` while the one with that key runs elsewhere."""


def proposed(session: Session) -> dict[int, Prompts]:
    """The prompts of each image that has a proposal, by index."""
    indices = session.annotations.catalogue.indices
    return {indices[key]: Prompts(**own) for key, own in session.state.record(PROPOSALS).items() if key in indices}


def finder(session: Session, index: int, prompts: Prompts, final: bool = False) -> Callable[[], Selection]:
    """A function that selects the object for `prompts`. It takes no lock, so it can run on another thread."""
    keywords = session.inputs().keywords
    seeds, pins = (session.annotations.raster(layer, index) for layer in (SEEDS, PINS))
    if session.engine.segmenters.failure:
        keywords = keywords | {"backbone": None}

    def find() -> Selection:
        found = session.selectors.select(index, keywords, prompts, final)
        clicked = [prompts.plane.voxel(pixel) for pixel in prompts.points]
        return found._replace(mask=kept.left_free(found.window, found.cell, found.mask, seeds, pins, clicked))

    return find


def propose(
    session: Session, index: int, new: Prompts, run: Run, fresh: bool = False, gesture: str | None = None
) -> None:
    """Add to the open proposal's prompts. A box, a `fresh` click or one of another plane or class keeps it first."""
    earlier = proposed(session).get(index)
    if earlier and not (fresh or new.box) and (earlier.name, earlier.plane) == (new.name, new.plane):
        points = [at for at in earlier.points if at not in new.outside]
        outside = [at for at in earlier.outside if at not in new.points]
        # The view stays the first click's, so that zooming does not change the answers that were corrected.
        new = earlier._replace(points=[*points, *new.points], outside=[*outside, *new.outside])
    elif not (new.points or new.box):
        raise ValueError("Click an object, or drag a box around it, before taking from it.")
    else:
        keep(session, run)
    if new.points or new.box:
        # First, so that prompts that are refused are not stored.
        run(("click", index, repr(new)), finder(session, index, new))
    session.change(_with_prompts(session, index, new if new.points or new.box else None), STROKE, gesture)


def drop(session: Session, index: int) -> None:
    session.change(_with_prompts(session, index, None), STROKE)


def keep(session: Session, run: Run = lambda key, find: find()) -> None:
    """Turn each proposal into a pin with marks of its class, which is counted from then on."""
    for index, prompts in proposed(session).items():
        found = run(("keep", index, repr(prompts)), finder(session, index, prompts, final=True))
        classes, counted = session.state.classes, session.inputs().keywords["objects"] or []
        value = next((entry.value for entry in classes if entry.name == prompts.name), classes[-1].value)
        if value not in counted:
            session.count(counted)  # in the project, so that undoing this stops counting the class
        state = _with_prompts(session, index, None)
        state = state if value in counted else _counting(session, state, value, counted)
        key, shape = session.annotations.catalogue.key(index), session.gallery.shape(index)
        session.change(kept.with_object(state, key, shape, (found.window, found.mask), value), STROKE)


def _with_prompts(session: Session, index: int, prompts: Prompts | None) -> ProjectState:
    return session.state.updated(PROPOSALS, {session.annotations.catalogue.key(index): prompts and prompts._asdict()})


def _counting(session: Session, state: ProjectState, value: int, counted: Sequence[int]) -> ProjectState:
    """`state` with one more class counted, and another left for the rest of the image."""
    before = background_of(state.classes, counted)
    state = with_background(state.updated("counted", {str(value): True}), {value, *counted})
    rest = next(entry for entry in state.classes if entry.value == background_of(state.classes, (value, *counted)))
    marked = values_in(tile for *_, seeds in state.rasters(SEEDS) for tile in seeds.tiles.values())
    if session.inputs().guess or not marked.issubset(counted):
        return state
    if not (is_background(rest) or is_unnamed(rest)):
        session.notices["outcome"] = f"What you do not select is “{rest.name}”, the first class that is not counted."
    if before == value:  # in the done labels it stood for the rest, which must not become one large object
        table = np.arange(256, dtype=np.uint8)
        table[value] = rest.value
        for _, key, labels in list(state.rasters(DONE)):
            state = state.with_raster(DONE, key, labels.mapped(table))
    return state

"""Adding, editing, clearing and deleting classes, each as one undo step. Call these within `Session.editing`."""

from typing import Any

from ..core.background import background_of
from ..project.classes import IDENTITY, free_value, with_class
from ..project.raster import Raster, values_in
from ..project.state import CLASS_LAYERS, DONE, MODEL, NETWORK, SEEDS
from . import kept
from .session import Session


def add(session: Session, entry: dict[str, Any]) -> None:
    """`entry` is the class that the view already paints with. Another view may have taken its value since."""
    state = session.state
    if entry.get("value", 0) in (taken := {0, *(c.value for c in state.classes)}):
        entry = {"value": free_value(taken)}
    session.change(with_class(state, **entry), "adding a class")


def edit(session: Session, value: int, name: str | None, color: str | None) -> None:
    """Rename or recolour a class."""
    state = session.state
    if name == "":
        raise ValueError("A class needs a name.")
    edited = (c._replace(name=name or c.name, color=color or c.color) if c.value == value else c for c in state.classes)
    session.change(state.with_classes(edited), "editing a class")


def clear(session: Session, value: int) -> None:
    """Erase a class's marks on all images."""
    state = before = session.state
    for _, key, seeds in before.rasters(SEEDS):
        if key in session.annotations.catalogue.indices:
            state = kept.without_class(state, key, seeds, value)
    session.change(state, "clearing a class")


def delete(session: Session, value: int) -> None:
    """Clear a class and remove it. It stays if pictures that are not among the images are marked with it."""
    if value in (counted := session.inputs().keywords["objects"] or ()):
        session.count(counted)  # in the project, so that undoing this counts the class again
    state = before = session.state
    if len(state.classes) == 1:
        raise ValueError("The last class cannot be deleted.")
    absent, needed, rest = session.annotations.absent(), False, IDENTITY.copy()
    rest[value] = background_of(state.classes, [value]) or 0  # which takes its place in a guess
    for layer, key, raster in before.rasters(*CLASS_LAYERS):
        if value in values_in(raster.tiles.values()):
            needed |= key in absent
            if key not in absent and layer == SEEDS:
                state = kept.without_class(state, key, raster, value)
            elif key not in absent:
                state = state.with_raster(layer, key, Raster(raster.shape) if layer == DONE else raster.mapped(rest))
    if needed:
        name = next(entry.name for entry in state.classes if entry.value == value)
        session.notices["class kept"] = f"“{name}” stays, since images that are not shown here have it."
        session.touch()
    else:
        state = state.with_classes(entry for entry in state.classes if entry.value != value)
        state = state.updated("counted", {str(value): None})
    for section in (MODEL, NETWORK):
        state = state.without_model(section) if str(value) in state.entries(f"{section}-classes") else state
    session.change(state, "deleting a class")

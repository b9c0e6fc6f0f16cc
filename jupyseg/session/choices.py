"""The settings that are seldom changed, as menus and ticks. The widget's card and `w.panel` both show these."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..settings import CHOICES

MENUS = ("method", "classifier", "solver", "backbone", "device", "scale")
OWN = "your own"
"""Stands for a function or an object that was passed in Python."""
_SCALES = (1.0, 0.5, 0.25, 0.125)
# What None means for the settings that can be None.
_UNSET = {"classifier": "the method's", "solver": "the method's", "backbone": "none"}


class Menu(NamedTuple):
    options: tuple[tuple[str, Any], ...]
    """A label and a value each. "" stands for None."""
    value: Any


def menu(name: str, value: Any) -> Menu:
    """The menu of a setting that has this value."""
    if name == "scale":
        scales = sorted({*_SCALES, float(value)}, reverse=True)
        return Menu(tuple((f"{100 * scale:g}%", scale) for scale in scales), float(value))
    options = [(_UNSET[name], "")] if name in _UNSET else []
    options += [(choice, choice) for choice in CHOICES[name]]
    if value is None or (isinstance(value, str) and value in CHOICES[name]):
        return Menu(tuple(options), value or "")
    return Menu((*options, (OWN, OWN)), OWN)


def split_features(features: Any) -> tuple[dict[str, bool], list[Any]]:
    """Whether the setting has each of the named features; and the rest of it, which is the user's own."""
    entries = features if isinstance(features, list | tuple) else [features] * (features is not None)
    named = {entry for entry in entries if isinstance(entry, str)}.intersection(CHOICES["features"])
    own = [entry for entry in entries if not (isinstance(entry, str) and entry in named)]
    return {name: name in named for name in CHOICES["features"]}, own


def features_caption(features: Any) -> str:
    besides = "besides your own" if split_features(features)[1] else "with none ticked, the method's own"
    return f"Features ({besides})"


def chosen(settings: Mapping[str, Any], name: str, value: Any) -> dict[str, Any]:
    """The change of `settings` that a menu's value stands for. For "features", the value lists the ticked names."""
    if name == "features":
        return {name: value + split_features(settings[name])[1] or None}
    return {} if value == OWN else {name: None if value == "" else value}

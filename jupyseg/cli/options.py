"""Options that several commands share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

_READING: dict[str, dict[str, Any]] = {
    "channel_axis": {
        "type": int,
        "metavar": "N",
        "help": "the axis that holds channels, if the file does not say",
    },
    "color": {"choices": ("rgb", "gray", "channels"), "help": "what the channels are, if the file is wrong"},
    "spacing": {"type": float, "nargs": "+", "metavar": "SIZE", "help": "pixel size: [[slices] rows] cols"},
    "series": {"type": int, "metavar": "N", "help": "which of a file's several images, from 0"},
    "time": {"type": int, "metavar": "N", "help": "which time point of a file that also has slices, from 0"},
}

_SETTINGS: dict[str, dict[str, Any]] = {
    "classes": {
        "nargs": "+",
        "metavar": "NAME",
        "help": "names for seed values 1, 2, …, or VALUE=NAME pairs",
    },
    "method": {"help": "auto (the default), santner or co3"},
    "features": {"nargs": "+", "metavar": "NAME", "help": "feature families, in place of the method's"},
    "classifier": {"metavar": "NAME", "help": "a classifier, in place of the method's"},
    "smoothness": {"type": float, "metavar": "X", "help": "1 by default, 0 for none, larger is smoother"},
    "reach": {"help": "auto (the default), near or everywhere"},
    "solver": {"metavar": "NAME", "help": "a solver, in place of the method's"},
    "backbone": {"metavar": "NAME", "help": "dinov2 adds a pretrained network"},
    "mask": {"type": Path, "metavar": "FILE", "help": "not 0 inside the region to segment"},
    "scale": {"type": float, "metavar": "X", "help": "below 1, work on a copy that is so much smaller"},
    "device": {"help": "auto (the default), cpu or cuda"},
}


def add_reading(parser: ArgumentParser) -> None:
    """Declare the keywords of `read_image`."""
    _add(parser, "reading images", _READING)


def add_settings(parser: ArgumentParser) -> None:
    """Declare the settings of `segment`."""
    _add(parser, "settings", _SETTINGS)


def reading(arguments: Namespace) -> dict[str, Any]:
    return _given(arguments, _READING)


def settings(arguments: Namespace) -> dict[str, Any]:
    given = _given(arguments, _SETTINGS)
    pairs = [name.partition("=") for name in given.get("classes", ())]
    if pairs and all(value.isdecimal() and sign for value, sign, _ in pairs):
        given["classes"] = {int(value): name for value, _, name in pairs}
    return given


def _add(parser: ArgumentParser, title: str, options: dict[str, dict[str, Any]]) -> None:
    group = parser.add_argument_group(title)
    for name, option in options.items():
        group.add_argument("--" + name.replace("_", "-"), **option)


def _given(arguments: Namespace, options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name in options if (value := getattr(arguments, name)) is not None}

"""Options that several commands share."""

import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Iterable, Sequence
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
    "time_axis": {"type": int, "metavar": "N", "help": "the axis that is time, if the file does not say; usually 0"},
    "interval": {"type": float, "metavar": "SECONDS", "help": "from one frame to the next"},
    "series": {"type": int, "metavar": "N", "help": "which of a file's several images, from 0"},
    "time": {"type": int, "metavar": "N", "help": "only this time point, from 0"},
}

_SETTINGS: dict[str, dict[str, Any]] = {
    "classes": {
        "nargs": "+",
        "metavar": "NAME",
        "help": "names for seed values 1, 2, …, or VALUE=NAME pairs",
    },
    "objects": {
        "flag": "--count",  # --objects names the table
        "nargs": "+",
        "metavar": "NAME",
        "help": "the names or values of the classes that are split into single objects",
    },
    "min_size": {"type": float, "metavar": "X", "help": "leave out smaller objects; in the image's units, squared"},
    "max_size": {"type": float, "metavar": "X", "help": "leave out larger objects"},
    "exclude_border": {"action": "store_const", "const": True, "help": "leave out objects that touch the border"},
    "method": {"help": "auto (the default), santner or co3"},
    "features": {"nargs": "+", "metavar": "NAME", "help": "feature families, in place of the method's"},
    "classifier": {"metavar": "NAME", "help": "a classifier, in place of the method's"},
    "smoothness": {"type": float, "metavar": "X", "help": "1 by default, 0 for none, larger is smoother"},
    "reach": {"help": "auto (the default), near or everywhere"},
    "solver": {"metavar": "NAME", "help": "a solver, in place of the method's"},
    "backbone": {"metavar": "NAME", "help": "dinov2 or sam adds a pretrained network"},
    "mask": {"type": Path, "metavar": "FILE", "help": "not 0 inside the region to segment"},
    "initial": {
        "type": Path,
        "metavar": "FILE",
        "help": "a first guess for the seeds to correct: labels, a mask, probabilities, a model, or a folder of those",
    },
    "scale": {"type": float, "metavar": "X", "help": "below 1, work on a copy that is so much smaller"},
    "adapt": {
        "flag": "--no-adapt",
        "action": "store_const",
        "const": False,
        "help": "keep the first marked image's brightness scale for the others",
    },
    "device": {"help": "auto (the default), cpu or cuda"},
}

SUMMARIES = {
    "areas": "a table of each image's classes (.csv)",
    "objects": "a table of all objects (.csv)",
    "coco": "COCO annotations (.json)",
}
EXPORTS = (
    "labels", "instances", "probabilities", "overlay", "cutout", "polygons", "coco", "yolo", "rois", "objects", "areas",
    "tracks", "mesh",
)  # fmt: skip


def add_exports(parser: ArgumentParser) -> None:
    """Declare what is written for many images."""
    group = parser.add_argument_group("a file for each image")
    group.add_argument("-o", "--output", type=Path, metavar="DIR")
    group.add_argument("--what", choices=EXPORTS, help="the export (default: labels)")
    group.add_argument(
        "--format",
        help="png, tif, npy, zarr, nii, nii.gz or nrrd (default: png for photos, tif, or the input's own); "
        "for a mesh, ply, obj or stl",
    )
    group.add_argument("--validation", type=float, metavar="SHARE", help="for yolo: the images to hold out, as 0.2")
    group = parser.add_argument_group("one file for all images")
    for name, text in SUMMARIES.items():
        group.add_argument(f"--{name}", type=Path, metavar="FILE", help=text)
    parser.add_argument(
        "--classes",
        nargs="+",
        metavar="NAME",
        help="the names or values of the classes that tables, objects and cut-outs are limited to",
    )


def exports(arguments: Namespace, known: Sequence[Any]) -> list[tuple[Path, str, dict[str, Any]]]:
    """The path, kind and options of each export that `add_exports` was given, for these `known` classes."""
    from ..io.writers.exports import check_options, takes_classes
    from ..io.writers.formats import checked_export, overwrites

    found: list[tuple[Path, str, dict[str, Any]]] = []
    for what in SUMMARIES:
        if path := getattr(arguments, what):
            checked_export(path, what)
            if any(overwrites(path, other) for other, _, _ in found):
                raise ValueError(f"Two outputs are both named {path}.")
            found.append((path, what, {}))
    if arguments.output:
        found.append((arguments.output, arguments.what or "labels", given(arguments, ("format", "validation"))))
    elif not found or given(arguments, ("what", "format", "validation")):
        raise ValueError("Say where to write: -o DIR for a file for each image, or --areas, --objects or --coco FILE.")
    if arguments.classes and not any(takes_classes(what) for _, what, _ in found):
        raise ValueError(f"--classes limits tables, objects and cut-outs; {found[0][1]} always hold every class.")
    for _, what, own in found:
        if arguments.classes and takes_classes(what):
            own["classes"] = class_keys(arguments.classes, [entry.name for entry in known])
        check_options(what, {key: own[key] for key in own.keys() - {"format", "validation"}}, known)
    return found


def save_all(results: Any, exports: Iterable[tuple[Path, str, dict[str, Any]]]) -> bool:
    """Save `Results`, with each warning as a line of standard error. Returns whether any image failed."""
    failed = False
    for path, what, own in exports:
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
            results.save(path, what, **own)
        for warning in caught or ():
            print(f"jupyseg: {warning.message}", file=sys.stderr)
        failed |= bool(results.failed)
    return failed


def class_keys(words: Sequence[str], names: Collection[str]) -> list[str | int]:
    """Classes as they were typed: a number is a value, unless it is a class's name."""
    return [int(word) if word.isdecimal() and word not in names else word for word in words]


def add_reading(parser: ArgumentParser) -> None:
    """Declare the keywords of `read_image`."""
    _add(parser, "reading images", _READING)


def add_settings(parser: ArgumentParser) -> None:
    """Declare the settings of `segment`."""
    _add(parser, "settings", _SETTINGS)


def reading(arguments: Namespace) -> dict[str, Any]:
    return given(arguments, _READING)


def settings(arguments: Namespace) -> dict[str, Any]:
    chosen = given(arguments, _SETTINGS)
    pairs = [name.partition("=") for name in chosen.get("classes", ())]
    if pairs and all(value.isdecimal() and sign for value, sign, _ in pairs):
        chosen["classes"] = {int(value): name for value, _, name in pairs}
    if "objects" in chosen:
        names = chosen.get("classes", ())
        chosen["objects"] = class_keys(chosen["objects"], names.values() if isinstance(names, dict) else names)
    return chosen


def _add(parser: ArgumentParser, title: str, options: dict[str, dict[str, Any]]) -> None:
    group = parser.add_argument_group(title)
    for name, option in options.items():
        keywords: dict[str, Any] = {"dest": name} | option
        group.add_argument(keywords.pop("flag", "--" + name.replace("_", "-")), **keywords)


def given(arguments: Namespace, options: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in options if (value := getattr(arguments, name)) is not None}

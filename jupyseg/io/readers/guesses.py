"""A first guess at an image's classes, from an array or a file: labels, a binary mask or probabilities."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...backend.arrays import to_host
from ...core.background import BACKGROUND, background_of, is_background
from ...core.classes import MAX_CLASSES, LabelClass, as_classes, numbered_classes
from ...core.window import Window
from ...image import Image
from ...image.adapters import describe, is_instance
from .annotations import is_outlines
from .seeds import check_place, marked_image, values_on

_FULL = {1, 255, 65535}  # what a binary mask holds inside


class Guess(NamedTuple):
    """It is read window by window, so a large one stays on disk."""

    planes: Image
    weighed: bool
    """Whether it has a channel of probabilities for each class, or one for an object. Otherwise it holds labels."""

    def read(self, window: Window, step: int = 1) -> np.ndarray:
        """(planes, slices, rows, cols) on the host, with 0 where it has no data."""
        values, valid = self.planes.read(window, step)
        values = to_host(values)
        return values if valid is None else np.where(to_host(valid), values, values.dtype.type(0))

    def values(self) -> set[int]:
        """The labels that it holds. This reads all of it."""
        found: set[Any] = set()
        for band in self.planes.bands():
            part = self.read(band)
            found.update(np.flatnonzero(np.bincount(part.ravel())) if part.dtype == np.uint8 else np.unique(part))
            if len(found) > MAX_CLASSES + 1:
                raise ValueError(
                    f"{self.planes.name or 'The initial guess'} holds more than {MAX_CLASSES} values, so they "
                    "are not classes. If it numbers objects, pass initial=numbers > 0 and pins=numbers. If it holds "
                    "probabilities, or was smoothed or saved as JPEG, divide it by its largest value."
                )
        return set(map(int, found))


def open_guess(source: Any, image: Callable[[tuple[int, ...] | None], Image] | None) -> Guess:
    """The guess in a file, a picture or an array.

    `image(shape)` opens the image that it is for, whose axes labels of that shape may settle. Without it, a file of
    whole numbers is opened unchecked, and anything else raises `LookupError`.
    """
    if is_outlines(source) or hasattr(source, "pages"):
        raise ValueError("initial is labels, probabilities or a model. Outlines can be the seeds or the pins.")
    is_file = isinstance(source, str | os.PathLike | Image) or is_instance(source, "PIL.Image", "Image")
    stored = marked_image(source) if is_file else None
    if image is None:
        if stored and stored.channels == 1 and stored.dtype.kind != "f" and not stored.is_stack:
            return Guess(stored, False)
        raise LookupError
    if stored is None:
        source = source.data if is_instance(source, "xarray", "DataArray") else source
        if not hasattr(source, "shape") or not source.shape:
            raise TypeError(f"initial is labels, probabilities, a Model or a path, not {type(source).__name__}.")
        own = image(None if np.dtype(source.dtype).kind == "f" and len(source.shape) > 2 else tuple(source.shape))
        planes = describe(source, _axes(tuple(source.shape), own.pixel_shape), "channels")
    else:
        own = image(stored.pixel_shape if stored.dtype.kind != "f" else None)
        planes = _laid_on(stored, own)
    return Guess(planes, planes.channels > 1 or _holds_fractions(planes))


def _axes(shape: tuple[int, ...], pixels: tuple[int, ...]) -> str:
    letters = "zyx"[-len(pixels) :]
    for axes, rest in ((letters, shape), ("c" + letters, shape[1:]), (letters + "c", shape[:-1])):
        if rest == pixels:
            return axes
    raise ValueError(
        f"The initial guess has shape {shape}, but the image's pixels {pixels}. Labels have that shape, and "
        "probabilities one more axis, for the classes."
    )


def _laid_on(stored: Image, image: Image) -> Image:
    """A file's planes, checked against the image's place and size."""
    if stored.dtype.kind != "f" and (stored.color == "rgb" or stored.scan):  # colours, or a grid to turn
        return replace(_plain(values_on(stored, image), image), name=stored.name)
    if stored.pixel_shape != image.pixel_shape:  # the file does not name its axes, so its shape has to tell
        with suppress(ValueError):
            planes = describe(stored.data, _axes(tuple(stored.data.shape), image.pixel_shape), "channels")
            stored = replace(planes, name=stored.name, geo=stored.geo)
    if stored.extent != image.extent or stored.time is None:
        raise ValueError(
            f"{stored.name or 'The initial guess'} has pixels of shape {stored.pixel_shape}, but "
            f"{image.name or 'the image'} has {image.pixel_shape}."
        )
    if stored.scan and image.scan and stored.channels == 1:
        return replace(_plain(values_on(stored, image), image), name=stored.name)
    check_place(stored, image)
    return stored


def _plain(values: np.ndarray, image: Image) -> Image:
    return describe(values, _axes(values.shape, image.pixel_shape), "channels")


def _holds_fractions(planes: Image) -> bool:
    if planes.dtype.kind != "f":
        return False
    parts = (Guess(planes, False).read(band) for band in planes.bands())
    return any((np.floor(part) != part).any() for part in parts)


class Legend(NamedTuple):
    """What the numbers in the guesses of a list mean."""

    classes: tuple[LabelClass, ...]
    labels: dict[int, int]
    """The class value of each label."""
    planes: tuple[int, ...]
    """The class value of each plane of probabilities. A single plane stands for two: the rest, and the object."""


def legend_of(
    labels: set[int], planes: set[int], declared: Sequence[LabelClass] | None, counted: Collection[int]
) -> Legend:
    """From the labels that the guesses hold where their images have data, and their numbers of planes."""
    if len(planes) > 1:
        raise ValueError(f"The initial probabilities have different numbers of classes: {sorted(planes)}.")
    values = [entry.value for entry in declared or ()]
    binary = 0 in labels and len(labels) <= 2 and labels - {0} <= _FULL
    rest, inside = _mask_values(declared, counted) if binary or planes == {1} else (0, 0)
    table = {label: inside if label else rest for label in labels} if binary else _table(labels, declared, counted)
    if (most := max(planes, default=0)) > len(values or range(MAX_CLASSES)):
        raise ValueError(f"The initial probabilities have {most} planes, but there are {len(values)} classes at most.")
    order = (rest, inside) if most == 1 else tuple((values or range(1, most + 1))[:most])
    used = {*table.values(), *order, *([inside] if binary else [])}
    if declared and (unknown := sorted(used - set(values))):
        names = {entry.value: entry.name for entry in declared}
        raise ValueError(f"The initial guess holds {unknown}, but the classes are {names}. Name each in classes=.")
    if not declared and (strange := [value for value in used if not 0 < value < 256]):
        raise ValueError(f"Class values run from 1 to 255, but the initial guess holds {strange[0]}. Renumber it.")
    return Legend(tuple(declared or named(used, table.get(0, rest))), table, order)


def named(values: Iterable[int], background: int) -> tuple[LabelClass, ...]:
    """Classes that nobody named, of which one may be known to be the background."""
    return as_classes([c._replace(name=BACKGROUND) if c.value == background else c for c in numbered_classes(values)])


def _mask_values(declared: Sequence[LabelClass] | None, counted: Collection[int]) -> tuple[int, int]:
    """The classes of what lies outside a binary mask, and inside."""
    rest = background_of(declared, counted)
    others = [entry.value for entry in declared or numbered_classes((1, 2)) if entry.value != rest]
    if rest is None or not others:
        raise ValueError("A binary mask takes two classes, and its background is not counted. Add one to classes=.")
    return rest, min(counted or others)


def _table(labels: set[int], declared: Sequence[LabelClass] | None, counted: Collection[int]) -> dict[int, int]:
    same = {label: label for label in labels}
    if 0 not in labels:
        return same
    rest = background_of(declared, {*labels, *counted})
    is_named = any(entry.value == rest and is_background(entry) for entry in declared or ())
    if declared and not is_named and min(labels) == 0 and max(labels) < len(declared):
        return {label: declared[label].value for label in labels}  # they count from 0, as an argmax does
    if rest is None:
        raise ValueError(
            "The initial guess holds 0 where the image has data, and every class is in use. "
            f'Add a class named "{BACKGROUND}" to classes=.'
        )
    return same | {0: rest}

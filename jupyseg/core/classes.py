"""The classes that pixels are sorted into: value, name and colour."""

from collections.abc import Iterable, Mapping, Sequence
from colorsys import hls_to_rgb
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

MAX_CLASSES = 64

# Okabe and Ito's colour-blind-safe set, then Paul Tol's muted one.
_PALETTE = (
    "#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00",
    "#332288", "#999933", "#882255", "#44aa99", "#aa4499",
)  # fmt: skip


class LabelClass(NamedTuple):
    """One class. `value` is what seeds and labels hold; `color` is "#rrggbb"."""

    value: int
    name: str
    color: str


def default_color(value: int) -> str:
    """The colour of a class value; past the palette, hues step by the golden angle."""
    if value <= len(_PALETTE):
        return _PALETTE[value - 1]
    rgb = hls_to_rgb(value * 0.381966 % 1, 0.4 + 0.12 * (value % 3), 0.7)
    return "#" + bytes(round(255 * v) for v in rgb).hex()


def numbered_classes(values: Iterable[int]) -> tuple[LabelClass, ...]:
    """Classes for seed values that nobody named."""
    return as_classes({int(value): f"class {value}" for value in values})


def as_classes(classes: Any) -> tuple[LabelClass, ...]:
    """Check a list of names, a `{value: name}` mapping or `LabelClass`es; the order is by value."""
    if isinstance(classes, str | bytes | set | frozenset) or not isinstance(classes, Iterable):
        raise TypeError(f'classes must be a list of names or {{value: name}}, like ["sky", "tree"]: {classes!r}')
    found = []
    for value, entry in classes.items() if isinstance(classes, Mapping) else enumerate(classes, 1):
        value, name, color = entry if isinstance(entry, LabelClass) else (value, entry, None)
        if not isinstance(value, Integral) or not 1 <= int(value) <= 255:
            raise ValueError(f"A class value is a whole number from 1 to 255 (0 is unmarked), not {value!r}.")
        if not isinstance(name, str) or not name.strip():
            raise TypeError(f"A class name is text that is not empty, not {name!r}.")
        found.append(LabelClass(int(value), str(name), color or default_color(int(value))))
    if not 1 <= len(found) <= MAX_CLASSES:
        raise ValueError(f"There are {len(found)} classes; jupyseg takes 1 to {MAX_CLASSES}.")
    for field in ("value", "name"):
        seen = [getattr(entry, field) for entry in found]
        if repeated := [v for v in seen if seen.count(v) > 1]:
            raise ValueError(f"Two classes have the {field} {repeated[0]!r}; each needs its own.")
    return tuple(sorted(found))


def check_values(values: Iterable[int], classes: Iterable[LabelClass] | None) -> None:
    """Refuse seeds whose `values` are too many or, if `classes` are given, not all among them."""
    found = set(map(int, values))
    if classes is not None:
        names = {entry.value: entry.name for entry in classes}
        if unknown := sorted(found - names.keys()):
            raise ValueError(f"The seeds hold {unknown}, but the classes are {names}. Name each value in classes=.")
    if len(found) > MAX_CLASSES:
        raise ValueError(
            f"The seeds hold {len(found)} different values; jupyseg takes up to {MAX_CLASSES} classes. "
            "If they were resized, smoothed or saved as JPEG, use the original."
        )


def matched_values(theirs: Sequence[LabelClass], ours: Sequence[LabelClass]) -> dict[int, int]:
    """Our value for each of a model's classes: that of the class with its name, or else its own."""
    by_name = {entry.name: entry.value for entry in ours}
    found = {entry.value: by_name[entry.name] for entry in theirs if entry.name in by_name}
    free = set(by_name.values()) - set(found.values())
    for entry in theirs:
        if entry.value not in found and entry.value not in free:
            raise ValueError(f"The model has the class {entry.name!r}, but the classes are {list(by_name)}. Add it.")
    return {entry.value: found.get(entry.value, entry.value) for entry in theirs}


def class_mask(labels: np.ndarray, classes: Sequence[LabelClass]) -> np.ndarray:
    """Which pixels of `labels` belong to one of `classes`."""
    return np.isin(np.arange(256), [entry.value for entry in classes])[labels]

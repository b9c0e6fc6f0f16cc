"""Which of a user's classes each shape of a file belongs to."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from numbers import Integral
from typing import Any

from ....core.background import BACKGROUND, background_of
from ....core.classes import MAX_CLASSES, LabelClass, as_classes, numbered_classes
from .shapes import IGNORED, Annotations, Shape, class_of


def declared_classes(classes: Any, seeds: Sequence[Any], objects: Any) -> tuple[LabelClass, ...] | None:
    """The setting `classes`; or else the classes of any outlines among the seeds, given the setting `objects`."""
    if classes is not None:
        return as_classes(classes)
    counted = () if objects is None else [objects] if isinstance(objects, str | Integral) else objects
    files = [own for own in seeds if isinstance(own, Annotations)]
    return _classes_in(files, list(counted)) if files else None


def _classes_in(files: Sequence[Annotations], counted: Sequence[Any]) -> tuple[LabelClass, ...]:
    """The classes that the files name. They keep the files' values if those agree, or else go by the alphabet."""
    pairs = {(own.name, own.value) for file in files for page in file.pages.values() for own in page.shapes}
    pairs = {pair for pair in pairs if pair != (None, None) and pair[0] != IGNORED}
    if not pairs and len(counted) == 1:
        (key,) = counted
        pairs = {(key, None) if isinstance(key, str) else (None, key)}
    listed = {pair for file in files for pair in file.listed}
    if len(pairs | listed) < MAX_CLASSES and pairs:
        pairs |= listed
    named = {(name or numbered_classes([value or 0])[0].name, value) for name, value in pairs}
    values = {name: value for name, value in named if value}
    if not len(named) == len(values) == len(set(values.values())):
        values = {}
    if len(names := sorted({name for name, _ in named}, key=lambda name: (name.casefold(), name))) > MAX_CLASSES:
        raise ValueError(
            f"{files[0].path.name} names {len(names)} classes ({', '.join(names[:3])}, …), and jupyseg takes up to "
            f"{MAX_CLASSES}. If those are not classes, choose a column: jupyseg.read_annotations(path, column=...)."
        )
    rests = sorted({file.rest for file in files if file.rest})
    if not rests and (files[0].complete or all(name in counted or values.get(name) in counted for name in names)):
        rests = [BACKGROUND]
    for name in (*rests, *names):
        values.setdefault(name, next(value for value in count(1) if value not in values.values()))
    if not names:
        raise _no_class(files[0])
    return as_classes({value: name for name, value in values.items()})


def values_of(
    file: Annotations, shapes: Sequence[Shape], classes: Sequence[LabelClass], counted: Sequence[LabelClass]
) -> list[int | None]:
    """Each shape's class value; 0 if it is to mark nothing, and None if it is to be left out.

    Shapes without a class are left out, since they are often regions to look in. If no shape has one, they are all
    objects of the one class that is counted.
    """
    pairs = {(shape.name, shape.value) for shape in shapes}
    found = {pair: _value(file, *pair, classes) for pair in pairs}
    if pairs == {(None, None)}:
        if len(counted) != 1:
            raise _no_class(file)
        found[None, None] = counted[0].value
    return [found[shape.name, shape.value] for shape in shapes]


def rest_of(file: Annotations, values: set[int], classes: Sequence[LabelClass], counted: Sequence[LabelClass]) -> int:
    """The class of what no shape covers: the background if the file outlines only objects, and otherwise 0."""
    if file.rest:
        return _value(file, file.rest, None, classes) or 0
    objects = {entry.value for entry in counted}
    if file.complete:
        names = {name.casefold() for name, _ in file.listed} - {BACKGROUND}
        objects |= values | {entry.value for entry in classes if entry.name.casefold() in names}
    only_objects = (objects or file.complete) and values <= objects
    return (background_of(classes, objects) or 0) if only_objects and classes else 0


def pinned_values(
    file: Annotations, shapes: Sequence[Shape], classes: Sequence[LabelClass], counted: Sequence[LabelClass]
) -> list[int | None]:
    """Like `values_of`, for a file of pins: every shape is an object, unless it is of a class that is not counted."""
    found = {}
    for pair in {(shape.name, shape.value) for shape in shapes}:
        found[pair] = counted[0].value
        with suppress(ValueError):
            if (value := _value(file, *pair, classes)) is not None:
                found[pair] = value
    return [found[shape.name, shape.value] for shape in shapes]


def _value(file: Annotations, name: str | None, value: int | None, classes: Sequence[LabelClass]) -> int | None:
    if name == IGNORED or (name, value) == (None, None):
        return 0 if name else None
    if value is None and name and name.isdecimal() and not any(entry.name == name for entry in classes):
        name, value = class_of(int(name))
    # A name decides. A value does so only where the file, or the user, has no name for the class.
    default = numbered_classes([value])[0].name if value and value < 256 else None
    unnamed = name in (None, default) or any((entry.value, entry.name) == (value, default) for entry in classes)
    for matches in (
        lambda entry: entry.name == name,
        lambda entry: entry.name.strip().casefold() == (name or "").casefold(),
        lambda entry: entry.value == value and unnamed,
    ):
        if found := next(filter(matches, classes), None):
            return found.value
    known = {entry.value: entry.name for entry in classes}
    raise ValueError(
        f"{file.path.name} has the class {name or value!r}, but the classes are {known}. Name it in classes=, or "
        "match by another column: jupyseg.read_annotations(path, column=...)."
    )


def _no_class(file: Annotations) -> ValueError:
    return ValueError(
        f"No shape in {file.path.name} has a class. Give them classes, or, if they are all objects of one kind, "
        'name it: objects=["nucleus"].'
    )

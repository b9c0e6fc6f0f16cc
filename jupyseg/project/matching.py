"""Keep marks with their class, by name, when two lists of classes meet."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import count

import numpy as np

from ..core.classes import LabelClass, default_color, numbered_classes
from .work import Work


def free_value(taken: Collection[int]) -> int:
    return next(value for value in range(1, 256) if value not in taken)


def free_name(name: str, classes: Iterable[LabelClass]) -> str:
    taken = {entry.name for entry in classes}
    return name if name not in taken else next(n for i in count(2) if (n := f"{name} ({i})") not in taken)


def with_class(work: Work, value: int, name: str | None = None, color: str | None = None) -> Work:
    """`work` with one more class, renamed if its name is taken. By default its colour is one not in use."""
    colors = (default_color(v) for v in (value, *range(1, 256)))
    color = color or next(c for c in colors if all(c != entry.color for entry in work.classes))
    name = free_name(name or numbered_classes([value])[0].name, work.classes)
    return work.with_classes([*work.classes, LabelClass(value, name, color)])


def covering(work: Work, values: Iterable[int], known: Iterable[LabelClass] = ()) -> Work:
    """`work` with a class for each of `values`, taken from `known` where that has one."""
    looks = {entry.value: (entry.name, entry.color) for entry in known}
    classes, work = work.classes, work.with_entries("classes", {})
    for entry in classes:  # one at a time, since a merge can leave two with one name
        work = with_class(work, *entry)
    for value in sorted(set(values) - {entry.value for entry in classes}):
        work = with_class(work, value, *looks.get(value, ()))
    return work


def matches(work: Work, wanted: Sequence[LabelClass]) -> dict[int, int]:
    """For each class of `work` that is one of `wanted`: its value now -> the value wanted.

    A class matches by its name; failing that, by the name it was declared with before a rename in the
    widget; and one that never got a name matches by value.
    """
    present = {entry.value for entry in work.classes}
    by_name = {entry.name: entry.value for entry in work.classes}
    by_origin = {name: int(v) for v, (_, name) in work.record("declared").items() if int(v) in present}
    unnamed = {c.name: c.value for c in wanted if by_name.get(f"class {c.value}") == c.value}
    moves: dict[int, int] = {}
    for known in (by_name, by_origin, unnamed):
        for entry in wanted:
            if entry.name in known and entry.value not in moves.values():
                moves.setdefault(known[entry.name], entry.value)
    return moves


def permutation(moves: Mapping[int, int], claimed: Collection[int], used: Collection[int]) -> np.ndarray:
    """A table that makes `moves`, and moves every other value in use out of the way of `claimed` ones."""
    targets = {0: 0, **{value: value for value in used if value not in claimed}, **moves}
    for value in sorted(set(used) - targets.keys()):
        targets[value] = free_value({*targets.values(), *claimed})
    table = np.arange(256, dtype=np.uint8)
    table[list(targets)] = list(targets.values())
    return table

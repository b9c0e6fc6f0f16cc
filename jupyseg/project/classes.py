"""Adding classes to a project, and finding which classes of two lists are the same."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import count

import numpy as np

from ..core.background import BACKGROUND
from ..core.classes import MAX_CLASSES, LabelClass, default_color, numbered_classes
from .state import ProjectState

IDENTITY = np.arange(256, dtype=np.uint8)


def free_value(taken: Collection[int]) -> int:
    """The lowest class value that is not in `taken`."""
    return next(value for value in range(1, 256) if value not in taken)


def is_unnamed(entry: LabelClass) -> bool:
    """Whether a class still has the name that its value gave it."""
    return entry.name == numbered_classes([entry.value])[0].name


def with_background(state: ProjectState, objects: Collection[int]) -> ProjectState:
    """`state` with a class for what lies between the objects of the classes with these values, if it has none."""
    values = {entry.value for entry in state.classes}
    return state if values - set(objects) else with_class(state, free_value(values), BACKGROUND)


def with_class(state: ProjectState, value: int, name: str | None = None, color: str | None = None) -> ProjectState:
    """`state` with one more class. A name that is taken gets a number, and a colour that is taken is replaced."""
    colors = (color, *(default_color(v) for v in (value, *range(1, 256))))
    color = next(c for c in colors if c and all(c != entry.color for entry in state.classes))
    name = _free_name(name or numbered_classes([value])[0].name, state.classes)
    return state.with_classes([*state.classes, LabelClass(value, name, color)])


@lru_cache(maxsize=8)
def next_classes(classes: tuple[LabelClass, ...], most: int = 8) -> tuple[LabelClass, ...]:
    """The classes that adding one after another would give, so that a view need not wait to paint with them."""
    state = ProjectState().with_classes(classes)
    for _ in range(min(most, MAX_CLASSES - len(classes))):
        state = with_class(state, free_value({entry.value for entry in state.classes}))
    return tuple(entry for entry in state.classes if entry not in classes)


def with_names(state: ProjectState, names: Mapping[int, str]) -> ProjectState:
    """`state` with new names for the classes of some values. Another class with one of those names gets a number."""
    classes = [entry._replace(name=names[entry.value]) for entry in state.classes if entry.value in names]
    for entry in state.classes:
        if entry.value not in names:
            classes.append(entry._replace(name=_free_name(entry.name, classes)))
    return state.with_classes(classes) if classes else state


def with_classes_for(state: ProjectState, values: Iterable[int], known: Iterable[LabelClass] = ()) -> ProjectState:
    """`state` with a class for each of `values`. A new one takes its name and colour from `known`, if it is there."""
    by_value = {entry.value: (entry.name, entry.color) for entry in known}
    state = with_names(state, {})  # a merge can leave two classes with one name
    for value in sorted(set(values) - {entry.value for entry in state.classes}):
        state = with_class(state, value, *by_value.get(value, ()))
    return state


def with_foreign_classes(state: ProjectState, foreign: Sequence[LabelClass]) -> tuple[ProjectState, dict[int, int]]:
    """Add the classes of a model or of another project to `state`, without changing any value in `state`.

    Returns the new state, and a map from each foreign value to the value of the same class in it.
    """
    values = {theirs: ours for ours, theirs in matches(state, foreign).items()}
    for entry in foreign:
        present = {own.value: own for own in state.classes}
        if entry.value in values:
            if is_unnamed(present[values[entry.value]]):
                state = with_names(state, {values[entry.value]: entry.name})
        elif is_unnamed(entry) and entry.value in present.keys() - values.values():
            values[entry.value] = entry.value
        else:
            taken = {*present, *(other.value for other in foreign)}
            values[entry.value] = free_value(taken) if entry.value in present else entry.value
            state = with_class(state, values[entry.value], entry.name, entry.color)
    return state, values


def matches(state: ProjectState, wanted: Sequence[LabelClass], fixed: Iterable[int] = ()) -> dict[int, int]:
    """For each class of `state` that is one of `wanted`, a map from its value to the wanted value.

    The values in `fixed` match themselves. Any other class matches by its name; failing that, by the name it was
    declared with before a rename in the widget; and one that never got a name matches by value.
    """
    present = {entry.value for entry in state.classes}
    by_name = {entry.name: entry.value for entry in state.classes}
    by_origin = {name: int(v) for v, (_, name) in state.record("declared").items() if int(v) in present}
    unnamed = {entry.value for entry in state.classes if is_unnamed(entry)}
    by_value = {entry.name: entry.value for entry in wanted if entry.value in unnamed}
    moves = {value: value for value in fixed}
    for known in (by_name, by_origin, by_value):
        for entry in wanted:
            if entry.name in known and entry.value not in moves.values():
                moves.setdefault(known[entry.name], entry.value)
    return moves


def permutation(moves: Mapping[int, int], claimed: Collection[int] = (), used: Collection[int] = ()) -> np.ndarray:
    """A uint8 permutation of 0..255 that makes `moves`, and moves other `used` values off the `claimed` ones."""
    sources = {0: 0, **{target: source for source, target in moves.items()}}
    staying = set(used) - set(sources.values())
    sources |= {value: value for value in staying if value not in claimed and value not in sources}
    for value in sorted(staying - set(sources.values())):
        sources[free_value({*sources, *claimed})] = value
    unplaced, vacant = set(range(256)) - set(sources.values()), set(range(256)) - sources.keys()
    sources |= dict(zip(sorted(vacant - unplaced), sorted(unplaced - vacant), strict=True))
    table = IDENTITY.copy()
    table[list(sources.values())] = list(sources)
    return table


def inverted(table: np.ndarray) -> np.ndarray:
    """The permutation that takes back `table`."""
    return np.argsort(table).astype(np.uint8)


def _free_name(name: str, classes: Iterable[LabelClass]) -> str:
    taken = {entry.name for entry in classes}
    return name if name not in taken else next(n for i in count(2) if (n := f"{name} ({i})") not in taken)

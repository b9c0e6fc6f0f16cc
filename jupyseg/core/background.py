"""Which class stands for all that is not an object."""

from collections.abc import Collection, Sequence
from itertools import count

from .classes import LabelClass

BACKGROUND = "background"


def is_background(entry: LabelClass) -> bool:
    """Whether a class has that name, in any case of letters."""
    return entry.name.strip().casefold() == BACKGROUND


def background_of(declared: Sequence[LabelClass] | None, taken: Collection[int]) -> int | None:
    """The value of the class named "background", or else of the first class, leaving out the values in `taken`.

    It is None if all are taken. If no classes are declared, it is the lowest value that is not taken.
    """
    if not declared:
        return next(value for value in count(1) if value not in taken)
    free = [entry for entry in declared if entry.value not in taken]
    return max(free, key=is_background).value if free else None

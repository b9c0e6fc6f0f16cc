"""Stages by name: how settings choose them, and how a model file stores them."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

Part = TypeVar("Part", bound=type)

_KINDS: dict[str, type] = {}


def storable(name: str) -> Callable[[Part], Part]:
    """Let a dataclass be stored in a model. Its name and its fields' names become part of the file format."""

    def register(kind: Part) -> Part:
        _KINDS[name] = kind
        return kind

    return register


def chosen(setting: str, name: Any, choices: Mapping[str, Any] | tuple[str, ...]) -> Any:
    """The entry of `choices` for `name`, or an error that lists them."""
    if isinstance(name, str) and name in choices:
        return choices[name] if isinstance(choices, Mapping) else name
    close = get_close_matches(str(name), choices, 1)
    advice = f' Did you mean "{close[0]}"?' if close else ""
    raise ValueError(f"{setting} is one of {', '.join(map(repr, choices))}, not {name!r}.{advice}")


def check_whole(what: str, value: Any, allowed: range) -> None:
    """Refuse a part's parameter that is not among the `allowed` whole numbers."""
    if not (isinstance(value, Integral) and not isinstance(value, bool) and int(value) in allowed):
        kind = "an odd" if allowed.step == 2 else "a whole"
        raise ValueError(f"{what} is {kind} number from {allowed[0]} to {allowed[-1]}, not {value!r}.")


def check_number(what: str, value: Any, low: float, high: float = inf) -> None:
    """Refuse a parameter that is not a finite number from `low` to `high`."""
    if isinstance(value, bool) or not (isinstance(value, Real) and isfinite(value) and low <= float(value) <= high):
        limits = f"from {low:g} to {high:g}" if high < inf else f"of {low:g} or more"
        raise ValueError(f"{what} is a number {limits}, not {value!r}.")


def check_numbers(what: str, values: Any, low: float, high: float, most: int = 16) -> None:
    """Refuse a parameter that is not a tuple or list of 1 to `most` numbers from `low` to `high`."""
    if not (isinstance(values, tuple | list) and 0 < len(values) <= most):
        raise ValueError(f"{what} is a tuple of 1 to {most} numbers, not {values!r}.")
    for value in values:
        check_number(f"Each of {what}", value, low, high)


def describe(part: Any, arrays: dict[str, np.ndarray]) -> Any:
    """`part` as JSON values, with its arrays moved to `arrays`."""
    if part is None or isinstance(part, str | int | float):
        return part
    if isinstance(part, np.generic):
        return part.item()
    if isinstance(part, tuple | list):
        return [describe(entry, arrays) for entry in part]
    if isinstance(part, np.ndarray):
        key = f"array_{len(arrays)}"
        arrays[key] = part
        return {"array": key}
    for name, kind in _KINDS.items():
        if type(part) is kind:
            return {"kind": name} | {field.name: describe(getattr(part, field.name), arrays) for field in fields(kind)}
    raise ValueError(
        f"This model uses {part!r}, which could only be stored as a pickle. Save the seeds instead, "
        "or use built-in features and a built-in classifier."
    )


def rebuild(description: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """The inverse of `describe`."""
    if isinstance(description, list):
        return tuple(rebuild(entry, arrays) for entry in description)
    if not isinstance(description, dict):
        return description
    if "array" in description:
        return arrays[description["array"]]
    entries = {key: rebuild(value, arrays) for key, value in description.items()}
    return _KINDS[entries.pop("kind")](**entries)

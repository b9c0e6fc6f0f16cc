"""Everything a user has made, as one value that never changes; and the edits between two such values.

Work is sections of named byte strings, exactly as they are saved (docs/projects.md). Undo, redo, saving
and merging with another kernel are all `difference` and `apply`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..core.classes import LabelClass, as_classes
from .raster import Raster, corner, pack, unpack, values_in

Edit = dict[tuple[str, str], tuple[bytes | None, bytes | None]]
"""(section, name) -> (before, after); None where there is no entry."""

SEEDS, DONE = "seeds", "done"
_BY_VALUE = ("classes", "declared")  # sections whose names are class values


def _is_raster(section: str) -> bool:
    return section.startswith((f"{SEEDS}/", f"{DONE}/"))


def _section(layer: str, image: str, shape: tuple[int, ...]) -> str:
    # The shape is in the name, so that marks never land on a file that was replaced by one of another size.
    return f"{layer}/{'x'.join(map(str, shape))}/{image}"


def locate(section: str) -> tuple[str, str, tuple[int, ...]]:
    """The layer, image and shape of a raster's section."""
    layer, shape, image = section.split("/", 2)
    return layer, image, tuple(map(int, shape.split("x")))


@dataclass(frozen=True)
class Work:
    sections: Mapping[str, Mapping[str, bytes]] = field(default_factory=dict)

    def entries(self, section: str) -> Mapping[str, bytes]:
        return self.sections.get(section, {})

    def with_entries(self, section: str, entries: Mapping[str, bytes]) -> Work:
        sections = {**self.sections, section: entries}
        if not entries:
            del sections[section]
        return Work(sections)

    def record(self, section: str) -> dict[str, Any]:
        """A section whose entries are JSON."""
        return {name: json.loads(data) for name, data in self.entries(section).items()}

    def with_record(self, section: str, record: Mapping[str, Any]) -> Work:
        return self.with_entries(section, {name: json.dumps(v).encode() for name, v in record.items()})

    @cached_property
    def classes(self) -> tuple[LabelClass, ...]:
        return tuple(sorted(LabelClass(int(value), *rest) for value, rest in self.record("classes").items()))

    def with_classes(self, classes: Iterable[LabelClass]) -> Work:
        checked = as_classes(classes)
        for entry in checked:
            if not re.fullmatch("#[0-9a-fA-F]{6}", entry.color):
                raise ValueError(f'A class colour is written "#rrggbb", not {entry.color!r}.')
        return self.with_record("classes", {str(c.value): [c.name, c.color] for c in checked})

    def raster(self, layer: str, image: str, shape: tuple[int, ...]) -> Raster:
        return Raster(shape, self.entries(_section(layer, image, shape)))

    def with_raster(self, layer: str, image: str, raster: Raster) -> Work:
        return self.with_entries(_section(layer, image, raster.shape), raster.tiles)

    def rasters(self, *layers: str) -> Iterator[tuple[str, Raster]]:
        """Each image that has something in one of `layers`, with its raster."""
        for section in filter(_is_raster, self.sections):
            layer, image, shape = locate(section)
            if layer in layers:
                yield image, Raster(shape, self.sections[section])

    def used_values(self) -> set[int]:
        return values_in(data for _, raster in self.rasters(SEEDS, DONE) for data in raster.tiles.values())


def check(edit: Edit) -> None:
    """Raise if an entry read from a file cannot be decoded."""
    for (section, name), sides in edit.items():
        for data in (side for side in sides if side is not None):
            if _is_raster(section):
                extent = Raster(locate(section)[2]).extent
                if not all(0 <= at < n for at, n in zip(corner(name), extent, strict=True)):
                    raise ValueError("a tile lies outside its image")
                unpack(data)
            elif section == "classes":
                Work().with_classes([LabelClass(int(name), *json.loads(data))])
            elif section != "model":
                json.loads(data)


def difference(before: Work, after: Work) -> Edit:
    edit: Edit = {}
    for section in before.sections.keys() | after.sections.keys():
        old, new = before.entries(section), after.entries(section)
        if old is not new:
            for name in old.keys() | new.keys():
                if old.get(name) != new.get(name):
                    edit[section, name] = old.get(name), new.get(name)
    return edit


def inverse(edit: Edit) -> Edit:
    return {key: (after, before) for key, (before, after) in edit.items()}


def apply(work: Work, edit: Edit) -> Work:
    """Make `edit` on work that may have changed since; a pixel that has changed meanwhile is left alone."""
    changed: dict[str, dict[str, bytes]] = {}
    for (section, name), (before, after) in edit.items():
        if section not in changed:
            changed[section] = dict(work.entries(section))
        now = changed[section].pop(name, None)
        if now != before and _is_raster(section):
            pixels = unpack(now)
            after = pack(np.where(pixels == unpack(before), unpack(after), pixels))
        if after is not None:
            changed[section][name] = after
    return Work({name: entries for name, entries in {**work.sections, **changed}.items() if entries})


def renumbered(edit: Edit, table: np.ndarray) -> Edit:
    """`edit` with each class value `v` replaced by `table[v]`."""
    moved: Edit = {}
    for (section, name), (before, after) in edit.items():
        if section == "model":
            continue  # it would go on giving the old values
        if _is_raster(section):
            before, after = pack(table[unpack(before)]), pack(table[unpack(after)])
        moved[section, str(table[int(name)]) if section in _BY_VALUE else name] = before, after
    return moved


def painted_values(edit: Edit) -> set[int]:
    """The class values in the tiles that `edit` leaves behind."""
    return values_in(after for (section, _), (_, after) in edit.items() if _is_raster(section))


def places(edit: Edit) -> set[tuple[str, int]]:
    """The images and slices that `edit` touches."""
    return {(locate(section)[1], corner(name)[0]) for section, name in edit if _is_raster(section)}

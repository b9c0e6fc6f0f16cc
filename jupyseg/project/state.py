"""The content of a project as one immutable value, and the edits between two such values.

A state is sections of named byte strings, exactly as they are saved (docs/projects.md). Undo, redo, saving
and merging with another kernel are all `difference` and `apply`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..core.classes import LabelClass, as_classes
from .raster import DTYPES, Raster, corner, pack, unpack, values_in

Edit = dict[tuple[str, str], tuple[bytes | None, bytes | None]]
"""(section, name) -> (before, after); None where there is no entry."""


class Layer(NamedTuple):
    """A kind of raster that each picture can have. A project stores any name, with any of `raster.DTYPES`."""

    name: str
    dtype: str


SEEDS = Layer("seeds", "uint8")
DONE = Layer("done", "uint8")
"""The labels that a picture had when it was marked as done."""
OUTSIDE = Layer("outside", "bool")
"""What is not in a picture's region. On a stack it may be flat, and then holds for all slices."""
PINS = Layer("pins", "int32")
"""Corrections to the objects, as `segment` takes them."""
DONE_OBJECTS = Layer("done-objects", "int32")
"""The instances that go with the `DONE` labels. Without those, they mean nothing."""
GUESS = Layer("guess", "uint8")
"""The labels that a picture's result starts from."""
GUESS_LAYERS = (GUESS, Layer("guess-second", "uint8"), Layer("guess-doubt", "uint8"))
"""A guess of probabilities also has each pixel's next likeliest class, and 512 times its share of the two."""
CLASS_LAYERS = (SEEDS, DONE, *GUESS_LAYERS[:2])
"""The layers that hold class values. Only these change when classes are renumbered or deleted."""

PROPOSALS = "proposals"
"""The section with each picture's prompts for an object that is not kept yet."""

MODEL, NETWORK = "model", "network"
"""The sections of the model that the results start from, and of a network that was trained on the results."""

# Sections whose names are class numbers, and those whose names are pictures' keys.
_BY_CLASS = ("classes", "declared", "values", f"{MODEL}-classes", f"{NETWORK}-classes", "counted")
_BY_PICTURE = ("pictures", "starts", "mask-starts", "superseded", "skipped", PROPOSALS)


class StoredModel(NamedTuple):
    file: bytes
    values: dict[int, int]
    """The value here of each of the model's class values, where the two differ."""


class RasterSection(NamedTuple):
    """The parts of the name of a section that holds a raster's tiles."""

    layer: Layer
    shape: tuple[int, ...]
    picture: str

    def __str__(self) -> str:
        return f"{self.layer.name}/{self.layer.dtype}/{'x'.join(map(str, self.shape))}/{self.picture}"


@lru_cache(maxsize=1 << 14)
def raster_section(section: str) -> RasterSection | None:
    """The parts of a section's name, or None if the section holds no raster."""
    if "/" not in section:
        return None
    name, dtype, shape, picture = section.split("/", 3)
    return RasterSection(Layer(name, dtype), tuple(map(int, shape.split("x"))), picture)


@dataclass(frozen=True)
class ProjectState:
    """Layers, classes and settings. Each `with_` method returns a new state that shares what it did not change."""

    sections: Mapping[str, Mapping[str, bytes]] = field(default_factory=dict)

    def entries(self, section: str) -> Mapping[str, bytes]:
        return self.sections.get(section, {})

    def with_entries(self, section: str, entries: Mapping[str, bytes]) -> ProjectState:
        sections = {**self.sections, section: entries}
        if not entries:
            del sections[section]
        return ProjectState(sections)

    def record(self, section: str) -> dict[str, Any]:
        """The decoded entries of a section that holds JSON."""
        return {name: json.loads(data) for name, data in self.entries(section).items()}

    def with_record(self, section: str, record: Mapping[str, Any]) -> ProjectState:
        return self.with_entries(section, {}).updated(section, record)

    def updated(self, section: str, changes: Mapping[str, Any]) -> ProjectState:
        """This state with some entries of a JSON section replaced. None removes an entry."""
        kept = {name: data for name, data in self.entries(section).items() if name not in changes}
        new = {name: json.dumps(value).encode() for name, value in changes.items() if value is not None}
        return self.with_entries(section, kept | new)

    @cached_property
    def classes(self) -> tuple[LabelClass, ...]:
        return tuple(sorted(LabelClass(int(value), *rest) for value, rest in self.record("classes").items()))

    def with_classes(self, classes: Iterable[LabelClass]) -> ProjectState:
        checked = as_classes(classes)
        for entry in checked:
            if not re.fullmatch("#[0-9a-fA-F]{6}", entry.color):
                raise ValueError(f'A class colour is written "#rrggbb", not {entry.color!r}.')
        return self.with_record("classes", {str(c.value): [c.name, c.color] for c in checked})

    def model(self, section: str) -> StoredModel | None:
        """The `MODEL` or the `NETWORK`."""
        file, values = self.entries(section).get("file"), self.record(f"{section}-classes").items()
        return (
            StoredModel(file, {theirs: int(ours) for ours, theirs in values if theirs != int(ours)}) if file else None
        )

    def with_model(self, section: str, file: bytes, values: Mapping[int, int]) -> ProjectState:
        """`values` has the value of each of the model's classes here."""
        state = self.with_record(f"{section}-classes", {str(ours): theirs for theirs, ours in values.items()})
        return state.with_entries(section, {"file": file})

    def without_model(self, section: str) -> ProjectState:
        return self.with_entries(section, {}).with_entries(f"{section}-classes", {})

    def raster(self, layer: Layer, picture: str, shape: tuple[int, ...]) -> Raster:
        return Raster(shape, self.entries(str(RasterSection(layer, shape, picture))), layer.dtype)

    def with_raster(self, layer: Layer, picture: str, raster: Raster) -> ProjectState:
        if raster.tiles and raster.dtype != layer.dtype:
            raise TypeError(f"The layer {layer.name} holds {layer.dtype}, not {raster.dtype}.")
        return self.with_entries(str(RasterSection(layer, raster.shape, picture)), raster.tiles)

    def rasters(self, *layers: Layer) -> Iterator[tuple[Layer, str, Raster]]:
        """(layer, picture, raster) for each raster that is not empty, of the given layers or by default of all."""
        for section, (layer, shape, picture) in self._raster_sections.items():
            if not layers or layer in layers:
                yield layer, picture, Raster(shape, self.sections[section], layer.dtype)

    def pictures_with(self, *layers: Layer) -> set[str]:
        """The pictures that have anything in one of `layers`, or by default in any."""
        return {parts.picture for parts in self._raster_sections.values() if not layers or parts.layer in layers}

    def layers(self, picture: str, shape: tuple[int, ...]) -> dict[Layer, Raster]:
        """Each layer in which a picture of this shape has anything."""
        own = (parts for parts in self._raster_sections.values() if parts.picture == picture)
        fitting = (
            parts for parts in own if parts.shape == shape or (parts.layer, parts.shape) == (OUTSIDE, shape[-2:])
        )
        return {parts.layer: self.raster(parts.layer, picture, parts.shape) for parts in fitting}

    def cleared(self, pictures: Container[str]) -> ProjectState:
        """This state with every layer of `pictures` empty."""
        gone = {section for section, parts in self._raster_sections.items() if parts.picture in pictures}
        state = ProjectState({section: entries for section, entries in self.sections.items() if section not in gone})
        return state.updated(PROPOSALS, {key: None for key in self.entries(PROPOSALS) if key in pictures})

    @cached_property
    def _raster_sections(self) -> dict[str, RasterSection]:
        return {section: parts for section in self.sections if (parts := raster_section(section))}

    def used_values(self) -> set[int]:
        """The class values that any picture's seeds, guess or done labels hold."""
        return values_in(data for *_, raster in self.rasters(*CLASS_LAYERS) for data in raster.tiles.values())


def check(edit: Edit) -> None:
    """Raise if an entry read from a file cannot be decoded."""
    for (section, name), sides in edit.items():
        for data in (side for side in sides if side is not None):
            if parts := raster_section(section):
                if not all(0 <= at < n for at, n in zip(corner(name), Raster(parts.shape).extent, strict=True)):
                    raise ValueError("a tile lies outside its image")
                if parts.layer.dtype not in DTYPES:
                    raise ValueError(f"a layer has the type {parts.layer.dtype}")
                unpack(data, parts.layer.dtype)
            elif section == "classes":
                ProjectState().with_classes([LabelClass(int(name), *json.loads(data))])
            elif section not in (MODEL, NETWORK):
                json.loads(data)


def difference(before: ProjectState, after: ProjectState) -> Edit:
    """The edit that turns `before` into `after`."""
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


def apply(state: ProjectState, edit: Edit) -> ProjectState:
    """Make `edit` on a state that may have changed since; a pixel that has changed meanwhile is left alone."""
    changed: dict[str, dict[str, bytes]] = {}
    for (section, name), (before, after) in edit.items():
        if section not in changed:
            changed[section] = dict(state.entries(section))
        now = changed[section].pop(name, None)
        if now != before and (parts := raster_section(section)):
            pixels, old, new = (unpack(data, parts.layer.dtype) for data in (now, before, after))
            after = pack(np.where(pixels == old, new, pixels))
        if after is not None:
            changed[section][name] = after
    return ProjectState({name: entries for name, entries in {**state.sections, **changed}.items() if entries})


def _holds_classes(section: str) -> bool:
    parts = raster_section(section)
    return parts is not None and parts.layer in CLASS_LAYERS


def renumbered(edit: Edit, table: np.ndarray) -> Edit:
    """`edit` with each class number `v` replaced by `table[v]`."""
    moved: Edit = {}
    for (section, name), (before, after) in edit.items():
        if _holds_classes(section):
            before, after = pack(table[unpack(before)]), pack(table[unpack(after)])
        moved[section, str(table[int(name)]) if section in _BY_CLASS else name] = before, after
    return moved


def rekeyed(edit: Edit, keys: Mapping[tuple[str, tuple[int, ...]], str]) -> Edit:
    """`edit` with other keys for some pictures. `keys` maps (old key, shape) to the new key."""
    by_key, moved = {old: new for (old, _), new in keys.items()}, {}
    for (section, name), sides in edit.items():
        if parts := raster_section(section):
            section = str(parts._replace(picture=keys.get((parts.picture, parts.shape), parts.picture)))
        moved[section, by_key.get(name, name) if section in _BY_PICTURE else name] = sides
    return moved


def painted_values(edit: Edit) -> set[int]:
    """The class values in the tiles that `edit` leaves behind."""
    return values_in(after for (section, _), (_, after) in edit.items() if _holds_classes(section))


def touched_along(edit: Edit, picture: str, axis: int) -> set[int]:
    """The rows (`axis` 1) or columns (2) in which `edit` changes a picture."""
    found: set[int] = set()
    for (section, name), sides in edit.items():
        if (parts := raster_section(section)) and parts.picture == picture:
            before, after = (unpack(data, parts.layer.dtype)[0] for data in sides)
            found.update((np.flatnonzero((before != after).any(axis=2 - axis)) + corner(name)[axis]).tolist())
    return found


def touched_slices(edit: Edit) -> set[tuple[str, int]]:
    """The (picture, slice) of each tile that `edit` changes. Skipping a picture counts as its first slice."""
    tiles = {(parts.picture, corner(name)[0]) for section, name in edit if (parts := raster_section(section))}
    prompts = ((name, json.loads(new or old or b"")) for (own, name), (old, new) in edit.items() if own == PROPOSALS)
    tiles |= {(name, 0 if own["axis"] else own["slice"]) for name, own in prompts}
    return tiles | {(name, 0) for section, name in edit if section == "skipped"}

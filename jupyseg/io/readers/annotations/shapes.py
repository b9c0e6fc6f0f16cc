"""Outlines as every format's reader gives them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

IGNORED = "__ignore__"
"""The class of a shape that marks nothing, and that is not part of the rest either."""

_CLASS_COLUMNS = ("classification", "class", "classname", "class_name", "label", "category", "classvalue", "name")


class Shape(NamedTuple):
    geometry: Any
    """Shapely's, or a mask as COCO's run lengths."""
    name: str | None = None
    """Of its class."""
    value: int | None = None
    """The number that the file gives its class, if that can be a class's value."""
    object: Hashable = None
    """Shapes that share this are one object."""
    slice: int | None = None
    crowd: bool = False
    """Whether it covers many objects."""


class Page(NamedTuple):
    """The shapes on one image."""

    shapes: Sequence[Shape]
    size: tuple[int, int] | None = None
    """The image's (rows, cols), if the file states them."""


@dataclass(frozen=True, eq=False, repr=False)
class Annotations:
    """The outlines in a file."""

    path: Path
    pages: Mapping[str, Page]
    """By the name of their image. A file for one image has one page, named ""."""
    space: str = "pixels"
    """What the coordinates are: "pixels"; "shares" of the image's sides; "runs" of COCO's masks; "map" in `crs`, or
    else in the image's own system; or "unstated", which is on the map if the image is."""
    crs: str | None = None
    rest: str | None = None
    """The class of all that no shape covers."""
    listed: Sequence[tuple[str, int | None]] = ()
    """The name and value of each class that the file lists, whether it has a shape or not."""

    complete: bool = False
    """Whether the format outlines every object of its classes, so that what is left is background."""
    stacked: bool = False
    """Whether a later shape covers an earlier one. Otherwise small shapes are on top, as a cell is on its tissue."""

    def split(self, share: float = 1 / 3) -> tuple[Annotations, Annotations]:
        """Divide the shapes into some to train on and others to score on, since a marked pixel is always right.

        Parameters
        ----------
        share : float
            How many of each class's shapes are held out. The first of a class never is.

        Returns
        -------
        train, test : Annotations
        """
        if not 0 < share < 1:
            raise ValueError(f"The share of shapes to hold out is between 0 and 1, not {share}.")
        seen, halves = Counter[Any](), (dict[str, Page](), dict[str, Page]())
        for name, page in self.pages.items():
            held = []
            for shape in page.shapes:
                seen[kind := shape.name or shape.value] += 1
                held.append(seen[kind] > 1 and round(seen[kind] * share) > round((seen[kind] - 1) * share))
            for half, is_test in zip(halves, (False, True), strict=True):
                # The other half's shapes stay, so that their pixels are neither marked nor taken for background.
                shapes = zip(page.shapes, held, strict=True)
                kept = [own if out == is_test else own._replace(name=IGNORED, crowd=True) for own, out in shapes]
                half[name] = page._replace(shapes=kept)
        return replace(self, pages=halves[0]), replace(self, pages=halves[1])

    def __repr__(self) -> str:
        shapes = [shape for page in self.pages.values() for shape in page.shapes if shape.name != IGNORED]
        classes = ", ".join(sorted({shape.name or str(shape.value or "no class") for shape in shapes})[:12])
        return f"<Annotations {self.path.name}: {len(shapes):,} shapes ({classes})>"


def class_of(cell: Any) -> tuple[str | None, int | None]:
    """The name and the value that a table's cell gives a class. A number from 1 to 255 is a value."""
    if isinstance(cell, Mapping):  # QuPath's classification
        cell = cell.get("name") or ": ".join(cell.get("names", ()))
    if isinstance(cell, Real) and not isinstance(cell, bool):
        if cell != cell:
            return None, None
        if float(cell).is_integer():
            return (None, int(float(cell))) if 1 <= float(cell) <= 255 else (str(int(float(cell))), None)
    return None if cell is None else str(cell).strip() or None, None


def shapes_of_table(
    geometries: Sequence[Any], rows: Sequence[Mapping[str, Any]], column: str | None, columns: Sequence[str]
) -> list[Shape]:
    """A shape for each row of a GIS table. Without a `column`, the classes are in one with a usual name."""
    by_name = {name.casefold(): name for name in columns}
    if column is None:
        usual = [by_name[name] for name in _CLASS_COLUMNS if name in by_name] or list(columns)[: len(columns) == 1]
        if columns and not usual:
            raise ValueError(
                f"Which of its columns ({', '.join(columns)}) holds the classes? "
                "Say so with jupyseg.read_annotations(path, column=...), or --column."
            )
        chosen = usual[0] if usual else ""
    elif not (chosen := column if column in columns else by_name.get(column.casefold(), "")):
        raise ValueError(f"It has no column {column!r}, only {', '.join(columns) or 'geometry'}.")
    ours = {"object", "value", "class"} <= set(columns)  # as jupyseg writes them
    shapes = []
    for geometry, row in zip(geometries, rows, strict=True):
        if geometry is not None and not geometry.is_empty:
            shape = Shape(geometry, *class_of(row.get(chosen)))
            if ours:
                shape = shape._replace(object=row.get("object"), slice=row.get("slice"))
            shapes.append(shape._replace(value=class_of(row.get("value"))[1]) if ours and not column else shape)
    return shapes

"""Outlines as seeds and pins on an image's pixels."""

from collections.abc import Callable, Hashable, Sequence
from itertools import count
from math import prod
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ....core.classes import LabelClass, numbered_classes
from ....core.extras import require
from ....core.memory import require_room
from ....image import Image
from ..pairing import pages_by_image
from .coco import runs_of
from .matching import pinned_values, rest_of, values_of
from .shapes import Annotations, Page, Shape


class Drawn(NamedTuple):
    seeds: np.ndarray
    """uint8, in the image's pixel shape."""
    pins: np.ndarray | None
    """int32: a number for each outlined object of a counted class. None if there is no such object."""


def drawn_lists(
    seeds: Sequence[Any],
    pins: Sequence[Any],
    image_at: Callable[[int], Image],
    declared: Sequence[LabelClass] | None,
    objects: Sequence[int],
    corrections: bool = False,
) -> tuple[list[Any], list[Any]]:
    """The seeds and pins of a list of images, with arrays in place of `Annotations`.

    Outlines given as seeds also pin the objects whose class values are in `objects`, unless that image has pins.
    `corrections` to a guess may be of one class.
    """
    seeds, pins, alone = list(seeds), list(pins), sum(own is not None for own in seeds) == 1
    classes = declared or (numbered_classes(objects) if objects else ())
    counted = [entry for entry in classes if entry.value in objects]
    for index, file in enumerate(pins):
        if isinstance(file, Annotations):
            pins[index] = draw(file, image_at(index), classes, counted, alone=len(pins) == 1, as_pins=True).pins
    for index, file in enumerate(seeds):
        if isinstance(file, Annotations):
            seeds[index], outlined = draw(file, image_at(index), classes, counted, alone=alone)
            pins[index] = outlined if pins[index] is None else pins[index]
            if alone and not corrections and not ((own := seeds[index]) != own.max())[own > 0].any():
                raise ValueError(
                    f"{file.path.name} marks one class only, so every pixel would get that class. If it outlines "
                    'every object, name the class in objects=, or use read_annotations(path, rest="background").'
                )
    return seeds, pins


def draw(
    file: Annotations,
    image: Image,
    classes: Sequence[LabelClass],
    counted: Sequence[LabelClass] = (),
    *,
    alone: bool = True,
    as_pins: bool = False,
) -> Drawn:
    """The pixels whose centres a file's shapes cover, with classes matched by name.

    A file that is the only one in use (`alone`) is refused if it misses the image.
    """
    if as_pins and not counted:
        raise ValueError("Pins correct objects, but no class is counted. Name one in objects=.")
    if image.time is None:
        raise ValueError(f"Outlines cannot be drawn on an image with time and depth, as {image!r} is. Use an array.")
    page = _page_for(file, image)
    what = image.name or "the image"
    if page.size and tuple(page.size) != image.extent[1:]:
        drawn_on, found = ("×".join(map(str, size)) for size in (page.size, image.extent[1:]))
        raise ValueError(f"{file.path.name} was drawn on an image of {drawn_on} pixels, but {what} has {found}.")
    values = (pinned_values if as_pins else values_of)(file, page.shapes, classes, counted)
    shapes = [shape for shape, value in zip(page.shapes, values, strict=True) if value is not None]
    kept = [value for value in values if value is not None]
    require_room(10 * prod(image.extent), f"Drawing {file.path.name} on {image!r}", "Draw on a part of the image.")
    owners = _owners(file, Page(shapes), image).reshape(image.pixel_shape)
    if not owners.any() and (shapes or not file.listed):
        if alone:
            why = "Check its coordinate system." if file.space in ("map", "unstated") else "Is it for another image?"
            raise ValueError(f"No shape of {file.path.name} lies on {what}. {why}")
        if shapes:
            return Drawn(np.zeros(owners.shape, np.uint8), None)
    seeds = np.array([rest_of(file, set(kept) - {0}, classes, counted), *kept], np.uint8)[owners]
    objects = {entry.value for entry in counted}
    numbers = _numbers(shapes, [value in objects and _is_one(shape) for shape, value in zip(shapes, kept, strict=True)])
    if objects:  # an ignored region holds no object either
        from ....objects.pins import NO_OBJECT  # not above: it loads Numba

        numbers[1:][[value == 0 and not shape.crowd for shape, value in zip(shapes, kept, strict=True)]] = NO_OBJECT
    return Drawn(seeds, numbers[owners] if numbers.any() else None)


def _page_for(file: Annotations, image: Image) -> Page:
    if len(file.pages) == 1:
        return next(iter(file.pages.values()))
    (own,) = pages_by_image(file, [image])
    if own is None:
        examples = ", ".join(list(file.pages)[:3])
        raise ValueError(f"{image.name or 'An array'} is not among the images of {file.path.name} ({examples}, …).")
    return _page_for(own, image)


def _is_one(shape: Shape) -> bool:
    """Whether a shape stands for one object. A stroke or several points may run over many."""
    kind = getattr(shape.geometry, "geom_type", "Polygon")
    one_point = kind == "MultiPoint" and len(shape.geometry.geoms) == 1
    return not shape.crowd and (kind in ("Polygon", "MultiPolygon", "Point") or one_point)


def _numbers(shapes: Sequence[Shape], pinned: Sequence[bool]) -> np.ndarray:
    """0, and then each shape's pin. An object that the file numbers keeps its number."""
    stated = [own.object for own in shapes if isinstance(own.object, Integral) and 0 < int(own.object) < 1 << 30]
    known: dict[Hashable, Any] = dict(zip(stated, stated, strict=True))
    fresh, numbers = count(max(known.values(), default=0) + 1), [0]
    for shape, is_pinned in zip(shapes, pinned, strict=True):
        if is_pinned and shape.object is not None and shape.object not in known:
            known[shape.object] = next(fresh)
        numbers.append(0 if not is_pinned else next(fresh) if shape.object is None else known[shape.object])
    return np.array(numbers, np.int32)


def _owners(file: Annotations, page: Page, image: Image) -> np.ndarray:
    """(slices, rows, cols) int32: which shape, counted from 1, is on top at each pixel."""
    slices, rows, cols = image.extent
    owners, by_slice = np.zeros(image.extent, np.int32), dict[int, list[int]]()
    for number, shape in enumerate(page.shapes):
        z = shape.slice if slices > 1 else 0
        if z is None or not 0 <= z < slices:
            where = "does not say which slice it is on" if z is None else f"is on slice {z}"
            raise ValueError(f"A shape of {file.path.name} {where}, and {image.name or 'the image'} has {slices}.")
        by_slice.setdefault(int(z), []).append(number)
    if file.space == "runs":
        for z, numbers in by_slice.items():
            runs = {number: runs_of(page.shapes[number].geometry, rows, cols) for number in numbers}
            columns = np.zeros(rows * cols, np.int32)
            for number in sorted(numbers, key=lambda number: -np.diff(runs[number]).sum()):
                for start, stop in runs[number].tolist():
                    columns[start:stop] = number + 1
            owners[z] = columns.reshape(cols, rows).T
        return owners
    if not page.shapes:
        return owners

    import shapely

    features = require("rasterio.features", "geo", "Drawing outlines")
    geometries = _in_pixels(file, np.array([shape.geometry for shape in page.shapes], object), image)
    left, top, right, bottom = shapely.bounds(geometries).T
    near = (right >= 0) & (left <= cols) & (bottom >= 0) & (top <= rows)
    rank = np.arange(len(geometries)) if file.stacked else (left - right) * (bottom - top)
    for z, numbers in by_slice.items():
        if ordered := sorted((number for number in numbers if near[number]), key=rank.__getitem__):
            features.rasterize([(geometries[number], number + 1) for number in ordered], out=owners[z])
    return owners


def _in_pixels(file: Annotations, geometries: np.ndarray, image: Image) -> np.ndarray:
    """The geometries in (col, row), from the corner of the first pixel."""
    import shapely

    geo, crs = image.geo, file.crs
    if file.space == "shares":
        return shapely.transform(geometries, lambda xy: xy * image.extent[:0:-1])
    if file.space not in ("map", "unstated") or not (geo or crs):
        return geometries
    if not geo:
        raise ValueError(
            f"{file.path.name} is in map coordinates, but {image.name or 'the image'} has no place on one."
        )
    if file.space == "unstated" and (abs(shapely.total_bounds(geometries)) <= (180, 90, 180, 90)).all():
        crs = "OGC:CRS84"  # GeoJSON's own. Larger numbers can only be in the image's system.
    to_pixels = np.linalg.inv(np.vstack([geo.matrix, [0, 0, 1]]))[:2]

    def moved(xy: np.ndarray) -> np.ndarray:
        if crs and (own := geo.crs or geo.epsg):
            xy = np.transpose(require("rasterio.warp", "geo", "Reprojecting outlines").transform(crs, own, *xy.T))
        return xy @ to_pixels[:, :2].T + to_pixels[:, 2]

    return shapely.transform(geometries, moved)

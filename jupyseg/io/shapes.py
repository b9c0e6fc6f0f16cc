"""Objects as GeoJSON polygons and as COCO annotations. Labels here are (slices, rows, cols)."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np

from ..classes import LabelClass
from ..image import Image
from ..kernels.cpu.lanes import compiled
from .objects import number_objects


@contextmanager
def _collector_paused() -> Iterator[None]:
    """While millions of containers are built, the cycle collector would walk them again and again for nothing."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


@_collector_paused()
def to_geojson(
    labels: np.ndarray, image: Image, classes: Sequence[LabelClass], coordinates: str | None = None
) -> dict[str, Any]:
    """One feature an object, whose outline follows pixel edges exactly, holes included."""
    if coordinates not in (None, "pixels", "map"):
        raise ValueError(f'coordinates is "pixels" or "map", not {coordinates!r}.')
    if coordinates == "map" and not image.geo:
        raise ValueError(f"{image.name or 'The image'} is not georeferenced, so it has no map coordinates.")
    geo = None if coordinates == "pixels" else image.geo
    by_value = {entry.value: entry for entry in classes}
    features: list[dict[str, Any]] = []
    for z, plane in enumerate(labels):
        for value, polygons in _outlines(plane, classes, geo.matrix if geo else None):
            entry = by_value[value]
            geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": polygons}
            if len(polygons) == 1:
                geometry = {"type": "Polygon", "coordinates": polygons[0]}
            properties: dict[str, Any] = {"object": len(features) + 1, "value": value, "class": entry.name}
            if image.is_stack:
                properties["slice"] = z
                geometry["plane"] = {"c": -1, "z": z, "t": 0}  # where QuPath looks
            if not geo:
                properties["objectType"] = "annotation"
                properties["classification"] = {
                    "name": entry.name,
                    "color": [*bytes.fromhex(entry.color[1:])],
                }
            features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    collection: dict[str, Any] = {"type": "FeatureCollection"}
    if geo and geo.epsg and geo.epsg != 4326:  # longitude and latitude are GeoJSON's default
        collection["crs"] = {"type": "name", "properties": {"name": f"urn:ogc:def:crs:EPSG::{geo.epsg}"}}
    return collection | {"features": features}


def _outlines(
    plane: np.ndarray, classes: Sequence[LabelClass], matrix: np.ndarray | None
) -> Iterator[tuple[int, list[Any]]]:
    """Each object's class value and polygons.

    A valid polygon cannot hang together by a corner, so the parts of an object that do are traced apart.
    """
    objects, values = number_objects(plane, classes)
    parts = number_objects(np.pad(plane, 1), classes, connectivity=1)[0]
    edges = np.count_nonzero(parts[1:] != parts[:-1])
    points, ends = np.empty((5 * edges, 2), np.int32), np.zeros(edges + 1, np.int64)
    ends = ends[: 1 + _trace(parts, np.zeros(parts.shape, np.bool_), points, ends)]
    points = points[: ends[-1]]
    x, y = points[ends[:-1]].T
    placed = points.T if matrix is None else matrix[:, :2] @ points.T + matrix[:, 2:]
    corners = list(zip(*placed.tolist(), strict=True))
    # GeoJSON wants shells counterclockwise, and a north-up map mirrors the image.
    way = -1 if matrix is not None and np.linalg.det(matrix[:, :2]) < 0 else 1

    polygons: dict[int, list[Any]] = {}
    found: list[list[Any]] = [[] for _ in values]
    owners = zip(parts[y + 1, x + 1].tolist(), objects[y, x].tolist(), strict=True)
    for (part, number), (start, stop) in zip(owners, pairwise(ends.tolist()), strict=True):
        if part not in polygons:  # in reading order, a part's shell comes before its holes
            polygons[part] = []
            found[number - 1].append(polygons[part])
        polygons[part].append(corners[start:stop][::way])
    return zip(values.tolist(), found, strict=True)


@compiled
def _trace(parts: np.ndarray, seen: np.ndarray, points: np.ndarray, ends: np.ndarray) -> int:
    """Walk round every part of a zero-padded map, with the part on the right; gives the number of rings.

    Each ring starts at the top left corner of one of the part's pixels. Turning left wherever possible keeps a
    ring from touching itself: a hole that meets the shell at a corner stays a ring of its own.
    """
    count = rings = 0
    for row in range(1, parts.shape[0] - 1):
        line, above = parts[row], parts[row - 1]
        for col in range(1, parts.shape[1] - 1):
            part = line[col]
            if part == above[col] or part == 0 or seen[row, col]:
                continue
            x, y, dx, dy, turned, closed = col, row, 1, 0, True, False
            while True:
                if turned:
                    points[count, 0], points[count, 1] = x - 1, y - 1
                    count += 1
                if closed:
                    break
                if dx == 1:
                    seen[y, x] = True
                x, y, turned = x + dx, y + dy, True
                if parts[y + (dy - dx - 1) // 2, x + (dx + dy - 1) // 2] == part:
                    dx, dy = dy, -dx
                elif parts[y + (dy + dx - 1) // 2, x + (dx - dy - 1) // 2] == part:
                    turned = False
                else:
                    dx, dy = -dy, dx
                closed = x == col and y == row
            rings += 1
            ends[rings] = count
    return rings


def to_coco(labels: np.ndarray, image: Image, classes: Sequence[LabelClass]) -> dict[str, Any]:
    """A COCO data set with one image a slice. Masks are run lengths, since COCO's polygons have no holes."""
    _, height, width = labels.shape
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for z, plane in enumerate(labels):
        images.append({"id": z + 1, "file_name": image.name or "image", "height": height, "width": width})
        if image.is_stack:
            images[-1]["slice"] = z
        for fields in _annotations(plane, classes):
            annotations.append({"id": len(annotations) + 1, "image_id": z + 1, "iscrowd": 0} | fields)
    categories = [{"id": entry.value, "name": entry.name, "supercategory": ""} for entry in classes]
    return {
        "info": {},
        "licenses": [],
        "images": images,
        "categories": categories,
        "annotations": annotations,
    }


def _annotations(plane: np.ndarray, classes: Sequence[LabelClass]) -> Iterator[dict[str, Any]]:
    from scipy.ndimage import find_objects

    objects, values = number_objects(plane, classes)
    height = plane.shape[0]
    # COCO counts down the columns. Touching pixels of one class are one object, so the classes' runs will do;
    # they are cut at the top of each column, where neighbours in the count do not touch.
    changes = np.ones(plane.shape, bool)
    np.not_equal(plane[1:], plane[:-1], out=changes[1:])
    rows, cols = np.divmod(np.flatnonzero(changes), plane.shape[1])
    starts = np.sort(cols * height + rows)
    owners = objects[starts % height, starts // height]
    first = np.diff(owners, prepend=-1) != 0
    starts, owners = starts[first], owners[first]
    runs = np.column_stack([starts, np.append(starts[1:], plane.size)])[np.argsort(owners, kind="stable")]
    ends = np.cumsum(np.bincount(owners, minlength=len(values) + 1)).tolist()

    for value, (down, across), (start, stop) in zip(
        values.tolist(), find_objects(objects), pairwise(ends), strict=True
    ):
        borders = [0, *runs[start:stop].ravel().tolist(), plane.size]
        counts = [b - a for a, b in pairwise(borders)]
        yield {
            "category_id": value,
            "area": sum(counts[1::2]),
            "bbox": [across.start, down.start, across.stop - across.start, down.stop - down.start],
            "segmentation": {"size": list(plane.shape), "counts": counts if counts[-1] else counts[:-1]},
        }

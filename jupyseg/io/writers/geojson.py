"""Objects as GeoJSON polygons. Labels here are (slices, rows, cols)."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...core.classes import LabelClass
from ...image import Image
from ...objects.outlines import outlines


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
        for value, polygons in outlines(plane, classes, geo.matrix if geo else None):
            entry = by_value[value]
            geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": polygons}
            if len(polygons) == 1:
                geometry = {"type": "Polygon", "coordinates": polygons[0]}
            properties: dict[str, Any] = {"object": len(features) + 1, "value": value, "class": entry.name}
            if image.is_stack:
                properties["slice"] = z
                geometry["plane"] = {"c": -1, "z": 0, "t": 0, "t" if image.is_time else "z": z}  # where QuPath looks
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

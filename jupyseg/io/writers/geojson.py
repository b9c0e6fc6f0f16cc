"""Objects as GeoJSON polygons."""

from typing import Any

from ...core.memory import collector_paused
from ...image import Image
from ...objects.numbering import Objects
from ...objects.outlines import outlines


@collector_paused()
def to_geojson(objects: Objects, image: Image, coordinates: str | None = None) -> dict[str, Any]:
    """One feature an object, whose outline follows pixel edges exactly, holes included."""
    if coordinates not in (None, "pixels", "map"):
        raise ValueError(f'coordinates is "pixels" or "map", not {coordinates!r}.')
    if coordinates == "map" and not image.geo:
        raise ValueError(f"{image.name or 'The image'} is not georeferenced, so it has no map coordinates.")
    geo = None if coordinates == "pixels" else image.geo
    by_value = {entry.value: entry for entry in objects.classes}
    features: list[dict[str, Any]] = []
    for z, plane in enumerate(objects.numbered(by_slice=True)):
        traced = outlines(plane, geo.matrix if geo else None)
        for number, value, polygons in zip(plane.numbers.tolist(), plane.values.tolist(), traced, strict=True):
            entry = by_value[value]
            geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": polygons}
            if len(polygons) == 1:
                geometry = {"type": "Polygon", "coordinates": polygons[0]}
            properties: dict[str, Any] = {"object": number, "value": value, "class": entry.name}
            if place := image.place(z):
                properties |= place
                depth = 0 if image.is_time else place["slice"]
                geometry["plane"] = {"c": -1, "z": depth, "t": place.get("frame", 0)}  # where QuPath looks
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

"""Reading GeoJSON: QuPath's, in pixels, and that of a GIS."""

from pathlib import Path
from typing import Any

import shapely

from .shapes import Annotations, Page, shapes_of_table


def read(path: Path, content: Any, column: str | None) -> Annotations:
    features = content if isinstance(content, list) else content.get("features", [content])
    features = [own if "geometry" in own else {"geometry": own} for own in features]
    rows = [own.get("properties") or {} for own in features]
    columns = list(dict.fromkeys(name for row in rows for name in row))
    from_qupath = not {"objectType", "object_type", "isLocked"}.isdisjoint(columns)
    if from_qupath:  # where an object's name is its own, and not a class
        columns = list(dict.fromkeys([*columns, "classification"]))
    for row, feature in zip(rows, features, strict=True):
        if plane := (feature["geometry"] or {}).get("plane"):
            row.setdefault("slice", plane.get("z") or plane.get("t") or 0)
    geometries = [own["geometry"] and _geometry(own["geometry"]) for own in features]
    shapes = shapes_of_table(geometries, rows, column, columns)
    if from_qupath:  # which states no plane for the first one
        return Annotations(path, {"": Page([own._replace(slice=own.slice or 0) for own in shapes])})
    crs = None if isinstance(content, list) else (content.get("crs") or {}).get("properties", {}).get("name")
    return Annotations(path, {"": Page(shapes)}, "map" if crs else "unstated", crs)


def _geometry(stated: dict[str, Any]) -> Any:
    """Shapely's geometry. A polygon without holes, as most cells are, is made from one array, which is faster."""
    if stated["type"] == "Polygon" and len(rings := stated["coordinates"]) == 1 and len(rings[0]) > 3:
        return shapely.polygons(rings[0])
    return shapely.geometry.shape(stated)

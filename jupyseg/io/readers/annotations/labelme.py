"""Reading labelme's JSON."""

from base64 import b64decode
from io import BytesIO
from math import dist
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import shapely

from ....core.extras import require
from .shapes import Annotations, Page, Shape


def read(path: Path, content: dict[str, Any]) -> Annotations:
    shapes = []
    for own in content["shapes"]:
        group = own.get("group_id")
        shapes.append(Shape(_geometry(own), own["label"], object=None if group is None else (own["label"], group)))
    size = (content["imageHeight"], content["imageWidth"]) if content.get("imageHeight") else None
    return Annotations(path, {"": Page(shapes, size)}, stacked=True)


def _geometry(shape: dict[str, Any]) -> Any:
    kind, points = shape.get("shape_type") or "polygon", shape["points"]
    if kind == "rectangle":
        return shapely.MultiPoint(points).envelope
    if kind == "circle":
        return shapely.Point(points[0]).buffer(dist(*points), 64)
    if kind == "mask":
        features = require("rasterio.features", "geo", "Reading labelme's masks")
        mask = np.asarray(PIL.Image.open(BytesIO(b64decode(shape["mask"])), formats=["PNG"])) > 0
        parts = [shapely.geometry.shape(part) for part, _ in features.shapes(mask.view(np.uint8), mask)]
        return shapely.transform(shapely.MultiPolygon(parts), lambda xy: xy + np.trunc(points[0]))
    if kind in ("point", "points") or len(points) < 2:
        return shapely.MultiPoint(points)
    return shapely.LineString(points) if kind in ("line", "linestrip") or len(points) < 3 else shapely.Polygon(points)

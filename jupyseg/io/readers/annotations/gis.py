"""Reading shapefiles and GeoPackages, with pyogrio."""

from pathlib import Path

import shapely

from ....core.extras import require
from .shapes import Annotations, Page, shapes_of_table


def read(path: Path, column: str | None, layer: str | None) -> Annotations:
    pyogrio = require("pyogrio", "geo", "Reading a shapefile or a GeoPackage")
    layers = [name for name, geometry in pyogrio.list_layers(path) if geometry]
    if layer not in layers and (layer or len(layers) != 1):
        raise ValueError(f"Choose one of its layers ({', '.join(layers)}): jupyseg.read_annotations(path, layer=...).")
    about, _, geometries, cells = pyogrio.raw.read(path, layer=layer or layers[0], force_2d=True)
    columns = about["fields"].tolist()
    rows = [{name: own[n] for name, own in zip(columns, cells, strict=True)} for n in range(len(geometries))]
    shapes = shapes_of_table(shapely.from_wkb(geometries), rows, column, columns)
    return Annotations(path, {"": Page(shapes)}, "map", about["crs"])

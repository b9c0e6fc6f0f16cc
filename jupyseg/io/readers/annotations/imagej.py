"""Reading ImageJ's regions of interest, with roifile."""

import re
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import shapely
import shapely.affinity

from ....core.extras import require
from .shapes import Annotations, Page, Shape


def read(path: Path) -> Annotations:
    """A ROI's class is its name without the number at the end, as in "nucleus-3"; or else its group."""
    roifile = require("roifile", "annotations", "Reading ImageJ's ROIs")
    if path.suffix.lower() == ".roi":
        files = {path.name: path.read_bytes()}
    else:
        with ZipFile(path) as archive:
            names = [name for name in archive.namelist() if re.search(r"(^|/)[^./][^/]*\.roi$", name)]
            files = {name: archive.read(name) for name in names}
    shapes = []
    for file, content in files.items():
        roi = roifile.ImagejRoi.frombytes(content)
        if roi.subtype.name in ("TEXT", "ARROW", "IMAGE"):
            continue
        # Not roi.properties, which would read the class "007" as 7.
        stated = dict(re.findall(r"^(class|object): (.*)$", roi.props, re.MULTILINE))
        name = stated.get("class") or re.sub(r"[-_ \d]+$", "", roi.name or Path(file).stem) or None
        number = int(stated["object"]) if stated.get("object", "").isdecimal() else None
        place = max(roi.z_position, roi.t_position) or roi.position
        shapes.append(Shape(_geometry(roi), name, roi.group or None, number, place - 1 if place else None))
    return Annotations(path, {"": Page(shapes)})


def _geometry(roi: Any) -> Any:
    kind = roi.roitype.name
    if roi.multi_coordinates is not None:  # filled by the even-odd rule, so it does not matter which ring is a hole
        rings = [ring for ring in roi.coordinates(multi=True) if len(ring) >= 3]
        return shapely.Polygon(rings[0], rings[1:])
    if kind in ("RECT", "OVAL"):
        left, top, right, bottom = roi.left, roi.top, roi.right, roi.bottom
        if kind == "RECT":
            return shapely.box(left, top, right, bottom)
        circle = shapely.Point((left + right) / 2, (top + bottom) / 2).buffer(0.5, 64)
        return shapely.affinity.scale(circle, right - left, bottom - top)
    points = np.asarray(roi.coordinates(), float)
    if kind in ("POLYGON", "FREEHAND", "TRACED") and len(points) >= 3:
        return shapely.Polygon(points)
    points += 0.5  # ImageJ counts lines and points from the middle of a pixel, and areas from its corner
    if kind == "POINT" or len(points) < 2:
        return shapely.MultiPoint(points)
    line = shapely.LineString(points)
    return shapely.GeometryCollection([line.buffer(roi.stroke_width / 2)]) if roi.stroke_width > 1 else line

"""Reading YOLO's segmentation labels."""

from pathlib import Path

import numpy as np
import shapely

from ....core.extras import require
from .shapes import Annotations, Page, Shape


def read(path: Path) -> Annotations:
    """The classes are named by the nearest data.yaml. Without one, YOLO's class 0 has the value 1."""
    names: dict[int, str] = {}
    if about := next((folder / "data.yaml" for folder in path.parents[:3] if (folder / "data.yaml").exists()), None):
        stated = require("yaml", "annotations", "Reading YOLO's data.yaml").safe_load(about.read_bytes())["names"]
        names = {
            place: str(name) for place, name in (stated.items() if isinstance(stated, dict) else enumerate(stated))
        }
    shapes = []
    for line in filter(None, map(str.split, path.read_text("utf-8-sig").splitlines())):
        if len(line) < 7 or not line[0].isdecimal():
            raise ValueError("A line of it is not a class's number and a polygon. Boxes do not say where objects end.")
        outline, place = shapely.Polygon(np.array(line[1:], float).reshape(-1, 2)), int(line[0])
        shapes.append(Shape(outline, names[place]) if names else Shape(outline, value=place + 1))
    listed = [(name, None) for name in names.values()]
    return Annotations(path, {"": Page(shapes)}, "shares", listed=listed, complete=True)

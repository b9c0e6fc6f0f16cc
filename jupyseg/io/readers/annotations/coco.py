"""Reading COCO's instance annotations."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from ....core.extras import require
from ...run_lengths import decoded
from .shapes import Annotations, Page, Shape, class_of


def read(path: Path, content: dict[str, Any]) -> Annotations:
    classes = {own["id"]: (own["name"], class_of(own["id"])[1]) for own in content["categories"]}
    images = {own["id"]: own for own in content["images"]}
    if len(images) < len(content["images"]):
        repeated, _ = Counter(own["id"] for own in content["images"]).most_common(1)[0]
        raise ValueError(f"Several of its images have the id {repeated}.")
    shapes: dict[str, list[Shape]] = {own["file_name"]: [] for own in images.values()}
    for own in content["annotations"]:
        if not own.get("segmentation"):
            raise ValueError(f"Its annotation {own.get('id')} is only a box, and does not say where the object ends.")
        image, (name, value) = images[own["image_id"]], classes[own["category_id"]]
        shape = Shape(own["segmentation"], name, value, own.get("object"), image.get("slice"), bool(own.get("iscrowd")))
        shapes[image["file_name"]].append(shape)
    pages = {own["file_name"]: Page(shapes[own["file_name"]], (own["height"], own["width"])) for own in images.values()}
    covered = sum(own.get("area", 0) for own in content["annotations"])
    has_background = covered < sum(own["height"] * own["width"] for own in images.values())
    return Annotations(path, pages, "runs", listed=list(classes.values()), complete=has_background)


def runs_of(segmentation: Any, rows: int, cols: int) -> np.ndarray:
    """The (runs, 2) starts and stops of a mask, counted down the columns."""
    if isinstance(segmentation, list):
        masks = require("pycocotools.mask", "annotations", "Reading COCO's polygons")
        if not (polygons := [own for own in segmentation if len(own) >= 6]):
            return np.zeros((0, 2), int)
        segmentation = masks.merge(masks.frPyObjects(polygons, rows, cols))
    counts = segmentation["counts"]
    counts = counts if isinstance(counts, list) else decoded(counts.encode() if isinstance(counts, str) else counts)
    if sum(counts) != rows * cols or min(counts) < 0:
        raise ValueError(f"A mask's run lengths do not add up to the {rows}×{cols} pixels of its image.")
    return np.cumsum(counts)[: len(counts) // 2 * 2].reshape(-1, 2)

"""Objects as COCO annotations. Labels here are (slices, rows, cols)."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.classes import LabelClass
from ...image import Image
from ...objects.numbering import number_objects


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

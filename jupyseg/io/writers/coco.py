"""Objects as COCO annotations."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.memory import collector_paused
from ...image import Image
from ...objects.numbering import Numbered, Objects
from ..run_lengths import encoded


@collector_paused()
def to_coco(objects: Objects, image: Image, compressed: bool) -> dict[str, Any]:
    """A COCO data set with one image a slice. Masks are run lengths, since COCO's polygons have no holes."""
    _, height, width = image.extent
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for z, plane in enumerate(objects.numbered(by_slice=True)):
        images.append({"id": z + 1, "file_name": image.name or "image", "height": height, "width": width})
        images[-1] |= image.place(z)
        for number, fields in zip(plane.numbers.tolist(), _annotations(plane), strict=True):
            # An instance that runs through several slices has an annotation in each.
            own = len(annotations) + 1 if image.is_stack else number
            annotations.append({"id": own, "image_id": z + 1, "object": number, "iscrowd": 0} | fields)
    if compressed:
        masks = [entry["segmentation"] for entry in annotations]
        for mask, text in zip(masks, encoded([mask["counts"] for mask in masks]), strict=True):
            mask["counts"] = text
    categories = [{"id": entry.value, "name": entry.name, "supercategory": ""} for entry in objects.classes]
    return _data_set(images, categories, annotations)


def joined_coco(sets: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """The data sets of several images, by file name, as one in which every id is unique."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    categories: dict[int, Any] = {}
    for name, own in sets.items():
        before = len(images)
        images += [entry | {"id": before + entry["id"], "file_name": name} for entry in own["images"]]
        for entry in own["annotations"]:
            annotations.append(entry | {"id": len(annotations) + 1, "image_id": before + entry["image_id"]})
        categories |= {entry["id"]: entry for entry in own["categories"]}
    return _data_set(images, list(categories.values()), annotations)


def _data_set(images: list[Any], categories: list[Any], annotations: list[Any]) -> dict[str, Any]:
    return {"info": {}, "licenses": [], "images": images, "categories": categories, "annotations": annotations}


def _annotations(numbered: Numbered) -> Iterator[dict[str, Any]]:
    from scipy.ndimage import find_objects

    plane, values, _ = numbered
    height = plane.shape[0]
    # COCO counts down the columns. Runs are cut at the top of each, and joined again if they are one object's.
    changes = np.ones(plane.shape, bool)
    np.not_equal(plane[1:], plane[:-1], out=changes[1:])
    rows, cols = np.divmod(np.flatnonzero(changes), plane.shape[1])
    starts = np.sort(cols * height + rows)
    owners = plane[starts % height, starts // height]
    first = np.diff(owners, prepend=-1) != 0
    starts, owners = starts[first], owners[first]
    runs = np.column_stack([starts, np.append(starts[1:], plane.size)])[np.argsort(owners, kind="stable")]
    ends = np.cumsum(np.bincount(owners, minlength=len(values) + 1)).tolist()

    for value, (down, across), (start, stop) in zip(values.tolist(), find_objects(plane), pairwise(ends), strict=True):
        borders = [0, *runs[start:stop].ravel().tolist(), plane.size]
        counts = [b - a for a, b in pairwise(borders)]
        yield {
            "category_id": value,
            "area": sum(counts[1::2]),
            "bbox": [across.start, down.start, across.stop - across.start, down.stop - down.start],
            "segmentation": {"size": list(plane.shape), "counts": counts if counts[-1] else counts[:-1]},
        }

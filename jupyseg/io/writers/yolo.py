"""Objects as YOLO segmentation labels, with the picture and the data.yaml that go with them."""

import json
import shutil
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ...core.classes import LabelClass
from ...core.memory import collector_paused
from ...image import Image
from ...objects.numbering import Objects
from .. import rendering
from ..readers.formats import suffix_of
from .atomic import atomic_path
from .rasters import write_png

PHOTOS = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
"""The files that are copied into a data set. Any other image is rendered as a PNG."""
# Pixels. Ultralytics cuts a corner's coordinates to whole numbers and fills the pixels on the outline too, while other
# readers fill the pixels whose centres are inside. With corners just inside the object, both get its own pixels.
_INSET = 0.125


@collector_paused()
def to_yolo(objects: Objects, image: Image) -> str:
    """A line for each object: its class's place among the classes, and its corners as shares of the image's sides."""
    from ...objects.outlines import outlines

    if image.is_stack:
        raise ValueError(f"YOLO takes flat images, and {image.name or 'this one'} is a stack. COCO can hold slices.")
    (plane,) = objects.numbered(by_slice=True)
    places, sides = {entry.value: place for place, entry in enumerate(objects.classes)}, image.extent[:0:-1]
    number = f" %.{len(str(max(sides))) + 2}f"
    lines = []
    rings = [[ring for polygon in polygons for ring in polygon] for polygons in outlines(plane)]
    inset = _inset([ring for own in rings for ring in own])
    for value, own in zip(plane.values.tolist(), rings, strict=True):
        corners = _as_one_ring(list(islice(inset, len(own)))) / sides
        lines.append(f"{places[value]}{number * corners.size % tuple(corners.ravel().tolist())}\n")
    return "".join(lines)


def _inset(rings: list[list[Any]]) -> Iterator[np.ndarray]:
    """Each closed ring's corners, once each, moved towards the object, which lies to the right of the way round."""
    ends = np.cumsum([0, *map(len, rings)])
    corners = np.fromiter(chain.from_iterable(chain.from_iterable(rings)), float).reshape(-1, 2)
    after = np.sign(np.roll(corners, -1, axis=0) - corners)
    before = np.roll(after, 1, axis=0)
    before[ends[:-1]] = after[ends[1:] - 2]
    moved = corners + _INSET * (before + after)[:, ::-1] * (-1, 1)
    return (moved[start : stop - 1] for start, stop in pairwise(ends.tolist()))


def _as_one_ring(rings: list[np.ndarray]) -> np.ndarray:
    """YOLO has one ring for an object. Each hole and further part is reached by a line of no width, and left by it."""
    if len(rings) == 1:
        return rings[0]
    from scipy.spatial import KDTree

    corners, ends = np.concatenate(rings), np.cumsum([0, *map(len, rings)]).tolist()
    # A ring is joined to the nearest corner of an earlier one. One of the few nearest corners nearly always is that.
    gaps, near = KDTree(corners).query(corners, min(16, len(corners)))
    branches: dict[int, list[int]] = {}
    after = np.arange(1, len(corners) + 1)
    after[np.subtract(ends[1:], 1)] = ends[:-1]
    for start, stop in pairwise(ends[1:]):
        allowed = np.where(near[start:stop] < start, gaps[start:stop], np.inf)
        own, rank = divmod(int(allowed.argmin()), allowed.shape[1])
        other = near[start + own, rank]
        if other >= start:
            own, other = 0, np.square(corners[:start] - corners[start]).sum(axis=1).argmin()
        branches.setdefault(int(other), []).append(start + own)
    following, path = after.tolist(), []
    ahead = [(0, 0)]  # a corner to go to, and the first of its ring; or -1 for a corner that is only passed again
    while ahead:
        corner, first = ahead.pop()
        path.append(corner)
        if first >= 0:
            ahead.append((following[corner], -1 if following[corner] == first else first))
            for branch in branches.get(corner, ()):
                ahead += [(corner, -1), (branch, branch)]
    return corners[path[:-1]]


def write_picture(path: Path, image: Image) -> None:
    """The image as a training script can read it: a copy of a photo's file, or else its first channels in 8 bits."""
    if image.path and suffix_of(image.path) == suffix_of(path) and (image.dtype == np.uint8 or path.suffix != ".png"):
        with atomic_path(path, durable=False) as draft:
            shutil.copyfile(image.path, draft)
    else:
        write_png(path, rendering.as_rgba(image)[0, ..., :3], image, ())


def data_yaml(classes: Sequence[LabelClass], validated: bool) -> str:
    """The description of a data set, whose paths are from the file's own folder."""
    validation = "images/val" if validated else "images/train  # nothing is held out, so scores will be too good"
    names = [f"  {place}: {json.dumps(entry.name, ensure_ascii=False)}" for place, entry in enumerate(classes)]
    return "\n".join(["train: images/train", f"val: {validation}", "names:", *names, ""])

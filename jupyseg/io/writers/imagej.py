"""Objects as a set of ImageJ's regions of interest."""

from pathlib import Path
from types import ModuleType
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np

from ...core.extras import require
from ...core.memory import collector_paused
from ...image import Image
from ...objects.numbering import Objects
from .atomic import atomic_path

_MOVE, _LINE, _CLOSE = 0, 1, 4  # the steps of a Java path


def roi_library() -> ModuleType:
    return require("roifile", "annotations", "An ImageJ ROI set")


@collector_paused()
def write_rois(path: Path, objects: Objects, image: Image) -> None:
    """A ZIP for the ROI Manager. A ROI is named after its class and number, and its group is the class's value."""
    from ...objects.outlines import outlines

    roifile, by_value = roi_library(), {entry.value: entry for entry in objects.classes}
    if max(image.extent[1:]) > 60_535:
        raise ValueError("ImageJ's ROI files hold coordinates up to 60,535. Save polygons as .geojson instead.")
    with atomic_path(path, durable=False) as draft, ZipFile(draft, "w") as archive:
        for z, plane in enumerate(objects.numbered(by_slice=True)):
            traced = outlines(plane)
            for number, value, polygons in zip(plane.numbers.tolist(), plane.values.tolist(), traced, strict=True):
                roi, entry = _roi(roifile, [ring for polygon in polygons for ring in polygon]), by_value[value]
                name, tag = " ".join(entry.name.splitlines()), f"{number}-{z + 1}" if image.is_stack else number
                roi.name, roi.group, roi.position = f"{name} {tag}", value, (z + 1) * image.is_stack
                if "frame" in (place := image.place(z)):
                    roi.t_position, roi.z_position = place["frame"] + 1, (place["slice"] + 1) * (not image.is_time)
                    roi.position *= image.is_time  # a hyperstack goes by the other two
                roi.stroke_color = b"\xff" + bytes.fromhex(entry.color[1:])
                roi.properties = {"class": name, "object": number}
                # The ROI Manager lists the entries' names. They have no date, so that the same objects give one file.
                archive.writestr(ZipInfo(f"{roi.name.replace('/', '_')}.roi"), roi.tobytes(), ZIP_DEFLATED, 1)


def _roi(roifile: ModuleType, rings: list[Any]) -> Any:
    """A traced polygon, or a composite shape for an object with holes or several parts."""
    corners = np.concatenate([ring[:-1] for ring in rings])
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    roi = roifile.ImagejRoi(left=left, top=top, right=right, bottom=bottom, version=228)  # the first with groups
    if len(rings) == 1:
        roi.roitype, roi.n_coordinates = roifile.ROI_TYPE.TRACED, len(corners)
        roi.integer_coordinates = corners - (left, top)
        return roi
    steps = []
    for first, *others, _ in rings:
        steps += [_MOVE, *first, *(term for corner in others for term in (_LINE, *corner)), _CLOSE]
    roi.roitype, roi.shape_roi_size = roifile.ROI_TYPE.RECT, len(steps)
    roi.multi_coordinates = np.array(steps, np.float32)
    return roi

"""Saving a result's labels, instances or probabilities in the raster format that a file's ending names."""

from pathlib import Path
from typing import Any

import numpy as np

from ...core.window import Window
from ..readable import Classes, Readable, objects_of, require_room_for
from . import rasters, scans
from .atomic import atomic_path
from .ome_zarr import write_zarr


def save_planes(result: Readable, path: Path, suffix: str, what: str, classes: Classes = None) -> None:
    image = result.image
    if suffix == ".zarr":
        write_zarr(path, _chunk_source(result, what, classes), image, result.classes, what)
        return
    if what == "instances":
        planes = _instances(result, classes).reshape(image.pixel_shape)
        if suffix != ".npy":  # 16 bits are what ImageJ and PNG hold
            planes = planes.astype(np.uint16 if planes.max() < 1 << 16 else np.uint32)
    else:
        require_room_for(image, 4 * len(result.classes) if what == "probabilities" else 1)
        planes = np.asarray(getattr(result, what))
    if suffix == ".npy":
        with atomic_path(path, durable=False) as draft, draft.open("wb") as file:
            np.save(file, planes)
    elif suffix == ".nrrd":
        scans.write_nrrd(path, planes, image)
    elif suffix in (".nii", ".nii.gz"):
        scans.write_nifti(path, planes, image)
    elif suffix == ".png":
        if planes.dtype == np.uint32:
            raise ValueError(f"A PNG holds numbers up to 65,535, and these go to {planes.max():,}. Save as .tif.")
        rasters.write_png(path, planes, image, result.classes)
    elif what == "instances":
        rasters.write_instance_tiff(path, planes, image)
    else:
        write = rasters.write_probability_tiff if what == "probabilities" else rasters.write_label_tiff
        write(path, planes, image, result.classes)


def _instances(result: Readable, classes: Classes) -> np.ndarray:
    """(slices, rows, cols) int32: the objects of `classes`, numbered as in the table."""
    (whole,) = objects_of(result, classes).numbered(by_slice=False)
    return whole.instances()


def _chunk_source(result: Readable, what: str, classes: Classes) -> Any:
    """A Dask array, or a function of a window."""
    if what != "instances" or (result.counted and classes is None):
        return getattr(result, what if result.lazy else f"{what}_in")
    instances = _instances(result, classes)

    def read(window: Window) -> np.ndarray:
        return instances[window.slices]

    return read

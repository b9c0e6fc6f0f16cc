"""Saving a result's labels, instances or probabilities in the raster format that a file's ending names."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.window import Window
from ..measures import Measures, numbered_frames
from ..readable import Classes, frames_of, objects_of, require_room_for
from . import rasters, scans
from .atomic import atomic_path
from .ome_zarr import write_zarr


def save_planes(result: Measures, path: Path, suffix: str, what: str, classes: Classes = None) -> None:
    image, numbers = result.image, what in ("instances", "tracks")
    if suffix == ".zarr":
        write_zarr(path, _chunk_sources(result, what, classes), image, result.classes, "instances" if numbers else what)
        return
    if numbers:
        planes = _instances(result, what, classes)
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
    elif numbers:
        rasters.write_instance_tiff(path, planes, image)
    else:
        write = rasters.write_probability_tiff if what == "probabilities" else rasters.write_label_tiff
        write(path, planes, image, result.classes)


def _instances(result: Measures, what: str, classes: Classes) -> np.ndarray:
    """int32 in the labels' shape: the objects of `classes`, numbered as in the table, or by their tracks."""
    if what == "tracks":
        require_room_for(result.image, 8)
        return np.append(np.int32(0), result.tracks)[np.asarray(result.instances)]
    frames = [own.instances() for own in objects_of(result, classes).numbered(by_slice=False)]
    return (frames[0] if len(frames) == 1 else np.concatenate(frames)).reshape(result.image.pixel_shape)


def _chunk_sources(result: Measures, what: str, classes: Classes) -> Iterator[Any]:
    """For each time point, a Dask array or a function of a window."""
    image, plain = result.image, what in ("labels", "probabilities")
    if plain or (what == "instances" and result.counted and classes is None and image.time is not None):
        return (getattr(own, what if own.lazy else f"{what}_in") for own in frames_of(result))
    if result.counted and classes is None and image.time is None:
        tracks = np.append(np.int32(0), result.tracks) if what == "tracks" else None
        return (partial(_cut, own if tracks is None else tracks[own]) for own in numbered_frames(result))
    return (partial(_cut, own) for own in _instances(result, what, classes).reshape(-1, *image.extent))


def _cut(volume: np.ndarray, window: Window) -> np.ndarray:
    return volume[window.slices]

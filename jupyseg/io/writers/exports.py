"""A result's methods that give files and pictures. They hand its arrays to the writers."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cache
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from ...core.classes import LabelClass
from ...core.tiling import is_tiled
from .. import rendering
from ..measures import Measures
from ..readable import Classes, chosen_classes, labels_in_memory, objects_of
from . import imagej, meshes, rasters, yolo
from .coco import to_coco
from .formats import check_export_name, checked_export
from .planes import save_planes
from .text import write_csv, write_json, write_text

_SHOWN = 1000  # the longest side of the picture in a notebook


class Exports(Measures):
    """The methods of `Result` that only read it."""

    def thumbnail(self, side: int, format: str = "png", least: int = 0) -> bytes | None:
        """A small picture of the labels over the image; None if that would start hours of work.

        See `rendering.thumbnail`, which this calls.
        """
        if self.image.time is None:
            return self.frame(0).thumbnail(side, format, least)
        _, rows, cols = self.image.extent
        if self.lazy or (self.image.lazy and rows * cols > 50e6):
            return None
        # A large image's objects are too small to see, and finding them would solve all of it.
        instances = self.instances_in if self.counted and not is_tiled(self.image.extent) else None
        return rendering.thumbnail(self.image, self.labels_in, self.classes, side, format, least, instances)

    def save(self, path: str | os.PathLike[str], what: str | None = None, **options: Any) -> None:
        """Write an export, with the image's pixel size and georeferencing. The file appears whole or not at all.

        Parameters
        ----------
        path : path
            Its ending gives the format. Missing folders are made.
        what : str, optional
            "labels", "instances", "probabilities", "overlay", "cutout", "polygons", "coco", "yolo", "rois",
            "tracks", "mesh", "objects" or "areas". By default .geojson holds polygons, .json COCO, .zip ImageJ's
            ROIs, .csv objects, .ply, .obj and .stl a mesh, and any other ending labels.
        **options
            For the method that `what` names. Instances, meshes, YOLO and ROIs take `classes`.

        Raises
        ------
        ValueError
            If the format cannot hold this export, or `path` is where the image came from.
        FileExistsError
            If `path` is a Zarr store that jupyseg did not write.
        """
        path = Path(path).expanduser()
        what, suffix = checked_export(path, what, self.image)
        check_options(what, options)
        if what in ("labels", "probabilities", "instances", "tracks"):
            save_planes(self, path, suffix, what, **options)
        elif what == "mesh":
            meshes.write_mesh(path, suffix, self, **options)
        elif what == "rois":
            imagej.write_rois(path, objects_of(self, options.get("classes")), self.image)
        elif what == "yolo":
            write_text(path, yolo.to_yolo(objects_of(self, options.get("classes")), self.image))
        elif suffix == ".png":
            rasters.write_png(path, getattr(self, what)(**options), self.image, self.classes)
        elif suffix == ".tif":
            rasters.write_picture_tiff(path, getattr(self, what)(**options), self.image)
        else:
            (write_csv if suffix == ".csv" else write_json)(path, getattr(self, what)(**options))

    def polygons(self, classes: Classes = None, *, coordinates: str | None = None) -> dict[str, Any]:
        """Outline each object along its pixels' edges.

        Parameters
        ----------
        classes : name, value, or list of them, optional
            By default the counted classes, or all if none is counted.
        coordinates : {"map", "pixels"}, optional
            By default "map" if the image is georeferenced.

        Returns
        -------
        dict
            A GeoJSON FeatureCollection.
        """
        from .geojson import to_geojson

        return to_geojson(objects_of(self, classes), self.image, coordinates)

    def coco(self, classes: Classes = None, *, compressed: bool | None = None) -> dict[str, Any]:
        """Give the objects as a COCO data set.

        Parameters
        ----------
        classes : name, value, or list of them, optional
            By default the counted classes, or all if none is counted.
        compressed : bool, optional
            Whether run lengths are the strings that `pycocotools.mask` reads, or lists of numbers. By default they
            are strings if any class is counted.

        Returns
        -------
        dict
            Its category ids are the class values, and each slice of a stack is an image.
        """
        objects = objects_of(self, classes)
        return to_coco(objects, self.image, bool(objects.counted) if compressed is None else compressed)

    def cutout(self, classes: Classes) -> np.ndarray:
        """Cut some classes out of the image.

        Parameters
        ----------
        classes : name, value, or list of them

        Returns
        -------
        ndarray of uint8, shape (..., rows, cols, 4)
            RGBA, black and clear outside `classes`.
        """
        chosen, labels = chosen_classes(self.classes, classes), labels_in_memory(self, 8)
        return rendering.cut_out(self._rgba(), labels, chosen).reshape(*self.image.pixel_shape, 4)

    def overlay(self) -> np.ndarray:
        """Draw the labels over the image.

        Returns
        -------
        ndarray of uint8, shape (..., rows, cols, 3)
            RGB, tinted and outlined by class, and with a line between counted objects.
        """
        labels = labels_in_memory(self, 16)
        instances = np.asarray(self.instances).reshape(labels.shape) if self.counted else None
        picture = rendering.overlay(self._rgba(), labels, self.classes, instances)
        return picture.reshape(*self.image.pixel_shape, 3)

    def _rgba(self) -> np.ndarray:
        volumes = [rendering.as_rgba(self.image.at(time)) for time in range(self.image.time_points)]
        return volumes[0] if len(volumes) == 1 else np.concatenate(volumes)

    def _repr_png_(self) -> bytes | None:
        return self.thumbnail(_SHOWN, least=256)

    def __repr__(self) -> str:
        names = ", ".join(f"{entry.value} {entry.name}" for entry in self.classes)
        return f"<Result: {names}>"  # nothing of the image, so that showing a list solves none


@cache
def _option_names(what: str) -> tuple[str, ...]:
    if what in ("labels", "probabilities", "tracks"):
        return ()
    if what in ("instances", "mesh", "yolo", "rois"):
        return ("classes",)
    return (*signature(getattr(Exports, what)).parameters,)[1:]


def takes_classes(what: str) -> bool:
    return "classes" in _option_names(what)


def check_options(what: str, options: Mapping[str, Any], known: Sequence[LabelClass] | None = None) -> None:
    """Refuse, before any work, an export that would fail for every image with these `known` classes."""
    check_export_name(what)
    if unknown := [name for name in options if name not in _option_names(what)]:
        taken = f"only {', '.join(_option_names(what))}" if _option_names(what) else "no options"
        raise TypeError(f"Saving {what} takes {taken}, but got {', '.join(unknown)}.")
    if what == "cutout" and "classes" not in options:
        raise TypeError("A cut-out needs the classes to keep.")
    if what == "rois":
        imagej.roi_library()
    if known is not None:
        chosen_classes(known, options.get("classes"))

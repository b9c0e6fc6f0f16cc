"""A result's methods that give files, tables and pictures. They hand its arrays to the writers."""

from __future__ import annotations

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.cache import cached_property
from ...core.classes import LabelClass
from ...core.memory import require_room
from ...core.window import Window
from ...image import Image
from ...objects import doubt
from .. import rendering
from . import rasters, scans
from .atomic import atomic_path
from .formats import checked_export

if TYPE_CHECKING:
    import pandas as pd

Classes = str | int | Sequence[str | int] | None
"""A class's name or value, a list of them, or None for all."""

_SHOWN = 1000  # the longest side of the picture in a notebook
_OBJECT_BYTES = 20  # a pixel, while objects are numbered and measured


class Exports(ABC):
    """The methods of `Result` that only read it."""

    classes: tuple[LabelClass, ...]

    @property
    @abstractmethod
    def image(self) -> Image: ...

    @property
    @abstractmethod
    def labels(self) -> Any: ...

    @property
    @abstractmethod
    def probabilities(self) -> Any: ...

    @property
    @abstractmethod
    def lazy(self) -> bool:
        """Whether labels and probabilities are Dask arrays."""

    @property
    @abstractmethod
    def has_preview(self) -> bool:
        """Whether reads that are not `exact` are answered at once."""

    @abstractmethod
    def labels_in(self, window: Window, step: int = 1, exact: bool | None = None) -> np.ndarray: ...

    @abstractmethod
    def probabilities_in(self, window: Window, step: int = 1, exact: bool | None = None) -> np.ndarray: ...

    @cached_property
    def doubt(self) -> float:
        """How unsure the model was, from 0 to 1: the share of Dice that it expects to have lost, as a mean of classes.

        It is for ranking the images of one model. A large image is judged by its overview, or by eight of its tiles.
        """
        windows, step = doubt.sample_of(self.image.extent, self.has_preview)
        parts = ((self.labels_in(at, step, False), self.probabilities_in(at, step, False)) for at in windows)
        return doubt.doubt(parts, [entry.value for entry in self.classes])

    def thumbnail(self, side: int, format: str = "png", least: int = 0) -> bytes | None:
        """A small picture of the labels over the image; None if that would start hours of work.

        See `rendering.thumbnail`, which this calls.
        """
        _, rows, cols = self.image.extent
        if self.lazy or (self.image.lazy and rows * cols > 50e6):
            return None
        return rendering.thumbnail(self.image, self.labels_in, self.classes, side, format, least)

    def save(self, path: str | os.PathLike[str], what: str | None = None, **options: Any) -> None:
        """Write an export, with the image's pixel size and georeferencing. The file appears whole or not at all.

        Parameters
        ----------
        path : path
            Its ending gives the format. Missing folders are made.
        what : {"labels", "probabilities", "overlay", "cutout", "polygons", "coco", "objects", "areas"}, optional
            By default .geojson holds polygons, .json COCO, .csv objects, and any other ending labels.
        **options
            For the method that `what` names.

        Raises
        ------
        ValueError
            If the format cannot hold this export, or `path` is where the image came from.
        FileExistsError
            If `path` is a Zarr store that jupyseg did not write.
        """
        path = Path(path).expanduser()
        what, suffix = checked_export(path, what, self.image)
        if what in ("labels", "probabilities"):
            if options:
                raise TypeError(f"Saving {what} takes no options, but got {', '.join(options)}.")
            self._save_planes(path, suffix, what == "probabilities")
            return
        content = getattr(self, what)(**options)
        if suffix == ".png":
            rasters.write_png(path, content, self.image, self.classes)
        elif suffix == ".tif":
            rasters.write_picture_tiff(path, content, self.image)
        elif suffix == ".csv":
            from .csv import write_csv

            write_csv(path, content)
        else:
            with atomic_path(path, durable=False) as draft:
                draft.write_text(json.dumps(content, separators=(",", ":"), check_circular=False))

    def areas(self, *, by_slice: bool = False) -> pd.DataFrame:
        """Measure each class: its pixels, its share, and its area or volume.

        Parameters
        ----------
        by_slice : bool
            Give areas in each slice of a stack, in place of volumes.

        Returns
        -------
        DataFrame
            A row for each class, or for each class and slice.
        """
        from ...objects.tables import class_table, count_labels

        counts = count_labels(self.labels.reshape(self.image.extent))
        return class_table(counts, self.image, self.classes, by_slice)

    def objects(
        self, classes: Classes = None, *, by_slice: bool = False, properties: str | Sequence[str] = ()
    ) -> pd.DataFrame:
        """Measure each connected region: its size, position, shape and mean values.

        Parameters
        ----------
        classes : name, value, or list of them, optional
            By default, all.
        by_slice : bool
            Find objects in each slice of a stack, not in 3-D.
        properties : str or list of str
            More names from `skimage.measure.regionprops`, such as "solidity".

        Returns
        -------
        DataFrame
            A row for each object.
        """
        from ...objects.tables import object_table

        properties = [properties] if isinstance(properties, str) else properties
        chosen = self._chosen(classes)
        return object_table(self._planes(_OBJECT_BYTES), self.image, chosen, by_slice, properties)

    def polygons(self, classes: Classes = None, *, coordinates: str | None = None) -> dict[str, Any]:
        """Outline each object along its pixels' edges.

        Parameters
        ----------
        classes : name, value, or list of them, optional
            By default, all.
        coordinates : {"map", "pixels"}, optional
            By default "map" if the image is georeferenced.

        Returns
        -------
        dict
            A GeoJSON FeatureCollection.
        """
        from .geojson import to_geojson

        chosen = self._chosen(classes)
        return to_geojson(self._planes(_OBJECT_BYTES), self.image, chosen, coordinates)

    def coco(self, classes: Classes = None) -> dict[str, Any]:
        """Give the objects as a COCO data set.

        Parameters
        ----------
        classes : name, value, or list of them, optional
            By default, all.

        Returns
        -------
        dict
            Its category ids are the class values, and each slice of a stack is an image.
        """
        from .coco import to_coco

        chosen = self._chosen(classes)
        return to_coco(self._planes(_OBJECT_BYTES), self.image, chosen)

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
        chosen, labels = self._chosen(classes), self._planes(8)
        return rendering.cut_out(rendering.as_rgba(self.image), labels, chosen).reshape(*self.image.pixel_shape, 4)

    def overlay(self) -> np.ndarray:
        """Draw the labels over the image.

        Returns
        -------
        ndarray of uint8, shape (..., rows, cols, 3)
            RGB, tinted and outlined by class.
        """
        labels = self._planes(16)
        return rendering.overlay(rendering.as_rgba(self.image), labels, self.classes).reshape(
            *self.image.pixel_shape, 3
        )

    def _repr_png_(self) -> bytes | None:
        return self.thumbnail(_SHOWN, least=256)

    def __repr__(self) -> str:
        names = ", ".join(f"{entry.value} {entry.name}" for entry in self.classes)
        return f"<Result: {names}>"  # nothing of the image, so that showing a list solves none

    def _chosen(self, classes: Classes) -> tuple[LabelClass, ...]:
        if classes is None:
            return self.classes
        wanted = [classes] if isinstance(classes, str | int | np.integer | LabelClass) else list(classes)
        for key in wanted:
            if not any(key in (entry, entry.name, entry.value) for entry in self.classes):
                known = ", ".join(f"{entry.value} {entry.name!r}" for entry in self.classes)
                raise ValueError(f"There is no class {key!r}. The classes are {known}.")
        return tuple(entry for entry in self.classes if {entry, entry.name, entry.value} & set(wanted))

    def _planes(self, bytes_each: int) -> np.ndarray:
        """The (slices, rows, cols) labels in memory, for an export that takes `bytes_each` for a pixel."""
        self._require_room(bytes_each)
        return np.asarray(self.labels).reshape(self.image.extent)

    def _require_room(self, bytes_each: int) -> None:
        advice = "Labels and probabilities save lazily, chunk by chunk, as .zarr."
        require_room(bytes_each * prod(self.image.extent), f"This export of {self.image!r}", advice)

    def _save_planes(self, path: Path, suffix: str, probabilities: bool) -> None:
        if suffix == ".zarr":
            from .ome_zarr import write_zarr

            source: Any = self.probabilities_in if probabilities else self.labels_in
            if self.lazy:
                source = self.probabilities if probabilities else self.labels
            write_zarr(path, source, self.image, self.classes, probabilities)
            return
        self._require_room(4 * len(self.classes) if probabilities else 1)
        planes = np.asarray(self.probabilities if probabilities else self.labels)
        if suffix == ".npy":
            with atomic_path(path, durable=False) as draft, draft.open("wb") as file:
                np.save(file, planes)
        elif suffix == ".nrrd":
            scans.write_nrrd(path, planes, self.image)
        elif suffix in (".nii", ".nii.gz"):
            scans.write_nifti(path, planes, self.image)
        elif suffix == ".png":
            rasters.write_png(path, planes, self.image, self.classes)
        else:
            write = rasters.write_probability_tiff if probabilities else rasters.write_label_tiff
            write(path, planes, self.image, self.classes)

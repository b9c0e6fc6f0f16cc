"""A result's methods that give tables and figures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.cache import cached_property
from ..core.extras import require
from ..core.tiling import tile_shape
from ..core.window import Window
from ..objects import doubt
from .readable import Classes, Readable, chosen_classes, frames_of, labels_in_memory, objects_of
from .readers.seeds import open_truth

if TYPE_CHECKING:
    import pandas as pd

    from ..objects.tracking import Tracks

_AT_ONCE = 1 << 27  # pixels


class Measures(Readable):
    """The methods of `Result` that measure it."""

    @cached_property
    def doubt(self) -> float:
        """How unsure the model was, from 0 to 1: the share of Dice that it expects to have lost, as a mean of classes.

        It is for ranking the images of one model. A large image is judged by its overview, or by eight of its tiles.
        """
        if (count := self.image.time_points) > 1:
            return float(np.mean([self.frame(time).doubt for time in {0, count // 2, count - 1}]))
        windows, step = doubt.sample_of(self.image.extent, self.has_preview)
        parts = ((self.labels_in(at, step, False), self.probabilities_in(at, step, False)) for at in windows)
        return doubt.doubt(parts, [entry.value for entry in self.classes])

    @property
    def tracks(self) -> np.ndarray:
        """int32: in a time series, the track of each of the `instances`, with object 1 first. Tracks count from 1."""
        return self._tracking.tracks

    @cached_property
    def _tracking(self) -> Tracks:
        from ..objects.tables import voxel_spacing
        from ..objects.tracking import tracked

        image = self.image
        if not (image.is_time or image.time is None):
            raise ValueError(f"Only a time series has tracks, and {image!r} is none. If it is, pass time_axis=0.")
        frames = np.asarray(self.instances) if image.is_time else numbered_frames(self)
        return tracked(frames, voxel_spacing(image, not image.is_time))

    def areas(self, classes: Classes = None, *, by_slice: bool | None = None) -> pd.DataFrame:
        """Measure each class: its pixels, its share, its area or volume, and how many objects it has if it is counted.

        Parameters
        ----------
        classes : name, value, or list of them, optional
            By default, all. Shares are always of the whole image.
        by_slice : bool, optional
            Give areas in each slice of a stack, in place of volumes. That is the default for a time series.

        Returns
        -------
        DataFrame
            A row for each class, or for each class in each frame or slice.
        """
        from ..objects.tables import class_table, count_labels, through_time

        chosen, image = chosen_classes(self.classes, classes), self.image
        if image.time is None:
            return through_time([own.areas(classes, by_slice=by_slice) for own in frames_of(self)], (), image)
        if self.lazy or self.counted or prod(image.extent) <= _AT_ONCE:
            counts = count_labels(self.labels.reshape(image.extent))
        else:  # a few slices at a time, so that the labels stay compressed
            slabs = Window.whole(image.extent).tiles((tile_shape(image.extent)[0], *image.extent[1:]), image.extent)
            counts = np.concatenate([count_labels(self.labels_in(slab)) for slab in slabs])
        table = class_table(counts, image, chosen, image.is_time if by_slice is None else by_slice)
        if self.counted:
            table["objects"] = self._object_counts("slice" in table)[:, [entry.value for entry in chosen]].ravel()
        return self._by_frame(table, by_slice)

    def _object_counts(self, by_slice: bool) -> np.ndarray:
        """(slices or 1, 256): how many counted objects have each class value, in each slice or in all."""
        values = np.asarray(self.instance_classes)
        if not by_slice:
            return np.bincount(values, minlength=256)[None]
        present = [np.unique(plane) for plane in self.instances.reshape(self.image.extent)]
        present = require("dask", "dask", "A table").compute(*present) if self.lazy else present
        return np.array([np.bincount(values[numbers[numbers > 0] - 1], minlength=256) for numbers in present])

    def objects(
        self, classes: Classes = None, *, by_slice: bool | None = None, properties: str | Sequence[str] = ()
    ) -> pd.DataFrame:
        """Measure each object: its size, position, shape and mean values.

        The objects of a counted class are its `instances`, and those of any other its connected regions.

        Parameters
        ----------
        classes : name, value, or list of them, optional
            By default the counted classes, or all if none is counted.
        by_slice : bool, optional
            Measure objects in each slice of a stack, not in 3-D. That is the default for a time series.
        properties : str or list of str
            More names from `skimage.measure.regionprops`, such as "solidity".

        Returns
        -------
        DataFrame
            A row for each object. In a time series it has its `frame` and, if it is counted, its `track`.
        """
        from ..objects.tables import object_table, through_time, with_tracks

        properties, image = [properties] if isinstance(properties, str) else properties, self.image
        if image.time is None:
            tables, counts = [], []
            for own in frames_of(self):
                tables.append(own.objects(classes, by_slice=by_slice, properties=properties))
                counts.append(len(own.instance_classes) if self.counted else 0)
            table = through_time(tables, counts, image)
        else:
            flat = bool(by_slice) or (image.is_time and (by_slice is None or bool(self.counted)))
            objects = objects_of(self, classes)._replace(depth=None)
            table = self._by_frame(object_table(objects, image, flat, properties), by_slice)
        return with_tracks(table, *self._tracking) if self.counted and "frame" in table else table

    def _by_frame(self, table: pd.DataFrame, by_slice: bool | None) -> pd.DataFrame:
        """A table of slices as one of frames, if that is what they are. `by_slice` keeps its column too."""
        from ..objects.tables import with_frames

        if not (self.image.is_time and "slice" in table):
            return table
        return with_frames(table, table["slice"] if by_slice else table.pop("slice"), self.image)

    def accuracy(self, truth: Any) -> pd.DataFrame:
        """Score the labels against true ones.

        Parameters
        ----------
        truth : array or path
            Class values over the image's pixels, in any form that seeds can have. Pixels where it is 0 are not
            scored, nor are those without data.

        Returns
        -------
        DataFrame
            A row for each class: its true `pixels`, `dice`, `iou`, `precision` and `recall`, with NaN for a ratio of
            nothing. The columns `predicted_NAME` are the confusion matrix: how many of those pixels got each class.
        """
        from ..objects.accuracy import accuracy_table

        truth = open_truth(truth, self.image, self.classes, self.counted)
        return accuracy_table(labels := labels_in_memory(self, 2), truth.reshape(labels.shape), self.classes)


def numbered_frames(result: Readable) -> Iterator[np.ndarray]:
    """Each time point's instances, as they are numbered in the whole result."""
    before = 0
    for frame in frames_of(result):
        own = np.asarray(frame.instances)
        yield own + (own > 0) * np.int32(before)
        before += len(frame.instance_classes)

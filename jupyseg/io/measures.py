"""A result's methods that give tables and figures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..core.cache import cached_property
from ..objects import doubt
from .readable import Classes, Readable, chosen_classes, labels_in_memory, objects_of
from .readers.seeds import open_truth

if TYPE_CHECKING:
    import pandas as pd


class Measures(Readable):
    """The methods of `Result` that measure it."""

    @cached_property
    def doubt(self) -> float:
        """How unsure the model was, from 0 to 1: the share of Dice that it expects to have lost, as a mean of classes.

        It is for ranking the images of one model. A large image is judged by its overview, or by eight of its tiles.
        """
        windows, step = doubt.sample_of(self.image.extent, self.has_preview)
        parts = ((self.labels_in(at, step, False), self.probabilities_in(at, step, False)) for at in windows)
        return doubt.doubt(parts, [entry.value for entry in self.classes])

    def areas(self, classes: Classes = None, *, by_slice: bool = False) -> pd.DataFrame:
        """Measure each class: its pixels, its share, and its area or volume.

        Parameters
        ----------
        classes : name, value, or list of them, optional
            By default, all. Shares are always of the whole image.
        by_slice : bool
            Give areas in each slice of a stack, in place of volumes.

        Returns
        -------
        DataFrame
            A row for each class, or for each class and slice.
        """
        from ..objects.tables import class_table, count_labels

        chosen = chosen_classes(self.classes, classes)
        counts = count_labels(self.labels.reshape(self.image.extent))
        return class_table(counts, self.image, chosen, by_slice)

    def objects(
        self, classes: Classes = None, *, by_slice: bool = False, properties: str | Sequence[str] = ()
    ) -> pd.DataFrame:
        """Measure each object: its size, position, shape and mean values.

        The objects of a counted class are its `instances`, and those of any other its connected regions.

        Parameters
        ----------
        classes : name, value, or list of them, optional
            By default the counted classes, or all if none is counted.
        by_slice : bool
            Measure objects in each slice of a stack, not in 3-D.
        properties : str or list of str
            More names from `skimage.measure.regionprops`, such as "solidity".

        Returns
        -------
        DataFrame
            A row for each object.
        """
        from ..objects.tables import object_table

        properties = [properties] if isinstance(properties, str) else properties
        by_slice |= bool(self.counted) and self.image.is_time  # each frame has its own objects
        return object_table(objects_of(self, classes), self.image, by_slice, properties)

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
        return accuracy_table(labels_in_memory(self, 2), truth.reshape(self.image.extent), self.classes)

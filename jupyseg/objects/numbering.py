"""What counts as one object, for every export alike."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core.classes import LabelClass, class_mask


class Numbered(NamedTuple):
    """The objects of a slice or a volume."""

    map: np.ndarray
    """0, or an object's place in `values` and `numbers`, counted from 1."""
    values: np.ndarray
    """Each object's class value."""
    numbers: np.ndarray
    """What each is called in tables and files. They ascend."""

    def instances(self) -> np.ndarray:
        """The map with each object's number."""
        return np.append(0, self.numbers).astype(np.int32)[self.map]


class Objects(NamedTuple):
    """The objects of `classes` in (slices, rows, cols) `labels`.

    Those of the `counted` classes are the `instances`, and keep their numbers. Those of any other class are its
    connected regions, which are numbered after them.
    """

    labels: np.ndarray
    classes: Sequence[LabelClass]
    counted: Sequence[LabelClass] = ()
    instances: np.ndarray | None = None
    instance_classes: np.ndarray | None = None
    depth: int | None = None
    """If the slices run through time, how many belong to each frame. No object reaches from one frame to the next."""

    def numbered(self, by_slice: bool) -> Iterator[Numbered]:
        """The objects of the whole volume or of each frame; or of each slice, as a flat map."""
        plain = [entry for entry in self.classes if entry not in self.counted]
        values = np.zeros(0, np.uint8) if self.instance_classes is None else self.instance_classes
        wanted, last = np.append(False, class_mask(values, self.classes)), len(values)
        count, depth = len(self.labels), self.depth or len(self.labels)
        for part in range(count) if by_slice else [slice(at, at + depth) for at in range(0, count, depth)]:
            labels, found = self.labels[part], None
            if self.instances is not None:
                found = _chosen(self.instances[part], wanted, values)
            if plain or found is None:
                regions, own = number_objects(labels if found is None else labels * (found.map == 0), plain)
                more = Numbered(regions, own, np.arange(len(own)) + last + 1)
                found, last = more if found is None else _joined(found, more), last + len(own)
            yield found


def _chosen(instances: np.ndarray, wanted: np.ndarray, values: np.ndarray) -> Numbered:
    """Those of the `wanted` instances that are in this map."""
    present = np.zeros_like(wanted)
    present[instances] = True
    present &= wanted
    numbers = np.flatnonzero(present)
    places = instances if present[1:].all() else (present.cumsum(dtype=np.int32) * present)[instances]
    return Numbered(places, values[numbers - 1], numbers)


def _joined(first: Numbered, second: Numbered) -> Numbered:
    both = np.where(second.map > 0, second.map + len(first.values), first.map)
    return Numbered(both, np.append(first.values, second.values), np.append(first.numbers, second.numbers))


def number_objects(
    labels: np.ndarray, classes: Sequence[LabelClass], connectivity: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """A map of the connected regions of `classes`, numbered from 1 in reading order, and the class of each.

    Pixels that share a corner are connected, as in scikit-image and ImageJ, unless `connectivity` is 1.
    """
    from skimage.measure import label

    objects, count = label(labels * class_mask(labels, classes), return_num=True, connectivity=connectivity)
    values = np.zeros(count + 1, np.uint8)
    values[objects] = labels
    return objects, values[1:]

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

    def numbered(self, by_slice: bool) -> Iterator[Numbered]:
        """The objects of the whole volume, or of each slice as a flat map."""
        split = [entry for entry in self.classes if entry in self.counted]
        plain = [entry for entry in self.classes if entry not in self.counted]
        last = 0 if self.instances is None else int(self.instances.max())
        for part in range(len(self.labels)) if by_slice else [slice(None)]:
            labels, found = self.labels[part], None
            if split and self.instances is not None:
                found = _compact(self.instances[part] * class_mask(labels, split), labels)
            if plain or found is None:
                regions, values = number_objects(labels, plain)
                more = Numbered(regions, values, np.arange(len(values)) + last + 1)
                found, last = more if found is None else _joined(found, more), last + len(values)
            yield found


def _compact(instances: np.ndarray, labels: np.ndarray) -> Numbered:
    """Instances whose numbers may have gaps, and be of any size."""
    if (largest := int(instances.max())) > instances.size:
        numbers = np.union1d(instances, [0])
        places = np.searchsorted(numbers, instances)
    else:
        present = np.zeros(largest + 1, bool)
        present[instances] = present[0] = True
        numbers = np.flatnonzero(present)
        places = instances if present.all() else (present.cumsum(dtype=np.int32) - 1)[instances]
    return Numbered(places, _values(places, len(numbers) - 1, labels), numbers[1:])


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
    return objects, _values(objects, count, labels)


def _values(objects: np.ndarray, count: int, labels: np.ndarray) -> np.ndarray:
    values = np.zeros(count + 1, np.uint8)
    values[objects] = labels
    return values[1:]

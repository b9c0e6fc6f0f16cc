"""What counts as one object, for every export alike."""

from collections.abc import Sequence

import numpy as np

from ..core.classes import LabelClass, class_mask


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

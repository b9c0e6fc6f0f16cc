"""A class that is a web of walls around cells, as membranes and grain boundaries are.

What looks like a wall and touches none, such as a vesicle, is an island. It belongs to the cell around it.
"""

from collections.abc import Sequence

import numpy as np

from ..backend.dispatch import host_kernels
from ..core.marks import Marks
from ..core.window import Window

_WIDEST = 128  # the most pixels that an island spans
_LEAST_AREA, _MOST_AREA = 0.05, 0.45  # the share of an image that a web covers
_LARGEST_CELL = 0.5  # the share of the rest that one of its cells has
_LOOSE, _BROKEN = 0.2, 0.3  # the share of it that islands have: on the marked image, and on any other
_MARKED = 0.1  # the share of its marks that lie on islands. With more, the user wants those too


def mend_crops(crops: Sequence[np.ndarray], drawn: Sequence[np.ndarray], step: int) -> int:
    """The class that is a web in the teacher's crops, which lose its islands in place; 0 if there is none.

    They are (1, rows, cols) classes from 1, at every `step`th pixel. `drawn` is as in `Lesson`.
    """
    before = np.concatenate(crops, axis=None)
    total = np.count_nonzero(before)
    for web in range(1, len(drawn[0]) + 1):
        if not _LEAST_AREA * total < (area := np.count_nonzero(before == web)) < _MOST_AREA * total:
            continue
        mended = [crop[0].copy() for crop in crops]
        for plane in mended:
            host_kernels().drop_islands(plane, web, _WIDEST // step, 1.0, np.empty(0, int))
        loose = np.concatenate(mended, axis=None) != before
        at_marks = loose[np.concatenate([own[web - 1] for own in drawn], axis=None)]
        if np.count_nonzero(loose) > _LOOSE * area or np.count_nonzero(at_marks) > _MARKED * len(at_marks):
            continue
        if sum(_largest((crop[0] > 0) & (crop[0] != web)) for crop in crops) <= _LARGEST_CELL * (total - area):
            for crop, plane in zip(crops, mended, strict=True):
                crop[0] = plane
            return web
    return 0


def without_islands(labels: np.ndarray, web: int, marks: Marks, window: Window) -> np.ndarray:
    """The labels of a window, with each island of the class `web` given to the class around it.

    `marks` are the whole image's. A piece stays if it is marked, or may go on beyond the window or under missing data.
    """
    (_, top, left), (_, bottom, right), (_, rows, cols) = *window, marks.extent
    cut, labels = (top > 0, bottom < rows, left > 0, right < cols), labels.copy()
    slices, held = np.divmod(marks.within(window).positions, labels[0].size)
    for z, plane in enumerate(labels):
        host_kernels().drop_islands(plane, web, _WIDEST, _BROKEN, held[slices == z], cut)
    return labels


def _largest(mask: np.ndarray) -> int:
    """The pixels of its largest region."""
    from scipy.ndimage import label

    return int(np.bincount(label(mask)[0].ravel())[1:].max(initial=0))

"""A class that is a web of walls around cells, as membranes and grain boundaries are.

What looks like a wall and touches none, such as a vesicle, is an island. It belongs to the cell around it.
"""

from collections.abc import Sequence

import numpy as np

from ..core.marks import Marks
from ..core.window import Extent, Window

_WIDEST = 128  # the pixels that an island spans
_LEAST_AREA, _MOST_AREA = 0.05, 0.45  # the share of an image that a web covers
_LARGEST_CELL = 0.5  # the share of the rest that one of its cells has
_LOOSE, _BROKEN = 0.2, 0.3  # the share of it that islands have: on the marked image, and on any other
_MARKED = 0.1  # the share of its marks that lie on islands. With more, the user wants those too
_EIGHT = np.ones((3, 3), bool)


def mend_crops(crops: Sequence[np.ndarray], drawn: Sequence[np.ndarray], step: int) -> int:
    """The class that is a web in the teacher's crops, which lose its islands in place; 0 if there is none.

    They are (1, rows, cols) classes from 1, at every `step`th pixel. `drawn` is as in `Lesson`.
    """
    areas = np.sum([np.bincount(crop.ravel(), minlength=len(drawn[0]) + 1) for crop in crops], axis=0)
    total = areas[1:].sum()
    for web, area in enumerate(areas[1:], 1):
        if not _LEAST_AREA * total < area < _MOST_AREA * total:
            continue
        if sum(_largest((crop[0] > 0) & (crop[0] != web)) for crop in crops) > _LARGEST_CELL * (total - area):
            continue
        found = [_islands(crop[0], web, _WIDEST // step, crop[0] == 0) for crop in crops]
        at_marks = np.concatenate([own[marks[web - 1, 0]] for own, marks in zip(found, drawn, strict=True)])
        if sum(map(np.count_nonzero, found)) < _LOOSE * area and np.count_nonzero(at_marks) <= _MARKED * len(at_marks):
            for crop, own in zip(crops, found, strict=True):
                _fill(crop[0], own)
            return web
    return 0


def without_islands(labels: np.ndarray, web: int, marks: Marks, window: Window) -> np.ndarray:
    """The labels of a window, with each island of the class `web` given to the class around it, in place.

    `marks` are the whole image's. A piece stays if it is marked, or may go on beyond the window or under missing data.
    """
    held = _cut_sides(window, marks.extent) | (labels == 0)
    held.reshape(-1)[marks.within(window).positions] = True
    for plane, own in zip(labels, held, strict=True):
        found = _islands(plane, web, _WIDEST, own)
        if np.count_nonzero(found) < _BROKEN * np.count_nonzero(plane == web):
            _fill(plane, found)
    return labels


def _largest(mask: np.ndarray) -> int:
    """The pixels of its largest region."""
    from scipy.ndimage import label

    return int(np.bincount(label(mask)[0].ravel())[1:].max(initial=0))


def _islands(plane: np.ndarray, web: int, widest: int, held: np.ndarray) -> np.ndarray:
    """A number on each island in (rows, cols) labels, and 0 elsewhere. A piece that joins two sides is a wall."""
    from scipy.ndimage import find_objects, label

    pieces, count = label((plane == web) | (plane == 0), _EIGHT)
    boxes = np.array([(y.start, x.start, y.stop, x.stop) for y, x in find_objects(pieces)]).reshape(-1, 4)
    spans, sides = (boxes[:, 2:] - boxes[:, :2]).max(axis=1), (boxes == (0, 0, *plane.shape)).sum(axis=1)
    numbers = np.arange(count + 1, dtype=np.int32)
    numbers[1:] *= (spans <= widest) & (sides < 2)
    numbers[pieces[held]] = 0
    return numbers.take(pieces)


def _fill(plane: np.ndarray, islands: np.ndarray) -> None:
    """Give each island the label that most pixels to its left and right have."""
    rows, cols = np.divmod(np.flatnonzero(islands > 0), plane.shape[1])
    numbers, kinds = islands[rows, cols].astype(np.intp), int(plane.max()) + 1
    beside = plane[rows, np.clip([cols - 1, cols + 1], 0, plane.shape[1] - 1)]
    pairs = (numbers * kinds + beside)[beside != plane[rows, cols]]
    counts = np.bincount(pairs, minlength=(numbers.max(initial=0) + 1) * kinds)
    plane[rows, cols] = counts.reshape(-1, kinds).argmax(axis=1).take(numbers)


def _cut_sides(window: Window, extent: Extent) -> np.ndarray:
    """The rows and cols at those sides of a window beyond which the image goes on."""
    sides = np.zeros(window.shape, bool)
    sides[:, 0], sides[:, -1] = window.start[1] > 0, window.stop[1] < extent[1]
    sides[..., 0] |= window.start[2] > 0
    sides[..., -1] |= window.stop[2] < extent[2]
    return sides

"""From a gesture on a result's objects to the pins that it changes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ..backend.arrays import to_host
from ..core.window import Window
from ..model import Model
from ..project import shapes
from ..project.planes import Plane
from ..project.raster import Raster
from ..project.state import SEEDS, ProjectState
from ..result import Result
from .annotations import with_seeds
from .objects import Measurements
from .reduction import enclosing

MISSES = {
    "cut": "Nothing was cut. Drag right across an object.",
    "join": "Nothing was joined. Drag from one object into another.",
    "delete": "There is no object there to delete.",
    "add": "Nothing was added. Click an object that was missed, or draw around it.",
    "exclude": "Every object is in that range.",
}


class PinChange(NamedTuple):
    window: Window
    pins: np.ndarray
    changed: np.ndarray


def edited(
    result: Result[Model], pins: Raster, how: str, points: shapes.Points, plane: Plane, hidden: Sequence[int]
) -> PinChange | None:
    """A "cut", "join", "delete" or "add" along `points`. An add of one point finds the object's outline itself.

    The objects of `hidden` classes are not touched.
    """
    from ..objects import edits

    extent, clicked = pins.extent, how == "add" and len(points) < 3
    outlined = how == "add" and not clicked
    where = plane.at, plane.turned(extent)
    footprints = list(plane.placed(shapes.polygon(points, *where) if outlined else shapes.brush(points, 0, *where)))
    if not footprints:
        return None
    read, reach = cache(partial(result.instances_in, exact=False)), int(2 * result.object_width) + 2 if clicked else 0
    box = enclosing([part for part, _ in footprints]).grown(plane.turned_back((0, reach, reach)), extent)
    window = edits.window_of_objects(read, box, extent, not result.image.is_time)
    instances, before, stroke = read(window), pins.read(window), np.zeros(window.shape, bool)
    for part, mask in footprints:
        stroke[part.within(window).slices] |= mask
    # Views in which the plane is a slice, which is what the edits take it for.
    turned, line = (np.moveaxis(own, plane.axis, 0) for own in (instances, stroke))
    if clicked:
        at, row, col = np.argwhere(line)[0].tolist()
        if turned[at, row, col]:
            return None
        planes = plane.flat(to_host(result.image.read(plane.whole(extent).overlap(window))[0]))
        line[at] = edits.object_at(planes, turned[at], (row, col), result.object_width)
    if hidden:
        stroke &= ~(np.isin(result.labels_in(window), hidden) & (instances > 0))
    after = getattr(edits, how)(turned, np.moveaxis(before, plane.axis, 0), line, pins.largest + 1)
    after = np.moveaxis(after, 0, plane.axis)
    return PinChange(window, after, after != before) if (after != before).any() else None


def excluded(result: Result[Model], measure: str, low: float, high: float) -> PinChange | None:
    """Delete each object whose `measure` is not between `low` and `high`."""
    from ..objects.edits import NO_OBJECT

    extent, numbers = result.image.extent, Measurements(result).outside(measure, low, high)
    changed = np.isin(np.asarray(result.instances).reshape(extent), numbers, kind="table")
    return PinChange(Window.whole(extent), np.broadcast_to(NO_OBJECT, extent), changed) if len(numbers) else None


def with_added_marks(
    state: ProjectState, key: str, shape: tuple[int, ...], added: PinChange, counted: list[int], value: int, axis: int
) -> ProjectState:
    """`state` with the marks that an added object needs.

    Those of other classes go from under it, since a marked pixel keeps its class. If several classes are counted, one
    mark in its middle gives it the class `value`.
    """
    from scipy.ndimage import distance_transform_edt

    seeds, footprint = state.raster(SEEDS, key, shape), [(added.window, added.changed)]
    typed = len(counted) > 1 and value in counted
    seeds = seeds.painted(footprint, 0, [value] if typed else counted)
    if typed:
        depth = distance_transform_edt(added.changed.any(axis=axis, keepdims=True))
        seeds = seeds.painted([(added.window, added.changed & (depth == depth.max()))], value)
    return with_seeds(state, key, seeds)

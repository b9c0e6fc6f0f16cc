"""The clicks and the box that say which object is meant."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...core.window import Extent, Window
from .boxes import Box, points_in

NO_POINTS = np.empty((0, 2))


class Prompts(NamedTuple):
    """Those on one slice. Clicks are (n, 2) middles of pixels, in the order that they were made."""

    inside: np.ndarray = NO_POINTS
    outside: np.ndarray = NO_POINTS
    box: Box | None = None

    @property
    def clicks(self) -> np.ndarray:
        return np.concatenate([self.inside, self.outside])

    @property
    def anchors(self) -> np.ndarray:
        """The points that the object reaches: the clicks inside it, and the corners of its box."""
        return self.inside if self.box is None else np.concatenate([self.inside, self.box])

    def added(self, click: np.ndarray, sign: int) -> Prompts:
        """With one more click, inside if `sign` is 1 and outside if it is -1."""
        if sign > 0:
            return self._replace(inside=np.vstack([self.inside, click]))
        return self._replace(outside=np.vstack([self.outside, click]))

    def without_first(self, sign: int) -> Prompts:
        return self._replace(inside=self.inside[1:]) if sign > 0 else self._replace(outside=self.outside[1:])

    def outside_in(self, box: Box) -> np.ndarray:
        """The clicks outside the object that lie in a box."""
        return points_in(box, self.outside)


def checked_prompts(
    points: Any, outside: Any, box: Any, shape: tuple[int, ...], axes: Extent = (0, 1, 2)
) -> dict[int, Prompts]:
    """A user's prompts on an image with pixels of `shape`, by slice. Slices are cut along the first of `axes`."""
    inside, outside = _checked_points(points, "points", shape), _checked_points(outside, "outside", shape)
    if both := set(map(tuple, inside.tolist())) & set(map(tuple, outside.tolist())):
        raise ValueError(f"The pixel {min(both)[-len(shape) :]} is in both points and outside: take it out of one.")
    if box is None and not len(inside):
        raise ValueError("Nothing says where the object is: give a point inside it in points=, or a box= around it.")
    inside, outside = inside[:, axes], outside[:, axes]
    corners = np.empty((0, 3), int) if box is None else _checked_box(box, shape)[:, axes]
    if len(corners) and corners[1, 0] != corners[0, 0] + 1:
        raise ValueError(f"box lies on one slice of the plane on show, and {box!r} does not.")
    found = {}
    for z in np.unique(np.concatenate([inside[:, 0], outside[:, 0], corners[:1, 0]])).tolist():
        own = Prompts(*(clicks[clicks[:, 0] == z, 1:] + 0.5 for clicks in (inside, outside)))
        if len(corners) and corners[0, 0] == z:  # a click beyond the box widens it
            held = np.concatenate([corners[:, 1:], own.inside - 0.5, own.inside + 0.5])
            own = own._replace(box=np.array([held.min(axis=0), held.max(axis=0)]))
        found[z] = own
    return found


def checked_window(window: Any, extent: Extent) -> Window:
    """The part on screen, as far as it lies on the image."""
    if not isinstance(window, Window):
        numbers = _numbers(window)
        if numbers is None or numbers.shape != (4,):
            raise ValueError(f"window is (top, left, bottom, right), not {window!r}.")
        (top, left), (bottom, right) = np.floor(numbers[:2]).tolist(), np.ceil(numbers[2:]).tolist()
        window = Window((0, int(top), int(left)), (extent[0], int(bottom), int(right)))
    if not (shown := window.overlap(Window.whole(extent))).size:
        raise ValueError(f"The window holds no pixel of the image, which is {extent[1]}×{extent[2]}.")
    return shown


def _checked_points(points: Any, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """(n, 3) pixels, each once."""
    form = "(slice, row, col)" if len(shape) == 3 else "(row, col)"
    numbers = _numbers(() if points is None else points)
    if numbers is None or (numbers.size and (numbers.ndim > 2 or numbers.shape[-1:] != (len(shape),))):
        raise ValueError(f"{name} is a list of {form}, not {points!r}.")
    numbers = numbers.reshape(-1, len(shape))
    if (beyond := ((numbers < -0.5) | (numbers >= shape)).any(axis=1)).any():
        point = ", ".join(f"{n:g}" for n in numbers[beyond][0])
        raise ValueError(f"({point}) in {name} is not on the image, whose shape is {shape}. A point is {form}.")
    pixels = np.minimum(np.floor(numbers + 0.5), np.subtract(shape, 1)).astype(int)
    firsts = np.sort(np.unique(pixels, axis=0, return_index=True)[1])
    return np.pad(pixels[firsts], ((0, 0), (3 - len(shape), 0)))


def _checked_box(box: Any, shape: tuple[int, ...]) -> np.ndarray:
    """The (2, 3) start and stop of the box's pixels on the image."""
    form = "(slice, top, left, bottom, right)" if len(shape) == 3 else "(top, left, bottom, right)"
    numbers = _numbers(box)
    if numbers is not None and isinstance(box, Window):
        corners = numbers
    elif numbers is not None and numbers.shape == (len(shape) + 2,):
        z = numbers[0] if len(shape) == 3 else 0
        corners = np.floor(np.array([[z, *numbers[-4:-2]], [z + 1, *numbers[-2:]]]) + 0.5)
    else:
        raise ValueError(f"box is {form}, not {box!r}.")
    if (corners[1] <= corners[0]).any():
        raise ValueError(f"The box {box!r} is empty: it is {form}, with top < bottom and left < right.")
    corners = corners.clip(0, (1, *shape)[-3:]).astype(int)
    if (corners[1] <= corners[0]).any():
        raise ValueError(f"The box {box!r} is not on the image, whose shape is {shape}. It is {form}.")
    return corners


def _numbers(given: Any) -> np.ndarray | None:
    try:
        numbers = np.array(given, np.float64)
    except (TypeError, ValueError):
        return None
    return numbers if np.isfinite(numbers).all() else None

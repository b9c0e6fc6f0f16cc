"""Strokes like a person's, generated from the right answer."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

_STEP = 4.0  # pixels between changes of heading
_TURNS = np.radians([-24, -12, 0, 12, 24])


def generated_tracks(
    truth: np.ndarray, count: int | Mapping[int, int] = 1, length: float = 0.3, *, rng: int | np.random.Generator = 0
) -> np.ndarray:
    """`count` tracks, one pixel wide, in each class of a flat `truth`; a mapping gives each class's count.

    A track wanders for at most `length` times the image's diagonal, and steers away from its region's edge. Later
    tracks start far from earlier ones. Widen them with a brush, and mask with `seeds == truth` if none may spill.
    """
    from scipy.ndimage import distance_transform_edt
    from skimage.draw import line

    generator, tracks = np.random.default_rng(rng), np.zeros(truth.shape, np.uint8)
    steps = int(length * np.hypot(*truth.shape) / _STEP / 2)
    for value in np.unique(truth[truth > 0]):
        # The image's border counts as an edge, and so does an earlier track.
        free = np.pad(truth == value, 1)
        for _ in range(count if isinstance(count, int) else count.get(value, 0)):
            depth = distance_transform_edt(free)[1:-1, 1:-1]
            if not depth.any():
                break
            odds = (depth / depth.max()).ravel() ** 3
            start = np.array(np.unravel_index(generator.choice(depth.size, p=odds / odds.sum()), depth.shape))
            heading = generator.uniform(0, 2 * np.pi)
            tracks[tuple(start)] = value
            for way in (heading, heading + np.pi):
                path = _walk(depth, start, way, steps, generator)
                for here, there in pairwise(path):
                    along = line(*here, *there)
                    tracks[along] = np.where(truth[along] == value, value, tracks[along])
            free[1:-1, 1:-1] &= tracks != value
    return tracks


def _walk(
    depth: np.ndarray, start: np.ndarray, heading: float, steps: int, generator: np.random.Generator
) -> list[np.ndarray]:
    """The corners of a path that likes to keep the depth at which it began, and stops at a quarter of it."""
    path, at, comfortable = [start], start.astype(float), min(depth[tuple(start)], 30)
    for _ in range(steps):
        headings = heading + _TURNS
        ways = np.stack([np.sin(headings), np.cos(headings)])
        ahead = np.clip(at[:, None] + ways * max(_STEP, comfortable), 0, np.subtract(depth.shape, 1)[:, None])
        room = np.minimum(depth[tuple(ahead.round().astype(int))] / comfortable, 1)
        best = np.argmax(room - 0.3 * np.abs(_TURNS) + generator.normal(0, 0.04, len(_TURNS)))
        heading, at = headings[best], at + _STEP * ways[:, best]
        corner = at.round().astype(int)
        if (corner < 0).any() or (corner >= depth.shape).any() or depth[tuple(corner)] < max(1, comfortable / 4):
            break
        path.append(corner)
    return path

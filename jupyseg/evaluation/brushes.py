"""From the recorded track of a mouse to seeds (Santner, section 5.2.2). Brushes act within each slice."""

from collections.abc import Callable

import numpy as np

from ..core.marks import Marks
from ..io.readers.seeds import check_seeds


def solid_brush(tracks: np.ndarray, radius: int) -> np.ndarray:
    """A square of side 2·`radius` + 1 along the tracks. Where two classes meet, the nearer track has the pixel."""
    return _widened(tracks, radius, square=True)


def round_brush(tracks: np.ndarray, radius: float) -> np.ndarray:
    """A disc along the tracks."""
    return _widened(tracks, radius, square=False)


def airbrush(tracks: np.ndarray, radius: int, share: float = 0.05, *, rng: int | np.random.Generator = 0) -> np.ndarray:
    """A random `share` of the pixels within `radius` of the tracks. Each class keeps one at least."""
    return _thinned(round_brush(tracks, radius), lambda marked: share * marked, rng)


def random_seeds(
    labels: np.ndarray, count: int = 200, *, margin: int = 3, rng: int | np.random.Generator = 0
) -> np.ndarray:
    """`count` pixels of each class of an intermediate result, as seeds to refine it with (Santner, section 6.1).

    They keep `margin` pixels from other classes, where a result is least sure, unless a class is too thin for that.
    """
    from scipy.ndimage import maximum_filter, minimum_filter

    labels = check_seeds(labels, np.shape(labels))
    size = (1,) * (labels.ndim - 2) + (2 * margin + 1,) * 2
    inner = minimum_filter(labels, size) == maximum_filter(labels, size)
    thin = np.bincount(labels[inner], minlength=256) == 0
    return _thinned(labels * (inner | thin[labels]), lambda marked: min(count, marked), rng)


def _widened(tracks: np.ndarray, radius: float, square: bool) -> np.ndarray:
    from scipy.ndimage import distance_transform_cdt, distance_transform_edt

    tracks = check_seeds(tracks, np.shape(tracks))
    if radius < 0:
        raise ValueError(f"A brush's radius is 0 or more, not {radius}.")
    if tracks.ndim > 2:
        return np.stack([_widened(own, radius, square) for own in tracks])
    transform = distance_transform_cdt if square else distance_transform_edt
    distance, nearest = transform(tracks == 0, return_indices=True)
    return tracks[tuple(nearest)] * (distance <= radius)


def _thinned(seeds: np.ndarray, kept: Callable[[int], float], rng: int | np.random.Generator) -> np.ndarray:
    """`kept(n)` of the n marks of each class."""
    generator, marks, out = np.random.default_rng(rng), Marks.of(seeds), np.zeros(seeds.shape, np.uint8)
    for value in np.flatnonzero(marks.counts()):
        own = marks.positions[marks.values == value]
        out.flat[generator.choice(own, max(1, round(kept(len(own)))), replace=False)] = value
    return out

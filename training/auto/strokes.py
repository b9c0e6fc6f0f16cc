"""Strokes in the styles that people draw them, generated from the truth."""

import numpy as np
from scipy import ndimage
from skimage import draw, morphology

Rng = np.random.Generator
STEP = 2  # tracks are laid out at half size


def generated(rng: Rng, truth: np.ndarray, many: bool) -> np.ndarray:
    """Seeds for every class. With `many`, the classes have many instances and strokes are short."""
    small, size = truth[::STEP, ::STEP], np.sqrt(truth.size) / STEP
    tracks = np.zeros_like(small)
    count = rng.choice([1, 2, 2, 3, 4, 6, 6, 9] if many else [1, 1, 1, 2, 3])
    styles = (
        [_spine, _spine, _spine, _line, _dot] if many else [_spine, _spine, _line, _line, _wander, _wander, _contour]
    )
    style, length = rng.choice(styles), size * np.exp(rng.uniform(-2.8, -1.5) if many else rng.uniform(-2.1, -0.2))
    areas = np.bincount(small.ravel())
    for value in np.flatnonzero(areas[1:]) + 1:
        depth = ndimage.distance_transform_edt(np.pad(small == value, 1))[1:-1, 1:-1]
        own = style if rng.random() < 0.7 else rng.choice(styles)
        extra = rng.integers(3) if not many and areas[value] > small.size / 2 else 0
        for _ in range(count + extra):
            tracks[own(rng, depth, length * rng.uniform(0.6, 1.5))] = value
    return brushed(tracks, truth, rng.choice([1, 2, 3, 3, 4, 4, 6]), spill=rng.random() < 0.15)


def brushed(tracks: np.ndarray, truth: np.ndarray, radius: int, spill: bool = False) -> np.ndarray:
    seeds = np.zeros_like(truth)
    rows, cols = np.nonzero(tracks)
    for down, across in zip(*draw.disk((0, 0), radius + 0.3), strict=True):
        at = np.clip(rows * STEP + down, 0, truth.shape[0] - 1), np.clip(cols * STEP + across, 0, truth.shape[1] - 1)
        seeds[at] = tracks[rows, cols]
    return seeds if spill and radius < 4 else seeds * (seeds == truth)


def _somewhere(rng: Rng, weights: np.ndarray) -> tuple[int, int]:
    total = np.cumsum(weights, dtype=np.float64)
    return divmod(int(np.searchsorted(total, rng.uniform(0, total[-1]))), weights.shape[1])


def _piece(rng: Rng, curve: np.ndarray, weights: np.ndarray, length: float) -> np.ndarray:
    """The connected part of a curve around a random point of it."""
    if not curve.any():
        return _dot(rng, weights, length)
    y, x = _somewhere(rng, curve * weights)
    rows, cols = np.ogrid[: curve.shape[0], : curve.shape[1]]
    parts = ndimage.label(curve & ((rows - y) ** 2 + (cols - x) ** 2 < length**2 / 4), np.ones((3, 3)))[0]
    return parts == parts[y, x]


def _spine(rng: Rng, depth: np.ndarray, length: float) -> np.ndarray:
    return _piece(rng, morphology.skeletonize(depth > min(depth.max() / 4, 2)), depth, length)


def _contour(rng: Rng, depth: np.ndarray, length: float) -> np.ndarray:
    level = min(rng.uniform(3, 14), 0.6 * depth.max())
    return _piece(rng, (depth > level) & (depth < level + 1.2), depth, 3 * length)


def _dot(rng: Rng, depth: np.ndarray, length: float) -> np.ndarray:
    track = np.zeros(depth.shape, bool)
    track[_somewhere(rng, np.minimum(depth, 10) ** 3)] = True
    return track


def _wander(rng: Rng, depth: np.ndarray, length: float, bend: float = 0.12) -> np.ndarray:
    """The longest of a few walks that keep clear of the boundary."""
    best: list[np.ndarray] = []
    y, x = _somewhere(rng, np.minimum(depth, 25) ** 2)
    inside = depth >= min(rng.uniform(2, 8), 0.6 * depth[y, x])
    for _ in range(5):
        heading, walk = rng.uniform(0, 2 * np.pi), []
        for turn in (0, np.pi):
            angles = heading + turn + np.cumsum(rng.normal(0, bend, int(length / 2) + 1))
            at = np.round(np.array([y, x]) + np.cumsum(np.stack([np.sin(angles), np.cos(angles)], 1), 0)).astype(int)
            at = np.clip(np.vstack([[y, x], at]), 0, np.subtract(depth.shape, 1))
            walk.append(at[np.cumprod(inside[tuple(at.T)]).astype(bool)])
        best = max(best, walk, key=lambda halves: sum(map(len, halves)))
    track = np.zeros(depth.shape, bool)
    track[tuple(np.vstack(best).T)] = True
    return track


def _line(rng: Rng, depth: np.ndarray, length: float) -> np.ndarray:
    return _wander(rng, depth, length, bend=0)


def altered(rng: Rng, seeds: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """A person's strokes, at times with another brush, or with one left out."""
    change = rng.random()
    if change < 0.15:
        return np.where(morphology.skeletonize(seeds > 0), seeds, 0)
    if change < 0.3:
        wider = ndimage.maximum_filter(seeds, int(rng.choice([3, 5, 7])))
        return np.where(wider == truth, wider, seeds)
    if change < 0.45:
        parts, count = ndimage.label(seeds)
        fewer = seeds * (rng.random(count + 1) < 0.7)[parts]
        return fewer if len(np.unique(fewer)) == len(np.unique(seeds)) else seeds
    return seeds


def traced(rng: Rng, seeds: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """`seeds` with class 2 drawn as in a zoomed view: exactly, around a few of its pixels."""
    seeds = seeds * (seeds == 1) * (truth == 1)
    reach = int(np.exp(rng.uniform(1, 4.8)))
    for _ in range(rng.choice([1, 1, 2, 4])):
        box = tuple(slice(max(0, at - reach), at + reach) for at in _somewhere(rng, truth == 2))
        seeds[box][truth[box] == 2] = 2
    return seeds


def casual(rng: Rng, truth: np.ndarray) -> np.ndarray:
    """A few short, straight strokes for each class, where it is thick and obvious."""
    seeds, count = np.zeros_like(truth), rng.choice([1, 2, 3, 3, 3, 4, 6])
    length, radius, obvious = rng.uniform(10, 40), rng.choice([1, 2, 2, 2, 3, 5]), rng.uniform(8, 25)
    for value in np.flatnonzero(np.bincount(truth.ravel())[1:]) + 1:
        depth = ndimage.distance_transform_edt(np.pad(truth == value, 1))[1:-1, 1:-1]
        odds = np.minimum(depth, obvious) ** rng.uniform(2, 4)
        for _ in range(max(1, count + rng.choice([-1, 0, 0, 0, 1]))):
            (y, x), angle = _somewhere(rng, odds), rng.uniform(0, np.pi)
            box = tuple(slice(max(0, at - 45), min(at + 46, n)) for at, n in zip((y, x), truth.shape, strict=True))
            rows, cols = (grid - at for grid, at in zip(np.ogrid[box], (y, x), strict=True))
            along, across = rows * np.sin(angle) + cols * np.cos(angle), rows * np.cos(angle) - cols * np.sin(angle)
            inside = depth[box] >= min(rng.uniform(0.3, 0.7) * depth[y, x], rng.uniform(2, 7))
            parts = ndimage.label((abs(along) <= length) & (abs(across) <= radius) & inside)[0]
            seeds[box][parts == parts[y - box[0].start, x - box[1].start]] = value
    return seeds

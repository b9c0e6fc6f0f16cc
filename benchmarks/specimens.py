"""Drawn images whose objects are known."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage

Array = np.ndarray


def discs(shape: tuple[int, int], radius: float = 9, pitch: int = 44, seed: int = 0) -> Array:
    """Numbered pairs of discs that overlap a little."""
    rng, truth = np.random.default_rng(seed), np.zeros(shape, np.int32)
    side = 2 * int(2.2 * radius) + 1
    rows, cols = np.indices((side, side)) - side // 2
    for top in range(2, shape[0] - side, pitch):
        for left in range(2, shape[1] - side, pitch):
            angle = rng.uniform(0, np.pi)
            dy, dx = 0.92 * radius * np.sin(angle), 0.92 * radius * np.cos(angle)
            one, other = np.hypot(rows - dy, cols - dx), np.hypot(rows + dy, cols + dx)
            number = 2 * (top * shape[1] + left)
            truth[top : top + side, left : left + side] = (np.minimum(one, other) <= radius) * (
                number + 1 + (other < one)
            )
    return np.unique(truth, return_inverse=True)[1].astype(np.int32)


def photographed(tones: Array, blur: float = 1.0, noise: float = 0.03, seed: int = 0) -> Array:
    planes = ndimage.gaussian_filter(tones.astype(np.float32), blur, axes=(0, 1))
    return planes + np.random.default_rng(seed).normal(0, noise, planes.shape).astype(np.float32)


def dabs(truth: Array, numbers: Iterable[int] = (1, 4, 7), value: int = 2, seeds: Array | None = None) -> Array:
    """Seeds with the middles of some objects as `value`, and some background as 1."""
    if seeds is None:
        seeds = np.zeros(truth.shape, np.uint8)
        corner = truth[..., :300, :300]
        depth = ndimage.distance_transform_edt(corner == 0)
        seeds[..., :300, :300][(depth >= min(3, depth.max())) & (np.indices(corner.shape)[-2] % 16 < 2)] = 1
    boxes = ndimage.find_objects(truth)
    for number in numbers:
        depth = ndimage.distance_transform_edt(np.pad(truth[boxes[number - 1]] == number, 1))[
            (slice(1, -1),) * truth.ndim
        ]
        seeds[boxes[number - 1]][depth >= 0.5 * depth.max()] = value
    return seeds


def f1(found: Array, truth: Array) -> float:
    """Of objects, a match being an IoU above 0.5."""
    pairs, both = np.unique(found.astype(np.int64) << 32 | truth, return_counts=True)
    one, other = pairs >> 32, pairs & 0xFFFFFFFF
    sizes = [np.bincount(own.ravel()) for own in (found, truth)]
    matches = (one > 0) & (other > 0) & (3 * both > sizes[0][one] + sizes[1][other])
    return 2 * matches.sum() / sum(np.count_nonzero(own[1:]) for own in sizes)

"""A simulated user, who keeps correcting the worst mistake."""

from collections.abc import Callable, Iterator

import numpy as np

from .brushes import round_brush
from .scores import dice


def corrected(seeds: np.ndarray, labels: np.ndarray, truth: np.ndarray, radius: float = 4) -> np.ndarray:
    """`seeds` with one more stroke, along the middle of the largest wrong region of a flat image."""
    from scipy import ndimage
    from skimage import measure, morphology

    regions = measure.label(np.where(labels != truth, truth, 0), connectivity=1)
    if not regions.any():
        return seeds
    largest = regions == np.bincount(regions.ravel())[1:].argmax() + 1
    (box,) = ndimage.find_objects(largest.view(np.uint8))
    depth = ndimage.distance_transform_edt(np.pad(largest[box], 1))[1:-1, 1:-1]
    # The part of the skeleton that keeps at least half of the greatest depth, around the deepest point.
    spine = morphology.skeletonize(largest[box]) * depth
    parts = measure.label(spine >= spine.max() / 2)
    track = (parts == parts.flat[spine.argmax()]) * truth[largest][0]
    seeds = seeds.copy()
    seeds[box] = np.where(largest[box] & (round_brush(track, radius) > 0), truth[box], seeds[box])
    return seeds


def corrections(stroke: Callable[[np.ndarray], np.ndarray], seeds: np.ndarray, truth: np.ndarray) -> Iterator[float]:
    """The Dice score of the first seeds, and then after each correction, without end."""
    while True:
        labels = stroke(seeds)
        yield dice(labels, truth)
        seeds = corrected(seeds, labels, truth)

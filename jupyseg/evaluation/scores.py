"""How close labels are to the truth. Pixels where the truth is 0 are ignored."""

from collections.abc import Callable

import numpy as np


def dice(labels: np.ndarray, truth: np.ndarray) -> float:
    """The mean Dice score of the classes in `truth` (Santner, equation 5.4)."""
    both, found, wanted = _overlaps(labels, truth)
    return float(np.mean(2 * both[wanted > 0] / (found + wanted)[wanted > 0]))


def one_versus_all(stroke: Callable[[np.ndarray], np.ndarray], seeds: np.ndarray, truth: np.ndarray) -> list[float]:
    """The score of each class in `truth` when it is marked 1 and all others 2 (Santner, equation 5.5).

    `stroke` turns seeds into labels. A benchmark's score is the mean over all these binary problems.
    """

    def binary(values: np.ndarray, own: int) -> np.ndarray:
        return ((values > 0) * (1 + (values != own))).astype(np.uint8)

    return [dice(stroke(binary(seeds, own)), binary(truth, own)) for own in np.unique(truth[truth > 0])]


def region_precision(labels: np.ndarray, truth: np.ndarray, value: int) -> float:
    """Intersection over union for the class `value` (Zhao, Zhu and Luo, section 5.2); 1 if neither has it."""
    both, found, wanted = (counts[value] for counts in _overlaps(labels, truth))
    return float(both / (found + wanted - both)) if found + wanted else 1.0


def boundary_precision(labels: np.ndarray, truth: np.ndarray, value: int) -> float:
    """One over the chamfer distance, in pixels, between the two outlines of the class `value` (the same section).

    The distance is the mean of both directions, and counts as 1 when it is less, so that a perfect outline scores 1.
    """
    from scipy.ndimage import binary_erosion, distance_transform_edt

    _overlaps(labels, truth)
    # An ignored band along the true outline must not become an outline itself: the nearest known class fills it.
    truth = truth[tuple(distance_transform_edt(truth == 0, return_distances=False, return_indices=True))]
    one, other = (region & ~binary_erosion(region, border_value=1) for region in (labels == value, truth == value))
    if not (one.any() and other.any()):
        return float(one.any() == other.any())
    chamfer = (distance_transform_edt(~one)[other].mean() + distance_transform_edt(~other)[one].mean()) / 2
    return float(1 / max(chamfer, 1))


def _overlaps(labels: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each of the 256 values, its pixels in both, in `labels`, and in `truth`."""
    if labels.shape != truth.shape:
        raise ValueError(f"The labels have shape {labels.shape}, but the truth {truth.shape}.")
    if not truth.any():
        raise ValueError("The truth is 0 everywhere, so there is nothing to score.")
    table = np.bincount((truth.astype(np.uint16) << 8 | labels).ravel(), minlength=256 * 256).reshape(256, 256)
    table[0] = 0
    return table.diagonal(), table.sum(axis=0), table.sum(axis=1)

"""Objects that come from the caller, with labels to match. Arrays are (slices, rows, cols)."""

import numpy as np

from .counting import among
from .flooding import regions, spread


def own_objects(labels: np.ndarray, instances: np.ndarray, counted: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Labels with one class on each object, and the objects numbered 1..N in the order of their own numbers.

    An object gets the `counted` class that most of its pixels have, or the first. With none counted, any class will do.
    """
    at = np.flatnonzero((instances != 0) & (labels != 0))
    names, rank = np.unique(instances.reshape(-1)[at], return_inverse=True)
    out, labels = np.zeros(labels.shape, np.int32), labels.copy()
    if len(at):
        seen = labels.reshape(-1)[at]
        choices = np.array(counted or np.unique(seen), np.uint8)
        votes = [np.bincount(rank[seen == value], minlength=len(names)) for value in choices]
        out.reshape(-1)[at], labels.reshape(-1)[at] = rank + 1, choices[np.argmax(votes, axis=0)][rank]
    return labels, out


def following(
    labels: np.ndarray, before: np.ndarray, instances: np.ndarray, counted: tuple[int, ...], deep: bool
) -> np.ndarray:
    """The objects of new `labels`, from the `instances` of those `before`.

    An object keeps its pixels that are still counted, and divides if they now have several classes. Newly counted
    pixels join an object of their class that they touch, or else are objects.
    """
    out = np.zeros(labels.shape, np.int64)
    for value in counted:
        own = labels == value
        found, new = np.where(own, instances, 0), own & ~among(before, counted)
        spread(found, new, deep)
        alone = regions(new & (found == 0), deep)
        out += np.where(alone > 0, alone + instances.max(), found).astype(np.int64) * 256 + value * (found + alone > 0)
    return own_objects(labels, out, counted)[1]

"""Windows of finished results, for a model to learn from."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ..backend.arrays import to_host
from ..classifiers.base import Samples
from ..core.marks import Marks, class_numbers
from ..core.tiling import sample_windows
from ..core.window import Window, triple
from .prepare import PreparedImage

_MOST_OFFSET = 1.5  # well below what a unanimous classifier is worth, so that the rarest class is still found
_TILES = 4  # of a large image
_EDGE, _AT_EDGES = 2, 0.25  # how near another class a pixel is at an edge, and the share of the samples that lie there


class Example(NamedTuple):
    prepared: PreparedImage
    window: Window
    """One of the view's tiles."""
    labels: np.ndarray
    """Each pixel's class, counted from 1 among the model's; 0 where it is not known."""
    marks: Marks
    """Those in the window."""


def examples_of(
    prepared: PreparedImage, marks: Marks, labels_in: Callable[[Window], np.ndarray], marked: np.ndarray
) -> list[Example]:
    """All of a small view; of a large one, the tiles with most `marks`, or some others if those are too few.

    `labels_in` gives class values on a window of the image itself.
    """
    tiles = list(prepared.tiles(prepared.whole))
    if len(tiles) > _TILES:
        counts = np.bincount(marks.on_grid(tiles[0].shape).positions, minlength=len(tiles))
        busiest = [tiles[n] for n in np.argsort(-counts, kind="stable")[:_TILES] if counts[n]]
        others = (next(prepared.tiles(spot)) for spot in sample_windows(prepared.whole.stop, _TILES, 1))
        tiles = list(dict.fromkeys([*busiest, *others]))[:_TILES]
    found = []
    for tile in tiles:
        covered = prepared.view.covered(tile)
        at = (along - start for along, start in zip(prepared.view.centres(tile), covered.start, strict=True))
        values = labels_in(covered)[np.ix_(*at)] if prepared.view.reduced else labels_in(covered)
        found.append(
            Example(prepared, tile, (class_numbers(values, marked) + 1) * np.isin(values, marked), marks.within(tile))
        )
    return found


def samples_of(example: Example, most: int, salt: int) -> Samples:
    """About `most` pixels of each class, and more than their share of them beside other classes."""
    from scipy.ndimage import maximum_filter, minimum_filter

    prepared, window, labels, _ = example
    # Hashing every pixel would take longer than the training. A rare class is taken whole.
    rare = np.bincount(labels.ravel()) < 16 * most
    chosen = rare[labels]
    chosen[:, ::3, ::3] = True
    size = (1, 2 * _EDGE + 1, 2 * _EDGE + 1)
    at_edge = maximum_filter(labels, size) != minimum_filter(labels, size)
    parts = [
        Marks.of(labels * where).sample(int(share * most) + 1)
        for where, share in ((chosen, 1 - _AT_EDGES), (at_edge, _AT_EDGES))
    ]
    tile = prepared.tile(window)
    corner, found = triple(np.subtract(window.start, tile.window.start)), []
    for number, points in enumerate(parts):
        at = (prepared.xp.asarray(along + start) for along, start in zip(points.coordinates(), corner, strict=True))
        keys = points.keys() * np.uint32((4 * salt + 2 * number + 5) * 0x9E3779B9 % 2**32)
        found.append(Samples(to_host(tile.features[(slice(None), *at)]), points.values - 1, keys))
    return Samples.joined(found)


def class_counts(examples: Iterable[Example], classes: int) -> np.ndarray:
    return np.sum([np.bincount(own.labels.ravel(), minlength=classes + 1)[1:] for own in examples], axis=0)


def evenly(items: list, most: int) -> list:
    """At most `most` of them, from first to last."""
    return [items[n] for n in np.unique(np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int))]


def rarity_offsets(counts: np.ndarray, weight: float) -> np.ndarray:
    """A cost for each class, higher the rarer it is. `weight` is how far a share counts as a prior probability."""
    return np.minimum(weight * np.log((counts.max() + 10) / (counts + 10)), _MOST_OFFSET)

"""How the slices of a stack relate to each other, measured on a few pairs of them."""

from __future__ import annotations

from math import ceil, sqrt
from typing import Literal, NamedTuple

import numpy as np

from ..core.window import Extent, Window
from .filters import blur, correlate, taps
from .image import Image
from .motion import PIXELS, STEP, levels_of, motion
from .normalisation import Normalisation
from .resampling import cell_means
from .view import View, relative_spacing

_SIDE, _FRAME = 512, 4096  # of the middle of a slice: the part in which likeness is measured, and motion
_PLACES = 0.27, 0.46, 0.69  # shares of the depth. At round ones, a stack may have been joined from several
_SHADING = 12  # pixels: what varies more slowly may be the light, which unrelated images share
_LAGS = (1, 2, 4, 8)  # pixels
_LEAST_LIKENESS = 0.6  # of neighbours in a volume, beside that of pixels 4 apart in a slice
_CHANCE = 0.02  # a correlation that noise may have
_MATCHED = 0.3  # the share of the blocks that find each other in related slices; unrelated ones have half of it
# Things move if shifts undo this share of the change between slices; or if that share of it shifts, and mostly one way.
_EXPLAINED, _MOVED, _DRIFT = 0.25, 0.5, 1.8  # the last in pixels


class Relation(NamedTuple):
    kind: Literal["volume", "sequence", "series"]
    """In a volume, neighbouring slices show the same things in the same places. In a sequence, such as a clip or thick
    sections, those have moved. The slices of a series are unrelated."""
    depth: float = 1.0
    """How many pixels apart the slices of a volume are, by its spacing or by how much they differ."""


def relation_of(image: Image, normalisation: Normalisation, view: View) -> Relation | None:
    """None for a single slice. What the image says of itself counts, unless its slices are too unlike for that."""
    if view.extent[0] == 1:
        return None
    normalisation = normalisation.unsharpened
    patches = (normalisation.patch(image, window, np, view) for window in _pairs(view.extent, _SIDE))
    across, *within = _correlations([patch.gray[0] for patch in patches])
    _, two_apart, four_apart, _ = within
    alike = across + _CHANCE >= _LEAST_LIKENESS * max(four_apart, two_apart / 3)
    if alike and image.is_time:
        return Relation("sequence")
    if not (alike and image.has_depth):
        matched, moving = _movement(image, normalisation, view)
        if not alike or moving:
            return Relation("sequence" if alike or matched > _MATCHED else "series")
    falling = np.minimum.accumulate(within) - _CHANCE
    return Relation("volume", max(float(np.interp(-across, -falling, _LAGS)), relative_spacing(image, view)[0]))


def _pairs(extent: Extent, side: int) -> list[Window]:
    """The middles of up to three pairs of slices."""
    slices, rows, cols = extent
    places = sorted({int((slices - 1) * share) for share in _PLACES})
    middles = (Window((z, rows // 2, cols // 2), (z + 2, rows // 2, cols // 2)) for z in places)
    return [middle.grown((0, side // 2, side // 2), extent) for middle in middles]


def _correlations(pairs: list[np.ndarray]) -> np.ndarray:
    """Of the detail in (2, rows, cols) pairs: from one slice to the other, then within a slice at each of `_LAGS`."""
    sums = np.zeros((1 + len(_LAGS), 2))
    for pair in pairs:
        detail = pair - blur(pair, _SHADING)
        shifted = [[(detail[:, lag:], detail[:, :-lag]), (detail[..., lag:], detail[..., :-lag])] for lag in _LAGS]
        for total, parts in zip(sums, [[tuple(detail)], *shifted], strict=True):
            for one, other in parts:
                total += (one * other).sum(dtype=np.float64), (one * one + other * other).sum(dtype=np.float64) / 2
    return sums[:, 0] / (sums[:, 1] + 1e-6)


def _movement(image: Image, normalisation: Normalisation, view: View) -> tuple[float, bool]:
    """The share of the blocks that find each other, and whether things move.

    An outline also shifts from slice to slice of a volume, but what is inside it does not go along, and it has no
    common direction.
    """
    shares, sums = [], np.zeros(4)
    for window in _pairs(view.extent, _FRAME):
        side = ceil(sqrt(window.size / 2 / PIXELS))
        small = view.part(View(window, (1, side, side)))
        pair = normalisation.patch(image, Window.whole(small.extent), np, small).tones
        first, second = levels_of(pair[:, :1]), levels_of(pair[:, 1:])
        found = motion(first, second)
        real = found.returns(motion(second, first))
        change = cell_means(np.abs(pair[:, :1] - pair[:, 1:]), (1, STEP, STEP)).mean(axis=0)
        change = correlate(change, taps(0.25, 0.5, 0.25), taps(0.25, 0.5, 0.25))  # over a block
        weights = np.square(np.maximum(change - 2 * np.median(found.mismatch), 0))
        moved = weights * (real & (np.hypot(*found.shifts) > 2))
        drift = np.hypot(*(found.shifts * weights * real).sum(axis=(1, 2, 3)))
        sums += weights.sum(), moved.sum(), moved[found.mismatch < 0.3 * change].sum(), drift
        shares.append(real.mean())
    moved, explained, drift = sums[1:] / (sums[0] + 1e-6)
    return float(np.mean(shares)), bool(explained > _EXPLAINED or (moved > _MOVED and drift > _DRIFT))

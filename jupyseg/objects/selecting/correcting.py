"""What the correcting network reads.

A later click lies near the middle of an error of the mask that the user was shown, so its distance from that mask's
outline says how large the error is.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from . import cues
from .boxes import Box, Raster, box_around, centres, size_of
from .cues import SIDE, SURE, Cues, guess_over, mask_over
from .passes import EIGHT, clicked_parts
from .picture import Picture
from .prompts import Prompts

PLANES = cues.PLANES + 7
MARGIN, SETTLED = 0.13, 0.1
"""Shares of an object's size: its crop's margin, and how far its extent may move before a click gets another pass."""


class Correction(NamedTuple):
    """A click inside (`sign` 1) or outside (-1), and the `radius` around it in which the mask said the opposite."""

    click: np.ndarray
    sign: int
    radius: float
    shown: Raster
    """That mask: true on the object."""

    @classmethod
    def of(cls, shown: Raster, click: np.ndarray, sign: int) -> Correction:
        rows, cols = np.nonzero(np.pad(shown.values, 1) == (sign > 0))
        at = (click - shown.box[0]) / shown.cell + 0.5
        squares = np.square((rows - at[0]) * shown.cell[0]) + np.square((cols - at[1]) * shown.cell[1])
        beyond = sign < 0 and (at.clip(0.5, np.add(shown.values.shape, 0.5)) != at).any()
        radius = 0 if beyond else np.sqrt(squares.min(initial=np.square(size_of(shown.box)).sum()))
        return cls(click, sign, float(max(radius, shown.cell.mean() / 2)), shown)

    def widened(self, extent: Box) -> Box:
        """A box that also holds what this click may add."""
        added = box_around(self.click[None], min(self.radius, size_of(extent).max() / 2))
        return box_around(np.concatenate([extent, added])) if self.sign > 0 else extent


def correction_cues(
    picture: Picture, crop: Box, prompts: Prompts, guess: Raster, corrections: Sequence[Correction]
) -> Cues:
    """The usual cues, and those of the `corrections`, above all the last. The `guess` is also evidence."""
    planes, evidence = cues.cues(picture, crop, prompts, guess)
    cell, (rows, cols) = size_of(crop) / SIDE, centres(crop, (SIDE, SIDE))
    discs = np.zeros((2, SIDE, SIDE))
    for click, sign, radius, _ in corrections:
        away = np.hypot(rows[:, None] - click[0], cols - click[1])
        within = (1.5 + 0.5 * (radius - away) / cell.mean()).clip(0, 3)
        discs[int(sign > 0)] = np.maximum(discs[int(sign > 0)], within)
    chosen = mask_over(corrections[-1].shown, crop, (SIDE, SIDE))
    depth = Raster(chosen, crop).depth() - (ndimage.distance_transform_edt(~chosen, cell) if chosen.any() else np.inf)
    last = [
        2 * np.tanh(depth / (2 * radius)),
        sign * (3 - 1.5 * away / radius).clip(0),
        2 * np.exp(-away / (5 * radius)),
        np.full_like(away, sign),
        np.full_like(away, 0.7 * np.log(radius / cell.mean()) - 1),
    ]
    earlier = guess_over(guess, crop, evidence.shape[1:]).clip(-SURE, SURE) / 3
    return Cues(np.concatenate([planes, discs, last], dtype=np.float32), np.concatenate([evidence, earlier[None]]))


def without_strays(odds: Raster, prompts: Prompts, shown: Raster) -> Raster:
    """Log-odds that are negative on the parts which hold no click, and were not `shown` either."""
    chosen = odds.values > 0
    known = chosen & (clicked_parts(odds, prompts) | mask_over(shown, odds.box, chosen.shape))
    strays = chosen & ~ndimage.binary_propagation(known, EIGHT, chosen)
    return Raster(np.where(strays, -odds.values, odds.values), odds.box)


def next_correction(shown: Raster, clicks: Prompts) -> Correction | None:
    """Which of the `clicks` that are left was made on the mask `shown`.

    Those inside and those outside are each in order, but how the two lists interleave is not known. A user mends the
    largest error first, so it is the first of either list that lies further from the outline.
    """
    heads = [Correction.of(shown, own[0], sign) for own, sign in ((clicks.inside, 1), (clicks.outside, -1)) if len(own)]
    return max(heads, key=lambda head: head.radius, default=None)

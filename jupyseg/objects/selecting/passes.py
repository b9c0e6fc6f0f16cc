"""The selecting network's passes: one over all that is on show, and then on ever closer crops around its answer."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ...backend.dispatch import infer
from ...core.network import Network
from .boxes import Box, Raster, box_around, overlap, size_of
from .cues import SIDE, cues
from .picture import Picture
from .prompts import Prompts

OFFSET, GAIN = 4, 2
"""The units of the network's log-odds, and of the weights that it gives to the evidence of colour."""
_MARGIN, _STRETCH = 0.16, 2.0
_SMALLEST = 20  # pixels of the picture, along a crop's side
EIGHT = np.ones((3, 3), bool)


def crop_around(held: Box, picture: Picture, margin: float = _MARGIN) -> Box:
    """A crop with a margin around `held`. It reaches just past the picture's border, which the network should see."""
    size = size_of(held) * (1 + 2 * margin)
    size = np.maximum(size, max(size.max() / _STRETCH, _SMALLEST * picture.step))
    limits = picture.box + np.array([[-1], [1]]) * size / SIDE
    return overlap(held.mean(axis=0) + np.array([[-0.5], [0.5]]) * size, limits)


def clicked_parts(guess: Raster, prompts: Prompts) -> np.ndarray:
    """The cells of a guess that hang together with a click inside; all its cells, if there is no such click."""
    chosen = guess.values > 0
    if not len(prompts.inside):
        return chosen
    at = guess.cells_at(prompts.inside)
    chosen[at] = True
    parts, count = ndimage.label(chosen, EIGHT)
    kept = np.zeros(count + 1, bool)
    kept[parts[at]] = True
    return kept[parts]


def extent_of(guess: Raster, prompts: Prompts) -> Box:
    """The box that holds the object, as far as it is known."""
    if prompts.box is not None:
        return prompts.box
    chosen = clicked_parts(guess, prompts)
    return box_around(np.concatenate([guess.box_of(chosen) if chosen.any() else guess.box, prompts.inside]))


def one_pass(network: Network, picture: Picture, crop: Box, prompts: Prompts, guess: Raster | None) -> Raster:
    """The log-odds of the object in a crop. The crop's mirror image takes the second core, and evens out errors."""
    planes, evidence = cues(picture, crop, prompts, guess)
    views = [planes[:, None], planes[:, None, :, ::-1]]
    plain, mirrored = infer(network, views, planes[:0, None])[:, :, 0]
    answer = Raster((plain + mirrored[..., ::-1]) / 2, crop).over(crop, evidence.shape[1:])
    return Raster(OFFSET * answer[0] + GAIN * (answer[1:] * evidence).sum(axis=0), crop)

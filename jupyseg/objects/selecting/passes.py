"""The networks' passes: one over all that is on show, and then on ever closer crops around its answer."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from ...backend.dispatch import infer
from ...core.network import Network
from .boxes import Box, Raster, box_around, overlap, points_in, size_of
from .cues import SIDE, Cues, cues
from .picture import Picture
from .prompts import Prompts

OFFSET, GAIN = 4, 2
"""The units of the network's log-odds, and of the weights that it gives to the evidence of colour."""
_MARGIN, _STRETCH = 0.16, 2.0
_SMALLEST = 20  # pixels of the picture, along a crop's side
_MIRRORS: tuple[Callable[[np.ndarray], np.ndarray], ...] = (  # each undoes itself
    lambda planes: planes,
    lambda planes: planes[:, :, ::-1],
    lambda planes: planes.swapaxes(1, 2),
    lambda planes: planes.swapaxes(1, 2)[:, ::-1, ::-1],
)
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


def disobeyed(guess: Raster, prompts: Prompts) -> int:
    """How many clicks a guess contradicts. The object is where it is positive."""
    inside, outside = (guess.values[guess.cells_at(points_in(guess.box, own))] for own in prompts[:2])
    return len(prompts.inside) - int(np.count_nonzero(inside > 0)) + int(np.count_nonzero(outside > 0))


def extent_of(guess: Raster, prompts: Prompts) -> Box:
    """The box that holds the object, as far as it is known."""
    if prompts.box is not None:
        return prompts.box
    chosen = clicked_parts(guess, prompts)
    return box_around(np.concatenate([guess.box_of(chosen) if chosen.any() else guess.box, prompts.inside]))


def one_pass(network: Network, picture: Picture, crop: Box, prompts: Prompts, guess: Raster | None) -> Raster:
    return answer_to(network, cues(picture, crop, prompts, guess), crop)


def answer_to(network: Network, given: Cues, crop: Box, views: int = 2) -> Raster:
    """The log-odds of the object in a crop: the mean for the crop and up to three mirror images, to even out errors."""
    planes, evidence = given
    answers = infer(network, [mirror(planes)[:, None] for mirror in _MIRRORS[:views]], planes[:0, None])[:, :, 0]
    mean = np.mean([mirror(own) for mirror, own in zip(_MIRRORS, answers, strict=False)], axis=0)
    answer = Raster(mean, crop).over(crop, evidence.shape[1:])
    return Raster(OFFSET * answer[0] + GAIN * (answer[1:] * evidence).sum(axis=0), crop)


def has_settled(extent: Box, before: Box, odds: Raster, share: float) -> bool:
    """Whether an object's extent has moved by less than a `share` of its size. If not, the crop fitted it badly, and
    has cut it off or seen it too coarsely."""
    return bool((abs(extent - before) < share * size_of(before) + odds.cell).all())

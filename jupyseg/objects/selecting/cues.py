"""What the selecting network reads: a crop of the picture, the prompts on it, and an earlier guess."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...backend.dispatch import kernels_for
from ...image.filters import blur, slope
from ...image.resampling import cell_means
from ...priors.learned.grid_features import FAR
from .boxes import Box, Raster, size_of, within
from .picture import BYTE, LOWEST, SPAN, Picture
from .prompts import Prompts

SIDE = 64
"""The network's cells along each side of a crop. Its answer has twice as many."""
PLANES = 30
SURE = 6.0
"""The log-odds at which a guess is cut off."""
_BINS = np.array([20, 10, 10])


class Cues(NamedTuple):
    planes: np.ndarray
    """(PLANES, SIDE, SIDE) float32. The first three are colour."""
    evidence: np.ndarray
    """(n, 2 SIDE, 2 SIDE): log-odds that the network weighs. The first two are by colour, all over and nearby."""


def guess_over(guess: Raster, box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """A guess's log-odds over another box. What it did not cover is not the object."""
    reach = guess.box + np.array([[-0.5], [0.5]]) * guess.cell
    return np.where(within(box, shape, reach), guess.over(box, shape), np.float32(-SURE))


def mask_over(mask: Raster, box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """The same for a mask."""
    return guess_over(Raster(mask.values * np.float32(2) - 1, mask.box), box, shape) > 0


def cues(picture: Picture, box: Box, prompts: Prompts, guess: Raster | None) -> Cues:
    """The cues in a crop, which is stretched to a square."""
    fine = picture.planes.over(box, (2 * SIDE, 2 * SIDE)) * np.float32(1 / BYTE)
    fine[5] *= within(box, fine.shape[1:], picture.box)
    color = fine[:3] * SPAN + LOWEST
    color -= color.mean(axis=(1, 2), keepdims=True)
    color /= np.sqrt(3 * np.square(color).mean()) + 0.02  # so that a faint object is like a bold one
    color[1:] *= 1.5  # light and shade vary within an object more than hue does
    change = _halved(slope(blur(color, 0.7)))[0]
    change /= change.mean() + 0.02
    tones, (boundary, roughness, valid) = _halved(color), _halved(fine[3:])

    grid = Raster(valid, box)
    clicked = grid.cells_at(prompts.inside), grid.cells_at(prompts.outside_in(box))
    boxed = np.zeros_like(valid) if prompts.box is None else 2 * _shares(prompts.box, box) - 1
    starts = np.full((3, SIDE, SIDE), FAR, np.float32)
    starts[0][clicked[0]] = starts[1][clicked[1]] = 0
    starts[2, [0, -1]] = starts[2, :, [0, -1]] = starts[2][boxed < 0] = 0
    costs = np.stack([np.ones_like(valid), 20 * boundary**2 + 0.03, 0.4 * change**2 + 0.03])
    distances = _distances(starts[[0, 1, 0, 1, 0, 1, 2, 2]], costs[[0, 0, 1, 1, 2, 2, 1, 2]])
    straight, logs = distances[:2], _logs(distances)

    if guess is None:  # what is nearer to a click inside than to one outside, or to the crop's border
        near = logs[2] + logs[4] if len(prompts.inside) else 1 - boxed
        odds = 3 * (np.minimum(logs[3] + logs[5], logs[6] + logs[7] + 1) - near)
        odds = Raster(odds, box).over(box, fine.shape[1:])
        earlier = np.zeros((3, SIDE, SIDE), np.float32)
    else:
        odds = guess_over(guess, box, fine.shape[1:]).clip(-SURE, SURE)
        earlier = _earlier(_halved(odds[None])[0], clicked)
    share = (0.5 + 0.5 * np.tanh(0.5 * odds)) * fine[5]
    evidence = np.stack([_color_odds(color, share, fine[5] - share), _local_odds(color, tones, share, fine[5])])
    coarse = _halved(evidence)
    against = 0.5 + 0.5 * np.tanh(np.stack([-coarse[0], coarse[0]]))
    zoom = np.log(size_of(box).mean() / picture.step / SIDE)
    planes = [
        *tones,
        np.log(change + 0.3),
        3 * boundary,
        4 * (roughness - roughness.mean()),
        2 * valid - 2,
        boxed,
        *logs,
        *_logs(_distances(starts[:2], 2 * against**2 + 0.02)),
        *(3 * np.exp(-0.25 * np.square(np.minimum(straight, 9)))),
        *(_unlikeness(tones, at) for at in clicked),
        *coarse,
        *earlier,
        *(np.full_like(valid, n) for n in (guess is not None, 0.7 * np.log1p(len(prompts.clicks)) - 1, zoom / 2)),
    ]
    return Cues(np.stack(planes, dtype=np.float32), evidence)


def _halved(planes: np.ndarray) -> np.ndarray:
    return cell_means(planes[:, None], (1, 2, 2))[:, 0]


def _shares(inner: Box, box: Box) -> np.ndarray:
    """How much of each cell over `box` lies in `inner`."""
    ends, at = (inner - box[0]) / size_of(box) * SIDE, np.arange(SIDE)
    rows, cols = ((np.minimum(at + 1, high) - np.maximum(at, low)).clip(0) for low, high in ends.T)
    return np.outer(rows, cols).astype(np.float32)


def _distances(starts: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Geodesic distances from the cells at which `starts` is 0."""
    found, costs = starts[:, None].astype(np.float32), np.ascontiguousarray(costs[:, None], np.float32)
    kernels_for(found).geodesic(found, costs, costs, (1, 1, 1), 2)
    return found[:, 0]


def _logs(distances: np.ndarray) -> np.ndarray:
    return 0.8 * np.log1p(np.minimum(distances, 100)) - 2


def _earlier(odds: np.ndarray, clicked: tuple[tuple[np.ndarray, ...], ...]) -> np.ndarray:
    """A guess's log-odds, the depth in it, and a cone on each click that it gets wrong, out to its outline."""
    chosen = odds > 0
    flat = np.ones((2, SIDE, SIDE), np.float32)
    away = np.minimum(_distances(np.stack([~chosen, chosen]) * np.float32(FAR), flat), 24)
    cones, (rows, cols) = np.zeros_like(odds), np.ogrid[:SIDE, :SIDE]
    for sign, at, radii in zip((1, -1), clicked, away, strict=True):
        for row, col, radius in zip(*at, radii[at], strict=True):
            if radius:
                cones += sign * (2.5 - 1.25 * np.hypot(rows - row, cols - col) / radius).clip(0)
    return np.stack([odds / 3, 0.7 * (np.log1p(away[1]) - np.log1p(away[0])), cones.clip(-3, 3)])


def _unlikeness(tones: np.ndarray, at: tuple[np.ndarray, ...]) -> np.ndarray:
    """How far each cell's colour is from the most similar of the clicked ones."""
    nearest = np.full(tones.shape[1:], 9, np.float32)
    for sample in tones[:, at[0], at[1]].T:
        np.minimum(nearest, np.square(tones - sample[:, None, None]).sum(axis=0), out=nearest)
    return 0.5 * np.log(nearest + 0.03) + 0.3


def _color_odds(color: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Half the log-ratio of two smoothed histograms, as in GrabCut (Rother et al., 2004)."""
    places = [
        (plane * 4 + n / 2).clip(0, n - 1).astype(np.intp) for plane, n in zip(color, _BINS.tolist(), strict=True)
    ]
    bins = (places[0] * _BINS[1] + places[1]) * _BINS[2] + places[2]
    counts = np.stack(
        [np.bincount(bins.ravel(), own.ravel(), _BINS.prod()) / (own.sum() + 1) for own in (inside, outside)]
    )
    counts = blur(counts.reshape(2, *_BINS).astype(np.float32), 0.5)
    counts[:, 1:-1] += 0.25 * (counts[:, 2:] + counts[:, :-2])
    return (0.5 * np.log((counts[0] + 1e-3) / (counts[1] + 1e-3))).ravel()[bins]


def _local_odds(color: np.ndarray, tones: np.ndarray, share: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Whether a colour is nearer to the mean of the object or to that of the rest, within a few cells."""
    weights = _halved(np.stack([share, valid - share]))
    sums = np.concatenate([weights[:, None] * tones, weights[:, None]], axis=1)
    sums = blur(cell_means(sums, (1, 2, 2)), 1.5)
    sums += 1e-2 * sums.mean(axis=(2, 3), keepdims=True)  # where one of the two is absent, its mean over the crop
    own, rest = sums[:, :3] / (sums[:, 3:] + 1e-6)
    normal = (own - rest) / (np.square(own - rest).sum(axis=0) + 0.1)
    terms = np.concatenate([normal, -0.5 * (normal * (own + rest)).sum(axis=0, keepdims=True)])
    unit = np.array([[0.0, 0.0], [1.0, 1.0]])
    terms = Raster(terms, unit).over(unit, color.shape[1:])
    return 1.5 * np.tanh(2 * ((terms[:3] * color).sum(axis=0) + terms[3]))

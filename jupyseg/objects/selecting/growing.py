"""Following a selected object from slice to slice, until it ends."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...core.network import Network
from .boxes import Box, Raster, overlap, size_of
from .cues import SIDE, SURE, guess_over
from .outline import Found
from .passes import clicked_parts, crop_around, extent_of, one_pass
from .picture import BYTE, Picture, Slices
from .prompts import Prompts

_GRID = (SIDE, SIDE)
_FADED = 0.4  # of its contrast on the clicked slice, below which an object has ended
_NECK, _SWELLING = 0.6, 1.25  # an object that shrank to this share of its area, and then grows by this, is another
_PULL = 3.0


class _Section(NamedTuple):
    found: Found
    picture: Picture

    def mask(self, box: Box) -> np.ndarray:
        odds = Raster(guess_over(self.found.odds, box, _GRID), box)
        return clicked_parts(odds, self.found.prompts) & (odds.values > 0)


def followed(
    network: Network, slices: Slices, z: int, found: Found, way: int, prompts: dict[int, Prompts]
) -> Iterator[tuple[int, Found]]:
    """The object on the slices after `z` (or before it, if `way` is -1), up to one that has a click inside or a box."""
    last = _Section(found, _picture(slices, z, found))
    crop = crop_around(extent_of(found.odds, found.prompts), last.picture)
    if not (mask := last.mask(crop)).any():
        return
    look = _Look.of(_tones(last.picture, crop), mask)
    areas = [mask.mean() * size_of(crop).prod()]
    depth, *sides = slices.spacing
    while 0 <= (z := z + way) < slices.extent[0] and not len((own := prompts.get(z, Prompts())).anchors):
        picture = _picture(slices, z, last.found)
        crop = crop_around(extent_of(last.found.odds, last.found.prompts), picture, 0.3)
        before, tones = last.mask(crop), _tones(picture, crop)
        clicks = _clicks(before, look.likeness(tones), picture.planes.over(crop, _GRID)[5] > BYTE - 1, crop, own)
        if clicks is None:
            return
        own = own._replace(inside=clicks)
        earlier = Raster(0.5 * last.found.odds.values.clip(-SURE, SURE), last.found.odds.box)
        odds = one_pass(network, picture, crop, own, earlier)
        # An outline moves about as far as the slices are apart, so what lies further from the last one is doubtful.
        cell = size_of(crop) / SIDE * sides
        away = ndimage.distance_transform_edt(~before, cell) / max(2 * depth, 3 * cell.mean())
        odds.values[...] -= _PULL * Raster(away.astype(np.float32), crop).over(crop, odds.values.shape) ** 2
        section = _Section(Found(odds, own, picture.normalisation, picture.step), picture)
        mask = section.mask(crop)
        area = mask.mean() * size_of(crop).prod()
        if not mask.any() or not look.goes_on(tones, mask):
            return
        narrowest = min(areas[int(np.argmax(areas)) :])
        if not slices.image.is_time and narrowest < _NECK * max(areas) and area > _SWELLING * narrowest:
            return
        areas.append(area)
        last = section
        yield z, last.found


class _Look(NamedTuple):
    """The colours of an object, and of what surrounds it, on the slice where it was selected."""

    own: np.ndarray
    around: np.ndarray
    spread: float

    @classmethod
    def of(cls, tones: np.ndarray, mask: np.ndarray) -> _Look:
        own, rim = np.median(tones[:, mask], axis=1), ndimage.binary_dilation(mask, iterations=6) & ~mask
        away = np.linalg.norm(tones - own[:, None, None], axis=0)
        spread, contrast = np.median(away[mask]), np.percentile(away[rim], 60) if rim.any() else 0
        return cls(own, contrast, float(max(2.5 * spread, (1 - _FADED) * contrast, 1)))

    def likeness(self, tones: np.ndarray) -> np.ndarray:
        return np.linalg.norm(tones - self.own[:, None, None], axis=0) < self.spread

    def goes_on(self, tones: np.ndarray, mask: np.ndarray) -> bool:
        return bool(self.likeness(tones)[mask].mean() > 0.5)


def _tones(picture: Picture, crop: Box) -> np.ndarray:
    return ndimage.gaussian_filter(picture.planes.over(crop, _GRID)[:3], (0, 1, 1))


def _picture(slices: Slices, z: int, found: Found) -> Picture:
    """The surroundings of an object, on another slice and in the same light."""
    extent = extent_of(found.odds, found.prompts)
    side, step = max(size_of(extent).max(), 24), 1
    while side > 3 * SIDE * step:
        step *= 2
    box = overlap(np.round(extent + np.array([[-0.5], [0.5]]) * side), slices.box)
    return Picture.of(slices.patch(z, box, step, found.normalisation), box, step)


def _clicks(before: np.ndarray, alike: np.ndarray, valid: np.ndarray, crop: Box, own: Prompts) -> np.ndarray | None:
    """A click deep in what is left of the last slice's object; None if little is, or the user has clicked it away."""
    left = before & alike & valid
    if left.sum() < 0.15 * before.sum() or not left.any():
        return None
    depth = ndimage.distance_transform_edt(np.pad(left, 1))[1:-1, 1:-1]
    at = np.unravel_index(depth.argmax(), depth.shape)
    click = np.floor(crop[0] + (np.add(at, 0.5)) * size_of(crop) / SIDE) + 0.5
    if (np.linalg.norm((own.outside - click) / size_of(crop) * SIDE, axis=1) <= depth[at]).any():
        return None
    return click[None]

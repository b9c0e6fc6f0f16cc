"""Following a selected object from slice to slice, until it ends."""

from __future__ import annotations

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
_FADED = 0.5  # the share of its contrast that an object has lost where it ends
_GAP, _RETURN = 0.15, 0.1  # if it loses this share and then regains that, there was a gap before another object
_TAPER, _DEEP_GAP = 0.9, 0.2  # while it keeps this share of its area, its inside may vary, and a gap is that deep
_NECK, _SWELLING = 0.6, 1.3  # there was one too if it shrinks to this share of its area, and then grows by that
_PULL, _UNLIKE, _TRIM = 3.0, 4.0, 20.0  # in log-odds


class _Section(NamedTuple):
    """The object on one slice."""

    found: Found
    mask: np.ndarray
    crop: Box
    """What the mask covers."""
    fading: float

    @property
    def area(self) -> float:
        return float(self.mask.mean() * size_of(self.crop).prod())


class _Look(NamedTuple):
    """The colours of an object and of its surroundings, on the slice where it was selected."""

    own: np.ndarray
    outward: np.ndarray
    """Its product with a difference from `own` is 1 for the surroundings."""
    tolerance: float

    @classmethod
    def of(cls, tones: np.ndarray, mask: np.ndarray) -> _Look:
        rim = ndimage.binary_dilation(mask, iterations=6) & ~mask
        own = tones[:, _core(mask)].mean(axis=1)
        step = tones[:, rim].mean(axis=1) - own if rim.any() else 0 * own
        spread = np.percentile(np.linalg.norm(tones[:, mask] - own[:, None], axis=0), 80)
        contrast = max(np.linalg.norm(step), spread, 1)
        return cls(own, step / contrast**2, float(max(1.3 * spread, _FADED * contrast)))

    def unlikeness(self, tones: np.ndarray) -> np.ndarray:
        """Above 1 where a colour is not the object's."""
        return np.linalg.norm(tones - self.own[:, None, None], axis=0) / self.tolerance

    def fading(self, tones: np.ndarray, mask: np.ndarray) -> float:
        """0 for the object's colour in the middle of a mask, and 1 for that of its surroundings."""
        return float((tones[:, _core(mask)].mean(axis=1) - self.own) @ self.outward)


def followed(
    network: Network, slices: Slices, z: int, found: Found, way: int, prompts: dict[int, Prompts]
) -> list[Found]:
    """The object on the slices after `z` (before it, if `way` is -1), short of any with a click inside or a box."""
    picture = _picture(slices, z, found)
    crop = crop_around(extent_of(found.odds, found.prompts), picture, 0.3)
    if not (mask := _mask(found, crop)).any():
        return []
    look, sections = _Look.of(_tones(picture, crop), mask), [_Section(found, mask, crop, 0)]
    ended = False
    while 0 <= (z := z + way) < slices.extent[0] and not len((own := prompts.get(z, Prompts())).anchors):
        if (section := _next(network, slices, z, sections[-1].found, look, own)) is None:
            ended = True
            break
        sections.append(section)
        if not slices.image.is_time and (count := _ending(sections)):
            sections, ended = sections[:count], True
            break
    if ended and not slices.image.is_time:
        _round_off(sections)
    return [section.found for section in sections[1:]]


def _next(network: Network, slices: Slices, z: int, last: Found, look: _Look, prompts: Prompts) -> _Section | None:
    """The network is given the last slice's answer as its guess, and a click in what is left of that."""
    picture = _picture(slices, z, last)
    crop = crop_around(extent_of(last.odds, last.prompts), picture, 0.3)
    before, tones = _mask(last, crop), _tones(picture, crop)
    unlike = look.unlikeness(tones)
    left = before & (unlike < 1) & (picture.planes.over(crop, _GRID)[5] > BYTE - 1)
    if left.sum() <= 0.1 * before.sum():
        return None
    depth = _depth(left)
    click = np.floor(crop[0] + np.add(np.unravel_index(depth.argmax(), _GRID), 0.5) * size_of(crop) / SIDE) + 0.5
    if (np.linalg.norm((prompts.outside - click) / size_of(crop) * SIDE, axis=1) <= depth.max()).any():
        return None  # the user has clicked it away
    if not slices.has_data(z, click):
        return None
    prompts = prompts._replace(inside=click[None])
    odds = Raster(0.5 * last.odds.values.clip(-SURE, SURE), last.odds.box)
    for _ in range(3 if slices.image.is_time else 1):
        odds = one_pass(network, picture, crop, prompts, odds)
    if not slices.image.is_time:
        # An outline moves about as far as the slices are apart, so what lies further from the last one is doubtful.
        cell = size_of(crop) / SIDE * slices.spacing[1:]
        away = ndimage.distance_transform_edt(~before, cell) / max(slices.spacing[0], 1.5 * cell.mean())
        doubt = _PULL * away**2 + _UNLIKE * (unlike - 1).clip(0, 2)
        odds.values[...] -= Raster(doubt.astype(np.float32), crop).over(crop, odds.values.shape)
    found = Found(odds, prompts, picture.normalisation, picture.step)
    mask = _mask(found, crop)
    return _Section(found, mask, crop, look.fading(tones, mask)) if mask.any() else None


def _ending(sections: list[_Section]) -> int | None:
    """If the last section shows that the object has ended, how many of them are the object's."""
    areas, fading = np.array([(section.area, section.fading) for section in sections]).T
    # A click near an object's end sees less than its full contrast.
    strongest = int(fading[:-1].argmin())
    fading = (fading[strongest:] - fading[strongest]) / (1 - fading[strongest])
    if fading[-1] > _FADED:
        return len(sections) - 1
    gap, widest = strongest + int(fading.argmax()), int(areas[:-1].argmax())
    tapers = areas[gap] < _TAPER * areas[widest]
    if fading.max() > _GAP and fading[-1] < fading.max() - _RETURN and (tapers or fading.max() > _DEEP_GAP):
        return gap
    neck = widest + int(areas[widest:].argmin())
    return neck + 1 if areas[neck] < _NECK * areas[widest] and areas[-1] > _SWELLING * areas[neck] else None


def _round_off(sections: list[_Section]) -> None:
    """Trim the sections at an object's end to those of an ellipsoid, in place.

    Blur and thick slices make an object fade there, where it really narrows.
    """
    strongest = int(np.argmin([section.fading for section in sections]))
    widest, length = max(section.area for section in sections[: strongest + 1]), len(sections) - strongest + 1
    for away, section in enumerate(sections[strongest + 1 :], 1):
        width, depth = np.sqrt((1 - (away / length) ** 2) * widest / section.area), _depth(section.mask)
        beyond, odds = Raster(np.float32(_TRIM) * (depth < (1 - width) * depth.max()), section.crop), section.found.odds
        odds.values[...] -= beyond.over(section.crop, odds.values.shape)


def _picture(slices: Slices, z: int, found: Found) -> Picture:
    """The surroundings of an object, on another slice and in the same light."""
    extent = extent_of(found.odds, found.prompts)
    side, step = max(size_of(extent).max(), 24), 1
    while side > 3 * SIDE * step:
        step *= 2
    box = overlap(np.round(extent + np.array([[-0.5], [0.5]]) * side), slices.box)
    return Picture.of(slices.patch(z, box, step, found.normalisation), box, step)


def _tones(picture: Picture, crop: Box) -> np.ndarray:
    sigma = np.maximum(0.7, 0.7 * picture.step * SIDE / size_of(crop))
    return ndimage.gaussian_filter(picture.planes.over(crop, _GRID)[:3], (0, *sigma))


def _mask(found: Found, crop: Box) -> np.ndarray:
    odds = Raster(guess_over(found.odds, crop, _GRID), crop)
    return clicked_parts(odds, found.prompts) & (odds.values > 0)


def _depth(mask: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]


def _core(mask: np.ndarray) -> np.ndarray:
    depth = _depth(mask)
    return depth > 0.35 * depth.max()

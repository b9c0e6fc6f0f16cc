"""Checks on the answer to a single click. The network takes that click to be near the middle of an object that is all
in view, so it may draw an outline where the image has none."""

import numpy as np
from scipy import ndimage

from .boxes import Box, Raster, size_of
from .cues import SIDE, guess_over
from .outline import Found
from .passes import clicked_parts, crop_around, extent_of
from .picture import Picture

_FLAT = 6  # of 255: the most that the smoothed colour of a flat object varies
# Shares of an outline that run through flat colour: from the first it is doubted, and objects that touch have less than
# the second.
_DOUBTFUL, _UNFOUNDED = 0.1, 0.35


def stands_out(found: Found, side: float) -> bool:
    """Whether an object is too small for a view wider than `side`, and so distinct that it is no part of another."""
    odds, size = found.odds.values, size_of(extent_of(found.odds, found.prompts)).max()
    return bool(size < side / 3 and (odds > 1.5).sum() > 0.6 * (odds > -1.5).sum())


def is_faint(found: Found, picture: Picture) -> bool:
    """Whether an object's colours differ from those around it by much less than they vary from pixel to pixel."""
    crop = crop_around(extent_of(found.odds, found.prompts), picture)
    shape = tuple(np.clip(size_of(crop) / picture.step, 1, 4 * SIDE).astype(int))
    mask, color = _mask(found, crop, shape), picture.planes.over(crop, shape)[:3]
    if mask.all():
        return False
    contrast = np.linalg.norm(color[:, mask].mean(axis=1) - color[:, ~mask].mean(axis=1))
    return bool(contrast <= 0.4 * np.linalg.norm(color[:, ~mask].std(axis=1)) + 0.01)


def flat_region(found: Found, picture: Picture, view: Box) -> Raster | None:
    """If much of a flat object's outline runs through its own colour, 1 on what is surely the object, within `view`."""
    shape = (2 * SIDE, 2 * SIDE)
    mask = _mask(found, view, shape)
    if (core := ndimage.binary_erosion(mask, iterations=2)).sum() < 20:
        return None
    planes = picture.planes.over(view, shape)
    color = ndimage.gaussian_filter(planes[:3], (0, 1, 1))
    away = np.linalg.norm(color - np.median(color[:, core], axis=1)[:, None, None], axis=0)
    if (spread := np.percentile(away[core], 70)) > _FLAT:
        return None
    parts = ndimage.label(((away < 3 * spread + 1) & (planes[5] > 0)) | core)[0]
    region = np.isin(parts, parts[core])
    rim = ndimage.binary_dilation(mask, iterations=2) & ~mask
    if not rim.any() or (shared := region[rim].mean()) < _DOUBTFUL:
        return None
    return Raster((region if shared > _UNFOUNDED else region & mask).astype(np.float32), view)


def middle_of(region: Raster) -> np.ndarray:
    """The middle of the pixel that lies deepest in a region."""
    depth = region.depth()
    return np.floor(region.box[0] + np.add(np.unravel_index(depth.argmax(), depth.shape), 0.5) * region.cell) + 0.5


def _mask(found: Found, box: Box, shape: tuple[int, ...]) -> np.ndarray:
    return clicked_parts(Raster(guess_over(found.odds, box, shape), box), found.prompts)

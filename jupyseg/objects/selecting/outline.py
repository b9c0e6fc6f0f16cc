"""From the log-odds of an object to its pixels, by the Potts model, which puts the outline on the image's edges."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...backend.pool import parallel_map
from ...core.memory import require_room
from ...core.window import Window, cells, triple
from ...costs.edges import ContrastEdges, boundary_weights
from ...image.normalisation import Normalisation
from ...solvers import Potts
from ...solvers.schedule import pyramid
from .boxes import Box, Raster, overlap, size_of, within
from .cues import SURE, guess_over
from .passes import EIGHT, clicked_parts
from .picture import Slices
from .prompts import Prompts

_SMOOTHNESS = 3.0  # the price of a boundary on flat ground, for each pixel that a cell of the log-odds is wide
_TILE, _HALO = (1, 1024, 1024), (0, 16, 16)
_DAB = 1.5  # the radius, in cells of the log-odds, of what a click that they contradict still gets
_PIECE = 0.03  # a part without a click needs this share of the largest part's area


class Found(NamedTuple):
    """An object on one slice, before it has an outline."""

    odds: Raster
    prompts: Prompts
    normalisation: Normalisation
    step: int
    """The pixels along a side of the finest cell that was looked at."""
    in_pieces: bool = False
    """Whether parts that hold no click belong to it too."""

    @property
    def keeps_pieces(self) -> bool:
        """What a box has selected needs no click to stay."""
        return self.in_pieces or self.prompts.box is not None

    @property
    def shown(self) -> Raster:
        """About the mask that the user sees."""
        mask = self.odds.values > 0 if self.keeps_pieces else clicked_parts(self.odds, self.prompts)
        if self.prompts.box is not None:
            mask &= within(self.odds.box, mask.shape, self.prompts.box)
        return Raster(mask, self.odds.box)

    def reach(self, slices: Slices) -> Box:
        """The whole pixels that the object may have."""
        held = self.prompts.box
        if held is None:
            near = self.odds.values > -2
            near[self.odds.cells_at(self.prompts.inside)] = True
            held = self.odds.box_of(near) + np.array([[-2], [2]]) * self.odds.cell
        return overlap(np.array([np.floor(held[0]), np.ceil(held[1])]), slices.box)


def outlined(found: Found, slices: Slices, z: int, box: Box, step: int) -> np.ndarray:
    """The object's mask in a box of whole pixels, with a value for each `step` of them."""
    whole = Window.whole(cells(triple((1, *size_of(box))), (1, step, step)))
    require_room(6 * whole.size, "The object's mask", "Select a smaller object, or draw a box around it.")
    grid = Raster(np.zeros(whole.shape[1:], bool), box[0] + np.array([(0, 0), whole.shape[1:]]) * step)

    def solve(tile: Window) -> None:
        around = tile.grown(_HALO, whole.stop)
        covered = box[0] + np.array(around)[:, 1:] * step
        mask = _solved(found, slices, z, covered, overlap(covered, box), step)
        grid.values[tile.slices[1:]] = mask[tile.within(around).slices[1:]]

    parallel_map(solve, whole.tiles(_TILE, whole.stop))
    inside = found.prompts.inside
    grid.values[grid.cells_at(found.prompts.outside_in(box))] = False
    grid.values[clicked := grid.cells_at(inside)] = True
    parts, count = ndimage.label(grid.values, EIGHT)
    kept = np.zeros(count + 1, bool)
    if count and found.keeps_pieces:
        areas = np.bincount(parts.ravel())[1:]
        kept[1:] = areas >= _PIECE * areas.max()
    kept[parts[clicked]] = True
    return kept[parts]


def _solved(found: Found, slices: Slices, z: int, covered: Box, box: Box, step: int) -> np.ndarray:
    """The mask of the cells over `covered`, of which `box` is the part that is on the image."""
    patch = slices.patch(z, box, step, found.normalisation)
    shape, cell = patch.window.shape[1:], float(found.odds.cell.mean()) / step
    odds = guess_over(found.odds, covered, shape).clip(-SURE, SURE)
    if found.prompts.box is not None:
        odds[~within(covered, shape, found.prompts.box)] = -10 * SURE
    for sign, clicks in ((1, found.prompts.inside), (-1, found.prompts.outside)):
        for click in (clicks - covered[0]) / step:
            _dab(odds, click, max(1, _DAB * cell), sign)
    mask = odds > 0
    if mask.any() and not mask.all():
        costs = np.stack([np.zeros_like(odds), -odds])[:, None]
        levels = pyramid(boundary_weights(ContrastEdges(), patch), 1)
        mask = Potts().solve(costs, max(_SMOOTHNESS * cell, 1), levels, np.array([0, 1], np.uint8))[0] > 0
    return mask if patch.valid is None else mask & patch.valid[0]


def _dab(odds: np.ndarray, click: np.ndarray, radius: float, sign: int) -> None:
    """Make the log-odds around a click agree with it, or all that it changed would be one pixel."""
    start, stop = (np.clip(click + way * (radius + 1), 0, odds.shape).astype(int) for way in (-1, 1))
    rows, cols = np.ogrid[start[0] : stop[0], start[1] : stop[1]]
    near = odds[start[0] : stop[0], start[1] : stop[1]]
    floor = 2 * SURE * (1 - np.hypot(rows + 0.5 - click[0], cols + 0.5 - click[1]) / radius)
    near[...] = np.where(floor > 0, sign * np.maximum(sign * near, floor), near)

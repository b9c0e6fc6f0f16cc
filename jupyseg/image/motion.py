"""How the content of one slice has moved in another: block matching, from coarse to fine. It runs on the host."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..backend.dispatch import host_kernels
from ..backend.tables import BLOCK, BLOCK_STEP
from .filters import blur
from .resampling import cell_means

PIXELS = 110_000
"""The size of slice that the search is made for: in a larger one, things may move too far to be found."""
STEP = BLOCK_STEP
"""The pixels along a side of the cells that each have a shift."""
_RADII = (1, 6, 7)  # how far a block is sought around its best guess, at each level, finest first
_ASTRAY = 2  # pixels


class Motion(NamedTuple):
    """Arrays end in (1, rows, cols) over the cells of `STEP` pixels of the first slice."""

    shifts: np.ndarray
    """Two float32 planes: how many rows and cols further on a cell's content lies in the second slice."""
    mismatch: np.ndarray
    """The mean difference that is left there, in the units of the tones."""

    def returns(self, back: Motion) -> np.ndarray:
        """Where the motion `back` from the second slice leads to the same place again: elsewhere neither is real."""
        return np.hypot(*(self.shifts + fetched(back.shifts, self.shifts / STEP))) < _ASTRAY

    @property
    def nbytes(self) -> int:
        return self.shifts.nbytes + self.mismatch.nbytes


def levels_of(tones: np.ndarray) -> list[np.ndarray]:
    """What `motion` needs of a slice's (planes, 1, rows, cols) tones: bytes, (rows, cols, 4), finest first."""
    levels = []
    for _ in _RADII:
        level = np.zeros((*tones.shape[2:], 4), np.uint8)
        level[..., : len(tones)] = np.moveaxis(np.clip(tones[:4, 0] * 128 + 96.5, 0, 255), 0, -1)
        levels.append(np.pad(level, [(BLOCK, BLOCK), (BLOCK, BLOCK), (0, 0)], "edge"))
        tones = cell_means(blur(tones, 0.6), (1, 2, 2))
    return levels


def motion(first: list[np.ndarray], second: list[np.ndarray]) -> Motion:
    """From the `levels_of` one slice to those of another."""
    found = np.zeros((3, 1, 1), np.float32)
    for radius, one, other in reversed(list(zip(_RADII, first, second, strict=True))):
        found = host_kernels().match_blocks(one, other, np.rint(2 * found[:2]).astype(np.int64), radius)
        found[:2] = _median(found[:2])
    planes = int(first[0][::BLOCK, ::BLOCK].any(axis=(0, 1)).sum())
    return Motion(found[:2, None], found[2:] / np.float32(128 * BLOCK**2 * max(planes, 1)))


def fetched(planes: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """For each point of (..., 1, rows, cols) planes, the value that lies `shifts` further on, or at the border."""
    rows, cols = planes.shape[-2:]
    down = np.rint(shifts[0] + np.arange(rows, dtype=np.float32)[:, None]).clip(0, rows - 1).astype(np.intp)
    across = np.rint(shifts[1] + np.arange(cols, dtype=np.float32)).clip(0, cols - 1).astype(np.intp)
    return planes.reshape(*planes.shape[:-3], -1).take(down * cols + across, axis=-1)


def _median(planes: np.ndarray) -> np.ndarray:
    """Of three along cols, then along rows."""
    for _ in range(2):
        padded = np.concatenate([planes[..., :1], planes, planes[..., -1:]], axis=-1)
        before, after = padded[..., :-2], padded[..., 2:]
        planes = np.clip(planes, np.minimum(before, after), np.maximum(before, after)).swapaxes(1, 2)
    return planes

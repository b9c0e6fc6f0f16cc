"""What one image, and where the counted classes lie in it, teach a splitter."""

from dataclasses import replace

import numpy as np

from ..backend.arrays import Array, to_host
from ..core.window import Window, triple
from ..image.normalisation import Patch
from ..image.resampling import cell_means
from .axial import Axial
from .inputs import PACKED, Tone
from .relief import WIDTH, relief_of
from .splitting import Cells, Splitter, shares

_LOOK = 96  # the side of the square, in the network's pixels, from which the width is judged
_LOOKS = 4
_AGREED = 0.7  # the Dice score at which a threshold counts as having found the same things as the classifier


def learned(inside: np.ndarray, read: Cells, deep: bool) -> Splitter:
    """The width starts as that of the regions. The network corrects it, and looks again if that changes the scale."""
    area, largest = int(np.count_nonzero(inside)), max(2, min(400, max(inside.shape[1:])))
    width = 5.1 * area / max(_sides(inside), 1)  # a disc's area is 0.196 of its width times its pixels' free sides
    width = min(width, 2 * WIDTH) if area > PACKED * inside.size else width
    tried: dict[tuple[int, int], tuple[Patch, np.ndarray, Tone]] = {}
    while True:
        splitter = Splitter(float(np.clip(width, 2, largest)), Tone(np.empty(0), 0))
        if (scale := (splitter.cell, splitter.zoom)) in tried:
            break
        patch, share = read(splitter.cell), shares(inside, splitter.cell)
        tried[scale] = patch, share, _tone(patch.tones, share, patch)
        if len(tried) <= _LOOKS and area:
            width = _judged_width(replace(splitter, tone=tried[scale][2]), patch.tones, share)
    patch, share, tone = tried[scale]
    splitter = replace(splitter, tone=tone)
    return _in_depth(splitter, patch, share) if deep else splitter


def _tone(tones: Array, share: np.ndarray, patch: Patch) -> Tone:
    return Tone.fit(to_host(tones), share, None if patch.valid is None else to_host(patch.valid))


def _sides(inside: np.ndarray, axes: tuple[int, ...] = (1, 2)) -> int:
    """How many faces across these axes part a true pixel from a false one."""
    return sum(int(np.count_nonzero(np.diff(inside, axis=axis))) for axis in axes)


def _judged_width(splitter: Splitter, tones: Array, share: np.ndarray) -> float:
    """The width of the objects in the square that holds most of them."""
    side = _LOOK // splitter.zoom
    coarse = np.pad(cell_means(share, (1, side // 2, side // 2)), ((0, 0), (0, 1), (0, 1)))
    sums = coarse[:, 1:, 1:] + coarse[:, :-1, 1:] + coarse[:, 1:, :-1] + coarse[:, :-1, :-1]
    best = np.multiply(np.unravel_index(sums.argmax(), sums.shape), (1, side // 2, side // 2))
    start = np.minimum(best, np.subtract(share.shape, (1, side, side)).clip(0))
    box = Window(triple(start), triple(np.add(start, (1, side, side)))).slices
    relief = relief_of(splitter.tone.planes(tones[(..., *box)], share[box], splitter.zoom))
    weights = relief.inside * relief.depth * np.exp2(-relief.widths)  # so that a few large ones do not decide
    if weights.sum() < 1:
        return splitter.width
    return WIDTH * splitter.cell / splitter.zoom * 2 ** float(np.average(relief.widths, weights=weights))


def _in_depth(splitter: Splitter, patch: Patch, share: np.ndarray) -> Splitter:
    """The splitter with what a volume adds: its blur across slices, and how far apart they seem."""
    tones, width, inside = to_host(patch.tones), splitter.width / splitter.cell, share > 0.5
    if axial := Axial.fit(tones, width, patch.spacing[0] if patch.image.has_depth else 1 / splitter.cell):
        bright = splitter.tone.mixed(replace(axial, gain=0).sharpened(tones, width)) > 0.5
        agreed = 2 * np.count_nonzero(bright & inside) >= _AGREED * (bright.sum() + inside.sum())
        tones, axial = (
            axial.sharpened(tones, width),
            replace(axial, thresholds=bool(agreed and inside.mean() < PACKED)),
        )
        splitter = replace(splitter, tone=_tone(tones, share, patch), axial=axial)
        inside = splitter.tone.mixed(tones) > 0.5 if axial.thresholds else inside
    if not (sides := _sides(inside)):
        return splitter
    return replace(splitter, apart=float(np.clip(2 * splitter.cell * _sides(inside, (0,)) / sides, 0.25, 100)))

"""SAM's part in selecting: which of its masks is meant, and its share in the answer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...priors.backbones.sam import Embedding
from .boxes import Box, Raster, box_around, size_of
from .correcting import Correction
from .cues import SIDE, SURE, guess_over, mask_over
from .passes import disobeyed
from .prompts import Prompts

_LARGER = 8  # a mask of this many times the area that our network found is more likely all that lies around the object
_FEW_CELLS = 16  # of SAM's 256 along a side: a smaller object needs our network's closer look
_OFF_CENTRE = 0.2
_RECENT = 3  # the clicks by which a mask is judged
_TRUSTED = 3  # corrections in a photo: a user who needs more has an object that SAM does not know
_SHARE = 0.25  # SAM's, where it is not trusted
_PREFERRED, _DISOBEYED = (
    0.1,
    0.3,
)  # how much better than the usual answer another must be, and the cost of a wrong click


class Proposals(NamedTuple):
    """SAM's (4, rows, cols) log-odds for some prompts, and the IoU that it expects of each."""

    odds: Raster
    scores: np.ndarray
    prompts: Prompts

    @classmethod
    def of(cls, embedding: Embedding, box: Box, prompts: Prompts, on_gpu: bool) -> "Proposals":
        """`box` is the part of the image that was embedded."""
        inside, outside = ((points - box[0]) / size_of(box) for points in (prompts.inside, prompts.outside_in(box)))
        corners = None if prompts.box is None else (prompts.box - box[0]) / size_of(box)
        masks, scores = embedding.masks(inside, outside, corners, on_gpu=on_gpu)
        return cls(Raster(masks, box), scores, prompts)

    @property
    def each(self) -> list[Raster]:
        return [Raster(plane.copy(), self.odds.box) for plane in self.odds.values]

    @property
    def _first_click(self) -> Correction:
        """As a correction of an empty mask."""
        return Correction.of(Raster(np.zeros((1, 1), bool), self.odds.box), self.prompts.inside[0], 1)

    def first(self, own: Raster, in_color: bool) -> Raster | None:
        """The mask for a box or a first click, or None if our `own` network's answer is better.

        In a photo SAM rates a part, such as a shirt, above the whole object, so a mask gains by covering our answer.
        In grey images, such as scans, that would choose the body in place of the organ. There, any mask wins that
        has the click much nearer its middle.
        """
        if self.prompts.box is not None:
            return self.each[0]
        odds = self.odds.values
        chosen, ours = odds > 0, guess_over(own, self.odds.box, odds.shape[1:]) > 0
        stability = (_areas(odds > 1) + 1) / (_areas(odds > -1) + 1)
        covered = _areas(chosen & ours) / (ours.sum() + 1)
        excess = np.log((_areas(chosen) + 1) / (_LARGER * ours.sum() + 1)).clip(0)
        rims = np.concatenate([chosen[:, 2], chosen[:, -3], chosen[..., 2], chosen[..., -3]], axis=1).mean(axis=1)
        centred = np.array([_centrality(mask, self._first_click) for mask in self.each])
        merits = self.scores + stability + 2 * in_color * covered + 0.5 * centred - excess - rims - 0.8 * (centred == 0)
        best = 1 + merits[1:].argmax()
        choices, centred = [*self.each, None], np.append(centred, _centrality(own, self._first_click))
        return choices[centred.argmax() if not in_color and centred.max() > centred[best] + _OFF_CENTRE else best]

    def corrected(self, own: Raster, corrections: Sequence[Correction], in_color: bool) -> Raster:
        """The answer to a later click, given our `own` network's.

        It is usually SAM's mask that is most like ours: alone in a photo, and otherwise with a small share. Another is
        taken if it explains much better why the user clicked where they did.
        """
        chosen, ours = self.odds.values > 0, guess_over(own, self.odds.box, self.odds.values.shape[1:])
        likest = self.each[(_areas(chosen & (ours > 0)) / (_areas(chosen | (ours > 0)) + 1)).argmax()]
        if self.is_coarse_for(own):
            return blended(own, likest, _SHARE)
        usual = likest if in_color and len(corrections) <= _TRUSTED else blended(own, likest, _SHARE)
        clicks = ([self._first_click, *corrections] if self.prompts.box is None else corrections)[-_RECENT:]
        choices = [usual, own, *self.each]
        merits = np.array([np.mean([_centrality(choice, click) for click in clicks]) for choice in choices])
        merits -= _DISOBEYED * np.array([disobeyed(choice, self.prompts) for choice in choices])
        merits[0] += _PREFERRED
        return choices[merits.argmax()]

    def is_coarse_for(self, odds: Raster) -> bool:
        """Whether an object has too few of SAM's cells to get its outline from them."""
        found = odds.values > 0
        return not found.any() or size_of(odds.box_of(found)).max() < _FEW_CELLS * self.odds.cell.max()


def blended(own: Raster, theirs: Raster, share: float) -> Raster:
    """Over the box of our `own` log-odds."""
    ours, other = (guess_over(one, own.box, (3 * SIDE, 3 * SIDE)).clip(-SURE, SURE) for one in (own, theirs))
    return Raster(ours + np.float32(share) * (other - ours), own.box)


def _centrality(odds: Raster, correction: Correction) -> float:
    """If `odds` were the object, how near a click is to the middle of the largest error that was on show: 0 to 1."""
    click, sign, _, shown = correction
    masks = Raster(odds.values > 0, odds.box), shown
    box = box_around(np.concatenate([click[None], *(one.box_of(one.values) for one in masks if one.values.any())]), 1)
    wanted = guess_over(odds, box, (SIDE, SIDE)) > 0
    errors = Raster(wanted ^ mask_over(shown, box, wanted.shape), box)
    depth, at = errors.depth(), errors.cells_at(click)
    return float(depth[at] / depth.max()) if errors.values[at] and wanted[at] == (sign > 0) else 0.0


def _areas(masks: np.ndarray) -> np.ndarray:
    return np.count_nonzero(masks, axis=(1, 2))

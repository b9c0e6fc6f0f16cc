"""The gain and offset that lay one image's histogram on another's, whatever share each class has in either.

The reference's histogram is cut into a dark, a middle and a bright part. A candidate is judged by how well the other
histogram then matches each part (the Bhattacharyya coefficient), with the parts free to grow and shrink. A change
of exposure costs little. A change of contrast that the brightness does not share costs more and is bounded, since
that is what would turn a blank field or a dim control into a positive one. Those keep the reference's noise, though:
where the noise is as faint as the contrast, it was the detector's gain that changed.
"""

from __future__ import annotations

from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np

RANKS = np.polynomial.Polynomial([0, 0, 3, -2])(np.linspace(0, 1, 129))
"""The ranks at which a histogram is kept, as quantiles. They are closest in the tails, where rare classes lie."""

_ANCHORS = (0.002, 0.006, 0.02, 0.05, 0.1, 0.17, 0.25, 0.35, 0.5, 0.65, 0.75, 0.83, 0.9, 0.95, 0.98, 0.994, 0.998)
_CONTRASTS, _STEPS = 2 ** np.linspace(-1.5, 2.5, 9), np.linspace(-1, 1, 5)
_BINS = 40
_BLUR = 0.01  # of the reference's range: finer differences do not count
_NOISE_IN_MEAN = 0.5  # the deviation of a mean of 3×3 pixels, for a noise of 1
_MOST_STRETCH = 2.8  # of contrast, beyond the exposure
# What these cost, in units of the coefficient: a stop of exposure (up to three), a squared stop of more contrast and
# of less, a pixel beyond the reference's range, and any change at all.
_EXPOSURE, _STRETCH, _SHRINK, _BEYOND, _CHANGE = 0.012, 0.03, 0.06, 0.3, 0.003


class _Rule(NamedTuple):
    all_parts: float
    """The share of the score that asks for every part to be found."""
    noise_cost: float
    """What each stop of noise costs, after the first."""
    by_noise: bool
    """Whether contrast may be stretched for as long as the noise stays below the reference's."""


RULES = (_Rule(0.2, 0.05, by_noise=False), _Rule(0.4, 0.1, by_noise=True))
"""A stored model names its rule by number, so that it goes on predicting as it did. New ones take the last."""


def is_flat(quantiles: np.ndarray) -> bool:
    """Whether all values are the same, but for rounding."""
    return bool(np.ptp(quantiles) <= 1e-6 * np.abs(quantiles).max() + 1e-200)


def quantiles(values: np.ndarray) -> np.ndarray:
    """The values at `RANKS`, strictly ascending, without the 0.1% at either end."""
    found = np.sort(values)[np.rint(RANKS * (len(values) - 1)).astype(int)]
    return found.clip(found[2], found[-3]) + (RANKS - 0.5) * (1e-9 * np.abs(found[[2, -3]]).max() + 1e-300)


class Histogram:
    """A reference's `quantiles`, with its `noise`, and the `step` between its stored values."""

    def __init__(self, quantiles: np.ndarray, noise: float, step: float, rule: int) -> None:
        self._span, self._rule = quantiles[-1] - quantiles[0], RULES[rule]
        self._noise, self._blur = noise + 0.1 * step + 1e-4 * self._span, _BLUR * self._span + 0.7 * step
        # Bins are half by rank and half by value, so that both narrow peaks and long tails have some.
        edges = np.interp(np.linspace(0, 2, _BINS), RANKS + (quantiles - quantiles[0]) / self._span, quantiles)
        edges[[0, -1]] += np.multiply((-3, 3), self._blur)
        self._edges, middles = edges, (edges[1:] + edges[:-1]) / 2
        counts = self._counts(quantiles, np.inf, np.ones(1), np.zeros(1))[0] + 1e-12
        masses, moments = (np.append(0, own.cumsum()) for own in (counts, counts * (middles - middles[0])))
        cuts = np.array([(0, *inner, len(counts)) for inner in combinations(range(1, len(counts)), 2)])
        best = cuts[(np.diff(moments[cuts]) ** 2 / np.diff(masses[cuts])).sum(axis=1).argmax()]  # Otsu's
        parts = np.array([(np.arange(len(counts)) >= a) & (np.arange(len(counts)) < b) for a, b in pairwise(best)])
        shares, sharpness = parts @ counts, parts * counts * np.square(counts / np.diff(edges) * self._span)
        self._roots, self._peaks = np.sqrt(parts * counts / shares[:, None]), sharpness @ middles / sharpness.sum(1)
        self._even = shares**0.2 / np.linalg.norm(shares**0.2)
        self.main = tuple(edges[best[shares.argmax() :][:2]])
        """The range of the largest part, which is mostly the background."""
        self._minor = self._peaks[[end for end in (0, 2) if end != shares.argmax()]]
        self._apart = np.abs(self._minor - self._peaks[shares.argmax()]) + self._blur
        self._level = max(self._peaks[shares.argmax()], 0) + 0.06 * self._span

    def contrast(self, offset: np.ndarray | float) -> np.ndarray:
        """How much a map with this offset stretches contrast, beyond what it does to the largest part's brightness."""
        return np.maximum(1 - offset / self._level, 0.2)

    def match(self, other: np.ndarray, noise: float) -> tuple[float, float]:
        """The gain and offset for an image with the quantiles `other`, and this much noise."""
        if self._is_all_foreground(other, noise):
            return 1.0, 0.0

        def best(gains: np.ndarray, offsets: np.ndarray) -> int:
            allowed, scores = self._stretch(noise, gains, offsets) <= _MOST_STRETCH, np.full(len(gains), -np.inf)
            scores[allowed] = self._scores(other, noise, gains[allowed], offsets[allowed])
            return int(scores.argmax())

        # To start with, each of some quantiles is laid on each peak, with each of some contrasts.
        anchors, peaks = (own.ravel() for own in np.meshgrid(np.interp(_ANCHORS, RANKS, other), self._peaks))
        found, usable = [(1.0, 0.0)], (anchors > 1e-6 * other[-1]) & (anchors > 0) & (peaks > 0)
        if self._rule.by_noise and self._has_same_noise(noise):  # only the black level may differ
            offsets = peaks - anchors
            for size in (0.03, 0.01):
                offsets = offsets[best(np.ones_like(offsets), offsets)] + size * self._span * _STEPS
            found.append((1.0, offsets[best(np.ones_like(offsets), offsets)]))
        anchors, peaks = anchors[usable], peaks[usable]
        for contrasts in (np.ones(1), _CONTRASTS) if usable.any() else ():
            gains, offsets = np.outer(peaks / anchors, contrasts).ravel(), np.outer(peaks, 1 - contrasts).ravel()
            pivot = peaks[(index := best(gains, offsets)) // len(contrasts)]
            for size in (1, 0.3, 0.1):
                gain, offset, steps = gains[index], offsets[index], size * _STEPS
                zooms, shifts = 2 ** (0.3 * steps), 0.05 * self._span * steps
                if len(contrasts) == 1:
                    gains = gain * np.append(zooms, 1 + shifts / max(self._level, 0.1 * self._span))
                    offsets = np.zeros_like(gains)
                else:
                    gains, offsets = np.repeat(gain * zooms, 5), np.add.outer(pivot + (offset - pivot) * zooms, shifts)
                index = best(gains, offsets := offsets.ravel())
            found.append((gains[index], offsets[index]))
        return found[best(*np.transpose(found))]

    def _is_all_foreground(self, other: np.ndarray, noise: float) -> bool:
        """Whether an image has, as it is, the one level of a minor part, and the reference's noise.

        By its histogram alone, it could be a blank field at another exposure.
        """
        low, middle, high = (np.interp((0.05, 0.5, 0.95), RANKS, other) - self._minor[:, None]).T / self._apart
        at_a_peak = (np.abs(middle) < 0.15) & (high - low < 0.3)
        return bool(at_a_peak.any() and self._has_same_noise(noise))

    def _has_same_noise(self, noise: float) -> bool:
        return bool(0.6 < self._noise_ratio(noise) < 1.5)

    def _noise_ratio(self, noise: Any) -> Any:
        """Some noise, over the reference's. Too little to measure counts as a little."""
        return (noise + self._blur / 10) / self._noise

    def _counts(self, quantiles: np.ndarray, noise: float, gains: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """(candidates, bins): the share of an image's pixels in each bin, after each gain and offset."""
        # A cleaner image is given the noise that it lacks, or its narrow peaks would fit nowhere.
        lacking = np.maximum(self._noise**2 - np.square(gains * noise), 0) * _NOISE_IN_MEAN**2
        edges = self._edges + np.sqrt(self._blur**2 + lacking)[:, None] * np.array([-1.1, 0, 1.1])[:, None, None]
        return np.diff(np.interp((edges - offsets[:, None]) / gains[:, None], quantiles, RANKS).mean(axis=0)).clip(0)

    def _stretch(self, noise: float, gains: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The `contrast` that counts. It is within bounds while the noise stays below the reference's."""
        contrasts = self.contrast(offsets)
        if not self._rule.by_noise:
            return contrasts
        stretch = np.minimum(contrasts, np.maximum(_MOST_STRETCH * self._noise_ratio(gains * noise), 1))
        # An offset alone raises no contrast.
        return np.where(gains == 1, stretch.clip(0.7, 1.5), stretch) if self._has_same_noise(noise) else stretch

    def _scores(self, other: np.ndarray, noise: float, gains: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        counts, stretch = self._counts(other, noise, gains, offsets), self._stretch(noise, gains, offsets)
        matches, all_parts = np.einsum("cb,pb->cp", np.sqrt(counts), self._roots), self._rule.all_parts
        scores = (1 - all_parts) * np.linalg.norm(matches, axis=1) + all_parts * matches @ self._even
        scores -= _EXPOSURE * np.minimum(np.abs(np.log2(gains / self.contrast(offsets))), 3)
        scores -= np.where(stretch > 1, _STRETCH, _SHRINK) * np.square(np.log2(stretch))
        scores -= self._rule.noise_cost * np.log2(np.maximum(gains * noise / self._noise / 2, 1))
        return scores - _BEYOND * (1 - counts.sum(axis=1)) - _CHANGE * ((gains != 1) | (offsets != 0))

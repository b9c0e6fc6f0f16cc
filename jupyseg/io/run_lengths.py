"""COCO's compressed run lengths, as text and back.

A number takes five bits a character, lowest first, and from the fourth on it is the change from the last but one.
pycocotools would do this too, but only decodes to a whole frame, which is too slow for each of many cells.
"""

from collections.abc import Sequence

import numpy as np

_FIRST = 48  # the character for 0
_MORE, _SIGN = 32, 16


def encoded(masks: Sequence[Sequence[int]]) -> list[str]:
    """The text for each mask's run lengths."""
    if not masks:
        return []
    lengths = np.array([len(counts) for counts in masks])
    counts, starts = np.concatenate(masks).astype(np.int64), np.cumsum(lengths) - lengths
    numbers = counts - np.roll(counts, 2) * (np.arange(len(counts)) - starts.repeat(lengths) > 2)
    sizes = (np.frexp(np.where(numbers < 0, ~numbers, numbers))[1] + 5) // 5  # its bits and a sign, five at a time
    ends = np.cumsum(sizes)
    codes = (numbers.repeat(sizes) >> 5 * (np.arange(ends[-1]) - (ends - sizes).repeat(sizes))) & 31 | _MORE
    codes[ends - 1] -= _MORE
    text, stops = (codes + _FIRST).astype(np.uint8).tobytes().decode(), ends[starts + lengths - 1].tolist()
    return [text[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]


def decoded(text: bytes) -> list[int]:
    """One mask's run lengths."""
    counts: list[int] = []
    number = shift = 0
    for code in text:
        code -= _FIRST
        number, shift = number | (code & 31) << shift, shift + 5
        if not code & _MORE:
            number -= (code & _SIGN) << shift - 4
            counts.append(number + (counts[-2] if len(counts) > 2 else 0))
            number = shift = 0
    return counts

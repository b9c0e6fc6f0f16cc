"""The plot of a solver's energy and its lower bound against the step."""

from collections.abc import Sequence
from math import ceil, floor, log10

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from ..solvers.energy import Energy

WIDTH, HEIGHT = 450, 300
DENSITY = 2
"""The picture's pixels to one of the page's, for sharp lines and text."""
CURVES = (("energy", "#d55e00"), ("lower bound", "#0072b2"))
"""The name and colour of each field of an `Energy`."""

_LEFT, _TOP, _RIGHT, _BOTTOM = 84, 30, WIDTH - 20, HEIGHT - 40
_INK, _GRID = "#333333", "#e4e4e4"


def round_ticks(highest: float) -> list[float]:
    """Evenly spaced round numbers, nine at most, from 0 to `highest` or above."""
    highest = highest or 1
    unit = 10 ** floor(log10(highest / 8))
    pitch = next(n * unit for n in (1, 2, 5, 10) if 8 * n * unit >= highest)
    return [n * pitch for n in range(ceil(highest / pitch) + 1)]


class EnergyPlot:
    """`pixels` is the picture. Its `ticks` span every value; steps are on a logarithmic scale."""

    def __init__(self, steps: Sequence[int], energies: Sequence[Energy]) -> None:
        self._last = steps[-1]
        self.ticks = round_ticks(np.max(energies))
        picture = PIL.Image.new("RGB", (DENSITY * WIDTH, DENSITY * HEIGHT), "white")
        self._pen, self._font = ImageDraw.Draw(picture), ImageFont.load_default(DENSITY * 12)
        for tick in self.ticks:
            _, y = self.place(0, tick)
            self._line([(_LEFT, y), (_RIGHT, y)], _GRID)
            self._text(f"{tick:,.10g}", _LEFT - 8, y, "rm")
        for step in (0, *(10**power for power in range(int(log10(self._last)) + 1))):
            x, _ = self.place(step, 0)
            self._line([(x, _TOP), (x, _BOTTOM)], _GRID)
            self._text(f"{step:,}", x, _BOTTOM + 13, "mm")
        self._line([(_LEFT, _TOP), (_LEFT, _BOTTOM), (_RIGHT, _BOTTOM)], _INK)
        self._text("step", (_LEFT + _RIGHT) / 2, _BOTTOM + 29, "mm")
        for number, ((name, color), values) in enumerate(zip(CURVES, np.transpose(energies), strict=True)):
            self._line(list(map(self.place, steps, values)), color, 2)
            x = _LEFT + 90 * number
            self._line([(x, 12), (x + 20, 12)], color, 2)
            self._text(name, x + 26, 12, "lm")
        self.pixels = np.asarray(picture)

    def place(self, step: int, value: float) -> tuple[float, float]:
        """The (x, y) of a point, in the page's pixels."""
        across = log10(1 + step) / log10(1 + self._last)
        up = value / self.ticks[-1]
        return _LEFT + (_RIGHT - _LEFT) * across, _BOTTOM - (_BOTTOM - _TOP) * up

    def _line(self, points: Sequence[tuple[float, float]], color: str, width: int = 1) -> None:
        self._pen.line([(DENSITY * x, DENSITY * y) for x, y in points], color, DENSITY * width, joint="curve")

    def _text(self, text: str, x: float, y: float, anchor: str) -> None:
        self._pen.text((DENSITY * x, DENSITY * y), text, _INK, self._font, anchor)

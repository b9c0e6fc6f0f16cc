"""Record the README's animation from the real widget, in JupyterLab.

python benchmarks/animation.py [docs/images/widget.gif]
"""

from __future__ import annotations

from argparse import ArgumentParser
from io import BytesIO
from itertools import pairwise
from pathlib import Path

import numpy as np
from driver import Notebook, Pixel, Widget, chromium, jupyter
from PIL import Image, ImageDraw

CELL = """import jupyseg
from skimage import data

jupyseg.annotate(data.coins()[82:232], classes=["background", "coin"], objects=["coin"], project=False)"""
STROKES = {1: [(0.52, 0.04), (0.5, 0.45), (0.52, 0.76)], 2: [(0.27, 0.085), (0.29, 0.15)]}
STEP_MS = 90


class Film:
    """A screenshot after each step, once the widget has answered it. So it does not show how long that takes."""

    def __init__(self, widget: Widget) -> None:
        self.widget, self.frames, self.durations = widget, list[Image.Image](), list[int]()
        self._pointer: Pixel | None = None

    def shoot(self, milliseconds: int = STEP_MS) -> None:
        box = self.widget.settle().root.bounding_box()
        assert box
        frame = Image.open(BytesIO(self.widget.page.screenshot(clip=box))).convert("RGB")
        if self._pointer:  # a screenshot has none
            tip = np.subtract(self._pointer, (box["x"], box["y"]))
            arrow = [tuple(tip + corner) for corner in ((0, 0), (0, 17), (5, 13), (12, 12))]
            ImageDraw.Draw(frame).polygon(arrow, "white", "black")
        self.frames.append(frame)
        self.durations.append(milliseconds)

    def move(self, point: Pixel) -> None:
        self._pointer = point
        self.widget.page.mouse.move(*point)

    def stroke(self, digit: int, places: list[Pixel]) -> None:
        points = self.widget.press(str(digit)).points(*places)
        self.move(points[0])
        self.shoot(400)
        self.widget.page.mouse.down()
        for start, end in pairwise(points):
            for x, y in np.linspace(start, end, 5)[1:].tolist():
                self.move((x, y))
                self.shoot()
        self.widget.page.mouse.up()

    def save(self, path: Path) -> None:
        """With one palette, so that each frame holds only what has changed."""
        every = Image.fromarray(np.concatenate([np.asarray(frame) for frame in self.frames[::-3]]))
        palette = every.quantize(255, Image.Quantize.MAXCOVERAGE)
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self.frames)
        first.save(path, save_all=True, append_images=rest, duration=self.durations, loop=0, optimize=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, nargs="?", default=Path(__file__).parents[1] / "docs/images/widget.gif")
    path = parser.parse_args().path
    with chromium() as browser, jupyter() as server:
        page = browser.new_page(viewport={"width": 1060, "height": 900})
        widget = Notebook(page, server, server.write([CELL])).run_all()
        film = Film(widget)
        film.shoot(700)
        for digit, places in STROKES.items():
            film.stroke(digit, places)
        film.move(widget.points((0.5, 0.3))[0])
        widget.root.locator(".jsg-measurements .jsg-histogram:not(.jsg-stale)").wait_for(timeout=20_000)
        film.shoot(1500)
        widget.button("Colours").click()
        film.move(widget.points((0.72, 0.9))[0])
        widget.root.get_by_role("tooltip").wait_for(timeout=20_000)
        film.shoot(2500)
        film.save(path)
    print(f"{path}: {len(film.frames)} frames, {path.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()

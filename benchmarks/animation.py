"""Record the README's animation and the manual's screenshots from the real widget, in JupyterLab.

python benchmarks/animation.py [FOLDER]
"""

from __future__ import annotations

from argparse import ArgumentParser
from io import BytesIO
from itertools import pairwise
from pathlib import Path

import numpy as np
from driver import Notebook, Pixel, Widget, chromium, jupyter
from PIL import Image, ImageDraw

COINS = 'classes=["background", "coin"], objects=["coin"]'
STROKES = {1: [(0.52, 0.04), (0.5, 0.45), (0.52, 0.76)], 2: [(0.27, 0.085), (0.29, 0.15)]}
COFFEE_STROKES = [
    (2, [(0.05, 0.1), (0.25, 0.05), (0.5, 0.05), (0.78, 0.1), (0.94, 0.22)]),
    (2, [(0.06, 0.75), (0.25, 0.87), (0.5, 0.91), (0.78, 0.82), (0.94, 0.69)]),
    (3, [(0.34, 0.37), (0.39, 0.43), (0.39, 0.53), (0.34, 0.59)]),
    (1, [(0.22, 0.335), (0.12, 0.39), (0.09, 0.49), (0.12, 0.59), (0.21, 0.645)]),
    (1, [(0.43, 0.22), (0.57, 0.18), (0.74, 0.22), (0.88, 0.34), (0.89, 0.5), (0.51, 0.74)]),
    (1, [(0.45, 0.36), (0.56, 0.42), (0.57, 0.5)]),
]
COIN_STROKES = [
    (1, [(0.53, 0.03), (0.53, 0.77)]),
    (1, [(0.02, 0.4), (0.02, 0.95)]),
    (2, [(0.16, 0.84), (0.16, 0.91)]),
    (2, [(0.88, 0.08), (0.88, 0.16)]),
]
STEP_MS = 90
MEASURED = ".jsg-measurements .jsg-histogram:not(.jsg-stale)"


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


def animation(widget: Widget, path: Path) -> None:
    film = Film(widget)
    widget.root.get_by_text("Paint a stroke on each class").wait_for()
    film.shoot(700)
    for digit, places in STROKES.items():
        film.stroke(digit, places)
    film.move(widget.points((0.5, 0.3))[0])
    widget.root.locator(MEASURED).wait_for()
    film.shoot(1500)
    widget.button("Colours").click()
    film.move(widget.points((0.72, 0.9))[0])
    widget.root.get_by_role("tooltip").wait_for()
    film.shoot(2500)
    film.save(path)


def screenshot(widget: Widget, path: Path) -> None:
    picture = Image.open(BytesIO(widget.root.screenshot())).convert("RGB")
    picture.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE).save(path, optimize=True)


def coffee(widget: Widget, path: Path) -> None:
    for digit, places in COFFEE_STROKES:
        widget.paint(digit, *places)
    screenshot(widget, path)


def coins(widget: Widget, path: Path) -> None:
    for digit, places in COIN_STROKES:
        widget.paint(digit, *places)
    widget.button("Colours").click()
    widget.page.mouse.move(*widget.points((0.65, 0.55))[0])
    widget.root.locator(MEASURED).wait_for()
    widget.root.get_by_role("tooltip").wait_for()
    screenshot(widget, path)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path(__file__).parents[1] / "docs/images")
    folder = parser.parse_args().folder
    pictures = {
        "widget.gif": (animation, f"data.coins()[82:232], {COINS}, project=False"),
        "widget.png": (coffee, 'data.coffee(), classes=["crockery", "table", "coffee"]'),
        "objects.png": (coins, f"data.coins(), {COINS}"),
    }
    with chromium() as browser, jupyter() as server:
        for name, (record, arguments) in pictures.items():
            page = browser.new_page(viewport={"width": 1060, "height": 1000})
            cell = f"import jupyseg\nfrom skimage import data\n\njupyseg.annotate({arguments})"
            notebook = Notebook(page, server, server.write([cell]))
            record(notebook.run_all(), folder / name)
            notebook.close()
            print(f"{name}: {(folder / name).stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()

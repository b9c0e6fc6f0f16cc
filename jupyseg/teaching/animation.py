"""A solver at work, step by step, with its energy."""

from collections.abc import Iterator, Sequence
from math import log10
from typing import Any, NamedTuple

import ipywidgets as widgets
import numpy as np

from ..backend.dispatch import kernels_for
from ..core.classes import LabelClass, numbered_classes
from ..core.extras import require
from ..core.registry import check_whole, chosen
from ..image.collection import ImageSource
from ..image.resampling import PIXEL
from ..io.readers.seeds import open_seeds
from ..solvers.energy import Energy, all_shares, energy
from ..solvers.pock import first_pairs
from ..solvers.potts import first_state
from . import intermediates
from .thumbnails import mixed

_FRAMES = 40
_HEIGHT, _WIDEST, _PLOT, _MARGIN = 300, 460, 380, 44
_INK, _PRIMAL, _DUAL = "#333333", "#d55e00", "#0072b2"


class Frame(NamedTuple):
    step: int
    energy: Energy
    picture: np.ndarray
    """Each class's colour, by its share of the pixel."""


def convergence(
    image: ImageSource, seeds: ImageSource, *, solver: str = "potts", steps: int = 300, **settings: Any
) -> "Convergence":
    """Animate a solver on the costs that `segment` would give it, starting from each pixel's cheapest class.

    It runs on the pixels alone, without the coarser levels that make it quick. A stack shows its most marked slice.

    Parameters
    ----------
    image, seeds : array or path
        As in `segment`.
    solver : {"potts", "bregman", "pock"}
    steps : int, default 300
    **settings
        As in `segment`.

    Returns
    -------
    Convergence
        A widget with the picture and the energy at each of about 40 steps.
    """
    opened = open_seeds(seeds)
    result, costs, weights, smoothness = intermediates.solver_input(image, opened, **settings)
    marked = result.solution.marked
    if len(marked) < 2 or not smoothness:
        raise ValueError("A solver has nothing to do unless two classes are marked and smoothness is above 0.")
    busiest = np.count_nonzero(np.reshape(opened, result.image.extent), axis=(1, 2)).argmax()
    classes = [entry for entry in result.classes if entry.value in marked]
    z = busiest * costs.shape[1] // result.image.extent[0]
    return Convergence(list(record(solver, costs, smoothness, weights, steps, classes, z)))


def triple_junction(*, solver: str = "pock", steps: int = 2000) -> "Convergence":
    """Animate figure 4.5 of Santner's thesis: three classes fill a disc in which only boundary length has a cost.

    Parameters
    ----------
    solver : {"potts", "bregman", "pock"}
    steps : int, default 2000

    Returns
    -------
    Convergence
    """
    rows, cols = np.mgrid[:120, :120] - 59.5
    sectors = (np.degrees(np.arctan2(cols, rows)) % 360 // 120).astype(int)
    costs = 3 * (sectors != np.arange(3)[:, None, None, None]) * (np.hypot(rows, cols) > 45)
    weights = np.ones((2, 1, 120, 120), np.float32)
    weights[0, ..., -1] = weights[1, :, -1] = 0
    return Convergence(list(record(solver, costs.astype(np.float32), 1, weights, steps, numbered_classes((1, 2, 3)))))


def record(
    solver: str,
    costs: np.ndarray,
    smoothness: float,
    weights: np.ndarray,
    steps: int,
    classes: Sequence[LabelClass],
    z: int = 0,
) -> Iterator[Frame]:
    """Run `solver` for `steps`, and yield frames of slice `z` at growing intervals, since most happens early."""
    check_whole("steps", steps, range(1, 100_001))
    kernels, terms, axes = kernels_for(costs), (costs, 1 / smoothness, weights), len(weights)
    advance = {
        "potts": lambda state, count: (kernels.potts_steps(*terms, *state, PIXEL, count),),
        "bregman": lambda state, count: (kernels.bregman_steps(*terms, *state, count),),
        "pock": lambda state, count: kernels.pock_steps(*terms, *state, count),
    }
    chosen("solver", solver, advance)
    state: tuple[np.ndarray, ...] = first_pairs(costs, axes) if solver == "pock" else (first_state(costs, axes),)
    values, done = np.array([entry.value for entry in classes]), 0
    stride = -(-max(costs.shape[2:]) // (2 * _WIDEST))
    for step in [0, *np.unique(np.geomspace(1, steps, _FRAMES).round().astype(int)).tolist()]:
        state, done = advance[solver](state, step - done) if step else state, step
        shares = all_shares(state[0][:, 0, z, ::stride, ::stride])
        yield Frame(step, energy(costs, smoothness, weights, *state), mixed(shares, values, classes))


class Convergence(widgets.VBox):
    """An ipycanvas `canvas` that shows one of `frames`, and the `scrubber` that chooses it."""

    def __init__(self, frames: list[Frame]) -> None:
        self._ipycanvas = require("ipycanvas", "teaching", "The solver's animation")
        self.frames = frames
        rows, cols, _ = frames[0].picture.shape
        self._zoom = min(_HEIGHT / rows, _WIDEST / cols)
        self._left = round(cols * self._zoom) + _MARGIN
        self._picture = self._ipycanvas.Canvas(width=cols, height=rows)
        size = {"width": self._left + _PLOT + 24, "height": _HEIGHT}
        self.canvas = self._ipycanvas.Canvas(**size, layout={"width": f"{size['width']}px", "max_width": "100%"})
        self.scrubber = widgets.IntSlider(max=len(frames) - 1, readout=False, layout={"width": "320px"})
        play, self._caption = widgets.Play(max=len(frames) - 1, interval=120), widgets.Label()
        widgets.jslink((play, "value"), (self.scrubber, "value"))
        super().__init__([self.canvas, widgets.HBox([play, self.scrubber, self._caption])])
        self.scrubber.observe(self._draw, "value")
        self.canvas.on_client_ready(self._draw)  # drawings are not replayed after a reload
        self._draw()

    def _draw(self, change: Any = None) -> None:
        canvas, (step, now, picture) = self.canvas, self.frames[self.scrubber.value]
        self._caption.value = f"step {step}: energy {now.primal:,.1f}, gap {max(now.gap, 0):,.1f}"
        with self._ipycanvas.hold_canvas():
            canvas.fill_style = "white"
            canvas.fill_rect(0, 0, canvas.width, canvas.height)
            self._picture.put_image_data(picture)
            canvas.draw_image(self._picture, 0, 0, picture.shape[1] * self._zoom, picture.shape[0] * self._zoom)
            self._plot()

    def _plot(self) -> None:
        """Energy from 0 to four times the last at most, against the logarithm of the step."""
        canvas, frames, left, bottom = self.canvas, self.frames, self._left, _HEIGHT - 34
        top = min(max(frame.energy.primal for frame in frames), 4 * frames[-1].energy.primal) or 1

        def across(step: int) -> float:
            return left + _PLOT * log10(1 + step) / log10(1 + frames[-1].step)

        canvas.stroke_style = canvas.fill_style = _INK
        canvas.font, canvas.line_width, canvas.text_align = "12px sans-serif", 1, "center"
        canvas.stroke_lines([(left, 10), (left, bottom), (left + _PLOT, bottom)])
        for step in (0, *(10**power for power in range(int(log10(frames[-1].step)) + 1))):
            canvas.fill_text(str(step), across(step), bottom + 15)
        canvas.fill_text("step", left + _PLOT / 2, bottom + 30)
        canvas.text_align = "right"
        canvas.fill_text("0", left - 5, bottom)
        canvas.line_width = 2
        canvas.save()
        canvas.begin_path()
        canvas.rect(0, 0, canvas.width, bottom + 5)
        canvas.clip()
        for index, (name, color) in enumerate([("energy (primal)", _PRIMAL), ("lower bound (dual)", _DUAL)]):
            points = [(across(f.step), bottom - (bottom - 10) * f.energy[index] / top) for f in frames]
            canvas.stroke_style = canvas.fill_style = color
            canvas.stroke_lines(points)
            canvas.fill_circle(*points[self.scrubber.value], 5)
            canvas.fill_text(name, left + _PLOT, bottom - 26 + 16 * index)
        canvas.restore()

"""A solver at work, step by step, with its energy."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import ipywidgets as widgets
import numpy as np

from ..backend.dispatch import kernels_for
from ..core.classes import numbered_classes
from ..core.extras import require
from ..core.registry import check_whole, chosen
from ..image.collection import ImageSource
from ..image.resampling import PIXEL
from ..settings import Settings
from ..solvers import NAMED
from ..solvers.energy import Energy, all_shares, energy
from ..solvers.pock import first_pairs
from ..solvers.potts import first_state
from ..widget.saved_picture import SavedPicture
from . import energy_plot
from .energy_plot import EnergyPlot
from .figures import legend
from .intermediates import SolverInput, solver_input
from .montage import montage
from .thumbnails import mixed, png, size_within

_FRAMES = 40
_WIDEST = 450  # pixels of the picture on screen, so that it and the plot fit a laptop's notebook
# Made from saved widget state, the canvas is blank, so it gives way to the saved picture.
_WITHOUT_KERNEL = """<style>
.{id}-live.jupyter-widgets-disconnected {{ display: none }}
body:has(.{id}-live.jupyter-widgets-disconnected) .{id} {{ display: block !important }}
body:has(.{id}-live.jupyter-widgets-disconnected) .jp-OutputArea-child:has(.{id}) {{ display: flex !important }}
</style>"""


class Frame(NamedTuple):
    step: int
    energy: Energy
    picture: np.ndarray
    """Each class's colour, by its share of the pixel."""


def convergence(image: ImageSource, seeds: ImageSource, *, steps: int = 300, **settings: Any) -> "Convergence":
    """Animate a solver on the costs that `segment` would give it, starting from each pixel's cheapest class.

    It runs on the pixels alone, without the coarser levels that make it quick. A stack shows its most marked slice,
    and a large image is reduced.

    Parameters
    ----------
    image, seeds : array or path
        As in `segment`.
    steps : int, default 300
    **settings
        As in `segment`, so `**w.settings` will do. The `solver` is "potts", "bregman" or "pock"; by default the
        method's own.

    Returns
    -------
    Convergence
        A widget with the picture and the energy at each of about 40 steps.
    """
    solver = Settings.of(**settings).stages().solver
    name = next((name for name, known in NAMED.items() if isinstance(solver, type(known))), None)
    if name is None:
        raise ValueError(f"Only the steps of {', '.join(NAMED)} can be shown, not those of {type(solver).__name__}.")
    problem = solver_input(image, seeds, **settings)
    if len(problem.classes) < 2 or not problem.boundary_price:
        raise ValueError("A solver has nothing to do unless two classes are marked and smoothness is above 0.")
    return Convergence(problem, name, steps)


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
    odds = np.exp(-costs)
    classes = numbered_classes((1, 2, 3))
    return Convergence(SolverInput(costs.astype(np.float32), weights, 1, classes, odds / odds.sum(0)), solver, steps)


def _iterate(problem: SolverInput, solver: str, steps: int) -> Iterator[tuple[int, Energy, np.ndarray]]:
    """Run `solver`, and yield the step, energy and shares at growing intervals, since most happens early."""
    check_whole("steps", steps, range(1, 100_001))
    costs, weights, price = problem.costs, problem.weights, problem.boundary_price
    kernels, terms, axes = kernels_for(costs), (costs, 1 / price, weights), len(weights)
    advance = {
        "potts": lambda state, count: (kernels.potts_steps(*terms, *state, PIXEL, count),),
        "bregman": lambda state, count: (kernels.bregman_steps(*terms, *state, count),),
        "pock": lambda state, count: kernels.pock_steps(*terms, *state, count),
    }
    chosen("solver", solver, advance)
    state: tuple[np.ndarray, ...] = first_pairs(costs, axes) if solver == "pock" else (first_state(costs, axes),)
    done, bound = 0, -np.inf
    for step in [0, *np.unique(np.geomspace(1, steps, _FRAMES).round().astype(int)).tolist()]:
        state, done = advance[solver](state, step - done) if step else state, step
        now = energy(costs, price, weights, *state)
        bound = max(bound, now.dual)  # a bound once proved holds, and the first steps' own lie far below 0
        yield step, Energy(now.primal, bound), all_shares(state[0][:, 0])


class Convergence(widgets.VBox):
    """An ipycanvas `canvas` that shows one of `frames`, and the `scrubber` that chooses it.

    Attributes
    ----------
    shares, probabilities : (classes, [slices,] rows, cols) float32
        Each marked class's share of each pixel at the last step, and its probability before the first.
    edge_weights : (axes, [slices,] rows, cols) float32
        The weight of a boundary after each pixel: along cols, along rows and, in a stack, along slices.
    boundary_price : float
        What multiplies the weighted length of the boundaries: the method's own factor times `smoothness`.
    """

    def __init__(self, problem: SolverInput, solver: str, steps: int) -> None:
        self._ipycanvas = require("ipycanvas", "lab", "The solver's animation")
        self._classes, (slices, rows, cols) = problem.classes, problem.costs.shape[1:]
        values, stride = np.array([entry.value for entry in self._classes]), -(-max(rows, cols) // (2 * _WIDEST))
        self.frames: list[Frame] = []
        for step, now, shares in _iterate(problem, solver, steps):
            self.frames.append(Frame(step, now, mixed(shares[:, problem.z, ::stride, ::stride], values, self._classes)))
        self.shares, self.probabilities, self.edge_weights = (
            planes if slices > 1 else planes[:, 0] for planes in (shares, problem.probabilities, problem.weights)
        )
        self.boundary_price = problem.boundary_price

        self._plot = EnergyPlot([frame.step for frame in self.frames], [frame.energy for frame in self.frames])
        self._plot_image = widgets.Image(value=png(self._plot.pixels), format="png")
        self._size = size_within(self.frames[0].picture, _WIDEST, energy_plot.HEIGHT)
        self._picture = self._ipycanvas.Canvas(width=-(-cols // stride), height=-(-rows // stride))
        width = self._size[0] + energy_plot.WIDTH
        self.canvas = self._ipycanvas.Canvas(
            width=energy_plot.DENSITY * width,
            height=energy_plot.DENSITY * energy_plot.HEIGHT,
            layout={"width": f"{width}px", "max_width": "100%"},
        )
        last = len(self.frames) - 1
        self.scrubber = widgets.IntSlider(max=last, readout=False, layout={"width": "280px"})
        play, self._caption = widgets.Play(max=last, interval=120), widgets.Label()
        widgets.jslink((play, "value"), (self.scrubber, "value"))
        controls = widgets.HBox([play, self.scrubber, self._caption], layout={"flex_flow": "row wrap"})
        super().__init__([heading := widgets.HTML(), self.canvas, controls])
        self._saved = SavedPicture(self)
        heading.value = _WITHOUT_KERNEL.format(id=self._saved.id) + legend(self._classes)
        self.scrubber.observe(self._draw, "value")
        self.canvas.on_client_ready(self._draw)  # drawings are not replayed after a reload
        self._draw()

    def _ipython_display_(self, **keywords: Any) -> None:
        """The animation, and the picture that stands in for it once the notebook is saved."""
        first, last, saved = self.frames[0], self.frames[-1], self._saved
        ends = {f"step {frame.step}: energy {frame.energy.primal:,.1f}": frame.picture for frame in (first, last)}
        names = [(entry.name, entry.color) for entry in self._classes]
        saved.update(montage([ends, {"": self._plot.pixels}]), names, f"The solver at {_described(last)}")
        saved.display(self)

    def _draw(self, change: Any = None) -> None:
        canvas, frame, left = self.canvas, self.frames[self.scrubber.value], self._size[0]
        self._caption.value = _described(frame)
        with self._ipycanvas.hold_canvas():
            canvas.set_transform(energy_plot.DENSITY, 0, 0, energy_plot.DENSITY, 0, 0)
            self._picture.put_image_data(frame.picture)
            canvas.draw_image(self._picture, 0, 0, *self._size)
            canvas.draw_image(self._plot_image, left, 0, energy_plot.WIDTH, energy_plot.HEIGHT)
            for value, (_, color) in zip(frame.energy, energy_plot.CURVES, strict=True):
                x, y = self._plot.place(frame.step, value)
                canvas.fill_style = color
                canvas.fill_circle(left + x, y, 5)


def _described(frame: Frame) -> str:
    now = frame.energy
    return f"step {frame.step}: energy {now.primal:,.1f}, lower bound {now.dual:,.1f}, gap {max(now.gap, 0):,.1f}"

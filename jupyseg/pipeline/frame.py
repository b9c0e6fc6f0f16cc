"""From the solution of a view to that of its whole image."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import prod

import numpy as np

from ..backend.arrays import to_host
from ..backend.pool import parallel_map
from ..core.cache import cached_property
from ..core.marks import Marks
from ..core.memory import require_room
from ..core.window import Window, cells, triple
from ..image import Image
from ..image.resampling import cells_around, enlarge
from ..image.view import View, may_lack_data
from ..solvers.energy import strongest
from .solution import Solution, TiledSolution, planes_by_class

_BLOCK = (1, 512, 2048)  # points that are enlarged at a time


def framed(solution: Solution, image: Image, view: View, marks: Marks, outside: int = 0) -> Solution:
    """`solution` at the image's size. The class `outside` gets the pixels with data that `view` does not cover."""
    return solution if view == View.whole(image.extent) else FramedSolution(solution, image, view, marks, outside)


def has_overview(solution: Solution) -> bool:
    """Whether reads that are not exact are answered from a smaller copy of a tiled image."""
    return isinstance(inner := innermost(solution), TiledSolution) and inner.overview is not None


def innermost(solution: Solution) -> Solution:
    """The solution that does the work, under any that frame, renumber or correct it."""
    return innermost(vars(solution)["inner"]) if "inner" in vars(solution) else solution


class FramedSolution:
    """A reduced view is enlarged with smooth outlines. Marks and missing data stay exact to the pixel."""

    def __init__(self, inner: Solution, image: Image, view: View, marks: Marks, outside: int) -> None:
        self.inner, self.image, self.view, self.nearness = inner, image, view, inner.nearness
        self.marked = np.union1d(inner.marked, marks.values)  # a reduction can lose all the marks of a class
        self._marks, self._outside = marks, outside

    @cached_property
    def labels(self) -> np.ndarray:
        require_room(prod(self.image.extent), f"The labels of {self.image!r}")
        return self.labels_in(Window.whole(self.image.extent), 1, True)

    @property
    def probabilities(self) -> np.ndarray:
        return self.probabilities_in(Window.whole(self.image.extent), 1, True)

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        def likeliest(small: np.ndarray, enlarged: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
            values = np.flatnonzero(np.bincount(small.ravel())[1:]).astype(np.uint8) + 1
            if len(values) < 2:
                return values.sum(dtype=np.uint8)
            return strongest(enlarged((small == values[:, None, None, None]).astype(np.float32)), values)

        out = np.full(cells(window.shape, (1, step, step)), self._outside, np.uint8)
        self._fill(out, window, step, partial(self.inner.labels_in, exact=exact), likeliest)
        return self._exact(out, window, step, lambda values: values)

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        require_room(4 * len(self.marked) * window.size // step**2, f"The probabilities of {self.image!r}")

        def read(part: Window, step: int) -> np.ndarray:
            return planes_by_class(
                self.inner.probabilities_in(part, step, exact), self.inner.marked, self.marked.tolist()
            )

        def normalised(small: np.ndarray, enlarged: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
            planes = enlarged(small)
            return planes / np.maximum(planes.sum(axis=0), 1e-20)  # a neighbour without data adds nothing

        out = np.empty((len(self.marked), *cells(window.shape, (1, step, step))), np.float32)
        out[...] = (self.marked == self._outside)[:, None, None, None]
        self._fill(out, window, step, read, normalised)
        return self._exact(out, window, step, lambda values: self.marked[:, None] == values)

    def _fill(self, out: np.ndarray, window: Window, step: int, read: Callable, combine: Callable) -> None:
        """Write what the view covers of a window. `combine(small, enlarged)` enlarges what `read` gave."""
        view, stride = self.view, (1, step, step)
        covered = view.window.overlap(window).within(window)
        points = Window(cells(covered.start, stride), cells(covered.stop, stride))
        if not (covered.size and points.size):
            return

        def pixels(part: Window) -> Window:
            """From the first of these points to the last, counted from the view's corner."""
            first, last = (
                np.add(window.start, np.multiply(at, stride)) for at in (part.start, np.subtract(part.stop, 1))
            )
            return Window(triple(first), triple(last + 1)).within(view.window)

        if not view.reduced:
            out[(..., *points.slices)] = read(pixels(points), step)
            return
        near = cells_around(pixels(points), view.factor, view.extent)
        small = read(near, 1)

        def place(block: Window) -> None:
            block = block.overlap(points)
            own = cells_around(pixels(block), view.factor, view.extent)
            enlarged = partial(enlarge, cell=view.factor, window=pixels(block), step=step, corner=own.start)
            out[(..., *block.slices)] = combine(small[(..., *own.within(near).slices)], enlarged)

        parallel_map(place, points.tiles(_BLOCK, out.shape[-3:]))

    def _exact(self, out: np.ndarray, window: Window, step: int, of_marks: Callable) -> np.ndarray:
        """`out` with what `of_marks` gives at the marks, and 0 where there is no data."""
        if self.view.reduced:
            marks = self._marks.within(window)
            z, y, x = marks.coordinates()
            on = np.flatnonzero((y % step == 0) & (x % step == 0))
            out[..., z[on], y[on] // step, x[on] // step] = of_marks(marks.values[on])
        if (self.view.reduced or self._outside) and may_lack_data(self.image):
            whole = Window.whole(out.shape[-3:])
            for block in whole.tiles(_BLOCK, whole.stop):
                source = View(window, (1, step, step)).covered(block)
                if (valid := self.image.read(source, step)[1]) is not None:
                    out[(..., *block.slices)] *= to_host(valid)
        return out

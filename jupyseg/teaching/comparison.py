"""Several methods on the same strokes."""

from collections.abc import Mapping, Sequence
from functools import cache
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from ..core.classes import LabelClass, as_classes, numbered_classes
from ..core.marks import Marks
from ..core.registry import chosen
from ..evaluation import dice
from ..evaluation.classics import CLASSICS, classic
from ..image import Image
from ..io.readers.images import open_image
from ..io.readers.seeds import check_seeds, open_seeds
from ..pipeline.inputs import masked
from ..pipeline.stages import METHODS
from ..segmenter import Segmenter
from ..settings import Settings
from .figures import figure, sheet
from .reduced import ReducedCopy, as_seeds, scale_within, working_scale
from .thumbnails import labelled, view_of, with_strokes

_WALKED = 40_000  # voxels: in three dimensions, the time to factorise the walker's matrix grows with their square


class Entry(NamedTuple):
    labels: np.ndarray
    preparing: float
    """Seconds before the first stroke. The classics do all their work on each stroke."""
    stroke: float
    dice: float | None


class Comparison(dict[str, Entry]):
    """Each method's `Entry`, by name. A notebook shows them side by side, under any `notes`."""

    def __init__(self, image: Image, marks: Marks, classes: Sequence[LabelClass]) -> None:
        self._image, self._marks, self._classes = image, marks, classes
        self.notes: list[str] = []

    def __repr__(self) -> str:
        return "\n".join([*(f"{name}: {_summary(entry)}" for name, entry in self.items()), *self.notes])

    def _repr_html_(self) -> str:
        image, z = self._image, self._marks.busiest_slice() if len(self._marks) else 0
        window, step = view_of(image, z)
        seeds = as_seeds(self._marks.within(window).on_grid((1, step, step)))[0]
        place = f"on slice {z}" if image.is_stack else ""
        figures = [figure(with_strokes(image, z, seeds, self._classes), "strokes", place)]
        for name, entry in self.items():
            labels = entry.labels.reshape(image.extent)[z, ::step, ::step]
            figures.append(figure(labelled(image, z, labels, self._classes), str(name), _summary(entry)))
        return sheet(figures, self._classes, self.notes)


def compare(
    image: Any,
    seeds: Any,
    methods: Sequence[str] | Mapping[str, Mapping[str, Any]] | None = None,
    *,
    truth: Any = None,
    **settings: Any,
) -> Comparison:
    """Segment one image with several methods, and time and score each.

    Above 1.2 megapixels, all work on a reduced copy. Labels come back at full size.

    Parameters
    ----------
    image, seeds : array or path
        As in `segment`.
    methods : list of str, or dict, optional
        By default jupyseg's own, both papers', and the classics that those compare with; the graph cut only if
        PyMaxflow is installed. A dict gives a name to each set of `segment`'s settings.
    truth : array or path, optional
        Labels in the seeds' values, against which each method gets a Dice score.
    **settings
        Settings of `segment` for all the methods.

    Returns
    -------
    Comparison
        A dict of each method's labels, times and score, which a notebook shows side by side.
    """
    common, seeds = Settings.of(**settings), open_seeds(seeds)
    image = open_image(image, seeds_shape=np.shape(seeds), **common.reading())
    seeds = check_seeds(seeds, image.pixel_shape)
    truth = None if truth is None else check_seeds(open_seeds(truth), image.pixel_shape)
    if isinstance(methods, Mapping):
        plans: dict[str, Any] = dict(methods)
    else:
        known = {name: {"method": name} for name in METHODS} | dict.fromkeys(CLASSICS)
        names = known if methods is None else [methods] if isinstance(methods, str) else methods
        plans = {name: chosen("A method", name, known) for name in names}
    classes = (
        as_classes(common.classes) if common.classes else numbered_classes(np.unique(seeds[seeds > 0]).tolist() or [1])
    )
    marks, scale = Marks.of(seeds), working_scale(image.extent, common.scale)
    comparison = Comparison(image, marks, classes)
    for name in [name for name, plan in plans.items() if plan is None]:
        try:
            classic(name, np.eye(4), np.diag([1, 0, 0, 2]), color="gray")  # imports are no part of the time
        except ImportError as error:
            if methods is not None:
                raise
            del plans[name]
            comparison.notes.append(f"One method is left out. {error}")
    if scale < common.scale:
        comparison.notes.append(f"The image is large, so the methods ran on a copy at 1/{1 / scale:.0f} of its size.")
    inside = masked(image, common.mask)
    copy_at = cache(lambda scale: ReducedCopy(inside, marks, scale))
    for name, plan in plans.items():
        if plan is not None:
            entry = _run_own(image, seeds, settings | dict(plan))
        elif name == "random walker" and image.extent[0] > 1 and (less := scale_within(image.extent, _WALKED)) < scale:
            comparison.notes.append(f"The random walker is slow on stacks, and ran at 1/{1 / less:.0f} of the size.")
            entry = _run_classic(name, copy_at(less))
        else:
            entry = _run_classic(name, copy_at(scale))
        comparison[name] = entry if truth is None else entry._replace(dice=dice(entry.labels, truth))
    return comparison


def _run_classic(name: str, copy: ReducedCopy) -> Entry:
    start = perf_counter()
    labels = classic(name, copy.image, copy.seeds)
    stroke = perf_counter() - start
    return Entry(copy.enlarged(labels), 0.0, stroke, None)


def _run_own(image: Image, seeds: np.ndarray, settings: dict[str, Any]) -> Entry:
    scale = working_scale(image.extent, Settings.of(**settings).scale)
    for _ in range(2):  # compiling is no part of the time
        start = perf_counter()
        segmenter = Segmenter(image, **settings | {"scale": scale})
        ready = perf_counter()
        result = segmenter.segment(seeds)  # solved, since it is not tiled; only enlarging is left
        stroke = perf_counter() - ready
    return Entry(result.labels, ready - start, stroke, None)


def _summary(entry: Entry) -> str:
    preparing = f", after {1000 * entry.preparing:,.0f} ms to prepare" if entry.preparing else ""
    score = "" if entry.dice is None else f"; Dice {entry.dice:.3f}"
    return f"{1000 * entry.stroke:,.0f} ms a stroke{preparing}{score}"

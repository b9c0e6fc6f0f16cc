"""Several methods on the same strokes."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from ..core.classes import LabelClass, as_classes, numbered_classes
from ..core.registry import chosen
from ..evaluation import dice
from ..evaluation.classics import CLASSICS, classic
from ..image import Image
from ..io.readers.images import open_image
from ..io.readers.seeds import check_seeds, open_seeds
from ..io.rendering import as_rgba, palette
from ..pipeline.stages import METHODS
from ..segmenter import Segmenter
from ..settings import Settings
from .thumbnails import labelled, png, view_of


class Entry(NamedTuple):
    labels: np.ndarray
    preparing: float
    """Seconds before the first stroke. The classics do all their work on each stroke."""
    stroke: float
    dice: float | None


class Comparison(dict[str, Entry]):
    """Each method's `Entry`, by name. A notebook shows them side by side."""

    def __init__(self, image: Image, seeds: np.ndarray, classes: Sequence[LabelClass]) -> None:
        self._image, self._seeds, self._classes = image, seeds.reshape(image.extent).copy(), classes

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {_summary(entry)}" for name, entry in self.items())

    def _repr_html_(self) -> str:
        z = int(np.count_nonzero(self._seeds, axis=(1, 2)).argmax())
        window, step = view_of(self._image, z)
        strokes, (rows, cols) = as_rgba(self._image, window, step)[0, ..., :3], np.nonzero(self._seeds[z])
        strokes[rows // step, cols // step] = palette(self._classes)[self._seeds[z, rows, cols]]
        figures = [_figure(strokes, "strokes", "")]
        for name, entry in self.items():
            labels = entry.labels.reshape(self._image.extent)[z, ::step, ::step]
            figures.append(_figure(labelled(self._image, z, labels, self._classes), name, _summary(entry)))
        grid = "display:grid;gap:10px;grid-template-columns:repeat(auto-fill,minmax(220px,1fr))"
        return f'<div style="{grid}">{"".join(figures)}</div>'


def compare(
    image: Any,
    seeds: Any,
    methods: Sequence[str] | Mapping[str, Mapping[str, Any]] | None = None,
    *,
    truth: Any = None,
    **settings: Any,
) -> Comparison:
    """Segment one image with several methods, and time and score each.

    Parameters
    ----------
    image, seeds : array or path
        As in `segment`.
    methods : list of str, or dict, optional
        By default jupyseg's own, both papers', and the classics that those compare with. A dict gives a name to each
        set of `segment`'s settings.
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
    comparison = Comparison(image, seeds, classes)
    for name, plan in plans.items():
        if plan is None:
            classic(name, np.eye(4), np.diag([1, 0, 0, 2]), color="gray")  # imports are no part of the time
            start = ready = perf_counter()
            labels = classic(name, image, seeds)
        else:
            for _ in range(2):  # nor is compiling
                start = perf_counter()
                segmenter = Segmenter(image, **settings | dict(plan))
                ready = perf_counter()
                labels = segmenter.segment(seeds).labels
        stroke = perf_counter() - ready
        comparison[name] = Entry(labels, ready - start, stroke, None if truth is None else dice(labels, truth))
    return comparison


def _summary(entry: Entry) -> str:
    preparing = f", after {1000 * entry.preparing:,.0f} ms to prepare" if entry.preparing else ""
    score = "" if entry.dice is None else f"; Dice {entry.dice:.3f}"
    return f"{1000 * entry.stroke:,.0f} ms a stroke{preparing}{score}"


def _figure(pixels: np.ndarray, name: str, summary: str) -> str:
    title, source = escape(str(name)), b64encode(png(pixels)).decode()
    picture = f'<img alt="{title}" style="width:100%" src="data:image/png;base64,{source}">'
    return f'<div>{picture}<div class="tex2jax_ignore"><b>{title}</b><br>{summary}</div></div>'

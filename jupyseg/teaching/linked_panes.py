"""The thesis's four panes (Santner, figure 6.1): strokes, a feature, the classes' probabilities, the segmentation."""

from __future__ import annotations

from typing import Any

import ipywidgets as widgets
import numpy as np

from ..core.marks import NoMarksError
from ..evaluation import random_seeds
from ..project.state import SEEDS
from ..result import Result
from ..segmenter import Segmenter
from ..widget import Annotator, annotate
from ..widget.saved_picture import SavedPicture
from . import intermediates
from .figures import legend
from .montage import montage
from .thumbnails import labelled, mixed, png, shaded, view_of, with_strokes

EDGES, ALL = "edge weights", 0
_EVIDENCE, _PRIOR = "probabilities", "prior"
_TITLES = {"feature": "Feature", "evidence": "Probabilities", "labels": "Segmentation"}
# The settings that the features and edges depend on.
_PREPARING = ("method", "features", "backbone", "scale")
# The annotator stands beside the three other panes. Heights follow the window's, so that all four are in view at once.
_STYLE = """<style>
.jupyseg-panes { flex-flow: row wrap; gap: 8px; align-items: flex-start; }
.jupyseg-panes > * { flex: 1 1 400px; min-width: 0; margin: 0; }
.jupyseg-panes .jupyseg:not(:fullscreen) .jsg-stage { max-height: clamp(240px, 100vh - 430px, 620px); }
.jupyseg-panes:has([data-offline]) > :last-child { display: none; } /* the saved picture shows instead */
.jupyseg-pane { gap: 8px; margin-bottom: 6px; overflow: visible; }
.jupyseg-pane > img {
  flex: 1 1 0; width: 0; height: auto; max-height: max(120px, (100vh - 170px) / 3); margin: 0;
  align-self: flex-start; object-fit: contain; object-position: right top;
}
.jupyseg-pane > div { flex: 0 0 150px; overflow: visible; }
.jupyseg-pane > div > * { width: 100%; margin: 0 0 4px; }
.jupyseg-pane .widget-label { position: absolute; clip-path: inset(50%); } /* for screen readers */
.jupyseg-pane .widget-html-content { line-height: 1.35; }
</style>"""


def panes(image: Any, seeds: Any = None, **keywords: Any) -> Panes:
    """Show the annotation widget beside a feature, the class probabilities and the labels, all following the strokes.

    Parameters
    ----------
    image, seeds, **keywords
        As in `annotate`.

    Returns
    -------
    Panes
        A widget whose `annotator` is what `annotate` would return.
    """
    return Panes(annotate(image, seeds, **keywords))


class Panes(widgets.VBox):
    """`annotator` takes the strokes. `feature`, `evidence`, `shown_class` and `slice` are the controls."""

    def __init__(self, annotator: Annotator[Any, Any]) -> None:
        self.annotator = annotator
        self.feature = widgets.Dropdown(description="Feature")
        self.evidence = widgets.Dropdown(
            options=[("all evidence", _EVIDENCE), ("prior alone", _PRIOR)], description="Evidence"
        )
        self.shown_class = widgets.Dropdown(description="Class")
        self.slice = widgets.IntSlider(max=0, description="Slice", layout={"width": "auto"})
        self.pictures = {name: widgets.Image(format="png") for name in _TITLES}
        self._keys = {name: widgets.HTML() for name in _TITLES}
        self._refine = widgets.Button(
            description="Add random seeds", tooltip="Mark random pixels as they are labelled now"
        )
        self._results: Any = None
        self._source: tuple[Any, ...] = ()
        self._planes: dict[str, np.ndarray] = {}
        self._pixels: dict[str, np.ndarray] = {}
        self._saved_subject: tuple[Any, ...] = ()
        self._followed: int | None = None

        controls = {"feature": [self.feature], "evidence": [self.evidence, self.shown_class], "labels": [self._refine]}
        rows = []
        for name, title in _TITLES.items():
            beside = widgets.VBox([widgets.HTML(f"<b>{title}</b>"), *controls[name], self._keys[name]])
            rows.append(widgets.HBox([self.pictures[name], beside]).add_class("jupyseg-pane"))
        columns = [annotator, widgets.VBox([*rows, self.slice])]
        style = widgets.HTML(_STYLE, layout={"display": "none"})
        super().__init__([style, widgets.HBox(columns).add_class("jupyseg-panes")])

        self._saved = SavedPicture(self)
        self._open_on_marks()
        self._follow()
        self.feature.observe(self._draw_feature, "value")
        self.slice.observe(self._draw_feature, "value")
        for control in self.evidence, self.shown_class, self.slice:
            control.observe(self._draw_result, "value")
        self._refine.on_click(self._add_random_seeds)
        annotator.observe(self._follow, ["seeds", "settings", "index"])
        annotator.on_result(self._show, live=True)
        annotator.on_msg(self._follow_slice)
        for control in self.feature, self.evidence, self.shown_class, self.slice:
            control.observe(self._save, "value")
        annotator.observe(self._save, ["result", "seeds", "settings", "index"])

    def _ipython_display_(self, **keywords: Any) -> None:
        """The panes, and the picture that stands in for them once the notebook is saved."""
        _, metadata = self.annotator._repr_mimebundle_() or (None, None)
        self._saved.display(self, metadata)  # Colab needs anywidget's
        self._save()

    def close(self) -> None:
        self._results, self._planes, self._pixels, self._saved_subject = None, {}, {}, ()
        self.annotator.close()
        for picture in self.pictures.values():
            picture.close()
        super().close()

    @property
    def _result(self) -> Result | None:
        return self._results[self.annotator.index] if isinstance(self._results, list) else self._results

    def _open_on_marks(self) -> None:
        """Start on a marked slice, also where the marks come from a project and not from the call."""
        session = self.annotator.session
        session.identify([session.index])
        marked = session.annotations.raster(SEEDS, session.index).marked_slices
        if len(marked) and not session.slice:
            session.slice = marked[0]

    def _follow_slice(self, *message: Any) -> None:
        """Go to the annotator's slice, if that has changed."""
        if self._followed != (z := self.annotator.session.slice):
            self._followed, self.slice.value = z, z

    def _follow(self, change: Any = None) -> None:
        """Catch up with anything but a new result: other settings, another image, or the last stroke undone."""
        self._prepare()
        self._follow_slice()
        options = [("all classes", ALL), *((entry.name, entry.value) for entry in self.annotator.classes)]
        _offer(self.shown_class, options)
        try:
            self._show(self.annotator.result)
        except NoMarksError:
            self._show(None)

    def _prepare(self) -> None:
        settings, index = self.annotator.settings, self.annotator.index
        source = (*(settings[name] for name in _PREPARING), index)
        if self._source and all(new is old for new, old in zip(source, self._source, strict=True)):
            return
        self._image = self.annotator.session.gallery.image(index)
        prepared = Segmenter([self._image], **settings | {"mask": None}).prepared()  # a mask would crop the pane
        self._planes = intermediates.feature_planes(prepared)
        self._planes[EDGES] = shaded(intermediates.edge_weights(prepared)[:2].mean(axis=0))
        self._source, self._results = source, None
        self.slice.max = self._image.extent[0] - 1
        self.slice.layout.display = None if self.slice.max else "none"
        _offer(self.feature, [(name, name) for name in self._planes])
        self._draw_feature()

    def _show(self, results: Any) -> None:
        if results is not None and results is self._results:
            return
        self._results = results
        # A stack's panes go to the slice that is being painted.
        self.slice.value = self.annotator.session.slice
        self._draw_result()

    def _sampled(self, planes: np.ndarray) -> np.ndarray:
        """The slice on show of (..., slices, rows, cols) planes, which may be an overview's."""
        step = -(-max(planes.shape[-2:]) * view_of(self._image, 0)[1] // max(self._image.extent[1:]))
        return planes[..., self.slice.value * planes.shape[-3] // self._image.extent[0], ::step, ::step]

    def _draw_feature(self, change: Any = None) -> None:
        if self.feature.value in self._planes:
            plane = self._sampled(self._planes[self.feature.value])
            if self.feature.value != EDGES:
                plane = shaded((plane - plane.min()) / max(np.ptp(plane), 1))
            self._put("feature", plane)
            dark = "where a boundary is cheap" if self.feature.value == EDGES else "low, and light high"
            self._keys["feature"].value = f"Dark is {dark}."

    def _draw_result(self, change: Any = None) -> None:
        result, (window, step) = self._result, view_of(self._image, self.slice.value)
        self._refine.disabled = result is None
        self._keys["labels"].value = legend(result.classes) if result else "Paint a stroke of each class."
        mixing = self.shown_class.value in (ALL, None)
        self._keys["evidence"].value = "Mixed colours mean doubt." if mixing else "Black is 0, white 1."
        for name in ("evidence", "labels"):
            self.pictures[name].layout.visibility = "visible" if result else "hidden"
        if result is None:
            return
        if self.evidence.value == _PRIOR:
            values, shares = intermediates.prior(result)
            shares = self._sampled(shares)
        else:
            values = np.array([entry.value for entry in result.classes])
            shares = result.probabilities_in(window, step, exact=False)[:, 0]
        if mixing:
            evidence = mixed(shares, values, result.classes)
        else:
            evidence = shaded(shares[values == self.shown_class.value].sum(axis=0))
        labels = result.labels_in(window, step, exact=False)[0]
        self._put("evidence", evidence)
        self._put("labels", labelled(self._image, self.slice.value, labels, result.classes))

    def _put(self, name: str, pixels: np.ndarray) -> None:
        self._pixels[name], self.pictures[name].value = pixels, png(pixels)

    def _save(self, change: Any = None) -> None:
        """Bring the saved picture up to date. One stroke is announced under several names, and drawn once."""
        session, z, classes = self.annotator.session, self.slice.value, self.annotator.classes
        shown = [control.value for control in (self.feature, self.evidence, self.shown_class, *self.pictures.values())]
        subject = session.inputs(), z, self._result is None, shown
        if not self._saved.displayed or subject == self._saved_subject:
            return
        self._saved_subject, pixels = subject, self._pixels
        seeds = session.annotations.raster(SEEDS, session.index).read(*view_of(self._image, z))[0]
        strokes = with_strokes(self._image, z, seeds, classes)
        rows = [{"Strokes": strokes, f"Feature: {self.feature.value}": pixels["feature"]}]
        if self._result:
            evidence = f"{self.evidence.value.capitalize()} of {self.shown_class.label}"
            rows.append({evidence: pixels["evidence"], _TITLES["labels"]: pixels["labels"]})
        description = "The panes" + (f" on slice {z}" if self._image.is_stack else "")
        self._saved.update(montage(rows), [(entry.name, entry.color) for entry in classes], description)
        self.annotator.send({"updated": self._saved.reference})  # after a reload, only its view can update the output

    def _add_random_seeds(self, button: Any = None) -> None:
        if result := self._result:
            every, index = self.annotator.seeds, self.annotator.index
            old = every[index] if isinstance(every, list) else every
            new = np.where(old > 0, old, random_seeds(result.labels, 100, rng=int(np.count_nonzero(old))))
            self.annotator.seeds = [*every[:index], new, *every[index + 1 :]] if isinstance(every, list) else new


def _offer(menu: widgets.Dropdown, options: list[tuple[str, Any]]) -> None:
    """Change a menu's options, keeping the choice if it is still among them."""
    if tuple(options) != menu.options:
        kept, values = menu.value, [value for _, value in options]
        menu.options = options
        menu.value = kept if kept in values else values[0]

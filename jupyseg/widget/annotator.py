"""The widget: a thin adapter between a `Session`, the notebook's cells and the views in the browser."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any, Generic, TypeVar
from warnings import warn
from weakref import WeakSet

import anywidget
import numpy as np
import PIL.Image
from IPython.core.getipython import get_ipython
from traitlets import All, Bunch, Float

from ..core.classes import LabelClass
from ..image.collection import ImageList, ImageSource
from ..io.writers.exports import check_options
from ..io.writers.formats import SUFFIXES, default_export
from ..model import Model
from ..pipeline.inputs import masks_for
from ..project.state import DONE, PINS, SEEDS
from ..results import Results as ResultList
from ..session import choices, exports, proposals, reduction, training
from ..session.autosave import has_visitors
from ..session.errors import explain
from ..session.notices import notices
from ..session.session import Session
from ..session.snapshot import snapshot
from .errands import Errands
from .exchange import Exchange
from .panel import Panel
from .picture_updater import PictureUpdater
from .reactivity import rerun_dependent_cells
from .saved_picture import SavedPicture, is_watched

Arrays = TypeVar("Arrays")
"""An array for one image. For several, a list with None for each image that has no such array."""
Results = TypeVar("Results")
"""A `Result` for one image, or `jupyseg.Results` for several."""

_open: WeakSet[Annotator[Any, Any]] = WeakSet()
_OF_THE_RESULT = ("result", "labels", "probabilities", "instances")
_SNAPSHOT_SIDE = 1024
_SOLVED_UNASKED = 1 << 25  # pixels, for a saved picture


def _update_unwatched_pictures(cell: Any) -> None:
    for widget in list(_open):
        widget._update_picture()


def _read_only(array: np.ndarray) -> np.ndarray:
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


class Annotator(anywidget.AnyWidget, Generic[Arrays, Results]):
    """What `jupyseg.annotate` returns; docs/widget.md describes it. For a list of images, arrays come in lists.

    `observe` takes the names "result", "labels", "probabilities", "instances", "seeds", "pins", "settings" and "index".
    """

    # Text rather than paths, which anywidget would watch, and hold every widget for.
    _esm = (files(__package__) / "bundle.js").read_text("utf-8")
    _css = (files(__package__) / "bundle.css").read_text("utf-8")
    # For marimo: see reactivity.py.
    changed_at = Float().tag(sync=True)
    allow_self_loops = False

    def __init__(self, session: Session) -> None:
        self.session = session
        self._exchanges: dict[str, Exchange] = {}
        self._heard = False  # from a view, since they were last told to refresh
        self._previews: list[Callable[[Any], None]] = []
        self._announced = self._observables()
        self._previewed = session.inputs()
        super().__init__(layout={"width": "100%"})
        self._updater = PictureUpdater(session, SavedPicture(self))
        self._errands = Errands(session, self._updater)
        self._unwatched = False
        self.on_msg(type(self)._receive)
        _open.add(self)
        self._refresh_other_widgets()  # the call may have brought classes or seeds
        session.engine.start(session.inputs())

    @property
    def seeds(self) -> Arrays:
        """uint8, 0 where unmarked. It is a read-only snapshot; assigning is one step that can be undone."""
        session = self.session
        session.identify(range(len(session.gallery)))
        return self._arrays(lambda index: session.annotations.raster(SEEDS, index).array(), (), "read")

    @seeds.setter
    def seeds(self, seeds: ImageSource | ImageList | Arrays) -> None:
        with self._editing():
            self.session.assign(seeds)

    @property
    def pins(self) -> Arrays:
        """int32, the edits to the objects as `segment` takes them. It is read and assigned like `seeds`."""
        session = self.session
        session.identify(range(len(session.gallery)))
        return self._arrays(lambda index: session.annotations.raster(PINS, index).array(), (), "read")

    @pins.setter
    def pins(self, pins: ImageSource | ImageList | Arrays | None) -> None:
        with self._editing():
            self.session.assign_pins(pins)

    @property
    def mask(self) -> Arrays | None:
        """True inside the region that is segmented, or None for all of the image; a flat one serves all slices.

        It is a read-only snapshot. Assigning takes what `mask=` takes, and is one step that can be undone.
        """
        self.session.find_all_marks()
        mask = self.session.inputs().keywords["mask"]
        masks, timed = masks_for(mask, len(self.session.gallery)), self.session.gallery.timed
        if timed and mask is not None:
            masks = [np.broadcast_to(True if own is None else own, timed.extent) for own in masks]
        return None if timed and mask is None else self._one_or_all(masks)

    @mask.setter
    def mask(self, mask: ImageSource | ImageList | Arrays | None) -> None:
        self.configure(mask=mask)

    @property
    def result(self) -> Results:
        """The result for every stroke that the kernel has received. Those of a list are solved when they are read."""
        session = self.session
        result: Any = (
            ResultList(session.results(), session.gallery.titles, self.settings)
            if session.gallery.is_list
            else session.whole_result()
        )
        return result

    @property
    def labels(self) -> Arrays:
        """`Result.labels`, read-only."""
        self.session.find_all_marks()
        results = self.session.results()
        return self._arrays(lambda index: results[index].labels, self.session.annotations.skipped(), "segmented")

    @property
    def probabilities(self) -> Arrays:
        """`Result.probabilities`, read-only."""
        self.session.find_all_marks()
        results = self.session.results()
        if self.session.gallery.timed:
            return self._whole("probabilities")
        return self._arrays(lambda index: results[index].probabilities, self.session.annotations.skipped(), "segmented")

    @property
    def instances(self) -> Arrays:
        """`Result.instances`, read-only."""
        self.session.find_all_marks()
        results = self.session.results()
        if not results[0].counted:
            raise ValueError('No class is counted. Switch on "Count objects" for one, or pass objects= to annotate.')
        if self.session.gallery.timed:
            return self._whole("instances")
        return self._arrays(lambda index: results[index].instances, self.session.annotations.skipped(), "segmented")

    @property
    def model(self) -> Model:
        """What labels other images: the trained network, or else `Result.model`."""
        return self.session.model()

    @property
    def classes(self) -> tuple[LabelClass, ...]:
        """Each class's value, name and colour, by value."""
        return self.session.state.classes

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords with which `segment(image, w.seeds, pins=w.pins, **w.settings)` gives `w.result`."""
        return dict(self.session.inputs().keywords)

    @property
    def project(self) -> Path | None:
        """The project file, or None if nothing is saved."""
        return self.session.project.path

    @property
    def index(self) -> int:
        """Which image of a list, or which time point of a volume, is on show."""
        return self.session.index

    @index.setter
    def index(self, index: int) -> None:
        with self._editing():
            proposals.keep(self.session)
            self.session.show(index)

    @property
    def done(self) -> list[bool]:
        """For each image, whether it is marked as done."""
        return self._flags(self.session.annotations.having(DONE))

    @property
    def skipped(self) -> list[bool]:
        """For each image, whether it is left out of training and export. Assigning is one step that can be undone."""
        return self._flags(self.session.annotations.skipped())

    @skipped.setter
    def skipped(self, skipped: Sequence[bool]) -> None:
        if len(skipped) != len(now := self.skipped):
            raise ValueError(f"{len(now)} images need a list of as many True or False.")
        with self._editing():
            self.session.annotations.skip({i: bool(skip) for i, skip in enumerate(skipped) if bool(skip) != now[i]})

    @property
    def notices(self) -> list[str]:
        """What the widget has to tell about its project and files, for a run with no browser."""
        return [notice.text for notice in notices(self.session)]

    @cached_property
    def panel(self) -> Panel:
        """The widget's "More settings" as a folding panel, for a layout of your own."""
        panel = Panel(self._configure_from_panel)
        panel.show(self.settings)
        return panel

    def configure(self, **changes: Any) -> None:
        """Change settings, as the controls do.

        Parameters
        ----------
        **changes
            Settings of `segment`, apart from `classes`, `channel_axis`, `color`, `spacing`, `time_axis` and `interval`.
        """
        with self._editing():
            self.session.configure(changes)

    def undo(self) -> None:
        """Take back the last step, and show the image that it changed."""
        with self._editing():
            self.session.undo()

    def redo(self) -> None:
        """Take the step that was last undone again."""
        with self._editing():
            self.session.redo()

    def restore_marks(self) -> None:
        """Use the marks that were kept aside because their file's pixels changed. This can be undone."""
        with self._editing():
            self.session.annotations.restore_kept_aside()

    def train_network(self) -> Model:
        """Do what the "Train network" button does, and wait for it. This can be undone.

        Returns
        -------
        Model
            `self.model`. It labels the unmarked images until the marks change.
        """
        training.train_network(self.session)
        with self._editing():  # for the views and the observers
            return self.model

    def on_result(self, callback: Callable[[Results], None], *, live: bool = False) -> Callable[[Results], None]:
        """Call a function with the result after each stroke or other change.

        Parameters
        ----------
        callback : callable
            It takes `self.result`. An error in it shows in the widget.
        live : bool, default False
            Whether to call it in the course of a drag too.

        Returns
        -------
        callable
            `callback`, so that this method works as a decorator.
        """
        self.observe(lambda change: callback(change["new"]), "result")
        if live:
            self._previews.append(callback)
        return callback

    def export(
        self,
        folder: str | os.PathLike[str],
        format: str | None = None,
        *,
        overwrite: bool = False,
        done: bool = False,
        **options: Any,
    ) -> list[Path]:
        """Write the labels of each image that is not skipped, as `NAME-labels.png`; or another export of them.

        Parameters
        ----------
        folder : path
            For "coco", "objects" and "areas", it may also be the one file to write. Without `format`, a .csv file
            holds "objects" and a .json file "coco".
        format : str, optional
            For labels: "png", "tif", "npy", "zarr", "nii", "nii.gz" or "nrrd". By default PNG; TIFF where there are
            slices, a pixel size or georeferencing; NIfTI or NRRD for a scan.
            Or any other export of `Results.save`, such as "coco", "yolo", "instances" or "rois".
        overwrite : bool, default False
            Whether to replace labels, or the one file, that were changed after their export or were never exported.
        done : bool, default False
            Whether to write only the images that are marked as done.
        **options
            For the other exports, as in `Results.save`.

        Returns
        -------
        list of Path
            The files that hold the current labels, in the order of the images; or another export's file or folder.

        Warns
        -----
        UserWarning
            Names each image of a list that failed, and each file of a folder that is not taken as an image.
            A single image's failure is raised.
        """
        folder, session = Path(folder).expanduser(), self.session
        if proposals.proposed(session):
            with self._editing():
                proposals.keep(session)
        format = format or (default_export(folder) if folder.suffix in (".csv", ".json") else None)
        if format in SUFFIXES and format != "labels":
            return [exports.export_other(session, folder, format, done, overwrite, **options)[0]]
        check_options("labels", options)
        outcomes = exports.export_labels(session, folder, None if format == "labels" else format, overwrite, done)
        others = ", ".join(path.name for path in session.gallery.passed_over)
        if problems := [
            text
            for text in (outcomes.report(session, "exported"), others and f"Not opened as images: {others}.")
            if text
        ]:
            warn("\n".join(problems), stacklevel=2)
        return [folder / path.name for path in outcomes.values.values()]

    def snapshot(self) -> PIL.Image.Image:
        """Draw the image on show with its labels and marks, in the channels, contrast and style on screen.

        Returns
        -------
        PIL.Image.Image
            At most 1,024 pixels long.
        """
        picture, *_, too_large = snapshot(
            self.session, self.session.display.style, _SNAPSHOT_SIDE, reduction.MOST_SOLVED
        )
        if too_large:
            warn("The snapshot has no labels, since the image is too large to solve for one.", stacklevel=2)
        return picture

    def close(self) -> None:
        """Remove the widget from the page, and free the memory that its engine holds."""
        if self in _open:
            _open.discard(self)
            self.session.save()
            self.session.training.cancelled = True
            self._errands.review.stop()
            self._errands.ahead.stop()
            self.session.selectors.close()
            self.session.engine.close()
            while self._exchanges:
                self._exchanges.popitem()[1].close()
            if "panel" in vars(self):
                self.panel.close()
            super().close()

    def _ipython_display_(self, **keywords: Any) -> None:
        """The widget, and the picture that stands in for it once the notebook is saved."""
        self._unwatched = not (self._exchanges or is_watched() or has_visitors())
        _, metadata = self._repr_mimebundle_() or ({}, {})  # Colab needs anywidget's
        self._updater.saved.display(self, metadata)
        if shell := get_ipython():
            shell.events.register("post_run_cell", _update_unwatched_pictures)  # it takes a function only once

    def _update_picture(self) -> None:
        """Bring the saved picture up to date where no view is there to ask for it, as under `nbconvert --execute`."""
        if self._unwatched and not self._exchanges and self._updater.stale:
            try:
                self._updater.show(self._updater.draw(_SOLVED_UNASKED))
            except Exception as error:  # whatever stops the result must not stop the notebook
                self._unwatched = False
                warn(f"The widget has no saved picture. {explain(error)}", stacklevel=1)

    def __repr__(self) -> str:
        return f"<jupyseg widget: {', '.join(entry.name for entry in self.classes)}>"

    def _one_or_all(self, values: list[Any]) -> Any:
        gallery = self.session.gallery
        return values if gallery.is_list else _read_only(np.stack(values)) if gallery.timed else values[0]

    def _whole(self, name: str) -> Any:
        return _read_only(getattr(self.session.whole_result(), name))

    def _arrays(self, array: Callable[[int], np.ndarray], skipped: Collection[int], verb: str) -> Arrays:
        """`array(index)` for each image. In a list, None stands for one that is skipped or fails, with a warning."""
        session, indices = self.session, range(len(self.session.gallery))
        wanted = [index for index in indices if index not in skipped]
        outcomes = exports.for_each_image(session, wanted, lambda index: _read_only(array(index)))
        if problems := outcomes.report(session, verb):
            warn(problems, stacklevel=3)
        return self._one_or_all([outcomes.values.get(index) for index in indices])

    def _flags(self, indices: list[int]) -> list[bool]:
        return np.isin(range(len(self.session.gallery)), indices).tolist()

    def _configure_from_panel(self, name: str, value: Any) -> None:
        try:
            self.configure(**choices.chosen(self.settings, name, value))
        except Exception as error:  # raised in a handler, it would reach no cell
            self._report("settings", error)
            self.panel.show(self.settings)

    def _report(self, topic: str, error: Exception) -> None:
        prefix = "A callback failed. " if topic == "callback" else ""
        self.session.notices[topic] = prefix + explain(error)
        self.session.touch()
        self._refresh_views()

    @contextmanager
    def _editing(self) -> Iterator[None]:
        """A change made from Python."""
        with self.session.editing():
            yield
        self.session.save()
        self._refresh_views()
        self._refresh_other_widgets()
        self._announce()
        if failure := self.session.project.failure:
            warn(failure, stacklevel=4)

    def _receive(self, request: dict[str, Any], buffers: Any) -> None:
        if "errand" in request:
            self.send(self._errands.reply(request))
            return
        session, client = self.session, request["client"]
        if client not in self._exchanges:
            self._exchanges[client] = Exchange(session, client)
        revision = session.project.revision
        if request["drawing"]:  # in another view, or this one would have closed its sheet
            self._errands.review.stop()
            self._errands.ahead.stop()
        self._heard = True
        try:
            session.open_for_visitor(request["visitor"])
            reply, parts = self._exchanges[client].reply(request)
        except Exception as error:  # raised in a handler, it would reach no cell
            session.save()
            self.send({"client": client, "failure": explain(error)})
            return
        self.send(reply, parts)
        if session.project.revision != revision:
            self._refresh_other_widgets()
        if reply["settled"]:
            try:
                if request["drawing"]:
                    self._preview()
                elif self._announce():
                    rerun_dependent_cells(self, client)
            except Exception as error:  # a user's callback
                self._report("callback", error)

    def _refresh_views(self) -> None:
        """Have every view ask for the current state. A widget whose views are gone is told only once."""
        if self._heard:
            self._heard = False
            self.send({"client": None})

    def _refresh_other_widgets(self) -> None:
        for other in list(_open):
            if other is not self and other.session.project is self.session.project:
                other._refresh_views()

    def _observables(self) -> dict[str, Any]:
        """For each name that can be observed, something that differs when it has changed."""
        session, inputs = self.session, self.session.inputs()
        result = inputs, list(session.state.rasters(DONE))
        observables = dict.fromkeys(_OF_THE_RESULT, result)
        return {
            "index": session.index,
            "settings": id(inputs.keywords),
            "seeds": inputs.seeds,
            "pins": inputs.pins,
        } | observables

    def _announce(self) -> bool:
        """Tell observers what has changed, and return whether anything has. Only what is observed is computed."""
        session, inputs, observables = self.session, self.session.inputs(), self._observables()
        if session.engine.segmenters.loading:  # results would wait for it; a view asks again when it is here
            observables |= {name: self._announced[name] for name in _OF_THE_RESULT}
        before, self._announced = self._announced, observables
        if before["settings"] != observables["settings"] and "panel" in vars(self):
            self.panel.show(self.settings)
        for name, token in observables.items():
            observed = any(
                self._trait_notifiers.get(key, {}).get("change") for key in (name, All if name == "result" else name)
            )
            available = name not in _OF_THE_RESULT or (inputs.solvable and (name != "instances" or inputs.counted))
            if token != before[name] and observed and available:
                session.notices.pop("callback", None)
                self.notify_change(Bunch(name=name, old=None, new=getattr(self, name), owner=self, type="change"))
        return observables != before

    def _preview(self) -> None:
        before, self._previewed = self._previewed, self.session.inputs()
        if self._previewed is not before and self._previewed.solvable and not self.session.engine.segmenters.loading:
            for callback in self._previews:
                callback(self.result)

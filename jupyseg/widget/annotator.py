"""The widget: a thin adapter between a `Session`, the notebook's cells and the views in the browser."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import warn
from weakref import WeakSet

import anywidget
import ipywidgets
import numpy as np
from traitlets import All, Bunch

from ..core.classes import LabelClass
from ..project.work import DONE
from ..session.engine import explain
from ..session.session import Session
from . import exports
from .exchange import Exchange
from .panel import Panel

if TYPE_CHECKING:
    import PIL.Image

_open: WeakSet[Annotator] = WeakSet()


def _read_only(array: np.ndarray) -> np.ndarray:
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


class Annotator(anywidget.AnyWidget):
    """What `jupyseg.annotate` returns; docs/widget.md describes it. For a list of images, arrays come in lists.

    `observe` takes the names "result", "labels", "probabilities", "seeds", "settings" and "index".
    """

    # Text rather than paths, which anywidget would watch, and hold every widget for.
    _esm = (files(__package__) / "bundle.js").read_text("utf-8")
    _css = (files(__package__) / "bundle.css").read_text("utf-8")

    def __init__(self, session: Session) -> None:
        self.session = session
        self._exchanges: dict[str, Exchange] = {}
        self._heard = False  # from a view, since the last nudge
        self._previews: list[Callable[[Any], None]] = []
        self._announced = self._facts()
        self._previewed = session.problem()
        super().__init__(layout={"width": "100%"})
        self.on_msg(type(self)._receive)
        _open.add(self)
        self._nudge_others()  # the call may have brought classes or seeds
        session.engine.start(session.problem())

    @property
    def seeds(self) -> Any:
        """The marks: uint8, 0 where unmarked. A read-only snapshot; assigning is one step that can be undone."""
        return self._one_or_all([_read_only(seeds) for seeds in self.session.seeds()])

    @seeds.setter
    def seeds(self, seeds: Any) -> None:
        with self._editing():
            self.session.assign(seeds)

    @property
    def result(self) -> Any:
        """The `Result` for every stroke that the kernel has received."""
        return self._one_or_all(self.session.results())

    @property
    def labels(self) -> Any:
        return self._one_or_all([_read_only(result.labels) for result in self.session.results()])

    @property
    def probabilities(self) -> Any:
        return self._one_or_all([_read_only(result.probabilities) for result in self.session.results()])

    @property
    def classes(self) -> tuple[LabelClass, ...]:
        return self.session.work.classes

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords with which `segment(image, w.seeds, **w.settings)` gives `w.result`."""
        return dict(self.session.problem().keywords)

    @property
    def project(self) -> Path | None:
        """The file that the work is saved to."""
        return self.session.project.path

    @property
    def index(self) -> int:
        """Which image of a list is on show."""
        return self.session.index

    @index.setter
    def index(self, index: int) -> None:
        with self._editing():
            self.session.show(index)

    @property
    def done(self) -> list[bool]:
        """For each image, whether it is marked as done."""
        done = set(self.session.marked(DONE))
        return [index in done for index in range(len(self.session.gallery))]

    @cached_property
    def panel(self) -> Panel:
        """The folding settings panel. It shows under the widget, but has to be added to a layout of your own."""
        panel = Panel(self._configure_from_panel)
        panel.show(self.settings)
        return panel

    def configure(self, **changes: Any) -> None:
        """Change settings, as the controls do."""
        with self._editing():
            self.session.configure(changes)

    def undo(self) -> None:
        with self._editing():
            self.session.undo()

    def redo(self) -> None:
        with self._editing():
            self.session.redo()

    def on_result(self, callback: Callable[[Any], None], *, live: bool = False) -> Callable[[Any], None]:
        """Call `callback(result)` after each stroke or other change; with `live`, also in the course of a drag."""
        self.observe(lambda change: callback(change["new"]), "result")
        if live:
            self._previews.append(callback)
        return callback

    def export(self, folder: str | os.PathLike[str], format: str | None = None) -> list[Path]:
        """Write every image's labels to `folder`: PNG, or TIFF where there are slices or a pixel size to keep."""
        return exports.export(self.session, Path(folder).expanduser(), format)

    def snapshot(self) -> PIL.Image.Image:
        """A picture of the image on show with its labels and strokes, which stays in a saved notebook."""
        return exports.snapshot(self.session)

    def close(self) -> None:
        """Remove the widget from the page, and free the memory that its engine holds."""
        if self in _open:
            _open.discard(self)
            self.session.save()
            self.session.engine.close()
            self._exchanges.clear()
            for name in ("panel", "_with_panel"):
                if name in vars(self):
                    getattr(self, name).close()
            super().close()

    @cached_property
    def _with_panel(self) -> ipywidgets.VBox:
        return ipywidgets.VBox([self, self.panel])

    def _repr_mimebundle_(self, **keywords: Any) -> Any:
        return self._with_panel._repr_mimebundle_(**keywords) | {"text/plain": repr(self)}

    def __repr__(self) -> str:
        return f"<jupyseg widget: {', '.join(entry.name for entry in self.classes)}>"

    def _one_or_all(self, values: list[Any]) -> Any:
        return values if self.session.gallery.many else values[0]

    def _configure_from_panel(self, name: str, value: Any) -> None:
        try:
            self.session.notices.pop("settings", None)
            self.configure(**{name: value})
        except Exception as error:  # raised in a handler, it would reach no cell
            self._report("settings", error)
            self.panel.show(self.settings)

    def _report(self, topic: str, error: Exception) -> None:
        prefix = "A callback failed. " if topic == "callback" else ""
        self.session.notices[topic] = prefix + explain(error)
        self.session.touch()
        self._nudge()

    @contextmanager
    def _editing(self) -> Iterator[None]:
        """A change made from Python."""
        with self.session.editing():
            yield
        self.session.save()
        self._nudge()
        self._nudge_others()
        self._announce()
        if failure := self.session.project.failure:
            warn(failure, stacklevel=4)

    def _receive(self, request: dict[str, Any], buffers: Any) -> None:
        session, client = self.session, request["client"]
        if client not in self._exchanges:
            self._exchanges[client] = Exchange(session)
        revision = session.project.revision
        self._heard = True
        try:
            reply, parts = self._exchanges[client].reply(request)
        except Exception as error:  # raised in a handler, it would reach no cell
            session.save()
            self.send({"client": client, "failure": explain(error)})
            return
        self.send(reply, parts)
        if session.project.revision != revision:
            self._nudge_others()
        if reply["settled"]:
            try:
                self._preview() if request["drawing"] else self._announce()
            except Exception as error:  # a user's callback
                self._report("callback", error)

    def _nudge(self) -> None:
        """Have every view ask for the current state. A widget whose views are gone is told only once."""
        if self._heard:
            self._heard = False
            self.send({"client": None})

    def _nudge_others(self) -> None:
        for other in list(_open):
            if other is not self and other.session.project is self.session.project:
                other._nudge()

    def _facts(self) -> dict[str, Any]:
        """For each name that can be observed, something that differs when it has changed."""
        session, problem = self.session, self.session.problem()
        result = problem, list(session.work.rasters(DONE))
        facts = dict.fromkeys(("result", "labels", "probabilities"), result)
        return {"index": session.index, "settings": id(problem.keywords), "seeds": problem.seeds} | facts

    def _announce(self) -> None:
        """Tell observers what has changed. Only what someone observes is computed."""
        session, facts = self.session, self._facts()
        if session.engine.loading:  # results would wait for it; a view asks again when it is here
            facts |= {name: self._announced[name] for name in ("result", "labels", "probabilities")}
        before, self._announced = self._announced, facts
        if before["settings"] != facts["settings"] and "panel" in vars(self):
            self.panel.show(self.settings)
        for name, fact in facts.items():
            observed = any(
                self._trait_notifiers.get(key, {}).get("change") for key in (name, All if name == "result" else name)
            )
            available = session.problem().solvable or name in ("index", "settings", "seeds")
            if fact != before[name] and observed and available:
                session.notices.pop("callback", None)
                self.notify_change(Bunch(name=name, old=None, new=getattr(self, name), owner=self, type="change"))

    def _preview(self) -> None:
        before, self._previewed = self._previewed, self.session.problem()
        if self._previewed is not before and self._previewed.solvable and not self.session.engine.loading:
            for callback in self._previews:
                callback(self.result)

"""The settings that are seldom changed, as ordinary ipywidgets that fold away."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets

from ..settings import CHOICES

_SCALES = (1.0, 0.5, 0.25, 0.125)
_OWN = "your own"
# What None means for the settings that can be None.
_UNSET = {"classifier": "the method's", "solver": "the method's", "backbone": "none"}


def _choices(name: str, value: Any) -> tuple[tuple[tuple[str, Any], ...], Any]:
    """A menu's (label, value) options, and the value among them that stands for the setting's."""
    if name == "scale":
        return tuple((f"{100 * scale:g}%", scale) for scale in sorted({*_SCALES, value}, reverse=True)), value
    options = [(_UNSET[name], "")] if name in _UNSET else []
    options += [(choice, choice) for choice in CHOICES[name]]
    if value is None or (isinstance(value, str) and value in CHOICES[name]):
        return tuple(options), value or ""
    return (*options, (_OWN, _OWN)), _OWN


class Panel(widgets.Accordion):
    """`change(name, value)` is called for each choice made; `show` brings the controls up to date."""

    def __init__(self, change: Callable[[str, Any], None]) -> None:
        self._change, self._showing = change, False
        layout = widgets.Layout(width="230px")
        self._menus = {
            name: widgets.Dropdown(description=name.capitalize(), layout=layout, style={"description_width": "70px"})
            for name in ("method", "classifier", "solver", "backbone", "device", "scale")
        }
        self._features = {
            name: widgets.Checkbox(description=name, indent=False, layout={"width": "auto", "margin": "0 12px 0 0"})
            for name in CHOICES["features"]
        }
        for name, menu in self._menus.items():
            menu.observe(partial(self._chosen, name), "value")
        for box in self._features.values():
            box.observe(partial(self._chosen, "features"), "value")
        self._caption = widgets.Label()
        wrapped = widgets.Layout(flex_flow="row wrap")
        rows = [widgets.HBox(list(controls.values()), layout=wrapped) for controls in (self._menus, self._features)]
        super().__init__([widgets.VBox([rows[0], self._caption, rows[1]])], titles=["More settings"])
        self.add_class("jupyseg-panel")

    def show(self, settings: dict[str, Any]) -> None:
        self._showing = True
        try:
            for name, menu in self._menus.items():
                menu.options, menu.value = _choices(name, settings[name])
            features = settings["features"]
            entries = features if isinstance(features, list | tuple) else [features] * (features is not None)
            for name, box in self._features.items():
                box.value = any(entry == name for entry in entries if isinstance(entry, str))
            self._own_features = [e for e in entries if not (isinstance(e, str) and e in self._features)]
            besides = "besides your own" if self._own_features else "with none ticked, the method's own"
            self._caption.value = f"Features ({besides})"
        finally:
            self._showing = False

    def close(self) -> None:
        # Their observers would keep the annotator, and so its image, alive.
        for control in (*self._menus.values(), *self._features.values()):
            control.unobserve_all("value")
        super().close()

    def _chosen(self, name: str, change: Any) -> None:
        if self._showing or change["new"] == _OWN:
            return
        if name == "features":
            self._change(name, [n for n, box in self._features.items() if box.value] + self._own_features or None)
        else:
            self._change(name, change["new"] or None)

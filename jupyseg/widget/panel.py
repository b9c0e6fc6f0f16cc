"""The widget's "More settings" as ordinary ipywidgets that fold away, for a layout of the user's own."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as widgets

from ..session import choices
from ..settings import CHOICES


class Panel(widgets.Accordion):
    """`change(name, value)` is called with what `choices.chosen` takes; `show` brings the controls up to date."""

    def __init__(self, change: Callable[[str, Any], None]) -> None:
        self._change, self._showing = change, False
        layout = widgets.Layout(width="230px")
        self._menus = {
            name: widgets.Dropdown(description=name.capitalize(), layout=layout, style={"description_width": "70px"})
            for name in choices.MENUS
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
        super().__init__([widgets.VBox([rows[0], self._caption, rows[1]])], selected_index=None)
        self.set_title(0, "More settings")  # ipywidgets 7 has no `titles`
        self.add_class("jupyseg-panel")

    def show(self, settings: dict[str, Any]) -> None:
        self._showing = True
        try:
            for name, menu in self._menus.items():
                menu.options, menu.value = choices.menu(name, settings[name])
            for name, ticked in choices.split_features(settings["features"])[0].items():
                self._features[name].value = ticked
            self._caption.value = choices.features_caption(settings["features"])
        finally:
            self._showing = False

    def close(self) -> None:
        # Their observers would keep the annotator, and so its image, alive.
        for control in (*self._menus.values(), *self._features.values()):
            control.unobserve_all("value")
        super().close()

    def _chosen(self, name: str, change: Any) -> None:
        if not self._showing:
            ticked = [feature for feature, box in self._features.items() if box.value]
            self._change(name, ticked if name == "features" else change["new"])

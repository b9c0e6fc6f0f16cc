"""A picture that stands in for a widget in a saved or exported notebook, where there is no kernel.

It is an output of its own, since replacing the widget's output would draw the widget anew, and since JupyterLab shows
"model not found" rather than anything else in that output. The picture's style hides whichever of the two is of no use.
"""

from base64 import b64encode
from collections.abc import Iterable
from html import escape
from io import BytesIO
from secrets import token_hex
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import ipywidgets
import PIL.Image
from IPython.core.getipython import get_ipython
from IPython.display import display

LONGEST_SIDE = 640
_VIEW = "application/vnd.jupyter.widget-view+json"
# A view that has never heard from a kernel has `data-offline`. JupyterLab's error is text with no element around it.
_STYLE = (
    "body:has(.{id}-live):not(:has(.{id}-live [data-offline])) :is(.{id}, .jp-OutputArea-child:has(.{id})),"
    ".jp-OutputArea-child:has(+ * .{id}):not(:has(.jp-OutputArea-output *)) {{ display: none }}"
)

Legend = Iterable[tuple[str, str]]
"""A text and a "#rrggbb" colour for each entry."""


def is_watched() -> bool:
    """Whether a browser asked for the running cell. Notebook runners, such as nbconvert, send no metadata with it."""
    kernel = getattr(get_ipython(), "kernel", None)
    return bool(kernel and kernel.get_parent().get("metadata"))


class SavedPicture:
    """Call `display` from the widget's `_ipython_display_`, and `update` whenever it shows something else.

    `output` is the picture's mime bundle, `id` its display id, and `version` counts its updates.
    """

    by_id: ClassVar[WeakValueDictionary[str, "SavedPicture"]] = WeakValueDictionary()

    def __init__(self, widget: ipywidgets.DOMWidget) -> None:
        self.id = f"jupyseg-{token_hex(6)}"
        self.version = 0
        self.output: dict[str, str] = {"text/plain": "", "text/html": self._html("")}
        self.displayed = False
        widget.add_class(f"{self.id}-live")
        self.by_id[self.id] = self

    def display(self, widget: ipywidgets.DOMWidget, metadata: dict[str, Any] | None = None) -> None:
        """Show the widget, with the picture behind it. `metadata` is that of the widget's mime bundle."""
        view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
        self.output["text/plain"] = self.output["text/plain"] or repr(widget)
        display({_VIEW: view, "text/plain": ""}, raw=True, metadata=metadata)
        display(self.output, raw=True, display_id=self.id)
        self.displayed = True

    def update(self, picture: PIL.Image.Image, legend: Legend = (), description: str = "Segmented image") -> None:
        """Replace the picture, wherever it is displayed. Some hosts hear this only from the kernel's own thread."""
        picture, legend = picture.convert("RGB"), list(legend)
        picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        jpeg = _encoded(picture, "JPEG", quality=85, subsampling=0)
        # Swatches are pictures, since GitHub strips styles.
        entries = " &emsp; ".join(
            f'<img alt="" src="data:image/png;base64,{_encoded(PIL.Image.new("RGB", (11, 11), color), "PNG")}">'
            f"&nbsp;{escape(text)}"
            for text, color in legend
        )
        html = f'<img alt="{escape(description)}" src="data:image/jpeg;base64,{jpeg}"><p>{entries}</p>'
        text = "; ".join([description, *(text for text, _ in legend)])
        self.version += 1
        self.output = {"text/html": self._html(html), "image/jpeg": jpeg, "text/plain": text}
        if self.displayed:
            display(self.output, raw=True, display_id=self.id, update=True)

    @property
    def reference(self) -> dict[str, Any]:
        """`PictureReference` in js/protocol.d.ts."""
        return {"id": self.id, "version": self.version}

    def _html(self, content: str) -> str:
        # MathJax would take two dollar signs in the legend for a formula.
        style = f"<style>{_STYLE.format(id=self.id)}</style>"
        return f'<div class="{self.id} mathjax_ignore" data-version="{self.version}">{style}{content}</div>'


def _encoded(picture: PIL.Image.Image, format: str, **options: Any) -> str:
    picture.save(file := BytesIO(), format, **options)
    return b64encode(file.getvalue()).decode()

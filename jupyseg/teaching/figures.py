"""Pictures with their captions and a legend, as HTML that needs no kernel."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from io import BytesIO

import numpy as np
import PIL.Image

from ..core.classes import LabelClass


def figure(pixels: np.ndarray, title: str, caption: str = "") -> str:
    """A picture as wide as its column, under its title."""
    file = BytesIO()
    # A fifth of a PNG's size. Without subsampling, single pixels keep their class's colour.
    PIL.Image.fromarray(pixels).save(file, "jpeg", quality=90, subsampling=0)
    source = f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"
    style = "display:block;width:100%;max-height:400px;object-fit:contain;object-position:left top;margin:2px 0 0"
    picture = f'<img alt="{escape(title)}" style="{style}" src="{source}">'
    return f"<div><div><b>{escape(title)}</b> {escape(caption)}</div>{picture}</div>"


def legend(classes: Sequence[LabelClass]) -> str:
    """Each class's name beside its colour."""
    entries = (
        f'<span style="color:{entry.color};font-size:1.3em">■</span>&nbsp;{escape(entry.name)}' for entry in classes
    )
    return f'<div class="tex2jax_ignore mathjax_ignore">{"&emsp; ".join(entries)}</div>'


def sheet(figures: Iterable[str], classes: Sequence[LabelClass], width: int, notes: Iterable[str] = ()) -> str:
    """A legend and `notes`, over as many columns of figures as have `width` pixels each."""
    grid = f"display:grid;gap:10px;grid-template-columns:repeat(auto-fit,minmax(min(100%,{width}px),1fr))"
    text = "".join(f"<div>{escape(note)}</div>" for note in notes)
    body = f'{legend(classes)}{text}<div style="{grid};margin-top:6px">{"".join(figures)}</div>'
    return f'<div class="tex2jax_ignore mathjax_ignore" style="width:100%;text-align:left">{body}</div>'

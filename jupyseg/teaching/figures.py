"""Pictures with their captions and a legend, as HTML that needs no kernel."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from io import BytesIO

import numpy as np
import PIL.Image

from ..core.classes import LabelClass
from .thumbnails import size_within

_WIDTH, _HEIGHT = 440, 420  # of a picture: two share a row on a laptop


def figure(pixels: np.ndarray, title: str, caption: str = "") -> str:
    """A picture under its title."""
    file = BytesIO()
    # A fifth of a PNG's size. Without subsampling, single pixels keep their class's colour.
    PIL.Image.fromarray(pixels).save(file, "jpeg", quality=90, subsampling=0)
    source = f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"
    width, _ = size_within(pixels, _WIDTH, _HEIGHT)
    picture = f'<img alt="{escape(title)}" width="{width}" src="{source}">'
    # No grid: JupyterLab strips that style from a notebook that it does not trust.
    style = f"display:inline-block;vertical-align:bottom;width:{max(width, 280)}px;max-width:100%;margin:6px 8px 0 0"
    return f'<div style="{style}"><div><b>{escape(title)}</b> {escape(caption)}</div>{picture}</div>'


def legend(classes: Sequence[LabelClass]) -> str:
    """Each class's name beside its colour."""
    entries = (
        f'<span style="color:{entry.color};font-size:1.3em">■</span>&nbsp;{escape(entry.name)}' for entry in classes
    )
    return f'<div class="tex2jax_ignore mathjax_ignore">{"&emsp; ".join(entries)}</div>'


def sheet(figures: Iterable[str], classes: Sequence[LabelClass], notes: Iterable[str] = ()) -> str:
    """A legend and `notes`, over as many figures in a row as fit."""
    text = "".join(f"<div>{escape(note)}</div>" for note in notes)
    return f'<div class="tex2jax_ignore mathjax_ignore">{legend(classes)}{text}{"".join(figures)}</div>'

"""A contact sheet: small pictures of many results, as HTML that needs no script and survives in a saved notebook."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from ..core.classes import LabelClass

SIDE = 176
"""Of each picture, in pixels."""


class Card(NamedTuple):
    name: str
    picture: bytes | None = None
    """A JPEG file."""
    doubt: float | None = None
    problem: str | None = None
    """Why there is no picture."""


class Sheet:
    """Shows in a notebook as the `cards`: those with a problem first, then the most doubtful."""

    def __init__(self, cards: Sequence[Card], classes: Sequence[LabelClass], caption: str) -> None:
        self.cards = sorted(cards, key=lambda card: (card.problem is None, -(card.doubt or 0)))
        self.classes, self.caption = classes, caption

    def __repr__(self) -> str:
        return f"<Contact sheet: {self.caption}>"

    def _repr_html_(self) -> str:
        legend = " &nbsp; ".join(
            f'<span style="color:{escape(entry.color)}">■</span>&nbsp;{escape(entry.name)}' for entry in self.classes
        )
        cards = "".join(map(_figure, self.cards))
        # The classes tell MathJax to leave a name with dollar signs alone.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><div>{escape(self.caption)}</div><div>{legend}</div>'
            f'<div style="display:flex;flex-wrap:wrap;gap:10px;margin-top:8px">{cards}</div></div>'
        )


def _figure(card: Card) -> str:
    name = escape(card.name)
    content = f'<div style="padding:6px;border:1px dashed gray">{escape((card.problem or "")[:300])}</div>'
    if card.picture:
        content = f'<img alt="{name}" src="data:image/jpeg;base64,{b64encode(card.picture).decode()}">'
    doubt = "" if card.doubt is None else f"<br>doubt {card.doubt:.3f}"
    style = f"margin:0;width:{SIDE}px;font-size:12px;line-height:1.3;overflow-wrap:anywhere"
    return f'<figure style="{style}">{content}<figcaption><b>{name}</b>{doubt}</figcaption></figure>'

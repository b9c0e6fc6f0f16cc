"""The colours that files give their channels, as "#rrggbb"."""

from collections.abc import Iterable

_NAMED = {
    "red": "#ff0000", "green": "#00ff00", "blue": "#0000ff", "cyan": "#00ffff", "magenta": "#ff00ff",
    "yellow": "#ffff00", "gray": "#ffffff", "grey": "#ffffff",
}  # fmt: skip


def hex_color(levels: Iterable[float]) -> str:
    """From red, green and blue between 0 and 255. An opacity after them is ignored."""
    return "#" + bytes(int(level) for level in list(levels)[:3]).hex()


def named_color(name: str) -> str:
    """The bright end of a lookup table that is named for one colour, and "" for any other."""
    return _NAMED.get(name.lower(), "")

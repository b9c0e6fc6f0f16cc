"""The options of a read, such as `series` and `time`, and the steps that all readers take to apply them."""

from collections.abc import Callable, Iterable, Sequence
from math import prod
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from ...image import Image
from ...image.adapters import describe
from ...image.axes import layout
from ...image.errors import ImageError
from . import lazy

Choice = int | Literal["all"] | None


class Several(Exception):
    """Raised by a reader when `keyword` is "all". `choices` has the numbers that it can take, with their labels."""

    def __init__(self, keyword: str, choices: dict[int, str]) -> None:
        self.keyword, self.choices = keyword, choices


class Request(NamedTuple):
    hints: dict[str, Any]
    """Keywords of `layout`, for a file that does not name its axes."""
    series: Choice = None
    time: Choice = None
    by_index: bool = False
    """Give a palette image's indices, as seeds want, rather than its colours."""
    color: str | None = None
    among: int = 1
    """How many images are opened together. They share the memory that one may take."""
    memo: dict[Path, Any] | None = None
    """What those images have in common, so that a file is unpacked once for all of them."""

    def once(self, path: Path, make: Callable[[], Any]) -> Any:
        """What `make` gives for `path`, which the other images of this request get too."""
        memo = {} if self.memo is None else self.memo
        if path not in memo:
            memo[path] = make()
        return memo[path]

    def image(self, data: Any, letters: str, color: str | None = "channels", **known: Any) -> Image:
        """The image in an array whose axes are named as for `layout`. It is loaded unless it is large."""
        axes, time = self.layout(letters, data.shape)
        if "t" in axes and time is not None:
            data, axes = lazy.picked(data, {axes.index("t"): time}), axes.replace("t", "-")
        return describe(
            self.held(data, lazy.MAP_ABOVE if time is None else None),
            axes,
            color,
            **self.timing(letters, data.shape, known),
        )

    def bare(self, data: Any, **known: Any) -> Image:
        """The image in an array whose axes have no names."""
        self.layout("yx", (1, 1))  # refuses a time point
        return describe(data, layout(data.shape, **self.hints), **known)

    def held(self, data: Any, limit: int | None = None) -> Any:
        """`data` in memory if it fits this image's share of `limit` bytes, and otherwise as it is."""
        if isinstance(data, np.ndarray) or not self.fits(prod(data.shape) * data.dtype.itemsize, limit):
            return data
        values = data[(slice(None),) * len(data.shape)]
        return values if values.flags.owndata else values.copy()  # a view would keep a mapped file open

    def fits(self, size: int, limit: int | None = None) -> bool:
        return size * self.among <= (limit or lazy.DECODE_LIMIT)

    def layout(self, letters: str, shape: tuple[int, ...]) -> tuple[str, int | None]:
        """The layout of axes named z, t, c, y, x or ? (anything else), and the time point to read: see `Image.time`."""
        long = {letter: n for letter, n in zip(letters, shape, strict=True) if n > 1}
        if self.time == "all":
            raise Several("time", dict.fromkeys(range(long.get("t", 1)), ""))
        if self.time is not None and not 0 <= self.time < long.get("t", 1):
            raise ImageError(f"time={self.time} is not among its {long.get('t', 1)} time points, counted from 0.")
        every = self.time is None and "t" in long and "z" in long
        roles = {"?": "z", "t": "z" if self.time is None and not every else "t"}
        axes = "".join(
            roles.get(letter, letter) if n > 1 or letter in "yx" else "-"
            for letter, n in zip(letters, shape, strict=True)
        )
        named = axes.replace("-", "")
        if len(set(named)) < len(named) or not {"y", "x"} <= set(named):
            raise ImageError(
                f"Its axes, of shape {shape}, are more than slices, rows, columns and channels. "
                "Load it as an array and index the part that you want."
            )
        return axes, None if every else self.time or 0

    def timing(self, letters: str, shape: tuple[int, ...], known: dict[str, Any]) -> dict[str, Any]:
        """The fields `known`, with a depth only if the slices lie along z, and an interval only if along time."""
        long = {letter for letter, n in zip(letters, shape, strict=True) if n > 1}
        timed = "t" in long and self.time is None
        is_time = timed and "z" not in long
        known = known | {
            "is_time": is_time,
            "interval": (known.get("interval") or None) if timed else None,
            "has_depth": known.get("has_depth", False) and "z" in long,
        }
        if is_time and known.get("spacing"):
            known["spacing"] = (min(known["spacing"][1:]), *known["spacing"][1:])
        return known

    def pick(self, labels: Sequence[str], real: Iterable[int] | None = None) -> int:
        """Which of a file's separate images to read. Those that are not `real`, like thumbnails, only by number."""
        choices = {n: labels[n] for n in (range(len(labels)) if real is None else real)}
        if not choices:
            raise ImageError("It holds no image.")
        if self.series == "all":
            raise Several("series", choices)
        if self.series is None and len(choices) > 1:
            numbered = max(choices) >= len(choices)
            listed = [f"{n}: {label}" if numbered else label for n, label in choices.items()]
            raise ImageError(
                f"It holds {len(choices)} separate images ({', '.join(listed[:6] + ['…'] * (len(listed) > 6))}). "
                f'Pick one with read_image(path, series={min(choices)}), or get a list with series="all".'
            )
        if not 0 <= (self.series or 0) < len(labels):
            raise ImageError(f"series={self.series} is not among its {len(labels)} images, counted from 0.")
        return min(choices) if self.series is None else self.series

    def pick_position(self, lengths: dict[int, int]) -> dict[int, int]:
        """The index along each axis that counts stage positions or tiles, given the length of each."""
        number = self.pick([f"position {n}" for n in range(prod(lengths.values()))])
        return dict(zip(lengths, map(int, np.unravel_index(number, [*lengths.values(), 1])), strict=False))

    def only_image(self) -> None:
        """Check `series` against a file that holds one image."""
        self.pick([""])


def shape_label(shape: Iterable[int]) -> str:
    return "×".join(map(str, shape))

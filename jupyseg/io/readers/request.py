"""What a caller asks of a reader, and how a file's named axes answer it."""

from typing import Any, NamedTuple

from ...image.errors import ImageError


class Request(NamedTuple):
    hints: dict[str, Any]
    """Keywords of `layout`, for a file that does not name its axes."""
    series: int | None = None
    time: int | None = None
    by_index: bool = False
    """Give a palette image's indices, as seeds want, rather than its colours."""

    def layout(self, letters: str, shape: tuple[int, ...]) -> tuple[str, int]:
        """The layout of axes named z, t, c, y, x or ? (anything else), and the time point to read."""
        long = {letter: n for letter, n in zip(letters, shape, strict=True) if n > 1}
        if self.time is not None and not 0 <= self.time < long.get("t", 1):
            raise ImageError(f"time={self.time} is not among its {long.get('t', 1)} time points, counted from 0.")
        if self.time is None and "t" in long and "z" in long:
            raise ImageError(
                f"It has both {long['z']} slices and {long['t']} time points, and a stack has one such axis. "
                "Pick a time point: read_image(path, time=0)."
            )
        roles = {"?": "z", "t": "z" if self.time is None else "t"}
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
        return axes, self.time or 0

    def pick(self, count: int, listing: str) -> int:
        """Which of a file's `count` separate images to read."""
        if self.series is None and count > 1:
            raise ImageError(f"It holds {count} separate images ({listing}). Pick one: read_image(path, series=0).")
        if not 0 <= (self.series or 0) < count:
            raise ImageError(f"series={self.series} is not among its {count} images, counted from 0.")
        return self.series or 0

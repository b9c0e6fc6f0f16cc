"""The one form that every stage reads an image through."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..core.memory import require_room
from ..core.window import Extent, Window, scattered_windows, triple
from .adaptation import Adaptation
from .geo import Geo
from .scan import Scan

_BAND = 1 << 20  # pixels that a scan of the whole image reads at a time


@dataclass(frozen=True, eq=False, repr=False)
class Image:
    """An image or a stack, with what is known about it. It wraps its array and never copies or changes it.

    `np.asarray(image)` is (rows, cols[, channels]) or ([time points, ]slices, rows, cols[, channels]).
    """

    data: Any
    """The array as it came: NumPy, CuPy, Zarr, Dask, or anything else that takes slices."""
    axes: str
    """A letter for each axis of `data`: z, y, x, c, t (read at `time` alone), or "-" (of length 1)."""
    color: str = "gray"
    """"gray"; "rgb" (the first three channels are sRGB, any more are data); or "channels"."""
    used: tuple[int, ...] = (0,)
    """The channels of `data` that the image consists of."""
    names: tuple[str, ...] = ()
    """The source's names for the channels of `data`, if it has any."""
    colors: tuple[str, ...] = ()
    """The colours that the source shows those channels in, as "#rrggbb" or "", if it has any."""
    alpha: int | None = None
    """The channel of `data` that is 0 where there is no data."""
    nodata: float | None = None
    mask: Image | None = None
    """One more channel, true where there is no data (or several, of which any may be). A flat one holds for
    every slice."""
    spacing: tuple[float, float, float] | None = None
    unit: str | None = None
    has_depth: bool = False
    """Whether the spacing of slices is a known length. Otherwise it only repeats the pixel size."""
    is_time: bool = False
    """Whether the slices are the frames of a time series."""
    interval: float | None = None
    """The seconds from one frame to the next, if they are known."""
    geo: Geo | None = None
    scan: Scan | None = None
    """Where a medical scan lies, and how its file's grid was turned to be shown."""
    name: str | None = None
    path: Path | None = None
    """The file that it was read from."""
    files: tuple[Path, ...] = ()
    """Any other files and stores that its pixels come from."""
    time: int | None = 0
    """The time point that is read. None stands for all those of an image with both time and depth: see `at`."""
    guessed: bool = False
    """Whether nothing said that the slices are slices: they may be channels."""
    adaptation: Adaptation | None = None
    """What suits its brightness to a model. The pipeline applies it; `read`, tables and pictures do not."""

    @property
    def extent(self) -> Extent:
        return triple(self._length(axis) for axis in "zyx")

    @property
    def read_axes(self) -> str:
        return self.axes.replace("-", "").replace("t", "")

    @property
    def is_stack(self) -> bool:
        return "z" in self.axes

    @property
    def pixel_shape(self) -> tuple[int, ...]:
        """The shape of this image's seeds and labels."""
        if self.time is None:
            return (self.time_points, *self.extent)
        return self.extent if self.is_stack else self.extent[1:]

    @property
    def time_points(self) -> int:
        """How many volumes it holds: 1, unless it has both time and depth. `extent` and `read` are of the first."""
        return self._length("t") if self.time is None else 1

    def at(self, time: int) -> Image:
        """One of the `time_points`, as a volume."""
        time = range(self.time_points)[time]
        if self.time is not None:
            return self
        stem, dot, ending = (self.name or "").partition(".")
        name = f"{stem} (time {time}){dot}{ending}" if self.name else f"time {time}"
        mask = self.mask.at(time) if self.mask and self.mask.time is None else self.mask
        return replace(self, time=time, name=name, mask=mask, interval=None)

    def place(self, plane: int) -> dict[str, int]:
        """The "frame" and the "slice" of a plane, counted through all time points, as far as the image has them."""
        if self.time is None:
            return dict(zip(("frame", "slice"), divmod(plane, self.extent[0]), strict=True))
        return dict.fromkeys(("frame",) * self.is_time + ("slice",) * self.is_stack, plane)

    @property
    def channels(self) -> int:
        return len(self.used)

    @property
    def stored_channels(self) -> int:
        return self._length("c")

    @property
    def channel_names(self) -> tuple[str, ...]:
        if self.color == "gray" and (self.stored_channels > 1 or not self.names):
            return ("gray",)
        known = self.names or (("red", "green", "blue") if self.color == "rgb" else ())
        return tuple(known[c] if c < len(known) and known[c] else f"channel {c + 1}" for c in self.used)

    @property
    def channel_colors(self) -> tuple[str | None, ...]:
        """The colour that the file shows each channel in, as "#rrggbb", or None."""
        return tuple((self.colors[c] or None) if c < len(self.colors) else None for c in self.used)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixel_shape + ((self.channels,) if self.channels > 1 else ())

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.data.dtype).newbyteorder("=")

    @property
    def inputs(self) -> tuple[Path, ...]:
        """Every file and store that is known to lie behind this image. No export may overwrite one."""
        return (*filter(None, [self.path]), *self.files, *(self.mask.inputs if self.mask else ()))

    @property
    def lazy(self) -> bool:
        """Whether pixels are loaded only as they are read."""
        return isinstance(self.data, np.memmap) or not in_memory(self.data)

    def read(self, window: Window | None = None, step: int = 1) -> tuple[Any, Any]:
        """The (channels, slices, rows, cols) values of a window, and which of its pixels have data.

        The values may be a view of the source: never write to them. The second array is (slices, rows, cols),
        or None when every pixel read has data. `step` strides rows and columns. Where it is 2, 4,
        8… and a large file has a pyramid, the values come from that: they are for showing, not for computing.
        """
        stored = self.read_stored(window, step)
        first, count = self.used[0], self.channels
        consecutive = self.used == tuple(range(first, first + count))
        values = stored[first : first + count] if consecutive else stored[list(self.used)]
        checks = []
        if values.dtype.kind == "f":
            checks.append(np.isfinite(values).all(axis=0))
        if self.nodata is not None and abs(self.nodata) > 1e30 and values.dtype.kind == "f":
            # The largest float is written out with too few digits to be matched exactly.
            checks.append((abs(values) < np.float64(1e30)).all(axis=0))
        elif self.nodata is not None:
            # Zero, or any value of 8 bits, is also an ordinary level of one band in a real pixel.
            differs, ordinary = values != self.nodata, self.nodata == 0 or self.dtype.itemsize == 1
            checks.append(differs.any(axis=0) if ordinary else differs.all(axis=0))
        if self.alpha is not None:
            checks.append(stored[self.alpha] != 0)
        if self.mask is not None:
            has_data = ~self.mask.read_stored(window, step).any(axis=0)
            checks.append(has_data if self.mask.is_stack else has_data.repeat(values.shape[1], axis=0))
        for check in checks[1:]:
            checks[0] &= check
        return values, checks[0] if checks and not checks[0].all() else None

    def read_stored(self, window: Window | None = None, step: int = 1) -> Any:
        """Like `read`, but every channel of `data`, whether used or not."""
        block = self._cut(window or Window.whole(self.extent), step)
        if hasattr(block, "compute"):
            block = block.compute()
        if not hasattr(block, "__cuda_array_interface__"):
            block = np.asarray(block)
        return self._planar(block).astype(self.dtype, copy=False)

    def planar(self) -> Any:
        """All of `data` as (channels, slices, rows, cols), in its own kind of array: a Dask array stays lazy."""
        return self._planar(self._cut(Window.whole(self.extent), 1))

    def _cut(self, window: Window, step: int) -> Any:
        slices, rows, cols = map(slice, window.start, window.stop, (1, step, step))
        index = {"z": slices, "y": rows, "x": cols, "c": slice(None), "t": self.time or 0, "-": 0}
        return self.data[tuple(index[axis] for axis in self.axes)]

    def _planar(self, block: Any) -> Any:
        absent = "".join(axis for axis in "cz" if axis not in self.axes)
        order = absent + self.read_axes
        return block[(None,) * len(absent)].transpose([order.index(axis) for axis in "czyx"])

    def bands(self) -> Iterator[Window]:
        """Windows of whole rows that cover the image, small enough to read one at a time."""
        _, rows, cols = self.extent
        band = (max(1, _BAND // (rows * cols)), max(1, _BAND // cols), cols)
        return Window.whole(self.extent).tiles(band, self.extent)

    def like(self, channels: int, color: str) -> Image:
        """This image as a model, or the rest of a list, expects it.

        That undoes what was concluded from this image's own pixels: that it is grey, or that its fourth
        channel is padding or transparency.
        """
        stored = tuple(c for c in range(self.stored_channels) if c != self.alpha)
        if channels == self.channels:
            return self if color == self.color else replace(self, color=color)
        if channels == len(stored) or (channels == 3 and len(stored) == 4 and self.color == "gray"):
            return replace(self, color=color, used=stored[:channels])
        if channels == self.stored_channels == 4 and self.alpha is not None:
            return replace(self, color=color, used=(0, 1, 2, 3), alpha=None)
        if (channels, color) == (3, "rgb") and self.color == "gray":
            return replace(self, color=color, used=self.used * 3)
        if not in_memory(self.data) and self.color == "rgb" and channels in (1, 3):
            # A lazy image was not scanned when it was opened, so its middle has to speak for it.
            (window,) = scattered_windows(self.extent, 1, 512)
            sample = replace(self, data=self.read_stored(window), axes="czyx").simplified()
            if sample.channels <= channels:
                return replace(self, color=color, used=stored[:channels])
        raise ValueError(
            f"{self.name or 'The image'} has {_count(self.channels)} ({_listed(self.channel_names)}), "
            f"but {_count(channels)} {'is' if channels == 1 else 'are'} expected."
        )

    def simplified(self) -> Image:
        """This image without a constant fourth channel, and as one channel if its colour is all grey."""
        if self.color != "rgb" or not in_memory(self.data) or self.time is None:
            return self
        image = self
        if self.channels == 4:
            corner = self.read_stored(Window((0, 0, 0), (1, 1, 1)))[3]
            if self._everywhere(lambda stored: stored[3] == corner):
                image = replace(self, used=self.used[:3])
        if image.channels == 3 and self._everywhere(_is_gray):
            image = replace(image, used=self.used[:1], color="gray")
        return image

    def _everywhere(self, test: Any) -> bool:
        # A sparse look settles nearly every colour image at no cost.
        if not test(self.read_stored(step=max(1, max(self.extent[1:]) // 16))).all():
            return False
        return all(test(self.read_stored(band)).all() for band in self.bands())

    def _length(self, axis: str) -> int:
        return int(self.data.shape[self.axes.index(axis)]) if axis in self.axes else 1

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if not in_memory(self.data):
            require_room(prod(self.shape) * self.dtype.itemsize, f"Loading {self!r}")
        if self.time is None:
            return np.stack([self.at(time).__array__(dtype) for time in range(self.time_points)])
        values = replace(self, nodata=None, mask=None, alpha=None).read()[0]
        values = values.get() if hasattr(values, "__cuda_array_interface__") else values
        return np.array(np.moveaxis(values, 0, -1).reshape(self.shape), dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        slices, rows, cols = self.extent
        kind = "frames" if self.is_time else "slices"
        parts = [f"{slices} {kind} of {rows}×{cols}" if self.is_stack else f"{rows}×{cols}", str(self.dtype)]
        if self.time is None:
            parts[0] = f"{self.time_points} time points of {parts[0]}"
        parts.append(self.color if self.color != "channels" else _count(self.channels))
        if self.color == "channels" or self.channels > 3:
            parts[-1] += f" ({_listed(self.channel_names)})"
        if self.spacing:
            sizes = "×".join(f"{size:.6g}" for size in self.spacing[0 if self.has_depth else 1 :])
            parts.append(f"pixel {sizes} {self.unit or ''}".strip())
        if self.interval:
            parts.append(f"every {self.interval:.6g} s")
        if self.geo:
            parts.append(f"EPSG:{self.geo.epsg}" if self.geo.epsg else "georeferenced")
        if self.nodata is not None:
            parts.append(f"nodata {self.nodata:g}")
        if self.alpha is not None or self.mask is not None:
            parts.append("masked")
        return f"<Image {self.name + ': ' if self.name else ''}{', '.join(parts)}>"


def in_memory(array: Any) -> bool:
    """Whether slicing `array` gives a view: it is NumPy's (memory-mapped or not) or CuPy's."""
    return isinstance(array, np.ndarray) or hasattr(array, "__cuda_array_interface__")


def _is_gray(stored: Any) -> Any:
    red, green, blue = stored[:3]
    same = (red == green) & (red == blue)
    return same | ~np.isfinite(stored[:3]).all(axis=0) if stored.dtype.kind == "f" else same


def _count(channels: int) -> str:
    return f"{channels} channel{'s' * (channels != 1)}"


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(names if len(names) <= 8 else (*names[:3], "…", names[-1]))

"""How a session's images are shown. It is saved with the project, and changes no result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..backend.arrays import to_host
from ..core.window import Extent, Window
from ..image import Image
from ..image.sampling import sample_values
from ..io.digests import short_digest
from ..io.rendering import display_ranges
from ..project.planes import Plane

_COLORS = ("#ff0000", "#00ff00", "#0000ff", "#00ffff", "#ff00ff", "#ffff00", "#ffffff")
_FEW_COLORS = {1: ("#ffffff",), 2: ("#ff00ff", "#00ff00")}  # colour-blind eyes tell magenta from green
_BINS, _SAMPLE = 96, 1 << 16


class Channel(NamedTuple):
    """`Channel` in js/protocol.d.ts."""

    on: bool
    color: str
    range: Sequence[float] | None = None
    """The black and the white point; None for those that suit each image."""


class Style(NamedTuple):
    """How labels and marks are drawn."""

    overlay: bool = True
    opacity: float = 0.45
    outlined: bool = False
    coloured: bool = False
    """Whether each object has a colour of its own."""
    hidden: Sequence[int] = ()
    """Class values."""


class Planes(NamedTuple):
    """`Planes` in js/protocol.d.ts."""

    axis: int = 0
    linked: bool = False
    crosshair: Sequence[int] | None = None
    """The row and the column that the planes from the side go through; None for the middle."""


def pixel_sizes(image: Image) -> tuple[float, float, float]:
    """A voxel's depth, height and width on screen, where its width is 1. Only a volume's may differ."""
    depth, height, width = image.spacing if image.spacing and image.is_stack and not image.is_time else (1, 1, 1)
    return depth / width, height / width, 1.0


def is_upside_down(image: Image) -> bool:
    """Whether the slices go towards a patient's head, which belongs at the top of a plane from the side."""
    if not image.scan or "z" not in image.scan.axes:
        return False
    own = image.scan.axes.index("z")
    direction = image.scan.affine[:3, own] * (-1 if own in image.scan.flipped else 1)
    return bool(direction[2] == abs(direction).max())


def kind_of(image: Image) -> str:
    """A name that is the same for the images that share their channels' settings."""
    return short_digest(repr((image.dtype.name, image.color, image.channel_names)))[:8]


def default_channels(image: Image) -> list[Channel]:
    """The first three are on, in the file's own colours if those tell them apart."""
    own = [color for color in image.channel_colors if color and color != "#000000"]
    usable = image.color == "channels" and len(set(own)) == image.channels > 1
    colors = own if usable else _FEW_COLORS.get(image.channels, _COLORS)
    return [Channel(index < 3, colors[index % len(colors)]) for index in range(image.channels)]


class Display:
    """Starts from `record`, which an earlier `Display` gave.

    Attributes
    ----------
    channels : dict
        The channels that the user has changed, by `kind_of` image.
    zoom : (row, col, scale) or None
        The point in the middle of the view, and the screen's pixels to one of the image's; None to fit.
    """

    def __init__(self, record: Mapping[str, Any]) -> None:
        self.channels: dict[str, list[Channel]] = {}
        self.style = Style()
        self.planes = Planes()
        self.zoom: Sequence[float] | None = None
        with suppress(KeyError, TypeError, AttributeError):
            self.channels = {kind: [Channel(*own) for own in all] for kind, all in record["channels"].items()}
            self.style = Style(**record["style"])
            self.planes = Planes(*record["planes"])

    def record(self) -> dict[str, Any]:
        """What is kept for the next time. An overlay or a class that was hidden then shows again."""
        style = {name: getattr(self.style, name) for name in ("opacity", "outlined", "coloured")}
        return {"channels": self.channels, "style": style, "planes": self.planes}

    def channels_of(self, image: Image) -> list[Channel]:
        return self.channels.get(kind_of(image)) or default_channels(image)

    def take(self, image: Image, channels: Sequence[Mapping[str, Any]], **style: Any) -> None:
        """Follow a view that shows `image`. The keywords are `Display` in js/protocol.d.ts."""
        kind, own = kind_of(image), [Channel(**channel) for channel in channels]
        others = {other: value for other, value in self.channels.items() if other != kind}
        self.channels = others if own == default_channels(image) else others | {kind: own}
        self.style = Style(**style)


def composite(image: Image, channels: Sequence[Channel], plane: Plane, step: int) -> np.ndarray:
    """The float32 (rows, cols, 3) picture, from 0 to 255, of a plane, as js/colors.js mixes it."""
    values, valid = sampled_picture(image, plane.whole(image.extent), plane.cell(step))
    values = plane.flat(values)
    picture, automatic = np.zeros((*values.shape[1:], 3), np.float32), display_ranges(image)
    for index, (on, color, ends) in enumerate(channels):
        if on:
            black, white = ends or automatic[index]
            with np.errstate(all="ignore"):  # missing pixels hold anything
                level = np.nan_to_num((to_host(values[index]) - np.float64(black)) / (white - black)).clip(0, 1)
            picture += level.astype(np.float32)[..., None] * np.frombuffer(bytes.fromhex(color[1:]), np.uint8)
    return picture.clip(0, 255) * (1 if valid is None else plane.flat(to_host(valid))[..., None])


def sampled_picture(image: Image, window: Window, cell: Extent) -> tuple[Any, Any]:
    """`Image.read` of the first pixel of each block in a window of a plane."""
    values, valid = image.read(window, max(cell))
    return values[:, :: cell[0]], None if valid is None else valid[:: cell[0]]


def histogram(values: np.ndarray, bins: int = _BINS) -> dict[str, Any]:
    """`Histogram` in js/protocol.d.ts. Whole numbers get bins of equally many, or the bars would form a comb."""
    values = values[np.isfinite(values)].astype(np.float64)
    low, high = (values.min(), values.max()) if values.size else (0, 1)
    if (values == values.round()).all():
        width = np.ceil((high - low + 1) / bins)
        bins = int(np.ceil((high - low + 1) / width))
        high = low + bins * width
    elif high - low <= 1e-9 * abs(low):
        high = low + abs(low)
    return {"ends": [float(low), float(high)], "counts": np.histogram(values, bins, (low, high))[0].tolist()}


def channel_histograms(image: Image) -> list[dict[str, Any]]:
    return [histogram(values) for values in sample_values(image, _SAMPLE, quick=True)]

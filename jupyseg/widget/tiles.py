"""What the browser is sent of an image: square tiles of a pyramid, compressed. js/tiles.js reads them."""

from __future__ import annotations

import zlib
from typing import Any, NamedTuple

import numpy as np

from ..backend.arrays import to_host
from ..core.window import Extent, Window
from ..image import Image
from ..io.rendering import display_ranges
from ..model import Model
from ..result import Result
from ..session.doubt import uncertainty

SIDE = 512
OVERLAYS = ("labels", "probability", "uncertainty")
"""The layers that come from a result. Any other but "picture" is the project's layer of that name."""


class Tile(NamedTuple):
    data: bytes
    """Empty if all its values are 0."""
    runs_of: str | None = None
    """The type of the values if `data` holds runs; None if it is deflated."""


class TileName(NamedTuple):
    """Written "layer:argument/image/slice/level/row/col"; level `n` holds every 2ⁿ-th pixel."""

    layer: str
    arguments: tuple[int, ...]
    image: int
    slice: int
    level: int
    row: int
    col: int

    @classmethod
    def parse(cls, text: str) -> TileName:
        kind, *numbers = text.split("/")
        layer, _, arguments = kind.partition(":")
        return cls(layer, tuple(int(n) for n in arguments.split(",") if n), *map(int, numbers))

    @property
    def step(self) -> int:
        return 1 << self.level

    def window(self, extent: Extent) -> Window:
        span = SIDE * self.step
        start = self.slice, self.row * span, self.col * span
        return Window(start, (start[0] + 1, start[1] + span, start[2] + span)).overlap(Window.whole(extent))


def slice_window(z: int, extent: Extent) -> Window:
    return Window((z, 0, 0), (z + 1, *extent[1:]))


def as_runs(plane: np.ndarray) -> Tile:
    """Whole numbers as the uint32 end of each run of equal values, and then those values in their own type."""
    flat = plane.ravel().astype(_wire_dtype(plane.dtype), copy=False)
    if not flat.any():
        return Tile(b"")
    ends = np.append(np.flatnonzero(flat[1:] != flat[:-1]) + 1, flat.size)
    return Tile(ends.astype("<u4").tobytes() + flat[ends - 1].tobytes(), flat.dtype.name)


def packed_overlay(name: TileName, plane: np.ndarray) -> Tile:
    """A tile of `overlay_plane`: labels as runs, and a map deflated."""
    if name.layer == "labels":
        return as_runs(plane)
    return Tile(zlib.compress(plane.ravel().data, 1) if plane.any() else b"")


def _wire_dtype(dtype: np.dtype) -> np.dtype:
    """The nearest type that JavaScript has an array for."""
    if dtype.kind == "b":
        return np.dtype(np.uint8)
    if dtype.itemsize > 4:
        return np.dtype(np.float64)
    return np.dtype(np.float32) if dtype.kind == "f" else dtype


def picture(image: Image, name: TileName) -> bytes:
    """The values themselves, so that contrast and the readout need no kernel; then the valid flags, if any."""
    values, valid = image.read(name.window(image.extent), name.step)
    planes = np.ascontiguousarray(to_host(values[list(name.arguments)]), _wire_dtype(image.dtype))
    # Huffman coding alone: nearly as small on photographs, and several times faster.
    stream = zlib.compressobj(1, strategy=zlib.Z_HUFFMAN_ONLY)
    return stream.compress(planes.tobytes() + (b"" if valid is None else to_host(valid).tobytes())) + stream.flush()


def overlay_plane(result: Result[Model], name: TileName, window: Window, exact: bool) -> np.ndarray:
    """Part of a tile of labels, or of a map from 1 (none) to 255 (all); 0 where there is no data."""
    if name.layer == "labels":
        return result.labels_in(window, name.step, exact)
    planes = result.probabilities_in(window, name.step, exact)
    if name.layer == "uncertainty":
        plane = uncertainty(planes)
    else:
        plane = planes[[entry.value in name.arguments for entry in result.classes]].sum(axis=0)
    return (plane * 254 + 1.5).astype(np.uint8) * planes.any(axis=0)


def describe(image: Image, index: int, name: str, key: str) -> dict[str, Any]:
    """What a view needs to know of an image: `ImageInfo` in js/protocol.d.ts."""
    words = {"z": "slices", "y": "rows", "x": "columns", "c": "channels"}
    axes = ", ".join(words[axis] for axis in image.read_axes)
    advice = " If the slices are channels, pass channel_axis=." if image.guessed else ""
    return {
        "index": index,
        "name": name,
        "picture": {"key": key, "shape": image.pixel_shape},
        "extent": image.extent,
        "channels": image.channel_names,
        "color": image.color,
        "dtype": _wire_dtype(image.dtype).name,
        "ranges": display_ranges(image),
        "reading": f"Read as ({axes}): {repr(image).removeprefix('<Image ').removesuffix('>')}.{advice}",
    }

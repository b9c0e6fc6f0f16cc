"""What the browser is sent of an image: square tiles of a pyramid, compressed. js/tiles.js reads them."""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..backend.arrays import to_host
from ..core.window import Extent, Window, cells
from ..image import Image
from ..io.rendering import display_ranges
from ..model import Model
from ..objects.doubt import uncertainty
from ..result import Result
from ..session.display import Display, kind_of
from ..session.reduction import block_means, enclosing

SIDE = 512
_LEAST_SIDE = 128
OVERLAYS = ("labels", "probability", "uncertainty", "objects")
"""The layers that come from a result. Any other but "picture" is the project's layer of that name."""


class Tile(NamedTuple):
    data: bytes
    """Empty if all its values are 0."""
    encoding: str | None = None
    """The type of the values if `data` holds runs; "shares" for `_as_shares`; None if it is deflated."""


class TileName(NamedTuple):
    """Written "layer:argument/image/slice/level/row/col"; level `n` has a value for every 2ⁿ-th row and col."""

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
        # Zoomed out, an overlay's tiles are smaller, so that it fills in by whole tiles and none is sent twice.
        span = (max(_LEAST_SIDE, SIDE >> self.level) if self.layer in OVERLAYS else SIDE) * self.step
        start = self.slice, self.row * span, self.col * span
        return Window(start, (start[0] + 1, start[1] + span, start[2] + span)).overlap(Window.whole(extent))


def span(names: Sequence[TileName], extent: Extent) -> Window:
    """The smallest window that holds some tiles."""
    return enclosing(name.window(extent) for name in names)


def as_runs(plane: np.ndarray) -> Tile:
    """Whole numbers as the uint32 end of each run of equal values, and then those values in their own type."""
    flat = plane.ravel().astype(_wire_dtype(plane.dtype), copy=False)
    if not flat.any():
        return Tile(b"")
    ends = np.append(np.flatnonzero(flat[1:] != flat[:-1]) + 1, flat.size)
    return Tile(ends.astype("<u4").tobytes() + flat[ends - 1].tobytes(), flat.dtype.name)


def packed_overlay(name: TileName, planes: Mapping[int, np.ndarray]) -> Tile:
    """A tile from its labels or its `map_plane`, under the key 0; or else from each class's `block_shares`."""
    if 0 not in planes:
        return _as_shares(planes)
    if name.layer == "labels":
        return as_runs(planes[0])
    return Tile(zlib.compress(planes[0].ravel().data, 1) if planes[0].any() else b"")


def _as_shares(planes: Mapping[int, np.ndarray]) -> Tile:
    """Deflated: the number of classes, their values, and a plane for each. A tile of one class is a single run."""
    values = sorted(planes)
    if not values:
        return Tile(b"")
    if len(values) == 1 and planes[values[0]].min() == 255:
        return as_runs(np.full_like(planes[values[0]], values[0]))
    return Tile(
        zlib.compress(b"".join([bytes([len(values), *values]), *(planes[v].data for v in values)]), 1), "shares"
    )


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


def map_plane(result: Result[Model], name: TileName, probabilities: np.ndarray, step: int = 1) -> np.ndarray:
    """A map from 1 (none) to 255 (all), as the mean of each block's pixels with data; 0 where there are none."""
    if name.layer == "uncertainty":
        plane = uncertainty(probabilities)
    else:
        plane = probabilities[[entry.value in name.arguments for entry in result.classes]].sum(axis=0)
    valid = block_means(probabilities.max(axis=0) > 0, step)
    return (block_means(plane, step) / np.maximum(valid, 1e-9) * 254 + 1.5).astype(np.uint8) * (valid > 0)


def previews(result: Result[Model], names: Sequence[TileName]) -> dict[TileName, Tile]:
    """Tiles from the overview of a result that `has_preview`."""
    found, extent = {}, result.image.extent
    for layer, step in {(name.layer, name.step) for name in names}:
        alike = [name for name in names if (name.layer, name.step) == (layer, step)]
        window = span(alike, extent)
        if layer == "labels":
            plane = result.labels_in(window, step, exact=False)
        else:
            plane = map_plane(result, alike[0], result.probabilities_in(window, step, exact=False))
        for name in alike:
            part = Window(*(cells(corner, (1, step, step)) for corner in name.window(extent).within(window)))
            found[name] = packed_overlay(name, {0: plane[part.slices]})
    return found


def describe(image: Image, index: int, name: str, key: str, display: Display) -> dict[str, Any]:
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
        "kind": kind_of(image),
        "looks": [channel._asdict() for channel in display.channels_of(image)],
        "dtype": _wire_dtype(image.dtype).name,
        "ranges": display_ranges(image),
        "reading": f"Read as ({axes}): {repr(image).removeprefix('<Image ').removesuffix('>')}.{advice}",
    }

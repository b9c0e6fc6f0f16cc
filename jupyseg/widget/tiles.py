"""What the browser is sent of an image: square tiles of a pyramid, compressed. js/tiles.js reads them."""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..backend.arrays import to_host
from ..core.window import Extent, Window, cells
from ..image import Image
from ..io.rendering import display_ranges
from ..model import Model
from ..objects.doubt import uncertainty
from ..project.planes import Plane
from ..result import Result
from ..session.display import Display, is_upside_down, kind_of, pixel_sizes, sampled_picture
from ..session.reduction import block_means, enclosing, sampled

if TYPE_CHECKING:
    from ..pipeline.selection import Selection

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
    """Written "layer:argument/image/slice:axis/level/row/col"; level `n` has a value for every 2ⁿ-th row and col."""

    layer: str
    arguments: tuple[int, ...]
    image: int
    plane: Plane
    level: int
    row: int
    col: int

    @classmethod
    def parse(cls, text: str) -> TileName:
        kind, image, where, *numbers = text.split("/")
        layer, _, listed = kind.partition(":")
        arguments = tuple(int(n) for n in listed.split(",") if n)
        return cls(layer, arguments, int(image), Plane(*map(int, where.split(":"))), *map(int, numbers))

    @property
    def step(self) -> int:
        return 1 << self.level

    @property
    def cell(self) -> Extent:
        return self.plane.cell(self.step)

    def window(self, extent: Extent) -> Window:
        # Zoomed out, an overlay's tiles are smaller, so that it fills in by whole tiles and none is sent twice. From
        # the side they are too, since each crosses many of the tiles that a volume is solved in.
        side = max(_LEAST_SIDE, SIDE >> (self.level + bool(self.plane.axis))) if self.layer in OVERLAYS else SIDE
        corners = (side * self.step * n for n in (self.row, self.col, self.row + 1, self.col + 1))
        return self.plane.part(*corners).overlap(Window.whole(extent))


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
    values, valid = sampled_picture(image, name.window(image.extent), name.cell)
    planes = np.ascontiguousarray(to_host(values[list(name.arguments)]), _wire_dtype(image.dtype))
    # Huffman coding alone: nearly as small on photographs, and several times faster.
    stream = zlib.compressobj(1, strategy=zlib.Z_HUFFMAN_ONLY)
    return stream.compress(planes.tobytes() + (b"" if valid is None else to_host(valid).tobytes())) + stream.flush()


def map_plane(result: Result[Model], name: TileName, probabilities: np.ndarray, cell: Extent = (1, 1, 1)) -> np.ndarray:
    """A map from 1 (none) to 255 (all), as the mean of each block's pixels with data; 0 where there are none."""
    if name.layer == "uncertainty":
        plane = uncertainty(probabilities)
    else:
        plane = probabilities[[entry.value in name.arguments for entry in result.classes]].sum(axis=0)
    valid = block_means(probabilities.max(axis=0) > 0, cell)
    return (block_means(plane, cell) / np.maximum(valid, 1e-9) * 254 + 1.5).astype(np.uint8) * (valid > 0)


def previews(result: Result[Model], names: Sequence[TileName]) -> dict[TileName, Tile]:
    """Tiles from the overview of a result that `has_preview`."""
    found, extent = {}, result.image.extent
    for layer, where, cell in {(name.layer, name.plane, name.cell) for name in names}:
        alike = [name for name in names if (name.layer, name.plane, name.cell) == (layer, where, cell)]
        window = span(alike, extent)
        if layer == "labels":
            plane = sampled(partial(result.labels_in, exact=False), window, cell)
        else:
            plane = map_plane(result, alike[0], sampled(partial(result.probabilities_in, exact=False), window, cell))
        for name in alike:
            part = Window(*(cells(corner, cell) for corner in name.window(extent).within(window)))
            found[name] = packed_overlay(name, {0: plane[part.slices]})
    return found


def outline(selection: Selection, plane: Plane) -> dict[str, Any]:
    """An object on one plane: `Outline` in js/protocol.d.ts."""
    mask, (_, top, left) = plane.flat(selection.mask), plane.turned(selection.window.start)
    edges = np.flatnonzero(np.diff(mask.ravel(), prepend=False, append=False)).tolist()
    return {"top": top, "left": left, "rows": len(mask), "cols": mask.shape[1], "step": selection.step, "edges": edges}


def describe(image: Image, index: int, name: str, key: str, display: Display) -> dict[str, Any]:
    """What a view needs to know of an image: `ImageInfo` in js/protocol.d.ts."""
    words = {"z": "frames" if image.is_time else "slices", "y": "rows", "x": "columns", "c": "channels"}
    axes = ", ".join(words[axis] for axis in image.read_axes)
    advice = " If the slices are channels, pass channel_axis=." if image.guessed else ""
    return {
        "index": index,
        "name": name,
        "picture": {"key": key, "shape": image.pixel_shape},
        "extent": image.extent,
        "sizes": pixel_sizes(image),
        "upsideDown": is_upside_down(image),
        "isTime": image.is_time,
        "interval": image.interval,
        "channels": image.channel_names,
        "kind": kind_of(image),
        "channelStyles": [channel._asdict() for channel in display.channels_of(image)],
        "dtype": _wire_dtype(image.dtype).name,
        "ranges": display_ranges(image),
        "reading": f"Read as ({axes}): {repr(image).removeprefix('<Image ').removesuffix('>')}.{advice}",
    }

"""Reading Leica's LIF, with liffile."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.extras import require
from ...image import Image
from ...image.colors import named_color
from ...image.units import pixel_size
from . import lazy
from .request import Request

_LETTERS = {"T": "t", "Z": "z", "Y": "y", "X": "x", "C": "c", "S": "c", "λ": "c", "Λ": "c"}


def read(path: Path, request: Request) -> Image:
    with _open(path) as file:
        # Each tile of a tile scan (axis M) is an image of its own: the file does not stitch them.
        found = [(n, tile) for n, entry in enumerate(file.images) for tile in range(entry.sizes.get("M", 1))]
        labels = [
            entry.path + f" tile {tile}" * ("M" in entry.sizes) for n, tile in found for entry in [file.images[n]]
        ]
        number, tile = found[request.pick(labels)]
        entry = file.images[number]
        dims, known = list(entry.dims), _describe(entry)
    data: Any = lazy.OnDisk(partial(_planes, path, number))
    if "M" in dims:
        data = lazy.picked(data, {dims.index("M"): tile})
    letters = [_LETTERS.get(dim, "?") for dim in dims]
    if "y" not in letters:  # an XZ scan, or a line over time: its rows are the other axis
        letters[letters.index("x") - 1] = "y"
    return request.image(data, "".join(letters), "rgb" if "S" in dims else "channels", **known)


def _open(path: Path) -> Any:
    return require("liffile", "microscopy", "Reading LIF").LifFile(path)


def _describe(entry: Any) -> dict[str, Any]:
    coords = {dim: values for dim, values in entry.coords.items() if dim in "XYZTλΛ" and len(values) > 1}
    steps = {dim: abs(float(values[-1] - values[0])) / (len(values) - 1) for dim, values in coords.items()}
    sizes = {axis: (steps.get(axis.upper(), 0) * 1e6, "µm") for axis in "xyz"}
    if "Y" not in entry.dims:
        sizes["y"] = sizes.pop("z")
    known = pixel_size(**sizes) | {"interval": steps.get("T")}
    if spectrum := [dim for dim in "λΛ" if dim in coords]:
        known["names"] = tuple(f"{metres * 1e9:g} nm" for metres in coords[spectrum[0]])
    elif "S" not in entry.dims:
        channels = entry.xml_element.findall("Data/Image/ImageDescription/Channels/ChannelDescription")
        known["colors"] = tuple(named_color(channel.get("LUTName", "")) for channel in channels)
        if "C" in entry.coords:
            known["names"] = tuple(map(str, entry.coords["C"]))
    return known


@contextmanager
def _planes(path: Path, number: int) -> Iterator[lazy.Planes]:
    with _open(path) as file:
        entry = file.images[number]
        outer = entry.dims[: -len(entry.frames.frame_dims)]

        def plane(position: tuple[int, ...], ranges: list[range]) -> np.ndarray:
            return entry.frame(**dict(zip(outer, position, strict=True)))[lazy.slices(ranges)]

        yield lazy.Planes(entry.shape, entry.dtype, len(outer), plane)

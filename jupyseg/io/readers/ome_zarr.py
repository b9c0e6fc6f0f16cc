"""Reading Zarr arrays and OME-Zarr images."""

from pathlib import Path
from typing import Any

import numpy as np

from ...core.extras import require
from ...image import Image
from ...image.adapters import describe, names_are_rgb
from ...image.axes import layout
from ...image.errors import ImageError
from ...image.units import pixel_size
from .request import Request


def read_zarr(source: Any, request: Request) -> Image:
    """The full-resolution level of a store or an open group, left on disk."""
    zarr = require("zarr", "dask", "Reading Zarr")
    node = zarr.open(source.resolve(), mode="r") if isinstance(source, Path) else source
    while isinstance(node, zarr.Group) and "multiscales" not in _attributes(node):
        # bioformats2raw keeps each image in a numbered group, beside one named OME.
        names = sorted((name for name in node if name != "OME"), key=lambda name: (len(name), name))
        if not names:
            raise ImageError("It holds no array.")
        node = node[names[request.pick(len(names), ", ".join(names[:8]))]]
    if isinstance(node, zarr.Array):
        return describe(node, layout(node.shape, **request.hints))

    attributes = _attributes(node)
    pyramid = attributes["multiscales"][0]
    level = pyramid["datasets"][0]
    data = node[level["path"]]
    # Before version 0.4, axes were bare names, or left out when they were these five.
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in pyramid.get("axes", "tczyx")]
    letters = "".join(_letter(axis) for axis in axes)
    scale = np.ones(len(axes))
    for step in level.get("coordinateTransformations", []) + pyramid.get("coordinateTransformations", []):
        scale *= step.get("scale", 1)
    sizes = {
        letter: (size, axis.get("unit"))
        for letter, size, axis, length in zip(letters, scale, axes, data.shape, strict=True)
        if letter in "yx" or (letter == "z" and length > 1)
    }
    names = [channel.get("label") or "" for channel in attributes.get("omero", {}).get("channels", [])]
    order, time = request.layout(letters, data.shape)
    color = "rgb" if names_are_rgb(tuple(names)) else "channels"
    return describe(data, order, color, time=time, names=tuple(names), **pixel_size(**sizes))


def _attributes(group: Any) -> dict[str, Any]:
    return group.attrs.get("ome", group.attrs)  # version 0.5 moved everything under "ome"


def _letter(axis: dict[str, str]) -> str:
    name = axis["name"].lower()
    return {"time": "t", "channel": "c"}.get(axis.get("type", ""), name if name in tuple("tczyx") else "?")

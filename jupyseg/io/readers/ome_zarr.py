"""Reading Zarr arrays, and OME-Zarr images with ngff-zarr."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...core.extras import require
from ...image import Image
from ...image.adapters import describe, names_are_rgb
from ...image.units import convert, pixel_size, unit_name
from . import lazy
from .request import Request


def read(source: Any, request: Request) -> Image:
    """An image in a store or an open group, left on disk."""
    zarr = require("zarr", "dask", "Reading Zarr")
    nodes = list(_images(zarr.open(source, mode="r") if isinstance(source, Path) else source))
    node = nodes[request.pick([node.path for node in nodes])]
    if isinstance(node, zarr.Array):
        return request.bare(node)

    pyramid = require("ngff_zarr", "dask", "Reading OME-Zarr").from_ngff_zarr(_Documents(node))
    full, axes = pyramid.images[0], pyramid.metadata.coordinateSystems[0].axes
    letters = "".join(_letter(axis) for axis in axes)
    data = lazy.with_levels([node[level.path] for level in pyramid.metadata.datasets], letters)
    # ngff-zarr passes over a scale that all levels share, and channels that have no display range.
    attributes, scale = _attributes(node), np.array([full.scale[axis.name] for axis in axes], float)
    for step in attributes["multiscales"][0].get("coordinateTransformations", []):
        scale *= step.get("scale", 1)
    channels = attributes.get("omero", {}).get("channels", [])
    names = tuple(channel.get("label") or "" for channel in channels)
    sizes = {letter: (float(size), axis.unit) for letter, size, axis in zip(letters, scale, axes, strict=True)}
    known = pixel_size(**{letter: size for letter, size in sizes.items() if letter in "zyx"})
    known["colors"] = tuple(f"#{c['color'][-6:].lower()}" if c.get("color") else "" for c in channels)
    if "t" in sizes:
        known["interval"] = convert(sizes["t"][0], unit_name(sizes["t"][1]), "s")
    order, time = request.layout(letters, data.shape)
    color = "rgb" if names_are_rgb(names) else "channels"
    return describe(data, order, color, time=time, names=names, **request.timing(letters, data.shape, known))


def _images(node: Any) -> Iterator[Any]:
    """The arrays and OME-Zarr images in and under `node`, such as the fields of a plate."""
    if hasattr(node, "shape") or "multiscales" in _attributes(node):
        yield node
        return
    # bioformats2raw keeps each image in a numbered group, beside one named OME.
    for name in sorted((name for name in node if name != "OME"), key=lambda name: (len(name), name)):
        yield from _images(node[name])


class _Documents(Mapping[str, bytes]):
    """The metadata files under an open group, by name. ngff-zarr takes such a mapping, but no Zarr store."""

    def __init__(self, group: Any) -> None:
        self._group = group

    def __getitem__(self, key: str) -> bytes:
        from zarr.buffer import default_buffer_prototype

        folder, _, name = key.rpartition("/")
        node = self._group[folder] if folder else self._group
        return node.metadata.to_buffer_dict(default_buffer_prototype())[name].to_bytes()

    def __iter__(self) -> Iterator[str]:
        return (name for name in ("zarr.json", ".zgroup", ".zattrs") if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _attributes(group: Any) -> dict[str, Any]:
    return group.attrs.get("ome", group.attrs)  # version 0.5 moved everything under "ome"


def _letter(axis: Any) -> str:
    name = axis.name.lower()
    return {"time": "t", "channel": "c"}.get(axis.type, name if name in tuple("tczyx") else "?")

"""Writing labels, instances and probabilities as OME-Zarr."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ...core.classes import LabelClass
from ...core.extras import require
from ...core.window import Window
from ...image import Image
from ...image.units import LONG_NAMES
from .atomic import atomic_path

_DTYPES = {"labels": np.uint8, "instances": np.int32, "probabilities": np.float32}
_INSTANCES = {"image-label": {"version": "0.4"}, "jupyseg": "instances"}
_UNIT_WINDOW = {"min": 0, "max": 1, "start": 0, "end": 1}


def write_zarr(path: Path, sources: Iterable[Any], image: Image, classes: tuple[LabelClass, ...], what: str) -> None:
    """Write labels, instances or probabilities chunk by chunk.

    Each of the image's `time_points` has one of the `sources`: a Dask array, or a function of a `Window`.
    """
    ndim, probabilities, array = 2 + image.is_stack, what == "probabilities", None
    turn = _turn(image.at(0), probabilities)
    with atomic_path(path) as draft:
        for time, source in enumerate(sources):
            chunk, when = (16, 256, 256) if image.is_stack else (1, 1024, 1024), (time,) * (image.time is None)
            if array is None:
                # Every block starts on a chunk's corner, so no two tasks write to one chunk.
                first = chunk[-ndim:] if callable(source) else tuple(sizes[0] for sizes in source.chunks[-ndim:])
                array = _create(draft, image, classes, (1,) * len(when) + first, what)
            if when and not callable(source):
                source[None].store(array, lock=False, regions=(slice(time, time + 1),))
            elif not callable(source):
                source.transpose(turn).store(array, lock=False)
            else:
                for window in Window.whole(image.extent).tiles(chunk, image.extent):
                    block, place = source(window), (slice(None),) * probabilities + window.slices[-ndim:]
                    block = block if image.is_stack else block[..., 0, :, :]
                    array[(*when, *(place[axis] for axis in turn))] = block.transpose(turn)


def _turn(image: Image, probabilities: bool) -> tuple[int, ...]:
    """The order in which the axes of a result are stored: OME-Zarr puts time before channels."""
    axes = tuple(range(len(image.pixel_shape) + probabilities))
    return (1, 0, *axes[2:]) if probabilities and (image.is_time or image.time is None) else axes


def is_own_store(path: Path) -> bool:
    """Whether `path` is laid out exactly as `write_zarr` leaves a store, with nothing added."""
    try:
        entries = {entry.name for entry in path.iterdir()} - {".DS_Store"}
        attributes, array = (json.loads((path / name).read_bytes()) for name in (".zattrs", "0/.zarray"))
        (pyramid,) = attributes.pop("multiscales")
        attributes.pop("geo", None)
        if attributes == _INSTANCES:
            ours = array["dtype"] == "<i4"
        elif attributes.keys() == {"omero"}:
            ours = array["dtype"] == "<f4" and all(
                channel.keys() == {"label", "color", "window"} and channel["window"] == _UNIT_WINDOW
                for channel in attributes["omero"]["channels"]
            )
        else:
            (legend,) = attributes.values()
            ours = array["dtype"] == "|u1" and {tuple(p) for p in legend["properties"]} == {("label-value", "name")}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return False
    return ours and entries == {".zattrs", ".zgroup", "0"} and pyramid.keys() == {"version", "name", "axes", "datasets"}


def _create(path: Path, image: Image, classes: tuple[LabelClass, ...], chunks: tuple[int, ...], what: str) -> Any:
    """An empty OME-Zarr: version 0.4 on Zarr 2, which more viewers open than any other."""
    zarr = require("zarr", "dask", "Writing Zarr")
    probabilities = what == "probabilities"
    chunks = tuple(map(min, chunks, image.pixel_shape))
    letters = "tzyx"[-len(image.pixel_shape) :]
    axes = [{"name": letter, "type": "space"} for letter in letters]
    for axis in axes:
        if image.unit in LONG_NAMES and (axis["name"] != "z" or image.has_depth):
            axis["unit"] = LONG_NAMES[image.unit]
    scale, shape = [1.0, *(image.spacing or (1.0, 1.0, 1.0))][-len(letters) :], image.pixel_shape
    if image.is_time or image.time is None:
        axes[0] = {"name": "t", "type": "time"} | ({"unit": "second"} if image.interval else {})
        scale[0] = image.interval or 1.0
    attributes: dict[str, Any] = {}
    if probabilities:
        axes, scale = [{"name": "c", "type": "channel"}, *axes], [1.0, *scale]
        shape, chunks = (len(classes), *shape), (1, *chunks)
        channels = [{"label": c.name, "color": c.color[1:].upper(), "window": _UNIT_WINDOW} for c in classes]
        attributes["omero"] = {"channels": channels}
    elif what == "instances":
        attributes |= _INSTANCES
    else:
        attributes["image-label"] = {
            "version": "0.4",
            "colors": [{"label-value": c.value, "rgba": [*bytes.fromhex(c.color[1:]), 255]} for c in classes],
            "properties": [{"label-value": c.value, "name": c.name} for c in classes],
        }
    turn = _turn(image, probabilities)
    axes, scale = [axes[n] for n in turn], [scale[n] for n in turn]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": scale}]}
    attributes["multiscales"] = [{"version": "0.4", "name": image.name or "", "axes": axes, "datasets": [level]}]
    if image.geo:
        attributes["geo"] = {"transform": image.geo.transform, "epsg": image.geo.epsg}
    group = zarr.create_group(path, zarr_format=2, attributes=attributes)
    return group.create_array(
        "0",
        shape=[shape[n] for n in turn],
        chunks=[chunks[n] for n in turn],
        dtype=_DTYPES[what],
        fill_value=0,
        chunk_key_encoding={"name": "v2", "separator": "/"},
    )

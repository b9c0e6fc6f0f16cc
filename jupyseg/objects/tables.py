"""Measurements of classes and of objects, in the image's own units. Labels here are (slices, rows, cols)."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..backend.arrays import to_host
from ..core.classes import LabelClass
from ..core.window import Window
from ..image import Image
from .numbering import Numbered, Objects


class _Scale(NamedTuple):
    spacing: tuple[float, ...]
    unit: str
    size: float
    """The area of a pixel, or the volume of a voxel."""

    @property
    def measure(self) -> str:
        return "area" if len(self.spacing) == 2 else "volume"

    @property
    def measure_unit(self) -> str:
        return self.unit + ("²" if len(self.spacing) == 2 else "³")


def _scale(image: Image, ndim: int) -> _Scale:
    # Without the distance between slices, a volume in µm³ would be made up.
    if image.spacing is None or (ndim == 3 and not image.has_depth):
        return _Scale((1.0,) * ndim, "px", 1.0)
    spacing = image.spacing[-ndim:]
    size = prod(spacing)
    if image.geo and ndim == 2 and spacing == image.geo.pixel_size:
        a, b, _, d, e, _ = image.geo.matrix.flat
        size = float(abs(a * e - b * d))  # a sheared pixel is smaller than its sides say
    return _Scale(spacing, image.unit or "unit", size)


def pixel_size(image: Image, deep: bool) -> float:
    """The area of a pixel, or the volume of a voxel if objects are `deep`, as the tables give it."""
    return _scale(image, 2 + deep).size


def count_labels(labels: Any) -> np.ndarray:
    """How many pixels of each slice have each label, as (slices, 256)."""
    import PIL.Image

    if hasattr(labels, "dask"):
        _, down, across = labels.numblocks
        chunks = (labels.chunks[0], (1,) * down, (256,) * across)
        counts = labels.map_blocks(lambda block: count_labels(block)[:, None], chunks=chunks, dtype=int)
        return counts.sum(axis=1).compute().reshape(-1, across, 256).sum(axis=1)
    # Pillow counts bytes as they are; np.bincount first widens them eightfold.
    return np.array([PIL.Image.fromarray(plane).histogram() for plane in labels])


def class_table(counts: np.ndarray, image: Image, classes: Sequence[LabelClass], by_slice: bool) -> pd.DataFrame:
    """One row a class (and slice): its pixels, its area or volume, and its share of the pixels with data."""
    scale = _scale(image, 3 if image.is_stack and not by_slice else 2)
    counts = counts if by_slice else counts.sum(axis=0, keepdims=True)
    pixels = counts[:, [entry.value for entry in classes]]
    columns = {
        "slice": np.repeat(np.arange(len(counts)), len(classes)),
        "value": [entry.value for entry in classes] * len(counts),
        "class": [entry.name for entry in classes] * len(counts),
        "pixels": pixels.ravel(),
        "share": (pixels / counts[:, 1:].sum(axis=1, keepdims=True).clip(1)).ravel(),
        scale.measure: pixels.ravel() * scale.size,
        f"{scale.measure}_unit": scale.measure_unit,
    }
    return pd.DataFrame(columns).drop(columns=[] if by_slice else ["slice"])


def object_table(objects: Objects, image: Image, by_slice: bool, properties: Sequence[str] = ()) -> pd.DataFrame:
    """One row an object: size, position, shape, mean of each channel, and any more regionprops `properties`."""
    _, rows, cols = image.extent
    tables = []
    for z, numbered in enumerate(objects.numbered(by_slice or not image.is_stack)):
        window = Window((z, 0, 0), (z + 1, rows, cols)) if by_slice else Window.whole(image.extent)
        tables.append(_measure(numbered, image, window, objects.classes, properties))
        if by_slice:
            tables[-1].insert(1, "slice", z)
    return _concatenated(tables)


def with_frames(table: pd.DataFrame, frames: Any, image: Image) -> pd.DataFrame:
    """`table` with each row's `frame` and, if the interval is known, its `time` in seconds."""
    at = int("object" in table)
    table.insert(at, "frame", frames)
    if image.interval:
        table.insert(at + 1, "time", table["frame"] * image.interval)
    return table


def through_time(tables: list[pd.DataFrame], counts: Sequence[int], image: Image) -> pd.DataFrame:
    """The tables of all time points as one. `counts` are their numbers of counted objects, which come first."""
    before, later = np.cumsum([0, *counts]), sum(counts)
    for time, table in enumerate(tables):
        if "object" in table:
            counted = table["object"] <= counts[time]
            table["object"] += np.where(counted, before[time], later - counts[time])
            later += int(np.count_nonzero(~counted))
        with_frames(table, time, image)
    return _concatenated(tables)


def with_tracks(table: pd.DataFrame, tracks: np.ndarray, parents: np.ndarray) -> pd.DataFrame:
    """`table` with each counted object's `track` and `parent`. Other objects get 0."""
    at = np.minimum(table["object"].to_numpy(int), len(tracks) + 1) - 1
    for place, (name, values) in enumerate((("track", tracks), ("parent", parents)), 1):
        table.insert(place, name, np.append(values, 0).astype(int)[at])
    return table


def voxel_spacing(image: Image, deep: bool) -> tuple[float, ...]:
    """The sides of a pixel, or of a voxel if objects are `deep`, as the tables have them."""
    return _scale(image, 2 + deep).spacing


def joined(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The tables of several images as one, with their names in a first column."""
    table = _concatenated(list(tables.values()))
    names = np.repeat(np.array(list(tables), object), [len(own) for own in tables.values()])
    table.insert(0, "image", pd.array(names, dtype="str"))
    return table


def _concatenated(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Empty tables are left out, since their columns may have other types."""
    return pd.concat([table for table in tables if len(table)] or tables[:1] or [pd.DataFrame()], ignore_index=True)


def _measure(
    numbered: Numbered, image: Image, window: Window, classes: Sequence[LabelClass], properties: Sequence[str]
) -> pd.DataFrame:
    from .measuring import geometry

    objects, values, numbers = numbered
    scale = _scale(image, objects.ndim)
    found = geometry(objects, len(values), scale.spacing)
    pixels, names = found.pop("pixels"), {entry.value: entry.name for entry in classes}
    columns: dict[str, Any] = {
        "object": numbers,
        "value": values.astype(int),
        "class": pd.array([names[value] for value in values.tolist()], dtype="str"),
        "pixels": pixels,
        scale.measure: pixels * scale.size,
        "equivalent_diameter": (2 * objects.ndim * pixels * scale.size / np.pi) ** (1 / objects.ndim),
        **found,
    }
    if image.geo and image.geo.transform:
        centres = np.array([found["centroid_col"] + 0.5, found["centroid_row"] + 0.5, np.ones(len(values))])
        columns["map_x"], columns["map_y"] = image.geo.matrix @ centres
    planes = to_host(image.read(window)[0])
    for channel, (name, plane) in enumerate(zip(image.channel_names, planes, strict=True), 1):
        total = np.bincount(objects.ravel(), plane.astype(float).ravel(), len(values) + 1)[1:]
        columns[f"mean_{name}" + (f" ({channel})" if f"mean_{name}" in columns else "")] = total / pixels
    if more := [name for name in properties if name not in columns]:
        intensity = np.moveaxis(planes, 0, -1).reshape(objects.shape + image.shape[len(image.pixel_shape) :])
        from skimage.measure import regionprops_table

        try:
            columns |= regionprops_table(objects, intensity, more, spacing=scale.spacing)
        except AttributeError as error:
            raise ValueError(f"properties are names from skimage.measure.regionprops. {error}") from error
    return pd.DataFrame(columns | {"length_unit": scale.unit, f"{scale.measure}_unit": scale.measure_unit})

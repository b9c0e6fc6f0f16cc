"""An image with both time and depth, as a volume for each time point. Two are in memory at most."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Mapping
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..core.cache import Cache, cached_property
from ..core.memory import require_room
from ..core.window import Window
from ..image import Image
from ..image.adapters import is_instance, layout_hints
from ..io.readable import Readable
from ..io.readers.annotations import is_outlines
from ..io.readers.folders import is_folder
from ..io.readers.images import read_file
from ..io.readers.request import Request
from .solution import Solution, planes_by_class


def by_frame(value: Any, image: Image, flat: bool = False) -> list[Any]:
    """Seeds, pins, labels, probabilities or a mask over all of `image`, as one entry for each time point.

    They may be a list already, or a mapping from time points. With `flat`, one volume or slice serves them all.
    """
    count, times = image.time_points, range(image.time_points)
    value = value.labels if isinstance(value, Readable) else value
    value = value.data if is_instance(value, "xarray", "DataArray") else value
    if value is None or (isinstance(value, list | tuple) and len(value) == count):
        return list(value or [None] * count)
    if isinstance(value, Mapping) and set(value) <= set(times):
        return [value.get(time) for time in times]
    if isinstance(value, str | os.PathLike) and not (is_outlines(value) or is_folder(value)):
        value = read_file(Path(value), Request(layout_hints(color="gray"), by_index=True), {})
    shape = value.pixel_shape if isinstance(value, Image) else tuple(getattr(value, "shape", ()))
    if isinstance(value, Image) and shape == image.pixel_shape:
        return [value.at(time) for time in times]
    if image.pixel_shape in (shape, shape[1:], shape[:-1]):
        return [value[time] if shape[:4] == image.pixel_shape else value[:, time] for time in times]
    if flat and shape in (image.extent, image.extent[1:]):
        return [value] * count
    raise ValueError(
        f"The image has (time, slices, rows, cols) {image.pixel_shape}. Give an array or a file of that shape, or "
        f"{{time point: volume}}, not {f'one of shape {shape}' if shape else type(value).__name__}."
    )


class FramesSolution:
    """`solve(time)` gives a time point's solution. Its arrays have time before the slices.

    Objects are numbered through all time points.
    """

    nearness = 0.0

    def __init__(self, image: Image, solve: Callable[[int], Solution], values: list[int]) -> None:
        self.image, self.marked, latest = image, np.array(values, np.uint8), Cache(2)
        self.frames = [
            _Frame(lambda time=time: latest.get(time, lambda: solve(time), lambda _: 1))  # type: ignore[misc]
            for time in range(image.time_points)
        ]

    @property
    def object_width(self) -> float:
        return self.frames[0].object_width

    @cached_property
    def labels(self) -> Any:
        return self._stacked(lambda time: self.frames[time].labels, np.uint8)

    @cached_property
    def instances(self) -> Any:
        return self._stacked(self.instances_at, np.int32)

    @property
    def instance_classes(self) -> np.ndarray:
        return np.concatenate([frame.instance_classes for frame in self.frames])

    @property
    def probabilities(self) -> Any:
        def planes(time: int) -> Any:
            return planes_by_class((own := self.frames[time]).probabilities, own.marked, self.marked.tolist())

        return self._stacked(planes, np.float32, len(self.marked)).swapaxes(0, 1)

    def instances_at(self, time: int) -> Any:
        own = self.frames[time].instances
        return own + (own > 0) * np.int32(sum(len(frame.instance_classes) for frame in self.frames[:time]))

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        raise ValueError("This result has time points: read a window of one, from result.frame(time).")

    probabilities_in = instances_in = labels_in

    def _stacked(self, read: Callable[[int], Any], dtype: type, planes: int = 1) -> Any:
        first, count = read(0), len(self.frames)
        if hasattr(first, "dask"):
            return np.stack([first, *map(read, range(1, count))])
        size = planes * np.dtype(dtype).itemsize * prod(self.image.pixel_shape)
        require_room(size, f"All time points of {self.image!r}", "Read result.frame(time), or save as .zarr.")
        out: np.ndarray = np.empty((count, *first.shape), dtype)
        for time in range(count):
            out[time] = read(time) if time else first
        return out


class _Frame:
    """A time point's solution. Once read, its labels and objects are kept compressed, and the rest is let go."""

    def __init__(self, live: Callable[[], Any]) -> None:
        self._live, self._kept, self._packed = live, dict[str, Any](), dict[str, bytes]()

    @property
    def labels(self) -> Any:
        return self._array("labels", np.uint8)

    @property
    def instances(self) -> Any:
        return self._array("instances", np.int32)

    @property
    def pixels(self) -> Solution:
        return getattr(live := self._live(), "pixels", live)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._kept[name] if name in self._kept else getattr(self._live(), name)

    def _array(self, name: str, dtype: type) -> Any:
        if name not in self._packed:
            live = self._live()
            if hasattr(live.labels, "dask"):
                return getattr(live, name)
            counted = hasattr(live, "instances_in")
            small = ("image", "marked", "nearness", *("instance_classes", "object_width") * counted)
            self._kept = {own: getattr(live, own) for own in small}
            arrays = {own: np.ascontiguousarray(getattr(live, own)) for own in ("labels", "instances")[: 1 + counted]}
            self._packed = {own: zlib.compress(array.data, 1) for own, array in arrays.items()}
        return np.frombuffer(bytearray(zlib.decompress(self._packed[name])), dtype).reshape(self.image.extent)

"""A result's objects as a view knows them: by keys that stay the same while other objects are edited."""

from __future__ import annotations

from functools import cache, partial
from typing import Any

import numpy as np

from ..core.window import Extent, Window
from ..model import Model
from ..result import Result
from .display import histogram

MOST_COUNTED = 1 << 26
"""The most pixels that are split only to count their objects in the legend."""
_BOOKKEEPING = ("object", "value", "slice", "frame", "track", "parent")
_LENGTHS = ("equivalent_diameter", "axis_major_length", "axis_minor_length", "perimeter")


def object_keys(numbers: np.ndarray, window: Window, extent: Extent) -> np.ndarray:
    """For 0 and each number in a window that holds its objects whole, a uint32 whose last byte is left for a class.

    An object's number changes whenever an earlier object is cut or joined. Its key comes from its first pixel instead,
    so its colour stays, and a tile that an edit has not touched is not sent again.
    """
    flat = numbers.reshape(-1)
    starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)[::-1]
    first = np.zeros(int(flat[starts].max()) + 1, np.int64)
    first[flat[starts]] = starts  # of repeated numbers, the last to be assigned stays
    at = np.add(np.unravel_index(first, numbers.shape), np.reshape(window.start, (3, 1)))
    keys = (np.ravel_multi_index(tuple(at), extent) % 0xFFFFFF + 1).astype(np.uint32) << 8
    keys[0] = 0
    return keys


class KeyedObjects:
    """Reads windows of one slice of a result, with each object's key and class in place of its number."""

    def __init__(self, result: Result[Model]) -> None:
        self._result, self._extent = result, result.image.extent
        self._whole: tuple[np.ndarray, np.ndarray] | None = None

    def whole(self) -> tuple[np.ndarray, np.ndarray]:
        """The instances as (slices, rows, cols), and the key of each number."""
        if self._whole is None:
            numbers = np.asarray(self._result.instances).reshape(self._extent)
            keys = object_keys(numbers, Window.whole(self._extent), self._extent)
            keys[1:] |= self._result.instance_classes
            self._whole = numbers, keys
        return self._whole

    def counts(self) -> dict[int, int]:
        """The number of objects of each counted class."""
        counts = np.bincount(self._result.instance_classes, minlength=256)
        return {entry.value: int(counts[entry.value]) for entry in self._result.counted}

    def read(self, window: Window, step: int) -> np.ndarray:
        from ..objects.edits import window_of_objects

        result = self._result
        if not result.tiled:
            numbers, keys = self.whole()
            return keys.take(numbers[window.slices][:, ::step, ::step])
        read = cache(partial(result.instances_in, exact=False))
        around = window_of_objects(read, window, self._extent, not result.image.is_time)
        numbers = read(around)
        own = numbers[window.within(around).slices][:, ::step, ::step]
        keys = object_keys(numbers, around, self._extent).take(own)
        return keys | result.labels_in(window, step, True) * (own > 0)


class Measurements:
    """The measurements of a result's counted objects. Making one takes a pass over all pixels."""

    def __init__(self, result: Result[Model]) -> None:
        self.table = table = result.objects([entry.value for entry in result.counted])
        self.keys = KeyedObjects(result).whole()[1][table["object"].to_numpy()] >> 8
        numeric = table.select_dtypes("number").columns
        self.measures = [name for name in numeric if name not in (*_BOOKKEEPING, "pixels")]
        self._size = "volume" if "volume" in table else "area"

    def distribution(self, measure: str) -> dict[str, Any]:
        """`Distribution` in js/protocol.d.ts, of `measure` if there is one such, or else of the size."""
        measure = measure if measure in self.measures else self._size
        values = self.table[measure].to_numpy(float)
        return {
            "measures": [(self._title(name), name) for name in self.measures],
            "measure": measure,
            "isSize": measure == self._size,
            "keys": self.keys[known := np.isfinite(values)].tolist(),
            "values": values[known].tolist(),
            "histogram": histogram(values, int(np.clip(2 * len(values) ** 0.5, 10, 48))),
        }

    def describe(self, key: int) -> dict[str, Any] | None:
        """`ObjectInfo` in js/protocol.d.ts."""
        if not len(places := np.flatnonzero(self.keys == key)):
            return None
        row = self.table.iloc[places[0]]
        shown = [name for name in self.measures if not name.startswith("centroid") and np.isfinite(row[name])]
        return {
            "key": key,
            "title": f"{row['class']} {row['object']}",
            "rows": [(self._title(name), float(row[name])) for name in shown],
            "slice": round(row.get("centroid_slice", row.get("slice", 0))),
            "pixel": [round(row["centroid_row"]), round(row["centroid_col"])],
            "radius": float(row["pixels"] ** (1 / (3 if self._size == "volume" else 2))),
        }

    def outside(self, measure: str, low: float, high: float) -> np.ndarray:
        """The numbers of the objects whose `measure` is not in a range."""
        return self.table["object"][~self.table[measure].between(low, high)].to_numpy()

    def _title(self, name: str) -> str:
        column = f"{name}_unit" if name == self._size else "length_unit" if name in _LENGTHS else None
        words = f"mean {name[5:]}" if name.startswith("mean_") else name.replace("_", " ")
        return f"{words} ({self.table[column].iloc[0]})" if column and len(self.table) else words

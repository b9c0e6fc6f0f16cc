"""What tables, files and pictures read of a result."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, Self, TypeVar

import numpy as np

from ..core.classes import LabelClass
from ..core.memory import require_room
from ..core.window import Window
from ..image import Image
from ..objects.numbering import Objects

Classes = str | int | Sequence[str | int] | None
"""A class's name or value, a list of them, or None for the default."""

_OBJECT_BYTES = 24  # a pixel, while objects are numbered and measured


class Readable(ABC):
    """The arrays of a `Result`."""

    classes: tuple[LabelClass, ...]
    counted: tuple[LabelClass, ...]

    @property
    @abstractmethod
    def image(self) -> Image: ...

    @property
    @abstractmethod
    def labels(self) -> Any: ...

    @property
    @abstractmethod
    def probabilities(self) -> Any: ...

    @property
    @abstractmethod
    def instances(self) -> Any: ...

    @property
    @abstractmethod
    def instance_classes(self) -> np.ndarray: ...

    @abstractmethod
    def frame(self, time: int) -> Self:
        """The result of one time point, of an image with both time and depth."""

    @property
    @abstractmethod
    def adaptation(self) -> float: ...

    @property
    @abstractmethod
    def lazy(self) -> bool:
        """Whether labels and probabilities are Dask arrays."""

    @property
    @abstractmethod
    def has_preview(self) -> bool:
        """Whether reads that are not `exact` are answered at once."""

    @abstractmethod
    def labels_in(self, window: Window, step: int = 1, exact: bool | None = None) -> np.ndarray: ...

    @abstractmethod
    def instances_in(self, window: Window, step: int = 1, exact: bool = True) -> np.ndarray: ...

    @abstractmethod
    def probabilities_in(self, window: Window, step: int = 1, exact: bool | None = None) -> np.ndarray: ...


_Result = TypeVar("_Result", bound=Readable)


def chosen_classes(known: Sequence[LabelClass], classes: Classes) -> tuple[LabelClass, ...]:
    """Those of the `known` classes that a user has named."""
    if classes is None:
        return tuple(known)
    wanted = [classes] if isinstance(classes, str | int | np.integer | LabelClass) else list(classes)
    for key in wanted:
        if not any(key in (entry, entry.name, entry.value) for entry in known):
            listed = ", ".join(f"{entry.value} {entry.name!r}" for entry in known)
            raise ValueError(f"There is no class {key!r}. The classes are {listed}.")
    return tuple(entry for entry in known if {entry, entry.name, entry.value} & set(wanted))


def object_classes(
    known: Sequence[LabelClass], counted: Sequence[LabelClass], classes: Classes
) -> tuple[LabelClass, ...]:
    """The classes whose objects are exported: by default the `counted` ones, or all if none is."""
    return tuple(counted) if classes is None and counted else chosen_classes(known, classes)


def objects_of(result: Readable, classes: Classes) -> Objects:
    """The objects of some of a result's classes."""
    chosen, labels = object_classes(result.classes, result.counted, classes), labels_in_memory(result, _OBJECT_BYTES)
    depth = 1 if result.image.is_time else result.image.extent[0]
    if not result.counted:
        return Objects(labels, chosen, depth=depth)
    instances = np.asarray(result.instances).reshape(labels.shape)
    return Objects(labels, chosen, result.counted, instances, np.asarray(result.instance_classes), depth)


def frames_of(result: _Result) -> Iterator[_Result]:
    """The result of each time point; or the result itself, unless it has both time and depth."""
    image = result.image
    return map(result.frame, range(image.time_points)) if image.time is None else iter([result])


def labels_in_memory(result: Readable, bytes_each: int) -> np.ndarray:
    """The (slices, rows, cols) labels of all time points, for an export that takes `bytes_each` for a pixel."""
    require_room_for(result.image, bytes_each)
    return np.asarray(result.labels).reshape(-1, *result.image.extent[1:])


def require_room_for(image: Image, bytes_each: int) -> None:
    advice = "Labels and probabilities save lazily, chunk by chunk, as .zarr."
    require_room(bytes_each * prod(image.pixel_shape), f"This export of {image!r}", advice)

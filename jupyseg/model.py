"""What was learned from marks, without the marks: it predicts on other images, and lives in a file."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from math import prod
from pathlib import Path
from time import monotonic
from typing import IO, TYPE_CHECKING, Any, overload
from zipfile import BadZipFile, ZipFile, is_zipfile
from zlib import error as ZlibError

import numpy as np

from .backend.device import Device
from .backend.pool import parallel_map
from .core.cache import Cache
from .core.classes import MAX_CLASSES, LabelClass, as_classes
from .core.extras import require
from .core.marks import Marks
from .core.registry import check_numbers, check_whole, describe, rebuild
from .core.timing import stage
from .core.window import Extent, Window
from .image import Image
from .image.collection import ImageList, ImageSource
from .image.reference import Reference
from .io.readers.folders import image_names, listed_images
from .io.readers.formats import MODULES, suffix_of
from .io.readers.images import open_image
from .io.writers.atomic import atomic_path
from .pipeline.calibration import choose_device
from .pipeline.examples import Example, examples_of
from .pipeline.frames import FramesSolution, by_frame
from .pipeline.inputs import masked, masks_for, snapshots
from .pipeline.lazy import LazySolution
from .pipeline.objective import FittedStages
from .pipeline.predict import Predictor
from .pipeline.prepare import Preprocessing
from .pipeline.solution import Solution
from .result import Result
from .results import Results

if TYPE_CHECKING:  # the object stage is imported where it is used: the widget shows before Numba is
    from .objects.counting import Counting

FORMAT = 2
_LARGEST_FILE = 1 << 28  # bytes once unpacked; a forest takes well under a megabyte

File = str | os.PathLike[str] | IO[bytes]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Appearance and smoothing, with what makes other images like the training image. Where marks lay plays no part."""

    classes: tuple[LabelClass, ...]
    predictor: Predictor
    counting: Counting | None = None
    """How it finds objects, if it counts any."""

    @property
    def counted(self) -> tuple[LabelClass, ...]:
        """The classes whose objects it counts."""
        return tuple(entry for entry in self.classes if self.counting and entry.value in self.counting.counted)

    @property
    def channels(self) -> int:
        return self.predictor.preprocessing.normalisation.channels

    @property
    def color(self) -> str:
        return self.predictor.preprocessing.normalisation.color

    @property
    def halo(self) -> Extent:
        """The pixels around a block of a large image that its labels depend on."""
        return self.predictor.blocks((1, 1 << 30, 1 << 30))[1]

    @property
    def fingerprint(self) -> str:
        """A digest that is the same for the same model, saved or not."""
        digest = sha256()
        for array in self._arrays().values():
            digest.update(array.tobytes())
        return digest.hexdigest()

    @overload
    def predict(
        self,
        image: ImageList,
        *,
        channel_axis: int | None = ...,
        spacing: Any = ...,
        time_axis: int | None = ...,
        interval: float | None = ...,
        mask: Any = ...,
        adapt: bool = ...,
        device: str | Device = ...,
    ) -> Results[Model]: ...

    @overload
    def predict(
        self,
        image: ImageSource,
        *,
        channel_axis: int | None = ...,
        spacing: Any = ...,
        time_axis: int | None = ...,
        interval: float | None = ...,
        mask: Any = ...,
        adapt: bool = ...,
        device: str | Device = ...,
    ) -> Result[Model]: ...

    def predict(
        self,
        image: ImageSource | ImageList,
        *,
        channel_axis: int | None = None,
        spacing: Any = None,
        time_axis: int | None = None,
        interval: float | None = None,
        mask: Any = None,
        adapt: bool = True,
        device: str | Device = "auto",
    ) -> Result[Model] | Results[Model]:
        """Give every pixel of another image one of this model's classes.

        Parameters
        ----------
        image : array, path, list of them, folder or pattern
            With the channels that the model was trained on. Named ones are matched by name.
        channel_axis, spacing, time_axis, interval : optional
            How to read the image, as in `segment`.
        mask : array or path, optional
            True inside the region to segment, as in `segment`.
        adapt : bool, default True
            Match each image's light, exposure and stain to the training image's. False keeps that one's scale.
        device : {"auto", "cpu", "cuda"}

        Returns
        -------
        Result, or Results for several images
            The files among those are solved when they are read. A Dask array's labels are a Dask array too.
        """
        reading = {"channel_axis": channel_axis, "spacing": spacing, "time_axis": time_axis, "interval": interval}
        solve = partial(self._solution, adapt=adapt, device=device, reading=reading)
        images = listed_images(image) or image
        if not isinstance(images, list | tuple):
            return self._result(solve(snapshots([image])[0], masks_for(mask, 1)[0]))

        def result(source: ImageSource, own: Any) -> Result[Model]:
            if isinstance(source, str | os.PathLike):
                return Result(
                    partial(solve, Path(source).expanduser().absolute(), own), self.classes, lambda: self, self.counted
                )
            return self._result(solve(snapshots([source])[0], own))

        pairs = zip(images, snapshots(masks_for(mask, len(images))), strict=True)
        results = parallel_map(lambda pair: result(*pair), pairs)
        return Results(results, image_names(images), {"adapt": adapt, "mask": mask} | reading)

    def predict_lazily(self, image: Image, device: str = "auto", adapt: bool = True) -> Result[Model]:
        """Like `predict` for a Dask array, and also for an image that lies on disk."""
        return self._result(self._lazy_solution(image, device, adapt))

    def with_network(
        self, examples: Callable[[], list[Example]], progress: Callable[[float], object] | None = None
    ) -> Model:
        """This model with a network that has learned from the `examples`: see `Result.train_network`."""
        start = monotonic()
        require("torch", "deep", "Training a network")
        from .pipeline.network_training import with_network

        return replace(self, predictor=with_network(self.predictor, examples(), progress, start))

    def examples_in(self, image: Image, labels_in: Callable[[Window], np.ndarray]) -> list[Example]:
        """What the labels of one image, which is adapted already, can teach."""
        predictor = replace(self.predictor, scale=self.predictor.scale * self.predictor.reference.scale(image))
        prepared = predictor.prepared(image, Cache(1), Device("cpu"))
        return examples_of(prepared, Marks.none(prepared.whole.stop), labels_in, predictor.fitted.marked)

    def save(self, path: File) -> None:
        """Write the model as a ZIP of NumPy arrays, which `load_model` reads.

        Parameters
        ----------
        path : path or binary file

        Raises
        ------
        ValueError
            If the model uses your own function, array or estimator, which only a pickle could hold.
        """
        arrays: dict[str, Any] = self._arrays()
        if isinstance(path, str | os.PathLike):
            if (target := Path(path).expanduser()).exists() and suffix_of(target) in MODULES:
                raise FileExistsError(f"{path} is an image, and saving the model would overwrite it.")
            with atomic_path(path) as draft, draft.open("wb") as file:
                np.savez_compressed(file, **arrays)
        else:
            np.savez_compressed(path, **arrays)

    def _solution(
        self, source: ImageSource, mask: Any, adapt: bool, device: str | Device, reading: dict[str, Any]
    ) -> Solution:
        image = open_image(source, channels=self.channels, **reading)
        if image.time is None:
            masks = by_frame(mask, image, flat=True)
            return self._frames(image, lambda time: self._solution(image.at(time), masks[time], adapt, device, {}))
        image = masked(image, mask)
        if image.lazy and hasattr(image.data, "dask"):
            return self._lazy_solution(image, device.setting if isinstance(device, Device) else device, adapt)
        return self.solution(image, device, adapt)

    def solution(self, image: Image, device: str | Device, adapt: bool) -> Solution:
        """The pipeline's own arrays for an opened image. With a `Device`, a large one is solved as it is read."""
        predictor, image = self.predictor.conform(image, adapt)
        with stage("adapt"):
            image = replace(image, adaptation=predictor.reference.adaptation(image))
        # A session brings its own device, and reads a large image tile by tile.
        place = device if isinstance(device, Device) else choose_device(device, lambda: prod(image.extent), keep=False)
        return self._with_objects(predictor.solve(image, place, at_once=place is not device), place)

    def _lazy_solution(self, image: Image, device: str, adapt: bool) -> Solution:
        if image.time is None:
            return self._frames(image, lambda time: self._lazy_solution(image.at(time), device, adapt))
        values = [entry.value for entry in self.classes]
        return self._with_objects(LazySolution(*self.predictor.conform(image, adapt), values, device), device)

    def _frames(self, image: Image, solve: Callable[[int], Solution]) -> Solution:
        self.predictor.conform(image.at(0), False)  # so that other channels are refused now
        return FramesSolution(image, solve, [entry.value for entry in self.classes])

    def _with_objects(self, solution: Solution, device: Device | str) -> Solution:
        if not self.counting:
            return solution
        from .pipeline.lazy_objects import with_objects

        counting = self.counting.scaled(1 / self.predictor.reference.scale(solution.image))
        return with_objects(solution, self.predictor.preprocessing.normalisation, counting, device)

    def _result(self, solution: Solution) -> Result[Model]:
        return Result(lambda: solution, self.classes, lambda: self, self.counted)

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {}
        header = {
            "format": "jupyseg model",
            "version": FORMAT,
            "classes": self.classes,
            "recipe": describe(self.predictor.preprocessing, arrays),
            "rule": describe(self.predictor.fitted, arrays),
            "smoothness": float(self.predictor.smoothness),
            "offsets": self.predictor.offsets.tolist(),
            "scale": float(self.predictor.scale),
            "reference": describe(self.predictor.reference, arrays),
        }
        if self.counting:
            header["counting"] = describe(self.counting, arrays)
        return {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays}

    def __repr__(self) -> str:
        names = ", ".join(entry.name for entry in self.classes)
        return (
            f"<Model of {names}, for {self.color if self.color != 'channels' else f'{self.channels}-channel'} images>"
        )


class _NewerFormat(Exception):
    pass


def is_model_file(source: Any) -> bool:
    """Whether `source` is the path of a ZIP that is laid out as a model, whatever its ending."""
    if not (isinstance(source, str | os.PathLike) and is_zipfile(path := Path(source).expanduser())):
        return False
    with ZipFile(path) as file:
        return "header.npy" in file.namelist()


def load_model(path: File) -> Model:
    """Read what `Model.save` wrote. Nothing in the file is ever run.

    Parameters
    ----------
    path : path or binary file

    Raises
    ------
    ValueError
        If the file is no model, is damaged, or has a newer format.
    """
    if isinstance(path, str | os.PathLike):
        with Path(path).expanduser().open("rb") as file:
            return load_model(file)
    name = getattr(path, "name", "The file")
    try:
        with np.lib.npyio.NpzFile(path, allow_pickle=False) as arrays:
            return _model(arrays)
    except _NewerFormat as version:
        message = f"{name} is in model format {version}, and this jupyseg reads up to {FORMAT}: upgrade jupyseg."
        raise ValueError(message) from None
    except (
        BadZipFile,
        ZlibError,
        EOFError,
        KeyError,
        IndexError,
        TypeError,
        ValueError,
        AttributeError,
    ) as error:
        raise ValueError(f"{name} is not a jupyseg model, or is damaged ({error}).") from error


def _model(arrays: Any) -> Model:
    if sum(entry.file_size for entry in arrays.zip.infolist()) > _LARGEST_FILE:
        raise ValueError("it is far too large")
    header = json.loads(arrays["header"].tobytes())
    if header["format"] != "jupyseg model":
        raise ValueError(f"it says that it is a {header['format']}")
    check_whole("its version", header["version"], range(1, 1 << 16))
    if header["version"] > FORMAT:
        raise _NewerFormat(header["version"])
    classes = as_classes([LabelClass(*entry) for entry in header["classes"]])
    preprocessing, fitted = rebuild(header["recipe"], arrays), rebuild(header["rule"], arrays)
    if not {entry.value for entry in classes} >= set(fitted.marked.tolist()):
        raise ValueError("its classifier and classes differ")
    if not (isinstance(preprocessing, Preprocessing) and isinstance(fitted, FittedStages)):
        raise ValueError("a part is missing")
    if header["version"] == 1:
        header |= {"offsets": [0] * len(fitted.marked), "scale": 1}
    check_numbers("offsets", header["offsets"], 0, 100, MAX_CLASSES)
    offsets = np.array(header["offsets"], np.float32)
    reference = rebuild(header["reference"], arrays) if "reference" in header else Reference()
    predictor = Predictor(preprocessing, fitted, header["smoothness"], offsets, header["scale"], reference)
    predictor.check()
    if "counting" not in header:
        return Model(classes, predictor)
    from .objects.counting import Counting

    counting = rebuild(header["counting"], arrays)
    Counting.check(counting, [entry.value for entry in classes], preprocessing.normalisation)
    return Model(classes, predictor, counting)

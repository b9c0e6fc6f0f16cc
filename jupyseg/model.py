"""What was learned from strokes, without the strokes: it predicts on other images, and lives in a file."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from hashlib import sha256
from math import isfinite
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np

from . import methods  # noqa: F401  (it imports every stage, which registers those that a file may name)
from .classes import LabelClass, as_classes
from .costs.data import Guide
from .device import Device
from .features import encode
from .features.dinov2 import COMPONENTS, Dinov2
from .image import Image
from .io.atomic import atomic_path
from .io.read import open_image
from .marks import Marks
from .memo import Memo
from .parts import describe, rebuild
from .result import Result
from .scene import Prepared, Recipe
from .solution import Problem, Rule, Solution, TiledSolution, WholeSolution
from .window import Extent, Window

FORMAT = 1
_LARGEST_FILE = 1 << 28  # bytes once unpacked; a forest takes well under a megabyte

File = str | os.PathLike[str] | IO[bytes]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Appearance and smoothing, with the training image's normalisation. Where strokes lay plays no part."""

    classes: tuple[LabelClass, ...]
    recipe: Recipe
    rule: Rule
    smoothness: float

    @property
    def channels(self) -> int:
        return self.recipe.normalisation.channels

    @property
    def color(self) -> str:
        return self.recipe.normalisation.color

    @property
    def halo(self) -> Extent:
        """The pixels around a block that its labels depend on."""
        return self.recipe.halo

    @property
    def fingerprint(self) -> str:
        """A digest that is the same for the same model, saved or not."""
        digest = sha256()
        for array in self._arrays().values():
            digest.update(array.tobytes())
        return digest.hexdigest()

    def predict(
        self, image: Any, *, channel_axis: int | None = None, spacing: Any = None, device: str | Device = "auto"
    ) -> Any:
        """The `Result` for another image, an array or a path; a list gives a list, and a Dask array a lazy one."""
        if isinstance(image, list | tuple):
            return [self.predict(one, channel_axis=channel_axis, spacing=spacing, device=device) for one in image]
        opened = open_image(image, channels=self.channels, channel_axis=channel_axis, spacing=spacing)
        opened = self.recipe.normalisation.conform(opened)
        if opened.lazy and hasattr(opened.data, "dask"):
            from .batch import predict_lazily

            return predict_lazily(self, opened, device.setting if isinstance(device, Device) else device)
        place = device if isinstance(device, Device) else Device(device, keep=False)
        prepared = Prepared(lambda: opened, self.recipe, Memo(1), place)
        guide = Guide.neutral(len(self.rule.marked), self.smoothness)
        problem = Problem(self.rule, guide, Marks.none(opened.extent), 1.0)
        solution: Solution
        if prepared.tiled:
            solution = TiledSolution(prepared, self.rule.marked, lambda: problem, None)
            if not opened.lazy:
                _ = solution.labels  # before the caller can change the array
        else:

            def solve() -> WholeSolution:
                scene = prepared.scene(prepared.whole)
                return WholeSolution(opened, scene, self.rule.votes(scene), problem, place)

            solution = place.run(solve)
        place.vacate()  # a caller may keep a thousand results
        return Result(lambda: solution, self.classes, lambda: self)

    def save(self, path: File) -> None:
        """Write the model to a path or a binary file, as a ZIP of NumPy arrays: see docs/models.md."""
        arrays: dict[str, Any] = self._arrays()
        if isinstance(path, str | os.PathLike):
            with atomic_path(path) as draft, draft.open("wb") as file:
                np.savez_compressed(file, **arrays)
        else:
            np.savez_compressed(path, **arrays)

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {}
        header = {
            "format": "jupyseg model",
            "version": FORMAT,
            "classes": self.classes,
            "recipe": describe(self.recipe, arrays),
            "rule": describe(self.rule, arrays),
            "smoothness": float(self.smoothness),
        }
        return {"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays}

    def __repr__(self) -> str:
        names = ", ".join(entry.name for entry in self.classes)
        return (
            f"<Model of {names}, for {self.color if self.color != 'channels' else f'{self.channels}-channel'} images>"
        )


class _NewerFormat(Exception):
    pass


def load_model(path: File) -> Model:
    """Read what `Model.save` wrote. Nothing in the file is ever run."""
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
    if header["version"] > FORMAT:
        raise _NewerFormat(header["version"])
    classes = as_classes([LabelClass(*entry) for entry in header["classes"]])
    recipe, rule = rebuild(header["recipe"], arrays), rebuild(header["rule"], arrays)
    if not {entry.value for entry in classes} >= set(rule.marked.tolist()):
        raise ValueError("its classifier and classes differ")
    if not (isfinite(header["smoothness"]) and header["smoothness"] >= 0):
        raise ValueError("its smoothness is not a number")
    if not (isinstance(recipe, Recipe) and isinstance(rule, Rule) and hasattr(rule.solver, "solve")):
        raise ValueError("a part is missing")
    return _tried(Model(classes, recipe, rule, header["smoothness"]))


def _tried(model: Model) -> Model:
    """`model`, once its classifier has voted on a few blank pixels: kernels trust the shapes they are given."""
    # A backbone is not loaded just to count its features.
    plain = tuple(feature for feature in model.recipe.features if not isinstance(feature, Dinov2))
    deep = COMPONENTS * (len(model.recipe.features) - len(plain))
    image = Image(np.zeros((model.channels, 1, 8, 8)), "czyx", model.color, tuple(range(model.channels)))
    features = encode(plain, model.recipe.normalisation.patch(image, Window.whole(image.extent)))
    votes = model.rule.trained.votes(np.pad(features, [(0, deep), (0, 0), (0, 0), (0, 0)]))
    if model.rule.marked.shape != votes.shape[:1] or model.rule.marked.dtype != np.uint8:
        raise ValueError("its classifier and classes differ")
    return model

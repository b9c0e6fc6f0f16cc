"""Reading a folder as one stack: a DICOM series, or numbered files with one slice each."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...image import Image
from ...image.errors import ImageError
from . import lazy
from .folders import image_files
from .formats import MODULES, suffix_of
from .request import Request


def read_folder(folder: Path, request: Request, read_file: Callable[..., Image]) -> Image:
    if scans := dicom_files(folder):
        from .dicom import read_series

        return read_series(scans, request)
    runs = _numbered(image_files(folder))
    paths = _in_order(list(runs.values())[request.pick(list(runs))])
    request.layout("yx", (1, 1))  # refuses a time point
    read_slice = partial(read_file, request=request._replace(series=None, among=1, memo=None))
    first = read_slice(paths[0])

    def stacked(like: Image, masks: bool) -> Any:
        read = partial(_slice, paths, read_slice, _kind(first), masks)
        shape = (len(paths), like.stored_channels, *first.extent[1:])
        return request.held(lazy.Planes(shape, like.dtype, 1, read))

    axes = "zcyx" if first.stored_channels > 1 else "z-yx"
    mask = first.mask and Image(stacked(first.mask, True), "zcyx")
    stack = replace(first, data=stacked(first, False), axes=axes, mask=mask, files=tuple(paths), time=0, scan=None)
    if first.color != "channels" and first.stored_channels >= 3:  # a grey first slice does not speak for the rest
        stored = tuple(c for c in range(first.stored_channels) if c != first.alpha)
        stack = replace(stack, color="rgb", used=stored).simplified()
    return stack


def dicom_files(folder: Path) -> list[Path]:
    return [path for path in image_files(folder) if MODULES.get(suffix_of(path), "dicom") == "dicom"]


def _numbered(files: list[Path]) -> dict[str, list[Path]]:
    """The runs of files whose names differ only in their numbers."""
    runs = defaultdict(list)
    for path in files:
        runs[re.sub(r"\d+", "#", path.stem)].append(path)
    if not (found := {name: paths for name, paths in runs.items() if len(paths) > 1 and "#" in name}):
        raise ImageError("It holds no numbered slices, such as slice_001.tif and slice_002.tif, and no DICOM series.")
    return found


def _in_order(paths: list[Path]) -> list[Path]:
    """`paths`, which are sorted, if the first number that changes in their names rises evenly."""
    columns = zip(*(map(int, re.findall(r"\d+", path.stem)) for path in paths), strict=True)
    steps = np.diff(next((column for column in columns if len(set(column)) > 1), [0] * len(paths)))
    if len(uneven := np.flatnonzero((steps != steps.min()) if steps.all() else steps == 0)):
        before, after = paths[uneven[0]].name, paths[uneven[0] + 1].name
        fault = "Slices are missing between {} and {}" if steps.all() else "{} and {} have the same slice number"
        raise ImageError(f"{fault.format(before, after)}. A stack is one file a slice, numbered evenly.")
    return paths


def _kind(image: Image) -> tuple[Any, ...]:
    place = image.geo and image.geo.transform
    return (1, *image.extent[1:]), image.stored_channels, image.dtype, image.mask is None, place


def _slice(
    paths: list[Path], read: Callable[[Path], Image], kind: Any, masks: bool, at: tuple[int], ranges: list[range]
) -> np.ndarray:
    image = read(paths[at[0]])
    if image.is_stack or _kind(image) != kind:
        raise ImageError(
            f"The files of a stack are single slices of one size and kind as {paths[0].name}: {image!r} is not."
        )
    return (image.mask if masks and image.mask else image).read_stored()[:, 0][lazy.slices(ranges)]

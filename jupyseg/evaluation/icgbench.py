"""IcgBench's `.gt` files (Santner, Pock and Bischof, 2010): a person's labels, and the track of their mouse."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..io.readers.seeds import check_seeds
from ..io.writers.atomic import atomic_path

_MOST_PIXELS = 1 << 28


class Annotation(NamedTuple):
    """Both arrays are (rows, cols) uint8 and count classes from 1, although the file counts labels from 0."""

    truth: np.ndarray
    tracks: np.ndarray
    """0 where the mouse did not pass."""
    image: str
    """The name of the image's file."""
    user: str = "0"


def read_gt(path: str | os.PathLike[str]) -> Annotation:
    try:
        lines = Path(path).read_text("utf-8-sig").splitlines()
        fields = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
        shape, classes = (int(fields["HEIGHT"]), int(fields["WIDTH"])), int(fields["#LABELS"])
        if not (min(shape) > 0 and shape[0] * shape[1] <= _MOST_PIXELS and 0 < classes < 256):
            raise ValueError(f"it declares {shape[0]}×{shape[1]} pixels and {classes} labels")
        truth, tracks = _decoded(fields["LABELS"], shape, classes - 1), _decoded(fields["SEEDS"], shape, classes)
        return Annotation(truth + 1, tracks, fields["IMAGE"], fields["USER"])
    except KeyError as key:
        raise ValueError(f"{path} is not an IcgBench .gt file: it has no {key} line.") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{path} is not an IcgBench .gt file, or is damaged ({error}).") from None


def write_gt(path: str | os.PathLike[str], annotation: Annotation) -> None:
    truth, tracks = (check_seeds(array, np.shape(annotation.truth)) for array in annotation[:2])
    if truth.ndim != 2 or not truth.all():
        raise ValueError("A .gt file gives every pixel of a flat image a class: truth must be (rows, cols), with no 0.")
    fields = {
        "USER": annotation.user,
        "IMAGE": annotation.image,
        "#LABELS": max(truth.max(), tracks.max()),
        "WIDTH": truth.shape[1],
        "HEIGHT": truth.shape[0],
        "LABELS": _encoded(truth - 1),
        "SEEDS": _encoded(tracks),
    }
    lines = ["ICGBENCH GROUNDTRUTH FILE", *(f"{key}: {value}" for key, value in fields.items())]
    if any(len(line.splitlines()) > 1 for line in lines):
        raise ValueError("The names of the image and the user must each fit on one line.")
    with atomic_path(path) as draft:
        draft.write_text("\n".join(lines) + "\n", "utf-8", newline="\n")


def _decoded(text: str, shape: tuple[int, int], highest: int) -> np.ndarray:
    values, runs = np.array(text.split(), np.int64).reshape(-1, 2).T
    if runs.sum(dtype=float) != shape[0] * shape[1]:
        raise ValueError(f"its runs cover {runs.sum()} pixels, not {shape[0]}×{shape[1]}")
    if values.min() < 0 or values.max() > highest:
        raise ValueError("it holds more labels than it declares")
    return np.repeat(values.astype(np.uint8), runs).reshape(shape)


def _encoded(values: np.ndarray) -> str:
    flat = values.ravel()
    starts = np.flatnonzero(np.append(True, flat[1:] != flat[:-1]))
    runs = np.diff(starts, append=len(flat))
    return " ".join(f"{value} {run}" for value, run in zip(flat[starts], runs, strict=True))

"""A folder of images with strokes and the right answers."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..io.readers.images import read_image
from ..io.readers.seeds import open_seeds
from .icgbench import read_gt

_TRUTH = ".truth.png"


class Problem(NamedTuple):
    name: str
    image: np.ndarray
    seeds: np.ndarray
    truth: np.ndarray
    """0 where a pixel is not scored."""
    tracks: np.ndarray | None
    """The path of the mouse, one pixel wide, if it was recorded."""


def problems(folder: str | os.PathLike[str], every: int = 1) -> Iterator[Problem]:
    """Every `every`th problem of a folder, by name.

    A problem is NAME.jpg or NAME.png with NAME.truth.png and NAME.seeds.png (without which nothing is marked), or
    an IcgBench NAME.gt with that image or the one that it names.
    """
    if every < 1:
        raise ValueError(f"every is 1 for all problems, or more, not {every}.")
    folder = Path(folder).expanduser()
    found = {path.name.removesuffix(end) for end in (_TRUTH, ".gt") for path in folder.glob(f"[!.]*{end}")}
    if not found:
        raise ValueError(f"{folder} holds no problems: there is no NAME{_TRUTH} and no NAME.gt in it.")
    for name in sorted(found)[::every]:
        yield _problem(folder, name)


def _problem(folder: Path, name: str) -> Problem:
    def existing(*names: str) -> Path | None:
        return next((folder / name for name in names if (folder / name).is_file()), None)

    pictures, tracks = [f"{name}.jpg", f"{name}.png"], None
    if path := existing(f"{name}.gt"):
        truth, tracks, image, _ = read_gt(path)
        pictures.append(Path(image).name)
    if path := existing(name + _TRUTH):
        truth = open_seeds(path)
    if path := existing(f"{name}.seeds.png"):
        seeds = open_seeds(path)
    else:
        seeds = np.zeros_like(truth) if tracks is None else tracks
    if not (path := existing(*pictures)):
        raise ValueError(f"Problem {name} has no image: {folder} holds none of {', '.join(pictures)}.")
    return Problem(name, np.asarray(read_image(path)), seeds, truth, tracks)

"""Reading Nikon's ND2, with nd2."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.extras import require
from ...image import Image
from ...image.colors import hex_color
from ...image.units import pixel_size
from . import lazy
from .request import Request

_LETTERS = {"T": "t", "Z": "z", "C": "c", "S": "c", "Y": "y", "X": "x"}


def read(path: Path, request: Request) -> Image:
    with _open(path) as file:
        dims, channels = list(file.sizes), file.metadata.channels or []
        known: dict[str, Any] = {"interval": _interval(file)}
        if channels and channels[0].volume.axesCalibrated[0]:
            size = file.voxel_size()
            known |= pixel_size(x=(size.x, "µm"), y=(size.y, "µm"), z=(size.z, "µm"))
        if "S" not in dims:
            known["names"] = tuple(entry.channel.name for entry in channels)
            known["colors"] = tuple(hex_color(entry.channel.color) for entry in channels)
    data: Any = lazy.OnDisk(partial(_planes, path))
    data = lazy.picked(data, request.pick_position({n: data.shape[n] for n, dim in enumerate(dims) if dim == "P"}))
    if "S" in dims:
        data = lazy.flipped(data, [dims.index("S")])  # a colour camera's samples are stored as blue, green, red
    letters = "".join(_LETTERS.get(dim, "?") for dim in dims)
    return request.image(data, letters, "rgb" if "S" in dims else "channels", **known)


def _open(path: Path) -> Any:
    return require("nd2", "microscopy", "Reading ND2").ND2File(path)


def _interval(file: Any) -> float | None:
    """Seconds between time points: as planned, or, when they were taken without a pause, as measured."""
    for loop in file.experiment:
        if loop.type in ("TimeLoop", "NETimeLoop"):
            phases = getattr(loop.parameters, "periods", [loop.parameters])
            periods = {phase.periodMs or phase.periodDiff.avg for phase in phases}
            return periods.pop() / 1000 if len(periods) == 1 else None
    return None


@contextmanager
def _planes(path: Path) -> Iterator[lazy.Planes]:
    with _open(path) as file:
        loops = [n for dim, n in file.sizes.items() if dim not in "CYXS"]

        def plane(position: tuple[int, ...], ranges: list[range]) -> np.ndarray:
            frame = file.read_frame(np.ravel_multi_index(position, loops) if loops else 0)
            return frame.reshape(file.shape[len(loops) :])[lazy.slices(ranges)].copy()  # of a mapped file

        yield lazy.Planes(file.shape, file.dtype, len(loops), plane)

"""Reading MRC maps, tomograms and tilt series, with mrcfile."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ...core.extras import require
from ...image import Image
from ...image.errors import DamagedError
from ...image.units import pixel_size
from . import lazy
from .request import Request

_PICTURE_STACKS = (".mrcs", ".st", ".ali")  # particles and tilts, between which there is no distance


def read(path: Path, request: Request) -> Image:
    request.only_image()
    with _open(path) as file:
        if file.data is None:
            raise DamagedError("It is truncated, or its header is damaged.")
        header = file.header
        lengths, counts = header.cella.item(), (header.mx, header.my, header.mz)
        # The header says which axis of the cell runs along the columns, the rows and the sections.
        order = [int(axis) - 1 for axis in (header.mapc, header.mapr, header.maps)]
        order = order if sorted(order) == [0, 1, 2] else [0, 1, 2]
        sizes = {
            a: (counts[n] and round(lengths[n] / int(counts[n]), 6), "Å") for a, n in zip("xyz", order, strict=True)
        }
    if path.suffix.lower() in _PICTURE_STACKS:
        del sizes["z"]
    data = lazy.OnDisk(partial(_mapped, path))
    return request.image(data, "tzyx"[-len(data.shape) :], **pixel_size(**sizes))


def _open(path: Path) -> Any:
    # Many programs write a header that breaks the standard in ways that do not touch the pixels.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return require("mrcfile", "microscopy", "Reading MRC").mmap(path, permissive=True)


@contextmanager
def _mapped(path: Path) -> Iterator[Any]:
    with _open(path) as file:
        yield lazy.Planes(file.data.shape, file.data.dtype, 0, lambda _, ranges: file.data[lazy.slices(ranges)])

"""Reading NIfTI, with NiBabel."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from ...core.extras import require
from ...core.memory import require_room
from ...image import Image
from ...image.errors import DamagedError
from ...image.scan import Scan
from ...image.units import convert, unit_name
from . import lazy
from .formats import suffix_of
from .request import Request
from .scans import scan_image


def read(path: Path, request: Request) -> Image:
    request.only_image()
    file, packed = _load(path), suffix_of(path) == ".nii.gz"
    header, stored = file.header, file.get_data_dtype()
    if not packed and file.dataobj.offset + np.prod(file.shape, dtype=float) * stored.itemsize > path.stat().st_size:
        raise DamagedError("It is truncated: its voxels run past the end of the file.")
    data = lazy.OnDisk(partial(_voxels, path))
    length, time = header.get_xyzt_units()
    code = int(header["sform_code"]) or int(header["qform_code"]) or 1
    unit = "mm" if length == "unknown" else unit_name(length)
    scan = Scan.upright(file.affine, (*file.shape, 1, 1)[:3], unit=unit, code=code)
    is_rgb = stored.names is not None
    letters = "??ctkji"[is_rgb - len(data.shape) :] + "c" * is_rgb
    interval = convert(float(header["pixdim"][4]), unit_name(time), "s")
    if packed:  # each read of a part would unpack all that comes before it
        request.layout(letters.translate(str.maketrans("ijk", scan.axes)), data.shape)  # refuses before unpacking
        data = request.once(path, partial(_unpacked, data, path.name))
    return scan_image(data, letters, scan, request, "rgb" if is_rgb else "channels", interval=interval)


def _unpacked(data: lazy.OnDisk, name: str) -> np.ndarray:
    require_room(2 * data.nbytes, f"Unpacking {name}", "Unpack it to .nii, which is read in parts.")
    return data[(slice(None),) * len(data.shape)]


def _load(path: Path) -> Any:
    return require("nibabel", "medical", "Reading NIfTI").load(path, mmap=False)


@contextmanager
def _voxels(path: Path) -> Iterator[lazy.Planes]:
    """The scaled values, slowest axis first: three axes at least, and then the samples of a colour image."""
    proxy = _load(path).dataobj
    grid, samples = (*proxy.shape, 1, 1)[: max(3, proxy.ndim)][::-1], proxy.dtype.names or ()

    def part(_: tuple[()], ranges: list[range]) -> np.ndarray:
        values = proxy[lazy.slices(ranges[: len(grid)][::-1][: proxy.ndim])].T
        return structured_to_unstructured(values)[..., ranges[-1]] if samples else values

    shape = (*grid, len(samples)) if samples else grid
    yield lazy.Planes(shape, part((), [range(1)] * len(shape)).dtype.newbyteorder("="), 0, part)

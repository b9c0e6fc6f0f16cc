"""Reading Gatan DigitalMicrograph's DM3 and DM4, with ncempy."""

from functools import partial
from pathlib import Path

from ...core.extras import require
from ...image import Image
from ...image.errors import ImageError
from ...image.units import convert, pixel_size, unit_name
from . import lazy
from .request import Request, shape_label


def read(path: Path, request: Request) -> Image:
    with require("ncempy.io.dm", "microscopy", "Reading DM3 and DM4").fileDM(path, on_memory=False) as file:
        first = int(file.numObjects > 1)  # after the thumbnail
        maps = [file.getMemmap(n) for n in range(file.numObjects - first)]
        number = request.pick([shape_label(values.shape) for values in maps])
        values, prefix = maps[number], f".ImageList.{first + number + 1}.ImageData.Calibrations.Dimension"
        sizes = {
            axis: (file.allTags.get(f"{prefix}.{n}.Scale"), file.allTags.get(f"{prefix}.{n}.Units"))
            for n, axis in enumerate("xyz", 1)
        }
    if not 2 <= values.ndim <= 3:
        raise ImageError(f"It holds data of shape {values.shape}, which is neither an image nor a stack.")
    step, unit = sizes["z"]
    interval = step and convert(float(step), unit_name(unit), "s")
    # The third axis is known by its unit: a length, a time, or the energies of a spectrum.
    third = "t" if interval else "c" if unit in ("eV", "keV") else "z"
    data = lazy.OnDisk(partial(lazy.mapped, path, values.dtype, values.offset, values.shape))
    return request.image(data, f"{third}yx"[-values.ndim :], interval=interval, **pixel_size(**sizes))

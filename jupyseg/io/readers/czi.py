"""Reading Zeiss's CZI, with pylibCZIrw. The tiles of a mosaic are put together where the file places them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...core.extras import require
from ...image import Image
from ...image.units import pixel_size
from . import lazy
from .request import Request

_LETTERS = {"T": "t", "Z": "z", "C": "c"}
_DTYPES = {"Gray8": "u1", "Gray16": "u2", "Gray32Float": "f4", "Bgr24": "u1", "Bgr48": "u2", "Bgr96Float": "f4"}


def read(path: Path, request: Request) -> Image:
    with _open(path) as file:
        xml, scenes, dims = ElementTree.fromstring(file.raw_metadata), file.scenes_bounding_rectangle, _dims(file)
    dimensions = "Metadata/Information/Image/Dimensions"
    titles = {int(scene.get("Index", -1)): scene.get("Name") for scene in xml.iterfind(f"{dimensions}/S/Scenes/Scene")}
    numbers: list[Any] = sorted(scenes) or [None]
    scene = numbers[request.pick([titles.get(n) or f"scene {n}" for n in numbers])]

    full = lazy.OnDisk(partial(_planes, path, scene, 1))
    factors = [] if request.fits(full.nbytes) else [f for f in (4, 16, 64, 256) if min(full.shape[-3:-1]) >= 4 * f]
    letters = "".join(_LETTERS.get(dim, "?") for dim in dims) + "yxc"
    data = lazy.with_levels([full, *(lazy.OnDisk(partial(_planes, path, scene, f)) for f in factors)], letters)

    metres = {axis: xml.findtext(f"Metadata/Scaling/Items/Distance[@Id='{axis.upper()}']/Value") for axis in "xyz"}
    known = pixel_size(**{axis: (float(size or 0) * 1e6, "µm") for axis, size in metres.items()})
    known["interval"] = float(xml.findtext(f"{dimensions}/T/Positions/Interval/Increment") or 0)
    if full.shape[-1] == 3:
        return request.image(data, letters, "rgb", **known)
    shown = xml.findall("Metadata/DisplaySetting/Channels/Channel")
    channels = xml.findall(f"{dimensions}/Channels/Channel")
    known["names"] = tuple(channel.get("Name", "") for channel in channels)
    colors = (channel.findtext("Color", "") for channel in shown or channels)  # as #AARRGGBB
    return request.image(data, letters, colors=tuple(color and f"#{color[-6:].lower()}" for color in colors), **known)


def _open(path: Path) -> Any:
    return require("pylibCZIrw.czi", "microscopy", "Reading CZI (in Python 3.13 or older)").open_czi(str(path))


def _dims(file: Any) -> dict[str, int]:
    return {dim: stop for dim, (_, stop) in file.total_bounding_box.items() if dim not in "XY"}


@contextmanager
def _planes(path: Path, scene: int | None, factor: int) -> Iterator[lazy.Planes]:
    """A scene, `factor` times smaller. The library takes that from the file's pyramid if it has one."""
    with _open(path) as file:
        dims, kinds = _dims(file), file.pixel_types.values()
        area = file.scenes_bounding_rectangle_no_pyramid.get(scene, file.total_bounding_rectangle_no_pyramid)

        def plane(position: tuple[int, ...], ranges: list[range]) -> np.ndarray:
            def box(x: int, y: int, width: int, height: int) -> np.ndarray:
                roi = (area.x + x * factor, area.y + y * factor, width * factor, height * factor)
                return file.read(roi, dict(zip(dims, position, strict=True)), scene, 1 / factor)[..., ::-1]  # from BGR

            return lazy.by_boxes(box, *ranges[:2])[..., ranges[2]]

        samples = 3 if any(kind.startswith("Bgr") for kind in kinds) else 1
        shape = (*dims.values(), area.h // factor, area.w // factor, samples)
        yield lazy.Planes(shape, np.result_type(*(_DTYPES[kind] for kind in kinds)), len(dims), plane)

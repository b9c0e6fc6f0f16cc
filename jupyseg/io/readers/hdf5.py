"""Reading a dataset of an HDF5 file, with h5py."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ...core.extras import require
from ...image import Image
from ...image.units import pixel_size
from . import lazy
from .request import Request


def read(path: Path, request: Request) -> Image:
    names: list[str] = []

    def note(name: str, node: Any) -> None:
        if sum(length > 1 for length in getattr(node, "shape", None) or ()) >= 2 and node.dtype.kind in "biuf":
            names.append(name)

    with _opened(path, "/") as root:
        root.visititems(note)
        name = names[request.pick(names)]
        dataset = root[name]
        letters = "".join(dim.label.lower() or "?" for dim in dataset.dims)
        if "axistags" in dataset.attrs:  # ilastik's
            letters = "".join(axis["key"] for axis in json.loads(dataset.attrs["axistags"])["axes"])
        microns = dataset.attrs.get("element_size_um", ())  # Fiji's and ilastik's, as (z, y, x)
    known = (
        pixel_size(**{a: (size, "µm") for a, size in zip("xyz", microns[::-1], strict=False)}) if len(microns) else {}
    )
    data = lazy.OnDisk(partial(_opened, path, name))
    if len(letters) == len(data.shape) and set("yx") <= set(letters) <= set("tzcyx"):
        return request.image(data, letters, None, **known)
    return request.bare(request.held(data), **known)


@contextmanager
def _opened(path: Path, name: str) -> Iterator[Any]:
    with require("h5py", "microscopy", "Reading HDF5").File(path, "r") as file:
        yield file[name]

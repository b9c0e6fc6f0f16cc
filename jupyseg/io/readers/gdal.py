"""Georeferencing and missing data as GDAL reads them, through rasterio; and the formats that only it decodes."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np

from ...core.extras import require
from ...image import Geo, Image
from ...image.adapters import names_are_rgb
from ...image.errors import ImageError
from ...image.units import unit_name
from . import lazy
from .alpha import true_alpha
from .request import Request

_RGB = ("red", "green", "blue")


def read(path: Path, request: Request) -> Image:
    with _open(str(path)) as file:
        # A netCDF file is a list of variables, among them the bounds of its coordinates.
        parts = [name for name in file.subdatasets if not name.endswith(("_bnds", "_bounds"))] or [str(path)]
    name = parts[request.pick([part.rpartition(":")[2] for part in parts])]
    known = facts(name, request, {})
    with _open(name) as file:
        roles = [role.name for role in file.colorinterp]
        bits = int(file.tags(1, "IMAGE_STRUCTURE").get("NBITS", 8 * np.dtype(file.dtypes[0]).itemsize))
        palette = file.colormap(1) if roles == ["palette"] and not request.by_index else None
        is_time = file.tags().get("NETCDF_DIM_EXTRA", "").lower() in ("{time}", "{t}")
        letters, overviews = "tyx" if is_time else "cyx", range(len(file.overviews(1)))
    data: Any = lazy.OnDisk(partial(_bands, name))
    if not request.fits(data.nbytes):
        data = lazy.with_levels([data, *(lazy.OnDisk(partial(_bands, name, level=n)) for n in overviews)], letters)
    data = request.held(data)
    if palette:
        table = np.array([palette[index][:3] for index in range(len(palette))], np.uint8)
        return request.image(colored(data, "-yx", table, known), "cyxc", "rgb", **known | {"names": ()})
    alpha = true_alpha(Image(data, "cyx"), roles.index("alpha"), bits) if "alpha" in roles else None
    color = "rgb" if names_are_rgb(known.get("names", ())) else "channels"
    return request.image(data, letters, color, alpha=alpha, **known)


def colored(indices: Any, axes: str, table: np.ndarray, known: dict[str, Any]) -> Any:
    """A palette image as colours. Its nodata value in `known` is an index, so it becomes a mask."""
    if (nodata := known.pop("nodata", None)) is not None:
        known["mask"] = Image(lazy.converted(indices, partial(np.equal, nodata)), axes)
    return lazy.converted(indices, partial(table.take, axis=0))


def has_sidecar(path: Path) -> bool:
    """Whether a file beside `path` gives it a place on the map or a mask."""
    ending = path.suffix.lower()
    worlds = (f"{ending[:2]}{ending[-1:]}w", f"{ending}w", ".wld") if ending else ()
    if any(path.with_suffix(case).exists() for world in worlds for case in (world, world.upper())):
        return True
    notes = Path(f"{path}.aux.xml")  # which often holds only statistics
    placed = notes.exists() and re.search(rb"<(GeoTransform|GCPList|NoDataValue)", notes.read_bytes())
    return bool(placed) or Path(f"{path}.msk").exists()


def with_sidecar(image: Image, path: Path, orientation: int, request: Request) -> Image:
    """`image` with what the files beside it say, if there are any."""
    if not has_sidecar(path):
        return image
    if orientation != 1:
        raise ImageError("It is stored rotated, so it is unclear which way up the map position beside it is meant.")
    known = facts(str(path), request, {})
    known.pop("names", None)
    if image.alpha is not None:  # GDAL gives a PNG's transparent colour as nodata too
        known.pop("nodata", None)
    return replace(image, **known)


def facts(name: str, request: Request, known: dict[str, Any]) -> dict[str, Any]:
    """The fields of `Image` that are `known`, with a GDAL dataset's place, band names, nodata value and mask."""
    with _open(name) as file:
        known = known | {"files": (*known.get("files", ()), *map(Path, file.files))}
        roles = (role.name if role.name in _RGB else "" for role in file.colorinterp)
        if any(names := tuple(own or role for own, role in zip(file.descriptions, roles, strict=True))):
            known["names"] = names
        if file.nodata is not None and isfinite(file.nodata):
            known["nodata"] = file.nodata
        if geo := _geo(file):
            known["geo"] = geo
            if size := geo.pixel_size:
                known |= {"spacing": (min(size), *size), "unit": geo.unit}
        # Masks that follow from nodata or alpha are left to `Image`, which knows a false alpha band.
        masked = {flag.name for flag in file.mask_flag_enums[0]} <= {"per_dataset"}
    if masked:
        known["mask"] = Image(request.held(lazy.OnDisk(partial(_bands, name, masks=True))), "cyx")
    return known


def _geo(file: Any) -> Geo | None:
    points, points_crs = file.gcps
    placed = not file.transform.is_identity and not file.transform.is_degenerate
    if not (placed or points or file.rpcs):
        return None
    crs = file.crs or points_crs
    unit = unit_name(crs.units_factor[0]) if crs else None
    return Geo(
        transform=tuple(file.transform[:6]) if placed else None,
        epsg=crs.to_epsg(confidence_threshold=90) if crs else None,
        unit=unit or "map unit",
        crs=crs.to_wkt() if crs else None,
        control_points=tuple((point.row, point.col, point.x, point.y, point.z) for point in points),
        rpcs=file.rpcs.to_gdal() if file.rpcs else None,
    )


def _open(name: str, **options: Any) -> Any:
    rasterio = require("rasterio", "geo", f"Reading {Path(name).name}, which is georeferenced or was made by GDAL,")
    with warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning):
        return rasterio.open(name, **options)


@contextmanager
def _bands(name: str, level: int | None = None, masks: bool = False) -> Iterator[lazy.Planes]:
    """The (bands, rows, cols) values of a dataset or one of its overviews; or where they are missing."""
    with _open(name, **({} if level is None else {"overview_level": level})) as file:

        def part(_: tuple[()], ranges: list[range]) -> np.ndarray:
            def box(x: int, y: int, width: int, height: int) -> np.ndarray:
                where = {"indexes": [band + 1 for band in ranges[0]], "window": ((y, y + height), (x, x + width))}
                return np.moveaxis(file.read_masks(**where) == 0 if masks else file.read(**where), 0, -1)

            return np.moveaxis(lazy.by_boxes(box, *ranges[1:]), -1, 0)

        count = 1 if masks and file.mask_flag_enums[0] else file.count
        yield lazy.Planes((count, *file.shape), bool if masks else file.dtypes[0], 0, part)

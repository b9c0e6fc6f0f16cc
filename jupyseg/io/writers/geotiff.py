"""Writing GeoTIFF, with rasterio."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ...core.extras import require
from ...image import Geo
from .atomic import atomic_path


def write_geotiff(
    path: Path,
    pages: np.ndarray,
    geo: Geo,
    names: tuple[str, ...] = (),
    palette: np.ndarray | None = None,
    **options: Any,
) -> None:
    """Write (slices, bands, rows, cols) values. `options` are GDAL's; with a `palette`, 0 is no data."""
    rasterio = require("rasterio", "geo", "Writing a GeoTIFF")
    _, count, height, width = pages.shape
    points = [rasterio.control.GroundControlPoint(*point) for point in geo.control_points]
    options |= {
        "crs": rasterio.CRS.from_user_input(geo.crs or geo.epsg) if geo.crs or geo.epsg else rasterio.CRS(),
        "transform": geo.transform and rasterio.Affine(*geo.transform),
        "gcps": points or None,
        "rpcs": geo.rpcs,
        "nodata": None if palette is None else 0,
        "bigtiff": "yes" if pages.nbytes > 2**32 - 2**25 else "no",
    }
    with (
        atomic_path(path, durable=False) as draft,
        rasterio.Env(GDAL_PAM_ENABLED="NO"),  # a sidecar would be named after the draft
        warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
    ):
        for number, bands in enumerate(pages):
            appended = {"append_subdataset": "yes"} if number else {}
            with rasterio.open(
                draft, "w", "GTiff", width, height, count, dtype=pages.dtype, **options, **appended
            ) as file:
                if palette is not None:
                    file.write_colormap(1, dict(enumerate(map(tuple, palette.tolist()))))
                if names:
                    file.descriptions = names
                file.write(bands)

"""Writing labels, probabilities and pictures as PNG and TIFF, with the image's pixel size and map position."""

import json
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from ...core.classes import LabelClass
from ...image import Geo, Image
from ...image.units import convert
from ..rendering import palette
from .atomic import atomic_path
from .geotiff import write_geotiff

_FAST = {"compression": "zlib", "compressionargs": {"level": 1}}
_FAST_GDAL: dict[str, Any] = {"compress": "deflate", "zlevel": 1}


def write_png(path: Path, pixels: np.ndarray, image: Image, classes: tuple[LabelClass, ...]) -> None:
    """Write (rows, cols) labels with a palette, 16-bit instances, or an RGB(A) picture."""
    import PIL.Image
    from PIL.PngImagePlugin import PngInfo

    picture = PIL.Image.fromarray(pixels)
    note = PngInfo()
    note.add_text("jupyseg", json.dumps({"spacing": image.spacing, "unit": image.unit}))
    options: dict[str, Any] = {"pnginfo": note, "compress_level": 1}
    if pixels.ndim == 2 and pixels.dtype == np.uint8:
        picture.putpalette(palette(classes).tobytes())
    if image.spacing:
        # PNG's own field counts whole pixels a metre, in 32 bits: it suits microscopes, not maps.
        metres = [convert(size, image.unit, "m") or 0 for size in image.spacing[:0:-1]]
        if all(1e-9 <= size <= 1e-3 for size in metres):
            options["dpi"] = [0.0254 / size for size in metres]
    with atomic_path(path, durable=False) as draft:
        picture.save(draft, "PNG", **options)
    if image.geo and image.geo.transform:
        _write_sidecar(path, image.geo)


def _write_sidecar(path: Path, geo: Geo) -> None:
    """A PNG has no place for georeferencing; GDAL, QGIS and ArcGIS look for it in this file."""
    a, b, c, d, e, f = geo.matrix.ravel().tolist()
    system = f"<SRS>{escape(geo.crs, quote=False)}</SRS>" if geo.crs else ""
    with atomic_path(f"{path}.aux.xml", durable=False) as draft:
        position = f"<GeoTransform>{c}, {a}, {b}, {f}, {d}, {e}</GeoTransform>"
        draft.write_text(f"<PAMDataset>{system}{position}</PAMDataset>\n", "utf-8")


def write_label_tiff(path: Path, labels: np.ndarray, image: Image, classes: tuple[LabelClass, ...]) -> None:
    """Write labels with a palette, one page a slice."""
    if image.geo:
        write_geotiff(path, _pages(labels), image.geo, palette=palette(classes), **_FAST_GDAL)
        return
    options = _tiff_options(path, image, "TZYX"[-labels.ndim :], (), labels.nbytes)
    if options.get("ome"):  # OME has no palettes
        options["photometric"] = "minisblack"
    else:
        options |= {"photometric": "palette", "colormap": palette(classes).T.astype(np.uint16) * 257}
    _write_tiff(path, labels, options | _FAST)


def write_instance_tiff(path: Path, instances: np.ndarray, image: Image) -> None:
    """Write uint16 or uint32 object numbers, one page a slice."""
    if image.geo:
        write_geotiff(path, _pages(instances), image.geo, **_FAST_GDAL)
        return
    options = _tiff_options(path, image, "TZYX"[-instances.ndim :], (), instances.nbytes, instances.itemsize > 2)
    _write_tiff(path, instances, options | {"photometric": "minisblack"} | _FAST)


def write_probability_tiff(
    path: Path, probabilities: np.ndarray, image: Image, classes: tuple[LabelClass, ...]
) -> None:
    """Write (classes, ...) float32 planes as named channels or bands."""
    names = tuple(entry.name for entry in classes)
    if image.geo:
        pages = probabilities.reshape(len(names), -1, *image.extent[1:]).swapaxes(0, 1)
        write_geotiff(path, pages, image.geo, names, interleave="band", photometric="minisblack")
        return
    options = _tiff_options(path, image, "TZCYX"[-probabilities.ndim :], names, probabilities.nbytes)
    _write_tiff(path, np.moveaxis(probabilities, 0, -3), options | {"photometric": "minisblack"})


def write_picture_tiff(path: Path, pixels: np.ndarray, image: Image) -> None:
    """Write an RGB or RGBA picture."""
    if image.geo:
        pages = np.moveaxis(pixels.reshape(-1, *pixels.shape[-3:]), -1, 1)
        write_geotiff(path, pages, image.geo, photometric="rgb", **_FAST_GDAL)
        return
    options = _tiff_options(path, image, "TZYXS"[-pixels.ndim :], (), pixels.nbytes)
    _write_tiff(path, pixels, options | {"photometric": "rgb"} | _FAST)


def _pages(planes: np.ndarray) -> np.ndarray:
    return planes.reshape(-1, 1, *planes.shape[-2:])


def _write_tiff(path: Path, values: np.ndarray, options: dict[str, Any]) -> None:
    import tifffile

    with atomic_path(path, durable=False) as draft:
        tifffile.imwrite(draft, values, **options)


def _tiff_options(
    path: Path, image: Image, axes: str, names: tuple[str, ...], size: int, ome: bool = False
) -> dict[str, Any]:
    """Keywords of `tifffile.imwrite` in the dialect that the image's own tools read."""
    big = size > 2**32 - 2**25
    metadata: dict[str, Any] = {"axes": axes.replace("Z", "T") if image.is_time else axes}
    if ome or big or path.name.lower().endswith((".ome.tif", ".ome.tiff")):  # ImageJ has no BigTIFF, nor uint32
        if image.interval:
            metadata["TimeIncrement"] = image.interval
        if names:
            metadata["Channel"] = {"Name": list(names)}
        if image.spacing and convert(1, image.unit, "m") and image.unit != "US ft":
            for axis, length in zip("ZYX", image.spacing, strict=True):
                if axis != "Z" or image.has_depth:
                    metadata |= {f"PhysicalSize{axis}": length, f"PhysicalSize{axis}Unit": image.unit}
        return {"metadata": metadata, "ome": True, "bigtiff": big}

    options = {"metadata": metadata, "imagej": True}
    if image.interval:
        metadata["finterval"] = image.interval
    if names:
        metadata |= {"Labels": list(names) * image.extent[0] * image.time_points, "mode": "grayscale"}
    if image.spacing:
        z, y, x = image.spacing
        options["resolution"] = (1 / x, 1 / y)
        # ImageJ's header is ASCII, with Java's escapes.
        unit = (image.unit or "unit").replace("µm", "micron")
        metadata["unit"] = "".join(c if c.isascii() else f"\\u{ord(c):04X}" for c in unit)
        if image.is_stack:
            metadata["spacing"] = z if image.has_depth else 0  # left out, it would mean 1
    return options

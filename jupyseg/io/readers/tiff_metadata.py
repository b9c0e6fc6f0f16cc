"""What OME, ImageJ, GeoTIFF and electron microscopes say about a TIFF's pixels."""

import re
from html import unescape
from math import isfinite
from typing import Any
from xml.etree import ElementTree

from ...image import Geo
from ...image.units import pixel_size

GDAL_METADATA, GDAL_NODATA = 42112, 42113
_SCALE, _TIEPOINTS, _MATRIX = 33550, 33922, 34264
_GEO_TAGS = (_SCALE, _TIEPOINTS, _MATRIX, 34735, 34736, 34737, 50844)  # with the keys, and RPCs
_LINEAR_UNITS = {9001: "m", 9002: "ft", 9003: "US ft", 9036: "km"}
_USER_DEFINED = 32767


def describe_tiff(tiff: Any, index: int) -> dict[str, Any]:
    """Fields of `Image` for one series of an open file."""
    series = tiff.series[index]
    page = series.keyframe
    if series.kind == "ome":
        known = _ome(tiff.ome_metadata, index)
    elif tiff.is_imagej:
        known = _imagej(tiff.imagej_metadata or {}, page)
    else:
        known = _instrument(tiff, page)
    if names := _gdal_names(page):
        known["names"] = names
    if (nodata := page.tags.valueof(GDAL_NODATA)) and isfinite(value := float(nodata.replace(",", "."))):
        known["nodata"] = value
    if geo := _geo(page):
        known["geo"] = geo
        if size := geo.pixel_size:
            known |= {"spacing": (min(size), *size), "unit": geo.unit}
    return known


def _ome(xml: str, index: int) -> dict[str, Any]:
    pixels = ElementTree.fromstring(xml).findall("{*}Image/{*}Pixels")[index]
    sizes = {
        axis.lower(): (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm")) for axis in "XYZ"
    }
    channels = pixels.findall("{*}Channel")
    names = tuple(channel.get("Name") or channel.get("Fluor") or "" for channel in channels)
    # An RGB image is one OME channel of three samples, whose name is not a sample's.
    return pixel_size(**sizes) | ({"names": names} if len(names) == int(pixels.get("SizeC", 0)) else {})


def _imagej(metadata: dict[str, Any], page: Any) -> dict[str, Any]:
    unit = metadata.get("unit")
    x, y = (1 / count if count else None for count in page.resolution)
    known = pixel_size(
        x=(x, unit),
        y=(y, metadata.get("yunit", unit)),
        z=(metadata.get("spacing"), metadata.get("zunit", unit)),
    )
    labels, channels = metadata.get("Labels", ()), metadata.get("channels", 1)
    if channels > 1 and len(labels) >= channels:
        names = tuple(str(label).partition("\n")[0] for label in labels[:channels])
        # Bio-Formats labels planes by position ("c:1/4 t:1/132 - file"), which names nothing.
        if len(set(names)) == channels and not re.match(r"c:\d", names[0]):
            known["names"] = names
    return known


def _instrument(tiff: Any, page: Any) -> dict[str, Any]:
    if scan := (tiff.fei_metadata or {}).get("Scan"):
        x, y = (scan.get(key, 0) * 1e6 for key in ("PixelWidth", "PixelHeight"))
        return pixel_size(x=(x, "µm"), y=(y, "µm"))
    if size := (tiff.sem_metadata or {}).get("ap_image_pixel_size"):
        return pixel_size(x=size[1:])
    if lsm := tiff.lsm_metadata:
        return pixel_size(**{axis.lower(): (lsm[f"VoxelSize{axis}"] * 1e6, "µm") for axis in "XYZ"})
    # Microscope software states pixels per centimetre. So do some photo editors, but no print is this fine.
    if page.resolutionunit == 3 and min(page.resolution) >= 1000:
        x, y = (1e4 / count for count in page.resolution)
        return pixel_size(x=(x, "µm"), y=(y, "µm"))
    return {}


def _gdal_names(page: Any) -> tuple[str, ...]:
    if not (xml := page.tags.valueof(GDAL_METADATA)):
        return ()
    names = {}
    for item in ElementTree.fromstring(xml):
        role, text = item.get("role"), unescape(item.text or "")  # GDAL escapes its values twice
        if role == "description":
            names[item.get("sample")] = text
        elif role == "colorinterp" and text in ("Red", "Green", "Blue"):
            names.setdefault(item.get("sample"), text.lower())
    return tuple(names.get(str(sample), "") for sample in range(page.samplesperpixel)) if names else ()


def _geo(page: Any) -> Geo | None:
    scale, ties, matrix = (page.tags.valueof(code) for code in (_SCALE, _TIEPOINTS, _MATRIX))
    if ties is None and matrix is None:
        return None
    keys = page.geotiff_tags or {}
    transform = None
    if matrix is not None:
        a, b, _, c, d, e, _, f = matrix[:8]
    elif scale is not None and len(ties) == 6:
        col, row, _, x, y, _ = ties
        a, b, c, d, e, f = scale[0], 0, x - col * scale[0], 0, -scale[1], y + row * scale[1]
    else:
        a = b = c = d = e = f = 0
    if a * e != b * d:
        if keys.get("GTRasterTypeGeoKey") == 2:  # PixelIsPoint: the transform names a pixel's centre
            c, f = c - (a + b) / 2, f - (d + e) / 2
        transform = tuple(map(float, (a, b, c, d, e, f)))

    geographic = keys.get("GTModelTypeGeoKey") == 2
    code = int(keys.get("GeographicTypeGeoKey" if geographic else "ProjectedCSTypeGeoKey", 0))
    if geographic:
        unit = "degree" if keys.get("GeogAngularUnitsGeoKey", 9102) in (9102, 9122) else "map unit"
    else:
        # GeoTIFF 1.1 leaves the unit to the EPSG database; UTM zones and Web Mercator are in metres.
        implied = 9001 if code == 3857 or 32601 <= code <= 32660 or 32701 <= code <= 32760 else 0
        unit = _LINEAR_UNITS.get(int(keys.get("ProjLinearUnitsGeoKey", implied)), "map unit")
    tags = tuple(_copy(page.tags[code], page.parent.filehandle) for code in _GEO_TAGS if code in page.tags)
    return Geo(transform, code if 0 < code < _USER_DEFINED else None, unit, tags)


def _copy(tag: Any, file: Any) -> tuple[Any, ...]:
    """A tag as `tifffile` writes one. Text is copied as bytes, because the keys point into it by offset."""
    value = tag.value
    if isinstance(value, str):
        file.seek(tag.valueoffset)
        value = file.read(tag.count)
    return tag.code, int(tag.dtype), tag.count, value, True

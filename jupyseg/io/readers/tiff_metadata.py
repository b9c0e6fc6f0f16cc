"""What OME and ImageJ say about a TIFF's pixels."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...image.colors import hex_color
from ...image.units import convert, pixel_size, unit_name
from .tiff_instruments import describe_instrument


def describe_tiff(tiff: Any, index: int) -> dict[str, Any]:
    """Fields of `Image` for one series of an open file."""
    series = tiff.series[index]
    if series.kind == "ome" or (series.kind == "mmstack" and tiff.is_ome):
        return _ome(_ome_pixels(tiff)[index])
    if tiff.is_imagej:
        return _imagej(tiff.imagej_metadata or {}, series.keyframe)
    return describe_instrument(tiff, series)


def _ome_pixels(tiff: Any) -> list[ElementTree.Element]:
    """The description of each series. tifffile makes none of an image whose files are all missing."""
    root = ElementTree.fromstring(tiff.ome_metadata)

    def is_there(planes: ElementTree.Element) -> bool:
        file = planes.find("{*}UUID")
        return (
            file is None
            or file.text == root.get("UUID")
            or Path(tiff.filehandle.dirname, file.get("FileName", "")).exists()
        )

    described = root.findall("{*}Image/{*}Pixels")
    if len(described) == len(tiff.series):
        return described
    return [pixels for pixels in described if any(map(is_there, pixels.iterfind("{*}TiffData")))]


def _ome(pixels: ElementTree.Element) -> dict[str, Any]:
    sizes = {
        axis.lower(): (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm")) for axis in "XYZ"
    }
    known = pixel_size(**sizes) | {"interval": _ome_interval(pixels)}
    channels = pixels.findall("{*}Channel")
    # An RGB image is one OME channel of three samples, whose name is not a sample's.
    if len(channels) == int(pixels.get("SizeC", 0)):
        known["names"] = tuple(channel.get("Name") or channel.get("Fluor") or "" for channel in channels)
        packed = (channel.get("Color") for channel in channels)  # RGBA, as one signed number
        known["colors"] = tuple(hex_color((int(rgba) % 2**32).to_bytes(4)) if rgba else "" for rgba in packed)
    return known


def _ome_interval(pixels: ElementTree.Element) -> float | None:
    """Seconds between time points: as stated, or from when the first plane of each was taken."""
    if step := float(pixels.get("TimeIncrement", 0)):
        return convert(step, unit_name(pixels.get("TimeIncrementUnit", "s")), "s")
    planes = [plane for plane in pixels.iterfind("{*}Plane[@DeltaT]") if plane.get("TheZ") == plane.get("TheC") == "0"]
    steps = [after - before for before, after in pairwise(sorted(float(plane.attrib["DeltaT"]) for plane in planes))]
    return convert(float(np.median(steps)), unit_name(planes[0].get("DeltaTUnit", "s")), "s") if steps else None


def _imagej(metadata: dict[str, Any], page: Any) -> dict[str, Any]:
    unit = metadata.get("unit")
    x, y = (1 / count if count else None for count in page.resolution)
    depth = metadata.get("spacing", 1 if metadata.get("slices", 1) > 1 else None)  # ImageJ leaves out a depth of 1
    known = pixel_size(
        x=(x, unit),
        y=(y, metadata.get("yunit", unit)),
        z=(depth, metadata.get("zunit", unit)),
    )
    known["interval"] = convert(metadata.get("finterval", 0), unit_name(metadata.get("tunit", "s")), "s")
    labels, channels = metadata.get("Labels", ()), metadata.get("channels", 1)
    if not isinstance(labels, str) and len(labels) >= channels > 1:  # tifffile gives a lone label as a string
        names = tuple(str(label).partition("\n")[0] for label in labels[:channels])
        # Bio-Formats labels planes by position ("c:1/4 t:1/132 - file"), which names nothing.
        if len(set(names)) == channels and not re.match(r"c:\d", names[0]):
            known["names"] = names
    if "LUTs" in metadata:
        known["colors"] = tuple(hex_color(table[:, -1]) for table in np.reshape(metadata["LUTs"], (-1, 3, 256)))
    elif channels == page.samplesperpixel == 3:
        known["colors"] = ("#ff0000", "#00ff00", "#0000ff")
    return known

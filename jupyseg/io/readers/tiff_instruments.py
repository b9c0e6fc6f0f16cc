"""What electron microscopes, confocals and slide scanners note in their own TIFF tags."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...image import Image
from ...image.colors import hex_color
from ...image.units import pixel_size

_TESCAN = 50431
_DM_UNITS, _DM_SCALES = (65003, 65004, 65005), (65009, 65010, 65011)
_MICRONS = {2: 25400, 3: 10000}  # in each ResolutionUnit

Known = dict[str, Any]


def describe_instrument(tiff: Any, series: Any) -> Known:
    """Fields of `Image`, from the first maker whose tags the file has."""
    page = series.keyframe
    makers = (_fei, _zeiss_sem, _tescan, _jeol_tem, _jeol_sem, _digital_micrograph, _olympus, _lsm, _aperio)
    known = next(filter(None, (maker(tiff, page) for maker in makers)), None) or _resolution(page)
    return known | (_qptiff_channels(series) if tiff.is_qpi else {})


def _in_microns(**metres: Any) -> Known:
    return pixel_size(**{axis: (float(size or 0) * 1e6, "µm") for axis, size in metres.items()})


def _data_bar(page: Any, rows: int) -> Known:
    """A mask over the bar of text and scale under the first `rows` rows."""
    if not 0 < rows < page.imagelength:
        return {}
    below = np.arange(page.imagelength)[:, None] >= rows
    return {"mask": Image(np.broadcast_to(below, (page.imagelength, page.imagewidth)), "yx")}


def _fei(tiff: Any, page: Any) -> Known:
    if not (notes := tiff.fei_metadata):
        return {}
    scan, picture, camera = (notes.get(part, {}) for part in ("Scan", "Image", "IRBeam"))
    known = _in_microns(x=scan.get("PixelWidth") or camera.get("HFW", 0) / page.imagewidth, y=scan.get("PixelHeight"))
    # The bar is added under the scan, so a picture that was saved without it, or cropped, has no rows to spare.
    rows = picture.get("ResolutionY") or page.imagelength - notes.get("PrivateFei", {}).get("DatabarHeight", 0)
    return known | (_data_bar(page, rows) if picture.get("ResolutionX", page.imagewidth) == page.imagewidth else {})


def _zeiss_sem(tiff: Any, page: Any) -> Known:
    notes = tiff.sem_metadata or {}
    if size := notes.get("ap_image_pixel_size"):
        return pixel_size(x=size[1:])
    # Older files give the pixel of the screen, which is 1,024 wide: in the fourth unnamed number, and rounded by name.
    if len(numbers := notes.get("", ())) > 3:
        return pixel_size(x=(numbers[3] * 1e9 * 1024 / page.imagewidth, "nm"))
    size = notes.get("ap_pixel_size")
    return pixel_size(x=(size[1] * 1024 / page.imagewidth, size[2])) if size else {}


def _tescan(tiff: Any, page: Any) -> Known:
    if not isinstance(content := page.tags.valueof(_TESCAN), bytes):
        return {}
    notes = dict(re.findall(rb"(PixelSizeX|PixelSizeY|ImageStripSize)=([-+.\deE]+)", content))
    bar = _data_bar(page, page.imagelength - int(float(notes.get(b"ImageStripSize", 0))))
    return _in_microns(x=notes.get(b"PixelSizeX"), y=notes.get(b"PixelSizeY")) | bar


def _jeol_tem(tiff: Any, page: Any) -> Known:
    """SightX states the camera's resolution, and the magnification in an XML description."""
    if "<TemReporter" not in page.description:
        return {}
    optics = "".join(re.findall(r"<ImageFormingSystem\b.*?</ImageFormingSystem>", page.description, re.DOTALL))
    notes = dict(re.findall(r"<(\w+)[^>]*>\s*([^<\s]+)", optics))
    if notes.get("ModeString") != "MAG" or "eosTEM" not in page.description:
        return {"spacing": None}  # a diffraction pattern or a scan: the camera's pixel says nothing of the specimen
    nanometres = 1000 * _MICRONS.get(page.resolutionunit, 0) / float(notes["SelectorValue"])
    return pixel_size(**{axis: (nanometres / count, "nm") for axis, count in zip("xy", page.resolution, strict=True)})


def _jeol_sem(tiff: Any, page: Any) -> Known:
    """JEOL's SEMs write a text file beside the picture, with the length of its scale bar."""
    beside = Path(tiff.filehandle.path).with_suffix(".txt")
    text = beside.read_text("latin-1") if beside.is_file() else ""
    bar, length, size = (
        re.search(pattern, text)
        for pattern in (r"\$SM_MICRON_BAR (\d+)", r"\$SM_MICRON_MARKER ([\d.]+) ?(\S+)", r"\$CM_FULL_SIZE (\d+) (\d+)")
    )
    if not (bar and length and int(bar[1])) or (size and int(size[1]) != page.imagewidth):
        return {}
    return pixel_size(x=(float(length[1]) / int(bar[1]), length[2])) | (_data_bar(page, int(size[2])) if size else {})


def _digital_micrograph(tiff: Any, page: Any) -> Known:
    values = [
        (page.tags.valueof(scale), page.tags.valueof(unit)) for scale, unit in zip(_DM_SCALES, _DM_UNITS, strict=True)
    ]
    sizes = {axis: size for axis, size in zip("xyz", values, strict=True) if isinstance(size[0], float)}
    return pixel_size(**sizes) if isinstance(sizes.get("x", (0, None))[1], str) else {}


def _olympus(tiff: Any, page: Any) -> Known:
    notes = page.tags.valueof(33560) or {}
    return _in_microns(x=notes.get("pixelsizex"), y=notes.get("pixelsizey")) if isinstance(notes, dict) else {}


def _lsm(tiff: Any, page: Any) -> Known:
    if not (notes := tiff.lsm_metadata):
        return {}
    channels = notes.get("ChannelColors", {})
    return _in_microns(**{axis: notes[f"VoxelSize{axis.upper()}"] for axis in "xyz"}) | {
        "names": tuple(channels.get("ColorNames", ())),
        "colors": tuple(map(hex_color, channels.get("Colors", ()))),
        "interval": notes.get("TimeIntervall"),
    }


def _aperio(tiff: Any, page: Any) -> Known:
    size = re.search(r"\|MPP = ([\d.,]+)", page.description) if tiff.is_svs and page.is_tiled else None
    return pixel_size(x=(size[1].replace(",", "."), "µm")) if size else {}


def _resolution(page: Any) -> Known:
    # Microscope software states pixels per centimetre. So do some photo editors, but no print is this fine.
    if page.resolutionunit != 3 or min(page.resolution) < 1000:
        return {}
    return pixel_size(**{axis: (_MICRONS[3] / count, "µm") for axis, count in zip("xy", page.resolution, strict=True)})


def _qptiff_channels(series: Any) -> Known:
    """Each page of a fluorescence scan describes its own channel."""
    if series.keyframe.samplesperpixel > 1:
        return {}
    notes = [ElementTree.fromstring(page.aspage().description) for page in series]
    return {
        "names": tuple(note.findtext("Biomarker") or note.findtext("Name") or "" for note in notes),
        "colors": tuple(hex_color(map(int, c.split(","))) if (c := note.findtext("Color")) else "" for note in notes),
    }

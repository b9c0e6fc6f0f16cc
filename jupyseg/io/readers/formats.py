"""The formats that can be read. Each has a module here whose `read(path, request)` gives an `Image`."""

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from ...image import Image
from .request import Request


class Format(NamedTuple):
    module: str
    suffixes: str
    """The names that mark a file in a folder as an image."""
    signature: bytes | None
    """A pattern for the first bytes of a file."""


# The first signature that fits decides. DICOM is first because its preamble may be a TIFF header.
FORMATS = (
    Format("dicom", ".dcm .dicom .ima", rb".{128}DICM"),
    Format("tiff", ".tif .tiff .gtif .gtiff .btf .lsm .svs .ndpi .qptiff", rb"II[*+]\0|MM\0[*+]"),
    Format("pillow", ".png .jpg .jpeg .bmp .gif .webp", rb"\x89PNG|\xff\xd8\xff|BM|GIF8|RIFF....WEBP"),
    Format("npy", ".npy", rb"\x93NUMPY"),
    Format("ome_zarr", ".zarr", None),
    Format("czi", ".czi", rb"ZISRAWFILE"),
    Format("nd2", ".nd2", rb"\xda\xce\xbe\x0a"),
    Format("lif", ".lif", rb"\x70\0\0\0....\x2a"),
    Format("nifti", ".nii .nii.gz", rb".{344}n\+1\0|....n\+2\0"),
    Format("nrrd", ".nrrd .nhdr", rb"NRRD000"),
    Format("mrc", ".mrc .mrcs .map .rec .st .ali", rb".{208}MAP[ \0]"),
    Format("dm", ".dm3 .dm4", rb"\0\0\0(\x03.{4}|\x04.{8})\0\0\0\x01"),
    Format("gdal", ".jp2 .vrt .nc", rb"....jP  \r\n|CDF[\x01\x02\x05]|(<\?xml[^>]*>)?\s*<VRTDataset"),
    Format("hdf5", ".h5 .hdf5", rb"\x89HDF"),
    Format("video", ".mp4 .m4v .mov .avi .mkv .webm", rb"....ftyp(?!hei|mif|msf|avi)|RIFF....AVI |\x1a\x45\xdf\xa3"),
)

MODULES = {suffix: entry.module for entry in FORMATS for suffix in entry.suffixes.split()}
# Their content looks like another format's: netCDF 4 is HDF5, and the first ND2 was JPEG 2000.
_KNOWN_BY_NAME = (".nc", ".nd2")


def suffix_of(path: Path) -> str:
    """A file's ending in lower case, with ".nii.gz" as one."""
    return ".nii.gz" if path.name.lower().endswith(".nii.gz") else path.suffix.lower()


def format_by_content(path: Path) -> str | None:
    """The module for a file whose first bytes say what it is."""
    with path.open("rb") as file:
        head = file.read(512)
    fitting = (entry.module for entry in FORMATS if entry.signature and re.match(entry.signature, head, re.DOTALL))
    return next(fitting, None)


def reader_for(path: Path) -> Callable[[Path, Request], Image]:
    """The reader of a file or a Zarr store: by content, since a name may lie, and otherwise by name."""
    if path.is_dir():
        module = "ome_zarr"
    elif (suffix := suffix_of(path)) in _KNOWN_BY_NAME:
        module = MODULES[suffix]
    else:
        module = format_by_content(path) or MODULES.get(suffix, "pillow")
    return import_module(f".{module}", __package__).read

"""The images in a folder."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from .formats import MODULES, format_by_content, suffix_of

# Files that belong to an image beside them: world files, GDAL's sidecars, and what file browsers leave.
_COMPANIONS = (
    ".aux.xml", ".ovr", ".msk", ".prj", ".wld", ".tfw", ".tifw", ".pgw", ".pngw", ".jgw", ".jpgw", ".j2w",
    "thumbs.db", "desktop.ini",
)  # fmt: skip


def image_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The images in a folder, in the order that people count: 2 before 10."""
    return [path for path in _entries(folder) if _is_image(path)]


def passed_over(folder: str | os.PathLike[str]) -> list[Path]:
    """The files in a folder that `image_files` leaves out, apart from hidden ones and images' companions."""
    others = (path for path in _entries(folder) if not _is_image(path))
    return [path for path in others if not path.name.lower().endswith(_COMPANIONS)]


def is_folder(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a folder of images, as opposed to one image. A Zarr store is one image."""
    path = Path(path).expanduser()
    return path.is_dir() and not any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup"))


def _is_image(path: Path) -> bool:
    if (suffix := suffix_of(path)) in MODULES:
        return True
    with suppress(OSError):  # scanners name DICOM files with no ending, or with an identifier of digits and dots
        return not suffix[1:].strip("0123456789") and path.is_file() and format_by_content(path) == "dicom"
    return False


def _entries(folder: str | os.PathLike[str]) -> list[Path]:
    paths = (path for path in Path(folder).expanduser().iterdir() if not path.name.startswith("."))
    return sorted((path for path in paths if not is_folder(path)), key=_natural)


def _natural(path: Path) -> tuple[list[Any], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.name

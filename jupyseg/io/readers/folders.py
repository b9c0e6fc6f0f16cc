"""The images in a folder."""

import os
import re
from pathlib import Path
from typing import Any

SUFFIXES = (
    ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".gtif", ".gtiff", ".btf", ".svs", ".lsm",
    ".bmp", ".gif", ".webp", ".npy", ".zarr",
)  # fmt: skip


def image_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The images in a folder, in the order that people count: 2 before 10."""
    paths = (path for path in Path(folder).expanduser().iterdir() if not path.name.startswith("."))
    found = [path for path in paths if path.suffix.lower() in SUFFIXES and not is_folder(path)]
    return sorted(found, key=_natural)


def is_folder(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a folder of images, as opposed to one image. A Zarr store is one image."""
    path = Path(path).expanduser()
    return path.is_dir() and not any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup"))


def _natural(path: Path) -> tuple[list[Any], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.name

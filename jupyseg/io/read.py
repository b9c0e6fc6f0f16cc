"""Images and seeds from paths."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..image import Image, as_image

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".gtif", ".npy")


def read_image(path: str | os.PathLike[str], **keywords: Any) -> Image:
    """Read an image file."""
    path = Path(path).expanduser()
    if path.suffix.lower() == ".npy":
        source = np.load(path)
    else:
        import PIL.Image

        with PIL.Image.open(path) as picture:
            source = as_image(picture)
    return replace(as_image(source, **keywords), name=path.name)


def open_image(source: Any, **keywords: Any) -> Image:
    """A path, or anything that `as_image` takes, as an `Image`."""
    return (read_image if isinstance(source, str | os.PathLike) else as_image)(source, **keywords)


def open_seeds(source: Any) -> Any:
    """The seeds in a file; anything but a path is passed through."""
    if not isinstance(source, str | os.PathLike):
        return source
    import PIL.Image

    with PIL.Image.open(source) as picture:
        return np.asarray(picture)


def image_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The images in a folder, in the order that people count: 2 before 10."""
    paths = Path(folder).expanduser().iterdir()
    found = [path for path in paths if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")]
    return sorted(found, key=_natural)


def _natural(path: Path) -> tuple[list[Any], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.name

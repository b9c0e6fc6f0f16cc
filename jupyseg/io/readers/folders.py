"""The images in a folder, or that match a pattern, and their names."""

import glob
import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...image import Image
from .formats import MODULES, format_by_content, suffix_of
from .outputs import stem_of, without_exports

# Files that belong to an image beside them: world files, GDAL's sidecars, and what file browsers leave.
_COMPANIONS = (
    ".aux.xml", ".ovr", ".msk", ".prj", ".wld", ".tfw", ".tifw", ".pgw", ".pngw", ".jgw", ".jpgw", ".j2w",
    "thumbs.db", "desktop.ini",
)  # fmt: skip

ROLE = re.compile(
    r"[-_. ]+(seeds?|labels?|marks?|masks?|strokes?|scribbles?|annotations?|truth|gt|pins|instances|rois?|roiset)$"
)
"""What people add to an image's name to name its seeds. Any other ending would pair "a_2.png" with "a.png"."""


def listed_images(source: Any, without: Collection[Path] = ()) -> list[Path] | None:
    """The images of a folder or of a pattern such as "plate/**/*.tif", in order; None for any other `source`.

    jupyseg's own exports are left out, unless there is nothing else, and so are the files `without`. Paths are
    absolute, since a result may be read after the working folder has changed.
    """
    if (files := matching_files(source)) is None:
        return None
    unwanted = {path.resolve() for path in without}
    others = [path for path in files if not unwanted or path.resolve() not in unwanted]
    files = others or [path for path in files if not ROLE.search(stem_of(path).casefold())]  # one folder holds both
    if not files:
        raise ValueError(f"There are no images in {source}." if is_folder(source) else f"No image matches {source}.")
    return without_exports(files)


def matching_files(source: Any, suffixes: Collection[str] = ()) -> list[Path] | None:
    """Every image of a folder or a pattern, and every file with one of `suffixes`; None for any other `source`."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source).expanduser().absolute()
    if is_folder(path):
        found = _entries(path)
    elif is_pattern(source):
        root = pattern_root(path)
        names = glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207 (skips hidden)
        matches = {root / name for name in names}
        stores = {folder for folder in {p for match in matches for p in match.parents} if not is_folder(folder)}
        found = [match for match in matches if not is_folder(match) and stores.isdisjoint(match.parents)]
        found.sort(key=lambda match: ([_in_order(part) for part in match.parent.parts], _natural(match)))
    else:
        return None
    return [file for file in found if _is_image(file) or suffix_of(file) in suffixes]


def pattern_root(pattern: Path) -> Path:
    """The folder that a pattern searches. It is taken as it is spelt, so that it may be named "plate [2]"."""
    return next(parent for parent in pattern.expanduser().absolute().parents if parent.is_dir())


def is_pattern(path: str | os.PathLike[str]) -> bool:
    """Whether `path` has wildcards. The name of a file that exists never has."""
    return bool(re.search(r"[*?]|\[.+\]", os.fspath(path))) and not os.path.lexists(Path(path).expanduser())


def image_names(sources: Sequence[Any]) -> list[str]:
    """A name of its own for each image of a list: its path from the folder that holds them all, or "image 3"."""
    paths = [path_of(source) for source in sources]
    parents = {path.parent.parts for path in paths if path}
    shared = len(os.path.commonprefix(list(parents)))  # noqa: RUF071 (it compares parts, also across drives)
    names: list[str | None] = []
    for source, path in zip(sources, paths, strict=True):
        own = source.name if isinstance(source, Image) else None  # which tells the scenes of one file apart
        names.append(Path(*path.parent.parts[shared:], own or path.name).as_posix() if path else own)
    return unique_names(names)


def unique_names(names: Sequence[str | None]) -> list[str]:
    """`names` with "image 3" for a missing one, and " (2)" after a repeated one."""
    found, copies = {}, Counter[str]()
    for number, name in enumerate(names, 1):
        unique = name = name or f"image {number}"
        while unique in found:
            copies[name] += 1
            unique = f"{name} ({copies[name] + 1})"
        found[unique] = number
    return list(found)


def path_of(source: Any) -> Path | None:
    """The file that an image was given as, with its folder resolved. A link to an image keeps its own name."""
    source = source.path if isinstance(source, Image) else source
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(os.path.abspath(Path(source).expanduser()))  # noqa: PTH100 (resolve() would follow the link)
    return path.parent.resolve() / path.name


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
    return _in_order(path.stem)[0], path.name


def _in_order(name: str) -> tuple[list[Any], str]:
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name

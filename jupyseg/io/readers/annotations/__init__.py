"""Seeds and pins from other tools' outlines. Each format has a module here whose `read` gives `Annotations`."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from ....core.extras import require
from .shapes import Annotations

SUFFIXES = (".geojson", ".json", ".shp", ".gpkg", ".zip", ".roi", ".txt")


def read_annotations(
    path: str | os.PathLike[str], *, column: str | None = None, layer: str | None = None, rest: str | None = None
) -> Annotations:
    """Read outlines, for use as seeds, pins or true labels. A path does as well where these options are not needed.

    Parameters
    ----------
    path : path
        GeoJSON, a shapefile, a GeoPackage, ImageJ's ROIs, COCO, labelme's JSON, or YOLO's text.
    column : str, optional
        The column or property that holds each shape's class, as a name or a value.
    layer : str, optional
        Which of a GeoPackage's several layers.
    rest : str, optional
        The class of all that no shape covers, for a file that outlines every object and no background.

    Returns
    -------
    Annotations

    Raises
    ------
    ValueError
        If the file is damaged, or does not say which class a shape is.
    ImportError
        If its format needs an extra that is not installed.
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    try:
        return replace(_read(path.resolve(), column, layer), rest=rest)
    except (ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:  # each library has exceptions of its own, and a damaged file can reach any
        reason = str(error) if type(error) is ValueError else f"It is damaged, or of another kind ({error!r})."
        raise ValueError(f"Cannot read {path} as outlines. {reason}") from error


def as_annotations(source: Any) -> Any:
    """`source` as `Annotations` if it is the path of a file of outlines; otherwise as it is."""
    return read_annotations(source) if is_outlines(source) and not isinstance(source, Annotations) else source


def is_outlines(source: Any) -> bool:
    named = isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in SUFFIXES
    return named or isinstance(source, Annotations)


def _read(path: Path, column: str | None, layer: str | None) -> Annotations:
    suffix = path.suffix.lower()
    if suffix in (".geojson", ".json"):
        content = json.loads(path.read_bytes())
        if isinstance(content, list) or "type" in content:
            return _reader("geojson")(path, content, column)
        if "shapes" not in content and "annotations" not in content:
            raise ValueError("It is not GeoJSON, COCO or labelme's JSON.")
    elif suffix not in (".txt", ".roi") and not (suffix == ".zip" and _holds_rois(path)):
        return _reader("gis")(path, column, layer)
    if column is not None:
        raise ValueError("It has no columns to choose from.")
    if suffix in (".geojson", ".json"):
        return _reader("labelme" if "shapes" in content else "coco")(path, content)
    return _reader("yolo" if suffix == ".txt" else "imagej")(path)


def _reader(module: str) -> Callable[..., Annotations]:
    if module != "coco":  # whose masks are run lengths, and no shapes
        require("shapely", "geo", "Reading outlines")
    return import_module(f".{module}", __package__).read


def _holds_rois(path: Path) -> bool:
    """Whether a ZIP is a ROI set, as opposed to a shapefile."""
    with ZipFile(path) as archive:
        return not any(name.lower().endswith(".shp") for name in archive.namelist())

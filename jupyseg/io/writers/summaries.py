"""One table, or one COCO file, for many images: each image's part of it, and the whole."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.marks import NoMarksError
from .coco import joined_coco
from .exports import Exports
from .text import write_csv, write_json

SUMMARIES = ("areas", "objects", "coco")


def part_of(result: Exports, what: str, **options: Any) -> Any:
    """What one image adds to a summary."""
    if what == "coco":
        return result.coco(**{"compressed": True} | options)
    part = getattr(result, what)(**options)
    if what == "areas":
        part = part.assign(adaptation=float("nan"), doubt=float("nan"))
        with suppress(NoMarksError):  # an image that is done keeps its labels when all marks are erased
            part = part.assign(adaptation=result.adaptation, doubt=result.doubt)
    return part


def summary_of(parts: Mapping[str, Any], what: str) -> Any:
    """The parts, by their images' names, as one."""
    if what == "coco":
        return joined_coco(parts)
    from ...objects.tables import joined

    return joined(parts)


def write_summary(path: Path, parts: Mapping[str, Any], what: str) -> None:
    (write_json if what == "coco" else write_csv)(path, summary_of(parts, what))


def store_part(result: Exports, path: Path, what: str, **options: Any) -> None:
    """Keep an image's part for a later run, as JSON, which holds every float exactly."""
    part = part_of(result, what, **options)
    write_json(path, part if what == "coco" else part.to_dict("list"))


def stored_part(path: Path, what: str) -> Any:
    part = json.loads(path.read_bytes())
    if what == "coco":
        return part
    import pandas as pd

    return pd.DataFrame(part)

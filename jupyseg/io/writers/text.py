"""Writing tables and JSON."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .atomic import atomic_path

if TYPE_CHECKING:
    import pandas as pd


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write a table so that a spreadsheet shows its text as text, accents and all."""
    table = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]).columns:
        table[name] = table[name].astype("str").str.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True)
    with atomic_path(path, durable=False) as draft:
        table.to_csv(draft, index=False, encoding="utf-8-sig", errors="replace", lineterminator="\r\n")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, separators=(",", ":"), check_circular=False))


def write_text(path: Path, text: str) -> None:
    with atomic_path(path, durable=False) as draft:
        draft.write_text(text, "utf-8", newline="\n")


def record_beside(table: Path) -> Path:
    return table.with_name(f"{table.name}.json")


def write_record(
    table: Path, models: Iterable[Any], settings: Mapping[str, Any], images: int, failed: Mapping[str, str]
) -> None:
    """Write what lies behind a table of several images: the version, the models, the settings, and what failed."""
    described: list[dict[str, Any]] = []
    for model in models:
        own = {"fingerprint": None, "classes": {entry.value: entry.name for entry in model.classes}}
        with suppress(ValueError):  # a user's own estimator has none
            own["fingerprint"] = model.fingerprint
        described += [own] * (own not in described)
    record = {
        "table": table.name,
        "jupyseg": version("jupyseg"),
        "models": described,
        "settings": {name: _plain(value) for name, value in settings.items() if value is not None},
        "images": images,
        "failed": failed,
    }
    write_text(record_beside(table), json.dumps(record, indent=1) + "\n")


def _plain(value: Any) -> Any:
    """A setting as JSON can hold it, and small."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(own) for own in value] if len(value) <= 64 else f"a list of {len(value)}"
    if hasattr(value, "shape"):
        return value.tolist() if len(value.shape) < 2 else f"an array of shape {tuple(value.shape)}"
    if isinstance(value, str | int | float | None):
        return value
    return re.sub(r" at 0x\w+", "", repr(value))[:500]

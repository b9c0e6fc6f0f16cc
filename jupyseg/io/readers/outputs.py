"""Which files of a folder jupyseg wrote itself. They are results, and not more images."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..writers.journal import read_journal
from .formats import suffix_of

EXPORT_LOG = ".jupyseg-export.jsonl"
"""The widget's journal of its exports. A line is a list that starts with a file's name."""
LEDGER = ".jupyseg-predict.jsonl"
"""The journal of `jupyseg predict` and `Results.save`. A line names an "output", with its "digest" once written."""


def stem_of(path: Path) -> str:
    """A file's name without its ending, which may be ".nii.gz"."""
    return path.name[: len(path.name) - len(suffix_of(path))]


def exported_files(files: Sequence[Path]) -> tuple[set[Path], set[Path]]:
    """Those of `files` that a journal lists as exports; and others that are named like the export of one of `files`."""
    written = {folder: _written_to(folder) for folder in {path.parent for path in files}}
    logged = {path for path in files if path.name.casefold() in written[path.parent]}
    stems = {(path.parent, stem_of(path)) for path in files}
    named = ((path, re.fullmatch(r"(.+)-labels(-\d+)?", stem_of(path))) for path in files)
    return logged, {path for path, match in named if match and (path.parent, match[1]) in stems} - logged


def without_exports(files: list[Path]) -> list[Path]:
    """`files` without `exported_files`, unless those are all that there is."""
    exports = set.union(*exported_files(files))
    return [path for path in files if path not in exports] or files


def _written_to(folder: Path) -> set[str]:
    names = set()
    with suppress(OSError):
        for entry in (*read_journal(folder / EXPORT_LOG), *read_journal(folder / LEDGER)):
            match entry:
                case [str(name), *_] | {"output": str(name), "digest": _}:
                    names.add(name.casefold())
    return names

"""Writing tables."""

from pathlib import Path

import pandas as pd

from .atomic import atomic_path


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write a table so that a spreadsheet shows its text as text, accents and all."""
    table = table.copy()
    for name in table.columns:
        if not pd.api.types.is_numeric_dtype(table[name]):
            table[name] = table[name].astype("str").str.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True)
    with atomic_path(path, durable=False) as draft:
        table.to_csv(draft, index=False, encoding="utf-8-sig", lineterminator="\r\n")

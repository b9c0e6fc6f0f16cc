"""Writing a file so that a crash leaves the old one or the new one, never a part."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex


@contextmanager
def atomic_path(path: str | os.PathLike[str], *, durable: bool = True) -> Iterator[Path]:
    """Give a hidden path beside `path` to write a file or folder to; it becomes `path` if the block succeeds.

    Its name ends in ".part", so that no one takes a crash's leftover for a result. Missing folders are made.
    `durable` flushes a file to the disk first, so that it also survives a power cut.
    """
    target = Path(path).expanduser().resolve()  # through a symbolic link, not over it
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_beside(target)
    old = draft.with_name(f".old{draft.name}")
    try:
        yield draft
        if draft.is_dir():
            if target.exists():
                target.rename(old)  # no system call replaces a folder that has content
        else:
            if durable:
                with draft.open("rb+") as file:
                    os.fsync(file.fileno())
            if target.is_dir():
                raise IsADirectoryError(f"{path} is a folder; give the name of a file.")
            if target.exists():
                shutil.copymode(target, draft)
        draft.replace(target)
        _remove(old)
    finally:
        _remove(draft)


def draft_beside(target: Path) -> Path:
    """A new hidden name for an unfinished `target`, which `discard_drafts` knows."""
    return target.with_name(f".{token_hex(4)}.{target.name[-48:]}.part")


def discard_drafts(folder: Path, names: Iterable[str]) -> None:
    """Delete what killed processes left of these files in `folder`."""
    endings = {f"{name[-48:]}.part" for name in names}
    for draft in folder.glob(".????????.*.part"):
        if draft.name.split(".", 2)[2] in endings:
            _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)

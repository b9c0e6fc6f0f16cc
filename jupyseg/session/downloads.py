"""A session's project, model or exports as one file for the browser to save."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from ..io.writers.summaries import SUMMARIES
from ..project import store
from .exports import export_labels, export_other
from .session import Session


class Download(NamedTuple):
    name: str
    content: bytes
    problems: str | None = None


def download(session: Session, what: str, done: bool = False) -> Download:
    """A file for the browser to save: the "project", the "model", or an export of all images or the `done` ones."""
    file = BytesIO()
    if what == "project":
        # In the widget's class values, which the stored numbers then are.
        return Download(f"annotations{store.SUFFIX}", store.as_bytes(session.state.with_entries("values", {})))
    if what == "model":
        session.model().save(file)
        return Download("model.jupyseg", file.getvalue())
    with TemporaryDirectory() as name:
        folder = Path(name).resolve()
        if what == "labels":
            outcomes = export_labels(session, folder, done=done)
            paths, problems = list(outcomes.values.values()), outcomes.report(session, "exported")
        else:
            written, failed = export_other(session, folder, what, done, False)
            paths = [written] if written.is_file() else sorted(path for path in folder.rglob("[!.]*") if path.is_file())
            problems = "\n".join(f"{title} is left out. {reason}" for title, reason in failed.items()) or None
        if not paths:
            raise ValueError(problems or "Every image is skipped.")
        if what in SUMMARIES or (len(paths) == 1 and not session.gallery.is_list):
            return Download(paths[0].name, paths[0].read_bytes(), problems)
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for path in paths:
                archive.write(path, path.relative_to(folder))
    return Download(f"{what}.zip", file.getvalue(), problems)

"""Writing a session's labels, project and model as files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from hashlib import sha256
from io import BytesIO
from itertools import chain, count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Generic, NamedTuple, TypeVar
from zipfile import ZipFile

from ..io.readers.outputs import exported_files, stem_of
from ..io.writers.formats import checked_export, usual_suffix
from ..model import Model
from ..project import store
from ..result import Result
from .catalogue import relative
from .digests import content_digest
from .errors import counted, explain
from .export_log import ExportLog
from .session import Session

Value = TypeVar("Value")


class Outcomes(NamedTuple, Generic[Value]):
    """What a function returned for each image, and what it raised for the others; both by index."""

    values: dict[int, Value]
    errors: dict[int, Exception]

    def report(self, session: Session, verb: str) -> str | None:
        """Text that names each image that failed, with the reason; or None if none did."""
        titles: dict[str, list[str]] = {}
        for index, error in self.errors.items():
            titles.setdefault(explain(error), []).append(session.gallery.titles[index])
        lines = (f"{', '.join(names)}: {reason}" for reason, names in titles.items())
        return "\n".join([f"{counted(len(self.errors), 'image')} could not be {verb}.", *lines]) if titles else None


def for_each_image(session: Session, indices: list[int], function: Callable[[int], Value]) -> Outcomes[Value]:
    """Call `function(index)` for each image, whatever it raises for some. A single image's error is raised."""
    outcomes: Outcomes[Value] = Outcomes({}, {})
    for index in indices:
        try:
            outcomes.values[index] = function(index)
        except Exception as error:  # a lazy image's chunks, or a user's classifier, can fail in any way
            if not session.gallery.many:
                raise
            outcomes.errors[index] = error.with_traceback(None)  # whose frames hold the image
    return outcomes


def export(session: Session, folder: Path, format: str | None = None, overwrite: bool = False) -> Outcomes[Path]:
    """Write the labels of each image that is not skipped to `folder`, and return the paths. See `Annotator.export`."""
    gallery, folder = session.gallery, folder.resolve()
    format = format and "." + format.lstrip(".")
    if format:
        checked_export(Path(f"labels{format}"), None)
    files = [path for path in gallery.paths if path]
    inputs, outputs = gallery.files(), exported_files(files)[0] if gallery.many else set()
    session.find_all_marks()
    skipped = set(session.annotations.skipped())
    indices = [index for index, path in enumerate(gallery.paths) if index not in skipped and path not in outputs]
    results = dict(enumerate(session.results(keep=not gallery.many)))
    log = ExportLog(folder)
    names = _Names(session, folder, log)

    def write(index: int) -> Path:
        result, key = results.pop(index), session.annotations.catalogue.key(index)  # freed once it is written
        gallery.check(index)
        name = names.choose(index, key, format or usual_suffix(result.image))
        if (path := folder / name).resolve() in inputs:
            raise ValueError(f"{path} is one of the images being annotated. Export to another folder.")
        if not path.exists() or overwrite or log.is_unchanged(name):
            result.save(path)
        elif not _holds(path, result):
            reason = "was changed after it was exported" if name.casefold() in log.entries else "is there already"
            raise FileExistsError(f"{path} {reason}, and was left as it is. To replace it, pass overwrite=True.")
        log.add(name, names.sources[index], key)
        return path

    return for_each_image(session, indices, write)


class _Names:
    """Output names that do not depend on the order of the images, and that stay with an image once it has one."""

    def __init__(self, session: Session, folder: Path, log: ExportLog) -> None:
        gallery, self._log = session.gallery, log
        self.sources = [relative(path, folder) if path else "" for path in gallery.paths]
        self._titles = [title.replace("/", "-") for title in gallery.titles]
        self._sharing = Counter(stem_of(Path(title)).casefold() for title in self._titles)
        self._exports_of = Counter(entry.picture for entry in log.entries.values())
        self._present = set(self.sources) - {""}
        self._by_source = {
            (entry.source or entry.picture, entry.name.rpartition("-labels")[2]): entry
            for entry in log.entries.values()
        }

    def choose(self, index: int, key: str, suffix: str) -> str:
        source, title, entries = self.sources[index], self._titles[index], self._log.entries
        if earlier := self._by_source.get((source or key, suffix)):
            return earlier.name
        stem, tag = stem_of(Path(title)), sha256(key.encode()).hexdigest()[:8]
        stems = chain((stem, title.replace(".", "_"), f"{stem}-{tag}"), (f"{stem}-{tag}-{n}" for n in count(2)))
        names = {f"{own}-labels{suffix}": own for own in islice(stems, 3 + self._exports_of[key])}
        for name in names:
            owner = entries.get(name.casefold())
            if owner and owner.picture == key and owner.source not in self._present:  # the image has moved
                return name
        free = (name for name, own in names.items() if self._sharing[own.casefold()] <= (own == stem))
        return next(name for name in free if name.casefold() not in entries)


def _holds(path: Path, result: Result[Model]) -> bool:
    """Whether saving `result` to `path` would write the bytes that are there."""
    with TemporaryDirectory() as folder:
        result.save(draft := Path(folder, path.name))
        return content_digest(draft) == content_digest(path)


class Download(NamedTuple):
    name: str
    content: bytes
    problems: str | None = None


def download(session: Session, what: str) -> Download:
    """A file for the browser to save: the "labels", the "project" or the "model"."""
    file = BytesIO()
    if what == "project":
        # In the widget's class values, which the stored numbers then are.
        return Download(f"annotations{store.SUFFIX}", store.as_bytes(session.state.with_entries("values", {})))
    if what == "model":
        session.model().save(file)
        return Download("model.jupyseg", file.getvalue())
    with TemporaryDirectory() as folder:
        outcomes = export(session, Path(folder))
        paths, problems = list(outcomes.values.values()), outcomes.report(session, "exported")
        if not paths:
            raise ValueError(problems or "Every image is skipped.")
        if not session.gallery.many:
            return Download(paths[0].name, paths[0].read_bytes())
        with ZipFile(file, "w") as archive:
            for path in paths:
                archive.write(path, path.name)
    return Download("labels.zip", file.getvalue(), problems)

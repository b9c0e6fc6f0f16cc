"""Writing a session's results as files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from itertools import chain, count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic, NamedTuple, TypeVar

from ..io.digests import content_digest, short_digest
from ..io.readers.outputs import exported_files, stem_of
from ..io.writers.formats import SUFFIXES, checked_export, usual_suffix
from ..io.writers.summaries import SUMMARIES
from ..model import Model
from ..project.state import DONE
from ..result import Result
from ..results import Results
from .catalogue import relative
from .errors import IMAGE_ERRORS, counted, explain
from .export_log import ExportLog
from .results import failing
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
            if not session.gallery.is_list:
                raise
            outcomes.errors[index] = error.with_traceback(None)  # whose frames hold the image
    return outcomes


def exported_images(session: Session, done: bool) -> list[int]:
    """The indices of the images that are not skipped, or of those that are `done`."""
    gallery = session.gallery
    outputs = exported_files([path for path in gallery.paths if path])[0] if gallery.many else set()
    session.find_all_marks()
    wanted = set(session.annotations.having(DONE) if done else range(len(gallery))) - set(session.annotations.skipped())
    if done and not wanted:
        raise ValueError("No image is marked as done.")
    return [index for index in sorted(wanted) if gallery.paths[index] not in outputs]


def as_results(session: Session, done: bool = False, by_time: bool = False) -> Results[Model]:
    """The results of the `exported_images`, by their titles. Time points are one result, unless `by_time`."""
    if not (indices := exported_images(session, done)):
        raise ValueError("Every image is skipped.")
    gallery, every = session.gallery, session.results(keep=not session.gallery.many)

    def checked(index: int) -> Result[Model]:
        try:
            gallery.check(index)
        except IMAGE_ERRORS as error:
            return failing(error, every[index].classes, every[index].counted)
        return every[index]

    settings = session.inputs().keywords | {"project": session.project.path}
    if gallery.timed and not by_time:
        return Results([Result.of_frames(gallery.timed, every)], [gallery.timed.name or "image"], settings)
    return Results(map(checked, indices), [gallery.titles[index] for index in indices], settings)


def export_other(
    session: Session, path: Path, what: str, done: bool, overwrite: bool, **options: Any
) -> tuple[Path, dict[str, str]]:
    """Write any export but the labels. Returns the file or the folder, and the error of each image that failed."""
    results, suffix = as_results(session, done, by_time=what == "mesh"), SUFFIXES[what][0]
    if what not in SUMMARIES or path.suffix == suffix:
        results.save(path, what, **options)
        return path, results.failed
    log, name = ExportLog(path), what + suffix
    if (path / name).exists() and not (overwrite or log.is_unchanged(name)):
        raise FileExistsError(f"{path / name} is not as it was exported. To replace it, pass overwrite=True.")
    results.save(path / name, what, **options)
    log.add(name, "", "")
    return path / name, results.failed


def export_labels(
    session: Session, folder: Path, format: str | None = None, overwrite: bool = False, done: bool = False
) -> Outcomes[Path]:
    """Write the labels of the `exported_images` to `folder`, and return the paths. See `Annotator.export`."""
    gallery, folder = session.gallery, folder.resolve()
    format = format and "." + format.lstrip(".")
    if format:
        checked_export(Path(f"labels{format}"), None)
    inputs, indices = gallery.files(), exported_images(session, done)
    results = dict(enumerate(session.results(keep=not gallery.many)))
    log, titles = ExportLog(folder), gallery.titles
    if gallery.timed:
        indices, results, titles = [0], {0: session.whole_result(keep=False)}, [gallery.timed.name or "image"]
    names = _Names(gallery.paths, titles, folder, log)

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

    def __init__(self, paths: list[Path | None], titles: list[str], folder: Path, log: ExportLog) -> None:
        self._log = log
        self.sources = [relative(path, folder) if path else "" for path in paths]
        self._titles = [title.replace("/", "-") for title in titles]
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
        stem, tag = stem_of(Path(title)), short_digest(key)[:8]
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

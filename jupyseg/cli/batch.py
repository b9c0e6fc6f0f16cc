"""The work of `jupyseg predict`: find the images, skip what is up to date, and predict the rest side by side."""

import hashlib
import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import as_completed
from contextlib import ExitStack, closing
from functools import partial
from importlib.metadata import version
from itertools import chain
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from ..core.extras import require
from ..io.digests import digest
from ..io.readable import object_classes
from ..io.readers.folders import image_names, is_folder, is_pattern, matching_files, passed_over, pattern_root
from ..io.readers.images import open_image
from ..io.readers.outputs import exported_files, without_exports
from ..io.writers.folder import Draft, Ledgers, Output, OutputFolder
from ..io.writers.formats import overwrites
from ..io.writers.ledger import is_corrected
from ..io.writers.summaries import store_part, stored_part, write_summary
from ..io.writers.text import record_beside, write_record, write_text
from ..model import Model
from . import options
from .ahead import report_size, started_early

_Task = Callable[[], tuple[list[Draft], list[Path]]]


class _Job(NamedTuple):
    """What the work on every image needs to know."""

    model: Model
    reading: dict[str, Any]
    adapt: bool
    device: str
    causes: str
    """All that a result depends on, besides its input."""
    force: bool


class _Summary(NamedTuple):
    """One file for all images. Each image's part of it is kept in a hidden folder, for a later run to resume from."""

    path: Path
    what: str
    options: dict[str, Any]

    @property
    def parts(self) -> Path:
        return self.path.with_name(f".{self.path.name}.parts")

    @property
    def seal(self) -> Path:
        """Holds the digest of the file as it was written."""
        return self.parts / "digest"

    def check(self, inputs: Iterable[Path]) -> None:
        if source := next((source for source in inputs if overwrites(self.path, source)), None):
            raise ValueError(f"Writing {self.path} would overwrite the input {source}.")
        if self.path.exists() and self.seal.exists() and self.seal.read_text() != digest(self.path):
            raise FileExistsError(f"{self.path} was changed after it was written. Delete it, or choose another name.")

    def part(self, ledgers: Ledgers, source: Path) -> Output:
        stem = hashlib.sha256(os.fsencode(source.resolve())).hexdigest()[:16]
        path = ledgers.claim(self.parts, source, self.what, [stem, f"{stem}-2"], ".json")
        output = ledgers.output(path, partial(store_part, what=self.what, **self.options), self[1:])
        if is_corrected(path, output.before):  # nobody edits these, so it is damaged
            path.unlink()
        return output

    def write(self, parts: dict[str, Path]) -> None:
        self.seal.unlink(missing_ok=True)
        write_summary(self.path, {name: stored_part(path, self.what) for name, path in parts.items()}, self.what)
        write_text(self.seal, digest(self.path))


def predict_all(model: Model, arguments: Namespace) -> int:
    reading, adapt = options.reading(arguments), not arguments.no_adapt
    exports = options.exports(arguments, model.classes)
    summaries = [_Summary(*export) for export in exports[: len(exports) - bool(arguments.output)]]
    own_files = [arguments.model, *(path for own in summaries for path in (own.path, record_beside(own.path)))]
    subfolders, unlisted = _sources(arguments, {path.resolve() for path in own_files})
    if not (sources := list(subfolders)):
        advice = "" if arguments.recursive else " To search the folders within a folder, add -r."
        raise ValueError(f"There are no images to predict in {', '.join(map(str, arguments.files))}.{advice}")
    for summary in summaries:
        summary.check([arguments.model, *sources])

    causes = repr((version("jupyseg"), model.fingerprint, reading, adapt))
    job = _Job(model, reading, adapt, arguments.device, causes, arguments.force)
    with Ledgers([arguments.model, *sources]) as ledgers:
        images = [(folder, source) for source, folder in subfolders.items()]
        plans = [OutputFolder(ledgers, *export, images) for export in exports[len(summaries) :]]
        outputs = {
            source: [summary.part(ledgers, source) for summary in summaries]
            + [output for plan in plans for output in plan.outputs(index, source)]
            for index, source in enumerate(sources)
        }
        ledgers.discard_drafts()
        tally, failed = _predict_each(job, outputs, ledgers, arguments.scheduler)
        for plan in plans:
            if kept := plan.finish(object_classes(model.classes, model.counted, exports[-1][2].get("classes"))):
                _say_kept(kept)

    names = dict(zip(sources, image_names(sources), strict=True))
    for number, summary in enumerate(summaries if len(failed) < len(sources) else ()):
        summary.write({names[source]: own[number].path for source, own in outputs.items() if source not in failed})
        if summary.what != "coco":
            settings = {"model": arguments.model, "adapt": adapt} | reading | {"export": summary.what} | summary.options
            problems = {names[source]: message for source, message in failed.items()}
            write_record(summary.path, [model], settings, len(sources) - len(failed), problems)
    corrected, failures = f", {tally['kept']} kept as corrected" * (tally["kept"] > 0), len(failed) + unlisted
    print(f"{tally['written']} written, {tally['skipped']} skipped as up to date{corrected}, {failures} failed")
    return int(failures > 0)


def _sources(arguments: Namespace, own_files: set[Path]) -> tuple[dict[Path, Path], int]:
    """The images to predict, each with the subfolder that its output goes in; and how many inputs gave none."""
    written = Ledgers()

    def in_output(path: Path) -> bool:
        return bool(arguments.output) and path.parent.resolve().is_relative_to(arguments.output.resolve())

    found: dict[str, tuple[Path, Path]] = {}
    unlisted = 0
    for path in arguments.files:
        try:
            if is_pattern(path) or (is_folder(path) and not arguments.stack):
                root, files = _searched(path, arguments.recursive, own_files)
                files = [file for file in files if not (in_output(file) and written.of(file.parent).owns(file.name))]
                placed = [(file, file.absolute().parent.relative_to(root)) for file in files]
            else:
                placed = [] if in_output(path) and written.of(path.parent).wrote(path.name) else [(path, Path())]
            found |= {os.path.realpath(file): (file, folder) for file, folder in placed}
        except OSError as error:
            _say(str(error))
            unlisted += 1
    return dict(found.values()), unlisted


def _searched(path: Path, recursive: bool, own_files: set[Path]) -> tuple[Path, list[Path]]:
    """The folder that is searched, and the images of a folder or a pattern. What a folder leaves out is named."""
    folder = is_folder(path)
    root = path.expanduser().absolute() if folder else pattern_root(path)
    files = matching_files(root / "**" / "*" if folder and recursive else path) or []
    if not (files or folder):
        raise FileNotFoundError(f"No image matches {path}.")
    images = without_exports(files)
    if not path.expanduser().is_absolute():  # messages name them as they were typed
        images, files = ([file.relative_to(Path.cwd()) for file in own] for own in (images, files))
    for parent in sorted({path.expanduser(), *(file.parent for file in files)}) if folder else ():
        others = passed_over(parent)
        for file in sorted(set(others) - exported_files(others)[0]):
            if file.resolve() not in own_files:
                _say(f"Passed over {file}, which is not named as an image.")
    for file in sorted(exported_files(files)[1]):
        _say(f"Passed over {file}, which is named as the labels of another image.")
    return root, images


def _predict_each(
    job: _Job, outputs: dict[Path, list[Output]], ledgers: Ledgers, scheduler: str | None
) -> tuple[Counter[str], dict[Path, str]]:
    """How many images were "written", "skipped" and "kept", and why each of the others failed."""
    tasks: dict[Path, _Task] = {path: partial(_predict, job, path.absolute(), own) for path, own in outputs.items()}
    stores = {source: task for source, task in tasks.items() if outputs[source][-1].path.suffix == ".zarr"}
    tally, failed = Counter[str](), {}
    with ExitStack() as stack:
        # Other files are handed out whole. A Zarr is spread block by block, from here, where Ctrl+C stops it.
        finished = _started({path: task for path, task in tasks.items() if path not in stores}, scheduler, stack)
        for source, outcome in tqdm(chain(finished, stores.items()), total=len(tasks), unit="image"):
            try:
                drafts, kept = outcome()
                kept += [draft.output for draft in drafts if not ledgers.publish(draft)]
            except Exception as error:
                failed[source] = message = str(error) or type(error).__name__
                _say(message if str(source) in message else f"{source}: {message}")
                continue
            for path in kept:
                _say_kept(path)
            tally["kept" if kept else "written" if drafts else "skipped"] += 1
    return tally, failed


def _predict(job: _Job, source: Path, outputs: list[Output]) -> tuple[list[Draft], list[Path]]:
    """Write, beside its place, each output that is not up to date; apart from corrected ones, which are listed."""
    if not source.exists():
        raise FileNotFoundError(f"There is no file {source}.")
    content, due, kept = digest(source), [], []
    for output in outputs:
        key, before = hashlib.sha256((job.causes + output.causes + content).encode()).hexdigest(), output.before
        others = before.get("others", {})
        same_input = not job.force and before.get("key") == key and others == _digests(source.parent, others)
        if same_input and output.path.exists() and before.get("digest") == digest(output.path):
            continue
        if is_corrected(output.path, before):
            kept.append(output.path)
        else:
            due.append((output, key))
    if not due:
        return [], kept
    image = open_image(source, folder_is_stack=True, channels=job.model.channels, **job.reading)
    report_size(image.time_points * image.channels * prod(image.extent))
    with ExitStack() as stack:
        if image.lazy and outputs[-1].path.suffix == ".zarr":
            result = job.model.predict_lazily(image, job.device, job.adapt)
            progress = require("tqdm.dask", "dask", "Writing Zarr").TqdmCallback
            stack.enter_context(progress(desc=source.name, delay=2, leave=False))
        else:
            result = job.model.predict(image, adapt=job.adapt, device=job.device)
        drafts = [(output.draft(result), key) for output, key in due]
    # Pixels or a map position may lie in other files: a VRT's sources, a detached NRRD's data, a world file.
    names = [os.path.relpath(file, source.parent) for file in image.files if not file.is_relative_to(source)]
    others = _digests(source.parent, names)
    return [draft._replace(fields=draft.fields | {"key": key, "others": others}) for draft, key in drafts], kept


def _digests(folder: Path, names: Iterable[str]) -> dict[str, str]:
    return {name: digest(folder / name) for name in names if (folder / name).exists()}


def _say(message: str) -> None:
    tqdm.write(f"jupyseg: {message}", sys.stderr)


def _say_kept(path: Path) -> None:
    _say(f"Kept {path}, which was changed after it was written. Delete it to predict it again.")


def _started(tasks: dict[Path, _Task], scheduler: str | None, stack: ExitStack) -> Iterator[tuple[Path, _Task]]:
    """Each source, with a function that gives its task's outcome. The work stops when the `stack` closes."""
    if scheduler in (None, "threads"):
        return zip(tasks, stack.enter_context(closing(started_early([*tasks.values()]))), strict=True)
    distributed = require("distributed", "dask", "--scheduler")
    if scheduler == "processes":
        # Without an address, the scheduler would serve HTTP on port 8787 of every interface.
        cluster = distributed.LocalCluster(dashboard_address="127.0.0.1:0", scheduler_kwargs={"dashboard": False})
        scheduler = stack.enter_context(cluster)
    executor = stack.enter_context(distributed.Client(scheduler)).get_executor(pure=False)
    futures = {executor.submit(task): source for source, task in tasks.items()}
    return ((futures[own], own.result) for own in as_completed(futures))

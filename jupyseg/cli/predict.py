"""Apply a saved model to many images. Run it again to resume."""

from __future__ import annotations

import hashlib
import os
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core.extras import require
from . import options
from .ledger import Ledger, digest, is_corrected

if TYPE_CHECKING:
    from ..model import Model

_EXPORTS = ("labels", "probabilities", "overlay", "polygons", "coco", "objects", "areas")
_LIKED = dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp", ".webp"), ".png") | {
    ".nii": ".nii.gz", ".nii.gz": ".nii.gz", ".nrrd": ".nrrd", ".nhdr": ".nrrd",
}  # fmt: skip
_FILES_AT_ONCE = 4  # enough to decode one file while another is predicted; each uses all cores anyway


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("files", type=Path, nargs="+", metavar="FILES", help="images, or folders of them")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--what", choices=_EXPORTS, default="labels", help="the export (default: labels)")
    parser.add_argument(
        "--format", help="png, tif, npy, zarr, nii, nii.gz or nrrd (default: png for photos, tif, or the input's own)"
    )
    parser.add_argument("--stack", action="store_true", help="take each folder as one stack, or one DICOM series")
    parser.add_argument("--force", action="store_true", help="also redo outputs that are up to date")
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help='a Dask scheduler, or "processes" to start a local cluster'
    )
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto", help="(default: auto)")
    options.add_reading(parser)


def run(arguments: Namespace) -> int:
    from tqdm import tqdm

    from ..io.writers.atomic import discard_drafts
    from ..io.writers.formats import checked_export
    from ..model import load_model

    model, folder, what = load_model(arguments.model), arguments.output, arguments.what
    ledger = Ledger(folder)
    sources, unlisted = _sources(arguments, ledger)
    if not sources:
        raise ValueError(f"There are no images to predict in {', '.join(map(str, arguments.files))}.")
    suffixes = {source: _suffix(source, what, arguments.format) for source in sources}
    for suffix in set(suffixes.values()):
        checked_export(folder / f"*{suffix}", what)
    if store := next((path for path in sources if folder.resolve().is_relative_to(path.resolve())), None):
        raise ValueError(f"Writing to {folder} would change the input {store}.")
    folder.mkdir(parents=True, exist_ok=True)
    outputs = ledger.claim(suffixes, what, [arguments.model, *sources])
    names = [output.name for output in outputs.values()]
    discard_drafts(folder, names)

    reading = options.reading(arguments)
    causes = repr((version("jupyseg"), model.fingerprint, what, reading))
    job = _Job(model, what, reading, arguments.device, causes, arguments.force)
    tasks = {
        source: partial(_predict, job, source.absolute(), output, ledger.entries[output.name])
        for source, output in outputs.items()
    }
    tally = Counter(failed=unlisted)
    with ExitStack() as stack:
        stack.callback(discard_drafts, folder, names)
        executor = stack.enter_context(_executor(arguments.scheduler))
        # Other files go to the executor whole. A Zarr is spread block by block, from here, where Ctrl+C stops it.
        futures = {executor.submit(task): source for source, task in tasks.items() if suffixes[source] != ".zarr"}
        stores = [(source, task) for source, task in tasks.items() if suffixes[source] == ".zarr"]
        finished = ((futures[future], future.result) for future in as_completed(futures))
        for source, outcome in tqdm(chain(finished, stores), total=len(tasks), unit="image"):
            try:
                state = outcome()
                if isinstance(state, _Draft):
                    state = "written" if ledger.publish(state.folder, outputs[source], state.fields) else "kept"
            except Exception as error:
                state, message = "failed", str(error) or type(error).__name__
                _say(message if str(source) in message else f"{source}: {message}")
            if state == "kept":
                _say(f"Kept {outputs[source]}, which was changed after it was written. Delete it to predict it again.")
            tally[state] += 1
    kept = f", {tally['kept']} kept as corrected" * (tally["kept"] > 0)
    print(f"{tally['written']} written, {tally['skipped']} skipped as up to date{kept}, {tally['failed']} failed")
    return int(tally["failed"] > 0)


def _sources(arguments: Namespace, ledger: Ledger) -> tuple[list[Path], int]:
    """The images to predict, and how many folders could not be listed. What a folder leaves out is named."""
    from ..io.readers.folders import image_files, is_folder, passed_over

    listed, unlisted = [], 0
    for path in arguments.files:
        try:
            if arguments.stack or not is_folder(path):
                listed += [] if ledger.wrote(path) else [path]
                continue
            listed += [file for file in image_files(path) if not ledger.owns(file)]
            for file in passed_over(path):
                if not ledger.owns(file) and file.resolve() != arguments.model.resolve():
                    _say(f"Passed over {file}, which is not named as an image.")
        except OSError as error:
            _say(str(error))
            unlisted += 1
    return list({os.path.realpath(path): path for path in listed}.values()), unlisted


def _say(message: str) -> None:
    from tqdm import tqdm

    tqdm.write(f"jupyseg: {message}", sys.stderr)


class _Job(NamedTuple):
    model: Model
    what: str
    reading: dict[str, Any]
    device: str
    causes: str
    """All that an output depends on, besides its input."""
    force: bool


class _Draft(NamedTuple):
    folder: Path
    """Holds the finished output, and any file that goes with it."""
    fields: dict[str, Any]
    """What the ledger needs to know."""


def _predict(job: _Job, source: Path, output: Path, before: dict[str, Any]) -> _Draft | str:
    """Write one output beside its place, or say why not: "skipped" if it is up to date, "kept" if corrected."""
    from ..io.readers.images import open_image
    from ..io.writers.atomic import draft_beside

    if not source.exists():
        raise FileNotFoundError(f"There is no file {source}.")
    key = hashlib.sha256((job.causes + digest(source)).encode()).hexdigest()
    others = before.get("others", {})
    same_input = before.get("key") == key and others == _digests(source.parent, others)
    if not job.force and same_input and output.exists() and before.get("digest") == digest(output):
        return "skipped"
    if is_corrected(output, before):
        return "kept"
    image = open_image(source, folder_is_stack=True, channels=job.model.channels, **job.reading)
    draft = draft_beside(output) / output.name
    if output.suffix == ".zarr" and image.lazy:
        result = job.model.predict_lazily(image, job.device)
        with require("tqdm.dask", "dask", "Writing Zarr").TqdmCallback(desc=source.name, delay=2, leave=False):
            result.save(draft, job.what)
    else:
        job.model.predict(image, device=job.device).save(draft, job.what)
    # Pixels or a map position may lie in other files: a VRT's sources, a detached NRRD's data, a world file.
    names = [os.path.relpath(file, source.parent) for file in image.files if not file.is_relative_to(source)]
    return _Draft(draft.parent, {"key": key, "digest": digest(draft), "others": _digests(source.parent, names)})


def _digests(folder: Path, names: Iterable[str]) -> dict[str, str]:
    return {name: digest(folder / name) for name in names if (folder / name).exists()}


def _suffix(source: Path, what: str, chosen: str | None) -> str:
    from ..io.readers.folders import is_folder
    from ..io.readers.formats import suffix_of
    from ..io.writers.formats import SUFFIXES

    if chosen:
        return "." + chosen.lower().lstrip(".")
    liked = ".zarr" if source.is_dir() else _LIKED.get(suffix_of(source), ".tif")
    if is_folder(source):
        from ..io.readers.slices import dicom_files

        liked = ".nii.gz" if dicom_files(source) else ".tif"
    return next(suffix for suffix in (liked, ".tif", SUFFIXES[what][0]) if suffix in SUFFIXES[what])


@contextmanager
def _executor(scheduler: str | None) -> Iterator[Executor]:
    with ExitStack() as stack:
        if scheduler in (None, "threads"):
            threads = ThreadPoolExecutor(min(_FILES_AT_ONCE, os.cpu_count() or 1))
            stack.callback(threads.shutdown, cancel_futures=True)
            yield threads
            return
        distributed = require("distributed", "dask", "--scheduler")
        if scheduler == "processes":
            scheduler = stack.enter_context(distributed.LocalCluster(dashboard_address=None))
        yield stack.enter_context(distributed.Client(scheduler)).get_executor(pure=False)

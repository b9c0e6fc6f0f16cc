"""Apply a saved model to many images. Run it again to resume."""

from __future__ import annotations

import hashlib
import os
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core.extras import require
from . import options
from .ledger import Ledger, digest

if TYPE_CHECKING:
    from ..model import Model

_EXPORTS = ("labels", "probabilities", "overlay", "polygons", "coco", "objects", "areas")
_FILES_AT_ONCE = 4  # enough to decode one file while another is predicted; each uses all cores anyway


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("files", type=Path, nargs="+", metavar="FILES", help="images, or folders of them")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--what", choices=_EXPORTS, default="labels", help="the export (default: labels)")
    parser.add_argument(
        "--format", help="png, tif, npy or zarr (default: zarr for Zarr, png for photos, otherwise tif)"
    )
    parser.add_argument("--force", action="store_true", help="also redo outputs that are up to date")
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help='a Dask scheduler, or "processes" to start a local cluster'
    )
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto", help="(default: auto)")
    options.add_reading(parser)


def run(arguments: Namespace) -> int:
    from tqdm import tqdm

    from ..io.readers.folders import image_files, is_folder
    from ..io.writers.atomic import discard_drafts
    from ..io.writers.formats import checked_export
    from ..model import load_model

    model, folder, what = load_model(arguments.model), arguments.output, arguments.what
    listed = [file for path in arguments.files for file in (image_files(path) if is_folder(path) else [path])]
    ledger = Ledger(folder)
    sources = list({path.resolve(): path for path in listed if not ledger.wrote(path)}.values())
    if not sources:
        raise ValueError(f"There are no images to predict in {', '.join(map(str, arguments.files))}.")
    suffixes = {source: _suffix(source, what, arguments.format) for source in sources}
    for suffix in set(suffixes.values()):
        checked_export(folder / f"*{suffix}", what)
    if store := next((path for path in sources if folder.resolve().is_relative_to(path.resolve())), None):
        raise ValueError(f"Writing to {folder} would change the input {store}.")
    folder.mkdir(parents=True, exist_ok=True)
    outputs = ledger.claim(suffixes, what, [arguments.model, *sources])
    discard_drafts(folder, (output.name for output in outputs.values()))

    reading = options.reading(arguments)
    job = _Job(model, what, reading, arguments.device, repr((version("jupyseg"), model.fingerprint, what, reading)))
    tasks = {
        source: partial(
            _predict, job, source.absolute(), output, {} if arguments.force else ledger.entries[output.name]
        )
        for source, output in outputs.items()
    }
    tally: Counter[str] = Counter()
    with _executor(arguments.scheduler) as executor:
        # Other files go to the executor whole. A Zarr is spread block by block, from here, where Ctrl+C stops it.
        futures = {executor.submit(task): source for source, task in tasks.items() if suffixes[source] != ".zarr"}
        stores = [(source, task) for source, task in tasks.items() if suffixes[source] == ".zarr"]
        finished = ((futures[future], future.result) for future in as_completed(futures))
        for source, outcome in tqdm(chain(finished, stores), total=len(tasks), unit="image"):
            try:
                fields = outcome()
            except Exception as error:
                message = str(error) or type(error).__name__
                tqdm.write(f"jupyseg: {'' if str(source) in message else f'{source}: '}{message}", sys.stderr)
                tally["failed"] += 1
                continue
            if fields:
                ledger.record(outputs[source], fields)
            tally["written" if fields else "skipped"] += 1
    print(f"{tally['written']} written, {tally['skipped']} skipped as up to date, {tally['failed']} failed")
    return int(tally["failed"] > 0)


class _Job(NamedTuple):
    model: Model
    what: str
    reading: dict[str, Any]
    device: str
    causes: str
    """All that an output depends on, besides its input."""


def _predict(job: _Job, source: Path, output: Path, before: dict[str, Any]) -> dict[str, str] | None:
    """Write one output and give what the ledger needs to know, or None if it was up to date."""
    from ..io.readers.images import open_image

    if not source.exists():
        raise FileNotFoundError(f"There is no file {source}.")
    key = hashlib.sha256((job.causes + digest(source)).encode()).hexdigest()
    if before.get("key") == key and output.exists() and before.get("digest") == digest(output):
        return None
    image = open_image(source, channels=job.model.channels, **job.reading)
    if output.suffix == ".zarr" and image.lazy:
        result = job.model.predict_lazily(image, job.device)
        with require("tqdm.dask", "dask", "Writing Zarr").TqdmCallback(desc=source.name, delay=2, leave=False):
            result.save(output, job.what)
    else:
        job.model.predict(image, device=job.device).save(output, job.what)
    return {"key": key, "digest": digest(output)}


def _suffix(source: Path, what: str, chosen: str | None) -> str:
    from ..io.writers.formats import SUFFIXES

    if chosen:
        return "." + chosen.lower().lstrip(".")
    photo = source.suffix.lower() in (".png", ".jpg", ".jpeg", ".bmp", ".webp")
    liked = ".zarr" if source.is_dir() else ".png" if photo else ".tif"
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

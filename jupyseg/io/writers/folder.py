"""A folder with a file for each image of a list: which files, under which names, and how each gets there."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from ...core.classes import LabelClass
from ...image import Image
from ..digests import digest
from ..readers.formats import suffix_of
from . import yolo
from .atomic import discard_drafts, draft_beside
from .exports import Exports, check_options
from .formats import checked_export, suffix_for
from .ledger import Ledger
from .text import write_text


class Output(NamedTuple):
    """One file to write for an image. It can be sent to another process."""

    path: Path
    write: Callable[[Exports, Path], None]
    causes: str
    """What its content depends on, besides the result."""
    before: dict[str, Any]
    """What the ledger knew of it at the start."""

    def draft(self, result: Exports) -> Draft:
        """Write it beside its place."""
        return _drafted(self.path, partial(self.write, result))


class Draft(NamedTuple):
    output: Path
    folder: Path
    """Holds the finished output, and any file that goes with it."""
    fields: dict[str, Any]
    """What the ledger needs to know."""


class Ledgers:
    """The ledgers of any number of folders. At the end of a `with` block, drafts that are left over are deleted."""

    def __init__(self, inputs: Collection[Path] = ()) -> None:
        self.inputs = {path.resolve() for path in inputs}
        self._resolved = cache(Ledger)
        self.of = cache(lambda folder: self._resolved(folder.resolve()))
        self._claimed: dict[Path, list[str]] = {}

    def claim(self, folder: Path, source: Path | str, what: str, stems: Sequence[str], suffix: str) -> Path:
        """A path for an output that is nobody else's, and is the same as in earlier runs."""
        folder = self.of(folder).folder  # in full, since a worker's process has another working folder
        name = self.of(folder).claim(source, what, [stem + suffix for stem in stems], suffix, self.inputs)
        self._claimed.setdefault(folder, []).append(name)
        return folder / name

    def output(self, path: Path, write: Callable[[Exports, Path], None], causes: Any) -> Output:
        """A claimed path, with the way to write it."""
        return Output(path, write, repr(causes), self.of(path.parent).entries[path.name])

    def publish(self, draft: Draft) -> bool:
        """Move a draft into place, unless someone has corrected the output."""
        return self.of(draft.output.parent).publish(draft.folder, draft.output, draft.fields)

    def discard_drafts(self) -> None:
        for folder, names in self._claimed.items():
            discard_drafts(folder, names)

    def __enter__(self) -> Ledgers:
        return self

    def __exit__(self, *exception: object) -> None:
        self.discard_drafts()


class OutputFolder:
    """Plans one export of each image of a list.

    Parameters
    ----------
    root : Path
    what, options
        As in `Result.save`. The options may hold `format`, and for YOLO `validation`.
    images : sequence of (subfolder, file)
        Where each image's output goes within `root`, and the file (or just the name) that it is called after.
    """

    def __init__(
        self, ledgers: Ledgers, root: Path, what: str, options: Mapping[str, Any], images: Sequence[tuple[Path, Path]]
    ) -> None:
        self._ledgers, self._root, self._what, self._options = ledgers, root, what, dict(options)
        chosen = self._options.pop("format", None)
        self._format = chosen and "." + chosen.lower().lstrip(".")
        self._validation = self._options.pop("validation", None) if what == "yolo" else None
        if not 0 <= (self._validation or 0) < 1:
            raise ValueError(f"validation is the share of images to hold out, such as 0.2, not {self._validation}.")
        check_options(what, self._options)
        if self._format:
            checked_export(root / f"*{self._format}", what)
        if root.exists() and not root.is_dir():
            raise NotADirectoryError(f"{root} is a file, and a file for each image needs a folder.")
        if store := next((path for path in ledgers.inputs if root.resolve().is_relative_to(path)), None):
            raise ValueError(f"Writing to {root} would change the input {store}.")
        if what == "yolo":  # its images lie side by side, and a label's name holds no ending of its image
            images = [(Path(), file.with_name("_".join([*folder.parts, file.name]))) for folder, file in images]
        self._images, self._validated = images, False
        self._suffixes = [self._format or suffix_for(file, what) for _, file in images]
        self._wanted = Counter(key for index in range(len(images)) for key in set(self._choices(index).values()))

    def outputs(self, index: int, source: Path | str, image: Image | None = None) -> list[Output]:
        """Claim the files of one image. `source` is its file, or an array's name."""
        folder, file = self._images[index]
        stems = [stem for stem, key in self._choices(index).items() if self._wanted[key] == 1]
        what, ledgers = self._what, self._ledgers
        write, causes = partial(_save, what=what, **self._options), (what, self._options)
        if what != "yolo":
            suffix = self._format or (suffix_for(file, what, image) if image else self._suffixes[index])
            return [ledgers.output(ledgers.claim(self._root / folder, source, what, stems, suffix), write, causes)]
        # By name, so that an image stays on its side when others are added.
        held_out = crc32(os.fsencode(file.name)) * 0.6180339887 % 1 < (self._validation or 0)
        part, other = ("val", "train") if held_out else ("train", "val")
        self._validated |= held_out
        copied = suffix_of(file) in yolo.PHOTOS and isinstance(source, Path)
        suffix = suffix_of(file) if copied else ".png"
        self._withdraw(other, source, suffix)
        picture = ledgers.claim(self._root / "images" / part, source, "image", stems, suffix)
        labels = ledgers.claim(self._root / "labels" / part, source, what, [picture.stem], ".txt")
        return [ledgers.output(labels, write, causes), ledgers.output(picture, _save_picture, "image")]

    def finish(self, classes: Sequence[LabelClass]) -> Path | None:
        """Write what belongs to all the images. If someone has changed that file, it is kept and returned."""
        if self._what != "yolo":
            return None
        path = self._ledgers.claim(self._root, "the data set", "yolo", ["data"], ".yaml")
        draft = _drafted(path, partial(write_text, text=yolo.data_yaml(classes, self._validated)))
        return None if self._ledgers.publish(draft) else path

    def _withdraw(self, part: str, source: Path | str, suffix: str) -> None:
        """Delete an image's unchanged files from the side that an earlier split put it on, or it would be on both."""
        for folder, what, ending in (("images", "image", suffix), ("labels", "yolo", ".txt")):
            ledger = self._ledgers.of(self._root / folder / part)
            if (name := ledger.claimed(source, what, ending)) and ledger.wrote(name):
                (ledger.folder / name).unlink()

    def _choices(self, index: int) -> dict[str, tuple[Path, str]]:
        """The stems that an image's output could have, each with what must differ from every other image's."""
        folder, file = self._images[index]
        return {stem: (folder, (stem + self._suffixes[index]).casefold()) for stem in _stems(file, self._what)}


def _stems(source: Path, what: str) -> Iterator[str]:
    """Names for a source's output, plainest first."""
    source = source.absolute()
    stem, full = source.stem.removesuffix(".ome").removesuffix(".nii"), source.name.replace(".", "_")
    yield from (stem, f"{stem}_{what}", full, f"{source.parent.name}_{full}")
    yield f"{stem}_{hashlib.sha256(os.fsencode(source)).hexdigest()[:8]}_{what}"


def _drafted(output: Path, write: Callable[[Path], None]) -> Draft:
    write(draft := draft_beside(output) / output.name)
    return Draft(output, draft.parent, {"key": None, "digest": digest(draft)})


def _save(result: Exports, path: Path, what: str, **options: Any) -> None:
    result.save(path, what, **options)


def _save_picture(result: Exports, path: Path) -> None:
    yolo.write_picture(path, result.image)

"""The results of several images: one table, one call that saves them all, and a contact sheet."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar, overload
from warnings import warn

from .core.marks import NoMarksError
from .io.readable import Classes, object_classes
from .io.readers.folders import unique_names
from .io.readers.pairing import matched_seeds
from .io.sheet import SIDE, Card, Sheet
from .io.writers.exports import check_options
from .io.writers.folder import Ledgers, OutputFolder
from .io.writers.formats import check_export_name, checked_export, default_export
from .io.writers.summaries import SUMMARIES, part_of, summary_of, write_summary
from .io.writers.text import write_record
from .result import ModelType, Result

if TYPE_CHECKING:
    import pandas as pd

Value = TypeVar("Value")

_GLANCE = 24  # images on the sheet that a notebook shows unasked
_GLANCE_PIXELS = 20_000_000  # it takes no further image once it has solved so many


class Results(list[Result[ModelType]]):
    """A list of results, one for each image. Each is solved when it is first read.

    The methods here keep no image. They solve one at a time. An image that fails is left out, with a warning.

    Parameters
    ----------
    results : iterable of Result
    names : iterable of str, optional
        What each image is called in tables and files.
    settings : mapping, optional
        What made the results, for the record beside a CSV file.

    Attributes
    ----------
    failed : dict
        Why each image that the last table, export or sheet left out failed, by name.
    """

    def __init__(
        self,
        results: Iterable[Result[ModelType]] = (),
        names: Iterable[str] = (),
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(results)
        # By result, so that sorting the list or taking from it keeps them right.
        self._names: dict[Result[ModelType], str | None] = dict(zip(self, names, strict=False))
        self._doubts: dict[Result[ModelType], float] = {}
        self.settings = dict(settings or {})
        self.failed: dict[str, str] = {}

    @property
    def names(self) -> list[str]:
        """Each image's name: its path from the folder that holds them all, or "image 3" for an array."""
        self._names |= {result: _name_of(result) for result in self if result not in self._names}
        return unique_names([self._names[result] for result in self])

    @overload
    def __getitem__(self, key: SupportsIndex | str) -> Result[ModelType]: ...

    @overload
    def __getitem__(self, key: slice) -> Results[ModelType]: ...

    def __getitem__(self, key: SupportsIndex | str | slice) -> Result[ModelType] | Results[ModelType]:
        """Also takes an image's name."""
        if isinstance(key, slice):
            return Results(super().__getitem__(key), self.names[key], self.settings)
        if isinstance(key, str):
            return dict(zip(self.names, self, strict=True))[key]
        return super().__getitem__(key)

    def areas(self, classes: Classes = None, *, by_slice: bool | None = None) -> pd.DataFrame:
        """Measure each class in each image.

        Parameters
        ----------
        classes, by_slice
            As in `Result.areas`.

        Returns
        -------
        DataFrame
            The rows of `Result.areas`, with each image's name (`image`), `adaptation` and `doubt`.
        """
        return summary_of(self._parts("areas", {"classes": classes, "by_slice": by_slice}), "areas")

    def objects(
        self, classes: Classes = None, *, by_slice: bool | None = None, properties: str | Sequence[str] = ()
    ) -> pd.DataFrame:
        """Measure each object in each image.

        Parameters
        ----------
        classes, by_slice, properties
            As in `Result.objects`.

        Returns
        -------
        DataFrame
            The rows of `Result.objects`, with an `image` column. Objects are numbered within their image.
        """
        options = {"classes": classes, "by_slice": by_slice, "properties": properties}
        return summary_of(self._parts("objects", options), "objects")

    def coco(self, classes: Classes = None) -> dict[str, Any]:
        """Give the objects of all images as one COCO data set.

        Parameters
        ----------
        classes
            As in `Result.coco`.

        Returns
        -------
        dict
            Its ids are unique, its file names are `names`, and `pycocotools.mask` reads its masks as they are.
        """
        return summary_of(self._parts("coco", {"classes": classes}), "coco")

    def accuracy(self, truth: Any) -> pd.DataFrame:
        """Score each image that has true labels.

        Parameters
        ----------
        truth : list, mapping, folder or pattern
            In any form that the seeds of a list can have.

        Returns
        -------
        DataFrame
            The rows of `Result.accuracy`, with an `image` column.
        """
        truths = matched_seeds(truth, [None] * len(self), self.names)
        scored = [index for index, own in enumerate(truths) if own is not None]
        return summary_of(self._each(lambda index, result, _: result.accuracy(truths[index]), scored), "accuracy")

    def save(self, path: str | os.PathLike[str], what: str | None = None, **options: Any) -> None:
        """Write an export of all the images: as one file, or as a file for each in a folder.

        Parameters
        ----------
        path : path
            A .csv for "areas" or "objects", which gets a record of the model, settings and version beside it; a
            .json for "coco"; or a folder for any export. There, a file that jupyseg did not write, or that
            someone has changed since, is never replaced.
        what : str, optional
            As in `Result.save`; by default "labels" for a folder. "yolo" writes a whole data set.
        **options
            As in `Result.save`. For a folder, `format` is a file ending, such as "tif"; and for "yolo",
            `validation` is the share of the images to hold out.
        """
        has_ending = re.search(r"\w\.[A-Za-z]{2,7}$", os.fspath(path))
        path = Path(path).expanduser()
        if path.is_dir() or not has_ending:
            self._save_each(path, what or "labels", options)
            return
        check_export_name(what := what or default_export(path))
        if what not in SUMMARIES:
            raise ValueError(f"Saving {what} takes a file for each image: give a folder, not {path.name}.")
        checked_export(path, what)
        parts = self._parts(what, options, path)
        write_summary(path, parts, what)
        if what != "coco":
            models: dict[ModelType, None] = {}
            for result in self:
                with suppress(NoMarksError):  # an image that is done needs no marks
                    models[result.model] = None
            write_record(path, models, self.settings | {"export": what} | options, len(parts), self.failed)

    def sheet(self, count: int = 48) -> Sheet:
        """Solve every image, and show those that the model is least sure of.

        Parameters
        ----------
        count : int
            The most images to show.

        Returns
        -------
        Sheet
            A notebook shows it as small pictures with their overlays.
        """
        cards = Sheet(list(self._each(self._card, quiet=True).values()), (), "").cards
        cards = [Card(name, problem=problem) for name, problem in self.failed.items()] + cards
        return self._sheet(cards[:count], "the most doubtful")

    def _repr_html_(self) -> str:
        """A sheet whose time and size do not grow with the list."""
        ranked = all(result in self._doubts for result in self)
        if ranked:
            order = sorted(range(len(self)), key=lambda index: -self._doubts[self[index]])[:_GLANCE]
        else:
            order = sorted({len(self) * step // _GLANCE for step in range(_GLANCE)})
        cards, pixels, names = [], 0, self.names
        for index in order:
            try:
                cards.append(self._card(index, result := self[index].transient(), names[index]))
                pixels += prod(result.image.extent) if cards[-1].picture else 0
            except Exception as error:  # as in `_each`
                cards.append(Card(names[index], problem=_reason(error)))
            if pixels > _GLANCE_PIXELS:
                break
        which = "the most doubtful" if ranked else "a sample; .sheet() looks at all, and shows the most doubtful"
        return self._sheet(cards, which)._repr_html_()

    def __repr__(self) -> str:
        return f"<Results of {len(self):,} image{'s' * (len(self) != 1)}>"

    def _sheet(self, cards: list[Card], which: str) -> Sheet:
        caption = f"{len(self):,} image{'s' * (len(self) != 1)}"
        caption = f"{len(cards)} of {caption}: {which}" if len(cards) < len(self) else f"{caption}, by doubt"
        return Sheet(cards, self[0].classes if self else (), f"{caption}.")

    def _card(self, index: int, result: Result[ModelType], name: str) -> Card:
        if (picture := result.thumbnail(SIDE, "jpeg", SIDE)) is None:
            return Card(name, problem="Too large to show without a long wait.")
        with suppress(NoMarksError):
            self._doubts[self[index]] = result.doubt
        return Card(name, picture, self._doubts.get(self[index]))

    def _parts(self, what: str, options: dict[str, Any], path: Path | None = None) -> dict[str, Any]:
        def read(index: int, result: Result[ModelType], name: str) -> Any:
            if path:
                checked_export(path, what, result.image)
            part = part_of(result, what, **options)
            if what == "areas" and len(part):
                self._doubts[self[index]] = float(part["doubt"].fillna(0).iloc[0])
            return part

        check_options(what, options, self[0].classes if self else None)
        return self._each(read)

    def _save_each(self, folder: Path, what: str, options: dict[str, Any]) -> None:
        kept: list[Path | None] = []

        def write(index: int, result: Result[ModelType], name: str) -> None:
            image = result.image
            ledgers.inputs.update(image.inputs)
            own = image.path is not None and image.path.name == image.name  # not one of a file's several scenes
            for output in plan.outputs(index, image.path if own and image.path else name, image):
                if not ledgers.publish(output.draft(result)):
                    kept.append(output.path)

        paths = [_as_path(name) for name in self.names]
        with Ledgers() as ledgers:
            plan = OutputFolder(ledgers, folder, what, options, [(path.parent, path) for path in paths])
            classes = object_classes(self[0].classes, self[0].counted, options.get("classes")) if self else ()
            self._each(write)
            kept.append(plan.finish(classes))
        if changed := [str(path) for path in kept if path]:
            warn(f"Kept what was changed after it was written: {_some(changed)}. Delete it to save anew.", stacklevel=3)

    def _each(
        self,
        read: Callable[[int, Result[ModelType], str], Value],
        indices: Sequence[int] | None = None,
        quiet: bool = False,
    ) -> dict[str, Value]:
        """`read(index, result, name)` of each image, by name. Unless `quiet`, failures warn, or raise if all fail."""
        from tqdm.auto import tqdm

        names, values, first = self.names, {}, None
        self.failed = {}
        for index in tqdm(range(len(self)) if indices is None else indices, unit="image", delay=2):
            try:
                values[names[index]] = read(index, self[index].transient(), names[index])
            except Exception as error:  # a file, a lazy image's chunks or a user's classifier can fail in any way
                self.failed[names[index]] = _reason(error)
                first = first or error.with_traceback(None)  # whose frames hold the image
        if first and not quiet:
            if not values:
                raise first
            problems = [f"{name} ({reason})" for name, reason in self.failed.items()]
            warn(f"{len(problems)} of {len(self)} images failed, and are left out: {_some(problems)}", stacklevel=4)
        return values


def _name_of(result: Result[Any]) -> str | None:
    """The name of a result that came without one, which has to be solved for it."""
    with suppress(Exception):  # it is reported when the image is read
        return result.transient().image.name
    return None


def _as_path(name: str) -> Path:
    """A name may be any text that an `Image` carries. It must not lead out of the folder."""
    return Path(*[part for part in re.split(r"[/\\]", name.replace(":", "_")) if part.strip(".")] or ["image"])


def _reason(error: Exception) -> str:
    return str(error) or type(error).__name__


def _some(items: list[str]) -> str:
    return ", ".join(items[:5]) + f", and {len(items) - 5} more" * (len(items) > 5)

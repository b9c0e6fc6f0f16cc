"""Seeds and pins that were made elsewhere, as arrays, image files or outlines, brought onto a gallery's images."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from io import BytesIO
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from zipfile import ZipFile, is_zipfile

import numpy as np

from ..core.background import background_of, is_background
from ..core.classes import LabelClass
from ..io.readers.annotations import as_annotations, is_outlines
from ..io.readers.annotations.drawing import draw
from ..io.readers.annotations.matching import declared_classes
from ..io.readers.annotations.shapes import IGNORED, Annotations
from ..io.readers.folders import image_files
from ..io.readers.pairing import ImageFinder, matched_seeds, pages_by_image
from ..io.readers.seeds import check_seeds, open_seeds
from ..pipeline.frames import by_frame
from ..project.classes import is_unnamed, with_background, with_classes_for, with_foreign_classes
from ..project.raster import Raster, values_in
from ..project.state import ProjectState
from .gallery import Gallery

LARGEST_UPLOAD = 256 << 20
_LARGEST_UNPACKED = 2 << 30


class Given(NamedTuple):
    """Rasters by the image's index."""

    seeds: dict[int, Raster]
    pins: dict[int, Raster]


class Upload(NamedTuple):
    state: ProjectState
    """With the classes that the marks need."""
    given: Given
    rest: int | None
    """The class that fills in around the objects, if any does."""


def for_each(given: Any, gallery: Gallery, what: str = "seeds") -> list[Any]:
    """Seeds or pins in any form that `segment` takes, as an entry for each image. Outlines come as `Annotations`."""
    if given is None:
        return [None] * len(gallery)
    if gallery.timed:
        return by_frame(given, gallery.timed)
    if gallery.many and isinstance(given, list | tuple | np.ndarray) and len(given) != len(gallery):
        raise ValueError(f"{len(gallery)} images need a list of as many {what}; use None for an image without.")
    return matched_seeds(given if gallery.many else [given], gallery.sources)


def opened_with(gallery: Gallery, seeds: Any) -> list[Any]:
    """Open a gallery, using the seeds' shapes to tell its axes apart. Returns the seeds of each image."""

    def shape(own: Any) -> tuple[int, ...] | None:
        unshaped = own is None or is_outlines(own) or isinstance(own, Mapping | list | tuple)
        return None if unshaped else np.shape(open_seeds(own))

    listed = for_each(seeds, gallery) if gallery.many else None
    gallery.open([shape(own) for own in listed or [seeds]])
    return listed or for_each(seeds, gallery)


def rasters_of(
    gallery: Gallery, seeds: Sequence[Any], pins: Sequence[Any], classes: Sequence[LabelClass], objects: Iterable[int]
) -> Given:
    """The seeds and pins from `for_each` as rasters. Outlines that are seeds also pin the counted objects."""
    given, values = Given({}, {}), set(objects)
    counted = [entry for entry in classes if entry.value in values]
    alone = sum(own is not None for own in seeds) == 1
    for index, own in enumerate(seeds):
        if isinstance(own, Annotations):
            drawn = draw(own, gallery.image(index), classes, counted, alone=alone)
            given.seeds[index] = Raster.of(drawn.seeds)
            if drawn.pins is not None:
                given.pins[index] = Raster.of(drawn.pins)
        elif own is not None:
            marks = open_seeds(own, gallery.image(index), alone=False)
            given.seeds[index] = Raster.of(check_seeds(marks, gallery.shape(index)))
    for index, own in enumerate(pins):
        if isinstance(own, Annotations):
            own = draw(own, gallery.image(index), classes, counted, alone=len(pins) == 1, as_pins=True).pins
        if own is not None:
            given.pins[index] = Raster.of(_numbers(own, gallery.shape(index)))
    return given


def uploaded(
    files: Mapping[str, bytes], gallery: Gallery, index: int, state: ProjectState, value: int, as_objects: bool
) -> Upload:
    """The marks in some files.

    One file that names no image is for that at `index`. `as_objects` counts the files' classes and pins each shape;
    an image file then numbers objects. Objects with no class of their own get the class `value`.
    """
    with TemporaryDirectory() as folder:
        try:
            sources = _by_image(_unpacked(files, Path(folder).resolve()), gallery, index)
            return _marks(sources, gallery, state, value, as_objects)
        except ValueError as error:
            raise ValueError(str(error).replace(f"{Path(folder).resolve()}/", "")) from error


def _marks(sources: list[Any], gallery: Gallery, state: ProjectState, value: int, as_objects: bool) -> Upload:
    outlines = [own for own in sources if isinstance(own, Annotations)]
    shapes = (shape for own in outlines for page in own.pages.values() for shape in page.shapes)
    values = {value}
    if any(shape.name != IGNORED and (shape.name or shape.value) for shape in shapes):
        foreign = [own for own in declared_classes(None, outlines, None) or () if not is_background(own)]
        state, ours = with_foreign_classes(state, foreign)
        values = set(ours.values())
    if as_objects:
        state = state.updated("counted", dict.fromkeys(map(str, values), True))
    counted = [int(own) for own in state.entries("counted")]
    rest = None
    if as_objects or any(own.complete for own in outlines):
        # A class that the user has named but not painted is more likely one that these files lack than the rest.
        painted = state.used_values()
        unfit = (c.value for c in state.classes if not (is_background(c) or is_unnamed(c) or c.value in painted))
        state = with_background(state, {*counted, *values, *unfit})
        rest = background_of(state.classes, {*counted, *values})
    masks = [own if as_objects and isinstance(own, Path) else None for own in sources]
    seeds = [own if mask is None else None for own, mask in zip(sources, masks, strict=True)]
    given = rasters_of(gallery, seeds, masks, state.classes, counted if as_objects else ())
    for index in given.pins.keys() - given.seeds.keys():
        given.seeds[index] = Raster.of((given.pins[index].array() > 0) * np.uint8(value))
    marked = values_in(tile for raster in given.seeds.values() for tile in raster.tiles.values())
    return Upload(with_classes_for(state, marked), given, rest)


def _numbers(pins: Any, shape: tuple[int, ...]) -> np.ndarray:
    from ..objects.pins import check_numbering

    return check_numbering(open_seeds(pins), shape)


def _unpacked(files: Mapping[str, bytes], folder: Path) -> list[Path]:
    """Write the files, with the content of an archive of several in its place. Returns those that hold marks."""
    for name, content in files.items():
        if is_zipfile(BytesIO(content)):
            with ZipFile(BytesIO(content)) as archive:
                if not any(own.lower().endswith((".roi", ".shp")) for own in archive.namelist()):
                    if sum(own.file_size for own in archive.infolist()) > _LARGEST_UNPACKED:
                        raise ValueError(f"{name} is too large to unpack. Pass its files to annotate as seeds=.")
                    archive.extractall(folder)
                    continue
        (folder / PurePosixPath(name.replace("\\", "/")).name).write_bytes(content)
    every = sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    # A YOLO data set has its pictures beside its outlines.
    outlines = [path for path in every if is_outlines(path)]
    if found := outlines or [path for own in sorted({path.parent for path in every}) for path in image_files(own)]:
        return found
    raise ValueError(f"{', '.join(files)}: these are neither outlines nor masks. A shapefile needs its .shp file too.")


def _by_image(paths: list[Path], gallery: Gallery, index: int) -> list[Any]:
    """What the files hold for each image, or None."""
    finder, found = ImageFinder(gallery.sources), list[Any]([None] * len(gallery))
    for path in paths:
        own = as_annotations(path)
        if isinstance(own, Annotations) and "" not in own.pages:
            pages = enumerate(pages_by_image(own, gallery.sources))
            matched = {place: page for place, page in pages if page} or ({index: own} if len(own.pages) == 1 else {})
        else:
            place = finder.find(path)
            matched = {} if place is None and len(paths) > 1 else {index if place is None else place: own}
        for place, marks in matched.items():
            if found[place] is not None:
                raise ValueError(f"{path.name} and another file are both for {gallery.titles[place]}.")
            found[place] = marks
    if all(own is None for own in found):
        raise ValueError(f"These files are for none of the images, which are {finder.examples}.")
    return found

"""What leaves a session as files and pictures."""

from __future__ import annotations

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import numpy as np
import PIL.Image

from ..io import rendering
from ..project import store
from ..project.work import SEEDS
from ..session.gallery import distinct
from ..session.session import Session
from .tiles import slice_window

_SNAPSHOT = 1024  # its longest side, at most


def export(session: Session, folder: Path, format: str | None = None) -> list[Path]:
    """Write each image's labels to `folder`, named after the image."""
    gallery = session.gallery
    inputs = {path.resolve() for s in gallery.sources if (path := s if isinstance(s, Path) else s.path)}
    stems = distinct([Path(title).with_suffix("").as_posix().replace("/", "-") + "-labels" for title in gallery.titles])
    results, written = session.results(keep=not gallery.many), []
    for stem in stems:
        result = results.pop(0)  # so that each is freed once it is written
        image = result.image
        suffix = format or ("tif" if image.is_stack or image.geo or image.spacing else "png")
        path = folder / f"{stem}.{suffix.lstrip('.')}"
        if path.resolve() in inputs:
            raise ValueError(f"{path} is one of the images being annotated. Export to another folder.")
        result.save(path)
        written.append(path)
    return written


def download(session: Session, what: str) -> tuple[str, bytes]:
    """A file's name and content: the "labels", the "project" or the "model"."""
    file = BytesIO()
    if what == "project":
        return f"annotations{store.SUFFIX}", store.as_bytes(session.work)
    if what == "model":
        session.results()[session.index].model.save(file)
        return "model.jupyseg", file.getvalue()
    with TemporaryDirectory() as folder:
        paths = export(session, Path(folder))
        if not session.gallery.many:
            return paths[0].name, paths[0].read_bytes()
        with ZipFile(file, "w") as archive:
            for path in paths:
                archive.write(path, path.name)
    return "labels.zip", file.getvalue()


def snapshot(session: Session) -> PIL.Image.Image:
    """The image and slice on show, with its labels and strokes."""
    image = session.gallery.image(session.index)
    window = slice_window(min(session.slice, image.extent[0] - 1), image.extent)
    step = 1 << ((max(image.extent[1:]) - 1) // _SNAPSHOT).bit_length()
    seeds, classes = session.raster(SEEDS, session.index).read(window, step), session.work.classes
    solvable = session.problem().solvable
    labels = session.results()[session.index].labels_in(window, step) if solvable else np.zeros_like(seeds)
    rgb = rendering.overlay(rendering.as_rgba(image, window, step), labels, classes)
    rgb[seeds > 0] = rendering.palette(classes)[seeds[seeds > 0]]
    return PIL.Image.fromarray(rgb[0])

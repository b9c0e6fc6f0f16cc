"""Which export goes in which kind of file, and which files an export must leave alone."""

from collections.abc import Iterable
from pathlib import Path

from ...image import Image
from ..readers.folders import is_folder
from ..readers.formats import suffix_of
from .ome_zarr import is_own_store

SUFFIXES = {
    "labels": (".png", ".tif", ".npy", ".zarr", ".nii", ".nii.gz", ".nrrd"),
    "instances": (".png", ".tif", ".npy", ".zarr", ".nii", ".nii.gz", ".nrrd"),
    "tracks": (".tif", ".npy", ".zarr", ".nii", ".nii.gz", ".nrrd"),
    "mesh": (".ply", ".obj", ".stl"),
    "probabilities": (".tif", ".npy", ".zarr"),
    "overlay": (".png", ".tif"),
    "cutout": (".png", ".tif"),
    "polygons": (".geojson", ".json"),
    "coco": (".json",),
    "yolo": (".txt",),
    "rois": (".zip",),
    "objects": (".csv",),
    "areas": (".csv",),
}
_BY_SUFFIX = {".geojson": "polygons", ".json": "coco", ".csv": "objects", ".zip": "rois"}
_BY_SUFFIX |= dict.fromkeys(SUFFIXES["mesh"], "mesh")

_LIKED = dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp", ".webp"), ".png") | {
    ".nii": ".nii.gz", ".nii.gz": ".nii.gz", ".nrrd": ".nrrd", ".nhdr": ".nrrd", ".zarr": ".zarr",
}  # fmt: skip


def checked_export(path: Path, what: str | None, image: Image | None = None) -> tuple[str, str]:
    """The export to write (by default, the one that the suffix suggests) and the suffix in its usual spelling."""
    path = path.expanduser()
    suffix = suffix_of(path)
    suffix = ".tif" if suffix in (".tiff", ".gtif", ".gtiff") else suffix
    check_export_name(what := what or default_export(path))
    if suffix not in SUFFIXES[what]:
        raise ValueError(f"Cannot save {what} as {path.name}: end the name in {' or '.join(SUFFIXES[what])}.")
    if is_folder(path) and (suffix != ".zarr" or any(path.iterdir())):
        raise IsADirectoryError(f"{path} is a folder; saving would replace it.")
    if image is not None and image.is_stack and suffix == ".png":
        raise ValueError(f"A PNG holds one slice, so {path.name} cannot hold a stack. Save it as .tif.")
    if image is not None and what == "mesh" and (image.is_time or image.time is None or not image.is_stack):
        advice = "Save one time point: result.frame(0), or --time 0." if image.time is None else "Save polygons."
        raise ValueError(f"A mesh is the surface of one volume, which {image!r} is not. {advice}")
    if image is not None and any(overwrites(path, source) for source in _suspects(path, image.inputs)):
        raise ValueError(f"Saving {path} would overwrite the image itself, or another input of this result.")
    if suffix == ".zarr" and path.exists() and not is_folder(path) and not is_own_store(path):
        raise FileExistsError(
            f"{path} holds data that jupyseg did not write, and saving would delete it. Choose another name."
        )
    return what, suffix


def default_export(path: Path) -> str:
    return _BY_SUFFIX.get(suffix_of(path), "labels")


def check_export_name(what: str) -> None:
    if what not in SUFFIXES:
        raise ValueError(f"There is no export named {what!r}; there are {', '.join(SUFFIXES)}.")


def _suspects(output: Path, inputs: Iterable[Path]) -> list[Path]:
    """The resolved `inputs` whose path begins like that of `output`: a quick filter before `overwrites`."""
    own = str(output.resolve()).casefold()
    return [path for path in inputs if own.startswith(other := str(path).casefold()) or other.startswith(own)]


def usual_suffix(image: Image) -> str:
    """The kind of file that keeps the most of what is known about an image's labels."""
    if image.scan and image.is_stack:
        return ".nrrd" if image.path and suffix_of(image.path) in (".nrrd", ".nhdr") else ".nii.gz"
    return ".tif" if image.is_stack or image.geo or image.spacing else ".png"


def suffix_for(source: Path, what: str, image: Image | None = None) -> str:
    """The kind of file for an export of the image at `source`. Without the `image`, its name has to tell."""
    liked = _LIKED.get(suffix_of(source), ".tif")
    if image is not None:
        if hasattr(image.data, "dask"):
            liked = ".zarr"
        elif image.path is None or (liked == ".png" and image.is_stack):
            liked = usual_suffix(image)
    elif is_folder(source):
        from ..readers.slices import dicom_files

        liked = ".nii.gz" if dicom_files(source) else ".tif"
    elif source.is_dir():
        liked = ".zarr"
    return next(suffix for suffix in (liked, ".tif", SUFFIXES[what][0]) if suffix in SUFFIXES[what])


def overwrites(output: Path, source: Path) -> bool:
    """Whether writing `output` would change `source`: it is the same file, or one lies inside the other."""
    output, source = output.expanduser().resolve(), source.expanduser().resolve()
    if output.is_relative_to(source) or source.is_relative_to(output):
        return True
    return output.exists() and source.exists() and output.samefile(source)  # another case of the same name

"""Segment one image, or all that match a pattern, from seeds in files."""

from argparse import ArgumentParser, Namespace
from itertools import combinations, product
from pathlib import Path
from typing import Any

from ..core.extras import require
from . import options

_ALSO = {
    "probabilities": "each class's probability (.tif, .npy, .zarr)",
    "instances": "each object's number (.png, .tif, .npy, .zarr)",
    "tracks": "in a time series, each object's track (.tif, .npy, .zarr)",
    "mesh": "the surfaces of a volume's objects or classes (.ply, .obj, .stl)",
    "overlay": "the labels over the image (.png, .tif)",
    "areas": "a table of classes (.csv)",
    "objects": "a table of objects (.csv)",
    "polygons": "outlines (.geojson)",
    "coco": "COCO annotations (.json)",
    "rois": "ImageJ's ROI set (.zip)",
    "model": "the model, for `jupyseg predict`",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "image", type=Path, metavar="IMAGE", help='a file, a folder of slices, or a pattern such as "plate/*.tif"'
    )
    seeds = parser.add_argument(
        "seeds",
        type=Path,
        metavar="SEEDS",
        help="an image of class values, with 0 for unmarked; or outlines; for a pattern, a folder of either. "
        "With --initial, it may be left out",
    )
    seeds.required = False  # with nargs="?", Python 3.11 would not find it after an option
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help="the labels (.png, .tif, .npy, .zarr, .nii.gz, .nrrd); for a pattern, a folder",
    )
    parser.add_argument("--pins", type=Path, metavar="FILE", help="corrections to the objects, in any form of SEEDS")
    group = parser.add_argument_group("seeds that are outlines")
    group.add_argument("--column", metavar="NAME", help="the column that holds each shape's class")
    group.add_argument("--layer", metavar="NAME", help="which of a GeoPackage's layers")
    group.add_argument("--rest", metavar="NAME", help="the class of all that no shape covers")
    group = parser.add_argument_group("other outputs")
    for name, text in _ALSO.items():
        group.add_argument(f"--{name}", dest=f"save_{name}", type=Path, metavar="FILE", help=text)
    group.add_argument("--train-network", action="store_true", help="make that model a network: slower, and better")
    options.add_settings(parser)
    options.add_reading(parser)


def run(arguments: Namespace) -> int:
    from ..io.readers.annotations import is_outlines, read_annotations
    from ..io.readers.folders import is_pattern

    if not (arguments.seeds or arguments.initial):
        raise ValueError("Give SEEDS after the image, or a first guess with --initial.")
    outputs: dict[Any, Path] = {name: path for name in _ALSO if (path := getattr(arguments, f"save_{name}"))}
    many = is_pattern(arguments.image)
    if arguments.output:
        outputs = {"labels" if many else None: arguments.output} | outputs
    elif not outputs:
        raise ValueError("Say where to write: -o OUT for the labels, or another output, such as --areas FILE.")
    _check_paths([*outputs.values()], arguments)
    model_path, seeds = outputs.pop("model", None), arguments.seeds
    if arguments.train_network:
        if not model_path:
            raise ValueError("--train-network makes a model. Say where to save it, with --model FILE.")
        require("torch", "deep", "Training a network")
    if (outlines := options.given(arguments, ("column", "layer", "rest"))) and not is_outlines(seeds):
        raise ValueError(f"--{next(iter(outlines))} is for one file of outlines, and {seeds} is none.")
    seeds = read_annotations(seeds, **outlines) if is_outlines(seeds) else seeds
    result, failed = (_segment_many if many else _segment_one)(arguments, seeds, outputs)
    if model_path:
        (result.train_network() if arguments.train_network else result.model).save(model_path)
    return int(failed)


def _check_paths(outputs: list[Path], arguments: Namespace) -> None:
    from ..io.readers.folders import is_pattern, matching_files
    from ..io.writers.formats import overwrites

    given = filter(None, (arguments.image, arguments.seeds, arguments.pins, arguments.mask, arguments.initial))
    inputs = [file for path in given for file in matching_files(path) or [path]]
    for output, source in product(outputs, inputs):
        if overwrites(output, source):
            raise ValueError(f"Writing {output} would overwrite the input {source}.")
    files = [path for path in outputs if path.suffix or not is_pattern(arguments.image)]  # folders may be shared
    for one, other in combinations(files, 2):
        if overwrites(one, other):
            raise ValueError(f"Two outputs are both named {one}.")


def _segment_one(arguments: Namespace, seeds: Any, exports: dict[Any, Path]) -> tuple[Any, bool]:
    from ..io.readers.images import open_image
    from ..io.readers.seeds import open_seeds
    from ..io.writers.formats import checked_export
    from ..segmenter import segment

    shape = open_seeds(seeds).shape if isinstance(seeds, Path) else None
    image = open_image(arguments.image, folder_is_stack=True, seeds_shape=shape, **options.reading(arguments))
    for what, path in exports.items():
        checked_export(path, what, image)
    result = segment(image, seeds, pins=arguments.pins, **options.settings(arguments))
    for what, path in exports.items():
        result.save(path, what)
    return result, False


def _segment_many(arguments: Namespace, seeds: Any, exports: dict[Any, Path]) -> tuple[Any, bool]:
    """The first result, and whether any image failed."""
    from ..segmenter import segment

    reading = options.reading(arguments)
    if reading.keys() & {"series", "time"}:
        raise ValueError("--series and --time are for one image. Save a model from it, and use `jupyseg predict`.")
    results: Any = segment(arguments.image, seeds, pins=arguments.pins, **options.settings(arguments), **reading)
    return results[0], options.save_all(results, [(path, what, {}) for what, path in exports.items()])

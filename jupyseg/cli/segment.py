"""Segment one image from a file of seeds."""

from argparse import ArgumentParser, Namespace
from itertools import combinations, product
from pathlib import Path

from . import options

_ALSO = {
    "probabilities": "each class's probability (.tif, .npy, .zarr)",
    "overlay": "the labels over the image (.png, .tif)",
    "areas": "a table of classes (.csv)",
    "objects": "a table of objects (.csv)",
    "polygons": "outlines (.geojson)",
    "coco": "COCO annotations (.json)",
    "model": "the model, for `jupyseg predict`",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("image", type=Path, metavar="IMAGE", help="a file, or a folder of slices")
    parser.add_argument("seeds", type=Path, metavar="SEEDS", help="0 where unmarked, a class's value elsewhere")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help="the labels (.png, .tif, .npy, .zarr, .nii.gz, .nrrd)",
    )
    group = parser.add_argument_group("also write")
    for name, text in _ALSO.items():
        group.add_argument(f"--{name}", type=Path, metavar="FILE", help=text)
    options.add_settings(parser)
    options.add_reading(parser)


def run(arguments: Namespace) -> int:
    from ..io.readers.folders import image_files, is_folder
    from ..io.readers.images import open_image
    from ..io.readers.seeds import open_seeds
    from ..io.writers.formats import checked_export, overwrites
    from ..segmenter import segment

    outputs = {None: arguments.output} | {name: path for name in _ALSO if (path := getattr(arguments, name))}
    inputs = [
        file
        for path in filter(None, (arguments.image, arguments.seeds, arguments.mask))
        for file in (image_files(path) if is_folder(path) else [path])
    ]
    for output, source in product(outputs.values(), inputs):
        if overwrites(output, source):
            raise ValueError(f"Writing {output} would overwrite the input {source}.")
    for one, other in combinations(outputs.values(), 2):
        if overwrites(one, other):
            raise ValueError(f"Two outputs are both named {one}.")
    image = open_image(
        arguments.image,
        folder_is_stack=True,
        seeds_shape=open_seeds(arguments.seeds).shape,
        **options.reading(arguments),
    )
    seeds = open_seeds(arguments.seeds, image)
    model_path = outputs.pop("model", None)
    for what, path in outputs.items():
        checked_export(path, what, image)

    result = segment(image, seeds, **options.settings(arguments))
    for what, path in outputs.items():
        result.save(path, what)
    if model_path:
        result.model.save(model_path)
    return 0

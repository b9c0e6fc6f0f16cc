"""Apply a saved model to many images. Run it again to resume."""

import gc
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..core.memory import collector_paused
from . import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument(
        "files", type=Path, nargs="+", metavar="FILES", help='images, folders of them, or patterns like "a/**/*.tif"'
    )
    parser.add_argument("-r", "--recursive", action="store_true", help="also search the folders within folders")
    parser.add_argument("--stack", action="store_true", help="take each folder as one stack, or one DICOM series")
    parser.add_argument("--no-adapt", action="store_true", help="keep the training image's brightness scale")
    parser.add_argument("--force", action="store_true", help="also redo outputs that are up to date")
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help='a Dask scheduler, or "processes" to start a local cluster'
    )
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto", help="(default: auto)")
    options.add_exports(parser)
    options.add_reading(parser)


def run(arguments: Namespace) -> int:
    with collector_paused():  # loading a model imports Numba, which makes many objects and no garbage
        from ..model import load_model
        from .batch import predict_all

        model = load_model(arguments.model)
        gc.freeze()  # or the next collection would search them all
    return predict_all(model, arguments)

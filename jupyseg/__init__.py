"""Paint a few strokes on an image in a Jupyter notebook, and every pixel gets a class."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .io.readers.annotations import read_annotations
    from .io.readers.images import read_image
    from .model import Model, load_model
    from .result import Result
    from .results import Results
    from .segmenter import Segmenter, segment
    from .widget import annotate

__all__ = [
    "Model",
    "Result",
    "Results",
    "Segmenter",
    "annotate",
    "load_model",
    "read_annotations",
    "read_image",
    "segment",
]

# Names load on first use, so that a script never pays for the widget, nor a widget for Numba before it shows.
_HOMES = {
    "Model": "model",
    "Result": "result",
    "Results": "results",
    "Segmenter": "segmenter",
    "annotate": "widget",
    "load_model": "model",
    "read_annotations": "io.readers.annotations",
    "read_image": "io.readers.images",
    "segment": "segmenter",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__

"""What a classifier sees of each pixel. One family a file."""

from typing import Any

from ..core.registry import chosen
from .base import Feature, Planes, encode
from .color import HSV, RGB, Gray, Lab
from .filters import Blurs, Contrast, Structure, Texture
from .haralick import Haralick
from .histograms import Histograms
from .lbp import LBP
from .own import OwnArray, OwnFunction
from .patches import Patches
from .volume import Volume

__all__ = [
    "HSV",
    "LBP",
    "NAMED",
    "RGB",
    "Blurs",
    "Contrast",
    "Feature",
    "Gray",
    "Haralick",
    "Histograms",
    "Lab",
    "OwnArray",
    "OwnFunction",
    "Patches",
    "Planes",
    "Structure",
    "Texture",
    "Volume",
    "as_features",
    "encode",
]

NAMED: dict[str, Feature] = {
    "lab": Lab(),
    "blurs": Blurs(),
    "structure": Structure(),
    "contrast": Contrast(),
    "texture": Texture(),
    "volume": Volume(),
    "gray": Gray(),
    "rgb": RGB(),
    "hsv": HSV(),
    "patches": Patches(),
    "haralick": Haralick(),
    "lbp": LBP(),
    "histograms": Histograms(),
}


def as_features(features: Any) -> tuple[Feature, ...]:
    """The `features` setting: a name, a feature, a function or an array, or a list of them."""
    entries = features if isinstance(features, list | tuple) else [features]
    if not entries:
        raise ValueError('features is empty: name at least one, like features=["lab"].')
    return tuple(map(_as_feature, entries))


def _as_feature(entry: Any) -> Feature:
    if isinstance(entry, type):
        raise TypeError(f"A feature is an instance, not a class: write {entry.__name__}().")
    if hasattr(entry, "planes"):
        return entry
    if callable(entry):
        return OwnFunction(entry)
    if getattr(entry, "ndim", 0):
        return OwnArray(entry)
    return chosen("A feature", entry, NAMED)

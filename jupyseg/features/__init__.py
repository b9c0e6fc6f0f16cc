"""What a classifier sees of each pixel. One family a file."""

from typing import Any

from ..parts import chosen
from .base import Feature, Planes, encode
from .color import Lab
from .filters import Blurs, Contrast, Structure, Texture

__all__ = [
    "NAMED",
    "Blurs",
    "Contrast",
    "Feature",
    "Lab",
    "Planes",
    "Structure",
    "Texture",
    "as_features",
    "encode",
]

NAMED: dict[str, Feature] = {
    "lab": Lab(),
    "blurs": Blurs(),
    "structure": Structure(),
    "contrast": Contrast(),
    "texture": Texture(),
}


def as_features(features: Any) -> tuple[Feature, ...]:
    """The `features` setting: a name or a feature, or a list of them."""
    entries = features if isinstance(features, list | tuple) else [features]
    if not entries:
        raise ValueError('features is empty: name at least one, like features=["lab"].')
    return tuple(
        entry if hasattr(entry, "planes") else chosen("A feature", entry, NAMED) for entry in entries
    )

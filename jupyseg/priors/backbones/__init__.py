"""Pretrained networks. Each gives features to the classifier, and cues to the learned prior."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from ...core.extras import require
from ...features.base import Feature
from ..learned.evidence import EvidenceSource
from .dinov2 import Dinov2


@runtime_checkable
class Backbone(Feature, Protocol):
    name: str
    plane_count: int
    """How many features it gives, which is known without loading it."""

    @property
    def evidence(self) -> EvidenceSource: ...


NAMED = {"dinov2": Dinov2}


def as_backbone(backbone: Any) -> Backbone:
    """The `backbone` setting: a name, or a folder with a network's files."""
    named = isinstance(backbone, str) and backbone in NAMED
    if not (named or (isinstance(backbone, str | os.PathLike) and Path(backbone).expanduser().is_dir())):
        raise ValueError(f'backbone is None, "dinov2", or a folder that holds {Dinov2.hub_name}, not {backbone!r}.')
    for module in ("torch", "transformers"):
        # Importing them takes seconds, which the widget must not wait for.
        if not find_spec(module):
            require(module, "deep", "A backbone")
    return NAMED[backbone]() if named else Dinov2(str(Path(backbone).expanduser().resolve()))

"""Pretrained networks. DINOv2 gives features and cues; SAM selects objects, and redraws what strokes have found."""

import json
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from ...core.extras import require
from ...features.base import Feature
from ..learned.evidence import EvidenceSource
from ..learned.prior import LearnedPrior
from .dinov2 import Dinov2
from .sam import Sam
from .second_opinion import SamPrior

_MODULES = "torch", "transformers"


@runtime_checkable
class Backbone(Feature, Protocol):
    name: str
    plane_count: int
    """How many features it gives, which is known without loading it."""

    @property
    def evidence(self) -> EvidenceSource: ...


NAMED: dict[str, type[Dinov2 | Sam]] = {"dinov2": Dinov2, "sam": Sam}


def guided(prior: LearnedPrior, backbone: Backbone | Sam) -> LearnedPrior:
    """`prior` with a backbone's evidence."""
    if isinstance(backbone, Sam):
        return SamPrior.of(prior, backbone)
    return prior.with_source(backbone.evidence, backbone.name)


def is_installed() -> bool:
    """Whether the `deep` extra is. Importing it takes seconds, which the widget must not wait for."""
    return all(map(find_spec, _MODULES))


def as_backbone(backbone: Any) -> Backbone | Sam:
    """The `backbone` setting: a name, or a folder with a network's files. This loads nothing."""
    named = isinstance(backbone, str) and backbone in NAMED
    if not (named or (isinstance(backbone, str | os.PathLike) and Path(backbone).expanduser().is_dir())):
        holds = f"{Dinov2.hub_name} or {Sam.hub_name}"
        raise ValueError(f'backbone is None, "dinov2", "sam", or a folder that holds {holds}, not {backbone!r}.')
    for module in _MODULES:
        if not find_spec(module):
            require(module, "deep", "A backbone")
    if named:
        return NAMED[backbone]()
    folder = Path(backbone).expanduser().resolve()
    return (Sam if _model_type(folder).startswith("sam2") else Dinov2)(str(folder))


def _model_type(folder: Path) -> str:
    try:
        return str(json.loads((folder / "config.json").read_bytes())["model_type"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        holds = f"{Dinov2.hub_name} or {Sam.hub_name}"
        raise ValueError(f"The backbone's folder {folder} has no sound config.json: put {holds} there.") from error

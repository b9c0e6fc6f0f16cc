"""The settings that `annotate`, `segment` and `Segmenter` share, and the stages that they choose."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from math import isfinite
from numbers import Real
from typing import Any

from . import classifiers, features, solvers
from .backend.device import DEVICES
from .classifiers import as_classifier
from .core.classes import as_classes
from .core.registry import chosen
from .features import as_features
from .image.view import check_scale
from .pipeline.stages import METHODS, Stages
from .priors import backbones
from .priors.backbones import as_backbone
from .solvers import as_solver

__all__ = ["CHOICES", "METHODS", "Settings", "Stages"]

CHOICES: dict[str, tuple[str, ...]] = {
    "method": tuple(METHODS),
    "features": tuple(features.NAMED),
    "classifier": tuple(classifiers.NAMED),
    "solver": tuple(solvers.NAMED),
    "reach": ("auto", "near", "everywhere"),
    "backbone": tuple(backbones.NAMED),
    "color": ("rgb", "gray", "channels"),
    "device": DEVICES,
}
"""The names that each setting takes."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """See docs/api.md. `None` leaves a choice to the method, or to the image."""

    method: str | Stages = "auto"
    features: Any = None
    classifier: Any = None
    solver: Any = None
    smoothness: float = 1.0
    reach: str = "auto"
    backbone: Any = None
    mask: Any = None
    scale: float = 1.0
    classes: Any = None
    channel_axis: int | None = None
    color: str | None = None
    spacing: Any = None
    device: str = "auto"

    def __post_init__(self) -> None:
        for name in ("reach", "device"):
            chosen(name, getattr(self, name), CHOICES[name])
        if not (isinstance(self.smoothness, Real) and isfinite(self.smoothness) and self.smoothness >= 0):
            raise ValueError(f"smoothness is 0 (none), 1 (the default) or any number above 0, not {self.smoothness!r}.")
        check_scale(self.scale)
        if self.classes is not None:
            as_classes(self.classes)
        self.stages()

    @classmethod
    def of(cls, **keywords: Any) -> Settings:
        """Like the constructor, with advice for a misspelt name."""
        names = [field.name for field in fields(cls)]
        for name in keywords:
            if name not in names:
                close = get_close_matches(name, names, 1)
                advice = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(names)}."
                raise TypeError(f"There is no setting {name!r}. {advice}")
        return cls(**keywords)

    def keywords(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def reading(self) -> dict[str, Any]:
        """The keywords that say how to read an image."""
        return {"channel_axis": self.channel_axis, "color": self.color, "spacing": self.spacing}

    def stages(self) -> Stages:
        stages = self.method if isinstance(self.method, Stages) else chosen("method", self.method, METHODS)
        if self.features is not None:
            stages = replace(stages, features=as_features(self.features))
        if self.classifier is not None:
            stages = replace(stages, classifier=as_classifier(self.classifier))
        if self.solver is not None:
            stages = replace(stages, solver=as_solver(self.solver))
        return stages if self.backbone is None else stages.with_backbone(as_backbone(self.backbone))

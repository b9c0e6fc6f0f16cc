"""The settings that `annotate`, `segment` and `Segmenter` share, and the stages that they choose."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from math import isfinite
from numbers import Real
from typing import Any

from . import classifiers, features, solvers
from .classes import as_classes
from .classifiers import Classifier, Forest, GentleBoost, as_classifier
from .costs.auto.prior import LearnedPrior
from .costs.boundary_model import BoundaryModel
from .costs.data import DataTerm, LogLikelihood
from .costs.distance_prior import DistancePrior
from .costs.edges import ContrastEdges, Edges
from .costs.prior import NoPrior, Prior
from .costs.santner import GradientEdges, Linear
from .device import DEVICES
from .features import LBP, Blurs, Contrast, Feature, Histograms, Lab, Structure, Texture, as_features
from .features.dinov2 import as_backbone
from .parts import chosen
from .solvers import Bregman, Potts, Solver, as_solver


@dataclass(frozen=True)
class Stages:
    """A method is a choice of each stage of the one pipeline."""

    features: tuple[Feature, ...]
    classifier: Classifier
    term: DataTerm
    prior: Prior
    edges: Edges
    solver: Solver

    @property
    def scales(self) -> int:
        """How many classifiers are trained, each without the widest of the windows that the one before it saw.

        A solver that `revises` asks the later ones about uncertain pixels as it goes from coarse to fine.
        """
        several = len(self.features) == 1 and getattr(self.solver, "revises", False)
        return getattr(self.features[0], "scales", 1) if several else 1


METHODS = {
    "auto": Stages(
        (Lab(), Blurs(), Structure(), Contrast(), Texture()),
        Forest(plain=True),
        LogLikelihood(),
        LearnedPrior(),
        ContrastEdges(),
        Potts(),
    ),
    # docs/papers.md lists where these two depart from their papers.
    "santner": Stages(
        (Lab(), LBP(16, 3)),
        Forest(trees=30, leaves=96, bag=300, samples=1000),
        Linear(),
        NoPrior(2 / 0.2),  # λ = 0.2, and equation 4.17 counts a boundary from both sides
        GradientEdges(15, sigma=0.8),
        Potts((4, 10, 30, 60)),
    ),
    "co3": Stages(
        (Histograms((15, 7, 3)),),
        GentleBoost(rounds=80, tries=3, rate=0.06, samples=300),
        LogLikelihood(0.01),
        DistancePrior(smoothness=120, weight=3, alone=20),
        BoundaryModel(),
        Bregman((3, 6, 16, 40)),
    ),
}

CHOICES: dict[str, tuple[str, ...]] = {
    "method": tuple(METHODS),
    "features": tuple(features.NAMED),
    "classifier": tuple(classifiers.NAMED),
    "solver": tuple(solvers.NAMED),
    "reach": ("auto", "near", "everywhere"),
    "backbone": ("dinov2",),
    "color": ("rgb", "gray", "channels"),
    "device": DEVICES,
}
"""The names that each setting takes."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """See docs/api.md. `None` leaves a choice to the method, or to the image."""

    method: str = "auto"
    features: Any = None
    classifier: Any = None
    solver: Any = None
    smoothness: float = 1.0
    reach: str = "auto"
    backbone: Any = None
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
        stages: Stages = chosen("method", self.method, METHODS)
        if self.features is not None:
            stages = replace(stages, features=as_features(self.features))
        if self.classifier is not None:
            stages = replace(stages, classifier=as_classifier(self.classifier))
        if self.solver is not None:
            stages = replace(stages, solver=as_solver(self.solver))
        if self.backbone is not None:
            backbone, prior = as_backbone(self.backbone), stages.prior
            prior = replace(prior, backbone=backbone) if isinstance(prior, LearnedPrior) else prior
            stages = replace(stages, features=(*stages.features, backbone), prior=prior)
        return stages

"""A method as a choice of each stage of the one pipeline."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..classifiers.additive import GentleBoost
from ..classifiers.base import Classifier, Samples
from ..classifiers.forest import Forest
from ..core.timing import stage
from ..costs.boundary_model import BoundaryModel
from ..costs.data import DataTerm, LogLikelihood
from ..costs.edges import ContrastEdges, Edges
from ..costs.santner import GradientEdges, Linear
from ..features.base import Feature, MultiscaleFeature
from ..features.color import Lab
from ..features.filters import Blurs, Contrast, Structure, Texture
from ..features.histograms import Histograms
from ..features.lbp import LBP
from ..features.volume import Volume
from ..priors.backbones import Backbone, Sam, guided
from ..priors.base import Prior
from ..priors.distance import DistancePrior
from ..priors.learned.prior import LearnedPrior
from ..solvers import Bregman, Potts
from ..solvers.base import RevisingSolver, Solver
from .objective import FittedStages


@dataclass(frozen=True)
class Stages:
    """What `method=` takes in place of a name. Start from one of `METHODS`, with `dataclasses.replace`."""

    features: tuple[Feature, ...]
    classifier: Classifier
    term: DataTerm
    prior: Prior
    edges: Edges
    solver: Solver

    @property
    def scales(self) -> int:
        """How many classifiers are trained, each without the widest of the windows that the one before it saw."""
        first, *others = self.features
        revised = not others and isinstance(self.solver, RevisingSolver)
        return first.scales if revised and isinstance(first, MultiscaleFeature) else 1

    def trained_on(self, samples: Samples, marked: np.ndarray, classifier: Classifier) -> FittedStages:
        """These stages with a classifier, which may be a variant of their own, trained on the `marked` classes."""
        classifier = classifier if len(marked) > 1 else Forest(trees=1)
        with stage("train"):
            count = len(samples.features)
            groups = (
                samples._replace(features=samples.features[count * n // self.scales :]) for n in range(self.scales)
            )
            first, *finer = map(classifier.train, groups)
            return FittedStages(marked, first, self.term, self.solver, tuple(finer))

    def with_backbone(self, backbone: Backbone | Sam) -> Stages:
        """These stages with a backbone's features, if it has any, and for a learned prior its evidence."""
        prior = guided(self.prior, backbone) if isinstance(self.prior, LearnedPrior) else self.prior
        return replace(
            self, features=self.features if isinstance(backbone, Sam) else (*self.features, backbone), prior=prior
        )


METHODS = {
    "auto": Stages(
        (Lab(), Blurs(), Structure(), Contrast(), Texture(), Volume()),
        Forest(),
        LogLikelihood(),
        LearnedPrior(),
        ContrastEdges(),
        Potts(weak=4.0),
    ),
    # docs/replication.md lists where these two depart from their papers.
    "santner": Stages(
        (Lab(), LBP(16, 3)),
        Forest(trees=30, leaves=96, bag=300, samples=1000, plain=False),
        Linear(),
        Prior(2 / 0.2),  # λ = 0.2, and equation 4.17 counts a boundary from both sides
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

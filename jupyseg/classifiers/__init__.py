"""From features at the marked pixels to votes on every pixel."""

from typing import Any

from ..core.registry import chosen
from .additive import GentleBoost, LinearSVM
from .base import Classifier, Samples, Trained
from .estimator import Estimator
from .forest import Forest
from .neighbours import Neighbours
from .network import NetworkVotes

__all__ = [
    "NAMED",
    "Classifier",
    "Estimator",
    "Forest",
    "GentleBoost",
    "LinearSVM",
    "Neighbours",
    "NetworkVotes",
    "Samples",
    "Trained",
    "as_classifier",
]

NAMED: dict[str, Classifier] = {
    "forest": Forest(),
    "gentleboost": GentleBoost(),
    "knn": Neighbours(),
    "svm": LinearSVM(),
}


def as_classifier(classifier: Any) -> Classifier:
    """The `classifier` setting: a name, one of the above, or a scikit-learn classifier."""
    if isinstance(classifier, type):
        raise TypeError(f"classifier is an instance, not a class: write {classifier.__name__}().")
    if hasattr(classifier, "fit"):
        return Estimator(classifier)
    return classifier if hasattr(classifier, "train") else chosen("classifier", classifier, NAMED)

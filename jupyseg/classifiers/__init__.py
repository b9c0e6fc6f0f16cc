"""From features at the marked pixels to votes on every pixel."""

from typing import Any

from ..parts import chosen
from .base import Classifier, Samples, Trained
from .forest import Forest

__all__ = ["NAMED", "Classifier", "Forest", "Samples", "Trained", "as_classifier"]

NAMED: dict[str, Classifier] = {"forest": Forest()}


def as_classifier(classifier: Any) -> Classifier:
    """The `classifier` setting."""
    return classifier if hasattr(classifier, "train") else chosen("classifier", classifier, NAMED)

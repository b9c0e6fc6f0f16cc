"""The settings that `annotate`, `segment` and `Segmenter` share, and the stages that they choose."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from math import isfinite
from numbers import Real
from typing import Any

from . import classifiers, features, solvers
from .backend.device import DEVICES
from .classifiers import as_classifier
from .core.classes import LabelClass, as_classes, matched_values
from .core.registry import check_whole, chosen
from .features import as_features
from .image.view import check_scale
from .model import Model, is_model_file, load_model
from .objects.limits import Limits
from .pipeline.stages import METHODS, Stages
from .priors import backbones
from .priors.backbones import as_backbone
from .priors.learned.prior import LearnedPrior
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
_COUNTING_MARGIN = -1.0  # who counts objects most likely wants them all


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
    initial: Any = None
    scale: float = 1.0
    adapt: bool = True
    classes: Any = None
    objects: Any = None
    min_size: float | None = None
    max_size: float | None = None
    exclude_border: bool = False
    channel_axis: int | None = None
    color: str | None = None
    spacing: Any = None
    time_axis: int | None = None
    interval: float | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        for name in ("reach", "device"):
            chosen(name, getattr(self, name), CHOICES[name])
        if not (isinstance(self.smoothness, Real) and isfinite(self.smoothness) and self.smoothness >= 0):
            raise ValueError(f"smoothness is 0 (none), 1 (the default) or any number above 0, not {self.smoothness!r}.")
        check_scale(self.scale)
        if self.adapt not in (True, False):
            raise ValueError(f"adapt is True or False, not {self.adapt!r}.")
        self.counted()
        self.limits()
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
        if is_model_file(keywords.get("initial")):
            keywords["initial"] = load_model(keywords["initial"])
        return cls(**keywords)

    def keywords(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def reading(self) -> dict[str, Any]:
        """The keywords that say how to read an image."""
        return {name: getattr(self, name) for name in ("channel_axis", "color", "spacing", "time_axis", "interval")}

    def counted(self, classes: Sequence[LabelClass] | None = None) -> tuple[int, ...]:
        """The values that `objects` names, ascending, among `classes` or else the declared ones, if there are any.

        Without `objects`, they are those that an initial model counts.
        """
        model = self.initial if isinstance(self.initial, Model) else None
        classes = classes or (
            as_classes(self.classes) if self.classes is not None else model.classes if model else None
        )
        if model and classes and self.objects is None:
            return tuple(sorted(matched_values(model.classes, classes)[entry.value] for entry in model.counted))
        entries = () if self.objects is None else self.objects
        entries = [entries] if isinstance(entries, str) or not isinstance(entries, Iterable) else entries
        names, values = {entry.name: entry.value for entry in classes or ()}, set()
        for entry in entries:
            if not isinstance(entry, str):
                check_whole("Each of objects", entry, range(1, 256))
                if classes and entry not in names.values() and not (model and self.classes is None):
                    raise ValueError(f"objects has {entry}, but the classes' values are {list(names.values())}.")
            elif not classes:
                raise ValueError(f"objects has the name {entry!r}: name the classes in classes=, or give its value.")
            values.add(chosen("Each of objects", entry, names) if isinstance(entry, str) else int(entry))
        return tuple(sorted(values))

    def limits(self) -> Limits:
        return Limits(self.min_size, self.max_size, self.exclude_border)

    def stages(self) -> Stages:
        stages = self.method if isinstance(self.method, Stages) else chosen("method", self.method, METHODS)
        if self.features is not None:
            stages = replace(stages, features=as_features(self.features))
        if self.classifier is not None:
            stages = replace(stages, classifier=as_classifier(self.classifier))
        if self.solver is not None:
            stages = replace(stages, solver=as_solver(self.solver))
        if isinstance(stages.prior, LearnedPrior) and self.counted():
            stages = replace(stages, prior=replace(stages.prior, margin=_COUNTING_MARGIN))
        return stages if self.backbone is None else stages.with_backbone(as_backbone(self.backbone))

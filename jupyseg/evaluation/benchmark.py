"""Scoring and timing one choice of settings on many problems."""

from collections.abc import Iterable
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from ..core.timing import stopwatch
from ..segmenter import Segmenter
from .problems import Problem
from .scores import boundary_precision, dice, one_versus_all, region_precision


class Outcome(NamedTuple):
    name: str
    scores: dict[str, list[float]]
    """By measure. One-versus-all has a score for each class; the precisions exist for two classes only."""
    preparing: dict[str, float]
    """Seconds by stage before the first stroke, and their "total"."""
    stroke: dict[str, float]


def attempt(problem: Problem, *, binary: bool = False, **settings: Any) -> Outcome:
    """Segment a problem. Of two classes, the second is the object; `binary` adds the one-versus-all score."""
    with stopwatch() as preparing:
        start = perf_counter()
        segmenter = Segmenter(problem.image, **settings)
        preparing["total"] = perf_counter() - start
    with stopwatch() as stroke:
        start = perf_counter()
        labels = segmenter.segment(problem.seeds).labels
        stroke["total"] = perf_counter() - start
    scores = {"Dice": [dice(labels, problem.truth)]}
    if binary:
        segmenter.configure(classes=None)
        scores["one versus all"] = one_versus_all(
            lambda own: segmenter.segment(own).labels, problem.seeds, problem.truth
        )
    if len(values := np.unique(problem.truth[problem.truth > 0])) == 2:
        scores["region precision"] = [region_precision(labels, problem.truth, values[1])]
        scores["boundary precision"] = [boundary_precision(labels, problem.truth, values[1])]
    return Outcome(problem.name, scores, dict(preparing), dict(stroke))


def report(outcomes: list[Outcome]) -> str:
    """Mean scores, and the median and mean milliseconds of each stage (Santner, table 6.9)."""
    lines = [f"{'Score':<24}{'mean':>9}{'of':>9}"]
    for name in _names(outcome.scores for outcome in outcomes):
        scores = [score for outcome in outcomes for score in outcome.scores.get(name, ())]
        lines.append(f"  {name:<22}{np.mean(scores):9.4f}{len(scores):9}")
    for title, timings in (("Preparing", [o.preparing for o in outcomes]), ("A stroke", [o.stroke for o in outcomes])):
        lines.append(f"{title + ', ms':<24}{'median':>9}{'mean':>9}")
        for name in sorted(_names(timings), key="total".__eq__):
            times = [1000 * seconds.get(name, 0) for seconds in timings]
            lines.append(f"  {name:<22}{np.median(times):9.1f}{np.mean(times):9.1f}")
    return "\n".join(lines)


def _names(tables: Iterable[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for table in tables for name in table))

"""Measuring a segmentation: problems with known answers, the strokes to try on them, and scores."""

from .brushes import airbrush, random_seeds, round_brush, solid_brush
from .icgbench import Annotation, read_gt, write_gt
from .problems import Problem, problems
from .scores import boundary_precision, dice, one_versus_all, region_precision
from .strokes import generated_tracks
from .user import corrected, corrections

__all__ = [
    "Annotation",
    "Problem",
    "airbrush",
    "boundary_precision",
    "corrected",
    "corrections",
    "dice",
    "generated_tracks",
    "one_versus_all",
    "problems",
    "random_seeds",
    "read_gt",
    "region_precision",
    "round_brush",
    "solid_brush",
    "write_gt",
]

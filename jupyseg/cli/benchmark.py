"""Score a method on a folder of problems with known answers, and time its stages."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from . import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="FOLDER", help="images with IcgBench .gt files, or with .seeds.png and .truth.png"
    )
    parser.add_argument("--brush", choices=("solid", "round", "airbrush"), help="paint the .gt tracks with this brush")
    parser.add_argument("--radius", type=int, metavar="N", help="the brush's, in pixels (13 by default)")
    parser.add_argument("--one-versus-all", action="store_true", help="also score each class against all others")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth problem only")
    parser.add_argument("--each", action="store_true", help="print each problem's Dice score too")
    options.add_settings(parser)


def run(arguments: Namespace) -> int:
    from tqdm import tqdm

    from ..evaluation import airbrush, problems, round_brush, solid_brush
    from ..evaluation.benchmark import Outcome, attempt, report
    from ..settings import Settings

    settings = options.settings(arguments)
    Settings.of(**settings)
    if arguments.radius is not None and not arguments.brush:
        raise ValueError("--radius is a brush's: name one with --brush.")
    brushes: dict[str, Any] = {"solid": solid_brush, "round": round_brush, "airbrush": airbrush}
    outcomes: list[Outcome] = []
    for problem in tqdm(problems(arguments.folder, arguments.every), unit=" problems", disable=None, leave=False):
        if arguments.brush:
            tracks = problem.seeds if problem.tracks is None else problem.tracks
            radius = 13 if arguments.radius is None else arguments.radius
            problem = problem._replace(seeds=brushes[arguments.brush](tracks, radius))
        if not problem.seeds.any():
            tqdm.write(f"jupyseg: {problem.name} has no strokes, and is left out.", sys.stderr)
            continue
        try:
            if not outcomes:
                attempt(problem, **settings)  # compiles, which is no part of the times
            outcomes.append(attempt(problem, binary=arguments.one_versus_all, **settings))
        except ValueError as error:
            raise ValueError(f"{problem.name}: {error}") from error
        if arguments.each:
            tqdm.write(f"{problem.name}  {outcomes[-1].scores['Dice'][0]:.4f}")
    if not outcomes:
        raise ValueError(f"No problem in {arguments.folder} has strokes.")
    print(report(outcomes))
    return 0

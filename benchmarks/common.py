"""What the benchmark scripts share: the data folder and a clock."""

import argparse
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any


def parser_with_data(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds icgbench/, objects/ and the other suites")
    return parser


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """The seconds that a call takes, and its answer."""
    start = perf_counter()
    answer = work(*arguments)
    return perf_counter() - start, answer


def best(task: Callable[[], Any], clock: Callable[[], float] = perf_counter) -> float:
    """The shortest of up to five runs; what takes over two seconds runs once."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 2:
        start = clock()
        task()
        times.append(clock() - start)
    return min(times)

"""What the benchmark scripts share: the data folder, the peers, and a clock."""

import argparse
import runpy
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any


def parser_with_data(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds icgbench/, objects/ and the other suites")
    parser.add_argument("--peers", type=Path, help="peers.py; by default in bench/ beside the data folder")
    return parser


def load_peers(arguments: argparse.Namespace) -> dict[str, Any]:
    """Each peer takes an image, and gives the function from seeds to labels."""
    module = runpy.run_path(str(arguments.peers or arguments.data.resolve().parent / "bench" / "peers.py"))
    return {name: module[name] for name in ("forest", "watershed", "grabcut")}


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

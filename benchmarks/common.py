"""What the benchmark scripts share: the data folder, clocks, and a table of times."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from time import perf_counter, process_time
from typing import Any, NamedTuple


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


def cpu_time() -> float:
    """The seconds of CPU that this process and its finished children have had."""
    times = os.times()
    return process_time() + times.children_user + times.children_system


class Row(NamedTuple):
    """A task, and a library's way to do the same."""

    name: str
    ours: Callable[[], Any]
    peer: str = "library"
    theirs: Callable[[], Any] | None = None


def compare(rows: Iterable[Row], clock: Callable[[], float] = perf_counter) -> None:
    """Time and print each row. A library's task that comes again is not timed again."""
    known: dict[Any, float] = {}
    for name, ours, peer, theirs in rows:
        line = f"  {name:34} {1e3 * (seconds := best(ours, clock)):9.1f} ms"
        if theirs:
            known[theirs] = known.get(theirs) or best(theirs, clock)
            line += f"   {peer:22}{1e3 * known[theirs]:9.1f} ms   ratio {known[theirs] / seconds:6.2f}"
        print(line, flush=True)


def command(*arguments: Any) -> None:
    # An installed package has its bytecode compiled.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    words = [sys.executable, "-m", "jupyseg", *map(str, arguments)]
    if (done := subprocess.run(words, capture_output=True, text=True, env=environment)).returncode:
        raise RuntimeError(done.stderr)

"""Times by stage, for benchmarks. It costs nothing unless a stopwatch runs."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter

_running: ContextVar[dict[str, float] | None] = ContextVar("stopwatch", default=None)


@contextmanager
def stopwatch() -> Iterator[dict[str, float]]:
    """Collect the seconds that this thread spends in each stage."""
    seconds: dict[str, float] = defaultdict(float)
    token = _running.set(seconds)
    try:
        yield seconds
    finally:
        _running.reset(token)


@contextmanager
def stage(name: str) -> Iterator[None]:
    start = perf_counter()
    yield
    if (seconds := _running.get()) is not None:
        seconds[name] += perf_counter() - start

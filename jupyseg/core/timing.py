"""Times by stage, for benchmarks. It costs nothing unless a stopwatch runs."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter

_running: ContextVar[dict[str, float] | None] = ContextVar("stopwatch", default=None)
_waiting: ContextVar[Callable[[], object] | None] = ContextVar("wait", default=None)


@contextmanager
def stopwatch(wait: Callable[[], object] | None = None) -> Iterator[dict[str, float]]:
    """Collect the seconds that this thread spends in each stage. `wait` ends each, for work queued on a GPU."""
    seconds: dict[str, float] = defaultdict(float)
    token, waiting = _running.set(seconds), _waiting.set(wait)
    try:
        yield seconds
    finally:
        _running.reset(token)
        _waiting.reset(waiting)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """The time of a stage within this one counts for that stage alone."""
    seconds = _running.get()
    start = perf_counter() - sum(seconds.values() if seconds else ())
    yield
    if seconds is not None:
        if wait := _waiting.get():
            wait()
        seconds[name] += perf_counter() - sum(seconds.values()) - start

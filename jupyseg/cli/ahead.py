"""Starting on the next images of a list early, for as long as they turn out to be small.

An image's size is known only once it is open, so the next is not opened until then. A large one is never joined by a
later one.
"""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import partial
from threading import Lock
from typing import TypeVar

from ..backend.pool import share_cores, thread_count

Answer = TypeVar("Answer")

_SMALL = 1 << 22  # values
_MOST_AHEAD = 4

_on_small: ContextVar[Callable[[], None] | None] = ContextVar("on_small", default=None)


def report_size(values: int) -> None:
    """Say how large the image is that a job of `started_early` has opened. Elsewhere, this does nothing."""
    if values <= _SMALL and (on_small := _on_small.get()):
        on_small()


def started_early(jobs: Sequence[Callable[[], Answer]]) -> Generator[Callable[[], Answer]]:
    """For each job in turn, a function to call in its place. Jobs that report no size run one by one, in the caller."""
    ahead, lock = min(thread_count(), _MOST_AHEAD) * (thread_count() > 1), Lock()
    futures: dict[int, Future[Answer]] = {}
    current, started, last_small = 0, 0, None

    def run(index: int) -> Answer:
        _on_small.set(partial(share_with_next, index))
        return jobs[index]()

    def share_with_next(index: int) -> None:
        share_cores(max(1, min(ahead, len(jobs) - index)))  # whole images keep the cores busier than bands of one
        start_next(index)

    def start_next(small: int | None = None) -> None:
        nonlocal started, last_small
        with lock:
            last_small = small if small == started - 1 else last_small
            if last_small == started - 1 and started < min(current + 1 + ahead, len(jobs)):
                futures[started] = threads.submit(copy_context().run, run, started)
                started += 1

    threads = ThreadPoolExecutor(max(1, ahead), thread_name_prefix="jupyseg-ahead")
    try:
        for index in range(len(jobs)):
            with lock:
                current, started = index, max(started, index + 1)
            start_next()
            yield futures.pop(index).result if index in futures else partial(copy_context().run, run, index)
    finally:
        with lock:
            started = len(jobs)
        threads.shutdown(cancel_futures=True)

"""One thread pool for all work that releases the GIL.

Numba's `parallel=True` aborts when two threads enter it and hangs forked children, so kernels are
serial, and each takes a band of the work here.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import cache, partial
from itertools import count, pairwise
from operator import call
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_sharers = ContextVar("sharers", default=1)


def thread_count() -> int:
    """The cores that this process may use, or `NUMBA_NUM_THREADS`."""
    return int(_config().NUMBA_NUM_THREADS)


def share_cores(jobs: int) -> None:
    """Say that this context is one of so many jobs side by side, and takes only its part of the cores."""
    _sharers.set(jobs)


def _own_threads() -> int:
    return -(-thread_count() // _sharers.get())


@cache
def _config() -> Any:
    from numba import config  # not above: the widget shows before Numba is imported

    return config


@cache
def _inbox() -> SimpleQueue[Callable[[], None]]:
    """Where the other threads find work. An executor's futures would double the cost of handing over."""
    inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def serve() -> None:
        while True:
            inbox.get()()

    for number in range(max(1, thread_count() - 1)):
        Thread(target=serve, name=f"jupyseg_{number}", daemon=True).start()
    return inbox


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_inbox.cache_clear)


def parallel_map(work: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """`[work(item) for item in items]`, on all cores.

    The caller works too and never waits for a thread that has not started, so calls may nest, and a
    busy machine costs no more than the cores it takes.
    """
    queue = [partial(work, item) for item in items]
    answers: list[Any] = [None] * len(queue)
    tickets, errors = count(), list[BaseException]()

    def drain() -> None:
        try:
            while jobs := queue[(index := next(tickets)) : index + 1]:
                answers[index] = jobs[0]()
        except BaseException as error:
            queue.clear()  # so that an interrupt stops the other threads after their current item
            errors.append(error)

    def join_in(busy: Lock) -> None:
        if busy.acquire(blocking=False):  # or else the caller has finished, and holds it
            drain()
            busy.release()

    others = [Lock() for _ in range(min(_own_threads(), len(queue)) - 1)]
    for busy in others:
        _inbox().put(partial(join_in, busy))
    drain()
    for busy in others:
        busy.acquire()
    # A job that came too late stays in the inbox for a while; it must not keep arrays alive.
    found, answers = answers, []
    queue.clear()
    if errors:
        try:
            raise errors[0]
        finally:
            errors.clear()
    return found


def side_by_side(first: Callable[[], Item], second: Callable[[], Answer]) -> tuple[Item, Answer]:
    """`first(), second()`, at the same time if a core is free."""
    jobs: list[Callable[[], Any]] = [first, second]
    one, other = parallel_map(call, jobs)
    return one, other


def over_bands(work: Callable[[int, int], object], length: int, least: int, each: int = 1) -> None:
    """Call `work(first, last)` on bands of `range(length)`, none shorter than `least`.

    With more than one band for `each` thread, a thread that comes late still gets a share.
    """
    bands = min(_own_threads() * each, length // max(1, least))
    if bands < 2:
        work(0, length)
    else:
        parallel_map(lambda band: work(*band), pairwise(length * i // bands for i in range(bands + 1)))

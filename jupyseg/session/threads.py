"""The threads that all widgets share. They survive a fork."""

import os
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from threading import Event, current_thread
from time import monotonic
from typing import Any, TypeVar

Answer = TypeVar("Answer")

_PREFIX = "jupyseg"
_unfinished: set[Future[Any]] = set()

first_picture_sent = Event()
"""Importing Numba holds the GIL, so a kernel's first engine waits for this before it starts."""


class Threads:
    """A thread pool that starts afresh in a forked child, which has none of its parent's threads."""

    def __init__(self, count: int, name: str) -> None:
        self._new_executor = partial(ThreadPoolExecutor, count, f"{_PREFIX}-{name}")
        self._restart()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._restart)

    def submit(self, function: Callable[..., Answer], *arguments: Any) -> Future[Answer]:
        future = self._executor.submit(function, *arguments)
        _unfinished.add(future)
        future.add_done_callback(_unfinished.discard)
        return future

    def _restart(self) -> None:
        self._executor = self._new_executor()


def _finish_jobs() -> None:
    """Wait for all jobs. A child forked in the middle of one would inherit its locks, Numba's among them, held."""
    if not current_thread().name.startswith(_PREFIX):  # a user's classifier may fork from within a job
        first_picture_sent.set()
        while jobs := [job for job in _unfinished.copy() if not job.done()]:
            wait(jobs)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_finish_jobs, after_in_child=_unfinished.clear)

worker = Threads(1, "engine")
"""The only thread that touches a widget's `Segmenter`."""
loader = Threads(1, "backbone")
readers = Threads(2, "images")
_slow = Threads(2, "slow-calls")
background = Threads(1, "background")
"""For what nobody waits for, such as the notebook's saved picture."""
reviewer = Threads(1, "review")
"""For what goes through all the images: the contact sheet, and tracks."""
previewer = Threads(1, "preview")
ahead = Threads(1, "ahead")
"""For what the user is likely to want next."""
trainer = Threads(1, "training")


class NotReadyError(Exception):
    """A slow call is still running. Ask again."""


class SlowCalls:
    """Runs functions off the thread that handles messages, which must never block for long."""

    def __init__(self, threads: Threads = _slow) -> None:
        self._threads = threads
        self.running: dict[Hashable, Future[Any]] = {}
        self.since = 0.0
        """When the last one started, by `time.monotonic`."""

    def result(self, key: Hashable, compute: Callable[[], Answer], patience: float = 0) -> Answer:
        """What `compute` returns within `patience` seconds, or `NotReadyError`. It runs once for each `key`."""
        if key not in self.running:
            self.running[key], self.since = self._threads.submit(compute), monotonic()
        if wait([self.running[key]], patience).not_done:
            raise NotReadyError
        return self.running.pop(key).result()

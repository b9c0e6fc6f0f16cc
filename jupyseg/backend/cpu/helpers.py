"""Compiling on several cores after an install.

Numba compiles one function at a time in a process. So when the first kernel that any image needs is not in the cache,
other processes compile the later ones into it.
"""

import atexit
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from time import sleep
from typing import TypeVar

from numba import config

from ..pool import thread_count

Kernel = TypeVar("Kernel")

_FIRST = "filters"
# The modules for one, two and three other processes, each in the order in which a stroke needs them.
_SHARES = (
    (("growth", "margins", "contenders", "potts"),),
    (("geodesic", "growth", "forest"), ("margins", "contenders", "potts")),
    (("network", "geodesic"), ("growth", "forest"), ("margins", "contenders", "potts")),
)

_helpers: dict[str, subprocess.Popen[bytes] | None] = {}


def compiled_elsewhere(module: str, load: Callable[[], Kernel | None]) -> Kernel | None:
    """For a kernel that `load` did not find in the cache: wait for it, if another process compiles its module."""
    if module == _FIRST and not _helpers and thread_count() > 1:
        for share in _SHARES[min(thread_count() - 1, len(_SHARES)) - 1]:
            _helpers.update(dict.fromkeys(share, run_module(f"{__package__}.samples", *share)))
    if (helper := _helpers.get(module)) is None:
        return None
    while True:
        ended = helper.poll() is not None
        if (found := load()) is not None or ended:
            return found
        sleep(0.02)


def is_new_install() -> bool:
    """Whether this process has found the first kernel missing."""
    return bool(_helpers)


def run_module(*arguments: str) -> subprocess.Popen[bytes] | None:
    """Start a silent Python that shares this one's cache, and ends with it at the latest. None if it cannot be."""
    if not Path(sys.executable or "").name.lower().startswith("python"):  # some program has Python built in
        return None
    own = {"NUMBA_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    own["NUMBA_CACHE_DIR"], silent = config.CACHE_DIR, subprocess.DEVNULL  # type: ignore[attr-defined]
    try:
        command = [sys.executable, "-P", "-m", *arguments]
        process = subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent, env=os.environ | own)
    except OSError:
        return None
    atexit.register(process.wait)
    atexit.register(process.kill)  # which is called first
    return process

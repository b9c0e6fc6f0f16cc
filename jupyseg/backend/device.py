"""Where the work runs, and its move to the CPU when the GPU fails."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from threading import Lock
from traceback import walk_tb
from typing import Any, Protocol, TypeVar
from weakref import WeakSet

import numpy as np

from ..core.cache import Cache
from ..core.extras import install_advice
from ..core.registry import chosen
from .arrays import is_gpu

Answer = TypeVar("Answer")

DEVICES = ("auto", "cpu", "cuda")
AT_CLOSE: set[Callable[[], None]] = set()
"""Functions that free what another library keeps on the GPU."""
_INSTALL = f"{install_advice('cuda12')}, or the same with cuda13 if nvidia-smi shows CUDA 13"
_SHARE = 0.4  # of the GPU's free memory, for prepared images
_uncompiled: list[str] = []  # the notice of a failure to compile, which would only come again


class DeviceError(RuntimeError):
    """`device="cuda"` cannot be had."""


class GpuHolder(Protocol):
    def leave_gpu(self) -> None:
        """Move to the host whatever arrays are kept on the GPU."""


class Device:
    """The module that one segmenter's or prediction's arrays are made with. It may go from CuPy to NumPy, never back.

    Without `keep`, the GPU holds only the tile that was prepared last.
    """

    def __init__(self, setting: str = "cpu", keep: bool = True) -> None:
        self.setting = chosen("device", setting, DEVICES)
        self.xp: Any = np
        self.notice: str | None = None
        """Why "auto" left the GPU."""
        self.cache: Cache | None = None
        """What is prepared on the GPU."""
        self._gpu: Any = None
        self._holders: WeakSet[GpuHolder] = WeakSet()
        self._lock = Lock()
        if setting == "cpu":
            return
        cupy, cause = _find_gpu()
        if cause and setting == "cuda":
            needs = f"It needs an NVIDIA GPU, its driver, and CuPy: {_INSTALL}"
            raise DeviceError(f'device="cuda" cannot be used: {cause}. {needs}.')
        if setting == "auto" and _uncompiled:
            self.notice = _uncompiled[0]
        elif cupy:
            self.xp = self._gpu = cupy
            self.run(lambda: self._start(keep))

    def _start(self, keep: bool) -> None:
        if is_gpu(self.xp):
            self.cache = Cache(1 + int(_SHARE * self.xp.cuda.Device().mem_info[0]) if keep else 1)

    @property
    def name(self) -> str:
        return "cuda" if is_gpu(self.xp) else "cpu"

    def run(self, work: Callable[[], Answer]) -> Answer:
        """`work()`. With "auto", it is called again on the CPU if the GPU fails, so it must read `xp` afresh."""
        if not is_gpu(xp := self.xp):
            return work()
        try:
            # The pool's threads use the first GPU and its default stream, so the caller's must, too.
            if (stream := xp.cuda.get_current_stream()).ptr:
                stream.synchronize()  # it may still be writing the image
            with xp.cuda.Device(0), xp.cuda.Stream.null:
                return work()
        except Exception as error:
            if self.xp is xp:  # or else another thread has left the GPU, and this one met both kinds of array
                if not _from_gpu(error):
                    raise
                if self.setting == "cuda":
                    raise DeviceError(f'{_cause(error)} Use device="cpu", or {_advice(error)}.') from error
                self._leave(error)
        try:
            self.close()  # out here, where no traceback holds arrays
        except Exception:  # a GPU that has faulted answers nothing more, and new work needs nothing from it
            logging.getLogger("jupyseg").debug("The GPU's memory could not be freed.", exc_info=True)
        return work()

    def _leave(self, error: Exception) -> None:
        with self._lock:
            if self.notice:
                return
            self.xp, self.cache, self.notice = np, None, f"{_cause(error)} The work has moved to the CPU."
        if _from_compiler(error):
            _uncompiled.append(self.notice)
        logging.getLogger("jupyseg").warning(self.notice)

    def stay_on_cpu(self, notice: str | None) -> None:
        """Before any work is done: do not use the GPU."""
        self.xp, self._gpu, self.cache, self.notice = np, None, None, notice

    def watch(self, holder: GpuHolder) -> None:
        """Have `holder` leave the GPU when the device is closed or fails."""
        if self._gpu:
            with self._lock:
                self._holders.add(holder)

    def vacate(self) -> None:
        """Keep nothing on the GPU. Its memory stays in CuPy's pool, ready for the next image."""
        if cache := self.cache:
            cache.clear()
        with self._lock:
            holders = list(self._holders)
        for holder in holders:
            holder.leave_gpu()

    def close(self) -> None:
        """Give the GPU's memory back. Results stay whole, and the device can still be used."""
        if self._gpu:
            from .cuda.launch import free

            with self._gpu.cuda.Device(0), self._gpu.cuda.Stream.null:
                self.vacate()
                free(self._gpu)
            for release in list(AT_CLOSE):
                release()


@cache
def _find_gpu() -> tuple[Any, str | None]:
    """CuPy, or why it cannot be used."""
    try:
        cupy = import_module("cupy")
        found = cupy.cuda.runtime.getDeviceCount()  # unlike is_available(), it says what is wrong
    except Exception as error:
        missing = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
        return None, "CuPy is not installed" if missing else f"CuPy reaches no GPU ({_summary(error)})"
    if not found:
        return None, "CuPy finds no GPU"
    if int(cupy.__version__.split(".")[0]) < 14:  # older ones promote scalars by NumPy 1's rules
        return None, f"CuPy is at version {cupy.__version__}, not 14 or later"
    if os.environ.get("CUPY_CUDA_PER_THREAD_DEFAULT_STREAM", "0") not in ("0", ""):
        return None, "CUPY_CUDA_PER_THREAD_DEFAULT_STREAM is set, and jupyseg's threads must share a stream"
    return cupy, None


def _from_gpu(error: Exception) -> bool:
    """Whether CuPy or the launch code raised `error`, or PyTorch over CUDA. Bad input is not the GPU's failure."""
    if type(error).__module__.startswith("torch") and "CUDA" in str(error):
        return True
    places = [
        type(error).__module__,
        *(frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__)),
    ]
    return not isinstance(error, DeviceError) and any(
        place.startswith(("cupy", f"{__package__}.cuda")) for place in places
    )


def _lacks_memory(error: Exception) -> bool:
    return type(error).__name__.endswith("MemoryError")  # PyTorch's is no MemoryError


def _from_compiler(error: Exception) -> bool:
    return type(error).__name__ in ("CompileException", "NVRTCError") or "nvrtc" in str(error).lower()


def _cause(error: Exception) -> str:
    if _lacks_memory(error):
        return "The GPU ran out of memory."
    return f"The GPU {'code did not compile' if _from_compiler(error) else 'failed'} ({_summary(error)})."


def _advice(error: Exception) -> str:
    return "free some of it" if _lacks_memory(error) else f"repair CuPy: {_INSTALL}"


def _summary(error: Exception) -> str:
    line = next((line.strip() for line in str(error).splitlines() if any(map(str.isalpha, line))), "")
    return f"{type(error).__name__}: {line[:200]}"

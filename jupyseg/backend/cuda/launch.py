"""Compiling the .cu files, and starting their kernels: one at a time, or many as a CUDA graph."""

import re
from functools import cache, lru_cache
from importlib.resources import files
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array

OPTIONS = ("--std=c++17",)
BLOCK = 256
_TABLE = 256  # bytes
_LARGEST_KEPT = 1 << 16  # bytes; hashing more than this takes longer than uploading it
_TYPES = {
    "byte": np.uint8,
    "unsigned short": np.uint16,
    "int": np.int32,
    "int64": np.int64,
    "float": np.float32,
    "void": np.uint8,
}
_compiler, _graphs = Lock(), Lock()


def source(name: str) -> str:
    """A file with its headers written out, so that CuPy's cache of compiled code sees all of it."""
    text = files(__package__).joinpath(name).read_text("utf-8")
    return re.sub(r'#include "(.+)"', lambda line: source(line[1]), text)


class _Parameter(NamedTuple):
    name: str
    kind: Any
    pointer: bool
    constant: bool


class Kernel:
    """A kernel of a .cu file.

    CuPy hands over the bytes of whatever it is given and ignores strides, so each argument is fitted to the C
    signature here. A NumPy array that the kernel only reads is uploaded.
    """

    def __init__(self, xp: Any, file: str, name: str) -> None:
        self._xp, self._name, self._function = xp, name, xp.RawKernel(source(file), name, OPTIONS)
        self._function.compile()  # now, since nothing may be loaded while a graph is recorded
        (signature,) = re.findall(rf"__global__ void {name}\((.*?)\)", source(file), re.DOTALL)
        self._parameters = [
            _Parameter(called, _TYPES[kind], bool(star), bool(const))
            for const, kind, star, called in re.findall(r"\s*(const )?([\w ]+?)(\*?) (\w+)(?:,|$)", signature)
        ]

    def __call__(self, threads: int, *arguments: Any, block: int = BLOCK) -> None:
        if threads >= 2**31 - block:
            raise MemoryError(f"{threads:,} values are too many for one pass on the GPU.")
        if threads:
            fitted = tuple(self._fitted(*pair) for pair in zip(self._parameters, arguments, strict=True))
            self._function((-(-threads // block),), (block,), fitted)

    def _fitted(self, parameter: _Parameter, value: Any) -> Any:
        if not parameter.pointer:
            return parameter.kind(value)
        if value.dtype != parameter.kind:
            raise TypeError(f"{self._name} takes {parameter.name} as {parameter.kind.__name__}, not {value.dtype}.")
        if parameter.constant:
            return uploaded(self._xp, value) if isinstance(value, np.ndarray) else self._xp.ascontiguousarray(value)
        if not value.flags.c_contiguous:
            raise ValueError(f"{self._name} writes to {parameter.name}, which must be contiguous.")
        return value


_compiled = cache(Kernel)


def kernel(xp: Any, file: str, name: str) -> Kernel:
    """A kernel, compiled on first use."""
    with _compiler:  # or threads would compile the same file side by side
        return _compiled(xp, file, name)


def uploaded(xp: Any, array: np.ndarray) -> Array:
    """A flat copy on the GPU, never to be written to. Small ones are kept by their content."""
    return _kept(xp, array.dtype, array.tobytes()) if array.nbytes <= _LARGEST_KEPT else xp.asarray(array.ravel())


@lru_cache(512)
def _kept(xp: Any, dtype: np.dtype, content: bytes) -> Array:
    return xp.asarray(np.frombuffer(content, dtype))


@lru_cache(8)
def resident(xp: Any, owner: Any, name: str) -> Array:
    """A large array of `owner`, which never changes, on the GPU."""
    return xp.asarray(getattr(owner, name))


Step = tuple[Any, ...]
"""A kernel, its number of threads, and any whole numbers that it takes after the table."""


def replay(xp: Any, begin: Kernel, threads: int, arguments: tuple, *graphs: tuple[Step, ...]) -> None:
    """Run `begin(table, *arguments)` and then each of `graphs`, whose steps take one launch together.

    A graph keeps the addresses that it was recorded with. So its kernels get only that of a small table, in which
    `begin` writes where this call's arrays lie: one graph serves every stroke and tile of a size, and holds no image.
    Those arrays must be contiguous and on the GPU, since a temporary copy would not outlive `begin`.
    """
    with _graphs:  # all threads feed one stream, and no other `begin` may come in between
        begin(threads, _table(xp), *arguments)
        for steps in graphs:
            _graph(xp, steps).launch()


@cache
def _table(xp: Any) -> Array:
    return xp.empty(_TABLE, np.uint8)


@lru_cache(128)
def _graph(xp: Any, steps: tuple[Step, ...]) -> Any:
    # Other threads go on using the default stream, which would spoil the recording of any stream that it waits for.
    table, stream = _table(xp), xp.cuda.Stream(non_blocking=True)
    with stream:
        stream.begin_capture()
        try:
            for step, threads, *numbers in steps:
                step(threads, table, *numbers)
        finally:
            graph = stream.end_capture()
    return graph


def free(xp: Any) -> None:
    """Drop what is kept here, and give the driver back the memory that no array uses."""
    with _graphs:
        for kept in (_graph, _table, _kept, resident):
            kept.cache_clear()
        xp.get_default_memory_pool().free_all_blocks()

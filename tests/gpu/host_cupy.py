"""A stand-in for CuPy that needs no GPU, and allows no more than CuPy does.

Arrays wrap NumPy's and refuse to mix with them; `RawKernel` compiles the same source with the C++ compiler and
shim.h; a graph keeps bare addresses. `state` counts launches and what would cross the bus, and can make things fail.
"""

import atexit
import ctypes
import operator
import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
import weakref
from collections import Counter
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

__version__ = "14.0.0"

# The parameters that may be given, in CuPy's order. test_stand_in.py holds them against CuPy's, where it is installed.
FUNCTIONS = {
    "arange": "start stop step dtype",
    "broadcast_to": "array shape",
    "clip": "a a_min a_max out",
    "concatenate": "tup axis",
    "flatnonzero": "a",
    "full": "shape fill_value dtype",
    "full_like": "a fill_value dtype",
    "moveaxis": "a source destination",
    "ones": "shape dtype",
    "ones_like": "a dtype",
    "pad": "array pad_width mode",
    "repeat": "a repeats axis",
    "roll": "a shift axis",
    "shape": "a",
    "sort": "a axis",
    "stack": "tup axis",
    "take_along_axis": "a indices axis",
    "where": "condition x y",
    "zeros": "shape dtype",
    "zeros_like": "a dtype",
}
METHODS = {
    "all": "axis out keepdims",
    "any": "axis out keepdims",
    "argmax": "axis",
    "argmin": "axis",
    "astype": "dtype order casting subok copy",
    "clip": "min max out",
    "copy": "order",
    "cumsum": "axis dtype",
    "fill": "value",
    "max": "axis out keepdims",
    "mean": "axis dtype out keepdims",
    "min": "axis out keepdims",
    "ravel": "",
    "repeat": "repeats axis",
    "sum": "axis dtype out keepdims",
    "squeeze": "axis",
    "swapaxes": "axis1 axis2",
    "take": "indices axis",
    "view": "dtype",
}
UFUNCS = """abs absolute add arccos arctan2 bitwise_and bitwise_or cos divide equal exp floor floor_divide greater
    greater_equal hypot isfinite isnan less less_equal log log1p log2 maximum minimum multiply negative not_equal
    power reciprocal rint sign sqrt square subtract tanh""".split()  # noqa: SIM905


class OutOfMemoryError(MemoryError):
    __module__ = "cupy.cuda.memory"


class CompileException(Exception):
    __module__ = "cupy.cuda.compiler"


class CUDARuntimeError(RuntimeError):
    __module__ = "cupy_backends.cuda.api.runtime"


class State:
    def __init__(self):
        self.blocks = {}  # the size of each allocation in use, by its id
        self.pooled = 0
        self.reset()

    def reset(self):
        self.order = 12345
        """The order of threads: see `arrange` in shim.h."""
        self.limit = float("inf")
        self.compiles = self.has_driver = True
        self.most_threads = float("inf")
        """A kernel with more is counted but not run, for tests that only count."""
        self.counts = Counter()

    @property
    def used(self):
        return sum(self.blocks.copy().values())


state = State()
_local = threading.local()


def _outside_capture(what):
    if get_current_stream().recording is not None:
        raise CUDARuntimeError(f"{what} while a graph is recorded")


def _adopt(values):
    """`values` as an array on the device. New memory counts until the last view of it is gone."""
    values = owner = np.asarray(values)
    if values.dtype.kind not in "biufc" or values.dtype == np.longdouble:
        raise ValueError(f"Unsupported dtype {values.dtype}")
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    if id(owner) not in state.blocks:
        _outside_capture("an allocation")
        if (used := state.used + owner.nbytes) > state.limit:
            raise OutOfMemoryError(f"Out of memory allocating {owner.nbytes:,} bytes")
        state.blocks[id(owner)], state.pooled = owner.nbytes, max(state.pooled, used)
        weakref.finalize(owner, state.blocks.pop, id(owner), None)
    array = object.__new__(ndarray)
    array._values = values
    return array


def _bare(value):
    """The NumPy form of an argument, which must not be a NumPy array itself."""
    if isinstance(value, np.ndarray):
        raise TypeError(f"Unsupported type {type(value)}")
    if isinstance(value, tuple | list):
        return type(value)(map(_bare, value))
    if isinstance(value, slice) and any(isinstance(part, ndarray) for part in (value.start, value.stop)):
        raise TypeError("An array cannot bound a slice")
    return value._values if isinstance(value, ndarray) else value


def _apply(function, *arguments, **keywords):
    _outside_capture("array code")
    with np.errstate(all="ignore"):  # a GPU raises no flags
        found = function(*_bare(arguments), **{name: _bare(value) for name, value in keywords.items()})
    if not isinstance(found, np.ndarray | np.generic):
        return found
    state.counts["launches"] += _launches(function.__name__, arguments, keywords, found)
    return _adopt(found)  # a reduction gives a 0-d array, never a number


def _launches(name, arguments, keywords, found):
    """The kernels that CuPy starts for some array code, at most: none for a view, and one for each part of a join."""
    if name in ("concatenate", "stack"):
        return len(arguments[0])
    in_place = name.startswith("__i") or keywords.get("out") is not None
    return int(in_place or not any(np.may_share_memory(found, _bare(own)) for own in arguments if _on_device(own)))


def _on_device(value):
    return isinstance(value, ndarray)


def _operands(function, *operands, **keywords):
    if any(isinstance(operand, list | tuple) for operand in operands):
        raise TypeError("Unsupported type <class 'list'>")
    return _apply(function, *operands, **keywords)


def _limited(function, parameters, skip=0):
    names = parameters.split()

    def call(*arguments, **keywords):
        if len(arguments) - skip > len(names) or not set(keywords) <= set(names):
            raise TypeError(f"{function.__name__} takes only ({parameters})")
        if names[:1] in (["a"], ["array"], ["tup"], ["condition"]):
            for operand in arguments[0] if names[0] == "tup" else arguments[:1]:
                if not isinstance(operand, ndarray):
                    raise TypeError(f"{function.__name__} takes arrays on the device, not {type(operand)}")
        return _apply(function, *arguments, **keywords)

    return call


class ndarray:
    __slots__ = ("_values",)
    __hash__ = None
    __array_priority__ = 100

    shape, dtype, size, ndim, nbytes, flags = (
        property(operator.attrgetter(f"_values.{name}"))
        for name in ("shape", "dtype", "size", "ndim", "nbytes", "flags")
    )
    T = property(lambda self: self.transpose())

    @property
    def __cuda_array_interface__(self):
        return self._values.__array_interface__

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        if method != "__call__" or ufunc.__name__ not in UFUNCS:
            return NotImplemented
        return _operands(ufunc, *inputs, **keywords)

    def __array_function__(self, function, types, arguments, keywords):
        if function.__name__ not in FUNCTIONS:
            return NotImplemented
        return globals()[function.__name__](*arguments, **keywords)

    def get(self):
        _outside_capture("a download")
        state.counts.update(waits=1, down=self.nbytes)
        return self._values.copy()

    def reshape(self, *shape):
        return _apply(np.ndarray.reshape, self, *shape)

    def transpose(self, *axes):
        return _apply(np.ndarray.transpose, self, *axes)

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (self[index] for index in range(len(self)))

    def __bool__(self):
        return bool(self.get())

    def __float__(self):
        return float(self.get())

    def __int__(self):
        return int(self.get())

    def _index(self, index):
        parts = index if isinstance(index, tuple) else (index,)
        # A mask's count of pixels has to come down before the answer can be allocated.
        state.counts["waits"] += any(isinstance(part, ndarray) and part.dtype == bool for part in parts)
        return parts if any(part is ... for part in parts) else (*parts, ...)  # one element is still a view

    def __getitem__(self, index):
        return _apply(operator.getitem, self, self._index(index))

    def __setitem__(self, index, value):
        if isinstance(value, list | tuple):
            raise ValueError("non-scalar values cannot be used for fill")
        _apply(operator.setitem, self, index := self._index(index), value)
        # To scatter a number, CuPy first fills an array with it.
        state.counts["launches"] += 1 + (any(map(_on_device, index)) and not _on_device(value))

    def __repr__(self):
        return f"on the device: {self._values!r}"


def _ufunc(name):
    return lambda *operands, out=None: _operands(getattr(np, name), *operands, out=out)


def _operator(name):
    return lambda *operands: _operands(getattr(np.ndarray, name), *operands)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"):
    for _form in ("", "r", "i"):
        setattr(ndarray, f"__{_form}{_name}__", _operator(f"__{_form}{_name}__"))
for _name in ("lt", "le", "gt", "ge", "eq", "ne", "neg", "abs", "invert"):
    setattr(ndarray, f"__{_name}__", _operator(f"__{_name}__"))
for _name, _parameters in METHODS.items():
    setattr(ndarray, _name, _limited(getattr(np.ndarray, _name), _parameters, skip=1))
for _name, _parameters in FUNCTIONS.items():
    globals()[_name] = _limited(getattr(np, _name), _parameters)
for _name in UFUNCS:
    globals()[_name] = _ufunc(_name)


def empty(shape, dtype=float):
    """Full of NaNs or huge numbers, so that reading what was never written shows."""
    values = np.empty(shape, dtype)
    values.reshape(-1).view(np.uint8).fill(0xFF if values.dtype.kind == "f" else 0x7B)
    return _adopt(values)


def empty_like(prototype, dtype=None):
    return empty(prototype.shape, dtype or prototype.dtype)


def asarray(a, dtype=None):
    if isinstance(a, ndarray):
        return a if dtype is None else a.astype(dtype, copy=False)
    array = _adopt(np.array(a, dtype))
    state.counts.update(uploads=1, up=array.nbytes)
    return array


def ascontiguousarray(a):
    if not isinstance(a, ndarray):
        raise TypeError(f"Argument 'a' has incorrect type (expected ndarray, got {type(a)})")
    return a if a.flags.c_contiguous else a.copy()


@cache
def _folder():
    folder = tempfile.TemporaryDirectory(prefix="jupyseg-kernels-")
    atexit.register(folder.cleanup)
    return folder


_compiler = threading.Lock()


@cache
def _library(code):
    names = re.findall(r"__global__ void (\w+)", code)
    exports = "".join(f"EXPORT({name}, {int('__syncthreads' in code)})\n" for name in names)
    target = Path(_folder().name) / f"{_library.cache_info().misses}.so"
    command = [
        os.environ.get("CXX", "c++"),
        "-std=c++17",
        "-O1",
        "-shared",
        "-fPIC",
        "-Wl,-Bsymbolic" * (sys.platform == "linux"),
    ]
    command += ["-include", Path(__file__).with_name("shim.h"), *shlex.split(os.environ.get("CXXFLAGS", ""))]
    done = subprocess.run(
        [*filter(None, command), "-x", "c++", "-", "-o", target], input=code + exports, text=True, capture_output=True
    )
    if done.returncode:
        raise CompileException(done.stderr)
    return ctypes.PyDLL(str(target))  # it keeps the GIL, so kernels run one after another, as on a stream


class RawKernel:
    def __init__(self, code, name, options=()):
        assert isinstance(options, tuple)
        self._code, self._name, self._launch = code, name, None

    def compile(self):
        _outside_capture("loading a kernel")
        if not state.compiles:
            raise CompileException("kernel.cu(1): error: the test forbids compiling")
        with _compiler:
            library = _library(self._code)
        describe = library[f"signature_{self._name}"]
        describe.restype = ctypes.c_char_p
        codes = describe().decode()
        self._parameters = list(zip(codes[: len(codes) // 2], map(np.dtype, codes[len(codes) // 2 :]), strict=True))
        self._launch = library[f"launch_{self._name}"]
        self._launch.argtypes = ctypes.c_uint, ctypes.c_uint, ctypes.c_ulonglong, ctypes.c_char_p

    def __call__(self, grid, block, args):
        if self._launch is None:
            self.compile()
        (blocks,), (threads,) = grid, block
        assert isinstance(args, tuple) and 0 < blocks < 2**31 and 0 < threads <= 1024
        packed = b"".join(self._bytes(*pair).ljust(8, b"\0") for pair in zip(self._parameters, args, strict=True))

        def run():
            if blocks * threads <= state.most_threads:
                assert self._launch(blocks, threads, state.order, packed), "some threads missed a barrier"

        if (recording := get_current_stream().recording) is not None:
            recording.append(run)
        else:
            state.counts["launches"] += 1
            run()

    def _bytes(self, parameter, value):
        """CuPy checks none of this, and would pass the wrong bytes."""
        kind, dtype = parameter
        if not isinstance(value, np.generic if kind == " " else ndarray) or value.dtype != dtype:
            raise TypeError(f"{self._name} takes {dtype}{kind}, not {value!r}")
        if kind == " ":
            return value.tobytes()
        assert value.flags.c_contiguous and (kind == "&" or value.flags.writeable)
        return np.uintp(value._values.ctypes.data).tobytes()


class Graph:
    def __init__(self, kernels):
        self._kernels = kernels

    def launch(self):
        _outside_capture("launching a graph")
        state.counts["launches"] += 1
        for run in self._kernels:
            run()


class Stream:
    def __init__(self, null=False, non_blocking=False):
        self.ptr, self._non_blocking, self.recording = 0 if null else id(self), non_blocking, None

    def __enter__(self):
        vars(_local).setdefault("streams", []).append(self)
        return self

    def __exit__(self, *_):
        _local.streams.pop()

    def synchronize(self):
        _outside_capture("waiting")
        state.counts["waits"] += 1

    def begin_capture(self):
        assert self._non_blocking, "another thread's use of the default stream would spoil the recording"
        self.recording = []

    def end_capture(self):
        graph, self.recording = Graph(self.recording), None
        state.counts["graphs"] += 1
        return graph


Stream.null = Stream(null=True)


def get_current_stream():
    return (getattr(_local, "streams", None) or [Stream.null])[-1]


class Device:
    mem_info = 1 << 30, 1 << 30

    def __init__(self, device=None):
        assert device in (None, 0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


class MemoryPool:
    def used_bytes(self):
        return state.used

    def total_bytes(self):
        return state.pooled

    def free_all_blocks(self):
        state.pooled = state.used


def get_default_memory_pool():
    return MemoryPool()


def _device_count():
    if not state.has_driver:
        raise CUDARuntimeError("cudaErrorInsufficientDriver: CUDA driver version is insufficient")
    return 1


cuda = SimpleNamespace(
    Device=Device,
    Stream=Stream,
    get_current_stream=get_current_stream,
    runtime=SimpleNamespace(
        getDeviceCount=_device_count, getDeviceProperties=lambda device: {"name": b"the host, standing in for a GPU"}
    ),
)

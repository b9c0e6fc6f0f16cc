"""The stand-in catches what would go wrong on a GPU, and offers nothing that CuPy lacks."""

import re
from inspect import signature

import host_cupy
import numpy as np
import pytest

SHIFT = """extern "C" __global__ void shift(int* line, int meet) {
    const int next = line[threadIdx.x + 1];
    if ((int)threadIdx.x < meet) __syncthreads();
    line[threadIdx.x] = next;
}"""


@pytest.mark.parametrize(
    "misuse",
    [
        lambda xp, array: np.asarray(array),
        lambda xp, array: array + np.ones(3),
        lambda xp, array: np.ones(3) * array,
        lambda xp, array: np.ones(3)[array.astype(int)],
        lambda xp, array: array.__setitem__(..., np.ones(3)),
        lambda xp, array: np.ones(3).__setitem__(..., array),
        lambda xp, array: xp.maximum(array, np.ones(3)),
        lambda xp, array: xp.maximum(array, 0, where=True),
        lambda xp, array: xp.stack([array, np.ones(3)]),
        lambda xp, array: xp.ascontiguousarray(np.ones(3)),
        lambda xp, array: array.max(initial=0),
        lambda xp, array: array.take(array.astype(int), mode="clip"),
        lambda xp, array: range(array.astype(int).sum()),
    ],
)
def test_what_cupy_refuses_is_refused(xp, misuse):
    with pytest.raises((TypeError, ValueError)):
        misuse(xp, xp.ones(3))


def test_races_barriers_and_wrong_arguments_show(host):
    def shifted(meet, order):
        line, host.state.order = host.arange(9, dtype=np.int32), order
        host.RawKernel(SHIFT, "shift")((1,), (8,), (line, meet))
        return line.get().tolist()[:8]

    assert shifted(np.int32(0), 0) == shifted(np.int32(8), 1) == shifted(np.int32(8), 7) == list(range(1, 9))
    assert shifted(np.int32(0), 1) == [8] * 8 != shifted(np.int32(0), 7) != list(range(1, 9))
    with pytest.raises(AssertionError, match="missed a barrier"):
        shifted(np.int32(4), 0)
    for wrong in (8, np.int64(8), np.float32(8)):
        with pytest.raises(TypeError, match="takes int32"):
            shifted(wrong, 0)


def test_cupy_has_all_that_the_stand_in_has():
    cupy = pytest.importorskip("cupy")  # which needs no GPU
    for name, parameters in host_cupy.FUNCTIONS.items():
        real = list(signature(getattr(cupy, name)).parameters)
        assert real[: len(parameters.split())] == parameters.split(), name
    for name, parameters in host_cupy.METHODS.items():
        real = re.findall(r", (?:\w+ )?(\w+)", getattr(cupy.ndarray, name).__doc__.splitlines()[0])
        assert real[: len(parameters.split())] == parameters.split(), name
    assert all(callable(getattr(cupy, name)) for name in host_cupy.UFUNCS)
    for own, real in [
        (host_cupy.ndarray, cupy.ndarray),
        (host_cupy.RawKernel, cupy.RawKernel),
        (host_cupy.Graph, cupy.cuda.Graph),
        (host_cupy.Stream, cupy.cuda.Stream),
        (host_cupy.Device, cupy.cuda.Device),
        (host_cupy.MemoryPool, cupy.cuda.MemoryPool),
        (host_cupy.cuda, cupy.cuda),
        (host_cupy.cuda.runtime, cupy.cuda.runtime),
    ]:
        assert {name for name in vars(own) if not name.startswith("_")} <= set(dir(real))

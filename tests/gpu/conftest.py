"""Every test that takes `xp` runs twice: on the stand-in, and on CuPy where there is a GPU."""

import sys

import host_cupy
import numpy as np
import pytest

from jupyseg.backend import device
from jupyseg.backend.cuda import launch
from jupyseg.core import tiling
from jupyseg.pipeline import calibration


@pytest.fixture(autouse=True)
def earned(request, monkeypatch):
    """The GPU has passed its trial, in every test but those of the trial."""
    if "trial" not in request.fixturenames:
        monkeypatch.setattr(
            calibration, "gpu_verdict", lambda cupy: calibration.Verdict([True] * len(calibration.SIDES))
        )


@pytest.fixture
def host(monkeypatch):
    """The stand-in as the installed CuPy, with nothing compiled or kept."""
    monkeypatch.setitem(sys.modules, "cupy", host_cupy)
    monkeypatch.setattr(device, "_uncompiled", [])
    device._find_gpu.cache_clear()
    launch._compiled.cache_clear()
    host_cupy.state.reset()
    yield host_cupy
    device._find_gpu.cache_clear()
    launch.free(host_cupy)


@pytest.fixture(params=["host", "cuda"])
def xp(request):
    if request.param == "host":
        return request.getfixturevalue("host")
    cupy, cause = device._find_gpu()
    return cupy or pytest.skip(f"no GPU: {cause}")


@pytest.fixture
def patches():
    """Makes a noisy picture with an upright band of colour for each class, a stroke down each, and the truth."""

    def make(classes, size=(29, 67)):
        rng, (rows, cols) = np.random.default_rng(classes), np.indices(size)
        truth = (1 + cols * classes // size[1]).astype(np.uint8)
        image = rng.uniform(30, 220, (classes + 1, 3))[truth] + rng.normal(0, 6, (*size, 3))
        middle = np.abs(cols + 0.5 - (truth - 0.5) * size[1] / classes) < 1.1
        return image.clip(0, 255).astype(np.uint8), truth * (middle & (rows > 2)), truth

    return make


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(tiling, "WHOLE", 2000)
    monkeypatch.setattr(tiling, "OVERVIEW", 1000)
    monkeypatch.setattr(tiling, "TILE", (1, 48, 64))

"""`device="auto"` takes the GPU only once it has given the CPU's labels, and only where it is faster."""

import numpy as np
import pytest

import jupyseg
from jupyseg.backend import cuda
from jupyseg.pipeline import calibration


@pytest.fixture
def trial(host, monkeypatch, tmp_path):
    """Runs the real trial on small sizes, with a clock by which the GPU takes `seconds[side]` and the CPU 1."""
    seconds, timed = {}, calibration._timed_strokes
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda name: tmp_path / name)
    monkeypatch.setattr(calibration, "SIDES", (32, 64))
    monkeypatch.setattr(
        calibration, "_timed_strokes", lambda side, on: (timed(side, on)[0], seconds[side] if on == "cuda" else 1)
    )
    calibration.gpu_verdict.cache_clear()
    yield seconds
    calibration.gpu_verdict.cache_clear()


def devices():
    return [jupyseg.Segmenter([np.eye(side)]).device for side in (20, 500)]


def test_the_gpu_gets_the_sizes_at_which_it_is_faster_and_is_tried_once(trial, host, monkeypatch):
    trial.update({32: 3, 64: 0.5})
    assert devices() == ["cpu", "cuda"]
    calibration.gpu_verdict.cache_clear()  # as in a new process
    trial.update({32: 0.5, 64: 3})
    assert devices() == ["cpu", "cuda"]
    calibration.gpu_verdict.cache_clear()
    monkeypatch.setattr(host.cuda.runtime, "getDeviceProperties", lambda device: {"name": b"another card"})
    assert devices() == ["cuda", "cpu"]


@pytest.mark.parametrize("fault", ["labels", "compiler"])
def test_a_gpu_that_is_wrong_or_fails_is_never_used(trial, host, monkeypatch, patches, fault):
    trial.update({32: 0.1, 64: 0.1})
    if fault == "labels":
        votes = cuda.forest_votes
        monkeypatch.setattr(cuda, "forest_votes", lambda *arguments: votes(*arguments)[::-1].copy())
    host.state.compiles = fault != "compiler"
    image, seeds, _ = patches(3)
    segmenter, expected = jupyseg.Segmenter(image), jupyseg.segment(image, seeds, device="cpu")
    assert (
        segmenter.device == "cpu"
        and {"labels": "GPU's labels", "compiler": "did not compile"}[fault] in segmenter.notice
    )
    np.testing.assert_array_equal(segmenter.segment(seeds).labels, expected.labels)
    np.testing.assert_array_equal(*(expected.model.predict(image, device=name).labels for name in ("auto", "cpu")))

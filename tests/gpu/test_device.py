"""Choosing the device, leaving it when it fails, and what crosses to it and stays on it."""

import gc
import subprocess
import sys

import numpy as np
import pytest

import jupyseg
from jupyseg.backend import device
from jupyseg.backend.cuda import launch
from jupyseg.backend.device import DeviceError
from jupyseg.solvers import Potts


@pytest.fixture
def job(patches):
    image, seeds, _ = patches(3)
    return image, seeds, jupyseg.segment(image, seeds, device="cpu")


def close(widget):
    from jupyseg.session.engine import worker

    widget.close()
    worker.submit(int).result()


@pytest.fixture
def annotate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pytest.importorskip("anywidget")
    made = []
    yield lambda image: made.append(jupyseg.annotate(image)) or made[-1]
    for widget in made:
        close(widget)


def test_auto_takes_a_working_gpu_and_the_setting_can_change(xp, job):
    image, seeds, expected = job
    segmenter = jupyseg.Segmenter(image)
    assert (segmenter.device, segmenter.notice) == ("cuda", None)
    segmenter.configure(device="cpu")
    assert segmenter.device == "cpu"
    np.testing.assert_array_equal(segmenter.segment(seeds).probabilities, expected.probabilities)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda host, patch: patch.setitem(sys.modules, "cupy", None), "CuPy is not installed"),
        (lambda host, patch: patch.setattr(host.state, "has_driver", False), "driver version is insufficient"),
        (lambda host, patch: patch.setattr(host, "__version__", "13.6.0"), "version 13.6.0"),
        (lambda host, patch: patch.setenv("CUPY_CUDA_PER_THREAD_DEFAULT_STREAM", "1"), "share a stream"),
    ],
)
def test_without_a_usable_gpu(host, monkeypatch, job, spoil, cause):
    image, _, expected = job
    spoil(host, monkeypatch)
    segmenter = jupyseg.Segmenter(image)
    assert (segmenter.device, segmenter.notice) == ("cpu", None)
    for ask in (segmenter.configure, lambda device: expected.model.predict(image, device=device)):
        with pytest.raises(DeviceError, match=rf"{cause}.*pip install.*cuda12"):
            ask(device="cuda")
    assert segmenter.settings.device == "auto"


def test_a_failure_to_compile(host, job, caplog):
    image, seeds, expected = job
    host.state.compiles = False
    with pytest.raises(DeviceError, match=r"did not compile.*forbids.*pip install"):
        jupyseg.Segmenter(image, device="cuda")
    for _ in range(2):
        segmenter = jupyseg.Segmenter(image)
        assert segmenter.device == "cpu" and "did not compile" in segmenter.notice
        np.testing.assert_array_equal(segmenter.segment(seeds).labels, expected.labels)
    assert caplog.messages == [segmenter.notice]  # the second did not try


def test_memory_that_runs_out_at_any_point_loses_nothing(host, job, monkeypatch):
    image, seeds, expected = job
    adopt, left = host._adopt, [10**9]

    def counting(values):
        left[0] -= 1
        if left[0] < 0:
            host.state.limit = 0
        return adopt(values)

    def work():
        segmenter = jupyseg.Segmenter(image)
        result = segmenter.segment(seeds)
        assert np.mean(result.labels == expected.labels) >= 0.999
        np.testing.assert_allclose(result.probabilities, expected.probabilities, atol=0.02)
        return segmenter

    monkeypatch.setattr(host, "_adopt", counting)
    work().close()
    for arrays in np.linspace(0, 10**9 - left[0] - 5, 9):
        left[0], host.state.limit = arrays, np.inf
        segmenter = work()
        assert (segmenter.device, segmenter.notice) == (
            "cpu",
            "The GPU ran out of memory. The work has moved to the CPU.",
        )


@pytest.mark.parametrize("read", ["tiles", "list", "model", "prediction"])
def test_results_that_are_solved_later_move_to_the_cpu_too(host, patches, small_tiles, caplog, read):
    image, seeds, _ = patches(3, (29, 67) if read in ("list", "model") else (60, 101))
    listed = read in ("list", "model")
    segmenter = jupyseg.Segmenter([image] if listed else image)
    result = segmenter.segment([seeds])[0] if listed else segmenter.segment(seeds)
    expected = jupyseg.segment(image, seeds, device="cpu")
    assert segmenter.device == "cuda"
    host.state.limit = 0
    if read == "model":
        assert result.model.fingerprint == expected.model.fingerprint
    elif read == "prediction":
        result, expected = (expected.model.predict(image, device=name) for name in ("auto", "cpu"))
    assert np.mean(result.labels == expected.labels) >= 0.999
    assert len(caplog.messages) == 1 and "out of memory" in caplog.text
    assert segmenter.device == ("cuda" if read == "prediction" else "cpu")


def test_cuda_stays_on_the_gpu_and_can_try_again(host, job):
    image, seeds, expected = job
    segmenter = jupyseg.Segmenter(image, device="cuda")
    host.state.limit = 0
    with pytest.raises(DeviceError, match="out of memory"):
        segmenter.segment(seeds)
    host.state.limit = np.inf
    assert np.mean(segmenter.segment(seeds).labels == expected.labels) >= 0.999
    assert segmenter.device == "cuda"


def test_a_users_mistake_is_not_the_gpus(xp, job):
    class Broken(Potts):
        def solve(self, *_):
            raise MemoryError("mine")

    segmenter = jupyseg.Segmenter(job[0], solver=Broken())
    with pytest.raises(MemoryError, match="mine"):
        segmenter.segment(job[1])
    assert (segmenter.device, segmenter.notice) == ("cuda", None)


def test_a_callers_own_stream_changes_nothing(xp, job):
    image, seeds, expected = job
    with xp.cuda.Stream(non_blocking=True):
        labels = jupyseg.segment(image, seeds, device="cuda").labels
    assert np.mean(labels == expected.labels) >= 0.999


@pytest.mark.parametrize("size", [(29, 67), (60, 101)])
def test_closing_a_widget_frees_the_gpu_and_keeps_its_results(xp, annotate, patches, small_tiles, size):
    (image, seeds, truth), pool = patches(3, size), xp.get_default_memory_pool()
    gc.collect()
    launch.free(xp)
    before = pool.used_bytes(), pool.total_bytes()
    widget = annotate(image)
    widget.seeds = seeds
    result, labels = widget.result, widget.labels
    assert widget.session.engine.device == "cuda" and pool.used_bytes() > before[0] + 20 * seeds.size
    close(widget)
    assert (pool.used_bytes(), pool.total_bytes()) == before
    assert (result.labels == labels).all() and np.mean(result.probabilities.argmax(axis=0) + 1 == truth) > 0.9


def test_the_widget_takes_cupy_arrays(xp, annotate, job):
    image, seeds, expected = job
    widget = annotate(xp.asarray(image))
    widget.seeds = xp.asarray(seeds)
    assert np.mean(widget.labels == expected.labels) >= 0.999 and widget.snapshot().width >= seeds.shape[1]


def test_the_widget_says_that_it_left_the_gpu_and_keeps_the_stroke(host, annotate, job):
    image, seeds, expected = job
    widget = annotate(image)
    widget.seeds = seeds * (seeds < 3)
    assert widget.labels.max() == 2 and widget.session.engine.device == "cuda"
    host.state.limit = 0
    widget.seeds = seeds
    assert np.mean(widget.labels == expected.labels) >= 0.999
    assert widget.session.engine.device == "cpu" and "out of memory" in widget.session.engine.notice


def test_predictions_keep_nothing_on_the_gpu(host, job):
    image, _, expected = job
    results = [expected.model.predict(image, device="cuda")]
    used = host.state.used
    results += expected.model.predict([image] * 3, device="cuda")
    assert host.state.used == used


def test_iterations_cost_no_launches_waits_or_new_graphs(host, job):
    image, seeds, _ = job

    def counts(steps):
        segmenter = jupyseg.Segmenter(image, method="santner", solver=Potts((steps,) * 4))
        segmenter.segment(seeds)
        host.state.counts.clear()
        segmenter.segment(seeds)
        return dict(host.state.counts)

    few = counts(2)
    assert few == counts(30) and "graphs" not in few
    assert (few["waits"], few["down"]) == (1, seeds.size)  # the labels, and nothing else


def test_the_cpu_path_imports_nothing_of_the_gpus(tmp_path):
    (tmp_path / "cupy.py").write_text("raise SystemExit('imported')")
    script = """import sys, numpy, jupyseg
jupyseg.Segmenter([numpy.eye(9)], device="cpu").close()
assert not {"jupyseg.backend.cuda", "numba"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_an_unknown_device_is_refused(job):
    with pytest.raises(ValueError, match='Did you mean "cuda"'):
        job[2].model.predict(job[0], device="cuda:0")
    assert device.Device().name == "cpu"

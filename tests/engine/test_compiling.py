"""Kernels that other processes compile, and the images of a list that other threads start on."""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

from jupyseg.backend.cpu import helpers, samples
from jupyseg.cli import ahead
from jupyseg.session import warming


def kernels(package):
    modules = [module for name, module in list(sys.modules.items()) if name.startswith(package)]
    return {own for module in modules for own in vars(module).values() if isinstance(own, Dispatcher)}


def test_the_samples_have_the_types_that_the_pipeline_gives():
    code = """
import numpy as np, jupyseg, sys
from jupyseg.backend.cpu import helpers, samples
modules = {module for shares in helpers._SHARES for share in shares for module in share}
def compiled():
    own = [vars(sys.modules[f"jupyseg.backend.cpu.{module}"]).values() for module in sorted(modules)]
    return [one.signatures for values in own for one in values if hasattr(one, "stats") and one.stats.cache_path]
for module in modules:
    samples.call(module)
before, seeds = compiled(), np.zeros((64, 80), "u1")
seeds[:9], seeds[-9:] = 1, 2
for reach in ("near", "everywhere"):
    jupyseg.segment(np.random.default_rng(0).random((64, 80, 3)), seeds, reach=reach, device="cpu").labels
assert all(before) and compiled() == before
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_only_a_missing_first_kernel_starts_other_processes(monkeypatch):
    started = []
    monkeypatch.setattr(helpers, "_helpers", {})
    monkeypatch.setattr(helpers, "thread_count", lambda: 2)
    monkeypatch.setattr(helpers, "run_module", lambda *words: started.append(words))
    assert not any(helpers.compiled_elsewhere(module, object) for module in ("potts", "haralick"))
    assert not (started or helpers.is_new_install())
    for module in ("filters", "filters", "potts"):
        assert helpers.compiled_elsewhere(module, object) is None  # as when no process can start
    assert started == [(samples.__name__, "growth", "margins", "contenders", "potts")]


def test_another_process_fills_this_ones_cache(tmp_path):
    code = """
from jupyseg.backend.cpu import forest, helpers, samples
helpers._helpers["forest"] = helpers.run_module(samples.__name__, "forest")
samples.call("forest")
assert forest._votes.stats.cache_hits and not forest._votes.stats.cache_misses
"""
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})


def test_warming_uses_every_kernel_that_counting_needs():
    warming.use_tools()
    cached = [own for own in kernels("jupyseg.objects") if own.stats.cache_path and "selecting" not in own.__module__]
    assert [own.__name__ for own in cached if not own.signatures] == []


@pytest.mark.parametrize("threads", [1, 2, 9])
def test_no_image_is_opened_while_an_earlier_large_one_is_held(threads, monkeypatch):
    monkeypatch.setattr(ahead, "thread_count", lambda: threads)
    sizes, held, lock = np.random.default_rng(0).choice([0, 100, 100, 100, 10**9], 200), set(), threading.Lock()

    def job(index):
        with lock:
            assert all(sizes[other] == 100 for other in held)
            assert len(held) <= (threads > 1) * min(threads, 4)
            held.add(index)
        if sizes[index] == 0:
            raise OSError(index)
        ahead.report_size(sizes[index])
        return threading.current_thread()

    used = set()
    for index, turn in enumerate(ahead.started_early([lambda index=index: job(index) for index in range(200)])):
        if sizes[index]:
            used.add(turn())
        else:
            with pytest.raises(OSError, match=str(index)):
                turn()
        with lock:
            held.remove(index)
    assert (len(used) > 1) == (threads > 1)

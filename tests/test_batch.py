"""Lazy prediction gives the labels of the same image in memory, on threads and on a cluster."""

import os
import signal
from pathlib import Path

import dask.array as da
import numpy as np
import PIL.Image
import pytest
import xarray as xr
import zarr
from distributed import Client, LocalCluster
from scipy import ndimage

import jupyseg
from jupyseg.cli import main
from jupyseg.core import tiling


def blobs(*shape):
    rng = np.random.default_rng(0)
    truth = ndimage.gaussian_filter(rng.normal(size=shape).astype(np.float32), 4) > 0
    return (80 + 50 * truth + rng.integers(0, 70, shape)).astype(np.uint8), truth


@pytest.fixture(scope="module")
def model():
    image, truth = blobs(96, 96)
    seeds = np.zeros(truth.shape, np.uint8)
    seeds[::12] = np.where(truth, 7, 3)[::12]
    return jupyseg.segment(image, seeds, classes={3: "ground", 5: "unmarked", 7: "blob"}).model


@pytest.fixture(scope="module")
def large(model):
    """An image that is solved in tiles, whose last column of them is thinner than the halo, and its labels."""
    image = np.tile(blobs(310, 343)[0], (4, 3))
    result = model.predict(image)
    assert result.tiled
    return image, result.labels


@pytest.fixture
def small_tiles(monkeypatch):
    for name, value in {"WHOLE": 10_000, "TILE": (1, 64, 64), "STACK_TILE": (4, 64, 64)}.items():
        monkeypatch.setattr(tiling, name, value)


def test_nothing_is_read_until_asked(model):
    read = []

    def source(block):
        read.append(block.shape)
        return block

    result = model.predict(
        da.zeros((10**5, 10**5), dtype=np.uint8, chunks=4096).map_blocks(source, meta=np.uint8([[]]))
    )
    assert (result.labels.shape, result.probabilities.shape) == ((10**5, 10**5), (3, 10**5, 10**5))
    assert result._repr_png_() is None and not read


@pytest.mark.parametrize("chunks", [37, (200, 64), -1])
@pytest.mark.parametrize("shape", [(30, 40), (300, 261), (1, 11_000), (14, 20, 200)])
def test_chunks_never_change_the_result(model, small_tiles, shape, chunks):
    image = blobs(*shape)[0]
    chunks = chunks if len(shape) == 2 or np.isscalar(chunks) else (3, *chunks)
    whole, lazy = model.predict(image), model.predict(da.from_array(image, chunks))
    np.testing.assert_array_equal(lazy.labels.compute(), whole.labels, strict=True)
    np.testing.assert_array_equal(lazy.probabilities.compute(), whole.probabilities, strict=True)


def test_masks_nodata_and_other_dtypes(model, small_tiles):
    image = np.ma.array(blobs(300, 261)[0].astype(np.float32))
    image[:200, :140] = np.ma.masked
    expected = model.predict(image).labels
    assert (expected == 0).sum() == 200 * 140
    bands = xr.DataArray(image.filled(-1)[None], dims=("band", "y", "x"), attrs={"nodata": -1}).chunk(64)
    for source in (da.from_array(image, 64), da.from_array(image.filled(np.nan), 64), bands):
        np.testing.assert_array_equal(model.predict(source).labels.compute(), expected)


@pytest.mark.parametrize("shape", [(300, 261), (14, 20, 200)])
def test_a_lazy_result_saves_and_measures(model, small_tiles, tmp_path, shape):
    image = blobs(*shape)[0]
    whole, lazy = model.predict(image), model.predict(da.from_array(image, 64))
    for what in ("labels", "probabilities"):
        lazy.save(tmp_path / "a.zarr", what)
        np.testing.assert_array_equal(zarr.open(tmp_path / "a.zarr" / "0", mode="r"), getattr(whole, what))
    assert lazy.areas(by_slice=True).equals(whole.areas(by_slice=True))
    assert lazy.objects().equals(whole.objects())


def test_what_cannot_fit_is_refused_at_once(model, tmp_path):
    result = model.predict(da.zeros((10**7, 10**7), dtype=np.uint8, chunks=10**6))
    for export in (result.objects, lambda: result.save(tmp_path / "a.tif")):
        with pytest.raises(MemoryError, match=r"needs [\d,.]+ GB.*\.zarr"):
            export()


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
    with LocalCluster(**options, scheduler_kwargs={"dashboard": False}) as cluster:
        yield cluster


def test_a_worker_killed_midway_costs_nothing(model, large, cluster, tmp_path):
    image, labels = large

    def die_once(block, block_id=None):
        if block_id == (2, 1) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    with Client(cluster):
        source = da.from_array(image, 512).map_blocks(die_once, meta=image[:0, :0])
        model.predict(source).save(tmp_path / "out.zarr")
    assert int((tmp_path / "killed").read_text()) != os.getpid()
    np.testing.assert_array_equal(zarr.open(tmp_path / "out.zarr" / "0", mode="r"), labels)


def test_the_command_runs_on_a_scheduler(model, large, cluster, tmp_path, monkeypatch, capsys):
    image, labels = large
    monkeypatch.chdir(tmp_path)
    model.save("model")
    zarr.create_array("big.zarr", data=image, chunks=(300, 300))
    PIL.Image.fromarray(image[:50, :60]).save("small.png")
    Path("bad.png").write_text("no image")
    done = cluster.scheduler.n_tasks
    assert main(f"predict model big.zarr small.png bad.png -o out --scheduler {cluster.scheduler_address}".split()) == 1
    assert cluster.scheduler.n_tasks > done + 2
    assert "bad.png. It is not a PNG" in capsys.readouterr().err
    np.testing.assert_array_equal(zarr.open("out/big.zarr/0", mode="r"), labels)
    with PIL.Image.open("out/small.png") as small:
        np.testing.assert_array_equal(small, model.predict(image[:50, :60]).labels)


def test_the_scale_is_checked_once_not_in_each_block(model):
    image = np.zeros((2100, 600), np.float32)
    image[600:1500] = np.tile(blobs(300, 300)[0], (3, 2))
    image[:600:2] = 0.01  # on its own, this block would be refused
    lazy = model.predict(da.from_array(image, 512)).labels[:512].compute()
    np.testing.assert_array_equal(lazy, model.predict(image).labels[:512])
    with pytest.raises(ValueError, match="same scale"):
        model.predict(da.from_array(image / 255, 512), adapt=False)

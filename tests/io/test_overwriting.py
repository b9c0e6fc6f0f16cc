"""Saving never replaces an input, nor a store that holds anything but jupyseg's own output."""

import json
from contextlib import ExitStack
from pathlib import Path

import dask
import dask.array as da
import h5py
import numpy as np
import PIL.Image
import pytest
import tifffile
import xarray as xr
import zarr

import jupyseg
from jupyseg.io.readers.images import open_image

PIXELS = (np.indices((32, 48))[1] // 24 * 150 + np.random.default_rng(0).integers(0, 20, (32, 48))).astype(np.uint8)
SEEDS = np.zeros((32, 48), np.uint8)
SEEDS[:, 4], SEEDS[:, -4] = 1, 2


@pytest.fixture(scope="module")
def result():
    return jupyseg.segment(PIXELS, SEEDS)


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch, result):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", PIXELS)
    tifffile.imwrite("a.tif", PIXELS)
    PIL.Image.fromarray(PIXELS).save("a.png")
    result.save("own.zarr")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def mapped():
    return np.load("a.npy", mmap_mode="r")


def stored():
    return zarr.open("own.zarr", mode="r")


SOURCES = {
    "memmap": ("a.npy", lambda hold: mapped()),
    "view of a memmap": ("a.npy", lambda hold: np.asarray(mapped())[::-1, 2:].T),
    "masked memmap": ("a.npy", lambda hold: np.ma.masked_array(mapped(), PIXELS == 3)),
    "xarray over a memmap": ("a.npy", lambda hold: xr.DataArray(mapped(), dims=("y", "x"))),
    "mapped TIFF": ("a.tif", lambda hold: tifffile.memmap("a.tif", mode="r")),
    "PIL": ("a.png", lambda hold: hold(PIL.Image.open("a.png"))),
    "PIL from an open file": ("a.png", lambda hold: PIL.Image.open(hold(Path("a.png").open("rb")))),  # noqa: SIM115
    "Zarr array": ("own.zarr", lambda hold: stored()["0"]),
    "Zarr group": ("own.zarr", lambda hold: stored()),
    "Dask over Zarr": ("own.zarr", lambda hold: da.from_zarr("own.zarr", "0")[::-1] * 100),
    "xarray over Dask": ("own.zarr", lambda hold: xr.DataArray(da.from_array(stored()["0"]), dims=("y", "x"))),
    "delayed read": ("a.tif", lambda hold: da.from_delayed(dask.delayed(tifffile.imread)("a.tif"), (32, 48), "u1")),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_an_input_is_never_overwritten(result, kind):
    name, opened = SOURCES[kind]
    before = contents()
    with ExitStack() as stack:
        predicted = result.model.predict(opened(stack.enter_context))
        with pytest.raises(ValueError, match="overwrite the image"):
            predicted.save(name)
        assert contents() == before
        predicted.save("other.npy")
    np.testing.assert_array_equal(np.load("other.npy"), predicted.labels)


def test_an_hdf5_dataset_is_traced_to_its_file():
    with h5py.File("a.h5", "w") as file:
        file["raw"] = PIXELS
        for source in (file["raw"], da.from_array(file["raw"], 16) + 1):
            assert open_image(source).inputs == (Path("a.h5").resolve(),)
    assert open_image(PIXELS).inputs == ()


@pytest.mark.parametrize("kind", ["array", "group", "image", "added array", "added note", "file"])
def test_only_our_own_store_is_replaced(result, kind):
    name = "own.zarr" if kind.startswith("added") else "a.zarr"
    if kind == "array":
        zarr.save_array(name, PIXELS)
    elif kind == "file":
        Path(name).write_text("notes")
    elif kind == "added note":
        zarr.open_group(name, mode="a").attrs["checked by"] = "me"
    elif kind == "image":
        pyramid = json.loads(Path("own.zarr/.zattrs").read_text())["multiscales"]
        zarr.create_group(name, zarr_format=2, attributes={"multiscales": pyramid})["0"] = PIXELS
    else:
        zarr.open_group(name, mode="a")["raw"] = PIXELS
    before = contents()
    with pytest.raises(FileExistsError, match="jupyseg did not write"):
        result.save(name)
    assert contents() == before


def test_seeds_masks_and_the_other_images_of_a_list_are_inputs_too(tmp_path):
    image = np.repeat([[10, 200]], 20, axis=1).repeat(30, axis=0).astype(np.uint8)
    seeds = np.zeros_like(image)
    seeds[:, 3], seeds[:, -3] = 1, 2
    paths = [tmp_path / f"{name}.png" for name in ("first", "second", "seeds", "mask")]
    for path, pixels in zip(paths, (image, image[::-1], seeds, image), strict=True):
        PIL.Image.fromarray(pixels).save(path)
    before = [path.read_bytes() for path in paths]
    result = jupyseg.segment(paths[:2], [paths[2], None], mask=paths[3])[1]
    for path in paths:
        with pytest.raises(ValueError, match="would overwrite"):
            result.save(path)
        with pytest.raises(FileExistsError, match="would overwrite"):
            result.model.save(path)
    assert [path.read_bytes() for path in paths] == before

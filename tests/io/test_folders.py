"""Folders and patterns as lists of images, their names, and the seeds that go with them."""

from dataclasses import replace

import numpy as np
import pytest

from jupyseg.image import as_image
from jupyseg.io.readers.folders import image_names, listed_images, matching_files
from jupyseg.io.readers.outputs import EXPORT_LOG, LEDGER
from jupyseg.io.readers.pairing import matched_seeds


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [folder / name for name in names]


def test_a_pattern_lists_images_in_the_order_that_people_count(tmp_path, monkeypatch):
    plate = tmp_path / "plate [1]"
    wanted = touch(plate, "z.tif", "w2/f2.tif", "w2/f10.tif", "w10/f1.tif")
    touch(plate, "w2/notes.txt", "w2/._f2.tif", ".cache/a.tif", "w10/s.zarr/zarr.json", "w10/s.zarr/0/a.tif")
    assert listed_images(plate / "**" / "*.tif") == wanted
    assert listed_images(plate / "**") == [*wanted, plate / "w10/s.zarr"]
    assert listed_images(plate) == wanted[:1]
    monkeypatch.chdir(plate)
    assert listed_images("w[0-9]/f?.tif") == wanted[1:2]
    with pytest.raises(ValueError, match="No image matches"):
        listed_images("*.png")


def test_anything_else_is_not_a_list(tmp_path):
    file, _ = touch(tmp_path, "a[1].png", "s.zarr/zarr.json")
    for source in (file, tmp_path / "missing.png", tmp_path / "s.zarr", np.zeros((4, 4)), [file]):
        assert listed_images(source) is None


def test_exports_and_seeds_are_not_images(tmp_path):
    a, b, *_ = touch(tmp_path, "a.tif", "b.tif", "a-labels.png", "b.png", "old.png", "b_seeds.png")
    (tmp_path / LEDGER).write_text('{"output": "b.png", "digest": "0"}\n{"output": "a.tif"}\n7')
    (tmp_path / EXPORT_LOG).write_text('["old.png", "", "", ""]')
    assert listed_images(tmp_path, matching_files(tmp_path / "*_seeds.png")) == [a, b]
    assert listed_images(tmp_path, matching_files(tmp_path)) == [a, b]
    assert listed_images(tmp_path / "o*.png") == [tmp_path / "old.png"]


def test_names_are_short_and_unique(tmp_path):
    a, b, array = tmp_path / "w1/a.tif", tmp_path / "w10/a.tif", np.zeros((4, 4))
    scene = replace(as_image(array), path=a, name="a (series 1).tif")
    assert image_names([a]) == ["a.tif"]
    assert image_names([a, str(b), array, a, scene]) == [
        "w1/a.tif", "w10/a.tif", "image 3", "w1/a.tif (2)", "w1/a (series 1).tif",
    ]  # fmt: skip


def test_seeds_find_their_images_by_name(tmp_path):
    images = touch(tmp_path / "in", "w1/a.ome.tif", "w2/a.ome.tif", "w2/a_2.tif", "w2/b.1.tif")
    seeds = touch(tmp_path / "seeds", "w2/A_seeds.png", "a_2.png")
    assert matched_seeds(tmp_path / "seeds/**/*", images) == [None, *seeds, None]
    assert matched_seeds({"w1/a.ome.tif": "x", images[1]: "y", 2: "z", "b.1": "w"}, images) == list("xyzw")
    assert matched_seeds((1, None, 2, 3), images) == [1, None, 2, 3]
    for wrong, message in (
        ({"a.ome.tif": 1}, "could be for w1/a.ome.tif or w2/a.ome.tif"),
        ({"a_3.png": 1}, "not named after any"),
        ({"a_2": 1, 2: 1}, "Both"),
        ([1], "4 images need"),
        (tmp_path / "in/w1", "no files of seeds"),
    ):
        with pytest.raises(ValueError, match=message):
            matched_seeds(wrong, images)

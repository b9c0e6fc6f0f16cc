"""Many images as one table, one folder of files, and one contact sheet."""

import json
import pickle
import re
import weakref
from dataclasses import replace
from functools import partial
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pycocotools.mask
import pytest
from pycocotools.coco import COCO

import jupyseg
from jupyseg import Result, Results
from jupyseg.image import as_image
from jupyseg.io.readers.folders import image_names, listed_images

NAMES = ["a/1.png", "a/2.png", "a/2.tif", "b/1.png"]


def picture(squares, contrast=150):
    pixels = np.random.default_rng(squares).integers(30, 50, (40, 96), np.uint8)
    for left in range(4, 4 + 20 * squares, 20):
        pixels[12:24, left : left + 12] += contrast
    return pixels


@pytest.fixture(scope="module")
def model():
    seeds = np.zeros((40, 96), np.uint8)
    seeds[[4, 30]], seeds[14:22, 6:14], seeds[14:22, 26:34], seeds[18, 50:90] = 1, 2, 2, 1
    return jupyseg.segment(picture(2), seeds, classes=["ground", "<b>=square"], reach="everywhere").model


class Lazy:
    """Results that are solved when read, which count how often, and how many are in memory at once."""

    def __init__(self, model, sources):
        self.solved, self.most, self._alive = 0, 0, weakref.WeakSet()
        results = [Result(partial(self._solve, model, source), model.classes, lambda: model) for source in sources]
        self.results = Results(results, image_names(sources), {"smoothness": 1.0, "mask": np.ones((4, 4))})

    def _solve(self, model, source):
        self._alive.add(solution := model.predict(source).solution)
        self.solved, self.most = self.solved + 1, max(self.most, len(self._alive))
        return solution


@pytest.fixture
def lazy(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for squares, name in enumerate(NAMES):
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(picture(squares)).save(Path("in", name))
    return Lazy(model, listed_images("in/**/*"))


def visible(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("[!.]*") if path.is_file())


def test_one_table_holds_each_images_own_rows_and_keeps_no_image(lazy):
    areas, objects = lazy.results.areas(), lazy.results.objects(2)
    lazy.results.save("out")
    assert (lazy.solved, lazy.most) == (12, 1)
    assert (next(iter(areas)), list(areas)[-2:]) == ("image", ["adaptation", "doubt"])
    assert objects["image"].value_counts().to_dict() == dict(zip(NAMES[1:], (1, 2, 3), strict=True))
    for name, result in zip(NAMES, lazy.results, strict=True):
        own = areas[areas["image"] == name].drop(columns="image").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, result.areas().assign(adaptation=result.adaptation, doubt=result.doubt))
    pd.testing.assert_frame_equal(objects.iloc[3:, 1:].reset_index(drop=True), lazy.results["b/1.png"].objects(2))


def test_it_is_still_a_list_and_names_follow_their_results(lazy, model):
    results = lazy.results
    assert isinstance(results, list) and results[1:3].names == NAMES[1:3]
    results.reverse()
    results += [model.predict(picture(1)), model.predict("in/a/2.png"), results[0]]
    assert results.names == [*NAMES[::-1], "image 5", "2.png", "b/1.png (2)"]
    assert pickle.loads(pickle.dumps(results[:2])).areas().equals(results[:2].areas())
    assert list(Results().areas()) == ["image"] and "0 images" in Results()._repr_html_()


def test_a_bad_file_costs_only_its_own_rows(lazy, model):
    Path("in/a/2.png").write_text("no image")
    for call in (partial(lazy.results.save, "t.csv", "areas"), partial(lazy.results.save, "out"), lazy.results.coco):
        with pytest.warns(UserWarning, match=r"1 of 4 images failed.*a/2.png \(Cannot read"):
            call()
    assert pd.read_csv("t.csv")["image"].unique().tolist() == [NAMES[0], *NAMES[2:]]
    assert len(visible("out")) == 3
    record = json.loads(Path("t.csv.json").read_text())
    assert record["models"] == [{"fingerprint": model.fingerprint, "classes": {"1": "ground", "2": "<b>=square"}}]
    assert record["settings"] == {"smoothness": 1, "mask": "an array of shape (4, 4)", "export": "areas"}
    assert (record["jupyseg"], record["images"], list(record["failed"])) == (jupyseg.__version__, 3, ["a/2.png"])
    with pytest.raises(ValueError, match="Cannot read"):
        lazy.results[1:2].areas()


def test_a_mistake_is_refused_before_any_image_is_solved(lazy):
    for arguments, options, message in (
        (["all.tif"], {}, "give a folder"),
        (["a.json", "areas"], {}, r"end the name in \.csv"),
        (["a.xlsx", "areas"], {}, r"end the name in \.csv"),
        (["out", "masks"], {}, "no export named"),
        (["out"], {"format": "jpg"}, "end the name in"),
        (["out", "polygons"], {"classes": "lake"}, "no class 'lake'"),
        (["a.csv"], {"clases": 2}, "takes only classes"),
        (["out", "yolo"], {"validation": 20}, "share of images"),
    ):
        with pytest.raises((ValueError, TypeError), match=message):
            lazy.results.save(*arguments, **options)
    assert lazy.solved == 0 and [path.name for path in Path().iterdir()] == ["in"]


def test_saving_to_a_folder_replaces_only_its_own_unchanged_files(lazy):
    inputs = {name: Path("in", name).read_bytes() for name in NAMES}
    for folder in ("out", "in", "in"):
        lazy.results.save(folder, "labels")
    assert visible("out") == NAMES and len(visible("in")) == 8
    assert inputs == {name: Path("in", name).read_bytes() for name in NAMES}
    assert image_names(listed_images("in/**/*")) == NAMES
    PIL.Image.fromarray(np.ones((40, 96), np.uint8)).save("out/b/1.png")
    with pytest.warns(UserWarning, match="Kept what was changed.*1.png"):
        lazy.results.save("out")
    assert np.asarray(jupyseg.read_image("out/b/1.png")).max() == 1
    lazy.results.save("npy", format="npy")
    for name, result in zip(["a/1", "a/2_png", "a/2_tif", "b/1"], lazy.results, strict=True):
        np.testing.assert_array_equal(np.load(f"npy/{name}.npy"), result.labels)


def test_arrays_and_odd_names_are_saved_inside_the_folder(model, tmp_path):
    sources = [picture(1), np.stack([picture(1)] * 5), replace(as_image(picture(2)), name="../up.png")]
    Lazy(model, sources).results.save(tmp_path / "out")
    assert visible(tmp_path) == ["out/image 1.png", "out/image 2.tif", "out/up.png"]


@pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")
def test_one_coco_file(lazy):
    lazy.results.save("all.json", classes=2)
    coco = COCO("all.json")
    assert [entry["file_name"] for entry in coco.imgs.values()] == NAMES and list(coco.anns) == [1, 2, 3, 4, 5, 6]
    for number, result in enumerate(lazy.results, 1):
        masks = [pycocotools.mask.decode(entry["segmentation"]) for entry in coco.imgToAnns[number]]
        np.testing.assert_array_equal(sum(masks), result.labels == 2)
        assert [entry["object"] for entry in coco.imgToAnns[number]] == result.objects(2)["object"].tolist()


def test_accuracy_of_the_images_that_have_a_truth(lazy):
    lazy.results[2:].save("truth", format="png")
    table = lazy.results.accuracy("truth/b/*.png")
    assert table[["image", "dice"]].values.tolist() == [["b/1.png", 1], ["b/1.png", 1]]


def test_a_notebook_shows_a_sheet_whose_cost_does_not_grow(model):
    lazy = Lazy(model, [picture(3)] * 1000)
    page, tags = lazy.results._repr_html_(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    parser.feed(page)
    assert (lazy.solved, lazy.most, tags.count("img"), tags.count("b")) == (24, 1, 24, 24)
    assert "24 of 1,000 images" in page and len(page) < 500_000 and len(repr(lazy.results)) < 50


def test_the_sheet_puts_failures_and_doubt_first(model):
    results = Lazy(model, [picture(3), picture(3, 70), picture(2), "gone.png"]).results
    ranked = sorted(results.names[:3], key=lambda name: -results[name].transient().doubt)
    assert re.findall("<b>(.*?)</b>", results._repr_html_()) == ["gone.png", *ranked]
    assert [card.name for card in results.sheet(3).cards] == ["gone.png", *ranked[:2]]

"""Exports replace nothing of the user's, and one bad file stops no other."""

from pathlib import Path

import numpy as np
import PIL.Image
import pytest


@pytest.fixture
def day(annotate, picture, seeds):
    """A folder in which b.png is marked."""
    picture(0, "day/b.png"), picture(1, "day/c.png")
    annotate("day").seeds = [seeds(3, 20), None]


def names(paths):
    return [path.name for path in paths]


def test_a_name_stays_with_its_image_whatever_joins_the_folder(annotate, picture, day):
    assert names(annotate("day").export("out")) == ["b-labels.png", "c-labels.png"]
    picture(2, "day/b.bmp"), picture(3, "day/d.bmp"), picture(4, "day/d.png")
    expected = ["b_bmp-labels.png", "b-labels.png", "c-labels.png", "d_bmp-labels.png", "d_png-labels.png"]
    assert names(annotate("day").export("out")) == expected
    Path("day/d.bmp").unlink()
    assert names(annotate("day").export("out")) == expected[:3] + expected[4:]
    Path("day").rename("monday")
    assert names(annotate("monday").export("out")) == expected[:3] + expected[4:]


def test_other_folders_and_arrays_do_not_replace_each_others_labels(annotate, picture, seeds):
    picture(0, "day1/001.png"), picture(1, "day2/001.png"), picture(2, "day3/001.png")
    sources = ["day1/001.png", "day2/001.png", "day3/001.png", picture(3), picture(4), picture(5)]
    written = [annotate(source, seeds(3)).export("out")[0] for source in sources]
    assert len(set(written)) == 6
    assert annotate(sources[::-1], [seeds(3)] * 6).export("out") == written[::-1]


@pytest.mark.parametrize("format", ["png", "zarr"])
def test_exports_beside_the_images_are_never_images(annotate, day, format):
    first = annotate("day").export("day", format)
    w = annotate("day")
    assert len(w.done) == 2 and w.export("day", format) == first


def test_labels_that_no_log_lists_are_named_and_not_opened(annotate, picture, day):
    picture(5, "day/b-labels.png")
    Path("day/scan.xyz").touch()
    w = annotate("day")
    assert len(w.done) == 2 and w.notices[-1] == "Not opened as images: scan.xyz, b-labels.png."
    with pytest.warns(UserWarning, match=r"scan\.xyz"):
        assert len(w.export("out")) == 2


def test_a_corrected_or_foreign_file_is_kept_and_named(annotate, picture, seeds, day):
    w = annotate("day")
    picture(7, "out/c-labels.png")
    with pytest.warns(UserWarning, match=r"c-labels\.png is there already"):
        (own,) = w.export("out")
    picture(8, own)
    with pytest.warns(UserWarning, match=r"b-labels\.png was changed"):
        assert w.export("out") == []
    assert (np.asarray(PIL.Image.open(own)) == picture(8)).all()
    assert len(w.export("out", overwrite=True)) == 2
    Path("out/.jupyseg-export.jsonl").unlink()
    assert len(w.export("out")) == 2  # files that hold these very labels are taken as ours
    w.seeds = [(3 - seeds(3, 20)) % 3, None]
    assert np.asarray(PIL.Image.open(w.export("out")[0]))[0, 0] == 2


def test_a_single_image_raises_rather_than_warns(annotate, picture, seeds):
    picture(0, "a.png"), picture(1, "a-labels.png")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        (w := annotate("a.png", seeds(3))).export(".")
    picture(2, "new.png")
    Path("new.png").replace("a.png")
    with pytest.raises(ValueError, match="has changed since it was opened"):
        w.export("out")
    Path("a.png").unlink()
    assert names(w.export("out")) == ["a-labels.png"]  # its pixels are held


BAD = {
    "truncated": lambda path, pixels: path.write_bytes(Path("day/c.png").read_bytes()[:90]),
    "16-bit": lambda path, pixels: PIL.Image.fromarray(pixels.astype(np.uint16) * 257).save(path),
    "bilevel": lambda path, pixels: PIL.Image.fromarray(pixels > 128).save(path),
    "colour": lambda path, pixels: PIL.Image.fromarray(np.dstack([pixels, pixels // 2, pixels])).save(path),
}


@pytest.mark.filterwarnings("ignore:1 image could not be")
@pytest.mark.parametrize("kind", BAD)
def test_one_odd_file_costs_the_others_nothing(annotate, picture, seeds, day, kind, recwarn):
    expected = annotate("day").labels
    BAD[kind](Path("day/a.png"), picture(2))
    w = annotate("day")
    written, labels = names(w.export("out")), w.labels
    assert written[-2:] == ["b-labels.png", "c-labels.png"] and np.array_equal(labels[1:], expected)
    assert len(written) == 3 or (labels[0] is None and "a.png: " in str(recwarn.pop(UserWarning).message))
    if kind != "truncated":  # marked, it gets labels of its own
        w.seeds = [seeds(4, 21), *w.seeds[1:]]
        assert len(w.export("out")) == 3
        assert all((own[:, :18] == 1).all() and (own[:, 22:] == 2).all() for own in w.labels)


def test_a_marked_file_that_goes_missing_is_named_and_keeps_its_marks(annotate, seeds, rows, day):
    w = annotate("day")
    w.seeds = [seeds(3, 20), seeds(4)]
    Path("day/b.png").rename("b.png")
    with pytest.warns(UserWarning, match=r"b\.png: There is no file"):
        assert names(w.export("out")) == ["c-labels.png"]
    Path("b.png").rename("day/z.png")
    assert rows(annotate("day")) == [[4], [3, 20]]


def test_skipped_images_are_left_out_of_training_and_export(annotate, seeds, day):
    Path("day/a.png").write_text("not a picture")
    w = annotate("day")
    w.seeds = [None, seeds(3, 20), 3 * (seeds(5) > 0)]
    w.skipped = [True, False, True]
    annotate.restart()
    w = annotate("day")
    assert w.skipped == [True, False, True] and names(w.export("out")) == ["b-labels.png"]
    assert w.labels[2] is None and w.result[2].labels.max() == 2
    w.undo()
    assert not any(w.skipped)


def test_done_images_export_without_any_strokes(annotate, act, day):
    w = annotate("day")
    act(w, "done", image=1, done=True)
    labels, w.seeds = w.labels[1], [None, None]
    with pytest.warns(UserWarning, match=r"b\.png: Nothing is marked"):
        (path,) = w.export("out")
    assert (np.asarray(PIL.Image.open(path)) == labels).all() and w.result[1].areas()["pixels"].sum() == 1200


def test_a_scans_labels_are_a_scan_and_are_not_taken_for_an_image(annotate, picture, seeds):
    nibabel = pytest.importorskip("nibabel")
    Path("in").mkdir()
    for n, name in enumerate(["a.nii.gz", "b.nii"]):
        nibabel.Nifti1Image(np.stack([picture(n)] * 5).T, np.diag([2.0, 2, 3, 1])).to_filename(f"in/{name}")
    w = annotate("in")
    w.seeds = [np.broadcast_to(seeds(5), w.seeds[0].shape), None]
    written = w.export("in")
    assert [path.name for path in written] == ["a-labels.nii.gz", "b-labels.nii.gz"]
    assert (nibabel.load(written[0]).affine == nibabel.load("in/a.nii.gz").affine).all()
    Path("in/.jupyseg-export.jsonl").unlink()
    assert len(annotate("in").seeds) == 2


def test_a_pattern_opens_its_images_and_files_of_seeds_are_not_among_them(annotate, picture, seeds, rows):
    picture(0, "plate/a.png"), picture(1, "plate/b.png")
    PIL.Image.fromarray(seeds(3)).save("plate/b.seeds.png")
    assert annotate("plate/?.png").session.gallery.titles == ["a.png", "b.png"]
    w = annotate("plate", "plate/*.seeds.png")
    assert rows(w) == [[], [3]] and w.notices == []


def test_the_name_of_a_table_says_what_to_export(annotate, day):
    (path,) = annotate("day").export("all.csv")
    assert path.read_text("utf-8-sig").startswith("image,object,")

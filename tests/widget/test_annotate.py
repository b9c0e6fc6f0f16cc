"""The widget's Python side, with no browser."""

import gc
import os
import shutil
import subprocess
import sys
import weakref
from functools import wraps
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import jupyseg
from jupyseg.core.marks import NoMarksError
from jupyseg.session import engine

IMAGE = np.repeat(np.array([[40, 200]], np.uint8), 40, axis=1) + np.arange(60, dtype=np.uint8)[:, None] % 7
SEEDS = np.zeros((60, 80), np.uint8)
SEEDS[10:50, 10], SEEDS[10:50, 70] = 1, 2


@pytest.fixture
def annotate(annotate):
    return wraps(annotate)(lambda image=IMAGE, *arguments, **keywords: annotate(image, *arguments, **keywords))


def test_labels_follow_seeds_and_equal_those_of_segment(annotate):
    w = annotate(classes=["dark", "light", "unused"], smoothness=2)
    with pytest.raises(NoMarksError, match="Nothing is marked"):
        _ = w.labels
    w.seeds = SEEDS.astype(float)
    expected = jupyseg.segment(IMAGE, w.seeds, **w.settings)
    assert (w.labels == expected.labels).all() and (w.probabilities == expected.probabilities).all()
    assert (w.labels[:, :38] == 1).all() and w.probabilities.shape == (3, 60, 80)
    for array in (w.seeds, w.labels, w.probabilities):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


def test_bad_input_names_its_cause_and_loses_nothing(annotate):
    w = annotate(seeds=SEEDS, classes=["dark", "light"])
    for seeds, message in [(SEEDS.T, "transposed"), (SEEDS * 3, r"hold \[3, 6\]"), (SEEDS / 2, "whole numbers")]:
        with pytest.raises(ValueError, match=message):
            w.seeds = seeds
    PIL.Image.fromarray((SEEDS > 0) * np.uint8(255)).save(".mask.png")
    with pytest.raises(ValueError, match="one class only"):
        annotate(seeds=".mask.png")
    with pytest.raises(TypeError, match="Did you mean smoothness"):
        annotate(smoothnes=1)
    with pytest.raises(ValueError, match="call annotate again"):
        w.configure(classes=["a"])
    with pytest.raises(ValueError, match="no images"):
        annotate(".")
    assert (w.seeds == SEEDS).all()


def test_changing_the_array_afterwards_changes_nothing(annotate):
    image = IMAGE.copy()
    w, listed = annotate(image, SEEDS), annotate([image], [SEEDS], project=False)
    image[:] = 0
    assert (w.labels == jupyseg.segment(IMAGE, SEEDS).labels).all()
    assert (np.asarray(listed.result[0].image) == IMAGE).all()


def test_the_same_call_restores_and_others_do_not(annotate):
    annotate(classes=["dark", "light"])
    assert not Path(".jupyseg").exists()
    annotate(classes=["dark", "light"]).seeds = SEEDS
    annotate.restart()
    assert (annotate(IMAGE.copy(), classes=["dark", "light"]).seeds == SEEDS).all()
    assert (annotate(classes=["new", "dark", "light"]).seeds == SEEDS + (SEEDS > 0)).all()
    assert not annotate(IMAGE + 1).seeds.any() and not annotate(project=False).seeds.any()
    assert (annotate(seeds=SEEDS == 1).seeds == (SEEDS == 1)).all()
    assert len(list(Path(".jupyseg").iterdir())) == 1


def test_replaced_marks_come_back_after_a_restart(annotate):
    annotate(project="named.project").seeds = SEEDS
    annotate(project="named.project").seeds = SEEDS[::-1, ::-1]
    annotate.restart()
    annotate(seeds=SEEDS == 2, project="named.project")
    annotate.restart()
    w = annotate(seeds=SEEDS == 2, project="named.project")
    for expected in (SEEDS == 2, SEEDS[::-1, ::-1], SEEDS):
        assert (w.seeds == expected).all()
        w.undo()


def test_a_named_project_keeps_other_images_marks_out_of_sight_and_out_of_undo(annotate):
    first = annotate(project="named.project")
    first.seeds = SEEDS
    other = annotate(IMAGE + 1, project="named.project")
    other.undo()
    assert not other.seeds.any() and (first.seeds == SEEDS).all()


def test_a_run_with_no_browser_hears_of_damage_and_of_a_failed_save(annotate):
    Path("work.project").write_text("junk" * 100)
    with pytest.warns(UserWarning, match="damaged"):
        annotate(project="work.project")
    Path("file").touch()
    with pytest.warns(UserWarning, match="Could not save"):
        annotate(project="file/work.project").seeds = SEEDS


def test_settings_are_saved_and_explicit_keywords_beat_them(annotate):
    annotate().configure(smoothness=3, reach="near", features=["gray"])
    annotate.restart()
    settings = annotate(smoothness=0.5).settings
    assert [settings[name] for name in ("smoothness", "reach", "features")] == [0.5, "near", ["gray"]]


def test_the_panel_changes_settings_and_follows_them(annotate):
    w = annotate(seeds=SEEDS)
    menus, _, features = (getattr(row, "children", None) for row in w.panel.children[0].children)
    menus[0].value = "santner"
    features[0].value = True
    assert (w.settings["method"], w.settings["features"]) == ("santner", [features[0].description])
    w.configure(method="auto", features=lambda image: image)
    assert (menus[0].value, features[0].value) == ("auto", False)


def test_observers_hear_of_each_change_once(annotate):
    w, heard = annotate(), []
    w.observe(lambda change: heard.append((change["name"], change["new"].max())), ["seeds", "labels"])
    w.on_result(lambda result: heard.append(("result", result.labels.max())))
    w.seeds = SEEDS
    w.seeds = SEEDS
    assert heard == [("seeds", 2), ("result", 2), ("labels", 2)]
    w.configure(smoothness=2)
    w.undo()
    assert [name for name, _ in heard[3:]] == ["result", "labels", "seeds"]


def test_a_snapshot_shows_strokes_and_labels(annotate):
    picture = np.asarray(annotate(seeds=SEEDS).snapshot())
    assert picture[30, 10].tolist() == pytest.approx([0.45 * 0xE6, 0.45 * 0x9F, 0], abs=2)  # a mark's rim
    assert picture[5, 5, 0] > picture[5, 5, 2] and picture[5, 75, 0] < picture[5, 75, 2]


def test_files_are_opened_lazily_keep_their_marks_as_the_list_grows_and_export_apart(annotate):
    Path("in").mkdir()
    for name in ("in/a.png", "in/a.tif", "in/b.png"):
        PIL.Image.fromarray(IMAGE).save(name)
    annotate(["in/a.png", "in/b.png"]).seeds = [None, SEEDS]
    Path("in/c.png").write_text("opening this would fail")
    assert annotate("in").done == [False] * 4
    Path("in/c.png").unlink()
    w = annotate("in")
    assert [seeds.any() for seeds in w.seeds] == [False, False, True]
    written = w.export("out")
    assert [path.name for path in written] == ["a_png-labels.png", "a_tif-labels.png", "b-labels.png"]
    assert all((np.asarray(PIL.Image.open(p)) == labels).all() for p, labels in zip(written, w.labels, strict=True))

    PIL.Image.fromarray(IMAGE[:30]).save("in/b.png")
    assert not annotate("in").seeds[2].any()  # marks do not land on a file of another size
    shutil.copy("in/a.png", "in/a-labels.png")
    with pytest.warns(UserWarning, match="one of the images"):
        annotate(["in/a.png", "in/a-labels.png"], [SEEDS, None]).export("in")


def test_one_correction_does_not_flood_an_image_whose_other_class_is_marked_elsewhere(annotate):
    correction = np.zeros_like(SEEDS)
    correction[30, 60:65] = 2
    w = annotate([IMAGE, IMAGE[::-1]], [SEEDS, correction])
    assert (w.labels[1][:, :38] == 1).all() and (w.labels[1][:, 42:] == 2).all()


def test_rerunning_a_cell_keeps_one_copy_of_the_image_and_few_engines(annotate):
    widgets = [annotate(IMAGE.copy(), SEEDS) for _ in range(6)]
    labels = [w.labels for w in widgets]
    assert len({id(w.result.image.data) for w in widgets}) == 1
    assert sum(w.session.engine.segmenters.current is not None for w in widgets) == 2
    assert (widgets[0].labels == labels[0]).all()


def test_a_closed_widget_is_freed(annotate):
    w = jupyseg.annotate(IMAGE, SEEDS)
    w._repr_mimebundle_()
    session = weakref.ref(w.session)
    w.close()
    del w
    engine.worker.submit(gc.collect).result()
    assert session() is None


def test_the_widget_is_made_before_numba_is_imported(tmp_path):
    script = """if True:
        import sys, numpy, jupyseg.session.engine
        jupyseg.session.engine.Engine.start = lambda *arguments: None
        jupyseg.annotate(numpy.zeros((9, 9)))._repr_mimebundle_()
        print(sorted({"numba", "scipy", "sklearn", "pandas"} & sys.modules.keys()))
    """
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "[]"


def test_a_project_of_format_1_opens_whole_under_the_name_that_it_was_saved_by(annotate):
    shutil.copytree(Path(__file__).with_name("format-1"), ".jupyseg")
    w = annotate(classes=["dark", "light"])
    assert [tuple(entry) for entry in w.classes] == [(1, "dark", "#e69f00"), (2, "light", "#56b4e9")]
    assert (w.seeds == SEEDS).all() and w.settings["smoothness"] == 2
    w.undo()
    assert (w.seeds == (SEEDS == 1)).all()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_old_and_new_widgets_work_in_a_child_forked_while_the_engine_starts(tmp_path):
    script = """if True:
        import multiprocessing, numpy as np, jupyseg
        image, seeds = np.arange(900.0).reshape(30, 30), np.zeros((30, 30), np.uint8)
        seeds[0], seeds[-1] = 1, 2
        w = jupyseg.annotate(image, seeds)
        def labels(_):
            return int(w.labels[-2, 0]), int(jupyseg.annotate(-image, seeds).labels[1, 0])
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(*pool.map_async(labels, [0]).get(600))
    """
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "(2, 1)"

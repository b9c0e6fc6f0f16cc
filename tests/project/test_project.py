"""Saving, undo and merging. Two `Project`s on one path stand for two kernels."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from jupyseg.core.classes import as_classes
from jupyseg.project import project as module
from jupyseg.project import shapes
from jupyseg.project.classes import with_class
from jupyseg.project.numbering import NumberedProject
from jupyseg.project.project import STROKE, Project
from jupyseg.project.raster import Raster
from jupyseg.project.state import SEEDS, Layer

SHAPE = (300, 300)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "work.project"


class Kernel(NumberedProject):
    def __getattr__(self, name):
        return getattr(self.project, name)


def opened(path, names=("sky", "tree")):
    project = Kernel(Project(path))
    if names:
        project.declare(as_classes(names))
    return project


def seeds(project):
    return project.state.raster(SEEDS, "image", SHAPE)


def dab(project, row, col, value, save=True):
    painted = seeds(project).painted(shapes.brush([[row, col]], 0, 0, (1, *SHAPE)), value)
    project.change(project.state.with_raster(SEEDS, "image", painted), STROKE)
    if save:
        project.save()


def marks(project):
    """{(row, col): the name of its class}"""
    array, names = seeds(project).array(), {entry.value: entry.name for entry in project.state.classes}
    return {(row, col): names[array[row, col]] for row, col in np.argwhere(array).tolist()}


def test_random_edits_undo_and_redo_like_a_list_of_arrays_across_restarts(path):
    rng, project = np.random.default_rng(0), opened(path)
    past, future = [np.zeros(SHAPE, np.uint8)], []
    for move in rng.choice(["dab", "undo", "redo", "restart"], 120, p=[0.5, 0.25, 0.15, 0.1]):
        if move == "dab":
            (row, col), value = rng.integers(254, 258, 2).tolist(), int(rng.integers(3))
            dab(project, row, col, value)
            if past[-1][row, col] != value:
                past, future = [*past, past[-1].copy()], []
                past[-1][row, col] = value
        elif move == "undo":
            project.undo({"image"})
            future += [past.pop()] if len(past) > 1 else []
        elif move == "redo":
            project.redo({"image"})
            past += [future.pop()] if future else []
        else:
            project.save()
            project, future = opened(path), []
        assert (seeds(project).array() == past[-1]).all()


def test_no_number_of_strokes_pushes_out_the_step_that_replaced_marks(path, monkeypatch):
    monkeypatch.setattr(module, "KEPT_STROKES", 3)
    project = opened(path)
    dab(project, 1, 1, 1)
    project.change(project.state.with_raster(SEEDS, "image", Raster(SHAPE)), "starting over")
    for col in range(5):
        dab(project, 2, col, 2)
    project = opened(path)
    while project.undo({"image"}):
        pass
    assert marks(project) == {(1, 1): "sky", (2, 0): "tree", (2, 1): "tree"}


def test_two_kernels_keep_each_others_strokes_even_in_one_tile(path):
    one, two = opened(path), opened(path)
    dab(one, 1, 1, 1)
    dab(two, 2, 2, 2)
    dab(one, 3, 3, 1)
    two.undo({"image"})
    two.save()
    assert marks(opened(path)) == {(1, 1): "sky", (3, 3): "sky"}


def test_two_kernels_that_add_a_class_at_one_value_keep_both(path):
    one, two = opened(path), opened(path)
    for project, name, at in [(one, "road", 1), (two, "lake", 2)]:
        project.change(with_class(project.state, 3, name), "adding a class")
        dab(project, at, at, 3, save=False)
    one.save()
    two.save()
    assert marks(opened(path)) == {(1, 1): "road", (2, 2): "lake"}
    two.undo({"image"})
    assert marks(two) == {(1, 1): "road"}


def test_marks_follow_their_class_when_another_kernel_renumbers_or_deletes_it(path):
    one = opened(path)
    dab(one, 1, 1, 2)
    opened(path, ["tree", "road", "sky"]).save()
    dab(one, 2, 2, 1)
    assert marks(opened(path, None)) == {(1, 1): "tree", (2, 2): "sky"}
    two = opened(path, None)
    two.change(two.state.with_classes(c for c in two.state.classes if c.name != "road"), "deleting a class")
    two.save()
    dab(one, 3, 3, 3)
    assert marks(opened(path, None))[3, 3] == "road"


def test_classes_match_by_name_in_the_work_and_in_its_history(path):
    project = opened(path, ["sky", "tree", "unused", "cloud"])
    for at in (1, 2, 4):
        dab(project, at, at, at)
    before = marks(project)
    project.change(project.state.with_raster(SEEDS, "image", seeds(project).without(1)), "clearing")
    project.save()
    project = opened(path, ["road", "tree", "lake", "sky"])
    assert [entry.name for entry in project.state.classes] == ["road", "tree", "lake", "sky", "cloud"]
    assert len({entry.color for entry in project.state.classes}) == 5
    project.undo({"image"})
    assert marks(project) == before


def test_a_rename_in_the_widget_survives_the_same_call_and_a_longer_one(path):
    project = opened(path)
    project.change(project.state.with_classes(as_classes(["heaven", "tree"])), "editing a class")
    dab(project, 1, 1, 1)
    assert marks(opened(path)) == {(1, 1): "heaven"}
    assert [entry.name for entry in opened(path, ["road", "sky", "tree"]).state.classes] == ["road", "heaven", "tree"]


def test_classes_that_had_no_names_take_those_of_a_later_call(path):
    dab(opened(path, ["class 1", "class 2"]), 1, 1, 2)
    assert marks(opened(path)) == {(1, 1): "tree"}


def test_a_deleted_class_comes_back_as_itself_after_a_call_took_its_value(path):
    project = opened(path)
    project.change(with_class(project.state, 3, "road"), "adding a class")
    dab(project, 1, 1, 3)
    cleared = project.state.with_raster(SEEDS, "image", Raster(SHAPE))
    project.change(cleared.with_classes(cleared.classes[:2]), "deleting a class")
    project.save()
    project = opened(path, ["sky", "tree", "lake"])
    project.undo({"image"})
    assert marks(project) == {(1, 1): "road"}


def flip_a_tile(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE entries SET data = substr(data, 1, 40) WHERE section LIKE 'seeds/%'")


@pytest.mark.parametrize(
    "damage", [lambda p: p.write_bytes(p.read_bytes()[:9000]), lambda p: p.write_bytes(b"junk" * 500), flip_a_tile]
)
def test_a_damaged_file_is_kept_and_reported(path, damage):
    dab(opened(path), 1, 1, 1)
    damage(path)
    content, project = path.read_bytes(), opened(path)
    (kept,) = path.parent.glob("*.damaged-*")
    assert kept.read_bytes() == content and kept.name in project.damage
    dab(project, 2, 2, 2)
    assert marks(opened(path)) == {(2, 2): "tree"}


@pytest.mark.parametrize("damage", [lambda p: p.unlink(), lambda p: p.write_bytes(b"junk" * 500)])
def test_a_file_lost_in_mid_session_is_written_again_in_full(path, damage):
    project = opened(path)
    dab(project, 1, 1, 1)
    damage(path)
    dab(project, 299, 299, 2)
    assert marks(opened(path)) == {(1, 1): "sky", (299, 299): "tree"}


def test_a_newer_format_and_a_file_of_another_kind_are_refused_untouched(path):
    dab(opened(path), 1, 1, 1)
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 7")
    (photo := path.with_name("photo.png")).write_bytes(b"\x89PNG" * 100)
    for file, message in [(path, r"work\.project has project format 7"), (photo, "not a jupyseg project")]:
        content = file.read_bytes()
        with pytest.raises(ValueError, match=message):
            Project(file)
        assert file.read_bytes() == content


def test_processes_that_save_at_once_and_are_killed_lose_no_saved_stroke(path):
    script = """if True:
        import sys, pathlib
        from jupyseg.core.classes import as_classes
        from jupyseg.project.project import Project
        from jupyseg.project.shapes import brush
        from jupyseg.project.state import SEEDS
        project, row = Project(pathlib.Path(sys.argv[1])), int(sys.argv[2])
        project.change(project.state.with_classes(as_classes(["sky", "tree"])), None)
        for col in range(300):
            seeds = project.state.raster(SEEDS, "image", (300, 300))
            seeds = seeds.painted(brush([[row, col]], 0, 0, (1, 300, 300)), 1)
            project.change(project.state.with_raster(SEEDS, "image", seeds), "stroke")
            project.save()
            if not project.failure:
                print(col, flush=True)
    """
    writers = [subprocess.Popen([sys.executable, "-c", script, path, row], stdout=subprocess.PIPE) for row in "01"]
    saved = []
    for writer in writers:
        with writer:
            saved.append([int(writer.stdout.readline()) for _ in range(20)][-1])
            writer.kill()
    project = opened(path)
    assert project.damage is None
    assert {(row, col) for row in (0, 1) for col in range(saved[row] + 1)} <= marks(project).keys()


def test_a_corrected_name_keeps_its_value_and_its_marks(path):
    dab(opened(path, ["skye", "tree"]), 1, 1, 1)
    project = opened(path)
    assert [entry.name for entry in project.state.classes] == ["sky", "tree"] and marks(project) == {(1, 1): "sky"}


@pytest.mark.parametrize("saved_first", [True, False])
def test_a_kernel_keeps_its_values_when_another_has_the_classes_in_another_order(path, saved_first):
    one = opened(path)
    dab(one, 1, 1, 1, save=saved_first)
    two = opened(path, ["tree", "sky"])
    dab(two, 2, 2, 1)
    one.save()
    two.pull()
    for project, values in [
        (one, [1, 2]),
        (two, [2, 1]),
        (opened(path), [1, 2]),
        (opened(path, ["tree", "sky"]), [2, 1]),
    ]:
        assert seeds(project).array()[[1, 2], [1, 2]].tolist() == values
        assert marks(project) == {(1, 1): "sky", (2, 2): "tree"}


@pytest.mark.parametrize(("dtype", "value"), [("int32", 2**31 - 1), ("uint16", 300), ("uint8", 1), ("bool", True)])
def test_any_layer_is_saved_merged_and_undone_in_its_own_type_and_holds_no_classes(path, dtype, value):
    layer = Layer("pins", dtype)

    def put(project, col):
        painted = project.state.raster(layer, "image", SHAPE).painted(
            shapes.brush([[1, col]], 0, 0, (1, *SHAPE)), value
        )
        project.change(project.state.with_raster(layer, "image", painted), STROKE)
        project.save()

    one, two = opened(path), opened(path)
    put(one, 1)
    put(two, 2)
    project = opened(path, ["tree", "sky"])
    array = project.state.layers("image", SHAPE)[layer].array()
    assert array.dtype == dtype and array[1, :4].tolist() == [0, value, value, 0] and len(project.state.classes) == 2
    project.undo({"image"})
    assert project.state.raster(layer, "image", SHAPE).array()[1, :4].tolist() == [0, value, 0, 0]
    with pytest.raises(TypeError, match="holds"):
        project.state.with_raster(Layer("pins", "int32"), "image", Raster.of(np.ones(SHAPE, np.uint8)))


@pytest.mark.parametrize(
    "statement",
    ["UPDATE changes SET new = substr(new, 1, 9)", "UPDATE changes SET section = 'a/b'", "DROP TABLE steps"],
)
def test_a_damaged_history_costs_no_marks(path, statement):
    dab(opened(path), 1, 1, 1)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)
    project = opened(path)
    assert marks(project) == {(1, 1): "sky"} and "without the undo history" in project.damage
    assert not project.undo_steps and len(list(path.parent.glob("*.damaged-*"))) == 1
    assert marks(again := opened(path)) == {(1, 1): "sky"} and again.damage is None

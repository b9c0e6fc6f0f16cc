"""Projects that release 0.1.0 wrote. In `format-1-more/`, the `picture`s and `seeds` are those that these tests use."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import tifffile


@pytest.fixture(autouse=True)
def released(annotate, picture):
    shutil.copytree(Path(__file__).with_name("format-1-more"), ".jupyseg")
    Path(".jupyseg/named.project").rename("named.project")
    for name, n in [("a", 0), ("b", 1), ("c", 2), ("twin", 0)]:
        picture(n, f"day/{name}.png")


def version(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize("project", [True, "named.project"])
def test_a_folder_opens_whole_with_a_copy_kept_and_then_follows_its_pictures(annotate, rows, project):
    (path,) = Path(".jupyseg").glob("day-*") if project is True else [Path(project)]
    before = path.read_bytes()
    assert annotate("day", project=project).project == path.resolve()
    assert Path(f"{path}.format-1").read_bytes() == before and version(path) == 2
    annotate.restart()
    Path("day/b.png").rename("day/z.png")
    Path("day").rename("monday")
    w = annotate("monday", classes=["dark", "light"], project=project)
    assert rows(w) == [[0], [], [3], []] and w.done == [False, False, False, True] and w.settings["smoothness"] == 3
    assert w.notices == ["Your earlier marks were restored."]
    w.undo(), w.undo()
    assert rows(w) == [[0], [2], [3], []] and not any(w.done)


def test_files_that_are_absent_at_first_get_their_marks_later(annotate, rows):
    w = annotate(["day/a.png", "day/b.png"])
    assert rows(w) == [[0], []] and "marks of 1 image" in w.notices[-1]
    annotate.restart()
    assert rows(annotate("day")) == [[0], [], [], [3]]


def test_a_folder_with_the_same_names_does_not_take_the_default_project(annotate, picture, rows):
    picture(7, "other/a.png")
    assert rows(annotate("other")) == [[]]
    assert {version(path) for path in Path(".jupyseg").iterdir()} == {1}


def test_marks_that_two_folders_shared_by_name_are_offered_to_the_second(annotate, picture, rows):
    picture(7, "other/a.png")
    assert rows(annotate("other", project="named.project")) == [[0]]
    w = annotate("day", project="named.project")
    w.restore_marks()
    assert rows(w) == [[0], [], [], [3]]


def test_arrays_keep_what_was_painted_over_their_starting_seeds_in_a_longer_list(annotate, picture, seeds, rows):
    assert rows(annotate([picture(4), picture(6), picture(3)], [None, None, seeds(3)])) == [[4], [], [3, 9]]


def test_a_single_file_keeps_its_marks_and_its_loaded_model_in_new_values(annotate, picture, rows):
    picture(5, "single.png")
    w = annotate("single.png", classes=["light", "dark"])
    assert rows(w) == [[5]] and "loaded model" in w.notices[-1]
    assert (w.labels[:, :18] == 2).all() and (w.labels[:, 22:] == 1).all()


def test_a_file_whose_alpha_was_read_as_a_channel_keeps_its_marks(annotate, picture, rows):
    grey = picture(8)
    pixels = np.dstack([grey, grey // 2, grey // 3, 255 * (grey > 41)]).astype(np.uint16)
    tifffile.imwrite("scene.tif", pixels, photometric="rgb", extrasamples=["unassalpha"])
    assert rows(annotate("scene.tif")) == [[8]]

"""A class's value changes only when a call gives it another."""

import sys
from base64 import b64encode
from io import BytesIO

import pytest

import jupyseg


def names(w):
    return {entry.value: entry.name for entry in w.classes}


@pytest.fixture
def load_model(act, picture, seeds):
    def load_model(w, classes):
        jupyseg.segment(picture(9), seeds(1, 20), classes=classes).model.save(file := BytesIO())
        act(w, "upload", id="1", name="model", data=b64encode(file.getvalue()).decode(), last=True)

    return load_model


def test_correcting_a_name_keeps_the_value(annotate, picture, seeds):
    annotate(picture(0), classes=["drak", "light"]).seeds = seeds(3)
    w = annotate(picture(0), classes=["dark", "light"])
    assert names(w) == {1: "dark", 2: "light"} and (w.seeds == seeds(3)).all()
    assert "“drak” is now “dark”" in w.notices[0]


@pytest.mark.parametrize("before", [["drak", "light"], ["light", "dark"], ["light", "bright"]])
def test_the_values_of_starting_seeds_stay_whatever_their_names_were(annotate, picture, seeds, before):
    annotate(picture(0), seeds(3), classes=before).seeds = seeds(3, 4)
    annotate.restart()
    w = annotate(picture(0), seeds(3), classes=["dark", "light"])
    assert names(w) == {1: "dark", 2: "light"} and (w.seeds == seeds(3, 4)).all()


def test_other_classes_on_other_images_of_a_project_rename_nothing(annotate, picture, seeds):
    annotate(picture(0), classes=["dark", "light"], project="p.project").seeds = seeds(3)
    other = annotate(picture(1), classes=["sky", "tree"], project="p.project")
    other.seeds = seeds(4)
    w = annotate([picture(0), picture(1)], classes=["dark", "light", "sky", "tree"], project="p.project")
    assert [own.max() for own in w.seeds] == [2, 4] and (other.seeds == seeds(4)).all()


@pytest.mark.parametrize("another_kernel", [True, False])
def test_copy_change_and_assign_is_safe_from_a_call_with_the_classes_in_another_order(
    annotate, picture, seeds, another_kernel
):
    first = annotate(picture(0), classes=["dark", "light"])
    first.seeds = seeds(3)
    copy = first.seeds.copy()
    if another_kernel:
        sys.modules["jupyseg.project.project"]._open.clear()
    annotate(picture(0), classes=["light", "dark"])
    first.seeds = copy + seeds(4)
    assert names(first) == {1: "dark", 2: "light"} and (first.seeds == seeds(3, 4)).all()
    assert (annotate(picture(0), classes=["light", "dark"]).seeds == (3 - seeds(3, 4)) % 3).all()


def test_loading_a_model_moves_no_value_and_is_undone_whole(annotate, picture, seeds, load_model):
    w = annotate(picture(0), seeds(3), classes=["a", "b"])
    load_model(w, ["dark", "light"])
    assert names(w) == {1: "a", 2: "b", 3: "dark", 4: "light"} and (w.seeds == seeds(3)).all()
    w.seeds = seeds()
    assert w.labels[0, [0, -1]].tolist() == [3, 4]
    w.undo()
    w.undo()
    assert names(w) == {1: "a", 2: "b"} and (w.seeds == seeds(3)).all()


def test_a_loaded_model_outlasts_reordering_and_answers_in_the_new_values(annotate, picture, load_model):
    w = annotate(picture(0))
    load_model(w, ["dark", "light"])
    labels, probabilities = w.labels, w.probabilities
    annotate.restart()
    w = annotate(picture(0), classes=["light", "dark"])
    assert (w.labels == 3 - labels).all() and (w.probabilities == probabilities[::-1]).all()

"""Regions and the working scale, with no browser."""

from base64 import b64encode
from io import BytesIO

import numpy as np
import PIL.Image
import pytest

import jupyseg

MASK = np.zeros((30, 40), bool)
MASK[3:25, 4:35] = True


def test_a_mask_is_saved_undone_and_follows_its_picture(annotate, picture, seeds):
    w = annotate(picture(0), seeds(1, 10))
    assert w.mask is None and w.settings["mask"] is None
    w.mask = MASK * 255
    assert ((w.labels > 0) == MASK).all() and (w.seeds == seeds(1, 10)).all()
    assert (w.labels == jupyseg.segment(picture(0), w.seeds, **w.settings).labels).all()
    assert (w.labels == jupyseg.segment(picture(0), seeds(10) * MASK, mask=MASK).labels).all()
    assert np.asarray(w.snapshot())[28, 38].max() < picture(0)[28, 38] / 2
    with pytest.raises(ValueError, match="read-only"):
        w.mask[0] = True
    annotate.restart()

    picture(0, "in/a.png")
    w = annotate("in/a.png", seeds(1, 10))
    assert (w.mask == MASK).all()
    w.undo()
    assert w.mask is None and w.labels.all()


def test_a_stroke_leaves_the_mask_setting_the_same_object(annotate, picture, seeds):
    w = annotate(picture(0), seeds(10), mask=MASK)
    keywords = w.session.inputs().keywords
    w.seeds = seeds(10, 12)
    assert w.session.inputs().keywords is keywords


def test_the_calls_mask_is_a_start_that_edits_outlast(annotate, picture, seeds, act):
    annotate(picture(0), seeds(10), mask=MASK).configure(mask=MASK[::-1])
    annotate.restart()
    w = annotate(picture(0), seeds(10), mask=MASK)
    assert (w.mask == MASK[::-1]).all() and "restored" in w.notices[0]
    act(w, "start_over")
    assert (w.mask == MASK).all()
    w = annotate(picture(0), seeds(10), mask=MASK[:, ::-1])
    assert (w.mask == MASK[:, ::-1]).all()
    w.undo()
    assert (w.mask == MASK).all()


def test_a_bad_mask_is_refused_and_changes_nothing(annotate, picture, seeds):
    w = annotate(picture(0), seeds(10), mask=MASK)
    for mask, message in [(MASK.T, "shape"), (MASK & False, "no pixel inside"), ([MASK, MASK], "one mask for all")]:
        with pytest.raises(ValueError, match=message):
            w.mask = mask
    assert (w.mask == MASK).all()


def test_each_image_of_a_list_has_its_own_mask_which_moves_with_it(annotate, picture, seeds):
    w = annotate([picture(0), picture(1)], mask=MASK)
    assert w.mask[0] is w.mask[1]
    w.seeds, w.mask = [seeds(10), None], [None, MASK]
    assert w.labels[0].all() and ((w.labels[1] > 0) == MASK).all()
    assert ((np.asarray(PIL.Image.open(w.export("out")[1])) > 0) == MASK).all()
    annotate(picture(1)).mask = MASK[::-1]
    first, second = annotate([picture(1), picture(0)]).mask
    assert (first == MASK[::-1]).all() and second is None


def test_done_labels_are_cut_to_a_smaller_region_and_reopened_by_a_larger(annotate, picture, seeds, act):
    w = annotate([picture(0), picture(1)], [seeds(10), None])
    act(w, "done", image=1, done=True)
    labels = w.labels[1]
    w.mask = [None, MASK]
    assert w.done == [False, True] and (w.labels[1] == labels * MASK).all()
    w.mask = None
    assert w.done == [False, False] and w.labels[1].all()


def test_a_loaded_model_keeps_to_the_mask(annotate, picture, seeds, act):
    jupyseg.segment(picture(0), seeds(10)).model.save(file := BytesIO())
    w = annotate(picture(1))
    act(w, "upload", id="1", name="model", data=b64encode(file.getvalue()).decode(), last=True)
    w.mask = MASK
    assert ((w.labels > 0) == MASK).all()


def test_drawing_on_a_mask_that_differs_by_slice_changes_each_slice(annotate, picture, act):
    mask = np.stack([MASK, MASK[::-1], MASK])
    w = annotate(np.stack([picture(0)] * 3), color="gray", mask=mask)
    points = [[0, 0], [0, 9], [29, 9], [29, 0]]
    act(w, "region", image=0, slice=1, gesture="g", paint=None, points=points, outline="polygon", how="remove")
    assert (w.mask == mask & (np.arange(40) > 9)).all()
    w.mask = MASK
    assert w.mask.shape == MASK.shape


def test_the_scale_is_chosen_in_the_panel_and_saved(annotate, picture, seeds):
    def menu(w):
        return next(own for own in w.panel.children[0].children[0].children if own.description == "Scale")

    menu(annotate(picture(0), seeds(10))).label = "50%"
    annotate.restart()
    w = annotate(picture(0), seeds(10))
    assert (w.probabilities == jupyseg.segment(picture(0), seeds(10), scale=0.5).probabilities).all()
    w.configure(scale=0.3)
    assert menu(w).label == "30%"

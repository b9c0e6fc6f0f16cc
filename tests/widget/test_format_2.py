"""A stored project of format 2 opens whole. Its picture's digest must never change."""

import shutil
from pathlib import Path

import numpy as np

IMAGE = (np.arange(60 * 300).reshape(60, 300) % 251).astype(np.uint8)


def test_marks_mask_classes_settings_and_undo_come_back(annotate):
    shutil.copy(Path(__file__).with_name("format-2") / "stored.project", "stored.project")
    w = annotate(IMAGE, project="stored.project")
    assert [(entry.value, entry.name) for entry in w.classes] == [(1, "pore"), (7, "grain")]
    assert (w.seeds[5] == 1).all() and (w.seeds[50, 200:] == 7).all() and np.count_nonzero(w.seeds) == 400
    np.testing.assert_array_equal(w.mask, np.indices(IMAGE.shape)[1] < 280)
    assert (w.settings["smoothness"], w.settings["scale"]) == (2, 0.5)
    w.undo()
    assert w.mask is None

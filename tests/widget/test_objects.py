"""Objects, pins and what teaches the model, from Python."""

from base64 import b64encode

import numpy as np
import pytest
from skimage.draw import disk

import jupyseg
from jupyseg.core.window import Window
from jupyseg.session.objects import KeyedObjects

CLASSES = ["ground", "cell"]


def cells(shape=(90, 120), seed=0):
    """Discs on a grid 30 pixels apart, and seeds for them."""
    image, seeds = np.random.default_rng(seed).normal(40, 3, shape), np.zeros(shape, np.uint8)
    for row in range(15, shape[0], 30):
        for col in range(15, shape[1], 30):
            image[disk((row, col), 9, shape=shape)] += 160
    seeds[30, :120], seeds[15, 8:23] = 1, 2
    return image.astype(np.float32), seeds


def edit(act, w, how, *points, image=0, value=2, slice=0):
    act(w, "edit", image=image, slice=slice, how=how, points=list(points), value=value, gesture="g")


def test_pins_are_assigned_undone_saved_and_kept_while_nothing_is_counted(annotate):
    image, seeds = cells()
    w, heard = annotate(image, seeds, classes=CLASSES, objects="cell"), []
    w.observe(lambda change: heard.append(change["new"].max()), "instances")
    pins = np.zeros(image.shape, int)
    pins[45, [15, 45]], pins[w.instances == 12] = 70000, -1
    w.pins = pins
    assert heard == [10] and (w.instances == jupyseg.segment(image, seeds, pins=pins, **w.settings).instances).all()
    with pytest.raises(ValueError, match="shape"):
        w.pins = pins[1:]
    annotate.restart()
    w = annotate(image, seeds, classes=CLASSES)
    assert (w.pins == pins).all() and w.labels[75, 105] == 2
    with pytest.raises(ValueError, match="No class is counted"):
        _ = w.instances
    w.configure(objects=["cell"])
    w.undo()
    assert w.instances.max() == 12 and not w.pins.any()


def test_counting_follows_a_class_through_renaming_reordering_and_deletion(annotate, act):
    image, seeds = cells()
    w = annotate(image, classes=CLASSES, objects=["cell"])
    w.seeds = seeds
    act(w, "edit_class", value=2, name="nucleus")
    act(w, "delete_class", value=2)
    act(w, "add_class")
    assert w.settings["objects"] is None
    w.undo(), w.undo()
    assert w.instances.max() == 12
    annotate.restart()
    assert annotate(image, classes=CLASSES[::-1]).settings["objects"] == [1]


def test_a_done_image_keeps_its_objects_until_one_is_edited(annotate, act):
    (image, seeds), other = cells(), cells(seed=1)[0]
    w = annotate([image, other], [seeds, None], classes=CLASSES, objects=[2])
    edit(act, w, "cut", (32, 45), (58, 45), image=1)
    act(w, "done", image=1, done=True)
    kept = w.instances[1]
    w.configure(min_size=1e6)
    assert w.instances[0].max() == 0 and (w.instances[1] == kept).all() and len(w.result[1].objects([2])) == 13
    w.configure(min_size=None)
    edit(act, w, "delete", (75, 75), image=1)
    assert w.done == [False, False] and w.instances[1].max() == 12


def test_an_added_object_takes_the_chosen_class_and_the_marks_under_it(annotate, act):
    image, seeds = cells()
    seeds[75, 8:23] = 3
    w = annotate(image, seeds, classes=[*CLASSES, "other"], objects=[2, 3])
    edit(act, w, "add", (26, 55), (26, 65), (34, 65), (34, 55), value=3)
    number = w.instances[30, 60]
    assert (w.instances[26:35, 55:66] == number).all() and w.result.instance_classes[number - 1] == 3
    act(w, "edit", image=0, slice=0, how="delete", points=[(30, 60), (15, 15)], value=2, gesture="g", hidden=[3])
    assert w.instances[30, 60] and not w.instances[15, 15]


def test_a_loaded_models_objects_are_counted_and_can_be_edited(annotate, act, tmp_path):
    image, seeds = cells()
    jupyseg.segment(image, seeds, classes=CLASSES, objects=[2]).model.save("cells.jupyseg")
    w = annotate(cells(seed=1)[0], classes=CLASSES[::-1])
    act(w, "upload", id="1", name="cells", data=b64encode((tmp_path / "cells.jupyseg").read_bytes()), last=True)
    edit(act, w, "join", (45, 15), (45, 45), value=1)
    assert w.settings["objects"] == [1] and w.result.instance_classes.tolist() == [1] * 11


def test_on_a_tiled_image_an_object_has_one_key_in_every_window_and_can_be_cut(annotate, act):
    image, seeds = cells((1500, 1500))
    w = annotate(image, seeds, classes=CLASSES, objects=[2], project=False)
    assert w.result.tiled
    edit(act, w, "cut", (1020, 1035), (1050, 1035))
    keyed = KeyedObjects(w.result)
    parts = [keyed.read(Window((0, 1000, left), (1, 1100, left + 50)), 1) for left in (980, 1030)]
    numbers, keys = keyed.whole()
    assert numbers.max() == 2501 and (np.concatenate(parts, axis=2) == keys[numbers[:, 1000:1100, 980:1080]]).all()


def test_the_labels_of_a_done_image_teach_the_model(annotate, act):
    image, seeds = cells()
    images = [image, cells(seed=1)[0], cells(seed=2)[0]]
    w = annotate(images, [seeds, None, None], classes=CLASSES)
    before = w.model.fingerprint
    act(w, "done", image=1, done=True)
    taught = jupyseg.Segmenter(images, **w.settings).segment(w.seeds, done={1: w.labels[1]})
    assert before != w.model.fingerprint == taught[0].model.fingerprint
    w.skipped = [False, True, False]
    assert w.model.fingerprint == before


def test_a_trained_network_is_kept_with_the_project_and_counts_as_the_settings_say(annotate, act, monkeypatch):
    (image, seeds), other = cells(), cells(seed=1)[0]
    network = jupyseg.segment(other, seeds, classes=CLASSES, smoothness=3).model
    monkeypatch.setattr(jupyseg.Result, "train_network", lambda result: network)
    w = annotate([image, other], [seeds, None], classes=CLASSES)
    assert w.model.fingerprint != network.fingerprint == w.train_network().fingerprint
    annotate.restart()
    w = annotate([image, other], [seeds, None], classes=CLASSES)
    assert w.model.fingerprint == network.fingerprint
    w.configure(objects=[2])
    assert (w.instances[1] == w.model.predict(other).instances).all()
    edit(act, w, "delete", (75, 75), image=1)
    assert w.instances[1].max() == 11 and w.model.predictor.smoothness == network.predictor.smoothness
    w.configure(min_size=1e6)
    assert w.instances[1].max() == w.model.predict(other).instances.max() == 0


def test_a_stroke_from_a_kept_object_extends_it_beside_the_classifiers_objects_and_goes_with_its_class(annotate, act):
    image, seeds = cells()
    w = annotate(image, seeds, classes=CLASSES, objects=[2])
    where = {"image": 0, "slice": 0, "axis": 0}
    act(w, "select", **where, value=2, gesture="a", view=[0, 0, 90, 120], points=[[45, 45]])
    act(w, "brush", **where, gesture="b", paint=w.classes[1]._asdict(), points=[[45, 45], [60, 60]], radius=2)
    assert w.instances[60, 60] == w.instances[45, 45] and w.labels[75, 105] == 2
    act(w, "clear_class", value=2)
    assert not w.pins.any()

"""Exporting a folder as a data set, and starting from one."""

import json
from base64 import b64encode
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest

from jupyseg.session.actions import Actions
from jupyseg.session.downloads import download

CLASSES = ["background", "cat", "dog"]


@pytest.fixture
def outlined(annotate):
    """A folder of three images with three objects each, of which two touch."""
    Path("photos").mkdir()
    pins = [np.zeros((40, 60), np.int32) for _ in range(3)]
    for n, own in enumerate(pins):
        own[4 + n : 16, 5:20], own[4 + n : 16, 20:33], own[22:36, 30 + n : 50] = 1, 2, 3
        noise = np.random.default_rng(n).integers(0, 30, own.shape)
        PIL.Image.fromarray((own * 60 + noise).astype(np.uint8)).save(f"photos/{n}.png")
    seeds = [np.array([1, 2, 2, 3], np.uint8)[own] for own in pins]
    w = annotate("photos", seeds, pins=pins, classes=CLASSES, objects=CLASSES[1:], project=False)
    assert np.array_equal(w.instances, pins)
    return w


def upload(w, name, content, objects=True):
    actions = Actions(w.session, "view", SimpleNamespace(result=lambda key, compute, patience=0: compute()))
    with w.session.editing():
        actions.apply(1, {"type": "upload", "id": "1", "name": name, "data": b64encode(content)})
        actions.apply(2, {"type": "import", "image": 0, "value": 2, "objects": objects})


def names(w):
    by_value = {entry.value: entry.name for entry in w.classes}
    return [[by_value[value] for value in result.instance_classes] for result in w.result]


@pytest.mark.parametrize(("what", "within"), [("coco", ""), ("rois", ""), ("yolo", "labels/train")])
def test_a_call_starts_from_the_objects_of_an_export(annotate, outlined, what, within):
    (path,) = outlined.export("out", what)
    w = annotate("photos", path / within, objects=["cat", "dog"])
    assert np.array_equal(w.instances, outlined.instances) and names(w) == names(outlined)
    w.pins = None
    annotate.restart()
    assert not np.any(annotate("photos", path / within, objects=["cat", "dog"]).pins)  # it is applied only once


@pytest.mark.parametrize("what", ["coco", "rois", "yolo", "polygons", "instances"])
def test_a_download_is_imported_as_the_same_objects_in_one_step(annotate, outlined, what):
    w = annotate("photos", classes=["background", "dog"], project=False)
    upload(w, *download(outlined.session, what)[:2])
    assert np.array_equal(w.instances, outlined.instances)
    assert names(w) == (names(outlined) if what != "instances" else [["dog"] * 3] * 3)
    w.undo()
    assert not np.any(w.seeds) and not np.any(w.pins) and len(w.classes) == 2 and w.settings["objects"] is None


def test_only_done_images_are_exported_on_request_and_a_changed_file_is_left(outlined, act):
    with pytest.raises(ValueError, match="No image is marked as done"):
        outlined.export("out", "coco", done=True)
    act(outlined, "done", image=1, done=True)
    (path,) = outlined.export("out", "coco", done=True)
    assert [image["file_name"] for image in json.loads(path.read_text())["images"]] == ["1.png"]
    assert outlined.export("out", done=True) == [Path("out/1-labels.png")]
    assert len(json.loads(outlined.export("out", "coco")[0].read_text())["annotations"]) == 9
    path.write_text("corrected")
    with pytest.raises(FileExistsError):
        outlined.export("out", "coco")


def test_a_file_that_cannot_be_imported_is_named_and_changes_nothing(outlined):
    before = outlined.session.state
    with pytest.raises(ValueError, match=r"^Cannot read a\.json as outlines"):
        upload(outlined, "a.json", b"{", objects=False)
    assert outlined.session.state is before


def test_imported_objects_leave_earlier_ones_and_a_class_that_they_lack_is_not_their_background(annotate, outlined):
    pins = np.zeros((40, 60), np.int32)
    pins[30:38, 2:12] = 1
    w = annotate("photos/0.png", pins * 2, pins=pins, classes=["bird", "fish"], objects=["fish"], project=False)
    upload(w, "0.zip", (outlined.export("out", "rois")[0] / "0.zip").read_bytes())
    by_value = {entry.value: entry.name for entry in w.classes}
    assert [by_value[value] for value in w.result.instance_classes] == ["cat", "cat", "dog", "fish"]
    assert by_value[w.labels[0, 0]] == "background"

"""The Select tool, and handing its objects over."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect
from skimage.draw import disk

import jupyseg
from jupyseg.project.project import Project
from jupyseg.session import proposals
from jupyseg.widget import status

SHAPE, CENTRES = (120, 200), [(35, 40), (80, 100), (35, 160)]
A, B, C = (((row + 0.5) / 120, (col + 0.5) / 200) for row, col in CENTRES)


@pytest.fixture
def photo():
    image = np.random.default_rng(0).integers(0, 20, (*SHAPE, 3), np.uint8)
    for channel, centre in enumerate(CENTRES):
        image[(*disk(centre, 20), channel)] += 220
    return image


def proposed(view):
    shown = view.settle().root.locator("[data-layer=proposal]").is_visible()
    return [shown and view.color("proposal", row + 0.1, col)[3] > 0 for row, col in (A, B, C)]


def test_clicks_propose_add_and_take_away_and_each_step_is_undone(show, photo):
    view = show(photo, classes=["background", "ball"])
    assert proposed(view.paint("v", A)) == [True, False, False] and not view.w.seeds.any()
    assert proposed(view.paint("v", C)) == [True, False, True]
    view.paint("v", (A[0] - 0.1, A[1]))
    assert proposals.proposed(view.w.session)[0].outside == [[23, 40]]
    assert proposed(view.paint("v", A, button="right")) == [
        False,
        False,
        True,
    ]  # on an earlier click, which it replaces
    assert proposed(view.press(*["Control+z"] * 3)) == [True, False, False]
    assert proposed(view.press("Escape")) == [False] * 3
    expect(view.root).to_be_focused()
    assert proposed(view.press("b", "Control+z")) == [True, False, False]
    expect(view.button("Select")).to_have_attribute("aria-pressed", "true")

    assert proposed(view.paint("v", (0.47, 0.38), (0.87, 0.62))) == [False, True, False]  # the box keeps the first
    view.press("Enter").settle()
    w, truth = view.w, photo.max(axis=2) > 100
    assert w.settings["objects"] == [2] and [w.instances[centre] for centre in CENTRES] == [1, 2, 0]
    assert ((w.labels == 2) != truth)[:, :130].sum() < 150 and ((w.pins > 0) == (w.seeds == 2)).all()
    assert (w.instances == jupyseg.segment(photo, w.seeds, pins=w.pins, **w.settings).instances).all()

    view.press("b").paint(2, B, (B[0], 0.75))
    view.paint("e", (A[0] - 0.15, 0.05), (A[0] - 0.15, 0.35))
    assert w.instances[80, 145] == 2 and w.labels[17, 40] == 1 and w.instances.max() == 2
    view.paint("q", B)
    assert (w.labels[:, 70:] == 1).all()


def test_no_proposal_is_lost_and_a_folder_goes_out_as_coco_and_comes_back(show, photo, tmp_path):
    images = [photo, photo[::-1]]
    view = show(images, classes=["cat", "dog"])
    view.paint("v", A).paint(2, B).press("ArrowRight").settle()
    view.paint("v", (1 - C[0], C[1])).press("d").settle()
    w = view.w
    assert [result.instance_classes.tolist() for result in w.result] == [[1, 2], [2]] and w.done == [False, True]
    assert w.classes[2].name == "background" and w.labels[1][0, 0] == 3

    view.button("Files").click()
    view.root.get_by_label("Done images only").check()
    with view.page.expect_download() as download:
        view.button("Export").click()
    download.value.save_as(path := tmp_path / "coco.json")
    assert [own["category_id"] for own in json.loads(path.read_text())["annotations"]] == [2]
    other = show(images, classes=None, project=False)
    other.root.get_by_label("Files of objects").set_input_files(path)
    expect(other.root.get_by_role("alert")).to_contain_text("Imported marks on 1 image")
    assert (other.w.instances[1] == w.instances[1]).all()


def test_an_object_selected_from_the_side_grows_through_the_volume(show):
    distance = np.linalg.norm(np.moveaxis(np.indices((40, 48, 64)), 0, -1) - (20, 24, 32), axis=-1)
    volume = ((distance < 12) * 200 + np.random.default_rng(0).integers(0, 20, distance.shape)).astype(np.uint8)
    view = show(volume, classes=["background", "ball"]).press("z").settle()
    view.paint("v", (0.5, 0.5)).press("ArrowUp").settle().settle()
    found = view.w.instances == 1
    assert (found & (distance < 12)).sum() > 0.75 * (found | (distance < 12)).sum()


def test_the_pointer_has_a_preview_and_a_project_opens_without_its_backbone(show, photo, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(status, "uses_sam", lambda keywords: True)  # any selector can preview
        view = show(photo, classes=["background", "ball"]).press("v")
        view.page.mouse.move(*view.points(B)[0])
        expect(view.root.locator("[data-layer=proposal]")).to_be_visible()
        view.paint("v", B).press("Enter").settle()
    kept, project = view.w.instances, Project(view.w.project)
    project.change(project.state.updated("settings", {"backbone": "sam"}), None)
    project.save()
    monkeypatch.setattr("jupyseg.priors.backbones._MODULES", ("a_missing_module",))
    w = view.rerun(photo, classes=["background", "ball"]).w
    assert (w.instances == kept).all() and "deep" in " ".join(w.notices)

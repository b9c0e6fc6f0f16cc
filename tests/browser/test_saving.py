"""What the widget says about saving is true, and what it could not save is applied later. On a bare page."""

from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

import jupyseg
from jupyseg.project.raster import Raster
from jupyseg.project.state import Layer

LEFT, RIGHT = ((0.2, 0.2), (0.8, 0.2)), ((0.2, 0.8), (0.8, 0.8))


@pytest.fixture
def three(halves):
    return [halves, halves[::-1], halves[:, ::-1]]


def unsent(view):
    return view.page.evaluate("Object.keys(localStorage).filter((key) => key.includes('unsent'))")


def test_unsent_strokes_reach_their_picture_in_a_reordered_list_with_reordered_classes(show, three):
    view = show(three).paint(1, *LEFT).press("ArrowRight").settle()
    view.line(losesRequests=True)
    view.press("2").drag(*RIGHT)
    view.drag((0.1, 0.5))
    view.button("Undo").click()
    expect(view.root).to_contain_text("Not saved to")
    view.rerun([three[2], three[0], three[1]], classes=["right", "left"])
    expect(view.root.get_by_role("alert")).to_contain_text("Restored 1 stroke")
    assert [[own[60, 40], own[60, 160], own[12, 100]] for own in view.w.seeds] == [[0, 0, 0], [2, 0, 0], [0, 1, 0]]
    expect(view.root).to_contain_text("Saved to")
    assert not unsent(view)


def test_a_stroke_that_arrived_unacknowledged_is_not_applied_again(show, halves):
    view = show().paint(1, *LEFT)
    view.line(losesReplies=True)
    view.press("2").drag(*RIGHT)
    view.page.evaluate("toKernel(JSON.stringify(line.requests.at(-1)))")  # by now the kernel has had them all
    assert view.w.seeds[60, 160] == 2 and unsent(view)
    view.w.seeds = view.w.seeds == 1
    view.rerun(halves, classes=["left", "right"])
    assert np.unique(view.w.seeds).tolist() == [0, 1] and not unsent(view)


def test_done_and_skip_typed_ahead_of_the_kernel_go_to_the_images_meant(show, three):
    view = show([*three, three[0][1:]]).paint(1, *LEFT).paint(2, *RIGHT)
    view.line(losesRequests=True)
    view.press("d", "ArrowRight", "d", "ArrowRight", "d", "d", "k", "ArrowRight")
    view.line(losesRequests=False)
    assert view.settle().w.done == [True, True, False, False] and view.w.skipped == [False, False, True, False]


def test_starting_over_says_what_it_clears_and_can_be_declined(show, three):
    view = show(three).paint(1, *LEFT).press("ArrowRight").settle().paint(2, *RIGHT).press("d").settle()
    dialog = view.root.get_by_role("alertdialog")
    for answer, marked in [(["Escape"], True), (["Enter"], True), (["Tab", "Enter"], False)]:
        view.button("Files").click()
        view.button("Start over").click()
        expect(dialog).to_contain_text("the marks on 2 images and the done labels of image 2")
        for key in answer:
            view.page.keyboard.press(key)
        expect(dialog).to_be_hidden()
        assert view.settle().w.seeds[0].any() == any(view.w.done) == marked


def test_marks_are_offered_for_a_file_whose_pixels_changed(show, halves):
    PIL.Image.fromarray(halves).save("a.png")
    painted = show("a.png").paint(1, *LEFT).w.seeds
    PIL.Image.fromarray(halves // 2).save("a.png")
    view = show("a.png")
    assert not view.w.seeds.any()
    view.button("Use the marks").click()
    assert (view.settle().w.seeds == painted).all()
    expect(view.root.get_by_role("alert")).to_be_empty()


def test_marks_on_a_16_bit_file_leave_the_other_images_their_overlay(show, halves):
    Path("day").mkdir()
    PIL.Image.fromarray(halves[..., 0].astype(np.uint16) * 257).save("day/a.png")
    PIL.Image.fromarray(halves[..., 0]).save("day/b.png")
    view = show("day").press("ArrowRight").settle().paint(1, *LEFT).paint(2, *RIGHT)
    overlay = view.color("overlay", 0.1, 0.9)
    assert view.press("ArrowLeft").settle().color("overlay", 0.1, 0.9) == overlay
    assert view.paint(2, *RIGHT).color("overlay", 0.1, 0.9) == overlay
    assert view.press("ArrowRight").settle().color("overlay", 0.1, 0.9) == overlay
    expect(view.root.get_by_role("alert")).to_be_empty()


@pytest.mark.parametrize(("dtype", "value", "array"), [("int32", 70_000, "Int32Array"), ("bool", 1, "Uint8Array")])
def test_any_layer_reaches_the_browser_in_its_own_type(show, dtype, value, array):
    view, pins = show(), np.zeros((120, 200), dtype)
    pins[5, 7:9], session = value, view.w.session
    with session.editing():
        key = session.annotations.catalogue.key(0)
        session.change(session.state.with_raster(Layer("pins", dtype), key, Raster.of(pins)), "pinning")
    view.page.route("**/tiles.js", lambda route: route.fulfill(path=Path(jupyseg.__file__).parents[1] / "js/tiles.js"))
    script = """async (name) => {
        const tiles = new (await import("./tiles.js")).Tiles();
        const request = { ...line.requests.at(-1), client: "another", tiles: { [name]: null } };
        const [[reply, [buffer]]] = JSON.parse(await toKernel(JSON.stringify(request)));
        const packed = Uint8Array.from(atob(buffer), (c) => c.charCodeAt(0));
        await tiles.put(reply.tiles[0], packed, [1, 120, 200]);
        const { values } = tiles.get(name);
        return [reply.state.layers, values.constructor.name, [...values]];
    }"""
    assert view.page.evaluate(script, "pins/0/0/0/0/0") == [["pins"], array, pins.astype(int).ravel().tolist()]

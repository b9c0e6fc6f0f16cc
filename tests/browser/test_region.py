"""The mask tool, on a bare page."""

import numpy as np
import pytest
from playwright.sync_api import expect

import jupyseg

ROWS, COLS = np.indices((120, 200))
LEFT, RIGHT = ((0.4, 0.4), (0.6, 0.4)), ((0.4, 0.6), (0.6, 0.6))


def centre(row, col):
    return (row + 0.5) / 120, (col + 0.5) / 200


def box(top, left, bottom, right):
    return (top <= ROWS) & (bottom >= ROWS) & (left <= COLS) & (right >= COLS)


@pytest.fixture
def view(show):
    return show().paint(1, *LEFT).paint(2, *RIGHT)


def test_an_ellipse_dims_the_outside_and_leaves_it_out_of_overlay_and_shares(view, halves):
    expect(view.button("Ellipse")).to_be_hidden()
    w = view.press("m").settle().paint("m", centre(10, 60), centre(110, 180)).w
    assert (w.mask == (((ROWS - 60) / 50.5) ** 2 + ((COLS - 120) / 60.5) ** 2 <= 1)).all()
    assert (w.labels == jupyseg.segment(halves, w.seeds, **w.settings).labels).all()
    assert ((w.labels > 0) == w.mask).all()
    assert view.color("outside", 0.1, 0.1)[3] > 128 and view.color("overlay", 0.1, 0.1)[3] == 0
    assert view.color("outside", 0.5, 0.5)[3] == 0 and view.color("overlay", 0.5, 0.5)[3] == 255
    share = f"{100 * w.result.areas()['share'][0]:.2f}% of the region in the image"
    expect(view.root.locator(".jsg-share").first).to_have_attribute("title", share)
    expect(view.root.locator(".jsg-readout")).to_contain_text("outside the region")

    mask = w.mask
    view.paint("m", (0.5, 0.5))  # a stray click
    assert w.mask is mask
    expect(view.root.locator(".jsg-crosshair")).not_to_have_attribute("hidden", "")
    assert view.paint(1, (0.5, 0.35), (0.7, 0.45)).w.mask is mask and w.seeds[84, 90] == 1  # a class means the brush
    view.press("m").settle()
    view.button("Clear region").click()
    assert view.settle().w.mask is None and view.color("overlay", 0.1, 0.1)[3] == 255
    expect(view.root.locator("[data-layer=outside]")).to_be_hidden()
    assert (view.press("Control+z").settle().w.mask == mask).all()


def test_shapes_set_add_and_remove(view):
    view.press("m").settle().button("Rectangle").last.click()
    view.page.keyboard.down("Shift")
    view.drag(centre(20, 70), centre(50, 130))
    view.page.keyboard.up("Shift")
    assert (view.settle().w.mask == (expected := box(20, 70, 80, 130))).all()
    view.button("Add").click()
    view.drag(centre(90, 10), centre(110, 40))
    view.drag(centre(20, 70), centre(30, 80), button="right")
    assert (view.settle().w.mask == (expected := (expected | box(90, 10, 110, 40)) & ~box(20, 70, 30, 80))).all()

    view.button("Remove").click()
    view.button("Polygon").last.click()
    for corner in [(100, 0), (100, 50), (119, 50), (119, 0), (100, 0)]:
        view.drag(centre(*corner))
    assert (view.settle().w.mask == expected & (ROWS < 100)).all()
    view.button("Set").click()
    view.drag(*(centre(*corner) for corner in [(10, 50), (10, 150), (110, 150), (110, 50), (10, 50)]))  # a lasso
    assert (view.settle().w.mask == box(10, 50, 110, 150)).all()


def test_a_region_holds_for_all_slices_and_undoing_it_stays_on_the_slice(show, halves):
    view = show(np.stack([halves[..., 0]] * 4), color="gray").paint(1, *LEFT).paint(2, *RIGHT)
    w = view.press("ArrowUp", "ArrowUp", "m").settle().paint("m", (0.1, 0.2), (0.9, 0.8)).w
    assert w.mask.shape == (120, 200) and ((w.labels > 0) == w.mask).all()
    assert view.press("ArrowUp").settle().color("outside", 0.05, 0.05)[3] > 128
    assert view.press("Control+z").settle().w.mask is None
    expect(view.root.get_by_role("slider", name="Slice")).to_have_value("3")


def test_a_region_that_never_reached_the_kernel_is_recovered(view, halves):
    view.line(losesRequests=True)
    view.press("m").settle().drag((0.1, 0.2), (0.9, 0.8))
    mask = view.rerun(halves, classes=["left", "right"]).w.mask
    assert mask[60, 100] and not mask[5, 5]

"""Counting, editing and measuring objects, on a bare page."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect
from skimage.draw import disk

import jupyseg

SHAPE = (120, 200)
DISCS = [
    ((30, 30), 12),
    ((30, 80), 12),
    ((30, 106), 12),
    ((85, 30), 12),
    ((85, 90), 15),
    ((30, 165), 9),
    ((113, 140), 12),
]
FAINT = (80, 170)


def at(row, col):
    return (row + 0.5) / SHAPE[0], (col + 0.5) / SHAPE[1]


@pytest.fixture
def cells():
    image, seeds = np.random.default_rng(0).normal(40, 3, SHAPE), np.zeros(SHAPE, np.uint8)
    for centre, radius in DISCS:
        image[disk(centre, radius, shape=SHAPE)] += 160
    image[disk(FAINT, 10)] += 30
    seeds[57, 5:195] = seeds[5:115, 58] = seeds[80, 165:185] = 1
    seeds[30, 21:40] = seeds[79:92, 30] = 2
    return image, seeds


@pytest.fixture
def view(show, cells):
    return show(cells[0], seeds=cells[1], classes=["ground", "cell"], objects=["cell"])


def count(view):
    shown = int(view.settle().button("cell").locator(".jsg-share").inner_text().strip("× "))
    assert shown == view.w.instances.max()
    return shown


def test_a_classs_switch_counts_outlines_and_measures_its_objects(show, cells):
    view = show(cells[0], seeds=cells[1], classes=["ground", "cell"], spacing=0.5)
    expect(view.button("Cut objects")).to_be_hidden()
    view.button("cell").dblclick()
    view.root.get_by_role("switch", name="Count objects").check()
    assert count(view.press("Escape")) == len(DISCS)
    assert view.color("objects", *at(85, 90))[3] == 0 and view.pixels("objects")[..., 3].any()
    view.button("Colours").click()
    assert len({view.settle().color("objects", *at(*centre)) for centre, _ in DISCS}) >= len(DISCS) - 1

    view.page.mouse.move(*view.points(at(85, 90))[0])
    row = view.w.result.objects(["cell"]).set_index("object").loc[number := view.w.instances[85, 90]]
    expect(view.root.get_by_role("tooltip")).to_contain_text(
        f"cell {number}area ({row['area_unit']}){row['area']:.3g}"[:-1]
    )
    assert view.rerun(cells[0], seeds=cells[1], classes=["ground", "cell"]).w.settings["objects"] == [2]


def test_one_gesture_each_cuts_joins_deletes_and_adds_and_is_kept_like_a_stroke(view, cells):
    w, total = view.w, len(DISCS)
    view.button("Colours").click()
    colour = view.settle().color("objects", *at(113, 140))
    assert count(view.paint("x", at(65, 88), at(105, 92))) == total + 1
    assert 0 < w.instances[85, 82] != w.instances[85, 98] > 0
    assert view.color("objects", *at(113, 140)) == colour  # though its number has changed
    assert count(view.paint("t", at(30, 80), at(30, 106))) == total
    assert w.instances[30, 80] == w.instances[30, 106] > 0
    assert count(view.paint("q", at(30, 165))) == total - 1
    assert view.color("objects", *at(30, 165))[3] == w.instances[30, 165] == 0
    assert count(view.paint("n", at(76, 168))) == total
    assert (w.instances == w.instances[FAINT]).sum() == pytest.approx(np.pi * 10**2, rel=0.2)
    assert count(view.paint("n", at(100, 5), at(100, 20), at(115, 20), at(115, 5))) == total + 1

    patched = view.pixels("objects")  # row by row, and now all at once
    assert (view.press("s").settle().press("s").settle().pixels("objects") == patched).all()

    edited = w.instances
    assert (edited == jupyseg.segment(cells[0], w.seeds, pins=w.pins, **w.settings).instances).all()
    assert count(view.press("Control+z")) == total and count(view.press("Control+y")) == total + 1
    view.press("b").paint(1, at(3, 100), at(3, 190))
    assert w.instances[85, 82] != w.instances[85, 98] and w.instances[30, 80] == w.instances[30, 106]
    expect(view.paint("x", at(60, 120), at(70, 125)).root.get_by_role("alert")).to_contain_text("Nothing was cut")

    pins = w.pins
    assert (view.rerun(cells[0], seeds=cells[1], classes=["ground", "cell"], objects=[2]).w.pins == pins).all()
    view.button("Clear edits").click()
    assert not view.settle().w.pins.any()


def test_the_histogram_highlights_a_range_excludes_the_rest_and_zooms_to_an_object(view):
    panel, total = view.root.get_by_role("group", name="Measurements"), len(DISCS)
    expect(panel).to_contain_text(f"{total} objects")
    plot = panel.locator(".jsg-histogram").bounding_box()

    def drag(*along):
        view.page.mouse.move(plot["x"] + along[0] * plot["width"], plot["y"] + 40)
        view.page.mouse.down()
        view.page.mouse.move(plot["x"] + along[-1] * plot["width"], plot["y"] + 40)
        view.page.mouse.up()

    drag(0.75, 1.1)
    expect(panel).to_contain_text(f"1 of {total} objects")
    assert view.settle().color("objects", *at(85, 90))[3] > 0 == view.color("objects", *at(30, 80))[3]
    view.button("Exclude the rest").click()
    assert count(view) == 1 and view.w.instances[85, 90] == 1
    assert count(view.press("Control+z")) == total

    expect(panel).to_contain_text(f"{total} objects")
    drag(0.75, 1.1)
    view.button("Set as size limits").click()
    assert count(view) == 1 and view.w.settings["min_size"] > 500 and view.w.settings["max_size"] is None
    panel.get_by_label("Smallest size").fill("")
    panel.get_by_label("Leave out those on the edge").check()
    assert count(view) == total - 1

    panel.get_by_label("Measurement", exact=True).select_option("centroid col")
    expect(panel.get_by_label("From")).to_have_value(re.compile(r"^(29|30)"))
    drag(0.98)
    expect(view.root.get_by_role("tooltip")).to_contain_text(f"cell {view.w.instances[30, 165]}")
    ring = view.root.locator(".jsg-doubt").bounding_box()
    view.page.mouse.move(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2)
    expect(view.root.locator(".jsg-readout")).to_contain_text("row 30, col 165")


def test_on_a_large_image_an_edit_redraws_what_it_touches_and_the_rest_is_checked_after(show, cells, monkeypatch):
    shape, seeds = (1080, 1200), np.zeros((1080, 1200), np.uint8)
    seeds[:120, :200] = cells[1]
    view = show(np.tile(cells[0], (9, 6)), seeds=seeds, classes=["ground", "cell"], objects=[2])
    view.button("Colours").click()
    assert view.w.result.tiled
    first, second = ((row / shape[0], col / shape[1]) for row, col in [(565, 690), (925, 1090)])
    before, total = view.pixels("objects"), count(view)
    assert count(view.paint("q", first)) == total - 1 and view.color("objects", *first)[3] == 0
    changed = np.argwhere((view.pixels("objects") != before).any(axis=2))
    assert np.ptp(changed, axis=0).max() < 25

    monkeypatch.setattr("jupyseg.widget.overlay_cache._EDIT_REACH", -1000)  # so that every tile is taken as unchanged
    view.paint("q", second).page.wait_for_function(
        """([row, col], canvas = document.querySelector("[data-layer=objects]")) =>
            !canvas.getContext("2d").getImageData(col * canvas.width, row * canvas.height, 1, 1).data[3]""",
        arg=second,
    )

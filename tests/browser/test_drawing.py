"""Tools, pointers and the viewport, with real gestures on a bare page."""

from io import BytesIO

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

ORANGE, BLUE = (0xE6, 0x9F, 0x00, 255), (0x56, 0xB4, 0xE9, 255)
LEFT, RIGHT = ((0.2, 0.2), (0.8, 0.2)), ((0.2, 0.8), (0.8, 0.8))


def centre(row, col):
    """A pixel of the fitted 120 × 200 image."""
    return (row + 0.5) / 120, (col + 0.5) / 200


def touch(view, *events):
    """Each event is a type and the places of the fingers that are down."""
    session = view.page.context.new_cdp_session(view.page)
    events = [(kind, view.points(*places)) for kind, places in events]
    for kind, points in events:
        fingers = [{"x": x, "y": y, "id": i} for i, (x, y) in enumerate(points)]
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
    view.settle()


def zoom(view):
    view.page.mouse.move(0, 0)
    return int(view.settle().root.locator(".jsg-readout").inner_text().split("·")[-1].strip(" %"))


def test_ink_shows_at_once_and_the_overlay_follows_the_drag(show):
    view = show()
    expect(view.root.get_by_role("status")).to_contain_text("Paint a stroke", timeout=60_000)
    view.paint(1, *LEFT)
    assert view.color("overlay", 0.5, 0.9) == ORANGE  # one class is all there is
    view.press("2").drag(*RIGHT, lift=False)
    assert view.settle().color("overlay", 0.5, 0.9) == BLUE
    view.line(losesRequests=True)
    view.page.mouse.move(*view.points((0.8, 0.6))[0])
    view.page.mouse.up()
    assert view.root.get_attribute("aria-busy") == "true"
    assert view.color("ink", 0.8, 0.7) == BLUE
    assert view.w.seeds[96, 140] == 0


def test_brush_size_eraser_and_airbrush(show):
    view = show().press("]", "]").paint("b", centre(30, 20), centre(30, 80))
    assert np.flatnonzero(view.w.seeds[:, 50]).tolist() == list(range(27, 34))
    assert view.root.locator(".jsg-ring").bounding_box()["width"] == pytest.approx(
        7 * view.canvas.bounding_box()["width"] / 200, abs=0.5
    )
    view.paint("e", centre(20, 50), centre(40, 50))
    assert np.flatnonzero(view.w.seeds[30, 20:80] == 0).tolist() == list(range(27, 34))
    view.press("b").drag(centre(20, 30), centre(40, 30), button="right")
    assert not view.settle().w.seeds[:, 30].any()
    view.press(*"]" * 12).paint("a", centre(90, 20), centre(90, 180))
    assert 0.03 < view.w.seeds[80:100, 20:180].mean() < 0.07


def test_rectangle_polygon_and_accepting_a_region(show):
    view = show().paint("r", centre(40, 30), centre(10, 20))
    expected = np.zeros((120, 200), np.uint8)
    expected[10:41, 20:31] = 1
    assert (view.w.seeds == expected).all()

    view.press("2", "g")
    for corner in [(10, 120), (10, 180), (99, 199)]:
        view.drag(centre(*corner))
    view.press("Backspace")
    for corner in [(70, 180), (10, 120)]:
        view.drag(centre(*corner))
    rows, cols = np.indices(expected.shape)
    expected[(rows >= 10) & (cols <= 180) & (rows - 10 <= cols - 120)] = 2
    assert (view.settle().w.seeds == expected).all()

    view.drag(centre(100, 10))
    view.press("Escape", "Enter")  # an abandoned polygon leaves nothing
    predicted = view.w.labels
    view.paint("w", centre(100, 150))
    assert (view.w.seeds == np.where(predicted == 2, 2, expected)).all()


@pytest.mark.parametrize("ratio", [1, 1.25, 2])
def test_the_pixel_seen_under_the_pointer_is_the_pixel_painted(show, ratio):
    # Each pixel's colour spells its position, so a screenshot says what the pointer is over.
    rows, cols = np.indices((150, 230), np.uint8)
    view = show(np.dstack([rows, cols, rows * 0]), page={"device_scale_factor": ratio}).press(*"[[[s")
    page = view.page
    page.add_style_tag(content=".jsg-ring, .jsg-messages, [data-layer=marks], [data-layer=ink] { visibility: hidden }")
    page.evaluate("scrollTo(0, 37)")
    for x, y, wheel in [(300, 200, 0), (612, 336, -700), (204, 444, -900)]:
        page.mouse.move(x + 40, y - 20)
        page.mouse.wheel(0, wheel)
        view.settle().settle()
        shot = PIL.Image.open(BytesIO(page.screenshot()))
        # Away from a pixel's edge, where a device pixel belongs to two.
        x, y = next(
            (x + dx, y + dy)
            for dx in range(8)
            for dy in range(8)
            if len({shot.getpixel((int((x + dx) * ratio) + i, int((y + dy) * ratio) + i)) for i in (-1, 0, 1)}) == 1
        )
        page.mouse.click(x, y)
        row, col, *_ = shot.getpixel((int(x * ratio), int(y * ratio)))
        assert np.argwhere(view.settle().w.seeds).tolist() == [[row, col]]
        expect(view.root.locator(".jsg-readout")).to_contain_text(f"row {row}, col {col} · {row}, {col}, 0")
        view.press("Control+z").settle()


def test_the_wheel_scrolls_the_page_until_the_widget_has_focus_and_then_zooms_about_the_pointer(show):
    view = show()
    page, fitted, readout = view.page, zoom(view), view.root.locator(".jsg-readout")
    page.mouse.move(300, 300)
    page.mouse.wheel(0, 40)
    page.wait_for_function("scrollY === 40")
    assert zoom(view) == fitted
    view.root.evaluate("root => root.focus({ preventScroll: true })")
    page.mouse.move(300, 300)
    under = view.settle().root.locator(".jsg-readout").inner_text()
    page.mouse.wheel(0, -200)
    assert view.settle().settle() and readout.inner_text() == under
    assert zoom(view) > 1.4 * fitted
    assert page.evaluate("scrollY") == 40

    page.mouse.move(300, 300)
    page.keyboard.down(" ")
    page.mouse.down()
    page.mouse.move(350, 330)
    page.mouse.up()
    page.keyboard.up(" ")
    assert view.settle() and readout.inner_text() == under
    assert not view.w.seeds.any()
    assert zoom(view.press("f")) == fitted
    view.button("Full screen").click()
    page.wait_for_function("document.fullscreenElement?.classList.contains('jupyseg')")
    assert view.root.locator(".jsg-stage").bounding_box()["height"] > 700


def test_a_finger_paints_two_fingers_zoom_and_an_unfocused_widget_scrolls(show):
    view = show(page={"has_touch": True})
    fitted = zoom(view)
    touch(view, ("Start", [(0.6, 0.5)]), *[("Move", [(0.6 - i / 50, 0.5)]) for i in range(1, 6)], ("End", []))
    view.page.wait_for_function("scrollY > 0")
    assert not view.w.seeds.any()
    view.press("1")
    touch(view, ("Start", [(0.8, 0.2)]), ("Move", [(0.6, 0.2)]), ("Move", [(0.4, 0.2)]), ("End", []))
    painted = view.w.seeds
    assert painted[50:95, 40].all()
    one, two, apart = [(0.5, 0.45)], [(0.5, 0.45), (0.5, 0.55)], [(0.5, 0.35), (0.5, 0.65)]
    touch(view, ("Start", one), ("Start", two), ("Move", apart), ("End", []))
    assert zoom(view) == pytest.approx(3 * fitted, rel=0.05)
    assert (view.w.seeds == painted).all()


def test_a_pen_paints(show):
    view = show()
    session = view.page.context.new_cdp_session(view.page)
    for kind, (x, y) in zip(("Pressed", "Moved", "Released"), view.points(*LEFT, LEFT[1]), strict=True):
        event = {"type": f"mouse{kind}", "x": x, "y": y, "button": "left", "pointerType": "pen", "force": 0.5}
        session.send("Input.dispatchMouseEvent", event | {"buttons": int(kind != "Released"), "clickCount": 1})
    assert view.settle().w.seeds[25:95, 40].all()


def test_undo_and_both_redo_chords_cover_strokes_clearing_and_class_edits(show):
    view = show()
    states = []

    def state():
        return view.settle().w.seeds.tobytes(), view.w.classes

    for act in (
        lambda: view.paint(1, *LEFT),
        lambda: view.paint(2, *RIGHT),
        lambda: view.button("Add class").click(),
        lambda: (view.button("Files").click(), view.button("Clear this image's marks").click()),
    ):
        states.append(state())
        act()
    states.append(state())
    assert len(set(states)) == 5
    for expected, key in zip(states[-2::-1], ["Control+z", "Meta+z"] * 2, strict=True):
        assert view.press(key) and state() == expected
    for expected, key in zip(states[1:], ["Control+y", "Control+Shift+Z"] * 2, strict=True):
        assert view.press(key) and state() == expected


def test_strokes_made_while_messages_are_lost_arrive_once(show):
    view = show().paint(1, *LEFT)
    view.line(losesReplies=True)
    view.press("2").drag(*RIGHT)
    view.press("1").drag((0.1, 0.1))
    view.button("Undo").click()  # would take back both strokes if it were applied twice
    view.line(losesRequests=True)
    view.drag((0.9, 0.1))
    expect(view.root.get_by_role("status")).to_contain_text("Waiting for the kernel, with 4 changes")
    view.line(losesReplies=False, losesRequests=False)
    seeds = view.settle().w.seeds
    assert [seeds[60, 40], seeds[60, 160], seeds[12, 20], seeds[108, 20]] == [1, 2, 0, 1]


def test_quick_strokes_over_a_line_that_keeps_failing_all_arrive_in_order(show):
    view, rng = show().press(*"[r"), np.random.default_rng(0)
    expected, pixels = np.zeros((120, 200), np.uint8), rng.integers(50, 58, (60, 2))
    for (row, col), point in zip(pixels, view.points(*(centre(*pixel) for pixel in pixels)), strict=True):
        view.line(losesRequests=bool(rng.random() < 0.3), losesReplies=bool(rng.random() < 0.3))
        expected[row, col] = rng.integers(1, 3)
        view.page.keyboard.press(str(expected[row, col]))
        view.page.mouse.click(*point)
    view.line(losesRequests=False, losesReplies=False)
    assert (view.settle().w.seeds == expected).all()

"""What users trip on: stray clicks, hidden classes, channels, focus and small windows. On a bare page."""

import numpy as np
import PIL.Image
import pytest
import tifffile
from playwright.sync_api import expect

LEFT, RIGHT = ((0.2, 0.2), (0.8, 0.2)), ((0.2, 0.8), (0.8, 0.8))
NAMES = ["Alexa Fluor 488 phalloidin", "Alexa Fluor 594 tubulin", "DAPI", "Cy5"]


@pytest.fixture
def view(show):
    return show().paint(1, *LEFT).paint(2, *RIGHT)


def hide(view, name):
    view.button(name).dblclick()
    view.button("Hide class").click()
    view.press("Escape")


def opacity(view, layer):
    return float(view.settle().root.locator(f"[data-layer={layer}]").evaluate("c => getComputedStyle(c).opacity"))


def test_each_channel_has_its_own_switch_colour_and_range_and_snapshots_follow(show):
    ramp = np.tile(np.linspace(0, 1, 200), (120, 1))
    planes = np.stack([ramp * 3000, 29000 + ramp * 31000, ramp * 100, ramp[:, ::-1] * 500]).astype(np.uint16)
    tifffile.imwrite("cells.ome.tif", planes, metadata={"axes": "CYX", "Channel": {"Name": NAMES}})
    view = show("cells.ome.tif")
    view.button("Display").click()
    field = view.root.get_by_label
    for name in NAMES:
        assert view.root.get_by_text(name, exact=True).evaluate("name => name.scrollWidth <= name.clientWidth")
    other = [field(f"{end} point of {NAMES[1]}").input_value() for end in ("Black", "White")]
    for end, value in [("Black", "0"), ("White", "6000")]:
        field(f"{end} point of {NAMES[0]}").fill(value)
        view.page.keyboard.press("Enter")
    assert view.settle().color("picture", 0.5, 0.5)[:3] == pytest.approx([64, 128, 128], abs=3)
    assert [field(f"{end} point of {NAMES[1]}").input_value() for end in ("Black", "White")] == other

    field("Cy5", exact=True).check()  # a fourth
    field("Colour of Cy5").fill("#400000")
    plot = view.root.locator(".jsg-histogram").nth(1)
    expect(plot.locator("path")).not_to_have_attribute("d", "M0 1V1z")
    plot.click(position={"x": 0.75 * plot.bounding_box()["width"], "y": 9})
    shown = view.settle().color("picture", 0.5, 0.5)[:3]
    assert shown == pytest.approx([96, 170, 128], abs=5)
    assert view.w.snapshot().getpixel((100, 60)) == pytest.approx(shown, abs=2)

    view.press("+").page.wait_for_function("line.errands.some(({ zoom }) => zoom)")
    assert view.rerun("cells.ome.tif").press("f").settle().color("picture", 0.5, 0.5)[:3] == shown


def test_it_reopens_on_the_last_image_slice_and_zoom(show, halves):
    stacks = [np.stack([halves[..., channel]] * 4) for channel in (0, 2)]
    view = show(stacks, color="gray").paint(1, *LEFT).press("ArrowRight").settle().press("ArrowUp", "ArrowUp")
    view.page.mouse.move(200, 200)
    view.page.mouse.wheel(0, -300)
    view.page.wait_for_function("line.errands.some(({ zoom }) => zoom)")
    readout = view.settle().root.locator(".jsg-readout")
    view.page.mouse.move(400, 300)
    view.settle()
    before = readout.inner_text()
    view.rerun(stacks, classes=["left", "right"], color="gray").page.mouse.move(401, 300)
    view.page.mouse.move(400, 300)
    expect(readout).to_have_text(before)
    expect(view.root.get_by_role("slider", name="Slice")).to_have_value("2")
    assert view.w.index == 1


def test_a_click_that_focuses_the_widget_or_closes_a_card_paints_nothing(show):
    view = show()
    view.drag((0.5, 0.5))
    expect(view.root).to_be_focused()
    view.button("Display").click()
    view.drag((0.9, 0.1))
    expect(view.root.get_by_role("dialog", name="Display")).to_be_hidden()
    assert not view.settle().w.seeds.any() and not view.w.project.exists()
    view.drag((0.5, 0.5))
    view.press("Escape").drag(*LEFT)  # a drag is meant, focus or not
    assert view.settle().w.seeds[[60, 24, 95], [100, 40, 40]].all()


def test_marks_follow_the_overlays_opacity_and_switch(view):
    assert opacity(view, "marks") * view.color("marks", 0.5, 0.2)[3] < 128
    view.button("Display").click()
    view.root.get_by_role("slider", name="Opacity").fill("0.2")
    assert opacity(view, "marks") == pytest.approx(0.44)
    assert opacity(view.press("Escape", "s"), "marks") == 0
    view.drag((0.1, 0.1), (0.1, 0.3), lift=False)
    assert opacity(view, "marks") > 0.4


def test_the_eraser_and_accept_leave_hidden_classes_alone(view):
    hide(view, "right")
    view.paint("e", (0.5, 0.1), (0.5, 0.9))
    assert view.w.seeds[60, [40, 160]].tolist() == [0, 2]
    before = view.w.seeds
    view.paint("w", (0.1, 0.9))
    expect(view.root.get_by_role("alert")).to_contain_text("“right”, which is hidden")
    assert (view.w.seeds == before).all()
    view.w.undo()  # and the message goes with the next change
    expect(view.sync().root.get_by_role("alert")).to_be_empty()


def test_a_double_click_accepts_once(view):
    view.press("w").page.mouse.dblclick(*view.points((0.1, 0.9))[0])
    requests = view.settle().page.evaluate("line.requests")
    numbers = {r["first"] + i for r in requests for i, action in enumerate(r["actions"]) if action["type"] == "accept"}
    assert len(numbers) == 1 and view.w.seeds[:, 110:].all()


def test_an_open_polygon_follows_its_class_and_the_undo_button(show):
    view = show().press("g")
    for corner in [(0.1, 0.1), (0.1, 0.4), (0.4, 0.4), (0.9, 0.9)]:
        view.drag(corner)
    view.button("Undo").click()
    assert np.unique(view.press("2", "Enter").settle().w.seeds).tolist() == [0, 2] and not view.w.seeds[55:].any()
    for corner in [(0.6, 0.1), (0.6, 0.4), (0.9, 0.4)]:
        view.drag(corner)
    view.button("Edit class").click()
    view.button("Delete class").click()
    view.settle().press("Enter").settle()
    assert len(view.w.classes) == 1 and not view.w.seeds.any()


def test_a_class_added_while_the_kernel_is_busy_takes_the_next_stroke(view):
    view.line(losesRequests=True)
    for row in (0.1, 0.9):
        view.button("Add class").click()
        view.drag((row, 0.4), (row, 0.6))
    view.line(losesRequests=False)
    assert view.settle().w.seeds[[12, 108], 100].tolist() == [3, 4] and len(view.w.classes) == 4


def test_a_new_class_is_shown_and_in_view(show):
    view = show(classes=[f"a long name for class {i}" for i in range(30)])
    hide(view, "a long name for class 29")
    view.button("Edit class").click()
    view.button("Delete class").click()
    view.settle().press("1").settle().button("Add class").click()
    expect(view.settle().button("class 30")).to_be_in_viewport(ratio=0.99)
    expect(view.button("class 30")).not_to_contain_class("jsg-off")


def test_errors_go_with_their_cause(show, halves, tmp_path):
    for name in "ab":
        PIL.Image.fromarray(halves + ord(name) % 2).save(tmp_path / f"{name}.png")
    view = show([tmp_path / "a.png", tmp_path / "b.png"]).paint(1, *LEFT).press("ArrowRight").settle()
    alert = view.root.get_by_role("alert")
    (tmp_path / "a.png").unlink()
    expect(view.paint(2, *RIGHT).root.get_by_role("alert")).to_contain_text("a.png are not used")
    view.w.skipped = [True, True]
    expect(view.sync().root.get_by_role("alert")).not_to_contain_text("not used")

    view.button("left").dblclick()
    view.page.keyboard.type("right\n")
    expect(alert).to_contain_text("Two classes")
    view.button("left").dblclick()
    view.page.keyboard.type("port\n")
    expect(alert).not_to_contain_text("Two classes")


def test_a_setting_that_would_do_nothing_is_disabled_with_the_reason(view):
    smoothness = view.root.get_by_role("slider", name="Smoothness")
    view.w.result.model.save("model.jupyseg")
    view.button("More settings").click()
    view.root.get_by_label("Method").select_option("santner")
    expect(view.button("Near")).to_be_disabled()
    expect(view.root.get_by_text("This method always looks everywhere")).to_be_visible()
    expect(smoothness).to_be_enabled()
    view.root.get_by_label("Method").select_option("auto")
    view.root.get_by_label("gray").check()
    assert view.settle().w.settings["features"] == ["gray"]
    expect(view.button("Near")).to_be_enabled()
    view.root.get_by_label("Model file").set_input_files("model.jupyseg")
    expect(smoothness).to_be_disabled()
    expect(view.root.get_by_text("The loaded model has its own settings").first).to_be_visible()
    expect(view.root).to_be_focused()  # it was on a control that is now disabled


def test_focus_survives_cards_and_messages_help_scrolls_and_each_press_resizes_the_brush(view):
    def has_focus():
        return view.settle().root.evaluate("root => root.matches(':focus-within')")

    view.page.set_viewport_size({"width": 346, "height": 600})
    for opener, control, key in [
        ("Files", "Clear this image's marks", "Enter"),
        ("Display", "Reset contrast", "Escape"),
        ("Help", "Close help", "Enter"),
    ]:
        view.button(opener).click()
        view.button(control).press(key)
        assert has_focus()
    view.root.get_by_label("Model file").set_input_files({"name": "a", "mimeType": "text/plain", "buffer": b"a"})
    view.button("Dismiss").press("Enter")
    assert has_focus()

    help = view.press("?").root.get_by_role("dialog", name="Keys")
    expect(help).to_be_focused()
    view.page.keyboard.press("ArrowDown")
    view.page.wait_for_function("help => help.scrollTop > 0", arg=help.element_handle())
    view.page.keyboard.press("Escape")
    assert has_focus()

    size, widths = view.root.get_by_role("slider", name="Brush size"), []
    for key in ["Home", *["ArrowRight"] * 5, "End", "ArrowLeft"]:
        size.press(key)
        widths.append(view.settle() and size.get_attribute("aria-valuetext"))
    assert len(set(widths)) == len(widths) and widths[:3] == ["1 px", "3 px", "5 px"]


def test_every_control_and_card_fits_in_330_pixels(show):
    view = show(
        [np.zeros((3, 40, 60))] * 2, color="gray", objects=[2], page={"viewport": {"width": 346, "height": 1000}}
    )
    outside = """root => [...root.querySelectorAll("button, input, select, .jsg-card")].filter((control) => {
        const [own, all] = [control, root].map((element) => element.getBoundingClientRect());
        return own.width && (own.right > all.right || own.left < all.left || own.bottom > innerHeight);
    }).map((control) => control.ariaLabel)"""
    assert view.root.evaluate(outside) == [] and view.canvas.bounding_box()["width"] > 320
    for name in ("Display", "Files", "Edit class", "More settings"):
        view.button(name).click()
        assert view.settle().root.evaluate(outside) == []
        view.press("Escape")


def test_as_vs_code_needs_a_download_link_is_on_the_page_and_full_screen_is_not_offered(view):
    view.page.evaluate(
        """() => {
            addEventListener("click", ({ target }) => (window.linked ||= !!target.download));
            Object.defineProperty(document, "fullscreenEnabled", { value: false });
        }"""
    )
    view.button("Files").click()
    with view.page.expect_download():
        view.button("Download labels").click()
    assert view.page.evaluate("linked")
    expect(view.press("Shift+F").button("Full screen")).to_be_hidden()

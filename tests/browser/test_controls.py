"""Classes, views, settings and files, on a bare page."""

import threading
from zipfile import ZipFile

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

import jupyseg
from jupyseg.session.segmenters import Segmenters

ORANGE, BLUE, CLEAR = (0xE6, 0x9F, 0x00, 255), (0x56, 0xB4, 0xE9, 255), (0, 0, 0, 0)
LEFT, RIGHT = ((0.2, 0.2), (0.8, 0.2)), ((0.2, 0.8), (0.8, 0.8))


@pytest.fixture
def view(show):
    return show().paint(1, *LEFT).paint(2, *RIGHT)


def download(view, what):
    view.button("Files").click()
    with view.page.expect_download() as started:
        view.button(f"Download {what}").click()
    started.value.save_as(name := started.value.suggested_filename)
    return name


def test_classes_are_added_renamed_recoloured_hidden_and_deleted(view):
    expect(view.button("left")).to_contain_text("50%")
    view.button("Add class").click()
    expect(view.button("class 3")).to_have_attribute("aria-pressed", "true")
    view.paint("b", (0.9, 0.4), (0.9, 0.6)).button("class 3").dblclick()
    name = "<img src=x onerror=alert(1)> 1b"
    view.page.keyboard.type(name)  # neither the digit nor the letters act as keys
    view.page.keyboard.press("Enter")
    expect(view.button(name)).to_have_attribute("aria-pressed", "true")
    assert not view.root.locator("img").count()

    view.press("2").button("Edit class").click()
    view.root.get_by_label("Class colour").fill("#102030")
    assert view.settle().color("overlay", 0.1, 0.9) == (0x10, 0x20, 0x30, 255)
    view.button("Hide class").click()
    assert view.settle().color("overlay", 0.1, 0.9) == view.color("marks", 0.5, 0.8) == CLEAR
    assert view.w.labels[12, 180] == 2
    view.button("Delete class").click()
    assert [entry[:2] for entry in view.settle().w.classes] == [(1, "left"), (3, name)]
    assert np.unique(view.w.seeds).tolist() == [0, 1, 3]

    view.button("left").dblclick()
    view.page.keyboard.type(name)
    view.page.keyboard.press("Enter")
    expect(view.root.get_by_role("alert")).to_contain_text("Two classes have the name")
    assert view.paint(2, *RIGHT).w.seeds[60, 160] == 3


def test_overlay_outlines_probability_and_uncertainty(view):
    readout = view.root.locator(".jsg-readout")
    assert (view.color("overlay", 0.1, 0.1), view.color("overlay", 0.1, 0.9)) == (ORANGE, BLUE)
    assert view.press("s").settle().color("overlay", 0.1, 0.1) == CLEAR
    view.press("o").settle()
    across = [view.color("overlay", 0.5, col) for col in (0.1, 0.4995, 0.5005, 0.9)]
    assert across == [CLEAR, ORANGE, BLUE, CLEAR]

    view.page.mouse.move(*view.points((60.5 / 120, 101.5 / 200))[0])
    left, right = view.w.probabilities[:, 60, 101]
    for keys, expected in [("p", right), ("1", left), ("u", 1 - abs(left - right))]:
        view.press(*keys).settle()
        assert float(readout.inner_text().split()[-1]) == pytest.approx(expected, abs=0.011)
    view.press("p").settle()
    assert view.color("overlay", 0.5, 0.2)[:3] == (0xFD, 0xE7, 0x25)  # a mark is certain


def test_the_jump_key_goes_to_a_region_unlike_any_stroke(show, halves):
    mixed = np.random.default_rng(1).random((14, 14, 1)) < 0.5
    halves[20:34, 93:107] = np.where(mixed, halves[0, 0], halves[0, -1])
    view = show(halves).paint(1, *LEFT).paint(2, *RIGHT).press("j")
    ring = view.root.locator(".jsg-doubt")
    expect(ring).to_be_visible()
    box = ring.bounding_box()
    view.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    words = view.settle().root.locator(".jsg-readout").inner_text().replace(",", "").split()
    row, col = int(words[1]), int(words[3])
    doubt = 1 - np.ptp(view.w.probabilities, axis=0)
    assert doubt[max(0, row - 4) : row + 5, max(0, col - 4) : col + 5].mean() > np.percentile(doubt, 90)


def test_contrast_starts_sensibly_and_changes_no_result(show):
    image = np.stack([np.tile(np.linspace(26000, 35000, 200), (120, 1))] * 5).astype(np.uint16)
    image[4], image[0, 0, 0] = image[4, :, ::-1], 65535
    view = show(image, channel_axis=0).paint(1, *LEFT).paint(2, *RIGHT)
    result = view.w.result
    assert view.color("picture", 0.5, 0.25)[0] == pytest.approx(64, abs=3)
    view.button("Display").click()
    expect(view.root.get_by_role("dialog", name="Display")).to_contain_text("Read as (channels, rows, columns)")
    for number in (1, 2, 3, 5):
        view.root.get_by_label(f"channel {number}", exact=True).click()
    assert view.settle().color("picture", 0.5, 0.25)[:3] == pytest.approx([191, 0, 191], abs=3)
    view.root.get_by_label("White point of channel 5").fill("44000")
    view.page.keyboard.press("Enter")
    assert view.settle().color("picture", 0.5, 0.25)[0] == pytest.approx(96, abs=3)
    assert view.w.result is result


def test_missing_pixels_are_clear_and_read_as_no_data(show):
    image = np.random.default_rng(0).random((60, 90)) * 1e-6
    image[:, :30] = np.nan
    view = show(image).paint(1, (0.5, 0.5), (0.5, 0.1))
    assert view.color("picture", 0.2, 0.1)[3] == view.color("overlay", 0.2, 0.1)[3] == 0
    assert view.color("picture", 0.2, 0.9)[3] == 255
    expect(view.root.locator(".jsg-readout")).to_contain_text("no data")


def test_smoothness_and_reach_act_live_and_the_device_shows(view):
    slider = view.root.get_by_role("slider", name="Smoothness")
    box = slider.bounding_box()
    view.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    view.page.mouse.down()
    view.page.mouse.move(box["x"] - 5, box["y"] + box["height"] / 2, steps=5)
    assert view.settle().w.settings["smoothness"] == 0  # before the button is released
    view.page.mouse.up()
    expect(view.button(view.w.result.reach.capitalize())).to_have_attribute("aria-current", "true")
    view.button("Near").click()
    assert view.settle().w.settings["reach"] == "near"
    view.w.configure(reach="everywhere", device="cpu")
    expect(view.sync().button("Everywhere")).to_have_attribute("aria-pressed", "true")
    expect(view.root.get_by_text("CPU", exact=True)).to_be_visible()


@pytest.fixture
def no_torch_needed(monkeypatch):
    """These tests stand in for the network, so they run without the `deep` extra."""
    monkeypatch.setattr("jupyseg.priors.backbones.find_spec", lambda module: True)


def test_it_works_without_the_backbone_while_that_loads(show, monkeypatch, no_torch_needed):
    arrived, plain = threading.Event(), Segmenters._new

    def slow(engine, keywords):
        if keywords["backbone"]:
            arrived.wait(60)
            raise OSError("the hub is out of reach")
        return plain(engine, keywords)

    monkeypatch.setattr(Segmenters, "_new", slow)
    try:
        view = show(backbone="dinov2").paint(1, *LEFT).paint(2, *RIGHT)
        expect(view.root.get_by_role("status")).to_contain_text("Loading the network")
        assert view.color("overlay", 0.1, 0.9) == BLUE
    finally:
        arrived.set()
    expect(view.root.get_by_role("alert")).to_contain_text("the hub is out of reach")
    with pytest.raises(OSError, match="out of reach"):  # Python never gets the preview
        _ = view.w.labels


def test_the_overlay_is_redrawn_when_the_backbone_arrives(show, monkeypatch, no_torch_needed):
    arrived, plain = threading.Event(), Segmenters._new

    class Swapping:
        """Stands in for a segmenter with a network, and is easy to tell from one without."""

        device, notice = "cpu", None

        def __init__(self, engine, keywords):
            arrived.wait(60)
            self.inner = plain(engine, keywords | {"backbone": None})

        def configure(self, **keywords):
            pass

        close = configure

        def segment(self, seeds, pins):
            return self.inner.segment(seeds[:, ::-1])

    monkeypatch.setattr(Segmenters, "_new", lambda e, k: (Swapping if k["backbone"] else plain)(e, k))
    view = show(backbone="dinov2").paint(1, *LEFT).paint(2, *RIGHT)
    before = view.color("overlay", 0.1, 0.9)
    arrived.set()
    expect(view.root.get_by_role("status")).to_be_hidden()
    view.page.wait_for_function(
        "document.querySelector('[data-layer=overlay]').getContext('2d').getImageData(9, 9, 1, 1).data[0] === 0x56"
    )
    assert before == BLUE and view.w.labels[0, 0] == 2


def test_downloads_and_loading_a_model(view, show, halves):
    assert (np.asarray(PIL.Image.open(download(view, "labels"))) == view.w.labels).all()
    copy = jupyseg.annotate(halves, project=download(view, "project"))
    assert (copy.seeds == view.w.seeds).all() and copy.classes == view.w.classes
    copy.close()
    model = download(view, "model")

    other = show(halves[:, ::-1], classes=None)
    picker = other.root.get_by_label("Model file")
    picker.set_input_files({"name": "notes.txt", "mimeType": "text/plain", "buffer": b"hello"})
    expect(other.root.get_by_role("alert")).to_contain_text("notes.txt is not a jupyseg model")
    picker.set_input_files(model)
    expect(other.root.get_by_role("alert")).to_contain_text("loaded model")
    assert other.settle().color("overlay", 0.1, 0.1) == BLUE
    assert (other.w.labels == jupyseg.load_model(model).predict(halves[:, ::-1]).labels).all()
    before = other.w.labels
    assert other.paint(1, *LEFT).w.seeds.any() and (other.w.labels == before)[:, 110:].all()  # the model is not dropped
    assert other.w.settings["initial"] is not None and (other.w.labels[other.w.seeds > 0] == 1).all()


def test_restored_work_is_announced_and_starting_over_can_be_undone(view, show):
    painted = view.w.seeds
    expect(view.root).to_contain_text(f"Saved to .jupyseg/{view.w.project.name}")
    again = show()
    expect(again.root.get_by_role("alert")).to_contain_text("restored")
    again.root.get_by_role("alert").get_by_role("button", name="Start over").click()
    again.button("Clear and start over").click()
    assert not again.settle().w.seeds.any()
    assert view.sync().color("marks", 0.5, 0.2) == view.color("overlay", 0.5, 0.2) == CLEAR  # shared, live
    assert (again.press("Control+z").settle().w.seeds == painted).all()


def test_a_failed_save_shows_and_is_made_good(show, tmp_path):
    (tmp_path / "folder").write_text("a file is in the way")
    view = show(project="folder/work.project").paint(1, *LEFT)
    expect(view.root.get_by_role("alert")).to_contain_text("Could not save")
    (tmp_path / "folder").unlink()
    view.button("Try again").click()
    expect(view.root).to_contain_text("Saved to folder/work.project")


def test_errors_in_a_callback_or_the_engine_show_and_leave_it_usable(show):
    view, seen = show(), []
    view.w.on_result(lambda result: seen.append(1 / len(seen)))
    expect(view.paint(1, *LEFT).sync().root.get_by_role("alert")).to_contain_text("ZeroDivisionError")
    seen.append(0)
    view.paint(2, *RIGHT)
    assert seen == [0, 1]  # once a stroke, not once a move
    view.w.unobserve_all("result")

    view.w.configure(features=lambda image: {}["broken"])
    expect(view.sync().root.get_by_role("alert")).to_contain_text("broken")
    view.paint(1, (0.1, 0.1)).w.configure(features=None)
    assert view.sync().color("overlay", 0.1, 0.9) == BLUE
    expect(view.root.get_by_role("alert")).to_be_empty()


def test_controls_have_names_work_by_keyboard_and_fit_in_500_pixels(show):
    view = show([np.zeros((3, 40, 60))] * 2, color="gray", page={"viewport": {"width": 516, "height": 800}})
    unnamed_or_outside = """root => [...root.querySelectorAll("button, input, select")].filter((control) =>
        !control.ariaLabel || control.getBoundingClientRect().right > root.getBoundingClientRect().right)"""
    assert view.root.evaluate(unnamed_or_outside) == []
    view.press("Tab", "Tab", "Tab", " ")
    expect(view.button("Eraser")).to_have_attribute("aria-pressed", "true")
    expect(view.press("?").root.get_by_role("dialog", name="Keys")).to_be_visible()
    expect(view.press("Escape").root.get_by_role("dialog", name="Keys")).to_be_hidden()
    expect(view.press("Escape").root).not_to_be_focused()


def test_a_folder_is_stepped_through_trains_together_and_keeps_what_is_done(show, halves, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for name, image in [("a2", halves), ("a10", halves[:100, ::-1]), ("a11", halves)]:
        PIL.Image.fromarray(image).save(folder / f"{name}.png")
    (folder / "a3.png").write_bytes(b"not a picture")
    view = show(folder).paint(1, *LEFT).paint(2, *RIGHT).press("ArrowRight").settle()
    expect(view.root.get_by_role("alert")).to_contain_text("a3.png")
    view.button("Next image").click()
    assert (view.settle().w.index, view.color("overlay", 0.1, 0.1)) == (2, BLUE)
    view.w.close()

    (folder / "a3.png").unlink()
    view = show(folder).press("ArrowRight").settle().press("d").settle()
    kept = view.w.labels[1]
    assert view.w.done == [False, True, False]
    view.press("ArrowLeft").settle().press("r").paint(1, (0.01, 0.51), (0.99, 0.99))
    assert (view.w.labels[2] == 1).all() and (view.w.labels[1] == kept).all()
    view.root.get_by_label("Image", exact=True).select_option(index=1)
    assert view.settle().color("overlay", 0.1, 0.1) == BLUE
    with ZipFile(download(view, "labels")) as archive:
        assert archive.namelist() == ["a2-labels.png", "a10-labels.png", "a11-labels.png"]
        assert (np.asarray(PIL.Image.open(archive.open("a10-labels.png"))) == kept).all()
    assert view.press("Control+z").settle().w.index == 0  # undo shows what it changed


def test_a_stack_has_a_slider_keys_ticks_and_undo_across_slices(show, halves):
    view = show(np.stack([halves[..., 0]] * 6), color="gray").paint(1, *LEFT)
    view.press(*["ArrowUp"] * 4).settle().paint(2, *RIGHT)
    assert view.w.seeds[:, 60, [40, 160]].tolist() == [[1, 0], [0, 0], [0, 0], [0, 0], [0, 2], [0, 0]]
    view.button("Marked slice 0").click()
    assert view.settle().color("marks", 0.5, 0.2) != CLEAR and view.color("overlay", 0.1, 0.9) == BLUE
    slider = view.root.get_by_role("slider", name="Slice")
    slider.fill("2")
    assert view.settle().color("marks", 0.5, 0.2) == CLEAR
    view.press("Control+z").settle()
    expect(slider).to_have_value("4")
    expect(view.button("Marked slice 4")).to_have_count(0)


def test_a_large_image_is_sent_as_it_is_shown_and_its_viewport_is_exact(show):
    rng = np.random.default_rng(0)
    image = rng.integers(0, 60, (1500, 4200), np.uint8)
    image[:, 2100:] += 150
    image[:, 1001::50] = 200  # lines too thin for the overview
    view = show(image).press(*"[" * 8).paint(1, (0.2, 0.05), (0.8, 0.05)).paint(2, *RIGHT)

    def levels():
        return {name.split("/")[3] for r in view.page.evaluate("line.requests.splice(0)") for name in r["tiles"]}

    assert min(levels()) == "2"
    view.line(losesRequests=True)
    assert view.press(*"+" * 5).root.evaluate("() => new Promise(requestAnimationFrame)")
    assert view.color("picture", 0.5, 0.95)[0] > 100  # zoomed, with no word from the kernel
    view.line(losesRequests=False)
    view.settle().press(*"+" * 3).settle()
    assert "0" in levels()
    view.page.mouse.move(*view.points((0.5, 0.001))[0])
    words = view.settle().root.locator(".jsg-readout").inner_text().replace(",", "").split()
    row, col, labels = int(words[1]), int(words[3]), view.w.labels
    script = """canvas => [...canvas.getContext("2d").getImageData(0, canvas.height / 2, canvas.width, 1).data]"""
    red = np.array(view.root.locator("[data-layer=overlay]").evaluate(script)[::4])
    shown = np.where(red == ORANGE[0], 1, 2)
    count = round(len(shown) / (982 / 4200 * 2**4))
    assert np.count_nonzero(np.diff(shown)) == np.count_nonzero(np.diff(labels[row, col : col + count])) > 0

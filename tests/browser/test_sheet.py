"""The contact sheet and the trained network, on a bare page."""

import threading
from io import BytesIO

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

import jupyseg
from jupyseg.session.review import Review

ORANGE, BLUE = (0xE6, 0x9F, 0x00, 255), (0x56, 0xB4, 0xE9, 255)
LEFT, RIGHT = ((0.2, 0.2), (0.8, 0.2)), ((0.2, 0.8), (0.8, 0.8))


def test_the_sheet_sorts_by_doubt_opens_the_worst_and_goes_on_in_that_order(show, halves, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for number, rows in enumerate([0, 30, 0, 90, 0]):
        image, mixed = np.roll(halves, number, 0), np.random.default_rng(number).random((rows, 200, 1)) < 0.5
        image[:rows] = np.where(mixed, halves[0, 0], halves[0, -1])
        PIL.Image.fromarray(image).save(folder / f"{number}.png")
    view = show(folder).paint(1, *LEFT).paint(2, *RIGHT).press("c")
    sheet, doubts = view.root.get_by_role("region", name="Contact sheet"), [own.doubt for own in view.w.result]
    expect(sheet).to_contain_text("All 5 checked")
    cell = sheet.get_by_role("option", name=f"3.png, doubt {doubts[3]:.3f}")
    expect(cell.locator("img[src]")).to_be_visible()
    shown = np.asarray(PIL.Image.open(BytesIO(cell.locator("img").screenshot())), int)
    assert shown[-20, 15, 1] > 60 and shown[-20, -15, 1] > 60  # green is in both tints, and not in the image

    order = np.argsort(doubts)[::-1]
    view.button("Doubt").click()
    expect(cell).to_have_attribute("aria-posinset", "1")
    sheet.get_by_role("listbox").press("Enter")
    assert view.settle().w.index == order[0] == 3
    expect(view.root).to_be_focused()
    view.paint(1, (0.1, 0.1), (0.1, 0.4)).press("d", "ArrowRight").settle()
    assert view.w.index == order[1] == 1
    expect(view.root).to_contain_text("2 of 5 by doubt · 1 done")
    expect(view.press("c").root.get_by_role("option", name="3.png, done")).to_have_attribute("aria-posinset", "5")
    view.page.keyboard.press("k")  # on the image under the cursor
    assert view.settle().w.skipped == [False, True, False, False, False]


def test_naming_only_the_objects_gives_a_background_and_the_sheet_counts_them(show, halves):
    view = show([halves, halves[::-1]], objects=["cell"], classes=None).paint(1, *LEFT).paint(2, *RIGHT)
    assert [entry.name for entry in view.w.classes] == ["background", "cell"]
    count = view.w.instances[1].max()
    expect(view.press("c").root.get_by_role("option", name=f"image 2, {count} object")).to_be_visible()


def test_of_a_thousand_images_those_in_view_come_first_and_a_closed_sheet_does_no_work(show, halves, monkeypatch):
    made, entry = [], Review._entry
    monkeypatch.setattr(Review, "_entry", lambda *arguments: made.append(arguments[2]) or entry(*arguments))
    images = [np.roll(halves[:32, 84:116], (n % 32, 0), (0, 1)) + np.uint8(n // 40) for n in range(1000)]
    view = show(images, project=False).paint(1, *LEFT).paint(2, *RIGHT)
    view.w.index = 700
    grid = view.sync().press("c").root.get_by_role("listbox")
    expect(grid.get_by_role("option", name="image 701,").locator("img[src]")).to_be_in_viewport()
    assert abs(made[0] - 700) < 40
    grid.press("End")
    expect(grid.get_by_role("option", name="image 1000,").locator("img[src]")).to_be_in_viewport()
    assert grid.get_by_role("option").count() < 60 and len(made) < 900
    view.press("Escape").page.wait_for_function("line.errands.at(-1).type !== 'sheet'")
    view.paint(1, (0.1, 0.1), (0.1, 0.3)).w._errands.review._job.result()
    before = len(made)
    view.paint(2, (0.1, 0.7), (0.1, 0.9))
    assert len(made) == before < 1000


@pytest.fixture
def training(monkeypatch):
    """Stands in for the training with a model that swaps the classes, which comes when the event is set."""
    finish = threading.Event()

    def train(result, progress):
        while not finish.wait(0.01):
            progress(0.4)
        seeds = np.zeros(result.labels.shape, np.uint8)
        seeds[::9] = 3 - result.labels[::9]
        return jupyseg.segment(result.image, seeds, classes=result.classes).model

    monkeypatch.setattr(jupyseg.Result, "train_network", train)
    yield finish
    finish.set()


def test_a_network_is_trained_beside_the_strokes_and_labels_the_unmarked_images(show, halves, training):
    view = show([halves, halves[::-1]]).paint(1, *LEFT).paint(2, *RIGHT)
    alert, progress = view.root.get_by_role("alert"), view.root.get_by_role("progressbar")

    def start():
        view.button("Files").click()
        view.button("Train network").click()
        expect(progress).to_have_attribute("value", "0.4")

    start()
    view.button("Stop").click()
    expect(progress).to_be_hidden()
    start()
    expect(view.paint(1, (0.1, 0.1), (0.1, 0.2)).root.get_by_role("alert")).to_contain_text("the marks changed")
    start()
    training.set()
    expect(alert).to_contain_text("The trained network is the model, and labels the unmarked images")
    assert view.settle().color("overlay", 0.1, 0.9) == BLUE
    assert view.press("ArrowRight").settle().color("overlay", 0.1, 0.9) == ORANGE
    expect(view.root.get_by_role("slider", name="Smoothness")).to_be_disabled()
    view.button("Files").click()
    with view.page.expect_download() as started:
        view.button("Download model").click()
    assert jupyseg.load_model(started.value.path()).fingerprint == view.w.model.fingerprint
    assert view.w.model.predict(halves).labels[0, -1] == 1

    assert view.paint(2, *RIGHT).color("overlay", 0.1, 0.9) == BLUE
    expect(alert).to_be_empty()
    assert view.press("Control+z").settle().color("overlay", 0.1, 0.9) == ORANGE

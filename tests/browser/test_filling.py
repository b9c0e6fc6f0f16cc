"""What is on screen at rest is the result, at any zoom, and what is not yet the result says so."""

import threading
from collections import Counter

import numpy as np
import pytest
from playwright.sync_api import expect

from jupyseg.backend.pool import thread_count
from jupyseg.result import Result
from jupyseg.session import reduction

ORANGE, BLUE = np.array([0xE6, 0x9F, 0x00]), np.array([0x56, 0xB4, 0xE9])
SHAPE = 400, 3200  # over a megapixel, and shown at a quarter of its size
WINDOW = {"width": 818, "height": 900}


@pytest.fixture
def grid():
    """Lines one pixel wide in every fourth column of the right half, between those that a plain sample would read."""
    image = np.random.default_rng(0).integers(0, 20, SHAPE, np.uint8)
    image[:, 1601::4] += 200
    seeds = np.zeros(SHAPE, np.uint8)
    seeds[100:300, [1500, 1700, 1702, 1703]], seeds[100:300, [1701, 1705]] = 1, 2
    return image, seeds


@pytest.fixture
def field(show, grid):
    image, seeds = grid
    return lambda: show(image, seeds=seeds, reach="everywhere", smoothness=0, page={"viewport": WINDOW})


@pytest.fixture
def gate(monkeypatch):
    """After `gate.close(open_from)`, exact reads left of that column wait for `gate.open()`. `gate.reads` lists all."""

    class Gate:
        opened, column, reads = threading.Event(), 0, []
        open = opened.set

        def close(self, open_from):
            self.column = open_from
            self.reads.clear()
            self.opened.clear()

    gate, plain = Gate(), Result.labels_in

    def labels_in(result, window, step=1, exact=None):
        if exact is not False:
            gate.reads.append((result, window))
            if window.stop[2] <= gate.column:
                gate.opened.wait(60)
        return plain(result, window, step, exact)

    monkeypatch.setattr(Result, "labels_in", labels_in)
    yield gate
    gate.open()


def blocks(plane):
    return plane.reshape(SHAPE[0] // 4, 4, SHAPE[1] // 4, 4).mean(axis=(1, 3))


def assert_shows_the_reduced_export(view):
    second = blocks(view.w.labels == 2)[..., None]
    shown = view.pixels("overlay").astype(float)
    assert np.abs(shown[..., :3] - (second * BLUE + (1 - second) * ORANGE)).max() <= 2
    assert shown[..., 3].min() >= 254


def assert_legend_is_exact(view, shares, whole="the image"):
    for chip, share in zip(view.root.locator(".jsg-share").all(), shares, strict=True):
        expect(chip).to_have_attribute("title", f"{100 * share:.2f}% of {whole}")


def test_zoomed_out_each_block_has_its_classes_shares_and_so_do_legend_readout_and_snapshot(field):
    view = field()
    assert (view.w.labels[:, 1601::4] == 2).mean() > 0.99 > 0.3 > (view.w.labels == 2).mean()
    assert_shows_the_reduced_export(view)
    assert_legend_is_exact(view, view.w.result.areas()["share"])
    view.page.mouse.move(*view.points((0.1, 0.9))[0])
    expect(view.root.locator(".jsg-readout")).to_contain_text("≈ left 75%, right 25%")

    blue = np.asarray(view.w.snapshot())[..., 2].astype(float)
    assert blue[:, 500:].mean() - blue[:, :300].mean() == pytest.approx(0.45 * 0.25 * BLUE[2], abs=1.5)

    assert view.press("o").settle().pixels("overlay")[:, 500:, 3].min() >= 254  # every block there has an outline
    view.press("o", "1").button("Edit class").click()
    view.button("Hide class").click()
    assert np.abs(view.settle().pixels("overlay")[..., 3] - 255 * blocks(view.w.labels == 2)).max() <= 1


def test_maps_are_the_means_of_the_results_own(field):
    view = field().press("2", "p").settle()
    view.page.mouse.move(*view.points((0.105, 0.9006))[0])
    readout = view.settle().root.locator(".jsg-readout")
    expect(readout).to_contain_text("probability ≈")
    assert float(readout.inner_text().split()[-1]) == pytest.approx(blocks(view.w.probabilities[1])[10, 720], abs=0.011)


def test_it_fills_in_from_the_stroke_and_says_what_is_pending(field, gate):
    view, sent = field(), Counter()
    send = view.w.send
    view.w.send = lambda reply, buffers=None: (sent.update(t[0] for t in reply.get("tiles", [])), send(reply, buffers))
    gate.close(open_from=2048)
    view.press("r", "2").drag((0.1, 0.97), (0.3, 0.99))
    expect(view.root.get_by_text("Filling in…")).to_be_visible()
    view.page.wait_for_function(
        """() => { const canvas = document.querySelector("[data-layer=overlay]");
            const alpha = (x) => canvas.getContext("2d").getImageData(x * canvas.width, 80, 1, 1).data[3];
            return alpha(0.99) > 250 && alpha(0.1) < 128; }"""
    )
    assert gate.reads[0][1].stop[2] == SHAPE[1]
    expect(view.root).to_have_attribute("aria-busy", "true")
    expect(view.button("left")).to_contain_text("…")
    view.page.mouse.move(*view.points((0.5, 0.1))[0])
    expect(view.root.locator(".jsg-readout")).to_contain_text("col 32")
    expect(view.root.locator(".jsg-readout")).not_to_contain_text("left")

    gate.open()
    assert_shows_the_reduced_export(view.settle())
    expect(view.root.get_by_text("Filling in…")).to_be_hidden()
    assert set(sent.values()) == {1}
    assert set(Counter(window for _, window in gate.reads).values()) == {1}


def test_a_new_stroke_drops_the_filling(field, gate):
    view = field()
    gate.close(open_from=3072)
    view.press("r", "2").drag((0.1, 0.97), (0.3, 0.99))
    expect(view.root.get_by_text("Filling in…")).to_be_visible()
    view.drag((0.6, 0.97), (0.8, 0.99))
    view.page.wait_for_function("line.requests.at(-1).first === 3")  # both are acknowledged
    gate.open()
    assert_shows_the_reduced_export(view.settle())
    first = gate.reads[0][0]
    assert sum(result is first for result, _ in gate.reads) <= 1 + thread_count()


def test_what_is_too_large_to_solve_is_striped_and_not_counted(field, monkeypatch):
    monkeypatch.setattr(reduction, "MOST_SOLVED", 3 * 400 * 512)
    view = field()
    expect(view.root.get_by_text("Zoom in for the rest")).to_be_visible()
    shown = view.pixels("overlay").astype(int)
    assert np.ptp(shown[:, :100, :3], axis=2).max() == 0 < np.ptp(shown[:, :100, 0])  # grey stripes
    assert shown[:, 300:500, 3].min() >= 254
    expect(view.button("left")).to_contain_text("–")
    with pytest.warns(UserWarning, match="no labels"):
        view.w.snapshot()


def test_a_scenes_preview_is_faded_until_it_is_replaced(show, gate):
    image = np.random.default_rng(0).integers(0, 40, SHAPE, np.uint8)
    image[80:320, 1000:2200] += 150
    view = show(image, reach="near", page={"viewport": WINDOW})
    view.press("r").paint(1, (0.02, 0.02), (0.08, 0.98))
    gate.close(open_from=SHAPE[1])
    view.press("2").drag((0.4, 0.4), (0.6, 0.6))
    view.page.wait_for_function(
        """() => { const [red, , , alpha] =
            document.querySelector("[data-layer=overlay]").getContext("2d").getImageData(400, 50, 1, 1).data;
            return red < 100 && alpha > 0 && alpha < 128; }"""
    )
    expect(view.root).to_have_attribute("aria-busy", "true")
    gate.open()
    assert_shows_the_reduced_export(view.settle())


def test_shares_are_of_the_whole_slice_when_zoomed_in_and_exact_when_done(show, grid):
    image, seeds = grid
    view = show(
        [image, image[:40, :40]], seeds=[seeds, None], reach="everywhere", smoothness=0, page={"viewport": WINDOW}
    )
    view.press(*"+" * 7).settle().press("r").paint(2, (0.1, 0.1), (0.9, 0.4))
    shares = view.w.result[0].areas()["share"]
    assert_legend_is_exact(view, shares)
    view.press("d", "f").settle().w.configure(smoothness=16)
    assert_legend_is_exact(view.sync(), shares)
    assert np.abs(view.pixels("overlay")[..., 2] - BLUE[2] * blocks(view.w.labels[0] == 2)).max() <= 2


def test_a_tiled_stacks_legend_is_that_of_the_slice(show, monkeypatch):
    monkeypatch.setattr("jupyseg.core.tiling.WHOLE", 20_000)
    monkeypatch.setattr("jupyseg.core.tiling.STACK_TILE", (2, 64, 64))
    image, seeds = np.random.default_rng(0).integers(0, 20, (4, 90, 120), np.uint8), np.zeros((4, 90, 120), np.uint8)
    for z in range(4):
        image[z, :, : 20 + 23 * z] += 200
    seeds[0, 20:70, 5], seeds[0, 20:70, 110] = 1, 2
    view = show(image, seeds=seeds, color="gray", reach="everywhere").press("ArrowUp", "ArrowUp").settle()
    assert_legend_is_exact(view, view.w.result.areas(by_slice=True).query("slice == 2")["share"], "this slice")
    expect(view.root.get_by_text("% of this slice")).to_be_visible()


def test_accept_and_jump_take_the_results_own_pixels(field):
    view = field()
    labels = view.w.labels
    view.paint("w", (0.5, 0.1))
    added = (view.w.seeds == 1) & (np.arange(SHAPE[1]) < 1400)
    assert added.sum() > 100_000 and (labels[added] == 1).all()

    expect(ring := view.press("j").root.locator(".jsg-doubt")).to_be_visible()
    box = ring.bounding_box()
    view.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    words = view.settle().root.locator(".jsg-readout").inner_text().replace(",", "").split()
    row, col = int(words[1]), int(words[3])
    doubt = 1 - np.ptp(view.w.probabilities, axis=0)
    assert doubt[max(0, row - 66) : row + 67, max(0, col - 66) : col + 67].mean() > doubt.mean()


def test_a_small_image_that_is_shown_smaller_keeps_its_fine_lines(show, grid):
    image, seeds = (plane[100:300] for plane in grid)
    view = show(image, seeds=seeds, reach="everywhere", smoothness=0, page={"viewport": WINDOW})
    blue = view.pixels("overlay")[:, 450:750, 2].mean(axis=0) / BLUE[2]
    assert blue == pytest.approx(np.full(300, (view.w.labels[:, 1800:3000] == 2).mean()), abs=0.03)

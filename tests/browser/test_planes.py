"""A volume from the side, its three planes together, and a clip."""

from zipfile import ZipFile

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import ndimage

import jupyseg
from jupyseg.core import tiling
from jupyseg.image import Image

SHAPE, SPACING = (24, 80, 120), (3, 1, 1)
CENTRES = [(7, 25, 30), (16, 40, 60), (12, 60, 95)]


@pytest.fixture
def balls():
    voxels = np.moveaxis(np.indices(SHAPE), 0, -1)
    inside = np.any([np.linalg.norm((voxels - centre) * SPACING, axis=-1) < 13 for centre in CENTRES], axis=0)
    seeds = np.zeros(SHAPE, np.uint8)
    seeds[16, 70, 5:115] = seeds[16, 5:70, 10] = 1
    seeds[16, 40, 53:68] = 2
    return (inside * 150 + np.random.default_rng(0).integers(0, 40, SHAPE)).astype(np.uint8), seeds


def labels_on(view, shape):
    """The class whose colour the main overlay has in the middle of each pixel."""
    pixels = view.pixels("overlay")
    rows, cols = (((np.arange(n) + 0.5) * size / n).astype(int) for n, size in zip(shape, pixels.shape, strict=False))
    colors = [[0, 0, 0], *(list(bytes.fromhex(entry.color[1:])) for entry in view.w.classes)]
    return abs(pixels[np.ix_(rows, cols)][..., None, :3] - np.array(colors)).sum(axis=-1).argmin(axis=-1)


@pytest.mark.parametrize("tiled", [False, True])
def test_a_plane_from_the_side_has_true_proportions_a_round_brush_and_the_exact_overlay(
    show, balls, tiled, monkeypatch
):
    if tiled:
        monkeypatch.setattr(tiling, "WHOLE", 200_000)
    view = show(balls[0], seeds=balls[1], spacing=SPACING)
    view.button("YZ").click()
    box = view.settle().canvas.bounding_box()
    assert box["width"] / box["height"] == pytest.approx(80 / 72, rel=0.01) and view.w.result.tiled == tiled
    view.press(*"]]]]]]").paint(1, (0.2, 0.8))
    z, y, x = np.argwhere(view.w.seeds != balls[1]).T
    assert set(x) == {60} and (np.ptp(z) + 1) * 3 == np.ptp(y) + 1 == 15
    assert (labels_on(view, (24, 80)) == view.w.labels[:, :, 60]).all()
    view.press("ArrowUp", "ArrowUp", "Control+z").settle()
    expect(view.root.get_by_role("slider", name="Column")).to_have_value("60")

    view.button("XZ").click()
    assert (labels_on(view.settle(), (24, 120)) == view.w.labels[:, 40]).all()
    assert view.w.snapshot().size == (120, 72)
    view.press("p", "2").settle()
    assert view.color("overlay", 16.5 / 24, 0.5)[1] > 200 > view.color("overlay", 0.1, 0.1)[1]
    view.paint("w", (16.5 / 24, 0.5))
    assert ((view.w.seeds == 2)[:, 40] >= (balls[0][:, 40] > 100)).mean() > 0.99
    view.press("m").root.get_by_role("group", name="Region's shape").get_by_label("Rectangle").click()
    view.paint("m", (12.5 / 24, 0.5 / 120), (23.5 / 24, 89.5 / 120))
    assert ndimage.find_objects(view.w.mask * 1) == [np.s_[12:24, 0:80, 0:90]]


def test_three_planes_follow_the_crosshair_and_objects_are_cut_in_any(show, balls):
    view = show(balls[0], seeds=balls[1], spacing=SPACING, objects=[2])
    view.button("All").click()
    view.settle().paint("l", (25.5 / 80, 30.5 / 120))
    view.canvas = view.root.locator("[data-layer=picture]").nth(1)
    view.paint("l", (7.5 / 24, 30.5 / 120))
    expect(view.root.locator(".jsg-readout")).to_contain_text("slice 7, row 25, col 30")
    expect(view.root.get_by_role("slider", name="Slice")).to_have_value("7")
    drawn = "canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"
    assert [own.evaluate(drawn) for own in view.root.locator("[data-layer=objects]").all()] == [True] * 3
    view.paint("x", (7.5 / 24, 0.1), (7.5 / 24, 0.4))
    assert 0 < view.w.instances[5, 25, 30] != view.w.instances[9, 25, 30] > 0

    view.press("Control+s").page.wait_for_function("line.errands.some(({ type }) => type === 'picture')")
    view.rerun(balls[0], seeds=balls[1], spacing=SPACING, classes=["left", "right"])
    expect(view.root.locator(".jsg-stage:visible")).to_have_count(3)
    assert view.w.session.display.planes.crosshair == [25, 30]


def test_jump_goes_to_a_doubtful_slice_away_from_the_marked_one(show, balls):
    image = balls[0].copy()
    image[3:6, 10:70, 50:110] = np.random.default_rng(1).integers(60, 130, (3, 60, 60))
    view = show(image, seeds=balls[1], spacing=SPACING, reach="everywhere")
    view.press("j").settle()
    expect(view.root.get_by_role("slider", name="Slice")).not_to_have_value("16")
    assert 3 <= view.settle().w.session.slice < 6


def test_a_tap_on_space_plays_a_clip_and_holding_it_pans(show, halves):
    clip = Image(np.stack([np.roll(halves[..., 0], 5 * n, 1) for n in range(6)]), "zyx", is_time=True, interval=0.04)
    view = show(clip)
    expect(view.button("XZ")).to_be_hidden()
    view.press(" ").page.wait_for_function("line.requests.some(({ slice }) => slice === 5)")
    view.press(" ")
    expect(view.button("Play")).to_have_attribute("aria-pressed", "false")
    view.root.get_by_role("slider", name="Frame").fill("2")
    expect(view.root).to_contain_text("frame 2 of 0–5 · 0.08 s")
    view.press().page.keyboard.down(" ")
    view.drag((0.5, 0.5), (0.5, 0.6))
    view.page.keyboard.up(" ")
    expect(view.settle().button("Play")).to_have_attribute("aria-pressed", "false")
    assert not view.w.seeds.any()


@pytest.mark.parametrize("deep", [False, True])
def test_objects_keep_their_colour_and_name_their_track_through_time(show, deep, tmp_path):
    time, z, rows, cols = np.indices((3, 7, 60, 100))
    inside = (np.hypot(rows - 40 + 9 * time, cols - 25) < 9) | (np.hypot(rows - 24 - 9 * time, cols - 70) < 9)
    inside &= abs(z - 3) < 3
    image, seeds = (inside * 150 + np.random.default_rng(0).integers(0, 30, z.shape)).astype(np.uint8), np.uint8(z * 0)
    seeds[0, 3, 5:55, 48] = seeds[0, 3, 3, 5:95] = seeds[0, 0, 40, 15:35] = 1
    seeds[0, 3, 40, 19:32] = seeds[0, 3, 24, 64:77] = 2
    image, seeds = (image, seeds) if deep else (image[:, 3], seeds[:, 3])
    view = show(image, seeds=seeds, time_axis=0, interval=90, objects=[2], reach="everywhere")
    if deep:
        view.root.get_by_role("slider", name="Slice").fill("3")
    view.button("Colours").click()
    seen = []
    for frame in (0, 2):
        view.root.get_by_role("slider", name="Frame").fill(str(frame))
        view.settle().page.mouse.move(*view.points(place := ((40.5 - 9 * frame) / 60, 0.25))[0])
        track = view.w.result.tracks[view.w.instances[(frame, *[3] * deep, 40 - 9 * frame, 25)] - 1]
        expect(view.root.get_by_role("tooltip")).to_contain_text(f"track {track}")
        seen.append((track, view.color("objects", *place)))
    assert seen[0] == seen[1]
    expect(view.root).to_contain_text("frame 2 of 0–2 · 0:03:00")

    w = view.paint(1, (0.95, 0.1), (0.95, 0.3)).w
    assert w.seeds.shape == seeds.shape and w.seeds[2].any()
    assert (w.instances == jupyseg.segment(image, w.seeds, pins=w.pins, **w.settings).instances).all()
    assert (np.asarray(jupyseg.read_image(*w.export(tmp_path))) == w.labels).all()
    if deep:
        view.button("Files").click()
        view.root.get_by_label("Export format").select_option("Meshes")
        with view.page.expect_download() as download:
            view.button("Export").click()
        assert len(ZipFile(download.value.path()).namelist()) == 3

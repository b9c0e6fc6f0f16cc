import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from jupyseg.core.cache import Cache
from jupyseg.core.window import Window
from jupyseg.image import Image, as_image
from jupyseg.objects.selecting.boxes import Raster
from jupyseg.pipeline.selection import Selector


def selector(image, backbone=None, **reading):
    opened = image if isinstance(image, Image) else as_image(image, **reading)
    return Selector(lambda: opened, Cache(2**28), backbone)


def select(image, *prompts, **options):
    return selector(image).select(*prompts, **options).whole(as_image(image).pixel_shape)


def iou(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()


def noisy(mask, seed=0):
    return (0.3 + 0.4 * mask + np.random.default_rng(seed).normal(0, 0.04, mask.shape)).astype(np.float32)


def disc(shape, centre, radius):
    rows, cols = np.ogrid[: shape[0], : shape[1]]
    return np.hypot(rows - centre[0], cols - centre[1]) < radius


class Vast:
    """A lazy image of 60,000² pixels, with a disc of radius 9 every 100. It counts the pixels that are read."""

    shape, dtype, ndim = (60_000, 60_000), np.dtype(np.uint8), 2

    def __init__(self):
        self.read = 0

    def __getitem__(self, index):
        rows, cols = (np.arange(*own.indices(60_000)) % 100 - 50 for own in index)
        self.read += len(rows) * len(cols)
        return np.where(np.hypot(rows[:, None], cols) < 9, 200, 40).astype(np.uint8)


def test_a_click_selects_one_of_many_look_alikes(discs):
    case = discs()
    assert iou(select(case.image, [(20, 20)]), case.first) > 0.9


def test_a_box_selects_a_coin_and_nothing_beyond_itself():
    image = data.coins()
    parts = ndimage.label(ndimage.binary_fill_holes(image > 110))[0]
    truth = parts == parts[195, 212]
    rows, cols = ndimage.find_objects(truth.view(np.uint8))[0]
    assert iou(select(image, box=(rows.start - 2, cols.start - 2, rows.stop + 2, cols.stop + 2)), truth) > 0.9
    half = select(image, box=(rows.start, cols.start, 195, cols.stop))
    assert half[:195].any() and not half[195:].any()


def test_more_clicks_add_and_take_away():
    left, right = disc((120, 160), (60, 55), 26), disc((120, 160), (60, 103), 26)
    image = noisy(np.maximum(left, 0.6 * right))
    assert iou(select(image, [(60, 55), (60, 103)]), left | right) > 0.9
    assert iou(select(image, [(60, 55)], [(60, 103)]), left) > 0.9


def test_a_later_click_moves_an_outline_that_the_image_does_not_show_and_leaves_the_rest():
    bright = disc((140, 160), (70, 70), 40)
    added, image = disc((140, 160), (70, 116), 8), noisy(bright)
    before, after = select(image, [(70, 70)]), select(image, [(70, 70), (70, 119)])
    assert before[added].mean() < 0.2 and after[added].mean() > 0.9
    assert iou(after[:, :90], before[:, :90]) > 0.96


def test_a_click_adds_to_what_a_box_selected():
    large, small = disc((100, 140), (50, 50), 30), disc((100, 140), (72, 98), 8)
    assert iou(select(noisy(large | small), [(72, 98)], box=(18, 18, 82, 108)), large | small) > 0.9


def test_a_click_far_beyond_the_first_picture_adds_its_object():
    truth = disc((300, 2600), (150, 200), 60) | disc((300, 2600), (150, 2300), 60)
    assert iou(select(noisy(truth), [(150, 200), (150, 2300)]), truth) > 0.8


def test_all_the_pixels_of_a_stroke_can_be_the_points():
    truth = disc((90, 110), (40, 60), 20)
    assert iou(select(noisy(truth), np.argwhere(disc((90, 110), (40, 60), 12))), truth) > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_any_clicks_are_obeyed_whatever_came_before(seed):
    rng, image = np.random.default_rng(seed), data.astronaut()[::3, ::2]
    clicks = np.transpose(np.unravel_index(rng.choice(171 * 255, 12, replace=False), (171, 255)))
    inside, outside = clicks[:6], np.vstack([clicks[6:], clicks[0] + (0, 1)])
    used = selector(image)
    used.select(outside[:2], inside[:1])
    used.select(inside[:3], outside[1:3])
    mask = used.select(inside, outside).whole(image.shape[:2])
    assert mask[tuple(inside.T)].all() and not mask[tuple(outside.T)].any()
    np.testing.assert_array_equal(select(image, inside, outside), mask)


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: (image * 4000 + 20_000).astype(np.uint16),
        lambda image: -1e-6 * image.astype(np.float64),
        lambda image: image > 0.5,
        lambda image: np.stack([image, 0 * image], -1),
        lambda image: image[..., None] * np.linspace(-1, 2, 9),
    ],
)
def test_any_dtype_and_channels(convert):
    truth = disc((90, 110), (40, 60), 20)
    image = convert(noisy(truth))
    found = selector(image, channel_axis=-1 if image.ndim == 3 else None).select([(42, 57)])
    assert iou(found.whole(truth.shape), truth) > 0.93


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (3, 3), (70, 90), (2, 3000)])
def test_a_tiny_or_blank_image_gives_the_click_at_least(shape):
    assert select(np.zeros(shape), [(0, 0)])[0, 0]
    assert select(np.zeros(shape), box=(0, 0, 1, 1)).sum() == 1


def test_no_data_is_never_selected():
    truth = disc((90, 110), (40, 60), 20)
    image = noisy(truth)
    image[:, 70:] = np.nan
    mask = select(image, [(40, 55)])
    assert not mask[:, 70:].any() and iou(mask[:, :70], truth[:, :70]) > 0.9
    assert not select(image, box=(10, 75, 60, 100)).any()
    assert selector(image).preview((40, 75)) is None
    with pytest.raises(ValueError, match=r"no data at \(40, 75\)"):
        select(image, [(40, 75)])


@pytest.mark.parametrize(
    ("prompts", "message"),
    [
        ({}, "Nothing says where"),
        ({"outside": [(1, 1)]}, "Nothing says where"),
        ({"points": [(20, 5)]}, r"\(20, 5\) in points is not on the image"),
        ({"points": [(5, 5)], "outside": [(-1, 5)]}, "in outside is not on the image"),
        ({"points": [(5, 5)], "outside": [(5.2, 5)]}, r"\(5, 5\) is in both"),
        ({"points": [(0, 5, 5)]}, r"a list of \(row, col\)"),
        ({"points": [(5, np.nan)]}, "a list of"),
        ({"points": "here"}, "a list of"),
        ({"box": (9, 2, 3, 8)}, "is empty"),
        ({"box": (3, 2, 3, 8)}, "is empty"),
        ({"box": (25, 2, 30, 8)}, "not on the image"),
        ({"box": (1, 2, 3)}, r"box is \(top, left, bottom, right\)"),
        ({"points": [(5, 5)], "window": (40, 0, 50, 9)}, "holds no pixel"),
    ],
)
def test_bad_prompts_get_a_clear_error(prompts, message):
    with pytest.raises(ValueError, match=message):
        selector(np.zeros((20, 30))).select(**prompts)


@pytest.mark.parametrize("window", [None, (41_000, 6_900, 41_300, 7_300)])
def test_a_small_object_in_a_vast_image_costs_what_it_would_in_a_small_one(window):
    vast = Vast()
    found = selector(Image(vast, "yx")).select([(41_152, 7_049)], window=window)
    assert vast.read < 2 * 1024**2
    _, top, left = found.window.start
    assert iou(found.mask[0], disc(found.mask.shape[1:], (41_150 - top, 7_050 - left), 9)) > 0.9


def test_an_object_that_runs_out_of_the_window_is_whole():
    truth = disc((1500, 1600), (700, 800), 600)
    chosen = selector(noisy(truth))
    exact, rough = (chosen.select([(700, 300)], window=(600, 150, 800, 400), exact=own) for own in (True, False))
    assert exact.step == 1 and iou(exact.whole(truth.shape), truth) > 0.99
    assert rough.step > 1 and iou(rough.whole(truth.shape), truth) > 0.98


def test_a_preview_waits_for_nothing_and_threads_agree(discs):
    case = discs()
    chosen = selector(case.image)
    assert not chosen.ready() and chosen.preview((20, 20)) is None and not chosen.ready()
    with ThreadPoolExecutor(3) as pool:
        masks = [own.whole((160, 200)) for own in pool.map(chosen.select, [[(20, 20)]] * 3)]
    assert chosen.ready() and chosen.ready((10, 10, 50, 50))
    for mask in masks:
        np.testing.assert_array_equal(mask, chosen.preview((20, 20)).whole((160, 200)))


@pytest.fixture
def beads():
    """Two balls that touch, one above the other, and the volume."""
    z, rows, cols = np.ogrid[:40, :48, :56]
    first, second = (np.sqrt((z - at) ** 2 + (rows - 22) ** 2 + (cols - 30) ** 2) < 8.5 for at in (11, 27))
    return first, second, noisy(first | second)


@pytest.mark.parametrize("shown", [None, Window((0, 22, 0), (40, 23, 56)), Window((0, 0, 30), (40, 48, 31))])
def test_an_object_grows_through_the_slices_of_any_plane_and_stops_where_it_ends(beads, shown):
    first, _, volume = beads
    assert iou(select(volume, [(11, 22, 30)], [(27, 22, 30)] if shown else [], window=shown), first) > 0.8


def test_an_object_does_not_grow_into_a_microscopes_blur():
    z, rows, cols = np.ogrid[:40, :64, :64]
    balls = np.sqrt((z - 20) ** 2 + (rows % 32 - 16) ** 2 + (cols % 32 - 16) ** 2) < 8
    volume = noisy(ndimage.gaussian_filter(balls * 1.0, (5, 1, 1)))
    assert iou(select(volume, box=(20, 7, 7, 26, 26)), balls & (rows < 32) & (cols < 32)) > 0.75


def test_growth_can_be_kept_to_a_slice_or_corrected_on_another(beads):
    first, second, volume = beads
    flat = select(volume, box=(11, 12, 20, 33, 41), grow=False)
    assert iou(flat[11], first[11]) > 0.9 and flat.sum() == flat[11].sum()
    assert iou(select(volume, [(9, 22, 30), (27, 22, 30)]), first | second) > 0.85
    cut = select(volume, [(11, 22, 30)], [(14, 22, 30)])
    assert cut[12].any() and not cut[14:].any()


def test_a_moving_object_is_followed_through_time():
    truth = np.stack([disc((60, 100), (30, 20 + 4 * frame), 12) for frame in range(12)])
    clip = replace(as_image(noisy(truth)), is_time=True)
    assert iou(selector(clip).select([(3, 30, 32)]).whole(truth.shape), truth) > 0.9


def test_a_raster_is_resampled_as_scipy_does():
    values = np.random.default_rng(0).random((12, 15), np.float32)
    found = Raster(values, np.array([[10.0, 20], [34, 50]])).over(np.array([[7.0, 25], [30, 55]]), (46, 40))
    at = np.meshgrid(-2 + (np.arange(46) + 0.5) / 4, 2 + (np.arange(40) + 0.5) * 0.375, indexing="ij")
    np.testing.assert_allclose(found, ndimage.map_coordinates(values, at, order=1, mode="nearest"), atol=1e-5)


def test_selecting_and_naming_sam_import_no_pytorch():
    code = """
import sys, numpy, jupyseg.priors.backbones as backbones
from jupyseg import Segmenter
if backbones.is_installed():
    backbones.as_backbone("sam")
assert Segmenter(numpy.eye(30)).select([(3, 3)])[3, 3] and "torch" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

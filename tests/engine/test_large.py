"""Tiles, overviews and stacks."""

import numpy as np
import pytest
from skimage import data, draw

import jupyseg
from jupyseg import segmenter
from jupyseg.core.window import Window
from jupyseg.evaluation import dice


@pytest.fixture(scope="module")
def large():
    small = np.zeros((300, 451), np.uint8)
    small[150:153, 100:300], small[10:200, 437:440], small[110:116, 165:180] = 1, 2, 3
    image, seeds = (array.repeat(3, 0).repeat(3, 1) for array in (data.chelsea(), small))
    return image, seeds, jupyseg.segment(image, seeds), jupyseg.segment(data.chelsea(), small)


def test_a_large_image_gets_the_answer_of_the_small_one(large):
    *_, result, small = large
    assert (result.tiled, small.tiled) == (True, False)
    assert np.mean(result.labels[1::3, 1::3] == small.labels) > 0.93
    overview = result.labels_in(Window.whole(result.image.extent), 3)
    assert np.mean(overview[0] == result.labels[::3, ::3]) > 0.98


def test_viewport_order_and_memory_change_nothing(large, monkeypatch):
    image, seeds, expected, _ = large
    monkeypatch.setattr(segmenter, "MEMORY_BUDGET", 1)
    result = jupyseg.Segmenter(image).segment(seeds)
    for window, step in [(Window((0, 700, 1000), (1, 900, 1353)), 1), (Window((0, 499, 3), (1, 530, 1030)), 7)]:
        part = (..., *(slice(s.start, s.stop, step) for s in window.slices[1:]))
        np.testing.assert_array_equal(result.labels_in(window, step, exact=True)[0], expected.labels[part])
        np.testing.assert_array_equal(result.probabilities_in(window, step, True)[:, 0], expected.probabilities[part])
    np.testing.assert_array_equal(result.labels, expected.labels)
    np.testing.assert_array_equal(result.labels[seeds > 0], seeds[seeds > 0])


@pytest.mark.parametrize("kind", ["lines", "specks"])
def test_structures_too_fine_for_the_overview_appear(kind):
    rng, truth = np.random.default_rng(0), np.ones((1700, 1800), np.uint8)
    for y, x in rng.integers(50, 1500, (60, 2)):
        truth[draw.line(y, x, y + 150, x + 90) if kind == "lines" else draw.disk((y, x), 2)] = 2
    image = (60 * truth + rng.normal(0, 8, truth.shape)).astype(np.uint8)
    seeds = np.zeros_like(truth)
    seeds[:500, :700], seeds[20:30, 100:1500] = 2 * (truth[:500, :700] == 2), 1
    assert dice(jupyseg.segment(image, seeds).labels, truth) > 0.9


def test_missing_data_in_a_large_image(discs):
    case = discs((1100, 1150), pitch=150, radius=40)
    case.image[140:700, 300:900] = np.nan
    labels = jupyseg.segment(case.image, case.seeds).labels
    np.testing.assert_array_equal(labels == 0, np.isnan(case.image))
    assert dice(labels, case.truth * (labels > 0)) > 0.97


@pytest.mark.parametrize("extent", [(2, 60, 70), (40, 64, 64), (80, 128, 128)])
def test_strokes_on_one_slice_segment_a_ball(extent):
    radii = np.sqrt(sum((at - n // 2) ** 2 for at, n in zip(np.indices(extent), extent, strict=True)))
    truth = 1 + (radii < extent[1] / 4).astype(np.uint8)
    image = truth + np.random.default_rng(0).normal(0, 0.5, extent)
    seeds, (z, y, x) = np.zeros_like(truth), (n // 2 for n in extent)
    seeds[z, y - 2 : y + 2, x - 10 : x + 10], seeds[z, 4:8, 5:-5] = 2, 1
    result = jupyseg.segment(image, seeds)
    assert result.probabilities.shape == (2, *extent)
    assert dice(result.labels, truth) > 0.96


def test_spacing_sets_how_much_slices_hold_together():
    image = np.random.default_rng(0).normal(0, 1, (12, 48, 48)) + np.linspace(-1, 1, 48)
    seeds = np.zeros(image.shape, np.uint8)
    seeds[:, :, :6], seeds[:, :, -6:] = 1, 2
    changes = [
        np.count_nonzero(
            np.diff(jupyseg.segment(image, seeds, spacing=(depth, 1, 1), reach="everywhere").labels, axis=0)
        )
        for depth in (0.2, 50)
    ]
    assert changes[0] < 0.7 * changes[1]


def test_a_stack_is_normalised_as_one(discs):
    case = discs((80, 80))
    blank = np.random.default_rng(1).normal(0.3, 0.08, (80, 80))
    labels = jupyseg.segment(np.stack([case.image, blank]), np.stack([case.seeds, 0 * case.seeds])).labels
    assert dice(labels[0], case.truth) > 0.93
    assert (labels[1] == 1).all()

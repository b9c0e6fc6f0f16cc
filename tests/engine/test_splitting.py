"""The splitter's inner loops against SciPy and scikit-image, and its result on every kind of drawn specimen."""

from dataclasses import replace

import drawn
import numpy as np
import pytest
from drawn import balls, dabs, discs, f1, photographed, shaded
from scipy import ndimage
from skimage import measure, morphology

import jupyseg
from jupyseg.image import as_image
from jupyseg.objects import relief
from jupyseg.objects.flooding import areas_and_edges, basins, fill_holes, regions, spread
from jupyseg.objects.merging import merged
from jupyseg.objects.stacking import stacked

SHAPES = [(1, 1, 1), (1, 1, 30), (1, 41, 37), (9, 17, 21)]


def smooth(shape, seed=0, sigma=1.5):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)


def same_partition(one, other):
    pairs = np.unique([one.ravel(), other.ravel()], axis=1)
    return ((one > 0) == (other > 0)).all() and pairs.shape[1] == len(np.unique(one)) == len(np.unique(other))


@pytest.mark.parametrize("shape", SHAPES)
def test_regions_and_their_sizes(shape):
    numbers = np.digitize(smooth(shape), [-0.03, 0.05]).astype(np.int32)
    found = regions(numbers)
    np.testing.assert_array_equal(found, measure.label(numbers, connectivity=1))
    areas, edges = areas_and_edges(found)
    for number in range(1, found.max() + 1):
        own = np.pad(found == number, 1)
        assert (areas[number], edges[number]) == (own.sum(), sum(np.diff(own, axis=a).sum() for a in (1, 2)))


@pytest.mark.parametrize("shape", SHAPES[1:])
def test_basins_run_from_one_for_each_region_to_one_for_each_peak(shape):
    heights = (smooth(shape) * 500).clip(0, 255).astype(np.uint8)
    assert same_partition(basins(heights, 0)[0], measure.label(heights > 0, connectivity=1))
    hills, peaks = basins(heights, 1)
    tops = measure.label(morphology.local_maxima(np.pad(heights, 1), connectivity=1), connectivity=1)
    assert hills.max() == tops.max()
    np.testing.assert_array_equal(peaks[1:], ndimage.maximum(heights, hills, range(1, len(peaks))))


@pytest.mark.parametrize("shape", SHAPES[1:])
def test_spreading_gives_the_nearest_number(shape):
    numbers = np.zeros(shape, np.int32)
    numbers.flat[np.random.default_rng(0).choice(numbers.size, 5, False)] = range(1, 6)
    steps = np.array([ndimage.distance_transform_cdt(numbers != n, "taxicab") for n in range(1, 6)])
    spread(numbers, np.ones(shape, bool))
    np.testing.assert_array_equal(np.take_along_axis(steps, numbers[None] - 1, 0)[0], steps.min(axis=0))


def test_only_holes_in_one_object_are_filled():
    numbers = regions(smooth((2, 60, 60), sigma=0.7) > -0.1, linked=False)
    numbers[:, :, 30:] *= 1000
    expected = numbers.copy()
    for z, plane in enumerate(numbers):
        for gap in measure.regionprops(measure.label(np.pad(plane == 0, 1, constant_values=True), connectivity=1))[1:]:
            own = np.zeros(plane.shape, bool)
            own[tuple(gap.coords.T - 1)] = True
            around = np.unique(plane[ndimage.binary_dilation(own) & ~own])
            expected[z][own] = around[0] if len(around) == 1 else 0
    assert (expected != numbers).any()
    fill_holes(numbers)
    np.testing.assert_array_equal(numbers, expected)


def test_a_weak_spot_in_a_seam_joins_nothing():
    hills = np.repeat(np.arange(1, 4, dtype=np.int32), 4)[None, None].repeat(20, axis=1)
    depth = np.ones(hills.shape, np.float32)
    depth[:, 1:, 3], depth[:, :2, 7] = 0.1, 0.1
    assert merged(hills, np.ones(4), depth, np.zeros_like(depth), 0.5, False).tolist() == [0, 1, 2, 2]


def test_slices_are_stacked_by_their_largest_overlaps():
    numbers = np.array([[[1, 1, 1, 2, 0, 0]], [[3, 3, 3, 3, 4, 4]], [[0, 5, 0, 0, 0, 6]]], np.int32)
    assert same_partition(stacked(numbers), np.array([0, 1, 2, 1, 3, 1, 3])[numbers])


def test_bands_do_not_change_the_relief(monkeypatch):
    planes = np.random.default_rng(0).random((4, 1, 603, 21), np.float32)
    whole = np.array(relief.relief_of(planes))
    monkeypatch.setattr(relief, "_MOST", 4000)
    np.testing.assert_allclose(relief.relief_of(planes), whole, atol=1e-4)


def test_every_kind_of_specimen_is_counted():
    scores = {
        name: f1(jupyseg.segment(image, seeds, objects=2).instances, truth)
        for name, image, seeds, truth in drawn.kinds()
    }
    assert {name: score for name, score in scores.items() if score < 0.85} == {}


def test_holes_are_filled_and_specks_dropped():
    truth = discs((140, 180), 12, 58)
    tones = (truth > 0) * 1.0
    for region in measure.regionprops(truth)[1::2]:
        row, col = map(int, region.centroid)
        tones[row - 2 : row + 2, col - 2 : col + 2] = 0
    tones[125:138:6, 10:170:12] = tones[126:138:6, 10:170:12] = 1
    result = jupyseg.segment(photographed(tones, 0.5), dabs(truth, (1, 3, 5)), objects=2, smoothness=0)
    assert f1(result.instances, truth) == 1
    assert (result.labels[ndimage.binary_erosion(truth > 0, iterations=2)] == 2).all()
    assert (result.labels[122:] == 1).all()


def test_a_stroke_brings_back_or_removes_a_whole_object():
    truth = discs((140, 180))
    dim, bright = truth == 9, truth == 15
    image = photographed(np.dstack([(truth > 0) & ~dim, dim * 0.3, bright * 0.3]), noise=0.01)
    seeds = dabs(truth, [15], 1, dabs(truth, (1, 4, 7, 9)))
    found = jupyseg.segment(image, seeds, objects=2, color="channels").instances
    assert f1(found, truth * ~bright) == 1


@pytest.mark.parametrize(("step", "spacing"), [(1, None), (2, None), (2, (2, 1, 1))])
def test_volumes(step, spacing):
    truth = balls((60, 60, 60))
    image = ndimage.gaussian_filter(shaded(truth), 1) + np.random.default_rng(0).normal(0, 0.05, truth.shape)
    truth = truth[::step]
    assert f1(jupyseg.segment(image[::step], dabs(truth), objects=2, spacing=spacing).instances, truth) > 0.85


def test_a_volume_that_is_blurred_along_its_axis_is_sharpened():
    points = np.moveaxis(np.indices((60, 56, 56)), 0, -1)
    truth = measure.label(np.linalg.norm(points % [15, 19, 19] - [7, 9, 9], axis=-1) < 6.9)  # columns of balls
    image = ndimage.gaussian_filter(shaded(truth), (4, 1, 1)) + np.random.default_rng(0).normal(0, 0.05, truth.shape)
    result = jupyseg.segment(image, dabs(truth, (1, 14, 23)), objects=2)
    assert result.model.counting.splitter.axial
    assert f1(result.instances, truth) > 0.9


def test_objects_run_through_slices_that_are_far_apart():
    truth = np.stack([np.roll(discs((96, 96)), 2 * z, axis=1) for z in range(4)])
    image = np.stack([photographed(plane > 0, seed=z) for z, plane in enumerate(truth)])
    seeds = np.pad(dabs(truth[0])[None], ((0, 3), (0, 0), (0, 0)))
    assert f1(jupyseg.segment(image, seeds, objects=2, color="gray", spacing=(20, 1, 1)).instances, truth) == 1


def test_each_frame_of_a_time_series_has_its_own_objects():
    truth = discs((96, 96))
    frames = replace(as_image(np.stack([photographed(truth > 0)] * 3), color="gray"), is_time=True)
    found = jupyseg.segment(frames, np.stack([dabs(truth), 0 * truth, 0 * truth]), objects=2).instances
    assert [f1(frame, truth) for frame in found] == [1, 1, 1]
    assert found.max() == 3 * truth.max()


def test_a_border_without_data_changes_nothing():
    truth = discs((130, 190), 14, 62)
    image, seeds, border = photographed(truth > 0), dabs(truth), ((13, 4), (7, 30))
    framed = jupyseg.segment(np.pad(image, border, constant_values=np.nan), np.pad(seeds, border), objects=2)
    np.testing.assert_array_equal(framed.instances, np.pad(jupyseg.segment(image, seeds, objects=2).instances, border))


@pytest.mark.parametrize("shape", [(1, 2), (1, 40), (3, 3), (2, 9, 9), (24, 24, 7)])
@pytest.mark.parametrize("counted", [[2], [3], [1, 2], [2, 3]])
@pytest.mark.parametrize("spread", [0, 1])
def test_tiny_and_blank_images_keep_their_marks(shape, counted, spread):
    image = np.random.default_rng(0).normal(0, spread, shape)
    seeds = np.zeros(shape[:2] if shape[-1] == 7 else shape, np.uint8)
    seeds.flat[0], seeds.flat[-1] = 1, 2
    reading = {"channel_axis": -1} if shape[-1] == 7 else {"color": "gray"}
    result = jupyseg.segment(image, seeds, objects=counted, classes=["a", "b", "unmarked"], **reading)
    np.testing.assert_array_equal(result.labels[seeds > 0], [1, 2])
    np.testing.assert_array_equal(result.instances > 0, np.isin(result.labels, counted))
    assert result.model.predict(image, channel_axis=reading.get("channel_axis")).instances.shape == seeds.shape


@pytest.mark.parametrize("trait", ["size", "shape", "brightness"])
def test_objects_are_typed_by_whatever_tells_the_marked_ones_apart(trait):
    rng, (rows, cols) = np.random.default_rng(0), np.indices((40, 40)) - 19.5
    second, truth = np.append(False, rng.random(42) < 0.5), np.zeros((240, 280), np.int32)
    for number, (top, left) in enumerate(np.ndindex(6, 7), 1):
        radius = rng.uniform(7, 9) * (1.45 if trait == "size" and second[number] else 1)
        long, turn = rng.uniform(1, 1.1) * (1.5 if trait == "shape" and second[number] else 1), rng.uniform(0, 3)
        along, across = rows * np.sin(turn) + cols * np.cos(turn), rows * np.cos(turn) - cols * np.sin(turn)
        truth[40 * top :, 40 * left :][:40, :40] = (np.hypot(along / long, across * long) < radius) * number
    image = photographed(shaded(truth, 0.1) * (1 + 0.4 * (trait == "brightness") * second[truth]), 0.7, 0.2)
    seeds = dabs(truth, np.flatnonzero(second)[:3], 3, dabs(truth, np.flatnonzero(~second)[1:4]))
    result = jupyseg.segment(image, seeds, objects=[2, 3])
    assert f1(result.instances, truth) == 1
    assert np.mean(ndimage.median(result.labels, truth, range(1, 43)) == 2 + second[1:]) > 0.95

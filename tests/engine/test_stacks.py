"""Volumes, sequences and series: telling them apart, and solving each as what it is."""

import dask.array
import numpy as np
import pytest
from scipy import ndimage
from skimage import data, feature

import jupyseg
from jupyseg.core import tiling
from jupyseg.core.window import Window
from jupyseg.evaluation import dice
from jupyseg.features import Volume
from jupyseg.image.motion import STEP, levels_of, motion
from jupyseg.image.normalisation import HIGH, LOW, Normalisation
from jupyseg.image.relation import relation_of
from jupyseg.image.sharpening import Sharpening
from jupyseg.image.view import View
from jupyseg.io.readers.images import open_image
from jupyseg.pipeline import label_store
from jupyseg.pipeline.sections import section_preview
from jupyseg.project.planes import Plane


def smooth_noise(shape, sigma, seed=0):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return (values / values.std()).astype(np.float32)


def noisy(values, deviation=0.05):
    return (values + np.random.default_rng(1).normal(0, deviation, values.shape)).astype(np.float32)


def clip(speed=9, frames=12, pan=0):
    """A disc that crosses the frame, and a look-alike that stays. Gives the frames, and where each disc is."""
    z, y, x = np.indices((frames, 120, 200))
    moving, still = np.hypot(y - 40 - z, x - 30 - speed * z) < 16, np.hypot(y - 95, x - 160 + pan * z) < 16
    ground, skin = smooth_noise((120, 200), 2), smooth_noise((120, 200), 2, 1)
    frames = np.stack([np.roll(0.3 + 0.06 * ground, -pan * n, 1) for n in range(frames)])
    frames = np.where(moving, 0.8 + 0.05 * skin[(y - z) % 120, (x - speed * z) % 200], frames)
    return noisy(np.where(still, 0.8 + 0.05 * skin[y, (x + pan * z) % 200], frames), 0.01), moving, still


def strokes_on_first_frame(frames):
    seeds = np.zeros(frames.shape, np.uint8)
    seeds[0, 38:42, 20:40], seeds[0, 93:97, 10:190], seeds[0, 8:11, 10:190] = 2, 1, 1
    return seeds


def relation(stack, **reading):
    image = open_image(stack, **reading)
    return relation_of(image, Normalisation.fit(image), View.whole(image.extent))


@pytest.mark.parametrize("shift", [(0, 0), (3, -5), (-21, 14), (1.5, 0.5)])
def test_motion_finds_a_shift(shift):
    first = (data.camera()[100:260, 150:350] / 255).astype(np.float32)
    second = ndimage.shift(first, shift, order=3, mode="nearest")
    one, other = (levels_of(own[None, None]) for own in (first, second))
    found, inner = motion(one, other), np.s_[..., 32 // STEP : -32 // STEP, 32 // STEP : -32 // STEP]
    assert np.median(found.shifts[inner], axis=(1, 2, 3)) == pytest.approx(shift, abs=0.25)
    assert found.returns(motion(other, one))[inner].mean() > 0.9


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (5, 3)])
def test_motion_of_tiny_slices(shape):
    levels = levels_of(np.random.default_rng(0).random((1, 1, *shape), np.float32))
    assert np.abs(motion(levels, levels).shifts).max() <= 0.5


def test_kinds_of_stack_are_told_apart():
    z, y, x = np.indices((24, 64, 64))
    ball = np.sqrt((z - 12) ** 2 + (y - 32) ** 2 + (x - 32) ** 2) < 10
    for volume in noisy(ball), noisy(ball, 1), noisy(smooth_noise(ball.shape, 3) > 0), np.zeros(ball.shape):
        assert relation(volume).kind == "volume"
    assert relation(noisy(smooth_noise((8, 128, 128), (0, 3, 3)) > 0)).kind == "series"
    assert relation(clip()[0]).kind == relation(clip(speed=4, pan=7)[0]).kind == "sequence"
    assert relation(np.tile(smooth_noise((32, 64, 64), 3), (4, 1, 1))).kind == "volume"
    assert relation(ball[12]) is None


def test_depth_follows_likeness_and_spacing():
    volume = smooth_noise((36, 96, 96), 3)
    assert [relation(volume[::step]).depth for step in (1, 3)] == pytest.approx([1, 3], abs=0.6)
    assert relation(volume, spacing=(4, 1, 1)).depth == 4


def test_curvatures_are_those_of_scikit_image():
    image = open_image(smooth_noise((24, 40, 40), 2))
    patch = Normalisation.fit(image).patch(image, Window.whole(image.extent))
    _, curvatures = Volume((1.5,)).planes(patch)
    hessian = feature.hessian_matrix(patch.values[0], 1.5, mode="reflect", use_gaussian_derivatives=False)
    expected, inner = 1.5**2 * feature.hessian_matrix_eigvals(hessian), np.s_[:, 6:-6, 6:-6, 6:-6]
    # Its second difference spans five pixels and ours three.
    assert np.abs(curvatures.values - expected)[inner].mean() < 0.1 * np.abs(expected)[inner].mean()


def test_volume_features_of_a_window_are_those_of_the_whole():
    image = open_image(smooth_noise((40, 24, 24), 2))
    normalisation, part = Normalisation.fit(image), Window((16, 0, 0), (20, 24, 24))
    whole, some = (Volume().planes(normalisation.patch(image, own)) for own in (Window.whole(image.extent), part))
    for expected, found in zip(whole, some, strict=True):
        np.testing.assert_allclose(found.values, expected.values[:, 16:20], atol=1e-4)


@pytest.fixture(scope="module")
def balls_and_tubes():
    """Every slice through the middle of a ball shows the same discs for both."""
    z, y, x = np.indices((42, 96, 96))
    across, tube = np.hypot(y % 24 - 12, x % 24 - 12), (y // 24 + x // 24) % 2 == 0
    truth = 1 + (tube & (across < 4)) + 2 * (~tube & (np.hypot(across, z % 14 - 7) < 4))
    seeds = np.zeros(truth.shape, np.uint8)
    seeds[21, :48] = (truth * ((across < 3) | (across > 7)))[21, :48]
    seeds[14, :48] = (truth == 1)[14, :48] & (across < 3)[14, :48]
    image = noisy(truth > 1, 0.1)
    return image, truth, jupyseg.segment(image, seeds, reach="everywhere")


def test_balls_are_told_from_tubes(balls_and_tubes):
    _, truth, result = balls_and_tubes
    assert dice(result.labels[:, 48:], truth[:, 48:]) > 0.85


def test_a_volumes_model_is_saved_and_works_by_chunks(balls_and_tubes, tmp_path):
    image, truth, result = balls_and_tubes
    result.model.save(tmp_path / "model")
    model = jupyseg.load_model(tmp_path / "model")
    whole = model.predict(image).labels
    assert dice(whole, truth) > 0.85
    assert (np.asarray(model.predict(dask.array.from_array(image, (8, 96, 96))).labels) == whole).mean() > 0.999
    assert model.predict(image[21]).labels.shape == (96, 96)


@pytest.fixture(scope="module")
def blurred_balls():
    """Balls that a blur across the slices draws out."""
    z, y, x = np.indices((42, 72, 72))
    inside = np.sqrt(((z + 5 * (y // 18 + x // 18)) % 18 - 9) ** 2 + (y % 18 - 9) ** 2 + (x % 18 - 9) ** 2) < 5.5
    seeds = np.zeros(inside.shape, np.uint8)
    seeds[21, 8:11] = 1 + ndimage.binary_erosion(inside)[21, 8:11]
    seeds[inside & (seeds == 1)] = 0
    return noisy(ndimage.gaussian_filter(inside * 1.0, (3.5, 1, 1))), seeds, 1 + inside


def sharpening(volume):
    image = open_image(volume)
    return Normalisation.fit(image).with_sharpening(image, View.whole(image.extent))


def test_only_a_blurred_volume_is_sharpened(blurred_balls):
    image, _, truth = blurred_balls
    assert sharpening(image).sharpening
    long_grains = smooth_noise(truth.shape, (7, 3, 3)) > 0.5
    for sharp in noisy(truth, 0.2), noisy(long_grains, 0.2), noisy(truth * 0, 1), truth * 0, image[:5]:
        assert sharpening(sharp).sharpening is None


def test_a_sharpened_window_is_scipys_unsharp_mask_of_the_whole(blurred_balls):
    image, normalisation = open_image(blurred_balls[0]), sharpening(blurred_balls[0])
    plain, mask = normalisation.unsharpened.patch(image, Window.whole(image.extent)).values[0], normalisation.sharpening
    calm = ndimage.gaussian_filter(plain, (1, 1.5, 1.5), truncate=3)
    expected = plain + mask.gain * (calm - ndimage.gaussian_filter1d(calm, mask.sigma, 0, truncate=3))
    found = normalisation.patch(image, Window((19, 0, 0), (22, 72, 72))).values[0]
    np.testing.assert_allclose(found, expected[19:22].clip(LOW, HIGH), atol=1e-4)


def test_sharpening_gives_the_balls_their_shape(blurred_balls, tmp_path, monkeypatch):
    image, seeds, truth = blurred_balls
    result = jupyseg.segment(image, seeds, reach="everywhere")
    result.model.save(tmp_path / "model")
    model = jupyseg.load_model(tmp_path / "model")
    assert min(dice(result.labels, truth), dice(model.predict(image).labels, truth)) > 0.88
    with monkeypatch.context() as patched:
        patched.setattr(tiling, "WHOLE", 100_000)
        lazy = model.predict(dask.array.from_array(image, (16, 72, 72))).labels
        np.testing.assert_array_equal(lazy, model.predict(image).labels)
    monkeypatch.setattr(Sharpening, "fit", lambda gray: None)
    assert dice(jupyseg.segment(image, seeds, reach="everywhere").labels, truth) < dice(result.labels, truth) - 0.005


def test_a_dab_in_a_small_ball_finds_the_ball():
    z, y, x = np.indices((30, 80, 80))
    inside = np.sqrt((z - 15) ** 2 + (y - 30) ** 2 + (x - 45) ** 2) < 7
    seeds = np.zeros(inside.shape, np.uint8)
    seeds[15, [8, 55, 72]], seeds[15, 29:32, 44:47] = 1, 2
    image = noisy(ndimage.gaussian_filter(inside * 1.0, 1.5) + 0.2 * smooth_noise(inside.shape, 4), 0.2)
    assert dice(jupyseg.segment(image, seeds, reach="near").labels, 1 + inside) > 0.85


@pytest.mark.parametrize("plane", [Plane(20, 0), Plane(37, 1), Plane(89, 2)])
def test_a_plane_is_previewed_without_solving_its_tiles(plane, monkeypatch):
    monkeypatch.setattr(tiling, "STACK_TILE", (16, 48, 48))
    monkeypatch.setattr(tiling, "WHOLE", 100_000)
    truth = (1 + (smooth_noise((70, 80, 90), 4) > 0.3)).astype(np.uint8)
    image, seeds = noisy(truth, 0.3), np.zeros_like(truth)
    image[:, :3], image[:, :, :5], seeds[35, 10::20] = np.nan, np.nan, truth[35, 10::20]
    result = jupyseg.Segmenter(image, reach="everywhere").segment(seeds)
    side = plane.whole(truth.shape)
    preview = section_preview(result.solution, side, plane.axis)()
    np.testing.assert_array_equal(section_preview(result.solution, side, plane.axis)(), preview)
    exact = result.labels_in(side)
    assert (preview == exact).mean() > 0.97 and ((preview == 0) == (exact == 0)).all()
    assert section_preview(result.solution, side, plane.axis) is None


def test_unrelated_slices_are_a_series():
    truth = 1 + (smooth_noise((6, 128, 128), (0, 4, 4)) > 0.6)
    stack = noisy(0.25 * truth) * np.array([1, 0.55, 1.6, 0.7, 1.2, 1], np.float32)[:, None, None]
    seeds = np.zeros(truth.shape, np.uint8)
    seeds[0, 20::40] = truth[0, 20::40]
    result = jupyseg.segment(stack, seeds)
    assert min(dice(found, wanted) for found, wanted in zip(result.labels, truth, strict=True)) > 0.93


@pytest.mark.parametrize(("speed", "pan"), [(9, 0), (13, 0), (4, 7)])
def test_one_painted_frame_follows_a_moving_object(speed, pan):
    frames, moving, still = clip(speed, pan=pan)
    found = jupyseg.segment(frames, strokes_on_first_frame(frames)).labels == 2
    assert min(dice(1 + own, 1 + wanted) for own, wanted in zip(found, moving, strict=True)) > 0.95
    assert not found[still].any()


def test_a_correction_mends_the_frames_around_it():
    frames, moving, still = clip()
    segmenter, seeds = jupyseg.Segmenter(frames), strokes_on_first_frame(frames)
    before = segmenter.segment(seeds).labels
    seeds[8, 93:97, 152:168] = 2
    after = segmenter.segment(seeds).labels
    np.testing.assert_array_equal(after[:5], before[:5])
    assert min(dice(own, 1 + wanted) for own, wanted in zip(after[5:], (moving | still)[5:], strict=True)) > 0.95
    # Neither what was solved before, nor the order of reading, changes it.
    fresh = jupyseg.Segmenter(frames).segment(seeds)
    backwards = [fresh.labels_in(Window((z, 0, 0), (z + 1, 120, 200))) for z in reversed(range(len(frames)))]
    np.testing.assert_array_equal(np.concatenate(backwards[::-1]), after)


def test_a_carried_scene_keeps_its_marks_and_its_missing_data():
    frames, _, _ = clip()
    frames[:, :, :6], frames[5, 60:70, 100:120] = np.nan, np.nan
    seeds = strokes_on_first_frame(frames)
    seeds[7, 110, 20:24], seeds[3, 43, 57] = 3, 1
    result = jupyseg.segment(frames, seeds)
    np.testing.assert_array_equal(result.labels[seeds > 0], seeds[seeds > 0])
    np.testing.assert_array_equal(result.labels == 0, np.isnan(frames))
    assert set(np.unique(result.model.predict(frames[2]).labels)) <= {0, 1, 2, 3}


def test_labels_of_a_huge_image_are_kept_compressed():
    store, part = label_store.LabelStore((1024, 1024, 1024)), Window((0, 0, 0), (2, 8, 8))
    labels = np.arange(128, dtype=np.uint8).reshape(part.shape)
    store.get(part, lambda: labels)
    np.testing.assert_array_equal(store.get(part, lambda: pytest.fail("solved twice")), labels)

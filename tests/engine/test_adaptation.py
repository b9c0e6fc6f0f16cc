"""A model on images that differ from its training image in exposure, light, stain, channels or pixel size."""

import io
from dataclasses import replace
from functools import cache

import dask.array as da
import numpy as np
import pytest
import tifffile
from scipy import ndimage
from skimage import data
from spot_fields import CAMERAS, lines, overlap, photo, spots

import jupyseg
from jupyseg.image import as_image
from jupyseg.image.geo import Geo
from jupyseg.image.reference import Reference


@cache
def trained(camera=CAMERAS[0]):
    return jupyseg.segment(photo(spots(0), camera, 0), lines(spots(0))).model


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("gain", [1 / 200, 0.3, 0.6, 2.5, 256])
def test_any_exposure_gives_the_same_objects(camera, gain):
    result = trained(camera).predict(photo(spots(1), camera) * gain)
    assert overlap(result, spots(1)) > 0.9
    assert result.adaptation == pytest.approx(abs(np.log2(gain)), abs=0.25)


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("level", [-1, 3, 80])
def test_another_black_level_gives_the_same_objects_and_none_in_a_control(camera, level):
    offset = level * camera[0]
    assert overlap(trained(camera).predict(photo(spots(1), camera) + offset), spots(1)) > 0.9
    for strength in (0, 0.15):
        assert np.mean(trained(camera).predict(photo(strength * spots(1), camera) + offset).labels == 2) < 0.005


def test_another_bit_depth_is_adapted_or_else_refused():
    image = (photo(spots(1)) / 8).astype(np.uint8)
    assert overlap(trained().predict(image), spots(1)) > 0.9
    with pytest.raises(ValueError, match="same scale"):
        trained().predict((image > 100).astype(np.uint8), adapt=False)


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("gain", [0.6, 1, 2])
def test_a_blank_field_and_a_dim_control_stay_negative(camera, gain):
    for strength, noise in ((0, camera[2]), (0.15, camera[2]), (0, camera[2] / 8)):
        labels = trained(camera).predict(photo(spots(1) * strength, (*camera[:2], noise)) * gain).labels
        assert np.mean(labels == 2) < 0.005


@pytest.mark.parametrize("camera", [CAMERAS[0], CAMERAS[2]])
def test_faint_objects_are_found_where_the_noise_is_as_faint(camera):
    ground, contrast, noise = camera
    washed_out = photo(spots(1), (ground, 0.22 * contrast, 0.15 * noise))
    assert overlap(trained(camera).predict(washed_out), spots(1)) > 0.9
    assert np.mean(trained(camera).predict(photo(0.22 * spots(1), camera)).labels == 2) < 0.005


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("count", [1, 120])
def test_a_sparse_or_crowded_field_keeps_its_share(camera, count):
    truth = spots(2, count)
    assert overlap(trained(camera).predict(photo(truth, camera) * 0.6), truth) > 0.85


@pytest.mark.parametrize("camera", [CAMERAS[0], CAMERAS[3]])
def test_a_field_that_is_all_foreground_is_not_taken_for_a_blank_one(camera):
    assert trained(camera).predict(photo(np.ones((99, 99)), camera)).adaptation == 0


def test_a_blank_field_as_bright_as_the_foreground_is_known_by_its_noise():
    assert np.mean(trained().predict(3 * photo(np.zeros((99, 99)))).labels == 2) < 0.005


def test_a_field_without_the_brightest_class_does_not_gain_it():
    dim, bright = spots(0, 10), spots(7, 10) & ~ndimage.binary_dilation(spots(0, 10), iterations=3)
    seeds = np.where(lines(bright) == 2, 3, lines(dim | bright))
    model = jupyseg.segment(photo(0.5 * dim + bright, (200, 1000, 30)), seeds).model
    result = model.predict(1.5 * photo(0.5 * spots(1), (200, 1000, 30)))
    assert overlap(result, spots(1)) > 0.85
    assert np.mean(result.labels == 3) < 0.002


def test_uneven_light_is_measured_and_a_bright_layer_is_not_taken_for_it():
    reference = Reference.of(as_image(photo(spots(0), CAMERAS[2])))
    down, across = np.mgrid[-1:1:180j, -1:1:180j]
    light = np.exp(0.25 * down - 0.1 * across - 0.2 * (down**2 + across**2))
    image = photo(spots(1), CAMERAS[2]) * light
    np.testing.assert_allclose(reference.adaptation(as_image(image)).light, [0.25, -0.1, -0.2], atol=0.03)
    assert overlap(trained(CAMERAS[2]).predict(image), spots(1)) > 0.9
    assert overlap(trained(CAMERAS[2]).predict(image, adapt=False), spots(1)) < 0.8
    layered = reference.adaptation(as_image(photo(down > 0.3, CAMERAS[2])))
    assert layered is None or not layered.light.any()


def test_a_stain_is_matched_by_the_background_and_a_class_keeps_its_colour():
    def slide(brown, blue, cast):
        colors = np.select([brown[..., None], blue[..., None]], [(150, 100, 60), (90, 100, 170)], (215, 205, 210))
        return np.random.default_rng(0).normal(colors, 5) * cast

    brown, blue = spots(0, 10), spots(7, 10) & ~ndimage.binary_dilation(spots(0, 10), iterations=3)
    model = jupyseg.segment(slide(brown, blue, 1), np.where(lines(blue) == 2, 3, lines(brown | blue))).model
    assert overlap(model.predict(slide(spots(1), spots(1) & False, (0.6, 0.8, 1.1))), spots(1)) > 0.9
    negative = model.predict(slide(spots(1) & False, spots(1), (1.1, 0.9, 0.7)))
    assert overlap(negative, spots(1), 3) > 0.9


@pytest.mark.parametrize(("taught", "met"), [(100, 100), (90, 110), (170, 30)])
def test_the_colours_of_equally_bright_classes_are_no_stain(taught, met):
    def halves(edge, seed):
        colors = np.where(np.arange(200)[:, None] < edge, (200, 0, 0), (0, 0, 200))
        return (np.random.default_rng(seed).integers(0, 30, (120, 200, 3)) + colors).astype(np.uint8)

    seeds = np.zeros((120, 200), np.uint8)
    seeds[24:96, 19:22], seeds[24:96, 179:182] = 1, 2
    labels = jupyseg.segment(halves(taught, 0), seeds).model.predict(halves(met, 1)[:, ::-1]).labels
    assert np.mean(labels[:, ::-1] == 1 + (np.arange(200) >= met)) > 0.98


def test_each_stain_of_a_fluorescence_image_has_its_own_exposure():
    def image(seed, gains):
        return np.stack([photo(spots(seed)), photo(spots(seed + 5), seed=2)], axis=-1) * gains

    model = jupyseg.segment(image(0, 1), lines(spots(0))).model
    np.testing.assert_allclose(model.predict(image(1, (0.4, 3))).image.adaptation.gain, (2.5, 1 / 3), rtol=0.1)


def test_calibrated_values_are_left_alone():
    air = np.hypot(*(np.indices((180, 180)) - 90)) > 85
    scan = as_image(np.where(air, -1000, photo(spots(0), (40, 100, 5))).astype(np.int16))
    on_a_map = replace(as_image(photo(spots(0))), geo=Geo((30, 0, 0, 0, -30, 0), 32618, "m"))
    for image in scan, on_a_map:
        model = jupyseg.segment(image, lines(spots(0)) * ~air).model
        assert model.predict(replace(image, data=image.data * 2)).adaptation == 0


def test_the_training_image_is_not_adapted_and_a_saved_model_adapts_alike():
    assert trained().predict(photo(spots(0), seed=0)).adaptation == 0
    trained().save(file := io.BytesIO())
    loaded, image = jupyseg.load_model(io.BytesIO(file.getvalue())), photo(spots(1)) * 0.4
    np.testing.assert_array_equal(loaded.predict(image).labels, trained().predict(image).labels)


@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (40, 40)])
def test_tiny_flat_and_empty_images_are_predicted(shape):
    for value in (0, 400, np.nan):
        labels = trained().predict(np.full(shape, value, np.float32)).labels
        assert (labels == (value == value)).all()


def test_tables_measure_the_image_as_it_came():
    image = photo(spots(1)) * 0.5
    np.testing.assert_array_equal(trained().predict(image).image, image)


@pytest.mark.parametrize("reach", ["near", "everywhere"])
@pytest.mark.parametrize("adapt", [True, False])
def test_an_unmarked_image_of_a_list_gets_what_the_model_gives(reach, adapt):
    images = [photo(spots(0), seed=0), photo(spots(1)) * 0.7]
    results = jupyseg.segment(images, [lines(spots(0)), None], reach=reach, adapt=adapt)
    np.testing.assert_array_equal(results[1].labels, results[0].model.predict(images[1]).labels)
    assert (results[1].adaptation > 0.3) == adapt


def test_dask_adapts_as_memory_does_and_reads_nothing_early():
    image, reads = np.tile(photo(spots(1)), (7, 6)) * np.linspace(0.4, 0.7, 1080, dtype=np.float32), []
    lazy = da.from_array(image, chunks=512).map_blocks(lambda block: reads.append(1) or block, meta=image[:0, :0])
    result = trained().predict(lazy)
    labels = result.labels
    assert not reads
    whole = trained().predict(image)
    np.testing.assert_array_equal(labels.compute(), whole.labels)
    assert result.adaptation == whole.adaptation > 0.5


def test_channels_are_matched_by_name(tmp_path):
    def written(name, **planes):
        metadata = {"axes": "CYX", "Channel": {"Name": [*planes]}}
        tifffile.imwrite(path := tmp_path / f"{name}.ome.tif", np.stack([*planes.values()]), metadata=metadata)
        return path

    nuclei, other = photo(spots(1)), photo(spots(6))
    first = written("first", DAPI=photo(spots(0)), CD8=photo(spots(5)))
    others = [
        written("swapped", cd8=other, dapi=nuclei),
        written("more", Actin=other, CD8=other, DAPI=nuclei),
        written("renamed", CD8=other, Hoechst=nuclei),
    ]
    results = jupyseg.segment([first, *others], {0: lines(spots(0))})
    for result in (*results[1:], *results[0].model.predict(others)):
        assert overlap(result, spots(1)) > 0.9


@pytest.mark.parametrize("zoom", [0.5, 1.5, 3])
def test_pixel_sizes_are_matched_by_resampling(zoom):
    def textured(seed, zoom):
        truth = ndimage.zoom(spots(seed, 4, 192, 34) * 1, zoom, order=0) > 0
        rng = np.random.default_rng(seed)
        fine, coarse = (ndimage.gaussian_filter(rng.normal(size=truth.shape), s * zoom) for s in (1.6, 3.6))
        return 1000 + 150 * np.where(truth, coarse / coarse.std(), fine / fine.std()), truth

    (first, marked), (second, truth) = textured(2, 1), textured(3, zoom)
    model = jupyseg.segment(replace(as_image(first, spacing=500), unit="nm"), lines(marked)).model
    result = model.predict(replace(as_image(second, spacing=0.5 / zoom), unit="µm"))
    assert result.labels.shape == truth.shape
    assert overlap(result, truth) > max(0.75, overlap(model.predict(second), truth) + 0.05)
    with pytest.raises(ValueError, match="too far to resample"):
        model.predict(replace(as_image(second, spacing=1), unit="mm"))


def test_a_model_repeats_a_scene_that_it_learned_from():
    image = data.chelsea()
    seeds = np.zeros(image.shape[:2], np.uint8)
    seeds[150:156, 100:300], seeds[10:200, 435:440] = 1, 2
    result = jupyseg.segment(image, seeds, reach="near")
    by_strokes = jupyseg.segment(image, seeds, reach="everywhere").labels
    errors = [np.mean(labels != result.labels) for labels in (result.model.predict(image).labels, by_strokes)]
    assert errors[0] < min(0.05, errors[1] / 2)


def test_a_done_image_teaches_what_no_stroke_showed():
    rings = spots(8, 6, radius=12) & ~ndimage.binary_dilation(spots(1) | spots(2), iterations=3)
    images = [photo(spots(0), seed=0), *(photo(spots(n) + 1.8 * rings, seed=n) for n in (1, 2))]
    segmenter, seeds = jupyseg.Segmenter(images, adapt=False), [lines(spots(0)), None, None]
    shares = [np.mean(segmenter.segment(seeds, done=done)[2].labels[rings] == 2) for done in ({}, {1: 1 + spots(1)})]
    assert shares[0] > 0.8 > 0.3 > shares[1]


def test_a_stroke_on_a_speck_does_not_shrink_the_objects_elsewhere():
    def soft(seed):
        return photo(ndimage.gaussian_filter(spots(seed) * 1.0, 1.5), seed=seed)

    images, speck = [soft(0), soft(1), soft(2)], np.zeros((180, 180), np.uint8)
    row, col = np.unravel_index(ndimage.distance_transform_edt(~spots(1))[9:-9, 9:-9].argmax(), (162, 162))
    speck[row + 7 : row + 12, col + 7 : col + 12] = 1
    images[1] += 600 * ndimage.gaussian_filter(speck * np.float32(1), 0.7)
    before, after = (jupyseg.segment(images, [lines(spots(0)), own, None])[2].labels == 2 for own in (None, speck))
    assert after.sum() == pytest.approx(before.sum(), rel=0.03)

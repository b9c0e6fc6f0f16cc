"""From end to end: how a picture is stored changes nothing, and a model carries over to other pictures."""

import numpy as np
import PIL.Image
import pytest
import tifffile
import xarray as xr
from skimage import data

import jupyseg

PHOTO = np.ascontiguousarray(data.coffee()[::4, ::4])
GREY = np.ascontiguousarray(PHOTO[..., 1])
SEEDS = np.zeros(GREY.shape, np.uint8)
SEEDS[30:36, 62:82], SEEDS[50:54, 24:36], SEEDS[10:80, 138:142], SEEDS[4:8, 4:20] = 1, 2, 3, 3


def labels_of(image, seeds=SEEDS, **keywords):
    return jupyseg.segment(image, seeds, **keywords).labels


def cells(channels=0, seed=0):
    """Bright discs in noise, seeds on one disc and on the ground, and where the discs are."""
    rows, cols = np.indices((64, 96))
    discs = np.hypot(rows % 32 - 16, (cols + 7 * seed) % 32 - 16) < 9
    shape = (64, 96, channels) if channels else (64, 96)
    image = np.random.default_rng(seed).normal(500, 30, shape) + 400 * discs.reshape(*shape[:2], *[1][:channels])
    seeds = np.zeros(discs.shape, np.uint8)
    seeds[16] = np.where(discs[16], 2, 1)
    seeds[32] = 1
    return image.astype(np.uint16), seeds, discs


def frozen(array):
    array = np.array(array)
    array.flags.writeable = False
    return array


SCALES = {
    "int16 from -1200": lambda a: a.astype(np.int16) * 9 - 1200,
    "uint16 in 26000..35000": lambda a: a.astype(np.uint16) * 35 + 26000,
    "int8": lambda a: (a.astype(np.int16) - 128).astype(np.int8),
    "float16": lambda a: a.astype(np.float16),
    "near 1e-6": lambda a: a.astype(np.float32) * 1e-8,
    "near 1e9": lambda a: a + 1e9,
    "uint64": lambda a: a.astype(np.uint64) << 50,
    "longdouble": lambda a: a.astype(np.longdouble),
    "big-endian": lambda a: a.astype(">u2"),
}
CONTAINERS = {
    "read-only": frozen,
    "Fortran order": np.asfortranarray,
    "strided": lambda a: np.repeat(a[::-1], 2, axis=1)[::-1, ::2],
    "PIL": PIL.Image.fromarray,
    "xarray": xr.DataArray,
    "nothing masked": np.ma.array,
    "channels first": lambda a: np.moveaxis(np.atleast_3d(a), -1, 0),
    "opaque RGBA": lambda a: np.asarray(PIL.Image.fromarray(a).convert("RGBA")),
}


@pytest.mark.parametrize("image", [GREY, PHOTO], ids=["grey", "rgb"])
@pytest.mark.parametrize("kind", SCALES)
def test_dtype_and_scale_change_nothing_but_rounding(image, kind):
    assert (labels_of(SCALES[kind](image)) == labels_of(image)).mean() > 0.995


@pytest.mark.parametrize("image", [GREY, PHOTO], ids=["grey", "rgb"])
@pytest.mark.parametrize("kind", CONTAINERS)
def test_the_container_changes_nothing(image, kind):
    np.testing.assert_array_equal(labels_of(CONTAINERS[kind](image)), labels_of(image))


def test_paths_work_as_arrays_do(tmp_path):
    tifffile.imwrite(tmp_path / "photo.tif", PHOTO)
    expected = jupyseg.segment(PHOTO, SEEDS)
    expected.with_labels(SEEDS).save(tmp_path / "seeds.png")
    np.testing.assert_array_equal(labels_of(tmp_path / "photo.tif", str(tmp_path / "seeds.png")), expected.labels)
    np.testing.assert_array_equal(
        expected.model.predict(tmp_path / "photo.tif").labels, expected.model.predict(PHOTO).labels
    )


def test_bool_is_a_two_level_image():
    np.testing.assert_array_equal(labels_of(GREY > 80), labels_of((GREY > 80) * np.uint8(255)))


@pytest.mark.parametrize("hot", [1e4, 3e38, -3e38])
def test_a_hot_pixel_changes_only_its_neighbourhood(hot):
    image, seeds, _ = cells()
    spoilt = image.astype(np.float32)
    spoilt[60, 3] = hot
    assert (labels_of(spoilt, seeds) == labels_of(image, seeds)).mean() > 0.995


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 30, 300])
def test_any_number_of_channels_first_or_last(channels):
    image, seeds, discs = cells(channels)
    if channels > 1:
        image[..., 1] = 77  # a constant channel
    labels = labels_of(image, seeds, reach="everywhere")
    assert ((labels == 2) == discs).mean() > 0.97
    np.testing.assert_array_equal(labels_of(np.moveaxis(image, -1, 0), seeds, reach="everywhere"), labels)


def test_fluorescence_channels_are_scaled_each_on_its_own(tmp_path):
    image, seeds, discs = cells(3)
    image[..., :2] = np.random.default_rng(1).integers(0, 60000, (64, 96, 2))
    image[..., 2] //= 50
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(image, -1, 0), imagej=True, metadata={"axes": "CYX"})
    labels = labels_of(tmp_path / "a.tif", seeds, reach="everywhere")
    assert ((labels == 2) == discs).mean() > 0.95
    np.testing.assert_array_equal(labels, labels_of(image, seeds, color="channels", reach="everywhere"))


def test_missing_pixels_get_0_train_nothing_and_do_not_smear():
    image, seeds, discs = cells()
    hole = np.zeros(discs.shape, bool)
    hole[28:36, 20:60] = hole[50, ::5] = hole[:, 90:] = True
    result = jupyseg.segment(np.where(hole, np.nan, image), seeds, reach="everywhere")
    np.testing.assert_array_equal(result.labels == 0, hole)
    np.testing.assert_allclose(result.probabilities.sum(axis=0), ~hole, atol=1e-5)
    assert ((result.labels == 2) == discs)[~hole].mean() > 0.98

    misled = np.where(hole & (seeds > 0), 2, seeds)
    for same in (np.where(hole, -np.inf, image), np.ma.array(np.where(hole, 1e9, image), mask=hole)):
        np.testing.assert_array_equal(labels_of(same, misled, reach="everywhere"), result.labels)
    assert not result.model.predict(np.full((20, 30), np.nan)).labels.any()
    with pytest.raises(ValueError, match="data"):
        jupyseg.segment(np.full(seeds.shape, np.nan), seeds)


@pytest.mark.parametrize("channels", [(), (3,), (7,)])
@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (2, 1), (2, 2), (1, 50), (3, 3), (2, 1, 1)])
def test_tiny_images(shape, channels):
    image = np.random.default_rng(0).random(shape + channels)
    seeds = np.zeros(shape, int)
    seeds.flat[0], seeds.flat[-1] = 9, 254
    result = jupyseg.segment(image, seeds, channel_axis=-1 if channels else None)
    assert result.labels.shape == shape and result.labels.all()
    np.testing.assert_array_equal(result.labels[seeds > 0], seeds[seeds > 0])
    assert result.objects()["pixels"].sum() == seeds.size and result._repr_png_()


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, ">i4", np.uint64, np.float32])
def test_seeds_of_any_whole_type_and_values(dtype):
    values = np.array([0, 3, 40, 127])
    np.testing.assert_array_equal(labels_of(PHOTO, values[SEEDS].astype(dtype)), values[labels_of(PHOTO)])


def test_inputs_are_not_modified():
    image, seeds = np.ma.masked_less(np.where(PHOTO > 250, np.nan, PHOTO).astype(np.float32), 2), SEEDS.copy()
    before = image.data.tobytes(), image.mask.tobytes(), seeds.tobytes()
    result = jupyseg.segment(image, seeds)
    result.probabilities, result.objects(), result.overlay(), result.cutout(1), result.model.predict(image)
    assert (image.data.tobytes(), image.mask.tobytes(), seeds.tobytes()) == before


def test_a_model_finds_other_objects_and_none_in_a_blank_image(tmp_path):
    image, seeds, _ = cells()
    jupyseg.segment(image, seeds).model.save(tmp_path / "model")
    model = jupyseg.load_model(tmp_path / "model")
    other, _, discs = cells(seed=2)
    assert ((model.predict(other).labels == 2) == discs).mean() > 0.97
    blank = np.random.default_rng(5).normal(500, 30, (70, 50)).astype(np.uint16)
    for nothing in (blank, np.full_like(blank, 500), np.zeros_like(blank)):
        assert (model.predict(nothing).labels == 1).all()
    with pytest.raises(ValueError, match=r"3 channels.*1 channel"):
        model.predict(PHOTO)


def test_a_colour_model_takes_grey_frames_and_either_channel_order():
    model = jupyseg.segment(PHOTO, SEEDS).model
    np.testing.assert_array_equal(model.predict(np.moveaxis(PHOTO, -1, 0)).labels, model.predict(PHOTO).labels)
    np.testing.assert_array_equal(model.predict(np.dstack([GREY] * 3)).labels, model.predict(GREY).labels)
    with pytest.raises(ValueError, match=r"5 channels.*3 channels"):
        model.predict(cells(5)[0])


def test_images_train_one_model_together():
    (first, seeds, _), (second, more, _), (other, _, discs) = cells(), cells(seed=1), cells(seed=2)
    results = jupyseg.segment([first, second], [seeds * (seeds == 1), more * (more == 2)])
    assert ((results[0].model.predict(other).labels == 2) == discs).mean() > 0.97

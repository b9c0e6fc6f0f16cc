"""Arrays of every kind become one form, without being copied or changed."""

import dask.array as da
import numpy as np
import PIL.Image
import pytest
import xarray as xr
import zarr

from jupyseg.core.memory import require_room
from jupyseg.core.window import Window
from jupyseg.image import Image, as_image, normalisation


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(1, 200, shape).astype(dtype)


@pytest.mark.parametrize(
    ("shape", "keywords", "pixel_shape", "channels", "color"),
    [
        ((1, 1), {}, (1, 1), 1, "gray"),
        ((1, 1, 3), {}, (1, 1), 3, "rgb"),
        ((20, 30, 1), {}, (20, 30), 1, "gray"),
        ((1, 20, 30), {}, (20, 30), 1, "gray"),
        ((20, 30, 2), {}, (20, 30), 2, "channels"),
        ((20, 30, 4), {}, (20, 30), 4, "rgb"),
        ((40, 50, 8), {}, (40, 50), 8, "channels"),
        ((9, 20, 30), {}, (9, 20, 30), 1, "gray"),
        ((16, 16, 16), {}, (16, 16, 16), 1, "gray"),
        ((5, 20, 30, 3), {}, (5, 20, 30), 3, "rgb"),
        ((5, 1, 20, 30), {}, (5, 20, 30), 1, "gray"),
        ((3, 20, 30), {"seeds_shape": (20, 30)}, (20, 30), 3, "rgb"),
        ((3, 20, 30), {"seeds_shape": (3, 20, 30)}, (3, 20, 30), 1, "gray"),
        ((1, 20, 30), {"seeds_shape": (1, 20, 30)}, (1, 20, 30), 1, "gray"),
        ((3, 3, 3), {"seeds_shape": (3, 3)}, (3, 3), 3, "rgb"),
        ((300, 8, 9), {"seeds_shape": (8, 9)}, (8, 9), 300, "channels"),
        ((8, 9, 9), {"seeds_shape": (8, 9)}, (8, 9), 9, "channels"),
        ((5, 2, 20, 30), {"seeds_shape": (5, 20, 30)}, (5, 20, 30), 2, "channels"),
        ((2, 20, 30), {"color": "gray"}, (2, 20, 30), 1, "gray"),
        ((2, 20, 30), {"spacing": (4, 1, 1)}, (2, 20, 30), 1, "gray"),
        ((3, 20, 30), {"channel_axis": 0, "color": "channels"}, (20, 30), 3, "channels"),
        ((7, 20, 30), {"channels": 7}, (20, 30), 7, "channels"),
        ((2, 20, 30), {"channels": 1}, (2, 20, 30), 1, "gray"),
    ],
)
def test_axes_come_from_shape_seeds_or_keywords(shape, keywords, pixel_shape, channels, color):
    image = as_image(noise(*shape), **keywords)
    for again in (image, as_image(image, **keywords)):
        assert (again.pixel_shape, again.channels, again.color) == (pixel_shape, channels, color)


@pytest.mark.parametrize(
    ("shape", "seeds_shape"),
    [((3, 20, 30), None), ((40, 40, 15), None), ((8, 8, 8), (8, 8)), ((3, 3, 20, 30), (3, 20, 30))],
)
def test_ambiguous_axes_name_the_keyword(shape, seeds_shape):
    with pytest.raises(ValueError, match="channel_axis"):
        as_image(noise(*shape), seeds_shape=seeds_shape)


@pytest.mark.parametrize(
    ("source", "keywords", "message"),
    [
        (noise(5), {}, r"shape is \(5,\)"),
        (noise(2, 2, 2, 9, 9), {}, "time point"),
        (noise(0, 5), {}, "empty"),
        (noise(5, 5, dtype=complex), {}, "real numbers"),
        (None, {}, "not NoneType"),
        (xr.Dataset(), {}, "one variable"),
        (noise(9, 9, 3), {"channel_axis": 3}, "not an axis"),
        (noise(9, 9, 3), {"color": "hsv"}, "color is"),
        (noise(9, 9, 3), {"color": "gray"}, "3 different channels"),
        (noise(9, 9), {"spacing": (1, 0)}, "spacing is"),
        (noise(9, 9), {"spacing": "fine"}, "spacing is"),
    ],
)
def test_bad_input_is_named(source, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        as_image(source, **keywords)


@pytest.mark.parametrize("wrap", [np.asarray, zarr.array, da.from_array, lambda a: a.astype(">u2")])
@pytest.mark.parametrize("axis", [0, 1, 3])
def test_windows_match_plain_indexing(wrap, axis):
    planar = noise(2, 5, 21, 33, dtype=np.uint16)
    image = as_image(wrap(np.moveaxis(planar, 0, axis)), channel_axis=axis)
    values, valid = image.read(Window((1, 2, 3), (4, 20, 30)), step=3)
    np.testing.assert_array_equal(values, planar[:, 1:4, 2:20:3, 3:30:3], strict=True)
    assert valid is None
    np.testing.assert_array_equal(image, np.moveaxis(planar, 0, -1))


def test_the_range_of_a_large_blank_image_is_found_without_reading_all_of_it(monkeypatch):
    monkeypatch.setattr(normalisation, "_SQUARES", 2)
    image, sizes = np.zeros((2000, 2000), np.uint8), []
    image[1001, 1001] = 9
    read = Image.read
    monkeypatch.setattr(Image, "read", lambda *arguments: sizes.append((found := read(*arguments))[0].size) or found)
    assert normalisation.Normalisation.fit(as_image(image)).span == [9]
    assert sum(sizes) < image.size / 5


def test_an_array_is_not_copied_and_a_dask_array_is_not_computed():
    array = noise(20, 30, 3)
    assert np.shares_memory(as_image(array).read()[0], array)

    def fail(block):
        raise AssertionError("computed")

    assert as_image(da.from_array(array).map_blocks(fail, meta=array[:0, :0])).lazy


def test_grey_and_padding_are_recognised_and_can_be_undone():
    grey = noise(40, 50)
    padded = as_image(np.dstack([grey, grey, grey, np.full_like(grey, 255)]))
    np.testing.assert_array_equal(padded, grey)
    assert padded.like(3, "rgb").shape == (40, 50, 3)
    assert np.asarray(padded.like(4, "rgb"))[0, 0, 3] == 255
    np.testing.assert_array_equal(as_image(grey).like(3, "rgb"), np.dstack([grey] * 3))

    nearly = np.dstack([grey] * 3)
    nearly[13, 17, 1] += 1
    assert as_image(nearly).color == "rgb"
    assert as_image(np.dstack([grey] * 3), color="channels").channels == 3
    assert as_image(da.from_array(np.dstack([grey] * 3))).like(1, "gray").channels == 1
    for source in (nearly, da.from_array(nearly)):
        with pytest.raises(ValueError, match=r"3 channels \(red, green, blue\), but 1 channel"):
            as_image(source).like(1, "gray")


def test_missing_data_in_any_channel_is_missing():
    array = np.ma.array(noise(6, 7, 3, dtype=float))
    array[0, 1, 0], array[2, 3, 1], array[4, 5, 2] = np.nan, -np.inf, np.ma.masked
    image = as_image(array)
    assert np.argwhere(~image.read()[1][0]).tolist() == [[0, 1], [2, 3], [4, 5]]
    assert image.read(Window((0, 5, 0), (1, 6, 7)))[1] is None


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "CMYK", "HSV", "YCbCr"])
def test_pil_images_read_as_they_look(mode):
    picture = PIL.Image.fromarray(noise(9, 11, 3)).convert(mode)
    np.testing.assert_array_equal(as_image(picture), picture.convert("RGB"))


def test_xarray_names_its_axes():
    values = noise(3, 12, 10, dtype=np.int16)
    values[1, 4, 5] = -1
    coords = {"lat": 50 - 0.25 * np.arange(10), "lon": 0.5 * np.arange(12)}
    image = as_image(xr.DataArray(values, coords, ("band", "lon", "lat"), attrs={"_FillValue": -1}))
    np.testing.assert_array_equal(image, values.T)
    assert (image.color, image.spacing[1:], image.unit) == ("channels", (0.25, 0.5), "degree")
    assert np.argwhere(~image.read()[1][0]).tolist() == [[5, 4]]

    assert as_image(xr.DataArray(values, dims=("time", "y", "x"))).is_stack
    stains = xr.DataArray(values, {"c": ["DAPI", "GFP", "RFP"]}, ("c", "y", "x"))
    assert (as_image(stains).color, as_image(stains).channel_names) == ("channels", ("DAPI", "GFP", "RFP"))
    assert as_image(xr.DataArray(noise(9, 9, 3)).chunk(4)).lazy


def test_what_cannot_fit_is_refused_with_its_size():
    require_room(1000, "Nothing")
    with pytest.raises(MemoryError, match=r"100,000.0 GB.*lazily"):
        np.asarray(as_image(da.zeros((10**7, 10**7), dtype=np.uint8, chunks=10**6)))

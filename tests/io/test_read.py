"""Files as people save them, written here by other libraries wherever one can."""

import pickle
import struct
import zlib

import numpy as np
import PIL.Image
import png
import pytest
import rasterio
import rasterio.shutil
import tifffile
import zarr
from PIL import ImageOps
from rasterio.transform import Affine
from samples import UTM, assert_whole_or_refused, labelled, missing, noise, write_raster

from jupyseg import read_image
from jupyseg.core.classes import default_color
from jupyseg.core.window import Window
from jupyseg.io.readers import lazy
from jupyseg.io.readers.folders import image_files
from jupyseg.io.readers.images import open_image
from jupyseg.io.readers.seeds import open_seeds
from jupyseg.io.writers.atomic import atomic_path


@pytest.mark.parametrize("interlace", [False, True])
@pytest.mark.parametrize("planes", [1, 2, 3, 4])
@pytest.mark.parametrize("depth", [8, 16])
def test_png_keeps_its_depth_and_masks_clear_pixels(tmp_path, depth, planes, interlace):
    values = noise(6, 7, planes, dtype=f"uint{depth}", top=2**depth)
    alpha = planes in (2, 4)
    values[2, 3, -1] = 0
    path = tmp_path / "Été 1.PNG"
    with path.open("wb") as file:
        writer = png.Writer(7, 6, greyscale=planes < 3, alpha=alpha, bitdepth=depth, interlace=interlace)
        writer.write(file, values.reshape(6, -1).tolist())
    image = read_image(path)
    np.testing.assert_array_equal(image, values[..., : planes - alpha].squeeze(), strict=True)
    assert missing(image) == [[2, 3]] * alpha


@pytest.mark.parametrize("depth", [1, 2, 4, 8])
def test_a_grey_png_keeps_its_clear_level(tmp_path, depth):
    with (tmp_path / "a.png").open("wb") as file:
        png.Writer(3, 2, greyscale=True, bitdepth=depth, transparent=1).write(file, [[0, 1, 0], [0, 0, 0]])
    image = read_image(tmp_path / "a.png")
    with PIL.Image.open(tmp_path / "a.png") as picture:
        np.testing.assert_array_equal(image, np.asarray(picture), strict=True)
    assert missing(image) == [[0, 1]]


def test_palette_png_is_colour_as_an_image_and_indices_as_seeds(tmp_path):
    indices = np.array([[0, 1, 2], [2, 2, 1]], np.uint8)
    palette = np.array([[9, 9, 9], [255, 0, 0], [0, 99, 0]], np.uint8)
    picture = PIL.Image.fromarray(indices)
    picture.putpalette(palette.tobytes())
    picture.save(tmp_path / "a.png", transparency=0, dpi=(300, 300))
    picture.save(tmp_path / "a.tif", dpi=(300, 300))
    for name in ("a.png", "a.tif"):
        image = read_image(tmp_path / name)
        np.testing.assert_array_equal(image, palette[indices], strict=True)
        np.testing.assert_array_equal(open_seeds(tmp_path / name), indices)
        assert image.spacing is None
    assert missing(read_image(tmp_path / "a.png")) == [[0, 0]]
    np.testing.assert_array_equal(open_seeds(picture), indices)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied(tmp_path, orientation):
    picture = PIL.Image.fromarray(noise(8, 12, 3))
    exif = picture.getexif()
    exif[274] = orientation
    picture.save(tmp_path / "a.jpg", exif=exif)
    with PIL.Image.open(tmp_path / "a.jpg") as stored:
        np.testing.assert_array_equal(read_image(tmp_path / "a.jpg"), ImageOps.exif_transpose(stored))
        np.testing.assert_array_equal(open_image(stored), stored)  # a PIL image is its array
    tifffile.imwrite(tmp_path / "a.tif", np.asarray(picture), extratags=[(274, "H", 1, orientation)])
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), ImageOps.exif_transpose(picture))


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.jpg", "CMYK"),
        ("a.tif", "CMYK"),
        ("a.tif", "YCbCr"),
        ("a.tif", "LAB"),
        ("a.bmp", "RGB"),
        ("a.webp", "RGB"),
    ],
)
def test_other_colour_spaces_become_rgb(tmp_path, name, mode):
    PIL.Image.new("RGB", (16, 16), (200, 90, 30)).convert(mode).save(tmp_path / name)
    np.testing.assert_allclose(np.asarray(read_image(tmp_path / name))[8, 8], (200, 90, 30), atol=4)


def test_a_file_is_known_by_its_content(tmp_path):
    tifffile.imwrite(tmp_path / "a.png", noise(5, 6))
    np.testing.assert_array_equal(read_image(str(tmp_path / "a.png")), noise(5, 6))


def test_an_animation_is_a_stack(tmp_path):
    first, *rest = map(PIL.Image.fromarray, noise(3, 8, 9))
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest)
    np.testing.assert_array_equal(read_image(tmp_path / "a.gif"), noise(3, 8, 9))


@pytest.mark.parametrize(
    "options",
    [
        {"compress": "lzw", "predictor": 2},
        {"compress": "zstd", "interleave": "band", "tiled": True, "blockxsize": 16, "blockysize": 16},
        {"nbits": 12},
        {"nbits": 14, "compress": "deflate"},
        {"endianness": "big", "bigtiff": "yes"},
    ],
)
def test_tiff_storage_changes_no_value(tmp_path, options):
    bands = noise(3, 20, 33, dtype=np.uint16, top=4096)
    image = read_image(write_raster(tmp_path / "a.TIF", bands, photometric="rgb", **options))
    np.testing.assert_array_equal(image, bands.transpose(1, 2, 0), strict=True)
    assert image.color == "rgb"


def test_white_as_zero_is_inverted_except_in_imagej(tmp_path):
    values = noise(8, 9)
    for stored, seen in ((values, 255 - values), (values > 99, values <= 99)):
        tifffile.imwrite(tmp_path / "a.tif", stored, photometric="miniswhite")
        np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), seen, strict=True)
        np.testing.assert_array_equal(open_seeds(tmp_path / "a.tif"), stored)
    tifffile.imwrite(tmp_path / "a.tif", values, imagej=True, colormap=noise(3, 256, dtype=np.uint16, top=9999))
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), values)


def test_a_fourth_band_flagged_as_alpha_is_alpha_only_if_it_looks_so(tmp_path):
    bands = noise(4, 8, 9)
    bands[3, 1, 2] = 0
    image = read_image(write_raster(tmp_path / "near infrared.tif", bands))
    assert (image.channels, missing(image)) == (4, [])
    bands[3][bands[3] > 0] = 255
    image = read_image(write_raster(tmp_path / "alpha.tif", bands))
    assert (image.channels, missing(image)) == (3, [[1, 2]])
    assert missing(image.like(4, "rgb")) == []


def test_ome_tiff_gives_axes_names_and_size(tmp_path):
    values = noise(3, 3, 8, 9, dtype=np.uint16)
    metadata = {"axes": "CZYX", "Channel": {"Name": ["DAPI", "GFP", "RFP"]}, "PhysicalSizeZ": 2}
    metadata |= {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5}
    tifffile.imwrite(tmp_path / "a.ome.tif", values, photometric="minisblack", metadata=metadata)
    image = read_image(tmp_path / "a.ome.tif")
    np.testing.assert_array_equal(image, np.moveaxis(values, 0, -1))
    assert (image.color, image.channel_names) == ("channels", ("DAPI", "GFP", "RFP"))
    assert (image.spacing, image.unit) == (pytest.approx((2000, 500, 250)), "nm")
    assert read_image(tmp_path / "a.ome.tif", color="rgb", channel_axis=-1).color == "rgb"
    assert read_image(tmp_path / "a.ome.tif", spacing=(1, 1)).unit is None
    with pytest.raises(ValueError, match="contradicts"):
        read_image(tmp_path / "a.ome.tif", channel_axis=1)


@pytest.mark.parametrize(
    ("unit", "expected"),
    [("micron", "µm"), ("\\u00B5m", "µm"), ("nm", "nm"), ("inch", None), ("pixel", None)],
)
def test_imagej_units(tmp_path, unit, expected):
    metadata = {"axes": "ZCYX", "unit": unit, "spacing": 3, "Labels": ["actin", "nuclei"] * 4}
    tifffile.imwrite(tmp_path / "a.tif", noise(4, 2, 8, 9), imagej=True, resolution=(4, 2), metadata=metadata)
    image = read_image(tmp_path / "a.tif")
    assert (image.shape, image.channel_names, image.unit) == ((4, 8, 9, 2), ("actin", "nuclei"), expected)
    assert image.spacing == (expected and (3, 0.5, 0.25))


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"resolution": (118, 118), "resolutionunit": "centimeter"}, None),
        ({"resolution": (20000, 20000), "resolutionunit": "centimeter"}, (0.5, "µm")),
        (
            {"extratags": [(34682, "s", 0, "[Scan]\r\nPixelWidth=2e-008\r\nPixelHeight=2e-008\r\n")]},
            (0.02, "µm"),
        ),
        (
            {"extratags": [(34118, "s", 0, "AP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 4.5 nm\r\n")]},
            (4.5, "nm"),
        ),
    ],
)
def test_instruments_state_a_pixel_size_and_printers_do_not(tmp_path, options, size):
    tifffile.imwrite(tmp_path / "a.tif", noise(8, 9), **options)
    image = read_image(tmp_path / "a.tif")
    assert (image.spacing and (round(image.spacing[2], 9), image.unit)) == size


def test_slices_with_time_points_open_whole_or_by_time_point(tmp_path):
    values = noise(2, 5, 8, 9)
    tifffile.imwrite(tmp_path / "a.tif", values, imagej=True, metadata={"axes": "TZYX"})
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), values)
    with pytest.raises(ValueError, match="time=2 is not among its 2"):
        read_image(tmp_path / "a.tif", time=2)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif", time=1), values[1])


def test_several_images_in_one_tiff(tmp_path):
    def pages(*arrays):
        with tifffile.TiffWriter(tmp_path / "a.tif") as file:
            for array in arrays:
                file.write(array)
        return tmp_path / "a.tif"

    np.testing.assert_array_equal(read_image(pages(*noise(3, 20, 30))), noise(3, 20, 30))
    assert read_image(pages(noise(7, 5, 3), noise(20, 30))).shape == (20, 30)
    with pytest.raises(ValueError, match=r"2 separate images \(20×30, 21×29\).*series=0"):
        read_image(pages(noise(20, 30), noise(21, 29)))
    assert read_image(tmp_path / "a.tif", series=1).shape == (21, 29)


def test_slices_saved_as_channels(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(3, 8, 9), imagej=True)
    assert read_image(tmp_path / "a.tif").shape == (8, 9, 3)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif", color="gray"), noise(3, 8, 9))
    np.testing.assert_array_equal(open_seeds(tmp_path / "a.tif"), noise(3, 8, 9))


def test_unnamed_pages_are_slices_unless_seeds_or_a_model_say_channels(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, noise(2, 20, 30))
    assert read_image(path).is_stack
    for keywords in ({"seeds_shape": (20, 30)}, {"channels": 2}, {"channel_axis": 0}):
        assert open_image(path, **keywords).shape == open_image(read_image(path), **keywords).shape == (20, 30, 2)
    tifffile.imwrite(path, noise(40, 50, 6))
    assert read_image(path).channels == 6
    tifffile.imwrite(path, noise(3, 20, 30), photometric="rgb", planarconfig="separate")
    assert (read_image(path).color, open_image(path, seeds_shape=(3, 20, 30)).is_stack) == ("rgb", True)


@pytest.mark.parametrize("raster_type", ["Area", "Point"])
@pytest.mark.parametrize("transform", [UTM, Affine(24, 36, 462405, 18, -48, 1741815)])
@pytest.mark.parametrize(("epsg", "unit"), [(32615, "m"), (2263, "US ft"), (4326, "degree")])
def test_georeferencing_matches_gdal(tmp_path, epsg, unit, transform, raster_type):
    options = {"crs": f"EPSG:{epsg}", "transform": transform}
    options["edit"] = lambda file: file.update_tags(AREA_OR_POINT=raster_type)
    image = read_image(write_raster(tmp_path / "a.tif", noise(1, 8, 9), **options))
    with rasterio.open(tmp_path / "a.tif") as file:
        assert image.geo.transform == pytest.approx(file.transform[:6], abs=1e-6)
        assert image.spacing[1:] == pytest.approx(file.res[::-1])
    assert (image.geo.epsg, image.unit) == (epsg, unit)


def test_bands_are_not_colour_unless_named_so(tmp_path):
    def named(*names):
        return lambda file: setattr(file, "descriptions", names)

    assert read_image(write_raster(tmp_path / "a.tif", noise(3, 8, 9, dtype=np.int16))).color == "channels"
    image = read_image(write_raster(tmp_path / "a.tif", noise(3, 8, 9), edit=named("NIR & more", "red", "green")))
    assert (image.color, image.channel_names) == ("channels", ("NIR & more", "red", "green"))
    bands = noise(3, 8, 9, dtype=np.uint16)
    assert read_image(write_raster(tmp_path / "a.tif", bands, edit=named("Red", "Green", "Blue"))).color == "rgb"


@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [("int16", -9999), ("uint16", 0), ("float32", np.nan), ("float32", -3.4e38), ("uint8", 0)],
)
def test_nodata(tmp_path, dtype, nodata, caplog):
    bands = noise(3, 8, 9, dtype=dtype)
    bands[:, 1, 2] = bands[0, 3, 4] = nodata
    image = read_image(write_raster(tmp_path / "a.tif", bands, nodata=nodata))
    assert missing(image) == [[1, 2]] + [[3, 4]] * (nodata != 0)
    assert not [record for record in caplog.records if record.name == "tifffile"]


def test_a_geotiff_with_overviews_and_a_mask(tmp_path):
    mask = np.ones((64, 64), bool)
    mask[5, 6] = False

    def edit(file):
        file.write_mask(mask)
        file.build_overviews([2, 4])

    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True):
        image = read_image(write_raster(tmp_path / "a.tif", noise(3, 64, 64), edit=edit))
    assert (image.shape, missing(image)) == ((64, 64, 3), [[5, 6]])


@pytest.mark.parametrize("kind", ["beside", "lerc", "lerc alpha", "deep alpha", "sidecar nodata"])
def test_missing_pixels_are_those_that_gdal_finds(tmp_path, kind):
    path, keep = tmp_path / "a.tif", np.ones((32, 48), bool)
    keep[5, 6] = False
    alpha = np.concatenate([noise(3, 32, 48), np.uint8(255) * keep[None]])
    if kind == "beside":
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False):
            write_raster(path, noise(3, 32, 48), edit=lambda file: file.write_mask(keep))
    elif kind == "lerc":
        write_raster(path, np.where(keep, noise(2, 32, 48), np.float32("nan")), compress="lerc", nodata=np.nan)
    elif kind == "lerc alpha":
        write_raster(path, alpha, compress="lerc", photometric="rgb", alpha="yes")
    elif kind == "deep alpha":
        write_raster(path, alpha.astype(np.uint16), photometric="rgb", alpha="yes")
    else:
        write_raster(path, noise(1, 32, 48) * keep)
        note = '<PAMDataset><PAMRasterBand band="1"><NoDataValue>0</NoDataValue></PAMRasterBand></PAMDataset>'
        (tmp_path / "a.tif.aux.xml").write_text(note)
    image = read_image(path)
    with rasterio.open(path) as file:
        assert missing(image) == np.argwhere(file.dataset_mask() == 0).tolist() == [[5, 6]]
        np.testing.assert_array_equal(image.read()[0][:, 0, keep], file.read()[: image.channels, keep])
        assert image.like(file.count, "channels").channels == file.count  # as a model that saw the alpha band wants


@pytest.mark.parametrize(("epsg", "unit"), [(25832, "m"), (2229, "US ft"), (2222, "ft"), (4258, "degree")])
def test_a_maps_unit_is_its_coordinate_systems(tmp_path, epsg, unit):
    path = write_raster(tmp_path / "a.tif", noise(1, 8, 9), crs=f"EPSG:{epsg}", geotiff_version="1.1")
    assert read_image(path).unit == unit


@pytest.mark.parametrize(("name", "world"), [("a.png", "a.pgw"), ("a.jpg", "a.jgw"), ("a.tif", "a.TFW")])
def test_a_world_file_places_a_picture_and_its_labels(tmp_path, name, world):
    PIL.Image.fromarray(noise(8, 9, 3)).save(tmp_path / name)
    (tmp_path / world).write_text("30\n0\n0\n-30\n462420\n1741800\n")
    labelled(read_image(tmp_path / name)).save(tmp_path / "labels.tif")
    with rasterio.open(tmp_path / "labels.tif") as file:
        assert file.transform == UTM


@pytest.mark.parametrize("limit", [100, 1 << 30])
@pytest.mark.parametrize("name", ["a.jp2", "a.vrt", "a.nc"])
def test_formats_that_gdal_decodes(tmp_path, monkeypatch, name, limit):
    monkeypatch.setattr(lazy, "DECODE_LIMIT", limit)
    bands = noise(2, 40, 50, dtype=np.int16)
    options = {"a.jp2": {"driver": "JP2OpenJPEG", "reversible": "yes", "quality": 100}, "a.vrt": {"driver": "VRT"}}
    source = write_raster(tmp_path / "source.tif", bands)
    rasterio.shutil.copy(source, tmp_path / name, **options.get(name, {"driver": "netCDF", "format": "NC4"}))
    images = read_image(tmp_path / name, series="all")  # netCDF makes a variable of each band
    np.testing.assert_array_equal(np.dstack(images), np.moveaxis(bands, 0, -1), strict=True)
    assert (images[0].geo.transform, images[0].geo.epsg, images[0].lazy) == (UTM[:6], 32615, limit == 100)
    assert name != "a.vrt" or source in images[0].inputs


def test_seeds_as_people_save_them(tmp_path):
    seeds = np.array([[0, 1, 1], [2, 0, 7]], np.uint8)
    PIL.Image.fromarray(seeds).convert("RGB").save(tmp_path / "grey as rgb.png")
    colors = np.array([[0, 0, 0]] + [list(bytes.fromhex(default_color(v)[1:])) for v in range(1, 8)], np.uint8)
    PIL.Image.fromarray(colors[seeds]).save(tmp_path / "palette as rgb.png")
    PIL.Image.fromarray(np.uint8(np.dstack([np.where(seeds, seeds, 255), 255 * (seeds > 0)]))).save(
        tmp_path / "clear.png"
    )
    write_raster(tmp_path / "nodata.tif", np.where(seeds, seeds, np.float32(-9999))[None], nodata=-9999)
    np.save(tmp_path / "a.npy", seeds)
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(open_seeds(path), seeds, err_msg=path.name)

    PIL.Image.fromarray(seeds).save(tmp_path / "a.jpg")
    with pytest.raises(ValueError, match=r"a\.jpg.*JPEG compression"):
        open_seeds(tmp_path / "a.jpg")
    PIL.Image.fromarray(noise(4, 5, 3)).save(tmp_path / "a.png")
    with pytest.raises(ValueError, match=r"a\.png is in RGB colour"):
        open_seeds(tmp_path / "a.png")


@pytest.mark.parametrize("value", [True, 1, 255])
def test_a_mask_is_not_taken_for_seeds(tmp_path, value):
    path, image = tmp_path / "mask.png", open_image(noise(8, 9))
    mask = np.eye(8, 9, dtype=bool if value is True else np.uint8) * value
    PIL.Image.fromarray(mask).save(path)
    with PIL.Image.open(path) as picture:
        for source in (path, picture, read_image(path)):
            with pytest.raises(ValueError, match="one class only"):
                open_seeds(source, image)
    assert open_seeds(mask, image) is mask
    if value is not True and value == 1:
        np.testing.assert_array_equal(open_seeds(path, image, alone=False), mask)
    else:
        with pytest.raises(ValueError, match="one class only"):
            open_seeds(path, image, alone=False)


@pytest.mark.parametrize(
    ("place", "fits"),
    [
        ({"transform": UTM @ Affine.translation(0.1, 0)}, True),
        ({"crs": None}, True),
        ({"transform": UTM @ Affine.translation(1, 0)}, False),
        ({"transform": UTM @ Affine.scale(1.2)}, False),
        ({"crs": "EPSG:32616"}, False),
    ],
)
def test_seeds_must_lie_on_their_image(tmp_path, place, fits):
    image = read_image(write_raster(tmp_path / "scene.tif", noise(1, 8, 9)))
    seeds = write_raster(tmp_path / "seeds.tif", noise(1, 8, 9, top=3), **place)
    if fits:
        np.testing.assert_array_equal(open_seeds(seeds, image), noise(8, 9, top=3))
    else:
        with pytest.raises(ValueError, match=r"seeds\.tif is georeferenced elsewhere than scene\.tif"):
            open_seeds(seeds, image)


WRITERS = {
    "a.png": lambda path: PIL.Image.fromarray(noise(40, 50, 3)).save(path),
    "deep.png": lambda path: PIL.Image.fromarray(noise(40, 50, dtype=np.uint16)).save(path),
    "a.jpg": lambda path: PIL.Image.fromarray(noise(40, 50, 3)).save(path),
    "a.npy": lambda path: np.save(path, noise(40, 50)),
    "plain.tif": lambda path: tifffile.imwrite(path, noise(40, 50)),
    "pages.tif": lambda path: tifffile.imwrite(path, noise(6, 20, 25), compression="lzw", metadata=None),
    "shaped.tif": lambda path: tifffile.imwrite(path, noise(6, 20, 25), compression="zlib"),
    "imagej.tif": lambda path: tifffile.imwrite(path, noise(6, 20, 25), imagej=True),
    "a.ome.tif": lambda path: tifffile.imwrite(path, noise(6, 20, 25), metadata={"axes": "CYX"}),
    "gdal.tif": lambda path: write_raster(path, noise(2, 40, 50), compress="packbits"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_whole_or_named_in_one_line(tmp_path, name):
    assert_whole_or_refused(tmp_path / name, WRITERS[name])


def test_what_is_no_image(tmp_path):
    (tmp_path / "notes.png").write_text("<html>Not found</html>")
    with pytest.raises(ValueError, match=r"notes\.png\. It is not a PNG"):
        read_image(tmp_path / "notes.png")
    np.save(tmp_path / "a.npy", np.array([{}], object))
    with pytest.raises(ValueError, match=r"a\.npy.*Python objects"):
        read_image(tmp_path / "a.npy")
    with pytest.raises(FileNotFoundError, match=r"gone\.png"):
        read_image(tmp_path / "gone.png")
    with pytest.raises(ValueError, match="no numbered slices"):
        read_image(tmp_path)
    with pytest.raises(IsADirectoryError):
        open_image(tmp_path)


def test_a_huge_header_is_refused(tmp_path):
    PIL.Image.new("L", (4, 4)).save(tmp_path / "a.png")
    content = bytearray((tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", 10**5, 10**5)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(ValueError, match=r"a\.png.*10000000000 pixels.*limit"):
        read_image(tmp_path / "a.png")

    sizes = ("ImageWidth", "ImageLength")
    for compression, tags in ((None, sizes), ("zlib", sizes), ("zlib", (*sizes, "RowsPerStrip"))):
        tifffile.imwrite(tmp_path / "a.tif", noise(8, 8), compression=compression, metadata=None)
        with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
            for tag in tags:
                file.pages[0].tags[tag].overwrite(10**6)
        with pytest.raises(ValueError, match=r"a\.tif.*1,000.0 GB"):
            read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("kind", ["npy", "plain", "tiled", "palette"])
def test_large_files_stay_on_disk(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(lazy, "MAP_ABOVE", 1000)
    monkeypatch.setattr(lazy, "DECODE_LIMIT", 4000)
    values = noise(100, 120, 3, dtype=np.uint16)
    path = tmp_path / ("a.npy" if kind == "npy" else "a.tif")
    if kind == "npy":
        np.save(path, values)
    elif kind == "palette":
        table = noise(3, 256, dtype=np.uint16)
        tifffile.imwrite(path, np.uint8(values[..., 0]), colormap=table * 257)
        values = table.T[values[..., 0]]
    else:
        options = {"tile": (16, 16), "compression": "zlib"} if kind == "tiled" else {"byteorder": ">"}
        tifffile.imwrite(path, values, **options)
    sent = pickle.dumps(read_image(path))
    image = pickle.loads(sent)
    assert image.lazy and len(sent) < 3000
    part = image.read(Window((0, 10, 20), (1, 50, 90)), step=2)[0]
    np.testing.assert_array_equal(part[:, 0], values[10:50:2, 20:90:2].transpose(2, 0, 1))


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_ome_zarr(tmp_path, zarr_format):
    values = noise(1, 3, 4, 8, 9)
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    level = {"path": "s0", "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 2, 0.5, 0.25]}]}
    attributes = {"multiscales": [{"axes": axes, "datasets": [level]}]}
    attributes["omero"] = {"channels": [{"color": "00FF00", "label": name} for name in ("DAPI", "GFP", "RFP")]}
    root = zarr.create_group(tmp_path / "a.zarr", zarr_format=zarr_format)
    root.create_group("OME")
    group = root.create_group("0", attributes={"ome": attributes} if zarr_format == 3 else attributes)
    group.create_array("s0", data=values)
    for source in (tmp_path / "a.zarr", tmp_path / "a.zarr" / "0", group):
        image = open_image(source)
        np.testing.assert_array_equal(image, np.moveaxis(values[0], 0, -1))
        assert (image.lazy, image.color, image.channel_names[0]) == (True, "channels", "DAPI")
        assert (image.spacing, image.unit, image.channel_colors[2]) == ((2, 0.5, 0.25), "µm", "#00ff00")


def test_ome_zarr_of_the_first_version_and_with_a_shared_scale():
    def stored(pyramid):
        group = zarr.create_group({}, zarr_format=2, attributes={"multiscales": [pyramid]})
        group.create_array("0", data=noise(3, 1, 1, 8, 12))
        group.create_array("1", data=noise(3, 1, 1, 4, 6))
        return open_image(group)

    image = stored({"version": "0.1", "datasets": [{"path": "0"}, {"path": "1"}]})
    np.testing.assert_array_equal(image, noise(3, 8, 12))
    np.testing.assert_array_equal(image.read(step=2)[0][0], noise(3, 4, 6))
    axes = [{"name": "t", "type": "time", "unit": "minute"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
    scale = {"coordinateTransformations": [{"type": "scale", "scale": [2, 1, 1, 3, 3]}]}
    image = stored({"version": "0.4", "axes": axes, "datasets": [{"path": "0"} | scale]} | scale)
    assert (image.spacing[1:], image.unit, image.is_time, image.interval) == ((9, 9), "nm", True, 240)


def test_a_folder_lists_its_images_as_people_count(tmp_path):
    for name in ("b10.png", "B2.JPG", "a.tif", "._a.tif", "notes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "folder.png").mkdir()
    zarr.save_array(tmp_path / "c.zarr", noise(8, 9))
    assert [path.name for path in image_files(tmp_path)] == ["a.tif", "B2.JPG", "b10.png", "c.zarr"]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "new folder" / "a.txt"
    with atomic_path(path) as draft:
        draft.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], "old")

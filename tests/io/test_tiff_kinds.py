"""TIFFs from instruments and scanners: their scale, their side pictures, their positions and their pyramids."""

import struct

import numpy as np
import openslide
import pytest
import tifffile
from numpy.testing import assert_array_equal
from samples import labelled, missing, noise, write_micro_manager, write_ndpi, write_slide

from jupyseg import read_image, segment
from jupyseg.core.window import Window
from jupyseg.io.readers import lazy

ZEISS = "0\r\n0\r\n0\r\n5.0e-009\r\n50000.0\r\nAP_PIXEL_SIZE\r\nPixel Size = 5.000 nm\r\n"
SIGHTX = (
    "<TemReporter><Eos><EosMode>eosTEM</EosMode></Eos><IlluminationSystem><ModeString>TEM</ModeString>"
    "</IlluminationSystem><ImageFormingSystem><ModeString>{}</ModeString><SelectorValue>50000</SelectorValue>"
    "</ImageFormingSystem></TemReporter>"
)
CAMERA = {"resolution": (2000, 2000), "resolutionunit": "centimeter", "metadata": None}
GATAN = [(65003, "s", 0, "nm"), (65004, "s", 0, "nm"), (65009, "d", 1, 0.25), (65010, "d", 1, 0.25)]


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"extratags": [(34118, "s", 0, ZEISS)]}, (320, "nm")),
        ({"extratags": GATAN}, (0.25, "nm")),
        ({"description": SIGHTX.format("MAG"), **CAMERA}, (0.1, "nm")),
        ({"description": SIGHTX.format("DIFF"), **CAMERA}, None),
    ],
)
def test_electron_microscopes_state_their_scale(tmp_path, options, size):
    tifffile.imwrite(tmp_path / "a.tif", noise(8, 16), **options)
    image = read_image(tmp_path / "a.tif")
    assert (image.spacing and (round(image.spacing[2], 9), image.unit)) == size


def test_olympus_stores_a_rendering_before_the_measurement(tmp_path):
    values, path = noise(8, 9, dtype=np.uint16), tmp_path / "a.tif"
    with tifffile.TiffWriter(path) as file:
        file.write(noise(8, 9, 3), metadata=None)
        file.write(values, metadata=None, extratags=[(33560, "I", 1, 8)])
    at = path.stat().st_size
    with tifffile.TiffFile(path, mode="r+") as file:
        file.filehandle.seek(file.pages[1].tags[33560].offset + 8)
        file.filehandle.write(struct.pack("<I", at))
    head = struct.pack("<4s6xhhhhh6x32sh", b"SIS0", 0, 0, 1, 0, 118, b"", 1) + struct.pack("<hhI", 1, 1, at + 68)
    path.write_bytes(path.read_bytes() + head + struct.pack("<10xhdd8xd2x34s32s", -9, 2.5, 2.5, 1e5, b"", b""))
    image = read_image(path)
    assert_array_equal(image, values, strict=True)
    assert (image.spacing[2], image.unit) == (pytest.approx(0.0025), "µm")
    assert read_image(path, series=0).color == "rgb"


@pytest.mark.parametrize("maker", ["FEI", "TESCAN", "JEOL"])
def test_a_data_bar_is_no_data(tmp_path, maker):
    fei = "[Scan]\r\nPixelWidth=2e-008\r\n[Image]\r\nResolutionX=16\r\nResolutionY=10\r\n"
    tescan = b"\xff\xd8PixelSizeX=20.000e-9\r\nImageStripSize=2\r\n"
    tags = {"FEI": [(34682, "s", 0, fei)], "TESCAN": [(50431, 7, len(tescan), tescan)], "JEOL": []}[maker]
    if maker == "JEOL":
        (tmp_path / "a.txt").write_text("$CM_FULL_SIZE 16 10\n$$SM_MICRON_BAR 50\n$$SM_MICRON_MARKER 1um\n")
    tifffile.imwrite(tmp_path / "a.tif", noise(12, 16), extratags=tags)
    image = read_image(tmp_path / "a.tif")
    assert (image.shape, image.spacing[2], image.unit) == ((12, 16), pytest.approx(0.02), "µm")
    assert missing(image) == [[row, col] for row in (10, 11) for col in range(16)]
    seeds = np.zeros((12, 16), np.uint8)
    seeds[0], seeds[9] = 1, 2
    assert segment(image, seeds).areas()["pixels"].sum() == 160


def test_a_data_bar_is_under_every_slice(tmp_path):
    tags = [(34682, "s", 0, "[Image]\r\nResolutionY=10\r\n")]
    for z in range(5):
        tifffile.imwrite(tmp_path / f"{z}.tif", noise(12, 16), extratags=tags)
    tifffile.imwrite(tmp_path / "pages.tif", noise(5, 12, 16), extratags=tags)
    for source in (tmp_path, tmp_path / "pages.tif"):
        assert_array_equal(read_image(source).read()[1], np.indices((5, 12, 16))[1] < 10, strict=True)


def test_a_zeiss_picture_is_grey_and_still_fits_a_colour_model(tmp_path):
    values, table = noise(16, 16), np.tile(np.arange(256, dtype=np.uint16) * 257, (3, 1))
    table[:, 9::9] = [[0], [65535], [0]]
    tifffile.imwrite(tmp_path / "a.tif", values, colormap=table, extratags=[(34118, "s", 0, ZEISS)])
    assert_array_equal(read_image(tmp_path / "a.tif"), values, strict=True)
    colored = read_image(tmp_path / "a.tif", color="rgb")
    assert_array_equal(colored, table.T[values] >> 8)
    assert labelled(colored).model.predict(tmp_path / "a.tif").labels.shape == (16, 16)


def test_imagej_leaves_out_a_depth_of_one_and_jupyseg_an_unknown_one(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, noise(6, 8, 9), imagej=True, resolution=(5, 5), metadata={"axes": "ZYX", "unit": "um"})
    result = labelled(read_image(path))
    assert (result.image.spacing, result.areas()["volume_unit"][0]) == (pytest.approx((1, 0.2, 0.2)), "µm³")
    tifffile.imwrite(path, noise(6, 8, 9), resolution=(5e4, 5e4), resolutionunit="centimeter")
    labelled(read_image(path)).save(tmp_path / "labels.tif")
    assert not read_image(tmp_path / "labels.tif").has_depth


def test_channel_names_and_colours(tmp_path):
    path, values = tmp_path / "a.tif", noise(8, 9, 3, dtype=np.uint16)
    label = tifffile.imagej_metadata_tag({"Labels": ["Red"]}, "<")
    tifffile.imwrite(path, values, description="ImageJ=1.53c\nchannels=3\n", metadata=None, extratags=label)
    image = read_image(path)
    assert (image.color, image.channel_names) == ("channels", ("channel 1", "channel 2", "channel 3"))
    tables = [np.outer(color, np.arange(256)).astype(np.uint8) for color in ((1, 0, 1), (0, 1, 0))]
    tifffile.imwrite(path, noise(2, 8, 9), imagej=True, metadata={"LUTs": tables})
    assert read_image(path).channel_colors == ("#ff00ff", "#00ff00")
    tifffile.imwrite(path, noise(2, 8, 9), ome=True, metadata={"axes": "CYX", "Channel": {"Color": [-16776961, 65535]}})
    assert read_image(path).channel_colors == ("#ff0000", "#0000ff")


def test_qptiff(tmp_path):
    values, stains = noise(2, 64, 64), {"DAPI": "0,0,255", "CD8": "255,255,0"}
    xml = (
        '<?xml version="1.0" encoding="utf-16"?><PerkinElmer-QPI-ImageDescription>{}</PerkinElmer-QPI-ImageDescription>'
    )
    options = {
        "software": "PerkinElmer-QPI",
        "resolution": (2e4, 2e4),
        "resolutionunit": "centimeter",
        "metadata": None,
    }
    with tifffile.TiffWriter(tmp_path / "a.qptiff") as file:
        for plane, (name, color) in zip(values, stains.items(), strict=True):
            notes = f"<ImageType>FullResolution</ImageType><Name>{name}</Name><Color>{color}</Color>"
            file.write(plane, tile=(32, 32), description=xml.format(notes), **options)
        for kind in ("Thumbnail", "Overview", "Label"):
            file.write(noise(60, 90, 3), description=xml.format(f"<ImageType>{kind}</ImageType>"), **options)
    image = read_image(tmp_path / "a.qptiff")
    assert_array_equal(image, np.moveaxis(values, 0, -1))
    assert (image.channel_names, image.channel_colors, image.spacing[2]) == (tuple(stains), ("#0000ff", "#ffff00"), 0.5)


@pytest.mark.parametrize("ome", [False, True])
def test_a_smaller_series_is_an_image_too(tmp_path, ome):
    arrays = [noise(20, 30, dtype=np.uint16), noise(90, 90, dtype=np.uint16)]
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=ome) as file:
        for array in arrays:
            file.write(array)
        file.write(noise(12, 12, 3), metadata={"Name": "label image"} if ome else {})
    with pytest.raises(ValueError, match=r"2 separate images \(.*20×30, .*90×90\)"):
        read_image(tmp_path / "a.tif")
    for image, array in zip(read_image(tmp_path / "a.tif", series="all"), arrays, strict=True):
        assert_array_equal(image, array)
    assert read_image(tmp_path / "a.tif", series=2).shape == (12, 12, 3)


@pytest.mark.parametrize("limit", [100, 1 << 30])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_one_ome_file_for_each_position(tmp_path, monkeypatch, limit, compression):
    monkeypatch.setattr(lazy, "MAP_ABOVE", limit)
    monkeypatch.setattr(lazy, "DECODE_LIMIT", limit)
    values = noise(3, 2, 8, 9)
    images = "".join(
        f'<Image ID="Image:{n}"><Pixels ID="Pixels:{n}" DimensionOrder="XYCZT" Type="uint8" SizeX="9" SizeY="8" '
        f'SizeZ="2" SizeT="1" SizeC="1" PhysicalSizeX="{n + 1}"><TiffData IFD="0" PlaneCount="2">'
        f'<UUID FileName="p{n}.ome.tif">urn:uuid:{n}</UUID></TiffData></Pixels></Image>'
        for n in range(3)
    )
    paths = [tmp_path / f"p{n}.ome.tif" for n in range(3)]
    for n, path in enumerate(paths):
        xml = f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{n}">{images}</OME>'
        tifffile.imwrite(path, values[n], description=xml, metadata=None, compression=compression)
    assert_array_equal([read_image(path) for path in paths], values)
    assert_array_equal(read_image(paths[1], series="all"), values)
    assert paths[2] in read_image(paths[0], series=2).inputs
    paths[0].unlink()
    assert [read_image(path).spacing[2] for path in paths[1:]] == [2, 3]


@pytest.mark.parametrize("positions", [1, 3])
def test_micro_manager(tmp_path, positions):
    values = noise(positions, 4, 8, 9)
    paths = write_micro_manager(tmp_path, values)
    with tifffile.TiffFile(paths[-1]) as file:
        assert file.series[0].kind == "mmstack"
        assert_array_equal(file.asarray(), values.swapaxes(0, 1).squeeze())
    images = [read_image(path) for path in paths]
    assert_array_equal(images, values)
    assert_array_equal(read_image(paths[-1], series="all"), values)
    assert (images[-1].spacing[2], images[-1].interval) == (0.5, 3)


@pytest.mark.parametrize("limit", [5000, 1 << 30])
@pytest.mark.parametrize("maker", ["Aperio", "Hamamatsu"])
def test_a_slide_agrees_with_openslide(tmp_path, monkeypatch, limit, maker):
    monkeypatch.setattr(lazy, "DECODE_LIMIT", limit)
    if maker == "Aperio":
        path = write_slide(tmp_path / "a.svs", [noise(200, 333, 3), noise(50, 83, 3)])
    else:
        path = write_ndpi(tmp_path / "a.ndpi", [noise(256, 384, 3), noise(64, 96, 3)], noise(240, 640, 3))
    image = read_image(path)
    with openslide.OpenSlide(path) as slide:
        assert_array_equal(image, slide.read_region((0, 0), 0, slide.dimensions).convert("RGB"))
        assert (image.spacing[2], image.unit) == (float(slide.properties["openslide.mpp-x"]), "µm")


def test_a_pyramid_answers_zoomed_out_reads_and_changes_no_result(tmp_path, monkeypatch):
    monkeypatch.setattr(lazy, "DECODE_LIMIT", 5000)
    full, quarter, sixteenth = noise(256, 384, 3), noise(64, 96, 3) // 2, noise(16, 24, 3) // 3
    image = read_image(write_slide(tmp_path / "a.svs", [full, quarter, sixteenth]))
    window = Window((0, 32, 64), (1, 250, 384))
    for step, level, factor in (
        (1, full, 1),
        (2, full, 1),
        (5, full, 1),
        (4, quarter, 4),
        (8, quarter, 4),
        (32, sixteenth, 16),
    ):
        expected = level[np.ix_(np.arange(32, 250, step) // factor, np.arange(64, 384, step) // factor)]
        assert_array_equal(np.moveaxis(image.read(window, step)[0][:, 0], 0, -1), expected, err_msg=f"step {step}")
    seeds = np.zeros((256, 384), np.uint8)
    seeds[20], seeds[200] = 1, 2
    assert_array_equal(segment(image, seeds).probabilities, segment(full, seeds).probabilities)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((50, 70), {"rowsperstrip": 7, "compression": "lzw", "predictor": True}),
        ((3, 50, 70), {"tile": (16, 32), "compression": "zstd", "photometric": "rgb", "planarconfig": "separate"}),
        ((2, 5, 50, 70), {"tile": (16, 16), "compression": "zlib", "byteorder": ">", "metadata": {"axes": "CZYX"}}),
        ((5, 50, 70, 3), {"tile": (16, 16), "compression": "jpeg"}),
        ((5, 50, 70), {"tile": (2, 16, 16), "volumetric": True, "compression": "zlib", "photometric": "minisblack"}),
    ],
)
def test_a_large_compressed_tiff_is_read_by_its_pieces(tmp_path, monkeypatch, shape, options):
    values = noise(*shape, dtype=np.uint8 if options["compression"] == "jpeg" else np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", values, **options)
    whole = read_image(tmp_path / "a.tif")
    monkeypatch.setattr(lazy, "DECODE_LIMIT", 2000)
    image = read_image(tmp_path / "a.tif")
    assert image.lazy and not whole.lazy
    for step in (1, 3, 40):
        window = Window((image.extent[0] // 2, 9, 15), image.extent)
        assert_array_equal(image.read(window, step)[0], whole.read(window, step)[0], strict=True)

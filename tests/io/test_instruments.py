"""What microscopes and cameras write: each format beside a reader that is not ours, whole and left on disk."""

import json
import pickle
import subprocess
import sys
from fractions import Fraction

import av
import h5py
import liffile
import mrcfile
import nd2
import numpy as np
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_array_equal
from samples import assert_whole_or_refused, noise, write_dm, write_lif, write_lsm, write_nd2, write_raster

from jupyseg import read_image
from jupyseg.core.window import Window
from jupyseg.io.readers import lazy
from jupyseg.io.readers.folders import image_files, passed_over


@pytest.fixture(params=["in memory", "on disk"])
def read(request, monkeypatch):
    """`read_image`, for files that are small and for files that count as large."""
    if request.param == "in memory":
        return read_image
    monkeypatch.setattr(lazy, "DECODE_LIMIT", 100)

    def read(path, **keywords):
        image = pickle.loads(pickle.dumps(read_image(path, **keywords)))  # as a Dask worker gets it
        assert image.lazy
        part = Window((image.extent[0] // 2, 1, 2), image.extent)
        assert_array_equal(image.read(part, 3)[0], image.read()[0][:, part.start[0] :, 1::3, 2::3])
        return image

    return read


def test_nd2(tmp_path, read):
    values = noise(2, 3, 8, 9, 2, dtype=np.uint16)
    path = write_nd2(tmp_path / "a.nd2", values, {"DAPI": 0xFF0000, "GFP": 0x00FF00})
    with pytest.raises(ValueError, match=r"2 separate images \(position 0, position 1\)"):
        read(path)
    image = read(path, series=1)
    assert_array_equal(image, np.moveaxis(nd2.imread(path)[1], 1, -1), strict=True)
    assert_array_equal(image, values[1])
    assert (image.channel_names, image.channel_colors) == (("DAPI", "GFP"), ("#0000ff", "#00ff00"))
    assert (image.spacing[1:], image.unit, image.has_depth) == ((0.25, 0.25), "µm", False)
    assert (image.is_time, image.interval) == (True, 2)
    assert_array_equal(read(path, series=0, time=2), values[0, 2])


def test_a_colour_nd2_is_stored_as_bgr(tmp_path, read):
    values = noise(1, 1, 8, 9, 3, dtype=np.uint16)
    image = read(write_nd2(tmp_path / "a.nd2", values, {"Brightfield": 0xFFFFFF}))
    assert_array_equal(image, values[0, 0, ..., ::-1])
    assert image.color == "rgb"


def write_czi(path, planes, **metadata):
    czi = pytest.importorskip("pylibCZIrw.czi", reason="pylibCZIrw has no wheel for this Python")
    with czi.create_czi(str(path)) as file:
        for values, place in planes:
            file.write(np.ascontiguousarray(values), **place)
        file.write_metadata(**metadata)
    return path


def test_czi(tmp_path, read):
    import czifile

    values = noise(2, 3, 2, 8, 9, dtype=np.uint16)
    planes = [
        (values[s, z, c], {"scene": s, "location": (20 * s - 5, 0), "plane": {"Z": z, "C": c}})
        for s, z, c in np.ndindex(2, 3, 2)
    ]
    sizes = {"scale_x": 2.5e-7, "scale_y": 5e-7, "scale_z": 2e-6}
    path = write_czi(tmp_path / "a.czi", planes, channel_names={0: "DAPI", 1: "GFP"}, **sizes)
    image = read(path, series=1)
    assert_array_equal(image, np.moveaxis(values[1], 1, -1), strict=True)
    assert (image.channel_names, image.spacing, image.unit) == (("DAPI", "GFP"), pytest.approx((2, 0.5, 0.25)), "µm")
    assert [scene.name for scene in read_image(path, series="all")] == [f"a (series {n} scene {n}).czi" for n in "01"]
    path = write_czi(tmp_path / "b.czi", planes[:6:2])
    assert_array_equal(read(path), czifile.imread(path).squeeze())


def test_a_colour_czi_mosaic(tmp_path, read):
    values = np.kron(noise(6, 10, 3), np.ones((8, 8, 1), np.uint8))
    tiles = [(values[:, x : x + 40, ::-1], {"location": (x + 3, 7)}) for x in (0, 40)]
    image = read(write_czi(tmp_path / "a.czi", tiles))
    assert_array_equal(image, values, strict=True)
    assert (image.color, image.spacing) == ("rgb", None)
    assert_array_equal(image.read(step=8)[0][:, 0], np.moveaxis(values[::8, ::8], -1, 0))


def test_lif(tmp_path, read):
    stack, tiles, sweep = noise(2, 3, 8, 9, dtype=np.uint16), noise(1, 2, 4, 8, 9), noise(1, 3, 8, 9)
    flat = {2: 3.5e-6, 1: 2e-6}
    images = {
        "stack": (stack, {3: -4e-6} | flat, ["Green", "Magenta"]),
        "tiles": (tiles, {10: 1, 4: 1.5} | flat, ["Gray"]),
        "sweep": (sweep, {5: 2e-8} | flat, ["Gray"]),
        "side": (stack[:, 0].copy(), {3: 7e-6, 1: 2e-6}, ["Red", "Glow"]),
    }
    path = write_lif(tmp_path / "a.lif", images)
    with pytest.raises(ValueError, match=r"5 separate images \(stack, tiles tile 0, tiles tile 1, sweep, side\)"):
        read(path)
    image = read(path, series=0)
    assert_array_equal(image, np.moveaxis(liffile.imread(path, 0), 0, -1), strict=True)
    assert_array_equal(image, np.moveaxis(stack, 0, -1))
    assert (image.spacing, image.unit) == (pytest.approx((2, 0.5, 0.25)), "µm")
    assert image.channel_colors == ("#00ff00", "#ff00ff")
    image = read(path, series=2)
    assert_array_equal(image, tiles[0, 1])
    assert (image.is_time, image.interval) == (True, 0.5)
    assert read(path, series=3).channel_names == ("0 nm", "10 nm", "20 nm")
    image = read(path, series=4)
    assert (image.shape, image.spacing[1:]) == ((8, 9, 2), pytest.approx((1, 0.25)))


def test_lsm(tmp_path):
    values = noise(2, 4, 3, 8, 9)
    colors = {"Ch1": (255, 0, 0), "Ch2": (0, 255, 0), "ChD": (255, 255, 255)}
    images = read_image(write_lsm(tmp_path / "a.lsm", values, colors), series="all")
    assert_array_equal(images, np.moveaxis(values, 2, -1))
    image = read_image(write_lsm(tmp_path / "b.lsm", values[:1], colors))
    assert_array_equal(image, images[0])
    assert (image.channel_names, image.channel_colors[1]) == (tuple(colors), "#00ff00")
    assert (image.spacing, image.unit, image.has_depth) == (pytest.approx((2, 0.5, 0.5)), "µm", True)


def test_mrc(tmp_path, read):
    values = noise(4, 8, 9, dtype=np.float32)
    for name in ("a.map", "tilts.st"):
        with mrcfile.new(tmp_path / name, values) as file:
            file.voxel_size = (1.5, 2, 3)
    image = read(tmp_path / "a.map")
    assert_array_equal(image, values, strict=True)
    assert (image.spacing, image.unit, image.has_depth) == ((3, 2, 1.5), "Å", True)
    assert not read(tmp_path / "tilts.st").has_depth
    with mrcfile.open(tmp_path / "a.map", "r+") as file:
        file.header.mapc, file.header.mapr, file.header.maps, file.header.map = 3, 1, 2, b"    "
    assert read(tmp_path / "a.map").spacing == (2, 1.5, 3)


@pytest.mark.parametrize("name", ["a.dm3", "a.dm4"])
@pytest.mark.parametrize("third", [None, "µm", "ms", "eV"])
def test_digital_micrograph(tmp_path, read, name, third):
    from ncempy.io.dm import dmReader

    values = noise(*[3] * bool(third), 8, 9, dtype=np.uint16)
    path = write_dm(tmp_path / name, values, [(0.25, "nm"), (0.5, "nm"), (2, third)][: values.ndim])
    assert_array_equal(dmReader(path)["data"], values)
    image = read(path)
    assert_array_equal(image, np.moveaxis(values, 0, -1) if third == "eV" else values, strict=True)
    assert (image.spacing[1:], image.unit) == ((0.5, 0.25), "nm")
    assert (image.has_depth, image.interval) == (third == "µm", 0.002 if third == "ms" else None)


def test_hdf5(tmp_path, read):
    values, path = noise(3, 2, 8, 9), tmp_path / "a.h5"
    with h5py.File(path, "w") as file:
        file["notes"], file["raw/volume"] = np.arange(5), noise(6, 8, 9)
        file["raw/volume"].attrs["element_size_um"] = (2, 0.5, 0.25)
    image = read(path)
    assert_array_equal(image, noise(6, 8, 9), strict=True)
    assert (image.spacing, image.unit, image.has_depth) == ((2, 0.5, 0.25), "µm", True)
    with h5py.File(path, "a") as file:
        file["ilastik"] = file["labelled"] = values
        file["ilastik"].attrs["axistags"] = json.dumps({"axes": [{"key": key} for key in "tcyx"]})
        for dim, label in zip(file["labelled"].dims, "CZYX", strict=True):
            dim.label = label
    with pytest.raises(ValueError, match=r"\(ilastik, labelled, raw/volume\)"):
        read(path)
    assert_array_equal(read(path, series=0), np.moveaxis(values, 1, -1))
    assert_array_equal(read(path, series=1), np.moveaxis(values, 0, -1))


def write_video(path, frames, codec, pixels, source="rgb24"):
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, Fraction(20), {"bf": "2", "g": "12"} if pixels == "yuv420p" else {})
        encoder = stream.codec_context
        encoder.height, encoder.width, encoder.pix_fmt = *frames.shape[1:3], pixels
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, source)))
        file.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mp4", "h264", "yuv420p"),
        ("a.avi", "h264", "yuv420p"),
        ("a.avi", "mpeg4", "yuv420p"),
        ("a.avi", "mjpeg", "yuvj420p"),
        ("a.mkv", "ffv1", "bgr0"),
    ],
)
def test_video(tmp_path, read, name, codec, pixels):
    frames = np.full((80, 32, 48, 3), (200, 90, 30), np.uint8)
    frames[:, :16] = 3 * np.arange(80, dtype=np.uint8).reshape(-1, 1, 1, 1)
    path = write_video(tmp_path / name, frames, codec, pixels)
    image = read(path)
    with av.open(str(path)) as file:
        assert_array_equal(image, [frame.to_ndarray(format="rgb24") for frame in file.decode()])
    np.testing.assert_allclose(np.asarray(image)[:, 4::24, 8], frames[:, 4::24, 8], atol=10)
    assert (image.color, image.is_time, image.interval) == ("rgb", True, pytest.approx(0.05))
    assert_array_equal(read(path, time=70), np.asarray(image)[70])


def test_deep_grey_video_keeps_its_bits(tmp_path, read):
    frames = noise(3, 16, 16, dtype=np.uint16, top=65000)
    assert_array_equal(
        read(write_video(tmp_path / "a.avi", frames, "ffv1", "gray16le", "gray16le")), frames, strict=True
    )


def test_a_phones_video_is_turned_upright(tmp_path):
    path = write_video(tmp_path / "a.mov", noise(2, 16, 32, 3), "png", "rgb24")
    content = path.read_bytes()
    at = content.index(b"tkhd") + 44  # the track's matrix: a quarter turn clockwise, as a phone held upright writes
    turn = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    path.write_bytes(content[:at] + turn + content[at + len(turn) :])
    assert_array_equal(read_image(path), np.rot90(noise(2, 16, 32, 3), -1, (1, 2)))


def test_a_folder_of_numbered_slices_is_a_stack(tmp_path, read):
    values = noise(11, 8, 9, 3)
    values[0] = 7  # grey, which the later ones are not
    for z, plane in enumerate(values):
        PIL.Image.fromarray(plane).save(tmp_path / f"scan2_{z + 1}.png")
    PIL.Image.fromarray(values[1, :4]).save(tmp_path / "overview.png")
    image = read(tmp_path)
    assert_array_equal(image, values, strict=True)
    assert tmp_path / "scan2_4.png" in image.inputs and tmp_path not in image.inputs


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("a1 a2 a4", r"missing between a2\.tif and a4\.tif"),
        ("z1_c1 z1_c2 z2_c1 z2_c2", r"z1_c1\.tif and z1_c2\.tif have the same slice number"),
        ("a1 a2 mask1 mask2", r"2 separate images \(a#, mask#\)"),
        ("a1 a2 a3", r"one size and kind as a1\.tif: <Image a3\.tif: 8×10"),
    ],
)
def test_a_folder_that_is_no_stack_says_why(tmp_path, names, message):
    for name in names.split():
        tifffile.imwrite(tmp_path / f"{name}.tif", noise(8, 10 if name == "a3" else 9))
    with pytest.raises(ValueError, match=message):
        read_image(tmp_path)


def test_a_folder_lists_what_instruments_write(tmp_path):
    images = ["1.2.840.5", "a.CZI", "a.nii.gz", "b.mp4", "IM0001"]
    for name in [*images, "a.tar.gz", "a.tfw", "README"]:
        (tmp_path / name).write_bytes(bytes(128) + b"DICM" * (name != "README"))
    assert [path.name for path in image_files(tmp_path)] == images
    assert [path.name for path in passed_over(tmp_path)] == ["a.tar.gz", "README"]


def write_mrc(path):
    mrcfile.write(path, noise(6, 20, 25, dtype=np.int16))


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["raw"] = noise(6, 40, 50)


WRITERS = {
    "a.nd2": lambda path: write_nd2(path, noise(1, 3, 40, 50, 1, dtype=np.uint16), {"GFP": 0xFF00}),
    "a.czi": lambda path: write_czi(path, [(noise(40, 50), {"plane": {"Z": z}}) for z in range(3)]),
    "a.lif": lambda path: write_lif(path, {"a": (noise(1, 3, 40, 50), {3: 1, 2: 1, 1: 1}, ["Red"])}),
    "a.mrc": write_mrc,
    "a.dm4": lambda path: write_dm(path, noise(40, 50, dtype=np.uint16), [(1, "nm")] * 2),
    "a.h5": write_hdf5,
    "a.mp4": lambda path: write_video(path, noise(9, 32, 32, 3), "h264", "yuv420p"),
    "a.avi": lambda path: write_video(path, noise(9, 32, 32, 3), "mjpeg", "yuvj420p"),
}


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # of libraries' half-made objects
@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_whole_or_named_in_one_line(tmp_path, name):
    assert_whole_or_refused(tmp_path / name, WRITERS[name])


@pytest.mark.parametrize(
    ("name", "library", "extra"),
    [
        ("a.czi", "pylibCZIrw", "microscopy"),
        ("a.nd2", "nd2", "microscopy"),
        ("a.lif", "liffile", "microscopy"),
        ("a.mrc", "mrcfile", "microscopy"),
        ("a.dm3", "ncempy", "microscopy"),
        ("a.h5", "h5py", "microscopy"),
        ("a.dcm", "pydicom", "medical"),
        ("a.nii.gz", "nibabel", "medical"),
        ("a.nrrd", "nrrd", "medical"),
        ("a.mp4", "av", "video"),
        ("a.jp2", "rasterio", "geo"),
        ("geo.tif", "rasterio", "geo"),
        ("world.png", "rasterio", "geo"),
    ],
)
def test_a_missing_extra_names_its_command(tmp_path, monkeypatch, name, library, extra):
    (tmp_path / name).touch()
    write_raster(tmp_path / "geo.tif", noise(1, 8, 9))
    PIL.Image.fromarray(noise(8, 9)).save(tmp_path / "world.png")
    (tmp_path / "world.pgw").write_text("30\n0\n0\n-30\n15\n-15\n")
    for module in [library, *(module for module in sys.modules if module.startswith(f"{library}."))]:
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf'pip install "\.\[{extra}\]"'):
        read_image(tmp_path / name)


def test_plain_files_load_no_extra(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(8, 9))
    PIL.Image.fromarray(noise(8, 9)).save(tmp_path / "a.png")
    (tmp_path / "a.png.aux.xml").write_text("<PAMDataset><Metadata/></PAMDataset>")
    code = "import sys, jupyseg; [jupyseg.read_image(name) for name in ('a.tif', 'a.png')]; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    extras = {"rasterio", "zarr", "dask", "h5py", "nd2", "liffile", "mrcfile", "pydicom", "nibabel", "nrrd", "av"}
    assert "tifffile" in done.stdout.split() and not extras & set(done.stdout.split())

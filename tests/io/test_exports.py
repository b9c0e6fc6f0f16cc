"""Every export is read back by a library that did not write it."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import PIL.Image
import png
import pytest
import rasterio
import rasterio.features
import shapely
import tifffile
import xarray as xr
import yaozarrs
import zarr
from pycocotools.coco import COCO
from rasterio.transform import Affine
from samples import UTM, write_raster
from scipy import ndimage
from skimage.measure import label, regionprops_table

import jupyseg
from jupyseg.image import as_image

CLASSES = {2: "=1+1", 5: "forêt & <lac>", 200: "unmarked"}
SHEARED = Affine(24, 10, 462405, 18, -48, 1741815)


def scene(*shape):
    """Bright discs on a dark ground, and seeds on both."""
    rows, cols = np.indices(shape)[-2:]
    discs = (np.hypot(rows - 10, cols - 12) < 7) | (np.hypot(rows - 24, cols - 36) < 5)
    image = (40 + 150 * discs + np.random.default_rng(0).integers(0, 20, shape)).astype(np.uint8)
    seeds = np.zeros(shape, np.uint8)
    seeds[..., 1, 2:40], seeds[..., 9:12, 9:15] = 2, 5
    return image, seeds


def segmented(source=None, shape=(32, 48), **keywords):
    image, seeds = scene(*shape)
    return jupyseg.segment(image if source is None else source, seeds, classes=CLASSES, **keywords)


def in_microns(*shape):
    image = as_image(scene(*shape)[0], spacing=(2, 0.5, 0.25)[-len(shape) :])
    return segmented(replace(image, unit="µm"), shape)


def on_map(folder, crs="EPSG:32615", transform=UTM, point=False):
    values = scene(32, 48)[0]
    values[-3:, :5] = 0
    with rasterio.open(folder / "scene.tif", "w", "GTiff", 48, 32, 1, crs, transform, "uint8", 0) as file:
        file.write(values, 1)
        file.update_tags(AREA_OR_POINT="Point" if point else "Area")
    return segmented(folder / "scene.tif")


def speckle(seed, shape=(32, 48)):
    """Labels full of holes, islands and corners that touch."""
    odds = [[0.05, 0.6, 0.3, 0.05], [0.25] * 4, [0, 0.85, 0.15, 0]][seed % 3]
    return np.random.default_rng(seed).choice([0, *CLASSES], shape, p=odds).astype(np.uint8)


def numbered(labels):
    """SciPy's objects of every class, as masks in reading order."""
    masks = []
    for value in CLASSES:
        objects, count = ndimage.label(labels == value, np.ones((3,) * labels.ndim))
        masks += [objects == number for number in range(1, count + 1)]
    return sorted(masks, key=np.argmax)


@pytest.fixture(scope="module")
def result():
    return segmented()


def test_png_labels_have_a_palette_and_a_pixel_size(tmp_path):
    result = in_microns(32, 48)
    result.save(tmp_path / "Été.PNG")
    _, _, rows, info = png.Reader(bytes=(tmp_path / "Été.PNG").read_bytes()).read()
    np.testing.assert_array_equal(list(rows), result.labels)
    assert "#" + bytes(info["palette"][5][:3]).hex() == result.classes[1].color
    assert tuple(info["physical"]) == (4_000_000, 2_000_000, True)
    again = jupyseg.read_image(tmp_path / "Été.PNG")
    assert (again.spacing[1:], again.unit) == ((0.5, 0.25), "µm")


# tifffile's pages share one palette. Pillow 13 skips it on later pages, whose values it still reads.
@pytest.mark.filterwarnings("ignore:Overlapping tag data")
@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
@pytest.mark.parametrize("shape", [(32, 48), (3, 32, 48)])
def test_tiffs_keep_slices_and_pixel_size(tmp_path, shape, name):
    result = in_microns(*shape)
    for what, planes in (("labels", result.labels), ("probabilities", np.moveaxis(result.probabilities, 0, -3))):
        result.save(tmp_path / name, what)
        with PIL.Image.open(tmp_path / name) as file:
            pages = [file.seek(page) or np.array(file) for page in range(file.n_frames)]
        np.testing.assert_array_equal(pages, planes.reshape(-1, 32, 48))
        again = jupyseg.read_image(tmp_path / name)
        assert (again.pixel_shape, again.spacing, again.unit) == (shape, result.image.spacing, "µm")
    assert again.channel_names == tuple(CLASSES.values())
    with tifffile.TiffFile(tmp_path / name) as file:
        assert file.is_ome if "ome" in name else file.imagej_metadata["unit"] == "micron"


@pytest.mark.parametrize(
    "place",
    [
        {},
        {"transform": SHEARED, "point": True},
        {"crs": "EPSG:4326", "transform": Affine(0.01, 0, 7, 0, -0.01, 50)},
        {"crs": "+proj=laea +lat_0=51 +lon_0=11 +ellps=GRS80 +units=ft"},
    ],
)
def test_rasters_lie_where_the_image_does(tmp_path, place):
    result = on_map(tmp_path, **place)
    with rasterio.open(tmp_path / "scene.tif") as file:
        crs, transform = file.crs, file.transform
    result.save(tmp_path / "labels.tif")
    result.save(tmp_path / "labels.png")
    result.save(tmp_path / "p.tif", "probabilities")
    result.save(tmp_path / "cut.tif", "cutout", classes=5)
    expected = {"labels.tif": result.labels[None], "labels.png": result.labels[None], "p.tif": result.probabilities}
    for name, bands in (expected | {"cut.tif": np.moveaxis(result.cutout(5), -1, 0)}).items():
        with rasterio.open(tmp_path / name) as file:
            np.testing.assert_array_equal(file.read(), bands)
            assert file.transform[:6] == pytest.approx(transform[:6], abs=1e-6)
            assert file.crs == crs
    with rasterio.open(tmp_path / "labels.tif") as labels, rasterio.open(tmp_path / "p.tif") as probabilities:
        assert (labels.nodata, np.count_nonzero(labels.read_masks(1) == 0)) == (0, 15)
        assert "#" + bytes(labels.colormap(1)[2][:3]).hex() == result.classes[0].color
        assert probabilities.descriptions == tuple(CLASSES.values())


@pytest.mark.parametrize("shape", [(32, 48), (3, 32, 48)])
def test_zarr_and_npy(tmp_path, shape):
    result = in_microns(*shape)
    for what in ("probabilities", "labels"):
        result.save(tmp_path / "a.zarr", what)
        result.save(tmp_path / "a.NPY", what)
        group = zarr.open_group(tmp_path / "a.zarr", mode="r")
        yaozarrs.validate_ome_object(dict(group.attrs))
        np.testing.assert_array_equal(group["0"][...], getattr(result, what), strict=True)
        np.testing.assert_array_equal(np.load(tmp_path / "a.NPY"), getattr(result, what), strict=True)
    (pyramid,) = group.attrs["multiscales"]
    assert pyramid["axes"] == [{"name": n, "type": "space", "unit": "micrometer"} for n in "zyx"[-len(shape) :]]
    assert pyramid["datasets"][0]["coordinateTransformations"][0]["scale"] == [2, 0.5, 0.25][-len(shape) :]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.NPY", "a.zarr"]


@pytest.mark.parametrize("source", ["imagej", "ome", "xarray", "dask"])
def test_frames_are_saved_as_frames(tmp_path, source):
    frames, path = scene(3, 32, 48)[0], tmp_path / "frames.tif"
    notes = {"finterval": 1.5, "tunit": "min"} if source == "imagej" else {"TimeIncrement": 90}
    tifffile.imwrite(path, frames, imagej=source == "imagej", ome=source != "imagej", metadata={"axes": "TYX"} | notes)
    array = xr.DataArray(frames, {"time": np.array([0, 90, 180], "m8[s]")}, ("time", "y", "x"))
    result = segmented(array if source == "xarray" else path, (3, 32, 48))
    if source == "dask":
        result = result.model.predict(array.chunk())
    for what, axes in (("labels", "TYX"), ("probabilities", "TCYX")):
        expected = np.moveaxis(np.asarray(getattr(result, what)), 0, -3)
        for name in ("a.tif", "a.ome.tif", "a.zarr"):
            result.save(tmp_path / name, what)
            again = jupyseg.read_image(tmp_path / name)
            assert (again.is_time, again.interval) == (True, 90)
        for name in ("a.tif", "a.ome.tif"):
            with tifffile.TiffFile(tmp_path / name) as file:
                assert file.series[0].axes == axes
                np.testing.assert_array_equal(file.asarray(), expected)
        group = zarr.open_group(tmp_path / "a.zarr", mode="r")
        (pyramid,) = yaozarrs.validate_ome_object(dict(group.attrs)).multiscales
        assert "".join(axis.name for axis in pyramid.axes) == axes.lower()
        np.testing.assert_array_equal(group["0"], expected)
    assert result.polygons()["features"][-1]["geometry"]["plane"] == {"c": -1, "z": 0, "t": 2}


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_control_points_and_pages_stay_on_the_map(tmp_path):
    points = [rasterio.control.GroundControlPoint(r, c, 7 + c / 99, 50 - r / 99, 0) for r in (0, 32) for c in (0, 48)]
    write_raster(tmp_path / "tied.tif", scene(1, 32, 48)[0], crs="EPSG:4326", transform=None, gcps=points)
    segmented(tmp_path / "tied.tif").save(tmp_path / "labels.tif")
    with rasterio.open(tmp_path / "labels.tif") as file:
        assert ([(p.col, p.x) for p in file.gcps[0]], file.gcps[1]) == ([(p.col, p.x) for p in points], "EPSG:4326")

    write_raster(tmp_path / "dates.tif", scene(5, 32, 48)[0], interleave="band")
    result = segmented(tmp_path / "dates.tif", (5, 32, 48), color="gray")
    result.save(tmp_path / "labels.tif")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "labels.tif"), result.labels)
    again = jupyseg.read_image(tmp_path / "labels.tif")
    assert (again.pixel_shape, again.geo.transform) == ((5, 32, 48), UTM[:6])


def test_a_cutout_holds_its_class_and_nothing_else(tmp_path, result):
    result.save(tmp_path / "a.png", "cutout", classes="forêt & <lac>")
    _, _, rows, _ = png.Reader(bytes=(tmp_path / "a.png").read_bytes()).asRGBA8()
    inside = result.labels == 5
    expected = np.dstack([scene(32, 48)[0] * inside] * 3 + [255 * inside])
    np.testing.assert_array_equal(np.reshape(list(rows), (32, 48, 4)), expected)


@pytest.mark.parametrize("seed", range(6))
def test_polygons_are_valid_and_exact(result, seed):
    labels = speckle(seed)
    features = json.loads(json.dumps(result.with_labels(labels).polygons()))["features"]
    for feature, mask in zip(features, numbered(labels), strict=True):
        shape = shapely.geometry.shape(feature["geometry"])
        assert shape.is_valid, shapely.is_valid_reason(shape)
        assert shape.area == mask.sum()
        rows, cols = np.nonzero(mask)
        assert shapely.contains_xy(shape, cols + 0.5, rows + 0.5).all()
        assert feature["properties"]["classification"]["name"] == CLASSES[labels[mask][0]]


@pytest.mark.parametrize("transform", [UTM, SHEARED])
def test_map_polygons_burn_back_to_the_labels(tmp_path, transform):
    result = on_map(tmp_path, transform=transform).with_labels(speckle(0))
    result.save(tmp_path / "a.geojson")
    collection = json.loads((tmp_path / "a.geojson").read_text())
    shapes = [(shapely.geometry.shape(f["geometry"]), f["properties"]["value"]) for f in collection["features"]]
    np.testing.assert_array_equal(rasterio.features.rasterize(shapes, (32, 48), transform=transform), speckle(0))
    assert rasterio.CRS.from_user_input(collection["crs"]["properties"]["name"]).to_epsg() == 32615
    assert all(part.exterior.is_ccw for shape, _ in shapes for part in shapely.get_parts(shape))

    table = result.objects()
    np.testing.assert_allclose(table["area"], [shape.area for shape, _ in shapes])
    np.testing.assert_allclose(table[["map_x", "map_y"]], [shape.centroid.coords[0] for shape, _ in shapes])
    assert np.max(result.polygons(5, coordinates="pixels")["features"][0]["geometry"]["coordinates"][0][0]) <= 48


# pycocotools decodes through a wrapper that predates NumPy 2.
@pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")
@pytest.mark.parametrize("labels", [speckle(0), speckle(1), np.full((32, 48), 5), np.zeros((32, 48), int)])
def test_coco(tmp_path, result, labels):
    result.with_labels(labels).save(tmp_path / "a.json")
    coco = COCO(tmp_path / "a.json")
    assert {key: category["name"] for key, category in coco.cats.items()} == CLASSES
    for annotation, mask in zip(coco.anns.values(), numbered(labels), strict=True):
        np.testing.assert_array_equal(coco.annToMask(annotation), mask)
        rows, cols = np.nonzero(mask)
        assert annotation["bbox"] == [cols.min(), rows.min(), np.ptp(cols) + 1, np.ptp(rows) + 1]
        assert (annotation["area"], annotation["category_id"]) == (mask.sum(), labels[mask][0])


def test_objects_are_measured_in_the_files_units():
    labels = np.full((32, 48), 2, np.uint8)
    labels[4:12, 10:26] = labels[30:, 40:43] = 5
    result = in_microns(32, 48).with_labels(labels)
    square, corner = result.objects("forêt & <lac>", properties=["solidity", "intensity_max"]).to_dict("records")
    values = scene(32, 48)[0][4:12, 10:26]
    assert square == square | {"pixels": 128, "area": 16, "area_unit": "µm²", "on_edge": False, "solidity": 1}
    assert (square["centroid_row"], square["centroid_col"]) == (7.5, 17.5)
    assert (square["mean_gray"], square["intensity_max"]) == (values.mean(), values.max())
    assert square["axis_major_length"] == pytest.approx(4 * np.std(0.25 * np.arange(16)))
    assert square["equivalent_diameter"] == pytest.approx(2 * np.sqrt(16 / np.pi))
    assert corner["on_edge"]
    nothing = result.objects("unmarked")
    assert (len(nothing), list(nothing)) == (0, list(result.objects()))


@pytest.mark.parametrize("spacing", [(0.5, 0.5), (2, 0.25)])
@pytest.mark.parametrize("seed", range(3))
def test_shapes_match_regionprops(seed, spacing):
    labels = ndimage.median_filter(speckle(seed), 1 + seed)
    table = segmented(spacing=spacing).with_labels(labels).objects()
    names = ["area", "axis_major_length", "axis_minor_length", "eccentricity"]
    names += ["perimeter"] * (spacing[0] == spacing[1])
    expected = regionprops_table(label(labels), None, [*names, "centroid"], spacing=spacing)
    table[["centroid-0", "centroid-1"]] = table[["centroid_row", "centroid_col"]].to_numpy() * spacing
    for name, column in expected.items():
        np.testing.assert_allclose(table[name], column, atol=1e-6, err_msg=name)


def test_a_stack_is_measured_as_a_volume_or_by_slice():
    labels = speckle(2, (3, 32, 48))
    result = in_microns(3, 32, 48).with_labels(labels)
    table = result.objects()
    assert table["volume"].tolist() == [0.25 * mask.sum() for mask in numbered(labels)]
    np.testing.assert_allclose(table["equivalent_diameter"] ** 3 * np.pi / 6, table["volume"])
    assert result.areas()[["volume", "volume_unit"]].values[1].tolist() == [0.25 * (labels == 5).sum(), "µm³"]
    areas = result.areas(by_slice=True).query("value == 5")
    assert areas["area"].tolist() == (0.125 * (labels == 5).sum(axis=(1, 2))).tolist()
    flat = [(z, mask.sum()) for z, plane in enumerate(labels) for mask in numbered(plane)]
    assert list(result.objects(by_slice=True)[["slice", "pixels"]].itertuples(index=False)) == flat
    assert [(a["image_id"] - 1, a["area"]) for a in result.coco()["annotations"]] == flat
    assert [f["geometry"]["plane"]["z"] for f in result.polygons()["features"]] == [z for z, _ in flat]

    video = segmented(replace(result.image, has_depth=False), (3, 32, 48))
    assert (video.areas()["volume_unit"][0], video.areas(by_slice=True)["area_unit"][0]) == ("px³", "µm²")


@pytest.mark.parametrize(
    ("crs", "size", "unit"), [("EPSG:32615", 30, "m²"), ("EPSG:2263", 3, "US ft²"), ("EPSG:4326", 0.5, "degree²")]
)
def test_areas_are_in_the_maps_unit(tmp_path, crs, size, unit):
    result = on_map(tmp_path, crs, Affine(size, 0, 7, 0, -size, 50))
    table = result.areas()
    assert table["area"].tolist() == [size**2 * (result.labels == value).sum() for value in CLASSES]
    assert (set(table["area_unit"]), table["share"].sum()) == ({unit}, pytest.approx(1))


@pytest.mark.parametrize("what", ["areas", "objects"])
def test_names_stay_text_in_a_csv(tmp_path, what):
    names = {2: "=1+1", 5: 'forêt, "old"', 6: "-2", 7: " @x"}
    image, seeds = scene(32, 48)
    result = jupyseg.segment(image, seeds, classes=names).with_labels(np.repeat([*names], 384).reshape(32, 48))
    result.save(tmp_path / "a.csv", what)
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["class"] for row in csv.DictReader(file)] == ["'=1+1", 'forêt, "old"', "'-2", "' @x"]
    table = getattr(result, what)()
    assert table["class"].tolist() == list(names.values())
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv").drop(columns="class"), table.drop(columns="class"))


@pytest.mark.parametrize("convert", [np.asarray, lambda a: np.where(a > 41, a * 1e-6, np.nan), lambda a: a > 99])
def test_a_result_shows_as_a_picture(convert):
    result = segmented(convert(scene(32, 48)[0]))
    with PIL.Image.open(io.BytesIO(result._repr_png_())) as picture:
        assert picture.size == (240, 160)
        (red, _, blue), disc = picture.getpixel((120, 20)), picture.getpixel((62, 52))
    assert blue > red + 40  # class 2 is tinted sky blue, class 5 yellow
    assert disc[0] > disc[2] + 40


def test_refusals_name_the_fix_and_write_nothing(tmp_path, result):
    mapped, stack = on_map(tmp_path), in_microns(3, 32, 48)
    (tmp_path / "photos.zarr").mkdir()
    (tmp_path / "photos.zarr" / "a.jpg").touch()
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    for call, message in [
        (lambda: result.save(tmp_path / "a.jpg"), r"\.png or \.tif"),
        (lambda: result.save(tmp_path / "a.png", "probabilities"), r"end the name in \.tif"),
        (lambda: result.save(tmp_path / "a.png", "mask"), "there are labels"),
        (lambda: result.save(tmp_path / "a.png", classes=5), "takes no options"),
        (lambda: result.save(tmp_path / "photos.zarr"), "is a folder"),
        (lambda: mapped.save(tmp_path / "scene.tif"), "overwrite the image"),
        (lambda: stack.save(tmp_path / "a.png"), "cannot hold a stack"),
        (lambda: result.polygons(coordinates="map"), "not georeferenced"),
        (lambda: result.cutout("lake"), "no class 'lake'. The classes are 2"),
        (lambda: result.objects(properties="roundness"), "regionprops"),
        (lambda: result.with_labels(np.ones((32, 48))), "0 or a class's value"),
        (lambda: result.with_labels(np.zeros((3, 3))), "shape"),
    ]:
        with pytest.raises((ValueError, TypeError, OSError), match=message):
            call()
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before

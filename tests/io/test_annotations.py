"""Other tools' outlines as seeds, pins and true labels."""

import base64
import json
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
import pycocotools.mask
import pyogrio.raw
import pytest
import rasterio.warp
import roifile
import shapely
from drawn import dabs, discs, photographed
from samples import UTM, write_raster
from scipy import ndimage
from skimage.measure import label

import jupyseg
from jupyseg.cli import main
from jupyseg.core.classes import as_classes
from jupyseg.image import as_image
from jupyseg.io.readers.annotations.drawing import draw
from jupyseg.io.readers.folders import listed_images
from jupyseg.io.readers.pairing import matched_seeds

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")  # pycocotools
TRUTH = discs((48, 96))
PIXELS = np.uint8(40 + 150 * photographed(TRUTH > 0))
CLASSES = as_classes({1: "background", 2: "007", 7: "forêt: 2"})
ROWS, COLS = np.indices(TRUTH.shape) + 0.5


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PIL.Image.fromarray(PIXELS).save("a.png")


@pytest.fixture(scope="module")
def counted():
    return jupyseg.segment(PIXELS, dabs(TRUTH, (1, 4)), classes=CLASSES, objects=[2, 7])


def tangle(result, seed=0):
    """Objects of two classes that touch, and have holes and parts that meet at corners."""
    numbers = ndimage.median_filter(np.random.default_rng(seed).integers(0, 5, result.labels.shape), 3)
    numbers = label(numbers * (numbers != 1))
    return result.with_labels(np.where(numbers > 0, 2 + 5 * (numbers % 2), 1), numbers)


def drawn(path, image=PIXELS, counted=(), **options):
    return draw(jupyseg.read_annotations(path, **options), as_image(image), CLASSES, counted)


def names_of(result):
    return np.vectorize({c.value: c.name for c in result.classes}.get)(result.labels)


def write_json(path, content):
    Path(path).write_text(json.dumps(content))


@pytest.mark.parametrize("name", ["a.geojson", "a.json", "a.zip", "set/labels/train/image 1.txt"])
def test_export_then_import_gives_the_same_objects(counted, name):
    result = tangle(counted)
    jupyseg.Results([result]).save("set", "yolo") if "set" in name else result.save(name)
    again = jupyseg.segment(PIXELS, name, objects=["007", "forêt: 2"])
    np.testing.assert_array_equal(again.instances, result.instances)
    np.testing.assert_array_equal(names_of(again), names_of(result))
    assert result.accuracy(name)["dice"].tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match="another input"):
        again.save(name, "yolo" if "set" in name else None)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".zarr"])
def test_class_and_instance_masks_come_back_as_seeds_and_pins(counted, suffix):
    (result := tangle(counted)).save(f"classes{suffix}")
    result.save(f"objects{suffix}", "instances")
    again = jupyseg.segment(PIXELS, f"classes{suffix}", pins=f"objects{suffix}", objects=[2, 7])
    np.testing.assert_array_equal([again.labels, again.instances], [result.labels, result.instances])


@pytest.mark.parametrize("name", ["a.geojson", "a.json", "a.zip"])
def test_a_stack_and_plain_labels_come_back_too(counted, name):
    stack = counted.model.predict(np.stack([PIXELS] * 2 + [PIXELS * 0 + 40] + [PIXELS[::-1]] * 2))
    stack.save(name)
    seeds, pins = drawn(name, stack.image, counted.counted)
    np.testing.assert_array_equal([seeds, pins], [stack.labels, stack.instances])
    plain = jupyseg.segment(PIXELS, dabs(TRUTH, (1, 4)), classes=["a", "b"])
    plain.save(name)
    again = jupyseg.segment(PIXELS, name)
    assert again.classes == plain.classes and np.array_equal(again.labels, plain.labels)


def test_a_folders_files_find_their_images(counted):
    for shift, name in enumerate(["in/a/1.png", "in/b/1.png", "in/b/2.png"]):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(np.roll(PIXELS, 9 * shift)).save(name)
    names = ["a/1.png", "b/1.png"]
    results = jupyseg.Results(
        [tangle(counted.model.predict(f"in/{name}"), len(name) + ord(name[0])) for name in names], names
    )
    results.save("all.json")
    results.save("in", "rois")
    for seeds in ("all.json", "in/**/*.zip"):
        again = jupyseg.segment("in/**/*.png", seeds, classes=CLASSES, objects=[2, 7])
        np.testing.assert_array_equal([own.instances for own in again[:2]], [own.instances for own in results])
    np.testing.assert_array_equal(jupyseg.segment("in/b/1.png", "all.json").labels, results[1].labels)
    assert results.accuracy("all.json")["dice"].tolist() == [1] * 6
    results[:1].save("one.json")
    assert [own is not None for own in matched_seeds("one.json", listed_images("in/**/*.png"))] == [True, False, False]
    jupyseg.Results(results, ["a/1.png", "b/3.png"]).save("two.json")
    with pytest.raises(ValueError, match="None of the images"):
        matched_seeds("two.json", ["in/b/1.png"])
    with pytest.raises(ValueError, match=r"2\.png is not among the images of all\.json"):
        jupyseg.segment("in/b/2.png", "all.json")


AREAS = [shapely.box(2, 40, 90, 46), shapely.box(16, 16, 26, 26), shapely.box(60, 16, 70, 26)]
EXPECTED = sum(value * shapely.contains_xy(area, COLS, ROWS) for value, area in zip((1, 2, 2), AREAS, strict=True))


def on_map(crs):
    def moved(xy):
        return np.transpose(rasterio.warp.transform("EPSG:32615", crs, *(UTM @ tuple(xy.T))))

    return shapely.transform(AREAS, moved)


def write_table(path, crs, layer=None, **columns):
    cells = [np.array(own, object if isinstance(own[0], str) else None) for own in columns.values()]
    pyogrio.raw.write(
        path, shapely.to_wkb(on_map(crs)), cells, [*columns], geometry_type="Polygon", crs=crs, layer=layer
    )


@pytest.fixture
def scene():
    write_raster("scene.tif", PIXELS[None])
    return jupyseg.read_image("scene.tif")


@pytest.mark.parametrize("crs", ["EPSG:32615", "EPSG:4326", "EPSG:3857"])
@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.geojson"])
def test_gis_files_are_reprojected_onto_the_image(scene, name, crs):
    write_table(name, crs, id=[5, 6, 7], Class=["Background", "007", "007"], code=[7.0, 2.0, np.nan])
    np.testing.assert_array_equal(drawn(name, scene).seeds, EXPECTED)
    np.testing.assert_array_equal(
        drawn(name, scene, column="code").seeds, np.array([0, 7, 2])[EXPECTED] * (30 - 30 * (COLS < 50) < ROWS)
    )


def test_a_shapefile_gives_a_map_and_an_accuracy_table(scene):
    write_table("a.shp", "EPSG:4326", kind=["water", "field", "field"], id=[1, 2, 3])
    result = jupyseg.segment("scene.tif", areas := jupyseg.read_annotations("a.shp", column="kind"))
    assert result.accuracy(areas)[["class", "pixels", "dice"]].values.tolist() == [["field", 200, 1], ["water", 528, 1]]
    assert main(["segment", "scene.tif", "a.shp", "--column", "kind", "-o", "map.tif"]) == 0
    np.testing.assert_array_equal(jupyseg.segment("scene.tif", "map.tif").labels, result.labels)


def test_held_out_areas_are_not_trained_on(scene):
    write_table("a.shp", "EPSG:4326", name=["background", "007", "007"])
    train, test = (draw(half, scene, CLASSES).seeds for half in jupyseg.read_annotations("a.shp").split(0.5))
    np.testing.assert_array_equal([train + test, test], [EXPECTED, EXPECTED * (ROWS < 30) * (COLS > 50)])


def test_plain_geojson_is_in_longitude_and_latitude(scene):
    features = [
        {"type": "Feature", "geometry": area.__geo_interface__, "properties": {"name": name}}
        for area, name in zip(on_map("EPSG:4326"), ("background", "007", "007"), strict=True)
    ]
    write_json("a.geojson", {"type": "FeatureCollection", "features": features})
    np.testing.assert_array_equal(drawn("a.geojson", scene).seeds, EXPECTED)


def test_qupaths_cells_lie_on_their_tissue_and_unclassified_regions_mark_nothing(scene):
    def feature(geometry, name=None):
        properties = {"objectType": "annotation", "name": "mine"} | ({"classification": {"name": name}} if name else {})
        return {"type": "Feature", "id": "1-2", "geometry": geometry.__geo_interface__, "properties": properties}

    line = shapely.LineString([(50.5, 2.5), (60.5, 2.5)])
    shapes = [(AREAS[1], "007"), (shapely.box(0, 0, 40, 40), "background"), (shapely.box(0, 0, 96, 48),), (line, "007")]
    write_json("a.geojson", [feature(*own) for own in shapes])
    expected = np.zeros_like(PIXELS)
    expected[:40, :40], expected[16:26, 16:26], expected[2, 50:61] = 1, 2, 2
    seeds, pins = drawn("a.geojson", scene, CLASSES[1:])
    np.testing.assert_array_equal([seeds, pins], [expected, (expected == 2) & (ROWS > 5)])


def test_labelme():
    def shape(name, kind, points, group=None, **more):
        return {"label": name, "shape_type": kind, "points": points, "group_id": group} | more

    mask = base64.b64encode(imagecodecs.png_encode(np.eye(3, dtype=np.uint8) * 255)).decode()
    shapes = [
        shape("007", "polygon", [[2, 2], [12, 2], [12, 8], [2, 8]], 0),
        shape("007", "rectangle", [[30, 8], [20, 2]], 0),
        shape("007", "circle", [[50, 20], [50, 26]]),
        shape("007", "mask", [[70, 30], [72, 32]], mask=mask),
        shape("007", "point", [[80.3, 5.9]]),
        shape("__ignore__", "rectangle", [[0, 0], [4, 48]]),
    ]
    write_json("a.json", {"shapes": shapes, "imageHeight": 48, "imageWidth": 96})
    expected = 2 * (np.hypot(ROWS - 20, COLS - 50) < 6)
    expected[2:8, 4:12], expected[2:8, 20:30], expected[[30, 31, 32], [70, 71, 72]], expected[5, 80] = 1, 1, 3, 4
    seeds, pins = drawn("a.json", counted=CLASSES[1:])
    np.testing.assert_array_equal([seeds, pins], [(1 + (expected > 0)) * (COLS > 4), expected - (COLS < 4)])
    np.testing.assert_array_equal(drawn("a.json").seeds, 2 * (expected > 0))
    np.testing.assert_array_equal(drawn("a.json", rest="background").seeds, seeds)


def test_cocos_polygons_and_crowds_are_pycocotools_masks():
    polygons, crowd = [[3.2, 4, 30.7, 8, 20, 30.1], [50, 5, 60, 5, 55, 20]], {"size": [48, 96], "counts": [4000, 608]}
    annotations = [{"segmentation": polygons, "iscrowd": 0}, {"segmentation": crowd, "iscrowd": 1}]
    write_json("a.json", {
        "images": [{"id": 9, "file_name": "x.jpg", "height": 48, "width": 96}],
        "categories": [{"id": 0, "name": "007"}],
        "annotations": [own | {"image_id": 9, "category_id": 0} for own in annotations],
    })  # fmt: skip
    one, many = (pycocotools.mask.decode(pycocotools.mask.frPyObjects(own, 48, 96)) for own in (polygons, [crowd]))
    seeds, pins = drawn("a.json", counted=CLASSES[1:])
    np.testing.assert_array_equal([seeds, pins], [1 + one.any(2) + many.any(2), one.any(2)])


def test_imagejs_rois_are_named_by_class_or_are_just_objects():
    kinds, roi = roifile.ROI_TYPE, roifile.ImagejRoi
    rois = [
        roi(roitype=kinds.RECT, left=2, top=40, right=90, bottom=46, name="Background-1"),
        roi(roitype=kinds.OVAL, left=10, top=10, right=30, bottom=20, name="cell 1"),
        roi.frompoints([[60, 16], [70, 16], [70, 26], [60, 26]], name="cell 2"),
        roi(roitype=kinds.LINE, x1=40, y1=3, x2=50, y2=3, name="Background-2"),
    ]
    roifile.roiwrite("a.zip", rois)
    result = jupyseg.segment(PIXELS, "a.zip", classes=["background", "cell"])
    seeds, pins = draw(jupyseg.read_annotations("a.zip"), result.image, result.classes, result.classes[1:])
    expected = (np.hypot((ROWS - 15) / 5, (COLS - 20) / 10) < 1) + 2 * (EXPECTED * (COLS > 50) == 2)
    np.testing.assert_array_equal(pins, expected)
    assert (seeds == 1).sum() == 528 + 11 and seeds[3, 40:51].all()

    rois[1].name, rois[2].name = "0015-0020", "0021-0065"
    roifile.roiwrite("RoiSet.zip", rois[1:3])
    np.testing.assert_array_equal(jupyseg.segment(PIXELS, "RoiSet.zip", objects="cell").instances, expected)
    pinned = jupyseg.segment(PIXELS, dabs(TRUTH, (1,)) * (expected == 0), objects=2, pins="RoiSet.zip")
    assert [len(set(pinned.instances[expected == number]) - {0}) for number in (1, 2)] == [1, 1]
    assert pinned.instances[expected > 0].all()


def test_what_would_be_misread_is_refused_with_the_cause(scene, counted):
    write_table("columns.shp", "EPSG:4326", a=[1, 2, 3], b=[1, 1, 2])
    write_table("one.shp", "EPSG:4326", name=["x"] * 3)
    write_table("far.shp", "EPSG:4326", name=["x", "y", "y"])
    Path("far.prj").unlink()
    for layer in ("p", "q"):
        write_table("two.gpkg", "EPSG:4326", layer, name=["x", "y", "y"])
    counted.save("c.json")
    counted.save("c.geojson")
    roifile.ImagejRoi.frompoints([[1, 1], [9, 1], [9, 9]], name="0001-0002").tofile("r.roi")
    Path("cut.json").write_bytes(Path("c.json").read_bytes()[:99])
    Path("boxes.txt").write_text("0 0.5 0.5 0.1 0.1")
    write_json("other.json", {"a": 1})
    for image, seeds, settings, message in (
        (scene, "columns.shp", {}, r"Which of its columns \(a, b\)"),
        (scene, "one.shp", {}, "marks one class only"),
        (scene, "far.shp", {}, "No shape of far.shp lies on scene.tif"),
        (scene, "two.gpkg", {}, r"one of its layers \(p, q\)"),
        (PIXELS, "one.shp", {}, "in map coordinates"),
        (PIXELS[1:], "c.json", {}, "drawn on an image of 48×96"),
        (PIXELS, "c.geojson", {"classes": ["a", "b"]}, "has the class '007'"),
        (PIXELS, "r.roi", {}, "No shape in r.roi has a class"),
        (np.stack([PIXELS] * 5), "r.roi", {"objects": "x"}, "which slice"),
        (PIXELS, "cut.json", {}, "Cannot read cut.json as outlines. It is damaged"),
        (PIXELS, "other.json", {}, "not GeoJSON, COCO or labelme"),
        (PIXELS, "boxes.txt", {}, "Boxes do not say"),
    ):
        with pytest.raises(ValueError, match=message):
            jupyseg.segment(image, seeds, **settings)

"""Tables and files follow the instances, and each is read back by a library that did not write it."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import dask.array as da
import drawn
import numpy as np
import PIL.Image
import pycocotools.mask
import pytest
import roifile
import shapely
import tifffile
import yaml
import yaozarrs
import zarr
from scipy import ndimage
from skimage.measure import label, regionprops_table

import jupyseg
from jupyseg.image import as_image
from jupyseg.io import run_lengths

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")  # pycocotools
CLASSES = {1: "glass", 2: "007", 7: 'no: "dust"'}
TRUTH = drawn.discs((48, 96))


@pytest.fixture(scope="module")
def counted():
    image = np.uint8(40 + 150 * drawn.photographed(TRUTH > 0))
    return jupyseg.segment(image, drawn.dabs(TRUTH, (1, 4)), classes=CLASSES, objects=[2, 7])


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tangle(result, seed):
    """Objects of two classes that touch, and have holes and distant parts."""
    rng, shape = np.random.default_rng(seed), result.labels.shape
    numbers = ndimage.median_filter(rng.integers(0, 9, shape), 1 + seed)
    numbers = numbers if seed == 0 else label(numbers) * (numbers != 4)
    return result.with_labels(np.where(numbers > 0, 2 + 5 * (numbers % 2), 1), numbers)


def inside(rings, shape):
    """The pixels whose centres the rings enclose, by the even-odd rule."""
    rows, cols = np.indices(shape) + 0.5
    return sum(shapely.contains_xy(shapely.Polygon(ring), cols, rows).astype(int) for ring in rings) % 2 == 1


@pytest.mark.parametrize("classes", [None, 7])
@pytest.mark.parametrize("seed", [0, 3])
def test_every_export_has_the_instances_under_their_numbers(counted, seed, classes):
    result = tangle(counted, seed)
    numbers = [n for n, value in enumerate(result.instance_classes, 1) if classes in (None, value)]
    masks = [result.instances == number for number in numbers]

    table = result.objects(classes, properties="solidity")
    names = ["label", "area", "perimeter", "solidity", "intensity_mean"]
    expected = regionprops_table(result.instances * sum(masks), np.asarray(result.image), names)
    np.testing.assert_allclose(table[["object", "area", "perimeter", "solidity", "mean_gray"]].T, [*expected.values()])
    assert table["value"].tolist() == [result.labels[mask][0] for mask in masks]

    features, coco = result.polygons(classes)["features"], json.loads(json.dumps(result.coco(classes)))
    assert [own["properties"]["object"] for own in features] == [own["id"] for own in coco["annotations"]] == numbers
    assert [own["id"] for own in coco["categories"]] == ([7] if classes else [2, 7])
    result.save("a.zip", classes=classes)
    rois, (rows, cols) = roifile.roiread("a.zip"), np.indices(TRUTH.shape) + 0.5
    assert [roi.name for roi in rois] == [f"{name} {n}" for name, n in zip(table["class"], numbers, strict=True)]
    for mask, feature, annotation, roi in zip(masks, features, coco["annotations"], rois, strict=True):
        shape = shapely.geometry.shape(feature["geometry"])
        assert shape.is_valid and np.array_equal(shapely.contains_xy(shape, cols, rows), mask)
        assert np.array_equal(pycocotools.mask.decode(annotation["segmentation"]), mask)
        assert annotation["bbox"] == pycocotools.mask.toBbox(annotation["segmentation"]).tolist()
        assert np.array_equal(inside(roi.coordinates(multi=True), mask.shape), mask)
    result.save("a.npy", "instances", classes=classes)
    np.testing.assert_array_equal(np.load("a.npy"), result.instances * sum(masks))


def test_run_lengths_are_compressed_as_pycocotools_does():
    rng = np.random.default_rng(0)
    masks = [rng.integers(0, 2 ** rng.integers(1, 27, length)).tolist() for length in range(1, 30)]
    masks.append([15, 16, 31, 0, 15, 511, 512, 0, 0])
    theirs = [pycocotools.mask.frPyObjects({"size": [1, sum(own)], "counts": own}, 1, sum(own)) for own in masks]
    assert run_lengths.encoded(masks) == [own["counts"].decode() for own in theirs]
    assert [run_lengths.decoded(own["counts"]) for own in theirs] == masks


def test_touching_objects_are_rows_and_other_classes_come_after_them(counted):
    assert drawn.f1(counted.instances, TRUTH) == 1 and label(counted.labels == 2).max() == 2
    assert counted.objects()["object"].tolist() == [1, 2, 3, 4]
    assert counted.objects(["glass", 2])[["object", "value"]].values.tolist() == [
        [1, 2],
        [2, 2],
        [3, 2],
        [4, 2],
        [5, 1],
    ]


def test_an_overlay_has_a_line_between_touching_objects(counted):
    merged = counted.with_labels(counted.labels, label(counted.labels == 2))
    drawn, numbers = (counted.overlay() != merged.overlay()).any(axis=-1), counted.instances
    between = (numbers > 0) & (ndimage.maximum_filter(numbers, 3) + ndimage.minimum_filter(numbers, 3) != 2 * numbers)
    assert drawn.sum() >= 8 and between[drawn].all()


@pytest.mark.parametrize("time", [False, True])
def test_a_stack_keeps_its_numbers_in_every_slice(counted, time):
    result = counted.model.predict(replace(as_image(np.stack([np.asarray(counted.image)] * 5)), is_time=time))
    pairs = [[z, number] for z, plane in enumerate(result.instances) for number in np.unique(plane)[1:]]
    assert result.objects(by_slice=not time)[["frame" if time else "slice", "object"]].values.tolist() == pairs
    assert [[own["properties"][key] for key in ("slice", "object")] for own in result.polygons()["features"]] == pairs
    annotations = result.coco()["annotations"]
    assert [[own["image_id"] - 1, own["object"]] for own in annotations] == pairs
    assert len({own["id"] for own in annotations}) == len(pairs) >= 10
    in_slices = result.areas(by_slice=True).groupby("slice")["objects"].sum()
    assert in_slices.tolist() == np.bincount([z for z, _ in pairs]).tolist()
    assert result.areas(by_slice=False)["objects"].sum() == result.instances.max()


def test_areas_count_the_objects_of_each_class_also_in_dask(counted):
    result = tangle(counted, 3)
    assert result.areas()["objects"].tolist() == [0, *result.objects().groupby("value").size()]
    image = np.asarray(counted.image)
    lazy, whole = (counted.model.predict(own).areas(by_slice=True) for own in (da.from_array(image), image))
    assert lazy["objects"].tolist() == whole["objects"].tolist() == [0, TRUTH.max(), 0]


def test_instances_save_as_rasters(counted):
    lazy = counted.model.predict(da.from_array(np.asarray(counted.image), 32))
    for result in (counted, lazy):
        for name in ("a.png", "a.tif", "a.zarr"):
            result.save(name, "instances")
        group = zarr.open_group("a.zarr", mode="r")
        yaozarrs.validate_ome_object(dict(group.attrs))
        for found in (cv2.imread("a.png", cv2.IMREAD_UNCHANGED), tifffile.imread("a.tif"), group["0"]):
            np.testing.assert_array_equal(found, result.instances)


def test_more_instances_than_16_bits_hold(counted):
    numbers = np.arange(1, 1 + 260 * 260).reshape(260, 260)
    result = counted.model.predict(np.resize(np.asarray(counted.image), numbers.shape))
    result = result.with_labels(np.full(numbers.shape, 2), numbers)
    result.save("a.tif", "instances")
    np.testing.assert_array_equal(tifffile.imread("a.tif"), numbers)
    with pytest.raises(ValueError, match=r"65,535.*\.tif"):
        result.save("a.png", "instances")


def yolo_polygons(path, shape):
    lines = [line.split() for line in Path(path).read_text().splitlines()]
    return [(int(line[0]), np.array(line[1:], np.float32).reshape(-1, 2) * shape[::-1]) for line in lines]


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_yolo_polygons_enclose_exactly_their_objects(counted, seed):
    (result := tangle(counted, seed)).save("a.txt", "yolo")
    polygons = yolo_polygons("a.txt", TRUTH.shape)
    assert [(2, 7)[place] for place, _ in polygons] == result.instance_classes.tolist()
    rows, cols = np.indices(TRUTH.shape) + np.reshape([0.51, 0.503], (2, 1, 1))  # off any line that joins two parts
    for number, (_, corners) in enumerate(polygons, 1):
        found = shapely.contains_xy(shapely.Polygon(corners), cols, rows)
        np.testing.assert_array_equal(found, result.instances == number)


def test_a_yolo_data_set_reads_as_ultralytics_reads_it(counted):
    pixels, paths = np.asarray(counted.image), [Path("in", name) for name in ("a/x.jpg", "b/x.jpg", "b/x.tif", "y.png")]
    for shift, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(np.roll(pixels, shift)).save(path)
    results = jupyseg.Results(map(counted.model.predict, paths), [path.relative_to("in").as_posix() for path in paths])
    for validation in (0, 0.5):
        results.save("set", "yolo", validation=validation)
        about = yaml.safe_load(Path("set/data.yaml").read_bytes())
        assert about["names"] == {0: CLASSES[2], 1: CLASSES[7]}
        sides = [sorted(Path("set", about[side]).glob("[!.]*")) for side in ("train", "val")]
        assert all(sides) and (sides[0] == sides[1]) == (validation == 0)
        pictures = sorted({*sides[0], *sides[1]}, key=lambda path: (path.name[0], path.suffix))
        for picture, result in zip(pictures, results, strict=True):
            np.testing.assert_array_equal(cv2.imread(picture)[..., 0], result.image)
            found = np.zeros(TRUTH.shape, np.uint8)
            labels = Path(*(part.replace("images", "labels") for part in picture.parts)).with_suffix(".txt")
            for number, (_, corners) in enumerate(yolo_polygons(labels, TRUTH.shape), 1):
                cv2.fillPoly(found, [corners.astype(np.int32)], number)  # ultralytics.data.utils.polygon2mask
            np.testing.assert_array_equal(found, result.instances)

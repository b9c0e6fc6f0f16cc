"""Time series, tracks, and images with both time and depth."""

import pickle

import dask.array as da
import nibabel
import nrrd
import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
import xarray as xr
import yaozarrs
import zarr
from numpy.testing import assert_array_equal
from scipy import ndimage

import jupyseg
from jupyseg.cli import main
from jupyseg.image import as_image
from jupyseg.objects.tracking import tracked


def drawn(paths, shape, radius=5):
    """For {track: {frame: centre or (centre, radius)}}: objects numbered through the frames, and each one's track."""
    frames, tracks, at = [], [], np.indices(shape)
    for time in range(max(max(path) for path in paths.values()) + 1):
        frames.append(frame := np.zeros(shape, np.int32))
        for track, path in paths.items():
            if time in path:
                centre, own = path[time] if isinstance(path[time][0], tuple) else (path[time], radius)
                if (inside := sum((a - c) ** 2 for a, c in zip(at, centre, strict=True)) < own**2).any():
                    tracks.append(track)
                    frame[inside] = len(tracks)
    return np.array(frames), np.array(tracks)


def line(start, step, times):
    return {time: tuple(np.add(start, np.multiply(step, time))) for time in times}


def assert_same_groups(found, wanted):
    assert len(set(zip(found, wanted, strict=True))) == len(set(found)) == len(set(wanted))


@pytest.mark.parametrize(
    "paths",
    [
        pytest.param({1: line((20, 10), (0, 2), range(8)), 2: line((31, 30), (0, -2), range(8))}, id="slow"),
        pytest.param({1: line((20, 10), (0, 35), range(5)), 2: line((80, 170), (1, -30), range(5))}, id="fast"),
        pytest.param({1: line((10, 20), (12, 18), range(7)), 2: line((91, 20), (-12, 18), range(7))}, id="crossing"),
        pytest.param(
            {1: line((50, 10), (0, 14), (0, 1, 2, 4, 7, 8)), 2: line((20, 90), (0, 0), range(9))}, id="missed"
        ),
        pytest.param({1: line((20, 160), (0, 12), range(4)), 2: line((60, 248), (0, -12), range(4, 8))}, id="edges"),
        pytest.param({1: line((50, 50), (0, 0), range(2)), 2: line((50, 50), (0, 0), range(7, 9))}, id="long gap"),
    ],
)
def test_objects_keep_their_tracks(paths):
    frames, wanted = drawn(paths, (100, 200))
    found = tracked(frames, (1, 1))
    assert_same_groups(found.tracks, wanted)
    assert not found.parents.any()


def test_daughters_begin_tracks_that_name_their_parent():
    paths = {1: dict.fromkeys(range(3), ((40, 40), 8)), 2: line((40, 100), (1, 0), range(6))}
    paths |= {3: line((40, 36), (0, -1), range(3, 6)), 4: line((40, 44), (0, 1), range(3, 6))}
    frames, wanted = drawn(paths, (80, 130), 5.7)
    found = tracked(frames, (1, 1))
    assert_array_equal(found.tracks, wanted)
    assert_array_equal(found.parents, wanted > 2)


@pytest.mark.parametrize(("flow", "jitter"), [((0, 0), 2.0), ((9, 14), 0.4)])
def test_a_crowd_is_followed_through_jitter_and_flow(flow, jitter):
    rng, frames, wanted = np.random.default_rng(0), np.zeros((5, 1000, 1000), np.int32), []
    centres = np.indices((50, 50)).reshape(2, -1).T * 17.0 + 30 + rng.uniform(-4, 4, (2500, 2))
    for frame in frames:
        for track in rng.permutation(2500):
            wanted.append(track)
            row, col = centres[track].astype(int)
            frame[row : row + 5, col : col + 5] = len(wanted)
        centres += rng.normal(flow, jitter, centres.shape)
    tracks = tracked(frames, (1, 1)).tracks
    by_truth = tracks.reshape(5, -1)[np.arange(5)[:, None], np.reshape(wanted, (5, -1)).argsort(axis=1)]
    assert (by_truth[1:] == by_truth[:-1]).mean() > 0.97


def photographed(numbers):
    noise = np.random.default_rng(0).normal(0, 5, numbers.shape)
    return (ndimage.gaussian_filter(50 + 150.0 * (numbers > 0), 0.6, axes=(-2, -1)) + noise).astype(np.uint8)


CLIP, CLIP_TRACKS = drawn({1: line((16, 14), (1, 4), range(5)), 2: line((48, 60), (-1, -3), range(5))}, (64, 80), 8)
VOLUMES, VOLUME_TRACKS = drawn(
    {1: line((4, 12, 12), (0, 1, 3), range(3)), 2: line((5, 30, 36), (0, -1, -3), range(3))}, (10, 42, 48), 4.5
)
TRUTH = (1 + (VOLUMES > 0)).astype(np.uint8)


def test_a_clip_has_tables_by_frame_and_tracks(tmp_path):
    seeds = np.zeros(CLIP.shape, np.uint8)
    seeds[0, 14:19, 10:18], seeds[0, 30:33] = 2, 1
    result = jupyseg.segment(
        photographed(CLIP), seeds, objects=[2], time_axis=0, interval=30, spacing=0.5, reach="everywhere"
    )
    table, areas = result.objects(), result.areas()
    assert_array_equal(table[["frame", "time", "track"]].T, [np.arange(10) // 2, np.arange(10) // 2 * 30, CLIP_TRACKS])
    assert_array_equal(areas["pixels"], [(frame == value).sum() for frame in result.labels for value in (1, 2)])
    assert_array_equal(areas["area"], areas["pixels"] / 4)
    assert len(result.areas(by_slice=False)) == 2
    assert_array_equal(*result.areas(by_slice=True)[["slice", "frame"]].values.T)
    for name in ("a.tif", "a.ome.tif", "a.zarr", "a.nii.gz", "a.nrrd"):
        result.save(tmp_path / name, "tracks")
        image = jupyseg.read_image(tmp_path / name)
        assert (image.is_time, image.interval) == (True, 30)
        assert_array_equal(image, np.append(0, CLIP_TRACKS)[result.instances])


def test_one_pin_on_several_frames_is_an_object_in_each():
    pins = np.append(0, CLIP_TRACKS)[CLIP]
    result = jupyseg.segment(photographed(CLIP), 2 * (pins > 0), pins=pins, objects=[2], time_axis=0)
    assert_array_equal(result.instances, CLIP)
    assert_array_equal(result.with_labels(result.labels, pins).tracks, CLIP_TRACKS)


@pytest.mark.parametrize(
    ("shape", "keywords", "axes", "pixels"),
    [
        ((6, 20, 30), {"time_axis": 0}, "zyx", (6, 20, 30)),
        ((3, 20, 30), {"time_axis": 0}, "zyx", (3, 20, 30)),
        ((20, 30, 6), {"time_axis": -1}, "yxz", (6, 20, 30)),
        ((6, 20, 30, 3), {"time_axis": 0}, "zyxc", (6, 20, 30)),
        ((6, 2, 20, 30), {"time_axis": 0, "channel_axis": 1}, "zcyx", (6, 20, 30)),
        ((6, 8, 20, 30), {"time_axis": 1}, "ztyx", (8, 6, 20, 30)),
        ((6, 2, 20, 30), {"color": "gray"}, "tzyx", (6, 2, 20, 30)),
        ((6, 8, 2, 20, 30), {"channel_axis": 2}, "tzcyx", (6, 8, 20, 30)),
        ((6, 8, 2, 20, 30), {"seeds_shape": (6, 8, 20, 30)}, "tzcyx", (6, 8, 20, 30)),
        ((6, 8, 20, 30, 3), {}, "tzyxc", (6, 8, 20, 30)),
    ],
)
def test_the_time_axis_of_an_array(shape, keywords, axes, pixels):
    image = as_image(as_image(np.random.default_rng(0).random(shape), **keywords), **keywords)
    assert (image.axes, image.pixel_shape, image.is_time) == (axes, pixels, len(pixels) == 3)


def test_xarray_names_time_and_depth():
    times = np.arange(3) * np.timedelta64(2, "m")
    image = as_image(xr.DataArray(VOLUMES.swapaxes(0, 1), {"time": times}, ("z", "time", "y", "x")))
    assert (image.time_points, image.interval) == (3, 120)
    assert_array_equal(image.at(2), VOLUMES[2])


@pytest.fixture(scope="module")
def lapse(tmp_path_factory):
    """A hyperstack, its seeds on the first time point, and its result."""
    path, seeds = tmp_path_factory.mktemp("lapse") / "lapse.tif", np.zeros(TRUTH.shape, np.uint8)
    metadata = {"axes": "TZYX", "finterval": 4, "spacing": 0.5, "unit": "um"}
    tifffile.imwrite(path, photographed(VOLUMES), imagej=True, resolution=(2, 2), metadata=metadata)
    seeds[0, 4, 10:15, 10:15], seeds[0, 4, 20:22] = 2, 1
    return path, seeds, jupyseg.segment(path, seeds, objects=[2], reach="everywhere")


def test_time_and_depth_is_the_list_of_its_volumes(lapse):
    path, seeds, result = lapse
    each = jupyseg.segment(jupyseg.read_image(path, time="all"), list(seeds), objects=[2], reach="everywhere")
    assert_array_equal(result.labels, [own.labels for own in each])
    assert_array_equal(result.probabilities[:, 2], each[2].probabilities)
    assert_array_equal(result.instances, (result.labels == 2) * ndimage.maximum_filter(VOLUMES, (1, 5, 5, 5)))
    assert result.accuracy(TRUTH)["dice"].min() > 0.8
    table = result.objects()
    assert_array_equal(table[["object", "frame", "track"]].T, [np.arange(1, 7), np.arange(6) // 2, VOLUME_TRACKS])
    assert_array_equal(table["volume"], np.bincount(result.instances.ravel())[1:] / 8)
    assert_array_equal(result.areas()["time"], [0, 0, 4, 4, 8, 8])
    assert_array_equal(result.objects([1, 2])["object"], [1, 2, 7, 3, 4, 8, 5, 6, 9])
    assert_array_equal(pickle.loads(pickle.dumps(result)).instances, result.instances)
    assert_array_equal(result.with_labels(TRUTH, VOLUMES).instances, VOLUMES)
    assert result._repr_png_() and result.overlay().shape == (*TRUTH.shape, 3)


def test_exports_keep_time_and_depth(lapse, tmp_path):
    result = lapse[2]
    for name in ("a.tif", "a.ome.tif", "a.zarr", "a.nii.gz", "a.nrrd"):
        for what in ("instances", "labels"):
            result.save(tmp_path / name, what)
            image = jupyseg.read_image(tmp_path / name)
            assert (image.time_points, image.interval, image.has_depth) == (3, 4, True)
            if what == "instances" or name != "a.tif":  # that one has a palette
                assert_array_equal(image, getattr(result, what))
        assert_array_equal(jupyseg.segment(lapse[0], initial=tmp_path / name).labels, result.labels)
    assert nibabel.load(tmp_path / "a.nii.gz").shape == nrrd.read(str(tmp_path / "a.nrrd"))[0].shape == (48, 42, 10, 3)
    for name in ("p.tif", "p.zarr"):
        result.save(tmp_path / name, "probabilities")
    with tifffile.TiffFile(tmp_path / "p.tif") as file:
        assert file.series[0].axes == "TZCYX"
        assert_array_equal(file.asarray(), np.moveaxis(result.probabilities, 0, 2))
    group = zarr.open_group(tmp_path / "p.zarr", mode="r")
    yaozarrs.validate_ome_object(dict(group.attrs))
    assert_array_equal(group["0"], result.probabilities.swapaxes(0, 1))
    places = [[t, z, n] for t, z in np.ndindex(3, 10) for n in np.unique(result.instances[t, z])[1:]]
    features = result.polygons()["features"]
    assert [[own["properties"][key] for key in ("frame", "slice", "object")] for own in features] == places
    result.save(tmp_path / "a.zip")
    rois = roifile.roiread(tmp_path / "a.zip")
    assert [[roi.t_position - 1, roi.z_position - 1] for roi in rois] == [place[:2] for place in places]


def test_only_the_time_point_that_is_asked_for_is_read(lapse, tmp_path):
    path, seeds, result = lapse
    values, read = tifffile.imread(path), set()

    def volume(block_id=None):
        read.add(block_id[0])
        return values[block_id[0]][None]

    lazy = da.map_blocks(volume, chunks=((1,) * 3, *((n,) for n in values.shape[1:])), meta=values[:0])
    own = jupyseg.segment(lazy, seeds, objects=[2], reach="everywhere", spacing=0.5)
    assert_array_equal(own.frame(2).labels, result.labels[2])
    assert read == {0, 2}
    predicted = result.model.predict(lazy, spacing=0.5)
    assert predicted.lazy
    for what in ("probabilities", "labels"):
        predicted.save(tmp_path / f"{what}.zarr", what)
        stored = zarr.open_array(tmp_path / f"{what}.zarr" / "0", mode="r")[:]
        assert_array_equal(stored if what == "labels" else stored.swapaxes(0, 1), getattr(predicted, what).compute())
    assert_array_equal(predicted.instances.compute(), result.model.predict(path).instances)


def test_the_command_line_takes_time_and_depth(lapse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, seeds, result = lapse
    np.save("seeds.npy", seeds)
    np.save("bare.npy", tifffile.imread(path))
    more = "--count 2 --reach everywhere --time-axis 0 --interval 4 --spacing 0.5 --model a.model --tracks t.zarr"
    assert main(["segment", "bare.npy", "seeds.npy", "-o", "a.npy", *more.split()]) == 0
    assert_array_equal(np.load("a.npy"), result.labels)
    assert_array_equal(jupyseg.read_image("t.zarr"), np.append(0, VOLUME_TRACKS)[result.instances])
    assert main(["predict", "a.model", str(path), "-o", "out", "--objects", "all.csv"]) == 0
    assert_array_equal(pd.read_csv("all.csv")["track"], VOLUME_TRACKS)
    assert tifffile.imread("out/lapse.tif").shape == TRUTH.shape


def test_what_does_not_fit_time_is_refused(lapse):
    path, seeds, result = lapse
    for call, message in [
        (lambda: jupyseg.segment(path, seeds[0]), r"\(time, slices, rows, cols\)"),
        (lambda: jupyseg.segment([path, path], [seeds, None]), "one of a list"),
        (lambda: jupyseg.segment(CLIP, CLIP, interval=2), "time_axis=0"),
        (lambda: as_image(VOLUMES), "time_axis=0"),
        (lambda: result.frame(0).tracks, "time series"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()

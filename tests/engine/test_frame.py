"""The answer depends on the specimen, not on its frame: size, borders of no data, masks and scales."""

import numpy as np
import PIL.Image
import pytest
from scipy import ndimage
from skimage import data, measure, transform

import jupyseg
from jupyseg.core import tiling
from jupyseg.core.marks import Marks
from jupyseg.core.window import Window
from jupyseg.evaluation import dice
from jupyseg.image import as_image
from jupyseg.image.view import View, data_window


def coins():
    seeds = np.zeros((303, 384), np.uint8)
    seeds[[5, 90, 230], 10:370] = 1
    seeds[38:70, 42:46] = seeds[122:126, 252:290] = 2
    return data.coins().astype(np.float32), seeds


@pytest.mark.parametrize("reach", ["auto", "near", "everywhere"])
def test_a_border_of_no_data_changes_no_pixel(reach):
    (image, seeds), border = coins(), ((431, 600), (7, 900))
    expected = jupyseg.segment(image, seeds, reach=reach)
    found = jupyseg.segment(np.pad(image, border, constant_values=np.nan), np.pad(seeds, border), reach=reach)
    np.testing.assert_array_equal(found.labels, np.pad(expected.labels, border))
    np.testing.assert_array_equal(found.probabilities, np.pad(expected.probabilities, ((0, 0), *border)))


@pytest.mark.parametrize("size", [(700, 700), (1000, 1200), (1000, 1201), (1500, 2100)])
def test_small_spots_are_found_however_many_are_in_view(discs, size):
    case = discs(size, pitch=50, radius=5)
    assert dice(jupyseg.segment(case.image, case.seeds).labels, case.truth) > 0.95
    near = jupyseg.segment(case.image, case.seeds, reach="near").labels
    assert measure.label(near == 2).max() == 1 and dice(near, 1 + case.first) > 0.9


@pytest.mark.parametrize("share", [0, 0.002, 0.3, 1])
def test_the_marks_in_a_window_are_those_of_the_seeds_there(share):
    rng = np.random.default_rng(0)
    seeds = (rng.random((5, 17, 23)) < share) * rng.integers(1, 9, (5, 17, 23), np.uint8)
    marks, padded = Marks.of(seeds), np.pad(seeds, 3)
    for _ in range(60):
        start, stop = np.sort(rng.integers(0, np.add(padded.shape, 1), (2, 3)), axis=0)
        window, expected = Window(tuple(start - 3), tuple(stop - 3)), padded[tuple(map(slice, start, stop))]
        if window.shape != seeds.shape:
            np.testing.assert_array_equal(marks.write(np.zeros_like(expected), window), expected)
            assert marks.any_within(window) == expected.any()


def test_a_correction_pulls_across_the_seam_between_tiles(monkeypatch):
    truth, seeds = np.ones((200, 320), np.uint8), np.zeros((200, 320), np.uint8)
    truth[20:60, 20:90] = truth[110:130, 130:166] = 2
    seeds[25:55, 25:85], seeds[[8, 80, 180], 10:310], seeds[118:122, 134:140] = 2, 1, 1
    image = 100.0 * truth + np.random.default_rng(0).normal(0, 2, truth.shape)
    whole = jupyseg.segment(image, seeds, reach="everywhere").probabilities
    monkeypatch.setattr(tiling, "WHOLE", 50_000)
    monkeypatch.setattr(tiling, "TILE", (1, 256, 160))
    tiled = jupyseg.segment(image, seeds, reach="everywhere").probabilities
    np.testing.assert_allclose(tiled[:, 112:128, 156:164], whole[:, 112:128, 156:164], atol=0.01)


def test_a_stroke_far_away_does_not_make_a_lattice_of_spots_one_texture():
    rows, cols = np.ogrid[:2048, :2048]
    inside, seeds = (rows % 24 - 12) ** 2 + (cols % 24 - 12) ** 2 < 30, np.zeros((2048, 2048), np.uint8)
    seeds[24, 20:200], seeds[2016, 10:-10], seeds[36, 33:40], seeds[60, 57:64] = 1, 1, 2, 2
    image = inside * np.uint8(120) + np.random.default_rng(0).integers(30, size=seeds.shape, dtype=np.uint8)
    corner = Window((0, 1600, 0), (1, 2000, 400))
    assert dice(jupyseg.segment(image, seeds).labels_in(corner)[0], 1 + inside[1600:2000, :400]) > 0.98


def test_an_object_far_larger_than_its_strokes_is_found_whole():
    rows, cols = np.indices((1400, 1500))
    truth = 1 + (np.hypot(rows - 700, cols - 760) < 560).astype(np.uint8)
    seeds = np.zeros_like(truth)
    seeds[695:705, 100:170], seeds[695:705, 240:420] = 1, 2
    image = truth + np.random.default_rng(0).normal(0, 0.2, truth.shape)
    assert dice(jupyseg.segment(image, seeds, reach="near").labels, truth) > 0.99


def test_a_field_is_reduced_if_its_classes_differ_in_coarse_texture_alone():
    rng, truth = np.random.default_rng(0), 1 + (np.indices((1800, 1800)) // 600).sum(axis=0) % 2
    along, across = (ndimage.gaussian_filter(rng.normal(size=(450, 450)), sigma) for sigma in ((1, 6), (6, 1)))
    textures = [transform.rescale(one / one.std(), 4) for one in (along, across)]
    image, seeds = np.where(truth == 1, *textures) + rng.normal(0, 0.7, truth.shape), np.zeros_like(truth)
    for row, col in np.ndindex(3, 3):
        stroke = 600 * row + np.arange(100, 500), 600 * col + np.arange(100, 500)
        seeds[stroke] = truth[stroke]
    result = jupyseg.segment(image, ndimage.maximum_filter(seeds, 9), reach="everywhere")
    assert dice(result.labels, truth) > 0.9
    assert result.model.predictor.scale < 1


@pytest.mark.parametrize("slices", [1, 6])
def test_phases_marked_in_their_middles_keep_their_shares(slices):
    rng = np.random.default_rng(0)
    fields = [ndimage.gaussian_filter(rng.normal(size=(700, 800)), sigma) for sigma in (3, 9, 4)]
    pores, ore = fields[0] / fields[0].std() + fields[1] / fields[1].std() > 1.5, fields[2] > 2 * fields[2].std()
    truth = np.select([pores, ore], [1, 3], 2).astype(np.uint8)
    image = ndimage.gaussian_filter(50.0 * truth, 1) + rng.normal(0, 7, truth.shape)
    seeds = np.zeros_like(truth)
    for value in (1, 2, 3):
        depth = ndimage.distance_transform_edt(truth == value)
        row, col = np.unravel_index(depth.argmax(), depth.shape)
        seeds[max(0, row - 2) : row + 3, max(0, col - 20) : col + 20] = value
        seeds[(seeds == value) & (depth < 3)] = 0
    stack, first = np.stack([image] * slices), np.arange(slices)[:, None, None] == 0
    shares = jupyseg.segment(stack.squeeze(), (seeds * first).squeeze()).areas()["share"]
    np.testing.assert_allclose(shares, np.bincount(truth.ravel())[1:] / truth.size, rtol=0.2)


@pytest.mark.parametrize("seed", range(6))
def test_each_neighbourhood_holds_the_marks_and_fits_an_overview(seed):
    rng = np.random.default_rng(seed)
    for _ in range(60):
        extent = (1, *np.exp(rng.uniform(0, 10.5, 2)).astype(int).tolist())
        start = [int(rng.integers(n)) for n in extent]
        box = Window(
            tuple(start),
            tuple(a + 1 + int((n - a - 1) * rng.random() ** 4) for a, n in zip(start, extent, strict=True)),
        )
        windows = list(tiling.neighbourhoods(box, extent))
        assert windows[-1] == Window.whole(extent)
        for window in windows:
            assert window.overlap(box) == box and window.overlap(windows[-1]) == window
            assert np.prod(View(window, tiling.overview_factor(window.shape, 1)).extent) <= tiling.OVERVIEW


@pytest.mark.parametrize("seed", range(8))
def test_the_window_of_data_is_scipys_bounding_box(seed):
    rng = np.random.default_rng(seed)
    valid = np.zeros((rng.integers(1, 4), *rng.integers(5, 900, 2)), bool)
    valid[tuple(rng.integers(valid.shape, size=(rng.integers(1, 5), 3)).T)] = True
    ((rows, cols),) = ndimage.find_objects(valid.any(axis=0).astype(int))
    window = data_window(as_image(np.where(valid, 1, np.nan)[None], channel_axis=0))
    assert window.slices == (slice(0, len(valid)), rows, cols)


def test_a_reduced_view_is_scikit_images_local_mean_and_agrees_with_its_parts():
    pixels = np.random.default_rng(0).random((120, 150), np.float32)
    image, part = as_image(pixels), Window((0, 7, 11), (1, 30, 43))
    whole, _ = View.whole(image.extent, 1 / 3).read(image, Window.whole((1, 40, 50)), np.array)
    np.testing.assert_allclose(whole[0, 0], transform.downscale_local_mean(pixels, 3), rtol=1e-5)
    for scale in (0.3, 0.7):
        view = View.whole(image.extent, scale)
        expected = view.read(image, Window.whole(view.extent), np.array)[0][(..., *part.slices)]
        np.testing.assert_allclose(view.read(image, part, np.array)[0], expected, rtol=1e-5)


def test_the_rarer_class_has_a_shared_pixel():
    marks = View.whole((1, 2, 4), 0.5).marks(Marks.of(np.uint8([[1, 1, 1, 0], [1, 2, 0, 0]])))
    assert (marks.positions.tolist(), marks.values.tolist()) == ([0, 1], [2, 1])


@pytest.mark.parametrize("scale", [0.25, 0.4, 0.75])
def test_a_scale_gives_labels_at_full_size_with_exact_marks_and_gaps(discs, scale, tmp_path):
    case = discs((480, 610), pitch=120, radius=37)
    case.image[200:203, 301:400], case.seeds[300, 301] = np.nan, 3
    result = jupyseg.segment(case.image, case.seeds * (case.seeds < 3), scale=scale)
    assert dice(result.labels, case.truth * np.isfinite(case.image)) > 0.98
    result.model.save(tmp_path / "model")
    assert np.mean(jupyseg.load_model(tmp_path / "model").predict(case.image).labels == result.labels) > 0.995

    result = jupyseg.segment(case.image, case.seeds, scale=scale)
    np.testing.assert_array_equal(result.labels == 0, np.isnan(case.image))
    np.testing.assert_array_equal(result.labels[case.seeds > 0], case.seeds[case.seeds > 0])
    np.testing.assert_allclose(result.probabilities.sum(axis=0), result.labels > 0, atol=1e-5)
    window = Window((0, 33, 101), (1, 401, 600))
    np.testing.assert_array_equal(result.labels_in(window, 3, True)[0], result.labels[33:401:3, 101:600:3])


def test_a_scaled_model_gives_the_same_labels_on_dask(discs, monkeypatch):
    monkeypatch.setattr(tiling, "WHOLE", 4000)
    monkeypatch.setattr(tiling, "TILE", (1, 48, 48))
    case = discs((420, 900), pitch=80, radius=25)
    model = jupyseg.segment(case.image, case.seeds, scale=0.6, features=["lab", "blurs"]).model
    lazy = pytest.importorskip("dask.array").from_array(case.image, 100)
    np.testing.assert_array_equal(model.predict(lazy).labels.compute(), model.predict(case.image).labels)


@pytest.mark.parametrize("kind", ["bool", "numbers", "file"])
def test_outside_a_mask_there_is_no_data(discs, kind, tmp_path):
    case = discs()
    inside = np.hypot(*(np.indices(case.truth.shape) - 70)) < 80
    PIL.Image.fromarray(inside).save(tmp_path / "mask.png")
    mask = {"bool": inside, "numbers": inside * 255.0, "file": tmp_path / "mask.png"}[kind]
    result = jupyseg.segment(np.where(inside, case.image, 1e6), case.seeds, mask=mask)
    np.testing.assert_array_equal(
        result.labels, jupyseg.segment(np.where(inside, case.image, np.nan), case.seeds).labels
    )
    assert result.areas()["pixels"].sum() == result.objects()["pixels"].sum() == inside.sum()
    np.testing.assert_array_equal(result.model.predict(case.image, mask=mask).labels > 0, inside)


def test_masks_for_lists_and_stacks_and_a_changed_mask(discs):
    case, inside = discs((80, 90)), np.arange(90) < np.full((80, 1), 70)
    first, second = jupyseg.segment([case.image] * 2, [case.seeds, None], mask=[None, inside])
    assert first.labels.all() and ((second.labels > 0) == inside).all()
    stack = jupyseg.segment(np.stack([case.image] * 5), np.stack([case.seeds] * 5), mask=inside)
    assert ((stack.labels > 0) == inside).all()
    segmenter = jupyseg.Segmenter(case.image, mask=inside)
    inside[60:] = False
    assert segmenter.segment(case.seeds).labels[70, 5]
    segmenter.configure(mask=inside)
    assert ((segmenter.segment(case.seeds).labels > 0) == inside).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mask": np.ones((3, 3))}, "mask has shape"),
        ({"mask": np.zeros((160, 200))}, "no data"),
        ({"mask": [None, None]}, "one mask for all"),
        ({"mask": object()}, "A mask is an array"),
        ({"scale": 0}, "scale is a number"),
        ({"scale": 2}, "scale is a number"),
    ],
)
def test_a_bad_mask_or_scale_is_refused(discs, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        jupyseg.segment(discs().image, discs().seeds, **settings)


def test_solving_in_blocks_changes_next_to_nothing(discs, monkeypatch):
    case = discs()
    image, seeds = np.stack([case.image] * 3), np.stack([case.seeds, 0 * case.seeds, 0 * case.seeds])
    expected = jupyseg.segment(image, seeds).labels
    monkeypatch.setattr("jupyseg.pipeline.objective._MOST_COSTS", 6 * 100**2)
    assert np.mean(jupyseg.segment(image, seeds).labels == expected) > 0.999

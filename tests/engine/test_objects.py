"""Counted classes: instances, pins, limits, and their way through lists, tiles, models and Dask."""

import pickle
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from drawn import dabs, discs, f1, photographed
from scipy import ndimage

import jupyseg
from jupyseg.core import tiling
from jupyseg.core.window import Window
from jupyseg.objects import counting, edits
from jupyseg.pipeline import counted
from jupyseg.pipeline.plan import Plan

TRUTH = discs((140, 180))
IMAGE, SEEDS = photographed(TRUTH > 0), dabs(TRUTH)
NONE = np.zeros_like(TRUTH)


@pytest.fixture(scope="module")
def segmenter():
    return jupyseg.Segmenter(IMAGE, classes=["glass", "cell"], objects=["cell"])


@pytest.fixture(scope="module")
def result(segmenter):
    return segmenter.segment(SEEDS)


def centre(number, truth=TRUTH):
    return tuple(round(at) for at in ndimage.center_of_mass(truth == number))


def stroke(*points):
    from skimage.draw import line

    mask = np.zeros(TRUTH.shape, bool)
    for one, other in zip(points, points[1:] or points, strict=False):
        mask[line(*one, *other)] = True
    return mask


def agrees(result):
    instances, values = np.asarray(result.instances), np.append(0, result.instance_classes)
    numbers, firsts = np.unique(instances[instances > 0], return_index=True)
    assert instances.dtype == np.int32
    assert numbers.tolist() == list(range(1, len(values)))
    assert (np.diff(firsts) > 0).all()
    labels = np.asarray(result.labels)
    np.testing.assert_array_equal(values[instances], labels * np.isin(labels, [c.value for c in result.counted]))


def test_touching_discs_are_split(result):
    assert f1(result.instances, TRUTH) == 1
    assert [entry.name for entry in result.counted] == ["cell"]
    agrees(result)
    window = Window((0, 13, 20), (1, 101, 150))
    np.testing.assert_array_equal(result.instances_in(window, 3)[0], result.instances[13:101:3, 20:150:3])


def test_without_objects_there_are_no_instances():
    plain = jupyseg.segment(IMAGE, SEEDS)
    assert plain.counted == ()
    with pytest.raises(ValueError, match="objects="):
        _ = plain.instances


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"objects": ["cell"]}, "classes="),
        ({"objects": ["cel"], "classes": ["glass", "cell"]}, 'Did you mean "cell"'),
        ({"objects": [3]}, "values are"),
        ({"objects": True}, "whole number"),
        ({"objects": 2, "min_size": 9, "max_size": 3}, "max_size"),
        ({"objects": 2, "pins": NONE[1:]}, "shape"),
        ({"objects": 2, "pins": NONE - 2}, "from -1"),
        ({"objects": 2, "pins": NONE + 0.5}, "whole numbers"),
        ({"pins": TRUTH}, "no class is counted"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        jupyseg.segment(IMAGE, SEEDS, **settings)


def test_each_edit_changes_its_objects_alone_and_holds_under_later_strokes(segmenter, result, monkeypatch):
    found, count = result.instances, result.instances.max()
    row, col = centre(9)
    pins = edits.cut(found, NONE, stroke((row, col - 3), (row, col + 3)))
    pins = edits.join(found, pins, stroke(centre(11), centre(12)))
    pins = edits.delete(found, pins, stroke(centre(15)))
    pins = edits.add(found, pins, stroke((130, 20), (130, 34), (139, 34), (139, 20), (130, 20)))

    def check(edited):
        at = edited.instances
        assert at.max() == count
        assert 0 != at[row - 4, col] != at[row + 4, col] != 0
        assert at[centre(11)] == at[centre(12)] != 0
        assert not at[found == found[centre(15)]].any()
        assert (at == at[133, 27]).sum() == 10 * 15
        return at

    segmenter.segment(SEEDS)
    with monkeypatch.context() as patch:
        patch.delattr(Plan, "solution")
        edited = segmenter.segment(SEEDS, pins)
        assert f1(check(edited) * (pins == 0), found * (pins == 0)) == 1
        agrees(edited)
    np.testing.assert_array_equal(jupyseg.segment(IMAGE, SEEDS, objects=2, pins=pins).instances, edited.instances)
    later = dabs(TRUTH, (9, 15, 20), seeds=SEEDS.copy())
    repainted = segmenter.segment(later, pins)
    check(repainted)
    np.testing.assert_array_equal(repainted.labels[later > 0], later[later > 0])


def test_dots_take_the_objects_under_them(segmenter, result):
    pins, (row, col) = NONE.copy(), centre(9)
    pins[row - 4, col], pins[row + 4, col], pins[centre(2)], pins[centre(20)], pins[centre(15)] = 1, 2, 70000, 70000, -1
    at = segmenter.segment(SEEDS, pins).instances
    sizes, before = np.bincount(at.ravel()), np.bincount(result.instances.ravel())[result.instances]
    assert sizes[at[centre(2)]] == before[centre(2)] + before[centre(20)]
    assert min(sizes[at[row - 4, col]], sizes[at[row + 4, col]]) > 0.3 * before[row, col]
    assert at.max() == result.instances.max() - 1


def test_outlines_as_pins_come_back_as_they_are(segmenter):
    shrunk = TRUTH * (ndimage.minimum_filter(TRUTH, 3) == ndimage.maximum_filter(TRUTH, 3))
    at = segmenter.segment(SEEDS, shrunk).instances
    np.testing.assert_array_equal(at > 0, shrunk > 0)
    assert f1(at, shrunk) == 1


def test_a_click_outlines_a_missed_object(result):
    left = np.where(TRUTH == 9, 0, TRUTH)
    region = edits.object_at(IMAGE[None], left, centre(9), result.object_width)
    assert (region & (TRUTH == 9)).sum() / (region | (TRUTH == 9)).sum() > 0.8


def test_a_stroke_holds_the_parts_of_an_object_together_in_a_scene_alone():
    seeds = SEEDS.copy()
    seeds[ndimage.binary_dilation(stroke(centre(9), centre(10)))] = 2
    for reach, joined in (("near", True), ("everywhere", False)):
        at = jupyseg.segment(IMAGE, seeds, objects=2, reach=reach).instances
        assert (at[centre(9)] == at[centre(10)]) == joined


def test_limits_are_in_physical_units(result):
    sizes = np.bincount(result.instances.ravel())[1:]
    least = int(np.median(sizes)) + 0.5
    limited = jupyseg.segment(IMAGE, SEEDS, objects=2, spacing=0.5, min_size=least / 4)
    assert 0 < limited.instances.max() == (sizes > least).sum()
    assert jupyseg.segment(IMAGE, SEEDS, objects=2, max_size=least).instances.max() == (sizes < least).sum()


def test_objects_at_the_edge_of_the_image_or_the_mask_can_be_left_out():
    from skimage.segmentation import clear_border

    inside = np.indices((120, 180))[1] < 150
    both = [jupyseg.segment(IMAGE[20:], SEEDS[20:], objects=2, mask=inside, exclude_border=on) for on in (False, True)]
    expected = clear_border(both[0].instances[:, :150])
    assert 0 < both[1].instances.max() < both[0].instances.max()
    np.testing.assert_array_equal(both[1].instances[:, :150] > 0, expected > 0)


def test_models_and_pickles_carry_the_objects(result):
    file, other = BytesIO(), discs((140, 140), seed=1)
    result.model.save(file)
    file.seek(0)
    model = jupyseg.load_model(file)
    assert (model.fingerprint, model.counted) == (result.model.fingerprint, result.counted)
    assert f1(model.predict(photographed(other > 0)).instances, other) == 1
    copy = pickle.loads(pickle.dumps(result))
    np.testing.assert_array_equal(copy.instances, result.instances)
    agrees(copy)


def test_what_was_learned_can_be_scaled_to_finer_pixels(result):
    model, truth = result.model, discs((420, 420), 27, 132)
    finer = replace(model, predictor=replace(model.predictor, scale=1 / 3), counting=model.counting.scaled(3))
    found = finer.predict(photographed(truth > 0, 3))
    assert (f1(found.instances, truth), found.object_width) == (1, 3 * result.object_width)


def test_a_list_takes_pins_for_each_image():
    pins = NONE.copy()
    pins[centre(15)] = -1
    results = jupyseg.segment([IMAGE, IMAGE.copy()], [SEEDS, None], objects=2, pins=[None, pins])
    assert [own.instances.max() for own in results] == [TRUTH.max(), TRUTH.max() - 1]


def test_with_labels_takes_instances_or_follows_the_labels(result):
    own = result.with_labels(result.labels, instances=TRUTH * 10)
    np.testing.assert_array_equal(own.instances, TRUTH)
    assert (own.labels[TRUTH > 0] == 2).all()
    labels = np.where(result.instances == 3, 1, result.labels)
    labels[130:135, 100:105] = labels[130:135, 110:115] = 2
    followed = result.with_labels(labels)
    assert followed.instances.max() == result.instances.max() + 1
    np.testing.assert_array_equal(followed.instances > 0, labels == 2)
    plain = jupyseg.segment(IMAGE, SEEDS)
    assert [entry.value for entry in plain.with_labels(plain.labels, TRUTH).counted] == [2]


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(tiling, "WHOLE", 20_000)
    monkeypatch.setattr(tiling, "TILE", (1, 128, 128))
    monkeypatch.setattr(counting.Counting, "tiling", lambda self, image: ((1, 64, 64), (0, 32, 32)))
    monkeypatch.setattr(counted, "_FEW_TILES", 1)


def test_objects_cross_tiles_and_chunks_whole(result, small_tiles):
    import dask.array as da

    truth = discs((260, 260), seed=2)
    truth[232:246, 10:250] = truth.max() + 1  # far longer than a tile and its halo
    image = photographed(truth > 0)
    tiled = result.model.predict(image)
    near = result.model.predict(image).instances_in(Window((0, 200, 0), (1, 260, 60)), exact=False)[0]
    assert f1(tiled.instances, truth) == f1(near, tiled.instances[200:, :60]) == 1
    assert len(np.unique(tiled.instances[239, 14:246])) == 1
    agrees(tiled)
    lazy = result.model.predict(da.from_array(image, (100, 77)))
    assert lazy.lazy
    np.testing.assert_array_equal(lazy.instances.compute(), tiled.instances)
    np.testing.assert_array_equal(lazy.labels.compute(), tiled.labels)
    np.testing.assert_array_equal(lazy.instance_classes, tiled.instance_classes)


def test_pins_reach_across_tiles(small_tiles):
    pins = NONE.copy()
    pins[centre(1)] = pins[centre(24)] = 5
    at = jupyseg.segment(IMAGE, SEEDS, objects=2, pins=pins).instances
    assert f1(at, np.where(TRUTH == 24, 1, TRUTH)) == 1


def test_a_few_marked_cells_type_the_rest():
    rng = np.random.default_rng(1)
    positive = np.append(False, rng.random(TRUTH.max()) < 0.5)
    spots = (rng.random(TRUTH.shape) < 0.04) * positive[TRUTH] * 8  # most pixels of a positive cell look negative
    image = photographed(np.dstack([TRUTH > 0, spots]))
    seeds = dabs(TRUTH, np.flatnonzero(~positive)[1:4])
    typed = jupyseg.segment(image, dabs(TRUTH, np.flatnonzero(positive)[:3], 3, seeds), objects=[2, 3], channel_axis=-1)
    assert [typed.labels[centre(n)] for n in range(1, len(positive))] == (2 + positive[1:]).tolist()
    agrees(typed)


def test_a_selected_part_of_an_object_keeps_its_outline():
    y, x = np.indices((90, 120))
    disc = np.hypot(y - 45, x - 60) < 15
    pins = (disc & (x < 58)).astype(np.int32)
    seeds = np.where(y < 4, 1, 2 * pins)
    found = jupyseg.segment(photographed(disc), seeds, objects=2, pins=pins).instances
    np.testing.assert_array_equal(found == found[45, 50], pins)

"""A result that begins as a guess, and objects that were selected."""

import numpy as np
import PIL.Image
import pytest
from scipy import ndimage

import jupyseg
from jupyseg.cli import main
from jupyseg.core import tiling
from jupyseg.core.marks import Marks
from jupyseg.core.strokes import stroke_numbers
from jupyseg.core.timing import stopwatch

CENTRES = [(30, 30), (30, 100), (34, 170), (100, 40), (96, 110), (100, 180)]


def discs(shape=(140, 220), centres=CENTRES, radius=15, seed=0):
    """A noisy image, and the number of each of its discs."""
    at, numbers = np.indices(shape), np.zeros(shape, np.int32)
    for number, centre in enumerate(centres, 1):
        numbers[np.sqrt(sum((a - c) ** 2 for a, c in zip(at, centre, strict=True))) < radius] = number
    noise = np.random.default_rng(seed).normal(0, 8, shape)
    return (ndimage.gaussian_filter(60 + 110.0 * (numbers > 0), 0.8) + noise).clip(0, 255).astype(np.uint8), numbers


IMAGE, NUMBERS = discs()
TRUTH = (1 + (NUMBERS > 0)).astype(np.uint8)
MISSED = np.where(NUMBERS == 2, 1, TRUTH).astype(np.uint8)


def stroke(value, centre, shape=TRUTH.shape):
    seeds = np.zeros(shape, np.uint8)
    seeds[(*centre[:-2], slice(centre[-2] - 1, centre[-2] + 2), slice(centre[-1] - 5, centre[-1] + 5))] = value
    return seeds


def assert_mended(labels, guess, region, value, least=0.88):
    """The region has the value, and nothing else has changed but at its rim."""
    changed = labels != guess
    assert (labels[changed] == value).all()
    assert (changed & region).sum() >= least * (changed | region).sum()
    assert not (changed & ~ndimage.binary_dilation(region, iterations=4)).any()


@pytest.mark.parametrize(
    ("guess", "settings", "values"),
    [
        (TRUTH, {}, (1, 2)),
        (TRUTH * 3.0, {}, (3, 6)),
        (TRUTH == 2, {}, (1, 2)),
        (TRUTH - 1, {}, (1, 2)),
        ((TRUTH - 1) * 255, {"classes": {4: "glass", 7: "cell"}}, (4, 7)),
        (TRUTH == 2, {"classes": ["cell", "Background"]}, (2, 1)),
        (TRUTH == 2, {"objects": [1]}, (2, 1)),
        ((TRUTH - 1) * 5, {}, (1, 5)),
        ((TRUTH - 1) * 2, {"classes": ["background", "a", "b"]}, (1, 2)),
        ((TRUTH - 1) * 2, {"classes": ["glass", "a", "b"]}, (1, 3)),
        (TRUTH * 0.4 - 0.1, {}, (1, 2)),
        (np.stack([TRUTH == 1, TRUTH == 2]) * 0.6 + 0.2, {"classes": {2: "a", 9: "b"}}, (2, 9)),
        (np.stack([TRUTH == 1, TRUTH == 2], -1) * 0.6 + 0.2, {"scale": 0.5}, (1, 2)),
    ],
)
def test_without_seeds_the_result_is_the_guess(guess, settings, values):
    result = jupyseg.segment(IMAGE, initial=guess, **settings)
    assert np.array_equal(result.labels, np.array(values)[TRUTH - 1])
    assert np.array_equal(np.array([c.value for c in result.classes])[result.probabilities.argmax(0)], result.labels)
    assert np.allclose(result.probabilities.sum(axis=0), 1)


@pytest.mark.parametrize(
    ("what", "name"),
    [("labels", "a.png"), ("labels", "a.tif"), *(("probabilities", f"a.{end}") for end in ("tif", "npy", "zarr"))],
)
def test_a_saved_result_comes_back_as_the_guess(tmp_path, what, name):
    inside = np.indices(TRUTH.shape)[1] > 8
    first = jupyseg.segment(IMAGE, initial=np.stack([TRUTH == 1, TRUTH == 2]) * 0.6 + 0.2, mask=inside)
    first.save(tmp_path / name, what)
    again = jupyseg.segment(IMAGE, initial=tmp_path / name, mask=inside)
    assert np.array_equal(again.labels, TRUTH * inside)
    assert len(again.classes) == 2
    with pytest.raises(ValueError, match="overwrite"):
        again.save(tmp_path / name, what)


@pytest.mark.parametrize(
    ("guess", "settings", "message"),
    [
        (TRUTH[1:], {}, "has shape"),
        (IMAGE, {}, "not classes"),
        (TRUTH * 2, {"classes": ["a", "b"]}, r"holds \[4\]"),
        (np.stack([TRUTH - 1.5, 1.5 - TRUTH]), {}, "logits"),
        (NUMBERS.clip(0, 2), {"classes": ["a", "b"]}, "every class is in use"),
        (3, {}, "initial is labels"),
    ],
)
def test_a_guess_that_does_not_fit_is_refused(guess, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        jupyseg.segment(IMAGE, initial=guess, **settings)


@pytest.mark.parametrize("shape", [(20, 30), (8, 20, 30)])
@pytest.mark.parametrize(
    ("classes", "axis", "dtype"), [(2, -1, np.uint8), (3, 0, float), (6, -1, float), (6, 0, np.uint8)]
)
def test_probabilities_in_a_file_that_does_not_name_its_axes(tmp_path, shape, classes, axis, dtype):
    odds = (255 * np.random.default_rng(0).random((classes, *shape))).astype(dtype)
    np.save(tmp_path / "a.npy", np.moveaxis(odds, 0, axis))
    assert np.array_equal(jupyseg.segment(odds[0], initial=tmp_path / "a.npy").labels, odds.argmax(axis=0) + 1)


@pytest.mark.parametrize("mask", [TRUTH == 2, (TRUTH - 1) * 255])
def test_a_mask_as_seeds_points_to_initial(mask):
    with pytest.raises(ValueError, match="initial="):
        jupyseg.segment(IMAGE, mask)


@pytest.mark.parametrize("value", [2, 3])
@pytest.mark.parametrize("scale", [1, 0.5])
def test_one_stroke_recovers_a_missed_object_and_no_other(value, scale):
    guess = np.where(NUMBERS == 5, 1, MISSED)
    result = jupyseg.segment(IMAGE, stroke(value, CENTRES[1]), initial=guess, scale=scale)
    assert_mended(result.labels, guess, NUMBERS == 2, value, 0.8)
    assert np.array_equal(result.probabilities.argmax(axis=0) + 1, result.labels)


def test_a_faint_object_in_colour_is_recovered_too():
    image = np.dstack([discs(seed=seed)[0] // 4 for seed in range(3)]) + np.random.default_rng(0).normal(
        90, 9, (140, 220, 3)
    )
    labels = jupyseg.segment(image.astype(np.uint8), stroke(2, CENTRES[1]), initial=MISSED).labels
    assert (labels[NUMBERS == 2] == 2).mean() > 0.85
    assert (labels != TRUTH).sum() < 400


def test_a_dab_recovers_an_object_that_is_far_larger():
    image, numbers = discs((400, 420), [(200, 210)], 130)
    guess = np.ones(image.shape, np.uint8)
    assert_mended(
        jupyseg.segment(image, stroke(2, (150, 200), image.shape), initial=guess).labels, guess, numbers > 0, 2
    )


@pytest.mark.parametrize("scale", [1, 0.4])
def test_one_stroke_removes_all_of_a_false_object(scale):
    guess = TRUTH.copy()
    guess[55:80, 55:90] = 2
    segmenter = jupyseg.Segmenter(IMAGE, initial=guess, scale=scale)
    assert np.array_equal(segmenter.segment(stroke(1, (66, 70))).labels, TRUTH)
    # One that looks like the true ones goes too, and one can change its class.
    assert np.array_equal(segmenter.segment(stroke(1, CENTRES[1])).labels, np.where(NUMBERS == 2, 1, guess))
    assert np.array_equal(segmenter.segment(stroke(3, CENTRES[1])).labels, np.where(NUMBERS == 2, 3, guess))


def test_a_stroke_trims_a_spill_and_leaves_its_object():
    guess = TRUTH.copy()
    guess[20:42, 110:140] = 2
    labels = jupyseg.segment(IMAGE, stroke(1, (30, 128)), initial=guess).labels
    assert_mended(labels, guess, guess != TRUTH, 1)


def test_a_spill_as_large_as_its_grainy_object_goes_alone():
    grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 200, IMAGE.shape), 1.5)
    image, guess = IMAGE + grain * (NUMBERS > 0), np.where(discs(centres=[(30, 118)])[1], 2, TRUTH)
    labels = jupyseg.segment(image, stroke(1, (30, 123)), initial=guess).labels
    assert (labels[NUMBERS == 2] == 2).mean() > 0.9
    assert (labels[guess != TRUTH] == 1).mean() > 0.85


def test_a_stroke_that_agrees_or_only_grazes_changes_no_more_than_itself():
    seeds = stroke(2, CENTRES[0])
    seeds[29:32, 60:88] = 1
    changed = jupyseg.segment(IMAGE, seeds, initial=TRUTH).labels != TRUTH
    assert changed[seeds == 1].sum() == 6
    assert changed.sum() < 40


def test_the_result_does_not_depend_on_earlier_strokes():
    segmenter, first, second = jupyseg.Segmenter(IMAGE, initial=MISSED), stroke(2, CENTRES[1]), stroke(1, (38, 100))
    segmenter.segment(first)
    labels = segmenter.segment(first + second).labels
    assert np.array_equal(labels, jupyseg.segment(IMAGE, first + second, initial=MISSED).labels)
    assert (labels[second > 0] == 1).all()


def test_a_volume_and_a_tiled_lazy_image_are_corrected_alike(monkeypatch):
    volume, numbers = discs((24, 60, 100), [(11, 30, 25), (12, 30, 72)], 10)
    guess = 1 + (numbers == 1)
    labels = jupyseg.segment(volume, stroke(2, (12, 30, 72), volume.shape), initial=guess).labels
    assert_mended(labels, guess, numbers == 2, 2, 0.8)

    da = pytest.importorskip("dask.array")
    monkeypatch.setattr(tiling, "WHOLE", 200_000)
    image, numbers = discs((700, 800), [(100, 100), (512, 512), (600, 200)], 25)
    guess = (1 + (numbers % 2 == 1)).astype(np.uint8)
    result = jupyseg.segment(
        da.from_array(image, 300), stroke(2, (512, 512), image.shape), initial=da.from_array(guess)
    )
    assert result.tiled
    assert_mended(result.labels, guess, numbers == 2, 2)


def test_objects_keep_the_guess_and_take_pins():
    image, numbers = discs(centres=[*CENTRES, (30, 56)])
    guess = np.where(numbers == 5, 1, 1 + (numbers > 0))
    guess[130:132, 5:7] = 2
    segmenter = jupyseg.Segmenter(image, initial=guess, objects=[2])
    result = segmenter.segment()
    assert np.array_equal(result.labels, guess)
    assert np.array_equal(result.instances > 0, guess == 2)
    assert result.instances.max() == 7
    assert segmenter.segment(stroke(2, CENTRES[4])).instances.max() == 8
    assert not segmenter.segment(None, -1 * (numbers == 3)).instances[numbers == 3].any()
    segmenter.configure(min_size=10)
    assert segmenter.segment().instances.max() == 6
    assert segmenter.segment().model.predict(IMAGE).instances.max() == 6


@pytest.mark.parametrize("objects", [None, ["cell"]])
def test_a_model_is_corrected_on_one_image_alone(objects):
    seeds = stroke(2, CENTRES[0]) + stroke(1, (66, 70)) + stroke(1, (130, 150))
    model = jupyseg.segment(IMAGE, seeds, classes=["glass", "cell"], objects=objects, reach="everywhere").model
    images = [discs(seed=seed)[0] for seed in (1, 2)]
    predicted = model.predict(images)
    assert jupyseg.segment(images[0], initial=model).model is model
    results = jupyseg.segment(images, [stroke(1, CENTRES[2]), None], initial=model)
    gone = ndimage.binary_dilation(NUMBERS == 3, iterations=4)
    assert np.array_equal(results[0].labels, np.where(gone, 1, predicted[0].labels))
    assert np.array_equal(results[1].labels, predicted[1].labels)
    turned = jupyseg.segment(images[1], stroke(1, CENTRES[0]), initial=model, classes=["cell", "dust", "glass"])
    assert np.array_equal(turned.labels, np.where(predicted[1].labels == 2, 1, 3))
    if objects:
        assert np.array_equal(results[1].instances, predicted[1].instances)
        assert (results[0].instances.max(), turned.instances.max()) == (5, 6)


def test_the_model_learns_the_corrected_result():
    image = IMAGE.copy()
    image[np.isin(NUMBERS, (2, 4))] += 50
    seeds = stroke(3, CENTRES[1]) + stroke(3, CENTRES[3])
    result = jupyseg.segment(image, seeds, initial=TRUTH)
    assert (result.model.predict(image[::-1]).labels[::-1] == result.labels).mean() > 0.98
    assert (result.model.predict(image).labels[NUMBERS == 2] == 3).mean() > 0.9


def test_a_folder_of_masks_is_matched_by_name(tmp_path):
    for folder, pictures in {
        "images": {"a": IMAGE, "b": IMAGE, "c": IMAGE, "d": IMAGE[::-1]},
        "masks": {"a_mask": (MISSED - 1) * 255, "b": (MISSED - 1) * 255, "c": 0 * IMAGE},
        "seeds": {"b": stroke(2, CENTRES[1])},
    }.items():
        (tmp_path / folder).mkdir()
        for name, picture in pictures.items():
            PIL.Image.fromarray(picture).save(tmp_path / folder / f"{name}.png")
    images, masks, seeds, out = (str(tmp_path / name) for name in ("images/*.png", "masks", "seeds", "out"))
    assert main(["segment", images, seeds, "--initial", masks, "-o", out]) == 0
    a, b, c, d = (np.array(PIL.Image.open(tmp_path / "out" / f"{name}.png")) for name in "abcd")
    assert np.array_equal(a, MISSED)
    assert_mended(b, MISSED, NUMBERS == 2, 2)
    assert (c == 1).all()
    assert (d == TRUTH[::-1]).mean() > 0.98  # without a guess, it gets the model's labels


def people():
    """Six touching objects, one with a hole and one in two parts, that look like nothing in the image."""
    pins = np.zeros(TRUTH.shape, np.int32)
    pins[20:120, 20:200] = np.arange(180) // 30 + 1
    pins[50:60, 30:40], pins[128:134, 60:70] = 0, 2
    return pins, np.where(pins > 4, 3, 2 * (pins > 0)).astype(np.uint8)


@pytest.mark.parametrize("classes", [None, ["wall", "person", "dog"]])
def test_selected_objects_come_out_exactly_and_train_nothing(classes):
    pins, seeds = people()
    with stopwatch() as seconds:
        first, second = jupyseg.segment([IMAGE] * 2, [seeds, None], pins=[pins, None], classes=classes, objects=[2, 3])
        assert np.array_equal(first.instances, pins)
        assert np.array_equal(first.labels, np.maximum(seeds, 1))
        assert first.objects()["value"].tolist() == [2, 2, 2, 2, 3, 3]
        assert [own["area"] for own in first.coco()["annotations"]] == np.bincount(pins.ravel())[1:].tolist()
        assert (second.labels == 1).all()
        assert second.objects().empty
    assert not seconds.keys() & {"features", "train", "objects"}


def test_a_brush_refines_a_selected_object_and_a_background_stroke_starts_the_classifier():
    pins = NUMBERS * (NUMBERS < 3)
    seeds, wanted = (2 * (pins > 0)).astype(np.uint8), pins.copy()
    seeds[28:32, 40:60], wanted[28:32, 40:60] = 2, 1
    seeds[10:22, 98:102], wanted[10:22, 98:102] = 1, 0
    segmenter = jupyseg.Segmenter(IMAGE, classes=["glass", "cell"], objects=["cell"])
    result = segmenter.segment(seeds, pins)
    assert np.array_equal(result.instances, wanted)
    segmenter.configure(min_size=730)
    assert np.array_equal(segmenter.segment(seeds, pins).instances, wanted == 1)
    segmenter.configure(min_size=None)
    assert segmenter.segment(seeds + stroke(1, (66, 70)), pins).instances.max() == 6
    assert segmenter.segment(2 * (NUMBERS > 0), NUMBERS).model.predict(discs(seed=1)[0]).instances.max() == 6


def test_select_gives_a_mask_that_obeys_the_clicks():
    mask = jupyseg.Segmenter([IMAGE[:50], IMAGE]).select([CENTRES[4]], [CENTRES[3]], index=1)
    assert (mask.shape, mask.dtype, mask[CENTRES[4]], mask[CENTRES[3]]) == (IMAGE.shape, bool, True, False)


def test_strokes_are_the_connected_regions_of_one_value():
    from skimage.measure import label

    seeds = np.random.default_rng(0).choice(3, (30, 40), p=(0.5, 0.25, 0.25)).astype(np.uint8)
    assert np.array_equal(stroke_numbers(Marks.of(seeds)) + 1, label(seeds)[seeds > 0])

"""The promises of `segment` and `Segmenter`."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from skimage import color, data, draw, measure

import jupyseg
from jupyseg.backend import pool
from jupyseg.classifiers.forest import Forest
from jupyseg.core.marks import NoMarksError
from jupyseg.core.window import Window
from jupyseg.evaluation import corrected, corrections, dice
from jupyseg.image import as_image
from jupyseg.image.normalisation import Normalisation
from jupyseg.pipeline.stages import METHODS
from jupyseg.priors.learned.evidence import EvidenceSource


def photo():
    seeds = np.zeros((300, 451), np.uint8)
    seeds[150:156, 100:300], seeds[10:200, 435:440], seeds[105:120, 165:180] = 1, 2, 5
    return data.chelsea(), seeds


def test_import_loads_nothing_heavy():
    code = "import sys, jupyseg; print(*{'numba', 'scipy', 'anywidget', 'torch', 'pandas'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_colour_is_scikit_images_cielab():
    pixels = np.random.default_rng(0).integers(256, size=(40, 50, 3), dtype=np.uint8)
    pixels[:2], pixels[-2:] = 0, 255
    image = as_image(pixels)
    tones = Normalisation.fit(image).patch(image, Window.whole(image.extent)).tones
    np.testing.assert_allclose(100 * tones[:, 0].transpose(1, 2, 0), color.rgb2lab(pixels), atol=0.02)


def test_a_result_is_whole_and_keeps_the_marks():
    image, seeds = photo()
    result = jupyseg.segment(image, seeds, classes={1: "cat", 2: "wall", 3: "unused", 5: "eye"})
    assert (result.labels.dtype, result.probabilities.dtype) == (np.uint8, np.float32)
    assert set(np.unique(result.labels)) == {1, 2, 5}
    assert result.probabilities.shape == (4, 300, 451)
    assert not result.probabilities[2].any()
    np.testing.assert_allclose(result.probabilities.sum(axis=0), 1, atol=1e-5)
    assert [(entry.value, entry.name) for entry in result.classes] == [
        (1, "cat"),
        (2, "wall"),
        (3, "unused"),
        (5, "eye"),
    ]


@pytest.mark.parametrize("smoothness", [0, 1e-30, 1, 1e3, 1e30])
def test_marks_hold_at_any_smoothness(discs, smoothness):
    case = discs()
    case.seeds[np.random.default_rng(0).random(case.seeds.shape) < 0.002] = 3
    labels = jupyseg.segment(case.image, case.seeds, smoothness=smoothness).labels
    np.testing.assert_array_equal(labels[case.seeds > 0], case.seeds[case.seeds > 0])
    assert labels.all()


def test_no_smoothing_gives_the_likeliest_class_and_more_gives_less_boundary():
    image, seeds = photo()
    results = [jupyseg.segment(image, seeds, smoothness=amount, reach="everywhere") for amount in (0, 1, 10)]
    likeliest = results[0].probabilities.max(axis=0)
    chosen = np.take_along_axis(results[0].probabilities, np.searchsorted([1, 2, 5], results[0].labels)[None], 0)
    np.testing.assert_array_equal(chosen[0], likeliest)
    lengths = [np.count_nonzero(np.diff(result.labels)) for result in results]
    assert lengths[0] > lengths[1] > lengths[2]


def test_history_and_threads_change_nothing(monkeypatch):
    image, seeds = photo()
    expected = jupyseg.segment(image, seeds)
    for threads in (1, 3):
        monkeypatch.setattr(pool, "thread_count", lambda threads=threads: threads)
        segmenter = jupyseg.Segmenter(image, smoothness=3, features="lab")
        segmenter.segment(seeds[::-1])
        segmenter.configure(smoothness=1, features=None)
        segmenter.segment(seeds * (seeds < 5))
        found = segmenter.segment(seeds)
        np.testing.assert_array_equal(found.labels, expected.labels)
        np.testing.assert_array_equal(found.probabilities, expected.probabilities)


def _labels(_=None):
    return jupyseg.segment(*photo()).labels


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_works_from_threads_and_after_a_fork():
    expected = _labels()
    with ThreadPoolExecutor(3) as threads:
        assert all(np.array_equal(labels, expected) for labels in threads.map(_labels, range(3)))
    if "fork" in multiprocessing.get_all_start_methods():
        child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(int((_labels() != expected).any())))
        child.start()
        child.join(60)
        assert child.exitcode == 0


def test_a_result_outlives_changes_to_its_inputs(discs):
    case = discs()
    expected = jupyseg.segment(case.image, case.seeds).probabilities
    result = jupyseg.Segmenter(case.image).segment(case.seeds)
    case.seeds[:], case.image[:] = 0, 0
    np.testing.assert_array_equal(result.probabilities, expected)


@pytest.mark.parametrize("wrap", [lambda pixels: pixels, np.ma.masked_invalid, as_image])
def test_results_that_are_read_later_do_not_see_a_reused_buffer(discs, wrap):
    case = discs()
    expected, buffer = jupyseg.segment(case.image, case.seeds), case.image.copy()
    source = np.ma.MaskedArray(buffer) if wrap is np.ma.masked_invalid else wrap(buffer)
    (listed,), single = jupyseg.segment([source], [case.seeds]), jupyseg.segment(source, case.seeds)
    predicted = expected.model.predict(source)
    buffer[:] = 0
    assert listed.objects().equals(expected.objects()) and single.objects().equals(expected.objects())
    assert predicted.objects().equals(expected.model.predict(case.image).objects())
    assert single.model.fingerprint == expected.model.fingerprint


def test_a_result_comes_back_from_another_process():
    from joblib.externals.loky import ProcessPoolExecutor

    with ProcessPoolExecutor(1) as processes:
        found = processes.submit(jupyseg.segment, *photo(), scale=0.5).result()
    expected = jupyseg.segment(*photo(), scale=0.5)
    np.testing.assert_array_equal(found.probabilities, expected.probabilities)
    assert found.objects().equals(expected.objects()) and found.reach == expected.reach
    np.testing.assert_array_equal(*(one.model.predict(photo()[0]).labels for one in (found, expected)))


def test_a_method_is_a_set_of_stages_with_any_sources_of_evidence():
    asked = []

    class Nothing(EvidenceSource):
        def from_marks(self, prepared, grid, marks, earlier):
            asked.append(set(earlier))
            return {}

    class Unknown(EvidenceSource):
        def from_marks(self, prepared, grid, marks, earlier):
            return {"motion": earlier["marks"]}

    def method(source):
        prior = METHODS["auto"].prior
        return replace(METHODS["auto"], prior=replace(prior, sources=(*prior.sources, source)))

    np.testing.assert_array_equal(jupyseg.segment(*photo(), method=method(Nothing())).labels, _labels())
    assert "boundary distance" in asked[0]
    with pytest.raises(ValueError, match=r"other sources of evidence.*motion"):
        jupyseg.segment(*photo(), method=method(Unknown()), reach="near")


def test_the_forests_name_and_its_class_agree(discs):
    named, made = (jupyseg.segment(discs().image, discs().seeds, classifier=one) for one in ("forest", Forest()))
    assert named.model.fingerprint == made.model.fingerprint


def test_one_class_fills_the_image_and_none_is_an_error(discs):
    case = discs()
    result = jupyseg.segment(case.image, 7 * (case.seeds == 2))
    assert (result.labels == 7).all()
    assert (result.probabilities == 1).all()
    assert (result.model.predict(case.image).labels == 7).all()
    with pytest.raises(NoMarksError, match="Nothing is marked"):
        jupyseg.segment(case.image, 0 * case.seeds)


def test_sixty_four_classes():
    truth = np.arange(1, 65, dtype=np.uint8).reshape(8, 8).repeat(24, 0).repeat(24, 1)
    palette = np.stack(np.unravel_index(np.random.default_rng(0).permutation(64), (4, 4, 4)), axis=1) / 3
    image = palette[truth - 1] + np.random.default_rng(0).normal(0, 0.03, (*truth.shape, 3))
    middles = np.abs(np.arange(192) % 24 - 11.5) < 4
    assert dice(jupyseg.segment(image, truth * np.outer(middles, middles)).labels, truth) > 0.97


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda seeds: seeds.T, {}, "transposed"),
        (lambda seeds: seeds[1:], {}, r"np.zeros\(\(160, 200\)"),
        (lambda seeds: seeds / 4, {}, "whole numbers"),
        (lambda seeds: np.where(seeds, seeds, np.nan), {}, "whole numbers"),
        (lambda seeds: seeds - 1.0, {}, "hold -1"),
        (lambda seeds: seeds.astype(int) * 200, {}, "hold 400"),
        (lambda seeds: seeds.astype(str), {}, "array of whole numbers"),
        (lambda seeds: np.arange(seeds.size).reshape(seeds.shape) % 100, {}, "up to 64 classes"),
        (np.copy, {"smothness": 2}, "Did you mean smoothness"),
        (np.copy, {"method": "santer"}, 'Did you mean "santner"'),
        (np.copy, {"smoothness": -1}, "smoothness is 0"),
        (np.copy, {"reach": "far"}, "'near', 'everywhere'"),
        (np.copy, {"backbone": "resnet"}, '"sam", or a folder'),
        (np.copy, {"classes": ["only"]}, r"seeds hold \[2\]"),
        (np.copy, {"classes": "ab"}, "list of names"),
        (np.copy, {"classes": ["a", "a"]}, "Two classes have the name"),
    ],
)
def test_bad_input_says_how_to_mend_it(discs, change, settings, message):
    case = discs()
    with pytest.raises((TypeError, ValueError), match=message):
        jupyseg.segment(case.image, change(case.seeds), **settings)


def test_a_refused_setting_changes_nothing(discs):
    case = discs()
    segmenter = jupyseg.Segmenter(case.image)
    expected = segmenter.segment(case.seeds).labels
    with pytest.raises(ValueError, match="color"):
        segmenter.configure(smoothness=9, color="purple")
    assert segmenter.settings.smoothness == 1
    np.testing.assert_array_equal(segmenter.segment(case.seeds).labels, expected)


def test_reach_tells_one_disc_from_all(discs):
    case = discs()
    auto, near, everywhere = (jupyseg.segment(case.image, case.seeds, reach=r) for r in ("auto", "near", "everywhere"))
    assert (auto.reach, near.reach, everywhere.reach) == ("everywhere", "near", "everywhere")
    assert dice(auto.labels, case.truth) > 0.96 < dice(everywhere.labels, case.truth)
    assert dice(near.labels, 1 + case.first) > 0.95
    assert measure.label(near.labels == 2).max() == 1


def test_textures_of_one_brightness_are_told_apart():
    halves = [(half - half.mean()) / half.std() for half in (data.brick()[:300, :200], data.grass()[:300, :200])]
    truth, seeds = np.repeat([[1, 2]], 200, axis=1).repeat(300, axis=0), np.zeros((300, 400), np.uint8)
    seeds[40:110, 30:36], seeds[200:270, 260:266] = 1, 2
    result = jupyseg.segment(np.hstack(halves), seeds)
    assert dice(result.labels, truth) > 0.97
    assert result.reach == "near"


def test_a_correction_on_another_image_does_not_flood_it(discs):
    first, second = discs(), discs(seed=1)
    segmenter = jupyseg.Segmenter([first.image, second.image], reach="near")
    correction = np.zeros_like(first.seeds)
    for value, at in ((2, 100), (1, 120)):
        correction[at : at + 3, at : at + 3] = value
        for seeds in (None, correction):
            assert dice(segmenter.segment([first.seeds, seeds])[1].labels, second.truth) > 0.95


def test_a_list_of_one_is_that_image(discs):
    case = discs()
    (listed,) = jupyseg.segment([case.image], [case.seeds])
    np.testing.assert_array_equal(listed.labels, jupyseg.Segmenter(case.image).segment(case.seeds).labels)
    with pytest.raises(ValueError, match="list of as many seeds"):
        jupyseg.segment([case.image] * 2, case.seeds)


@pytest.mark.parametrize("channels", [3, 8])
def test_seeds_settle_the_axes_of_a_prepared_image(discs, channels):
    case = discs((80, 90))
    image = case.image * np.arange(1, channels + 1)[:, None, None]
    segmenter, stacked = jupyseg.Segmenter(image), np.stack([case.seeds] * channels)
    for seeds in (case.seeds, stacked, case.seeds):
        np.testing.assert_array_equal(segmenter.segment(seeds).labels, jupyseg.segment(image, seeds).labels)
        assert segmenter.image().pixel_shape == seeds.shape


def test_colour_seeds_do_not_make_a_photo_a_stack():
    image, seeds = photo()
    with pytest.raises(ValueError, match=r"seeds have shape \(300, 451, 3\)"):
        jupyseg.segment(image, np.stack([seeds] * 3, axis=-1))


def test_one_dab_finds_all_the_small_spots(discs):
    case = discs((512, 512), pitch=24, radius=4, noise=0.05)
    assert dice(jupyseg.segment(case.image, case.seeds).labels, case.truth) > 0.95


def test_lines_thinner_than_the_priors_cells_stay_thin():
    rng, truth = np.random.default_rng(0), np.ones((512, 512), np.uint8)
    for y, x in rng.integers(20, 300, (12, 2)):
        truth[draw.line(y, x, y + 170, x + 100)] = 2
    seeds = np.zeros_like(truth)
    seeds[:256, :256], seeds[5:10, 10:-10] = 2 * (truth[:256, :256] == 2), 1
    assert dice(jupyseg.segment(60 * truth + rng.normal(0, 8, truth.shape), seeds).labels, truth) > 0.93


def test_the_simulated_user_strokes_the_middle_of_the_largest_mistake():
    truth, labels = np.full((60, 100), 2, np.uint8), np.full((60, 100), 2, np.uint8)
    labels[10:31, 20:80] = labels[50:55, 5:10] = 1
    rows, cols = np.nonzero(corrected(np.zeros_like(truth), labels, truth, radius=2) == 2)
    assert abs(np.median(rows) - 20) <= 1
    assert 12 < rows.min() < rows.max() < 28
    assert 20 < cols.min() < 35 < 65 < cols.max() < 80
    assert not corrected(np.zeros_like(truth), truth, truth).any()


def test_corrections_converge_on_a_photo():
    image, seeds = photo()
    wanted = jupyseg.segment(image, seeds, method="santner").labels
    segmenter = jupyseg.Segmenter(image)
    scores = list(islice(corrections(lambda marks: segmenter.segment(marks).labels, seeds, wanted), 15))
    assert scores[0] < 0.9 < scores[-1]

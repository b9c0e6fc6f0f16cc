"""The papers' stages in the whole pipeline."""

import io
import json
import runpy
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from scipy import ndimage
from sklearn.naive_bayes import GaussianNB

import jupyseg
from jupyseg.classifiers import GentleBoost
from jupyseg.core import tiling
from jupyseg.core.marks import Marks
from jupyseg.core.registry import describe, rebuild
from jupyseg.costs.boundary_model import SIGMAS, BoundaryModel
from jupyseg.costs.co3_fit import FITTED
from jupyseg.costs.santner import GradientEdges
from jupyseg.evaluation import dice
from jupyseg.priors.base import ImageMarks
from jupyseg.priors.distance import DistancePrior, distances
from jupyseg.settings import CHOICES

PAPERS = ["santner", "co3"]
PARTS = [
    *({"method": method} for method in PAPERS),
    *({"method": "santner", "features": name} for name in ("gray", "rgb", "hsv", "patches", "haralick")),
    *({"method": method, "classifier": name} for method in PAPERS for name in CHOICES["classifier"]),
    *({"method": method, "solver": name} for method in PAPERS for name in CHOICES["solver"]),
    {"method": "co3", "features": ["histograms", "lbp"]},
]


def bands(classes=3, shape=(72, 96), channels=3):
    """Upright bands of a colour each, with noise and a stroke down each band."""
    rng = np.random.default_rng(0)
    cols = np.broadcast_to(np.arange(shape[-1]), shape)
    truth = (1 + cols * classes // shape[-1]).astype(np.uint8)
    colours = np.linspace(0.15, 0.85, classes)[:, None] + rng.uniform(-0.1, 0.1, (classes, channels))
    image = colours[truth - 1] + rng.normal(0, 0.02, (*shape, channels))
    width = shape[-1] // classes
    return image, truth * (abs(cols % width - width // 2) < 3), truth


def patch_of(image):
    prepared = jupyseg.Segmenter([image], method="santner").prepared()
    return prepared.patch(prepared.whole)


@pytest.mark.parametrize("settings", PARTS, ids=lambda settings: "-".join(map(str, settings.values())))
def test_every_part_segments_and_is_saved(settings):
    image, seeds, truth = bands()
    result = jupyseg.segment(image, seeds, **settings)
    assert dice(result.labels, truth) > 0.95
    np.testing.assert_allclose(result.probabilities.sum(axis=0), 1, atol=1e-5)
    result.model.save(file := io.BytesIO())
    loaded = jupyseg.load_model(io.BytesIO(file.getvalue()))
    labels = loaded.predict(image[:, ::-1]).labels
    np.testing.assert_array_equal(labels, result.model.predict(image[:, ::-1]).labels)
    assert dice(labels, truth[:, ::-1]) > 0.9


@pytest.mark.parametrize(
    "settings", [*({"method": m} for m in PAPERS), {"method": "santner", "solver": "pock"}], ids=str
)
class TestAnyImage:
    @pytest.mark.parametrize("channels", [1, 2, 4, 9])
    def test_a_stack_with_missing_data(self, settings, channels):
        image, seeds, truth = bands(2, (5, 40, 48), channels)
        image[1:3, 10:20, 15:30], truth[1:3, 10:20, 15:30], seeds[1:] = np.nan, 0, 0
        labels = jupyseg.segment(image, seeds, channel_axis=-1, **settings).labels
        assert np.mean(labels == truth) > 0.97
        np.testing.assert_array_equal(labels == 0, truth == 0)

    def test_tiles(self, settings, monkeypatch):
        image, seeds, truth = bands(3, (150, 210))
        monkeypatch.setattr(tiling, "WHOLE", 20_000)
        monkeypatch.setattr(tiling, "OVERVIEW", 10_000)
        monkeypatch.setattr(tiling, "TILE", (1, 96, 96))
        result = jupyseg.segment(image, seeds, **settings)
        assert result.tiled
        assert dice(result.labels, truth) > 0.98

    @pytest.mark.parametrize("shape", [(1, 1), (1, 2), (7, 1), (3, 3)])
    def test_tiny_and_blank(self, settings, shape):
        seeds = np.zeros(shape, np.uint8)
        seeds.flat[0], seeds.flat[-1] = 7, 200
        labels = jupyseg.segment(np.zeros(shape), seeds, color="gray", **settings).labels
        assert set(labels.flat) == set(seeds.flat) - {0}

    @pytest.mark.parametrize("smoothness", [0, 1, 1e4])
    def test_marks_keep_their_class(self, settings, smoothness):
        image, seeds, _ = bands(6)
        seeds[30, 3] = 5
        labels = jupyseg.segment(image, seeds, smoothness=smoothness, **settings).labels
        np.testing.assert_array_equal(labels[seeds > 0], seeds[seeds > 0])

    def test_a_class_marked_on_another_image(self, settings):
        image, seeds, truth = bands()
        results = jupyseg.segment([image] * 3, [seeds * (seeds < 3), seeds * (seeds > 1), None], **settings)
        assert min(dice(result.labels, truth) for result in results) > 0.95


def test_an_estimator_segments_and_is_refused_by_name():
    image, seeds, truth = bands()
    result = jupyseg.segment(image, seeds, method="co3", classifier=GaussianNB())
    assert dice(result.labels, truth) > 0.9
    with pytest.raises(ValueError, match="the classifier GaussianNB"):
        result.model.save(io.BytesIO())


def test_co3s_prior_drops_a_far_twin_unless_reach_is_everywhere():
    image, seeds = np.random.default_rng(0).normal(0.2, 0.02, (100, 240)), np.zeros((100, 240), np.uint8)
    image[30:70, 20:60] += 0.5
    image[30:70, 180:220] += 0.5
    seeds[50, 30:50], seeds[[10, 90], 10:230], seeds[10:90, [80, 165, 232]] = 2, 1, 1
    near, everywhere = (jupyseg.segment(image, seeds, method="co3", reach=reach) for reach in ("auto", "everywhere"))
    assert (near.reach, near.labels[35, 25], near.labels[50, 200]) == ("near", 2, 1)
    assert (everywhere.reach, everywhere.labels[50, 200]) == ("everywhere", 2)
    assert near.model.predict(image).labels[50, 200] == 2


def test_the_multigrid_trains_on_ever_smaller_windows():
    seen = []

    class Watched(GentleBoost):
        def train(self, samples):
            seen.append(samples.features)
            return super().train(samples)

    jupyseg.segment(*bands()[:2], method="co3", classifier=Watched())
    assert [len(features) for features in seen] == [120, 80, 40]
    assert set(np.unique(seen[-1][:28])) <= set(np.rint(np.arange(10) * 255 / 9))  # ninths: the 3×3 window


def test_distances_are_euclidean_over_the_diagonal():
    seeds = np.zeros((60, 80), np.uint8)
    seeds[5, 5:30], seeds[50, 70], seeds[20:50, 40] = 1, 4, 9
    prior, marks, marked = DistancePrior(1, 1, 1), Marks.of(seeds), np.uint8([1, 4, 9])
    own, other = distances(prior.prepare(patch_of(seeds)), marks, marked)
    for number, value in enumerate(marked):
        np.testing.assert_allclose(own[number, 0], ndimage.distance_transform_edt(seeds != value) / 100, rtol=0.09)
        rest = ndimage.distance_transform_edt((seeds == 0) | (seeds == value))
        np.testing.assert_allclose(other[number, 0], rest / 100, rtol=0.09)


def test_the_priors_log_odds_are_those_fitted():
    """Equation 4, for two classes."""
    seeds, count = np.zeros((60, 80), np.uint8), len(FITTED["prior"])
    seeds[:, 0], seeds[:, -1] = 1, 2
    prior, strokes = DistancePrior(1, 1, 1), ImageMarks(Marks.of(seeds), np.uint8([1, 2]), np.ones(2))
    costs = prior.costs(prior.prepare(patch_of(seeds)), strokes, {}, "auto").planes[:, 0, 30]
    places = np.sqrt(np.array([np.arange(80), 79 - np.arange(80)]) / 100) * count - 0.5
    expected = ndimage.map_coordinates(np.array(FITTED["prior"]), places, order=1, mode="nearest")
    np.testing.assert_allclose(costs[1] - costs[0], expected, atol=0.1)


def test_the_boundary_model_is_logistic_and_never_negative():
    patch = patch_of(bands(2)[0])
    bias, *weights = FITTED["color"]
    responses = [
        np.tanh(np.hypot(*np.gradient(ndimage.gaussian_filter(tone, sigma, truncate=3))) * sigma / half)
        for sigma in SIGMAS
        for tone, half in zip(patch.tones[:, 0], (0.04, 0.02, 0.02), strict=True)
    ]
    test = -(bias + np.tensordot(weights, responses, 1))
    assert test.min() < 0
    expected = np.clip(test / -bias, 0.03, 1)
    prices = BoundaryModel().prices(patch)[0, 0]
    np.testing.assert_allclose(prices[1:-1, 1:-2], (expected[1:-1, 1:-2] + expected[1:-1, 2:-1]) / 2, atol=1e-4)


def test_the_thesis_edge_weight():
    patch = patch_of(bands(2)[0])
    smooth = ndimage.gaussian_filter(patch.tones[:, 0], (0, 0.8, 0.8), truncate=3)
    squares = np.diff(smooth, axis=1)[..., :-1] ** 2 + np.diff(smooth, axis=2)[:, :-1] ** 2
    np.testing.assert_allclose(GradientEdges().prices(patch)[0, 0, :-1, :-1], np.exp(-15 * squares.sum(0) ** 0.5), 1e-4)


def test_the_training_script(tmp_path, monkeypatch):
    image, _, truth = bands()
    for name in "ab":
        edges = 255 * (np.diff(truth, append=3) != 0)
        for end, pixels in {"png": 255 * image.clip(0, 1), "truth.png": truth, "edges.png": edges}.items():
            PIL.Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"{name}.{end}")
    monkeypatch.setattr(sys, "argv", ["co3.py", str(tmp_path), "-o", str(tmp_path / "fit.json")])
    runpy.run_path(str(Path(__file__).parents[2] / "training" / "co3.py"), run_name="__main__")
    fitted = json.loads((tmp_path / "fit.json").read_text())
    assert (len(fitted["color"]), len(fitted["gray"])) == (13, 5)
    assert fitted["color"][0] < 0 < sum(fitted["color"])
    assert fitted["prior"][2][12] == -fitted["prior"][12][2] > 1


def test_what_model_files_call_these_parts():
    """Saved models hold these names and fields, so none may change."""
    stored = [
        *({"kind": kind} for kind in ("gray", "rgb", "hsv", "linear")),
        {"kind": "patches", "side": 5},
        {"kind": "lbp", "points": 16, "radius": 3},
        {"kind": "haralick", "levels": 32, "side": 5},
        {"kind": "histograms", "sides": [15, 7, 3]},
        {"kind": "gradient edges", "alpha": 15, "sigma": 0.8},
        {"kind": "boundary model", "color": [-4, *[1] * 12], "gray": [-3, 1, 1, 1, 1], "floor": 0.03},
        {"kind": "bregman", "steps": [3, 6], "doubt": 0.1},
        {"kind": "pock", "steps": [20], "gap": None},
        {"kind": "additive", **{name: {"array": f"array_{n}"} for n, name in enumerate(["terms", "weights", "bias"])}},
        {"kind": "neighbours", "points": {"array": "array_3"}, "labels": {"array": "array_4"}, "k": 1},
    ]
    arrays = [
        np.int32([[0, 9, 1]]),
        np.float32([[-9, 9]]),
        np.float32([4, -4]),
        np.float32([[0], [20]]),
        np.uint8([0, 1]),
    ]
    parts = rebuild(stored, {f"array_{number}": array for number, array in enumerate(arrays)})
    assert describe(parts, {}) == stored
    for trained in parts[-2:]:
        assert trained.votes(np.uint8([[3, 15]])).argmax(axis=0).tolist() == [0, 1]

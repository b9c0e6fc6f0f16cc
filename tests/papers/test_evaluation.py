"""Files, scores, brushes, the classic methods and `jupyseg benchmark`."""

from itertools import product

import numpy as np
import PIL.Image
import pytest
from scipy import ndimage
from skimage.morphology import disk
from sklearn.metrics import f1_score, jaccard_score

from jupyseg import evaluation as ev
from jupyseg.cli import main
from jupyseg.evaluation import classics

GT = """ICGBENCH GROUNDTRUTH FILE
USER: 9050
IMAGE: image_0001.jpg
#LABELS: 2
WIDTH: 3
HEIGHT: 2
LABELS: 0 2 1 4
SEEDS: 1 1 0 4 2 1
"""


@pytest.fixture
def stripes():
    truth = np.repeat(np.uint8([1, 2, 3]), 30) * np.ones((50, 1), np.uint8)
    image = np.uint8([[0, 0, 0], [200, 40, 40], [40, 200, 40], [40, 40, 200]])[truth]
    tracks = np.zeros_like(truth)
    tracks[10:40, 15::30] = 1, 2, 3
    return image + np.random.default_rng(0).integers(0, 20, image.shape, np.uint8), tracks, truth


def test_gt_files_are_read_and_written(tmp_path):
    (path := tmp_path / "a.gt").write_text(GT.replace("\n", " \r\n"))
    found = ev.read_gt(path)
    assert (found.truth.tolist(), found.tracks.tolist()) == ([[1, 1, 2], [2, 2, 2]], [[1, 0, 0], [0, 0, 2]])
    ev.write_gt(path, found)
    assert path.read_text() == GT
    with pytest.raises(ValueError, match="no 0"):
        ev.write_gt(path, found._replace(truth=found.tracks))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1 4\n", "1 3\n"),
        ("1 4\n", "1\n"),
        ("1 4\n", "2 4\n"),
        ("SEEDS", "SE"),
        ("H: 3", "H: 99999999999"),
        ("0 2 1 4", "0 -1 1 7"),
    ],
)
def test_damaged_gt_files_are_named(tmp_path, old, new):
    (path := tmp_path / "a.gt").write_text(GT.replace(old, new))
    with pytest.raises(ValueError, match=r"a\.gt is not an IcgBench"):
        ev.read_gt(path)


def test_scores_match_scikit_learn():
    labels, truth = np.random.default_rng(0).integers(0, [[[5]], [[4]]], (2, 30, 30), np.uint8)
    known = truth[truth > 0], labels[truth > 0]
    assert ev.dice(labels, truth) == pytest.approx(f1_score(*known, labels=[1, 2, 3], average="macro"))
    assert ev.region_precision(labels, truth, 2) == pytest.approx(jaccard_score(*known, labels=[2], average="macro"))
    known = truth[truth > 0], np.maximum(labels, 1)[truth > 0]
    expected = [f1_score(known[0] == k, known[1] == k, average="macro") for k in (1, 2, 3)]
    assert ev.one_versus_all(lambda seeds: seeds, np.maximum(labels, 1), truth) == pytest.approx(expected)


def test_boundary_precision_is_one_over_the_distance():
    truth, labels = (np.uint8(1 + (np.arange(40) >= at)) * np.ones((9, 1), np.uint8) for at in (20, 25))
    truth[:, 18:22] = 0
    assert ev.boundary_precision(labels, truth, 2) == pytest.approx(1 / 5)
    assert ev.boundary_precision(labels, labels, 2) == 1
    assert ev.boundary_precision(np.ones_like(labels), truth, 2) == 0


def test_brushes_are_dilations(stripes):
    tracks = stripes[1]
    np.testing.assert_array_equal(ev.solid_brush(tracks, 5), ndimage.grey_dilation(tracks, 11))
    np.testing.assert_array_equal(ev.round_brush(tracks, 5), ndimage.grey_dilation(tracks, footprint=disk(5)))
    np.testing.assert_array_equal(ev.solid_brush(tracks, 40)[25], np.repeat([1, 2, 3], 30)[np.r_[0, :89]])
    assert not ev.solid_brush(np.stack([tracks, 0 * tracks]), 5)[1].any()
    sprayed, solid = ev.airbrush(tracks, 9), ev.round_brush(tracks, 9)
    np.testing.assert_allclose(np.bincount(sprayed.ravel())[1:], 0.05 * np.bincount(solid.ravel())[1:], atol=0.5)
    np.testing.assert_array_equal(sprayed[sprayed > 0], solid[sprayed > 0])
    assert (ev.airbrush(tracks, 9) == sprayed).all() and (ev.airbrush(tracks, 9, rng=1) != sprayed).any()


def test_random_seeds_keep_off_boundaries(stripes):
    labels = stripes[2]
    labels[0, :4] = 9
    seeds = ev.random_seeds(labels, 50)
    assert np.bincount(seeds.ravel())[[1, 2, 3, 9]].tolist() == [50, 50, 50, 4]
    np.testing.assert_array_equal(seeds[seeds > 0], labels[seeds > 0])
    assert not seeds[:, 27:33].any()


def test_generated_tracks_lie_in_their_class(stripes):
    truth = stripes[2]
    one, more = ev.generated_tracks(truth), ev.generated_tracks(truth, {1: 3, 3: 1})
    np.testing.assert_array_equal(more[more > 0], truth[more > 0])
    assert [ndimage.label(one == k, np.ones((3, 3)))[1] for k in (1, 2, 3)] == [1, 1, 1]
    assert (more == 2).sum() == 0 < (one == 1).sum() < (more == 1).sum()


@pytest.mark.parametrize("name", classics.CLASSICS)
def test_classics(name, stripes):
    image, tracks, truth = stripes
    assert ev.dice(classics.classic(name, image, tracks * 7), truth * 7) > 0.95
    stack, seeds = np.stack([image[::3, :, 0]] * 5) / 1.0, np.stack([tracks[::3] % 3] * 5)
    stack[0, 0, 0] = np.nan
    labels = classics.classic(name, stack, seeds)
    assert labels[0, 0, 0] == 0
    assert np.mean(labels == np.minimum(truth[::3], 2)) > 0.95


def test_two_class_expansion_is_exact():
    rng = np.random.default_rng(1)
    (here, there), costs = classics._neighbours((1, 3, 4)), rng.random((2, 12))
    weights, every = 0.3 * rng.random(len(here)), np.array(list(product((0, 1), repeat=12)))
    energies = costs[every, np.arange(12)].sum(axis=1) + (every[:, here] != every[:, there]) @ weights
    np.testing.assert_array_equal(classics.expansion(costs, here, there, weights), every[energies.argmin()])


@pytest.mark.parametrize("seed", range(5))
def test_power_watershed_is_the_limit_of_the_random_walker(seed):
    """Couprie et al., theorem 3: the weights go to an ever higher power."""
    values, seeds = np.random.default_rng(seed).integers(0, 3, (1, 1, 9, 11)) / 255, np.zeros((1, 9, 11), int)
    seeds[0, [0, 8, 4], [0, 2, 10]] = 1, 2, 3
    here, there = classics._neighbours(seeds.shape)
    links = np.zeros((99, 99))
    links[here, there] = links[there, here] = 1e-5 ** np.abs(255 * (values.flat[here] - values.flat[there]))
    laplacian, free = np.diag(links.sum(axis=0)) - links, seeds.ravel() == 0
    shares = np.linalg.solve(laplacian[free][:, free], links[free] @ np.eye(4)[seeds.ravel(), 1:])
    chosen = classics.power_watershed(values, seeds).ravel()[free]
    np.testing.assert_allclose(shares[np.arange(96), chosen], shares.max(axis=1), atol=1e-2)


def test_the_benchmark_command(stripes, tmp_path, capsys):
    image, tracks, truth = stripes
    for name, pixels in {
        "photo": image,
        "b": image,
        "b.truth": np.minimum(truth, 2),
        "b.seeds": np.minimum(tracks, 2),
    }.items():
        PIL.Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    ev.write_gt(tmp_path / "a.gt", ev.Annotation(truth, tracks, "photo.png"))
    assert [(problem.name, problem.tracks is None) for problem in ev.problems(tmp_path)] == [("a", False), ("b", True)]
    assert main(["benchmark", str(tmp_path), "--method", "santner", "--brush", "airbrush", "--one-versus-all"]) == 0
    rows = {line[:24].strip(): line[24:].split() for line in capsys.readouterr().out.splitlines()}
    assert [rows[name][1] for name in ("Dice", "one versus all", "region precision")] == ["2", "5", "1"]
    assert float(rows["Dice"][0]) > 0.98
    assert {"features", "edges", "train", "votes", "solve", "total"} <= rows.keys()
    (tmp_path / "photo.png").unlink()
    assert main(["benchmark", str(tmp_path)]) == main(["benchmark", str(tmp_path / "none")]) == 1
    assert "photo.png" in (errors := capsys.readouterr().err) and "holds no problems" in errors

"""The panes, the animation and the comparison, without a browser."""

from io import BytesIO

import numpy as np
import PIL.Image
import pytest

import jupyseg
from jupyseg import teaching
from jupyseg.core import tiling
from jupyseg.evaluation.classics import CLASSICS
from jupyseg.pipeline.stages import METHODS
from jupyseg.solvers.potts import Potts


@pytest.fixture
def halves():
    truth = np.repeat(np.uint8([1, 2]), 32) * np.ones((40, 1), np.uint8)
    image = np.uint8([[0, 0, 0], [200, 40, 40], [40, 40, 200]])[truth]
    seeds = truth * np.isin(np.arange(64), [8, 9, 54, 55])
    return image + np.random.default_rng(0).integers(0, 30, image.shape, np.uint8), seeds, truth


@pytest.fixture
def open_panes():
    opened = []

    def make(*arguments, **keywords):
        opened.append(teaching.panes(*arguments, project=False, **keywords))
        return opened[-1]

    yield make
    for panes in opened:
        panes.close()


def shown(panes, name):
    assert panes.pictures[name].layout.visibility != "hidden"
    return np.array(PIL.Image.open(BytesIO(panes.pictures[name].value)))


def test_the_panes_follow_strokes_settings_and_menus(halves, open_panes):
    image, seeds, truth = halves
    panes = open_panes(image, method="santner", classes=["red", "blue"])
    assert len(panes.feature.options) == 3 + 18 + 1
    assert shown(panes, "feature").shape == truth.shape
    assert panes.pictures["labels"].layout.visibility == "hidden"

    panes.annotator.seeds = seeds
    np.testing.assert_array_equal(shown(panes, "labels"), np.array(panes.annotator.result.overlay())[..., :3])
    panes.shown_class.value = 2
    np.testing.assert_allclose(shown(panes, "evidence"), 255 * panes.annotator.probabilities[1], atol=0.51)
    panes.evidence.value = "prior"
    assert np.ptp(shown(panes, "evidence")) == 0
    panes.feature.value = "edge weights"
    assert shown(panes, "feature")[:-1, 31].max() < shown(panes, "feature")[:-1, 10].min()

    panes.annotator.configure(method="co3")
    assert (len(panes.feature.options), panes.feature.value) == (121, "edge weights")
    assert shown(panes, "evidence")[20, 8] < 5 < 250 < shown(panes, "evidence")[20, 55]

    panes._refine.click()
    more = panes.annotator.seeds
    assert np.count_nonzero(more) > np.count_nonzero(seeds) + 100
    np.testing.assert_array_equal(more[more > 0], truth[more > 0])
    panes.annotator.seeds = 0 * seeds
    assert panes.pictures["labels"].layout.visibility == "hidden"


@pytest.mark.parametrize("kind", ["stack", "large", "list"])
def test_the_panes_take_any_image(halves, open_panes, kind, monkeypatch):
    image, seeds, _ = halves
    if kind == "large":
        monkeypatch.setattr(tiling, "WHOLE", 2000)
        monkeypatch.setattr(tiling, "OVERVIEW", 1000)
        panes = open_panes(image, seeds)
    else:
        join = np.stack if kind == "stack" else list
        panes = open_panes(join([image, image[:, ::-1]]), join([seeds, 0 * seeds]), method="santner")
    panes.shown_class.value = 1
    assert shown(panes, "evidence")[5, 5] > 200
    if kind == "stack":
        panes.slice.value = 1
    elif kind == "list":
        panes.annotator.index = 1
    assert (shown(panes, "evidence")[5, 5] > 200) == (kind == "large")
    panes.evidence.value = "prior"
    assert shown(panes, "evidence").shape == shown(panes, "feature").shape


@pytest.mark.parametrize("solver", ["potts", "pock", "bregman"])
def test_the_animation_ends_at_the_result(halves, solver):
    image, seeds, _ = halves
    noisy = image + np.random.default_rng(1).normal(0, 60, image.shape)
    film = teaching.convergence(noisy, seeds, solver=solver, steps=600, method="santner")
    first, last = film.frames[0], film.frames[-1]
    assert (first.step, last.step) == (0, 600)
    assert abs(last.energy.gap) < 0.01 * last.energy.primal < 0.01 * first.energy.primal
    labels = jupyseg.segment(noisy, seeds, method="santner", solver=Potts((600,) * 4)).labels  # converged too
    assert np.mean((last.picture[..., 0] > 158) == (labels == 1)) > 0.97  # orange has more red than blue has
    film.scrubber.value = len(film.frames) - 1
    assert film._caption.value.startswith("step 600:")


def test_the_triple_junction_fills_the_disc():
    picture = teaching.triple_junction().frames[-1].picture.astype(int)
    rows, cols = np.mgrid[:120, :120] - 59.5
    corners = picture[[115, 5, 115], [115, 60, 5]]
    nearest = np.linalg.norm(picture[np.hypot(rows, cols) < 45, None] - corners, axis=2).argmin(axis=1)
    np.testing.assert_allclose(360 * np.bincount(nearest) / len(nearest), 120, atol=7)


def test_bad_animations_are_refused(halves):
    image, seeds, _ = halves
    with pytest.raises(ValueError, match="two classes"):
        teaching.convergence(image, seeds % 2, method="santner")
    with pytest.raises(ValueError, match='Did you mean "pock"'):
        teaching.triple_junction(solver="pok")


def test_the_comparison(halves):
    image, seeds, truth = halves
    found = teaching.compare(image, seeds, truth=truth)
    assert list(found) == [*METHODS, *CLASSICS]
    assert all(entry.dice > 0.95 and entry.stroke > 0 for entry in found.values())
    assert found._repr_html_().count("<img") == len(found) + 1
    own = teaching.compare(image, seeds, {"<b>": {"features": "lbp"}}, method="santner")
    np.testing.assert_array_equal(
        own["<b>"].labels, jupyseg.segment(image, seeds, method="santner", features="lbp").labels
    )
    assert "&lt;b&gt;" in own._repr_html_()

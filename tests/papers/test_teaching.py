"""The panes, the animation and the comparison, without a browser."""

import sys
from io import BytesIO

import numpy as np
import PIL.Image
import pytest

import jupyseg
from jupyseg import teaching
from jupyseg.core import tiling
from jupyseg.evaluation import classics
from jupyseg.evaluation.classics import CLASSICS
from jupyseg.pipeline.stages import METHODS
from jupyseg.solvers.potts import Potts
from jupyseg.teaching import comparison, energy_plot
from jupyseg.widget.saved_picture import SavedPicture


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
        opened.append(teaching.panes(*arguments, **{"project": False} | keywords))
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
    red, _, blue = np.moveaxis(shown(panes, "labels"), -1, 0)  # over grey, the first class is orange, the second blue
    np.testing.assert_array_equal(np.where(red > blue, 1, 2), panes.annotator.labels)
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


def test_the_panes_open_on_a_stacks_marks_from_the_call_or_the_project(halves, open_panes, tmp_path):
    image, seeds, _ = halves
    stack, marks = np.stack([image[:, ::-1]] * 3 + [image]), np.stack([0 * seeds] * 3 + [seeds])
    for given in marks, None:
        panes = open_panes(stack, given, method="santner", project=tmp_path / "stack.jupyseg")
        assert panes.slice.value == panes.annotator.session.slice == 3
        red, _, blue = shown(panes, "evidence")[5, 5]
        assert red > blue and shown(panes, "labels").shape == image.shape
        panes.close()


def test_the_panes_of_a_masked_list_show_the_whole_image(halves, open_panes):
    image, seeds, truth = halves
    inside = np.indices(truth.shape)[0] > 10
    panes = open_panes([image, image], [seeds, None], mask=[inside, None], method="santner")
    assert shown(panes, "feature").shape == shown(panes, "labels").shape[:2] == truth.shape


@pytest.mark.parametrize("method, solver", [("santner", None), ("co3", None), ("santner", Potts((5, 5)))])
def test_the_animation_takes_a_widgets_settings(halves, open_panes, method, solver):
    image, seeds, _ = halves
    w = open_panes(image, seeds, method=method, solver=solver, smoothness=2, classes=["<a>", "b"]).annotator
    film = teaching.convergence(image, w.seeds, steps=20, **w.settings)
    named = "bregman" if method == "co3" else "potts"
    same = teaching.convergence(image, seeds, steps=20, method=method, solver=named, smoothness=2)
    assert [frame.energy for frame in film.frames] == [frame.energy for frame in same.frames]
    np.testing.assert_allclose(film.probabilities, w.probabilities, atol=1e-6)


@pytest.mark.parametrize("highest", [0, 0.003, 1, 7.9, 8.1, 140_402.9, 3e9])
def test_the_plot_holds_every_step_on_a_round_scale(highest):
    steps, energies = [0, 1, 30], [(highest, 0), (highest / 3, 0), (highest / 50, highest / 51)]
    plot = energy_plot.EnergyPlot(steps, energies)
    assert plot.ticks[0] == 0 and highest <= plot.ticks[-1] <= (1.5 * highest or 1) and 4 <= len(plot.ticks) <= 9
    assert f"{plot.ticks[1]:e}"[:4] in ("1.00", "2.00", "5.00")
    x, y = (round(energy_plot.DENSITY * at) for at in plot.place(1, highest / 3))
    assert tuple(plot.pixels[y, x]) == ((213, 94, 0) if highest else (0, 114, 178))
    assert all(0 < plot.place(0, value)[1] < energy_plot.HEIGHT for value in np.ravel(energies))


@pytest.mark.parametrize("solver", ["potts", "pock", "bregman"])
def test_the_animation_ends_at_the_result(halves, solver):
    image, seeds, _ = halves
    noisy = image + np.random.default_rng(1).normal(0, 60, image.shape)
    film = teaching.convergence(noisy, seeds, solver=solver, steps=600, method="santner")
    first, last = film.frames[0], film.frames[-1]
    assert (first.step, last.step) == (0, 600)
    assert abs(last.energy.gap) < 0.01 * last.energy.primal < 0.01 * first.energy.primal
    assert all(0 <= frame.energy.dual <= 1.001 * last.energy.primal for frame in film.frames)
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


@pytest.mark.parametrize("kind", ["photo", "masked", "stack"])
def test_a_large_image_is_compared_and_animated_on_a_reduced_copy(halves, kind, monkeypatch):
    image, seeds, truth = (np.repeat(np.repeat(one, 3, 0), 3, 1)[:-1] for one in halves)
    seeds = seeds * np.isin(np.arange(192), [25, 163])  # lines that striding would miss
    if kind == "stack":
        image, seeds, truth = np.stack([image] * 2), np.stack([0 * seeds, seeds]), np.stack([truth] * 2)
    mask = np.indices(truth.shape)[0] > 20 if kind == "masked" else None
    truth = truth if mask is None else truth * mask
    for module, name in (tiling, "WHOLE"), (tiling, "OVERVIEW"), (classics, "_MOST_PIXELS"):
        monkeypatch.setattr(module, name, 6000)
    monkeypatch.setattr(comparison, "_WALKED", 3000)
    found = teaching.compare(image, seeds, ["santner", *CLASSICS], truth=truth, mask=mask)
    for entry in found.values():
        assert entry.dice > 0.95
        np.testing.assert_array_equal(entry.labels > 0, truth > 0)
        np.testing.assert_array_equal(entry.labels[seeds > 0], truth[seeds > 0])
    assert f"a copy at 1/{3 if kind == 'stack' else 2} of its size" in found._repr_html_()
    assert ("ran at 1/4 of the size" in repr(found)) == (kind == "stack")
    film = teaching.convergence(image, seeds, steps=5, method="santner", mask=mask)
    assert film.shares[0].size <= 6000


def test_without_pymaxflow_the_graph_cut_is_left_out_unless_it_is_asked_for(halves, monkeypatch):
    monkeypatch.setitem(sys.modules, "maxflow", None)
    found = teaching.compare(*halves[:2])
    assert {*METHODS, *CLASSICS} - set(found) == {"graph cut"}
    assert "jupyseg[teaching]" in found._repr_html_()
    with pytest.raises(ImportError, match=r"jupyseg\[teaching\]"):
        teaching.compare(*halves[:2], ["santner", "graph cut"])


def test_the_panes_saved_picture_keeps_up_with_settings_and_undoing(halves, open_panes, monkeypatch):
    saved = []
    monkeypatch.setattr(SavedPicture, "update", lambda self, picture, *rest: saved.append(np.array(picture)))
    image, seeds, _ = halves
    panes = open_panes(image, method="santner")
    panes._ipython_display_()
    panes.annotator.seeds = seeds
    assert len(saved) == 2 and len(saved[1]) == 2 * len(saved[0])  # a second row, for the result
    panes.annotator.configure(features="lbp")
    assert saved[-1].shape == saved[1].shape and (saved[-1] != saved[1]).any()
    panes.annotator.undo()
    assert saved[-1].shape == saved[0].shape

"""The solver's energy against exact solutions and against a long, plain run."""

import itertools

import numpy as np
import pytest
from scipy import ndimage

from jupyseg.backend import cpu, pool
from jupyseg.solvers import Potts
from jupyseg.solvers.potts import first_state
from jupyseg.solvers.schedule import pyramid


def closed(weights):
    for index, plane in enumerate(weights):
        np.moveaxis(plane, -1 - index, 0)[-1] = 0
    return weights.astype(np.float32)


def energy(shares, costs, weights):
    steps = [w * (np.roll(shares, -1, -1 - index) - shares) for index, w in enumerate(weights)]
    return (shares * costs).sum() + (np.hypot(*steps[:2]).sum() + np.abs(steps[2:]).sum()) / 2


def one_hot(labels, classes):
    return (labels == np.arange(classes).reshape(-1, 1, 1, 1)).astype(float)


def solve(costs, weights, solver=None):
    return (solver or Potts()).solve(costs, 1.0, pyramid(weights, 1.0), np.arange(len(costs), dtype=np.uint8))


def picture(classes, extent, seed):
    """Noisy costs for blobs, and boundaries that are cheaper at the blobs' edges."""
    rng = np.random.default_rng(seed)
    truth = ndimage.gaussian_filter(rng.normal(size=(classes, *extent)), (0, 3, 9, 9)).argmax(axis=0)
    costs = 0.3 * (rng.normal(1, 0.8, (classes, *extent)) - one_hot(truth, classes))
    edges = [np.roll(truth, -1, -1 - index) != truth for index in range(2 + (extent[0] > 1))]
    return costs.astype(np.float32), closed(1 - 0.7 * np.array(edges))


def plain_run(costs, weights, steps):
    """The textbook iteration, with a sorted projection onto the simplex."""
    shares = ahead = np.full(costs.shape, 1 / len(costs))
    duals = np.zeros((len(weights), *costs.shape))
    for _ in range(steps):
        duals += 0.28 * np.array([w * (np.roll(ahead, -1, -1 - i) - ahead) for i, w in enumerate(weights)])
        duals[:2] /= np.maximum(1, 2 * np.hypot(*duals[:2]))
        duals[2:] = duals[2:].clip(-0.5, 0.5)
        flow = sum(w * p - np.roll(w * p, 1, -1 - i) for i, (w, p) in enumerate(zip(weights, duals, strict=True)))
        moved = shares + 0.28 * (flow - costs)
        means = (np.cumsum(-np.sort(-moved, axis=0), axis=0) - 1) / np.arange(1, len(costs) + 1).reshape(-1, 1, 1, 1)
        new = np.maximum(moved - means.max(axis=0), 0)
        shares, ahead = new, 2 * new - shares
    return shares


@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_finds_the_exact_minimum_on_a_chain(classes, axis, seed):
    rng = np.random.default_rng(seed)
    extent = tuple(6 if a == axis else 1 for a in range(3))
    costs, weights = rng.random((classes, *extent), np.float32), closed(0.6 * rng.random((2 + (axis == 0), *extent)))
    every = (np.reshape(labels, extent) for labels in itertools.product(range(classes), repeat=6))
    best = min(energy(one_hot(labels, classes), costs, weights) for labels in every)
    found = solve(costs, weights, Potts((2000,)))
    assert energy(one_hot(found, classes), costs, weights) == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_is_within_a_percent_of_the_exact_minimum_on_a_small_grid(seed):
    rng = np.random.default_rng(seed)
    costs, weights = rng.random((2, 1, 3, 4), np.float32), closed(0.3 * rng.random((2, 1, 3, 4)))
    every = (np.reshape(labels, (1, 3, 4)) for labels in itertools.product(range(2), repeat=12))
    best = min(energy(one_hot(labels, 2), costs, weights) for labels in every)
    assert energy(one_hot(solve(costs, weights, Potts((500,))), 2), costs, weights) <= 1.01 * best


@pytest.mark.parametrize(
    ("classes", "extent"), [(2, (1, 70, 90)), (3, (1, 64, 75)), (6, (1, 50, 61)), (3, (6, 30, 35))]
)
def test_the_short_schedule_comes_close_to_a_long_plain_run(classes, extent):
    costs, weights = picture(classes, extent, classes)
    relaxed = plain_run(costs, weights, 600)
    reference, start = (energy(one_hot(c.argmax(axis=0), classes), costs, weights) for c in (relaxed, -costs))
    found = solve(costs, weights)
    assert energy(one_hot(found, classes), costs, weights) - reference < 0.01 * (start - reference)
    assert np.mean(found == relaxed.argmax(axis=0)) > 0.96

    state = cpu.potts_steps(costs, 1.0, weights, first_state(costs, len(weights)), (1, 1, 1), 600)[:, 0]
    shares = state if classes > 2 else np.concatenate([1 - state, state])
    assert energy(shares, costs, weights) == pytest.approx(energy(relaxed, costs, weights), rel=0.005)


@pytest.mark.parametrize("extent", [(1, 400, 300), (40, 60, 100)])
def test_bands_change_no_bit(extent, monkeypatch):
    costs, weights = picture(3, extent, 0)
    states = []
    for threads in (1, 5):
        monkeypatch.setattr(pool, "thread_count", lambda threads=threads: threads)
        states.append(cpu.potts_steps(costs, 1.0, weights, first_state(costs, len(weights)), (1, 1, 1), 4))
    np.testing.assert_array_equal(*states)


@pytest.mark.parametrize(("classes", "extent"), [(2, (1, 201, 301)), (7, (1, 201, 301)), (3, (24, 90, 110))])
def test_leaving_out_what_is_decided_changes_hardly_a_pixel(classes, extent, monkeypatch):
    costs, weights = picture(classes, extent, 0)
    costs = 3 * ndimage.uniform_filter(costs, (1, 3, 5, 5))
    costs[0, :, 40, 10:80] = -9  # a line that no coarser level holds
    found = solve(costs, weights)
    monkeypatch.setattr(pool, "thread_count", lambda: 5)
    np.testing.assert_array_equal(solve(costs, weights), found)
    monkeypatch.setattr(cpu.potts, "_FEW_STEPS", 0)
    assert np.mean(solve(costs, weights) != found) < 2e-4
    assert not found[:, 40, 10:80].any()


@pytest.mark.parametrize(
    ("classes", "extent"), [(2, (1, 101, 151)), (4, (1, 103, 99)), (64, (1, 40, 70)), (3, (12, 50, 70))]
)
def test_weak_smoothing_needs_only_the_finest_level(classes, extent):
    costs, weights = picture(classes, extent, 0)
    costs, values = 12 * ndimage.uniform_filter(costs, (1, 1, 3, 3)), np.arange(classes, dtype=np.uint8)
    levels = pyramid(weights, 1.0)
    found, best = (solver.solve(costs, 1.0, levels, values) for solver in (Potts(weak=1.0), Potts((300,))))
    assert np.mean(found != best) < 0.25 * np.mean(costs.argmin(axis=0) != best)

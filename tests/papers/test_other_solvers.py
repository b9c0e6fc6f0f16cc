"""Split Bregman and Pock's relaxation, against exact minima, their own duals, and the thesis's figure 4.5."""

from itertools import product

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt
from scipy.optimize import minimize

from jupyseg.backend import cpu, pool
from jupyseg.solvers import Bregman, Pock, Potts
from jupyseg.solvers.energy import energy
from jupyseg.solvers.pock import first_pairs
from jupyseg.solvers.potts import first_state
from jupyseg.solvers.schedule import pyramid


def closed(weights):
    for index, plane in enumerate(weights):
        np.moveaxis(plane, -1 - index, 0)[-1] = 0
    return weights.astype(np.float32)


def problem(classes, extent, seed=0):
    rng = np.random.default_rng(seed)
    weights = closed(rng.uniform(0.1, 1, (2 + (extent[0] > 1), *extent)))
    return rng.random((classes, *extent), np.float32), weights


def run(kernel, costs, smoothness, weights, steps):
    if kernel == "pock":
        return cpu.pock_steps(costs, 1 / smoothness, weights, *first_pairs(costs, len(weights)), steps)
    return (cpu.bregman_steps(costs, 1 / smoothness, weights, first_state(costs, len(weights)), steps),)


@pytest.mark.parametrize("solver", [Bregman((500,)), Pock((2000,))], ids=repr)
@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("extent", [(1, 1, 6), (1, 6, 1), (6, 1, 1)])
def test_a_chain_has_the_minimum_of_all_labellings(solver, classes, extent):
    costs, weights = problem(classes, extent, classes)
    every = np.array(list(product(range(classes), repeat=6)))
    energies = costs.reshape(classes, 6)[every, np.arange(6)].sum(axis=1)
    energies += 0.4 * (np.diff(every) != 0) @ weights.sum(axis=0).ravel()[:5]
    labels = solver.solve(costs, 0.4, pyramid(weights, 1), np.arange(classes, dtype=np.uint8))
    np.testing.assert_array_equal(labels.ravel(), every[energies.argmin()])


@pytest.mark.parametrize("kernel", ["bregman", "pock"])
@pytest.mark.parametrize("classes", [2, 3, 7])
@pytest.mark.parametrize("extent", [(1, 13, 19), (3, 6, 16)])
def test_the_gap_closes(kernel, classes, extent):
    costs, weights = problem(classes, extent)
    early, late = (energy(costs, 0.3, weights, *run(kernel, costs, 0.3, weights, steps)) for steps in (3, 1500))
    assert early.dual < late.primal < early.primal
    assert -1e-4 < late.gap / late.primal < 2e-3 < early.gap / early.primal
    simplex = energy(
        costs, 0.3, weights, cpu.potts_steps(costs, 1 / 0.3, weights, first_state(costs, len(weights)), (1, 1, 1), 3000)
    )
    if kernel == "bregman" or classes == 2:
        assert late.primal == pytest.approx(simplex.dual, rel=2e-3)
    else:
        assert late.dual > simplex.primal  # the tighter relaxation


def test_pocks_minimum_is_that_of_equations_4_17_and_4_18():
    """SciPy maximises the dual as the thesis writes it: over ξ, every run of which is within the edge weight."""
    costs, weights = problem(3, (1, 2, 3), 5)
    costs, weights = costs - costs.min(axis=0), closed(np.ones_like(weights))

    def margins(x):
        xi, floor = x[:24].reshape(2, 2, 2, 3), x[24:].reshape(2, 3)
        flows = xi * weights[:, 0]
        divergence = flows[:, 0] - np.roll(flows[:, 0], 1, -1) + flows[:, 1] - np.roll(flows[:, 1], 1, -2)
        by_label = costs[:, 0] - 0.2 * np.cumsum([0 * floor, *divergence], axis=0)
        runs = np.array([xi[0], xi[1], xi[0] + xi[1]])
        return np.append(by_label - floor, 1 - np.square(runs).sum(axis=1))

    best = minimize(lambda x: -x[24:].sum(), np.zeros(30), constraints={"type": "ineq", "fun": margins}, tol=1e-9)
    assert energy(costs, 0.2, weights, *run("pock", costs, 0.2, weights, 2000)).primal == pytest.approx(-best.fun, 1e-3)


@pytest.mark.parametrize("turn", [10, 50, 90])
def test_three_classes_meet_at_120_degrees(turn):
    """Figure 4.5, made harder: the sectors outside are unequal, so their own borders would not meet so."""
    rows, cols = np.mgrid[:96, :96] - 47.5
    borders = np.radians(turn + np.array([0, 100, 230]))
    sector = (np.degrees(np.arctan2(rows, cols)) - turn) % 360
    costs = (np.digitize(sector, [100, 230]) != np.arange(3)[:, None, None]) * (np.hypot(rows, cols) > 40) * 5
    levels = pyramid(closed(np.ones((2, 1, 96, 96))), 1)
    labels = Pock(gap=0.002).solve(costs[:, None].astype(np.float32), 1, levels, np.arange(3, dtype=np.uint8))[0]
    # The shortest network is the Fermat point's, from which the three ends are seen 120° apart.
    ends = 40 * np.column_stack([np.sin(borders), np.cos(borders)])
    point = minimize(lambda at: np.linalg.norm(ends - at, axis=1).sum(), (0, 0)).x
    to_all = sum(distance_transform_edt(labels != k) for k in range(3))
    junction = rows[to_all == to_all.min()].mean(), cols[to_all == to_all.min()].mean()
    assert np.linalg.norm(junction - point) < 4 < 7 < np.linalg.norm(point)
    ring = abs(np.hypot(rows - junction[0], cols - junction[1]) - 22) < 4
    np.testing.assert_allclose(360 * np.bincount(labels[ring]) / ring.sum(), 120, atol=7)  # the grid has its own slant


def test_pock_runs_until_the_gap_is_small(monkeypatch):
    costs, weights = problem(3, (1, 20, 20))
    states, steps = [], cpu.pock_steps
    monkeypatch.setattr(cpu, "pock_steps", lambda *arguments: states.append(steps(*arguments)) or states[-1])
    Pock((1,), gap=1e-4).solve(costs, 0.5, pyramid(weights, 1), np.arange(3, dtype=np.uint8))
    before, last = (energy(costs, 0.5, weights, *state) for state in states[-2:])
    assert last.gap / last.primal <= 1e-4 < before.gap / before.primal


@pytest.mark.parametrize("solver", [Bregman(), Pock()], ids=repr)
@pytest.mark.parametrize("classes", [2, 4])
def test_the_schedule_agrees_with_a_long_plain_run(solver, classes):
    rows, cols = np.mgrid[:75, :101]
    truth = (np.hypot(rows - 30, cols - 40) // 22 % classes)[None]
    noise, weights = problem(classes, truth.shape)
    costs, values = (truth != np.arange(classes)[:, None, None, None]) + 3 * noise, np.uint8([3, 9, 200, 255][:classes])
    expected = Potts((1000,)).solve(costs, 2, pyramid(weights, 1), values)
    assert np.mean(solver.solve(costs, 2, pyramid(weights, 1), values) == expected) > 0.97


@pytest.mark.parametrize("kernel", ["bregman", "pock"])
@pytest.mark.parametrize("extent", [(1, 101, 35), (4, 71, 16)])
def test_threads_change_nothing(kernel, extent, monkeypatch):
    costs, weights = problem(3, extent)
    monkeypatch.setattr(pool, "thread_count", lambda: 1)
    alone = run(kernel, costs, 0.5, weights, 5)
    monkeypatch.setattr(cpu.phases, "_SHARED", 1)
    monkeypatch.setattr(pool, "thread_count", lambda: 3)
    np.testing.assert_array_equal(run(kernel, costs, 0.5, weights, 5)[0], alone[0])


def test_the_multigrid_asks_again_only_near_the_boundary():
    cols = np.broadcast_to(np.arange(96), (1, 40, 96))
    costs, asked = np.float32([cols > 47, cols <= 47]), []

    def revise(unsure):
        asked.append(np.flatnonzero(unsure.any(axis=(0, 1))))
        costs[:, unsure] = [cols[unsure] > 48, cols[unsure] <= 48]
        return costs

    labels = Bregman().solve_revising(
        costs, 1, pyramid(closed(np.ones((2, 1, 40, 96))), 1), np.uint8([1, 2]), [revise] * 2
    )
    assert len(asked) == 2
    assert 42 <= asked[0].min() <= asked[1].min() <= asked[1].max() <= asked[0].max() <= 53
    np.testing.assert_array_equal(labels, 1 + (cols > 48))

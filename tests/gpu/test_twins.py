"""Each GPU kernel, through its real launch code, against its twin on the CPU."""

from inspect import signature

import host_cupy
import numpy as np
import pytest

from jupyseg.backend import cpu, cuda
from jupyseg.backend.arrays import to_host
from jupyseg.backend.cuda import features, launch
from jupyseg.backend.pool import parallel_map
from jupyseg.classifiers import Forest, GentleBoost, Samples
from jupyseg.core.window import cells
from jupyseg.image import filters, resampling
from jupyseg.priors.learned.weights import shipped

EXTENTS = [(1, 1, 1), (1, 2, 33), (1, 37, 5), (3, 17, 19), (1, 23, 71)]
CLASSES = [2, 3, 13]


class Image:
    """An argument that lies on the GPU. The others stay NumPy's."""

    def __init__(self, values):
        self.values = values


def random(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def levels(count, *shape, seed=0):
    return (random(*shape, seed=seed) * count).astype(np.uint8)


def answers(loops, place, name, arguments):
    """What a kernel returns, and then its images, which it may have written to."""
    placed = [place(one.values.copy()) if isinstance(one, Image) else one for one in arguments]
    found = getattr(loops, name)(*placed)
    found = [] if found is None else list(found) if isinstance(found, tuple) else [found]
    return [to_host(one) for one in found + [p for p, a in zip(placed, arguments, strict=True) if isinstance(a, Image)]]


def check(xp, name, *arguments, tolerance=0.0, strays=0.0):
    """`strays` is the share of the values that may lie beyond the tolerance, having been rounded the other way."""
    found = answers(cuda, xp.asarray, name, arguments)
    for own, expected in zip(found, answers(cpu, np.asarray, name, arguments), strict=True):
        assert (own.shape, own.dtype) == (expected.shape, expected.dtype)
        assert np.mean(~np.isclose(own, expected, tolerance, tolerance)) <= strays
    # A thread that read what another writes would give other numbers in another order.
    for order in (0, 1) if xp is host_cupy else (0,):
        host_cupy.state.order = order
        for own, again in zip(found, answers(cuda, xp.asarray, name, arguments), strict=True):
            np.testing.assert_array_equal(own, again)


def test_every_loop_has_a_twin_with_its_signature():
    assert cuda.__all__ == cpu.__all__
    for name in cpu.__all__:
        own, other = (signature(getattr(loops, name)).parameters.values() for loops in (cuda, cpu))
        assert [(p.name, p.default) for p in own] == [(p.name, p.default) for p in other]


@pytest.mark.parametrize("extent", EXTENTS)
def test_filters(xp, extent):
    planes = Image(random(2, *extent) - 0.3)
    for down, across in [(1, 1), (3, 5), (9, 13), (1, 75)]:
        check(xp, "correlate", planes, random(down), random(across, seed=1), tolerance=1e-5)
    check(xp, "to_lab", Image(1.55 * random(3, *extent) - 0.2), Image(random(3, *extent)), tolerance=3e-6)
    for root in (False, True):
        check(xp, "bends", planes, 2.25, root, tolerance=1e-5)
        check(xp, "quantise", planes, -0.2, 0.6, root, Image(levels(1, 2, *extent)), strays=1e-3)


@pytest.mark.parametrize("extent", EXTENTS)
def test_resampling(xp, extent):
    for cell in [(1, 2, 2), (2, 4, 3)]:
        check(xp, "shrink", Image(random(2, *extent)), cell, tolerance=1e-6)
        check(xp, "shrink", Image(levels(256, *extent)), cell)
    for axis in (-3, -2, -1):
        places = resampling.positions(1, 3 * extent[axis], 3, extent[axis])
        check(xp, "interpolate", Image(random(2, 2, *extent)), axis, *places, tolerance=1e-6)


@pytest.mark.parametrize("extent", EXTENTS)
@pytest.mark.parametrize("classes", CLASSES)
def test_weigh_and_hold(xp, extent, classes):
    marked = np.flatnonzero(random(*extent) > 0.6)
    check(xp, "hold", Image(random(classes, *extent)), marked, levels(classes, len(marked)), 7.5)
    few = cells(extent, (1, 4, 1))
    votes, prior = Image(levels(256, classes, *extent)), Image(random(classes + 1, *few))
    check(xp, "weigh", votes, random(256), prior, *resampling.positions(0, extent[1], 4, few[1]), tolerance=1e-6)


@pytest.mark.parametrize("extent", EXTENTS)
def test_textures(xp, extent):
    check(xp, "histograms", Image(levels(5, *extent)), Image(levels(256, *extent, seed=1)), 5, (15, 3, 1))
    check(xp, "histograms", Image(levels(1, *extent)), Image(levels(1, *extent) + 255), 1, (127,))
    for points, radius in [(8, 1), (16, 3)]:
        for gray in (random(*extent), levels(3, *extent).astype(np.float32) / 3):  # the second has ties
            check(xp, "binary_patterns", Image(gray), points, radius, strays=1e-3)
    for count, side in [(2, 3), (32, 5), (256, 7)]:
        check(xp, "haralick", Image(levels(count, *extent)), count, side, tolerance=1e-5)


def test_haralick_workers_take_several_runs_when_memory_is_short(xp, monkeypatch):
    monkeypatch.setattr(features, "_MOST_COUNTS", 7 * 8 * 12)
    check(xp, "haralick", Image(levels(8, 2, 9, 37)), 8, 5, tolerance=1e-5)


@pytest.mark.parametrize("extent", EXTENTS)
@pytest.mark.parametrize("classes", CLASSES)
def test_votes(xp, extent, classes):
    labels = (np.arange(900) % classes).astype(np.uint8)
    samples = Samples(levels(200, 7, 900) + 4 * labels, labels, np.arange(900, dtype=np.uint32) * np.uint32(2654435761))
    pixels = Image(levels(256, 7, *extent))
    for trees in (Forest().train(samples), Forest(trees=255, leaves=255, bag=900).train(samples)):
        check(xp, "forest_votes", pixels, trees.splits, trees.starts, trees.leaves)
    stumps = GentleBoost().train(samples)
    check(xp, "additive_votes", pixels, stumps.terms, stumps.weights, stumps.bias, strays=0.005)
    slopes = np.array([(n, 0, 255) for n in range(7)], np.int32), (random(7, classes) - 0.5) / 50, random(classes)
    check(xp, "additive_votes", pixels, *slopes, strays=0.005)


def test_classifiers_that_found_nothing_to_split_on(xp):
    samples = Samples(levels(1, 3, 64), levels(2, 64), np.arange(64, dtype=np.uint32))
    trees, stumps, pixels = Forest().train(samples), GentleBoost().train(samples), Image(levels(9, 3, 11))
    assert len(trees.splits) == len(stumps.terms) == 0
    check(xp, "forest_votes", pixels, trees.splits, trees.starts, trees.leaves)
    check(xp, "additive_votes", pixels, stumps.terms, stumps.weights, stumps.bias)


@pytest.mark.parametrize(("extent", "maps"), [*zip(EXTENTS, (2, 3, 13, 2, 3), strict=True), ((1, 3, 261), 1)])
def test_geodesic(xp, extent, maps):
    distance = np.where(random(maps, *extent) < 0.02, 0, 1e4).astype(np.float32)
    friction, across = (Image(random(maps, *extent, seed=seed) ** 4) for seed in (1, 2))
    check(xp, "geodesic", Image(distance), friction, across, (2.0, 1.0, 1.5), 2, tolerance=1e-5)


@pytest.mark.parametrize(("extent", "items"), list(zip(EXTENTS, (2, 13, 3, 2, 1), strict=True)))
@pytest.mark.parametrize("name", ["boundaries", "fusion"])
def test_network(xp, extent, items, name):
    network = shipped(name)
    planes = (network.layers[1, 5] - network.layers[0, 5]) // network.layers[0, 4] - 1
    own, shared = Image(random(items, 3, *extent)), Image(random(planes - 3, *extent, seed=1))
    check(xp, "run_network", network, own, shared, tolerance=1e-3)


def problem(extent, classes, shares, cell=(1, 1, 1), seed=0):
    """Costs, their scale, weights with some links cut, and a start."""
    axes = 3 if extent[0] > 1 else 2
    weights = np.maximum(random(axes, *extent, seed=seed + 1) - 0.1, 0)
    weights[0, ..., -1] = weights[1, :, -1] = weights[2:, -1] = 0
    start = random(shares, 1 + axes, *cells(extent, cell), seed=2) / 2 + 0.1  # so the CPU leaves out no label
    return Image(random(classes, *extent, seed=seed)), 0.8, Image(weights), Image(start)


@pytest.mark.parametrize("extent", EXTENTS)
@pytest.mark.parametrize("classes", CLASSES)
def test_solvers(xp, extent, classes):
    shares, values = 1 if classes == 2 else classes, np.arange(5, 5 + classes, dtype=np.uint8)
    check(xp, "potts_steps", *problem(extent, classes, shares), (1, 1, 1), 7, tolerance=1e-3)
    check(xp, "potts_steps", *problem(extent, classes, shares)[:3], None, (1, 1, 1), 11, tolerance=1e-3)
    for cell, names, allowed in [((2, 2, 2), None, {"tolerance": 1e-3}), ((1, 2, 2), values, {"strays": 1e-3})]:
        coarser = Image(random(3 if extent[0] > 1 else 2, *cells(extent, cell), seed=3))
        check(xp, "potts_steps", *problem(extent, classes, shares, cell), cell, 4, names, coarser, **allowed)
    check(xp, "bregman_steps", *problem(extent, classes, shares), 5, tolerance=1e-3)
    borders = Image(random(classes * (classes - 1) // 2, 2, *extent) / 20)
    check(xp, "pock_steps", *problem(extent, classes, classes), borders, 5, tolerance=1e-3)


@pytest.mark.parametrize("steps", [200, 403])
def test_more_steps_than_one_graph_holds(xp, steps):
    costs, _, *rest = problem((1, 9, 31), 2, 1)
    check(xp, "potts_steps", costs, 0.002, *rest, (1, 1, 1), steps, tolerance=2e-4)  # so weak that it still moves
    check(xp, "bregman_steps", costs, 0.002, *rest, steps, tolerance=2e-4)


def test_one_graph_serves_many_threads_with_their_own_arrays(xp):
    def solved(seed, loops=cuda, place=xp.asarray):
        return answers(loops, place, "potts_steps", (*problem((1, 19, 21), 3, 3, seed=seed), (1, 1, 1), 6))[0]

    launch.free(xp)
    for seed, state in enumerate(parallel_map(solved, range(40))):
        np.testing.assert_allclose(state, solved(seed, cpu, np.asarray), atol=1e-3)
    assert launch._graph.cache_info().misses == 1


def test_launching_reads_views_rightly_and_refuses_what_would_be_misread(xp):
    planes, taps = random(1, 9, 14), random(3)
    found = cuda.correlate(xp.asarray(planes)[:, ::2, 1:], taps, taps)
    np.testing.assert_allclose(to_host(found), filters.correlate(planes[:, ::2, 1:], taps, taps), rtol=1e-5)
    with pytest.raises(TypeError, match="float32, not float64"):
        cuda.correlate(xp.zeros((1, 3, 3), np.float64), taps, taps)
    with pytest.raises(ValueError, match="contiguous"):
        cuda.quantise(xp.zeros(4, np.float32), 0, 1, False, xp.zeros(8, np.uint8)[::2])

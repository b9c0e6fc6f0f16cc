"""Each inner loop against SciPy, NumPy or a plain Python walk, on sizes around the vector widths."""

import numpy as np
import pytest
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra
from skimage.color import rgb2lab
from skimage.measure import block_reduce

from jupyseg.backend import cpu
from jupyseg.backend.cpu import network as network_kernel
from jupyseg.backend.cpu.linear import linear_forms
from jupyseg.backend.dispatch import infer
from jupyseg.classifiers import Forest, Samples
from jupyseg.core.network import Network
from jupyseg.core.window import Window
from jupyseg.image import filters, resampling
from jupyseg.priors.learned.weights import shipped

EXTENTS = [(1, 1, 1), (1, 2, 33), (1, 37, 5), (3, 17, 16), (2, 40, 71), (1, 65, 130)]


def random(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


@pytest.mark.parametrize("extent", EXTENTS)
def test_correlate_is_scipys(extent):
    planes, down, across = random(2, *extent), random(5), random(9, seed=1)
    expected = ndimage.correlate1d(ndimage.correlate1d(planes, down, -2), across, -1)
    np.testing.assert_allclose(filters.correlate(planes, down, across), expected, rtol=1e-5)


@pytest.mark.parametrize("extent", EXTENTS)
@pytest.mark.parametrize("cell", [(1, 2, 2), (2, 4, 4), (1, 3, 1)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_cell_means_count_only_the_pixels_that_exist(extent, cell, dtype):
    planes = (255 * random(2, *extent)).astype(dtype)
    expected = block_reduce(planes.astype(float), (1, *cell), np.nanmean, cval=np.nan)
    np.testing.assert_allclose(resampling.cell_means(planes, cell), expected, rtol=1e-5)


@pytest.mark.parametrize("extent", EXTENTS)
def test_enlarge_is_linear_interpolation_in_any_window(extent):
    planes, cell = random(*extent), (2, 4, 3)
    whole = ndimage.zoom(planes, cell, order=1, mode="nearest", grid_mode=True)
    for window in (Window.whole(whole.shape), Window((1, 3, 1), whole.shape)):
        np.testing.assert_allclose(resampling.enlarge(planes, cell, window), whole[window.slices], atol=1e-5)


@pytest.mark.parametrize("extent", EXTENTS)
def test_bends_are_the_hessians_eigenvalues_or_its_sizes_by_direction(extent):
    def filtered(down, across):
        return 3 * ndimage.correlate(planes, np.outer(down, across)[None, None])

    planes, bend, same, smooth = random(2, *extent), [1, -2, 1], [0, 1, 0], [0.25, 0.5, 0.25]
    twist = filtered([-0.5, 0, 0.5], [-0.5, 0, 0.5])
    hessian = np.moveaxis([[filtered(bend, same), twist], [twist, filtered(same, bend)]], (0, 1), (-2, -1))
    np.testing.assert_allclose(
        cpu.bends(planes, 3, False), np.moveaxis(np.linalg.eigvalsh(hessian), -1, 0)[::-1], atol=1e-5
    )
    down, across = filtered(bend, smooth), filtered(smooth, bend)
    expected = np.abs([down, across, (down + across) / 2 + twist, (down + across) / 2 - twist])
    np.testing.assert_allclose(cpu.bends(planes, 3, True), expected, atol=1e-5)


@pytest.mark.parametrize("extent", EXTENTS)
def test_lab_is_scikit_images(extent):
    rgb, out = random(3, *extent) ** 3, np.empty((3, *extent), np.float32)
    cpu.to_lab(rgb, out)
    np.testing.assert_allclose(100 * out, rgb2lab(rgb.astype(float), channel_axis=0), atol=0.01)


@pytest.mark.parametrize("extent", EXTENTS)
@pytest.mark.parametrize("classes", [2, 5])
def test_margins_are_over_the_best_of_the_others(extent, classes):
    costs = random(3, classes, *extent).round(1)  # with ties
    leads, lowest = cpu.margins(costs)
    np.testing.assert_array_equal(leads, [np.delete(costs, k, 1).min(axis=1) - costs[:, k] for k in range(classes)])
    np.testing.assert_array_equal(lowest, costs.min(axis=1))


@pytest.mark.parametrize("extent", EXTENTS)
def test_linear_forms_are_a_matrix_product(extent):
    forms, features = random(2, 3, 6).round(1) - 0.5, (255 * random(5, *extent)).astype(np.uint8)
    expected = np.tensordot(forms, np.insert(features, 5, 1, axis=0), 1)
    np.testing.assert_allclose(linear_forms(forms, features, np.empty_like(expected)), expected, atol=1e-3)


def test_logarithms_are_numpys():
    values = np.geomspace(1e-6, 1e7, 5001, dtype=np.float32)
    expected = 0.8 * np.log(values.astype(float) + 1e-5) - 1.5
    cpu.logarithm(values, 1e-5, 0.8, -1.5)
    np.testing.assert_allclose(values, expected, atol=3e-6)


def test_quantise_spreads_the_range_and_saturates():
    values, out = np.array([-9, -1, 0, 0.25, 1, 9], np.float32), np.empty(6, np.uint8)
    cpu.quantise(values, 0, 1, False, out)
    assert out.tolist() == [0, 0, 0, 64, 255, 255]
    cpu.quantise(values, -1, 1, True, out)
    assert out.tolist() == [0, 0, 128, 191, 255, 255]


@pytest.mark.parametrize("classes", [2, 3, 13, 64])
@pytest.mark.parametrize("pixels", [1, 255, 1100])
def test_votes_are_those_of_walking_each_tree(classes, pixels):
    rng = np.random.default_rng(classes)
    labels = (np.arange(40 * classes) % classes).astype(np.uint8)
    keys = rng.integers(2**32, size=len(labels), dtype=np.uint32)
    trees = Forest(trees=5).train(Samples(rng.integers(256, size=(6, len(labels)), dtype=np.uint8), labels, keys))
    features = rng.integers(256, size=(6, 1, 1, pixels), dtype=np.uint8)
    expected = np.zeros((classes, pixels), int)
    for tree, (root, *counts) in enumerate(trees.leaves):
        at = np.full(pixels, root)
        for feature, threshold, leaf, new in trees.splits[trees.starts[tree] : trees.starts[tree + 1]]:
            at[(at == leaf) & (features[feature, 0, 0] > threshold)] = new
        expected[np.repeat(np.arange(classes), counts)[at], np.arange(pixels)] += 1
    np.testing.assert_array_equal(trees.votes(features)[:, 0, 0], expected)


@pytest.mark.parametrize("extent", EXTENTS[:5])
def test_geodesic_converges_to_dijkstra(extent):
    friction, across, lengths = random(*extent) + 0.05, random(*extent, seed=1), (2.0, 1.0, 1.5)
    index = np.arange(friction.size).reshape(extent)
    graph = sparse.lil_array((friction.size, friction.size))
    for here in np.ndindex(extent):
        for move in [(0, 0, 1), (0, 1, -1), (0, 1, 0), (0, 1, 1), (1, 0, 0)]:
            there = tuple(np.add(here, move))
            if all(0 <= at < n for at, n in zip(there, extent, strict=True)):
                cost = np.linalg.norm(np.multiply(move, lengths)) * (friction[here] + friction[there]) / 2
                graph[index[here], index[there]] = cost + move[0] * across[here]
    source = friction.size // 3
    distance = np.where(index == source, 0, 1e4).astype(np.float32)[None]
    cpu.geodesic(distance, friction[None], across[None], lengths, 12)
    np.testing.assert_allclose(distance.ravel(), dijkstra(graph, directed=False, indices=source), rtol=1e-4)


@pytest.mark.parametrize("extent", EXTENTS[:5])
def test_network_is_its_layers_in_scipy(extent):
    rng = np.random.default_rng(0)
    plan = [
        (-1, 1, -1, 1, 16),
        (0, 3, 0, 1, 16),
        (1, 2, -1, 1, 32),
        (2, 0, -1, 1, 16),
        (2, 3, 3, 0, 16),
        (1, 1, 4, 0, 16),
    ]
    planes = random(2, 5, *extent)
    planes[1, 3:] = planes[0, 3:]
    made, layers, weights = [], [], []
    for source, size, added, rectified, channels in plan:
        x = made[source] if source >= 0 else planes.transpose(0, 2, 3, 4, 1)
        side = max(size, 1)
        kernel, bias = rng.normal(0, 0.2, (side, side, x.shape[-1], channels)), rng.normal(size=channels)
        layers.append((source, size, added, rectified, channels, sum(map(len, weights))))
        block = np.vstack([bias, kernel.reshape(-1, channels)])
        weights.append(np.concatenate([block[:, lane : lane + 16].ravel() for lane in range(0, channels, 16)]))
        x = x.mean(axis=(2, 3), keepdims=True) if size == 0 else x
        pads = {2: [(0, n % 2) for n in x.shape[2:4]], 3: [(1, 1)] * 2}.get(size, [(0, 0)] * 2)
        views = np.lib.stride_tricks.sliding_window_view(
            np.pad(x, [(0, 0), (0, 0), *pads, (0, 0)]), (side, side), (2, 3)
        )
        step = 2 if size == 2 else 1
        x = np.einsum("nzyxcij,ijco->nzyxo", views[:, :, ::step, ::step], kernel) + bias
        if added >= 0:
            other = made[added]
            if other.shape[2:4] not in (x.shape[2:4], (1, 1)):
                other = ndimage.zoom(other, (1, 1, 2, 2, 1), order=1, mode="nearest", grid_mode=True)
            x = x + other[:, :, : x.shape[2], : x.shape[3]]
        made.append(np.maximum(x, 0) if rectified else x)
    network = Network(np.array(layers), np.concatenate(weights).astype(np.float32), 3)
    found = infer(network, [item[:3] for item in planes], planes[0, 3:])
    np.testing.assert_allclose(found, made[-1][..., :3].transpose(0, 4, 1, 2, 3), atol=1e-3)


@pytest.mark.parametrize("extent", [(1, 203, 97), (1, 130, 251)])
def test_a_network_depends_on_neither_its_threads_nor_what_its_memory_held(extent, monkeypatch):
    planes, scratch = random(4, *extent), network_kernel.scratch
    expected = infer(shipped("objects"), [planes[:1]], planes[1:])
    monkeypatch.setattr(network_kernel, "thread_count", lambda: 3)
    monkeypatch.setattr(network_kernel, "scratch", lambda size, clear: scratch(size) + np.nan)
    np.testing.assert_array_equal(infer(shipped("objects"), [planes[:1]], planes[1:]), expected)
    monkeypatch.setattr(network_kernel, "thread_count", lambda: 2)
    np.testing.assert_array_equal(infer(shipped("objects"), [planes[:1]] * 3, planes[1:]), expected.repeat(3, axis=0))

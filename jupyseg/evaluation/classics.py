"""The methods that the two papers compare themselves with. They are here to be looked at, and are no pipeline stages.

Each takes (channels, slices, rows, cols) values from 0 to 1 and seeds numbered 1..K, and gives labels numbered 0..K-1.
"""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from ..core.extras import require
from ..core.marks import NoMarksError
from ..core.registry import chosen
from ..core.window import Window
from ..image.normalisation import Normalisation
from ..io.readers.images import open_image
from ..io.readers.seeds import check_seeds, open_seeds

_MOST_PIXELS = 1_200_000
_BINS = 16


def classic(name: str, image: Any, seeds: Any, **reading: Any) -> np.ndarray:
    """The labels that one of `CLASSICS` gives, in the seeds' own values."""
    method, seeds = chosen("A classic method", name, CLASSICS), open_seeds(seeds)
    image = open_image(image, seeds_shape=np.shape(seeds), **reading)
    if prod(image.extent) > _MOST_PIXELS:
        raise ValueError(f"The {name} method takes up to {_MOST_PIXELS:,} pixels: give it a part of {image!r}.")
    patch = Normalisation.fit(image).patch(image, Window.whole(image.extent))
    valid = True if patch.valid is None else patch.valid
    seeds = check_seeds(seeds, image.pixel_shape).reshape(image.extent) * valid
    if not len(marked := np.unique(seeds[seeds > 0])):
        raise NoMarksError("Nothing is marked yet: set some seeds to 1, 2, ... (0 is unmarked).")
    if len(marked) > 1 and not seeds.all():
        values = np.clip(patch.values[:3] if patch.is_rgb else patch.tones, 0, 1)
        found = marked[method(values, np.searchsorted(marked, seeds, "right"))]
    else:
        found = marked[0]
    return (np.where(seeds > 0, seeds, found) * valid).reshape(image.pixel_shape)


def graph_cut(values: np.ndarray, seeds: np.ndarray, smoothness: float = 50) -> np.ndarray:
    """Boykov and Jolly (2001), with colour histograms, and expansion moves for more than two classes."""
    costs = -np.log(_likelihoods(values, seeds)).reshape(-1, seeds.size)
    for k, row in enumerate(costs, 1):
        row[seeds.ravel() > 0] = 10 * smoothness * (seeds[seeds > 0] != k)
    here, there = _neighbours(seeds.shape)
    flat = values.reshape(len(values), -1)
    squares = np.square(flat[:, here] - flat[:, there]).sum(axis=0)
    return expansion(costs, here, there, smoothness * np.exp(-squares / (2 * squares.mean() + 1e-12))).reshape(
        seeds.shape
    )


def expansion(costs: np.ndarray, here: np.ndarray, there: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Lower the Potts energy of (classes, nodes) costs and weighted edges, by PyMaxflow's minimum cuts.

    Each cut decides which nodes change to one class. With two classes, the first gives the exact minimum.
    """
    maxflow = require("maxflow", "teaching", "The graph cut")
    count = costs.shape[1]
    labels, nodes = np.zeros(count, np.int64), np.arange(count)
    for new in [*range(1, len(costs)), *(range(len(costs)) if len(costs) > 2 else ())]:
        # What an edge costs if neither end changes, or only one (Kolmogorov and Zabih, 2004).
        neither = weights * (labels[here] != labels[there])
        only_there, only_here = weights * (labels[here] != new), weights * (labels[there] != new)
        change = costs[new] - costs[labels, nodes]
        change += np.bincount(here, only_here - neither, count) - np.bincount(there, only_here, count)
        graph = maxflow.GraphFloat(count, len(weights))
        graph.add_nodes(count)
        graph.add_edges(here, there, only_there + only_here - neither, np.zeros(len(weights)))
        graph.add_grid_tedges(nodes, np.maximum(change, 0), np.maximum(-change, 0))
        graph.maxflow()
        labels[graph.get_grid_segments(nodes)] = new
    return labels


def random_walker(values: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Grady (2006), from scikit-image."""
    from skimage.segmentation import random_walker

    # scikit-image scales the weights by the spread of the values, and squeezes away axes of one pixel.
    pixels = np.moveaxis(values, 0, -1).astype(np.float64)
    pixels.flat[0] += 1e-9 * (np.ptp(pixels) == 0)
    shape = seeds.shape if len(seeds) > 1 else seeds.shape[1:]
    labels = random_walker(pixels.reshape(*shape, -1), seeds.reshape(shape), 900, mode="bf", channel_axis=-1)
    return labels.reshape(seeds.shape) - 1


def geodesic(values: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Bai and Sapiro (2009): the nearest stroke, along paths that cost the change in its class's probability."""
    from scipy.ndimage import gaussian_gradient_magnitude
    from skimage.graph import MCP_Geometric

    likelihoods = _likelihoods(values, seeds)
    distances = []
    for k, probability in enumerate(likelihoods / likelihoods.sum(axis=0), 1):
        paths = MCP_Geometric(np.squeeze(gaussian_gradient_magnitude(probability, 1) + 1e-4))
        distances.append(paths.find_costs(np.argwhere(np.squeeze(seeds == k)))[0])
    return np.argmin(distances, axis=0).reshape(seeds.shape)


def power_watershed(values: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Couprie, Grady, Najman and Talbot (2009), with q = 2 and 8-bit weights. No library has it.

    Edges join pixels from the most alike down, as in a maximum spanning forest. Where edges of equal weight reach
    pixels that have labels, a random walker settles that plateau.
    """
    from scipy.sparse import coo_array, csgraph, linalg

    here, there = _neighbours(seeds.shape)
    flat = values.reshape(len(values), -1)
    steps = np.rint(255 * np.abs(flat[:, here] - flat[:, there]).max(axis=0)).astype(np.uint8)
    order = np.argsort(steps, kind="stable")
    group, known = np.arange(seeds.size), seeds.ravel() > 0
    shares = np.eye(seeds.max() + 1)[seeds.ravel(), 1:]
    for edges in np.split(order, np.flatnonzero(np.diff(steps[order])) + 1):
        ends = group[np.stack([here[edges], there[edges]])]
        ends = ends[:, (ends[0] != ends[1]) & ~known[ends].all(axis=0)]
        if not ends.size:
            continue
        nodes, local = np.unique(ends, return_inverse=True)
        links = coo_array((np.ones(ends.shape[1]), tuple(local.reshape(2, -1))), (len(nodes),) * 2).tocsr()
        _, plateau = csgraph.connected_components(links, directed=False)
        fixed = known[nodes]
        reached = np.isin(plateau, plateau[fixed])
        if (free := reached & ~fixed).any():
            laplacian = csgraph.laplacian(links + links.T).tocsr()[free]
            pull = -laplacian[:, fixed] @ shares[nodes[fixed]]
            shares[nodes[free]], known[nodes[free]] = linalg.splu(laplacian[:, free].tocsc()).solve(pull), True
        merged = np.arange(seeds.size)
        merged[nodes[~reached]] = nodes[np.unique(plateau, return_index=True)[1]][plateau[~reached]]
        group = merged[group]
    return shares.argmax(axis=1)[group].reshape(seeds.shape)


CLASSICS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "graph cut": graph_cut,
    "random walker": random_walker,
    "geodesic": geodesic,
    "power watershed": power_watershed,
}


def _likelihoods(values: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Each pixel's density in each class's smoothed histogram of marked colours."""
    from scipy.ndimage import gaussian_filter

    shape = (_BINS,) * len(values)
    colours = np.ravel_multi_index(tuple(np.minimum(values * _BINS, _BINS - 1).astype(int)), shape)
    counts = (np.bincount(colours[seeds == k], minlength=prod(shape)) for k in range(1, seeds.max() + 1))
    densities = [gaussian_filter((own / own.sum()).reshape(shape), 0.7).ravel() for own in counts]
    return np.array(densities)[:, colours] + 0.01 / prod(shape)


def _neighbours(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices at the two ends of each edge of the grid."""
    index = np.arange(prod(shape)).reshape(shape)
    here, there = (np.concatenate([np.delete(index, end, axis).ravel() for axis in range(3)]) for end in (-1, 0))
    return here, there

"""Fit CO3's boundary model and distance prior, and write jupyseg/costs/co3.json.

    python training/co3.py FOLDER

FOLDER holds photos with NAME.truth.png, a segmentation, and NAME.edges.png, the share of annotators who drew a
boundary at each pixel, times 255. The shipped numbers come from 110 training photos of BSDS500 (Arbelaez, Maire,
Fowlkes and Malik, 2011).
"""

import json
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import jupyseg
from jupyseg.core.marks import Marks
from jupyseg.core.window import Window
from jupyseg.costs.boundary_model import responses
from jupyseg.evaluation import Problem, generated_tracks, problems, round_brush
from jupyseg.image import as_image
from jupyseg.image.normalisation import Normalisation, Patch
from jupyseg.priors.distance import DistancePrior, bins, distances

BINS = 24
PIXELS = 600  # on boundaries, and as many off them, from each photo
OBJECTS = 4  # from each photo


def patch_of(pixels: np.ndarray) -> Patch:
    image = as_image(pixels)
    return Normalisation.fit(image).patch(image, Window.whole(image.extent))


def boundary_samples(pixels: np.ndarray, edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows of responses, with 1 last where a boundary was drawn: the more annotators, the likelier it is chosen."""
    planes = np.stack(list(responses(patch_of(pixels)))).reshape(-1, edges.size)
    odds = edges.ravel().astype(float) ** 2
    on = rng.choice(edges.size, PIXELS, p=odds / odds.sum())
    off = rng.choice(np.flatnonzero(maximum_filter(edges, 3) == 0), PIXELS)
    return np.column_stack([planes[:, np.append(on, off)].T, np.repeat([1, 0], PIXELS)])


def fit_boundaries(name: str, photos: list[np.ndarray]) -> list[float]:
    def fitted(rows: np.ndarray) -> LogisticRegression:
        return LogisticRegression(max_iter=500).fit(rows[:, :-1], rows[:, -1])

    held_out = np.concatenate(photos[1::2])
    scores = fitted(np.concatenate(photos[::2])).decision_function(held_out[:, :-1])
    print(
        f"{name} boundaries: area under the ROC curve {roc_auc_score(held_out[:, -1], scores):.3f} on held-out photos"
    )
    model = fitted(np.concatenate(photos))
    return np.append(model.intercept_, model.coef_).round(4).tolist()


def scribbled_objects(problem: Problem, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Truth and seeds for a few regions, each against the rest of the photo."""
    shares = np.bincount(problem.truth.ravel()) / problem.truth.size
    regions = [value for value in np.flatnonzero((shares > 0.03) & (shares < 0.6)) if value]
    for value in rng.permutation(regions)[:OBJECTS]:
        truth = np.where(problem.truth == value, 2, 1).astype(np.uint8)
        count = {1: int(rng.integers(1, 5)), 2: int(rng.integers(1, 3))}
        yield truth, round_brush(generated_tracks(truth, count, rng.uniform(0.2, 0.5), rng=rng), 1)


def count_labels(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """How many cells have a class, by their distances from its strokes and from the other's."""
    grid, counts = DistancePrior(1, 1, 1).prepare(patch_of(problem.image)), np.zeros(BINS * BINS)
    centres = np.ix_(
        *(
            np.minimum(np.arange(0, n, c) + c // 2, n - 1)
            for n, c in zip(problem.truth.shape, grid.cell[1:], strict=True)
        )
    )
    for truth, seeds in scribbled_objects(problem, rng):
        own, other = (bins(reach[:, 0], BINS) for reach in distances(grid, Marks.of(seeds), np.array([1, 2])))
        right = truth[centres] == np.array([1, 2])[:, None, None]
        counts += np.bincount((own * BINS + other)[right], minlength=len(counts))
    return counts.reshape(BINS, BINS)


def fit_prior(counts: np.ndarray) -> list[list[float]]:
    """The log-odds of the label frequency (equation 5). Rare pairs of distances borrow from those around them."""
    nearer = np.triu(np.ones(counts.shape))
    smooth = gaussian_filter(counts, 0.7) + 0.01 * gaussian_filter(counts, 2) + 20 * nearer + 0.1
    return np.log(smooth / smooth.T).round(2).tolist()


def main() -> None:
    parser = ArgumentParser(description="Fit CO3's boundary model and distance prior.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path(jupyseg.__file__).parent / "costs" / "co3.json")
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    color, gray, counts = [], [], np.zeros((BINS, BINS))
    for problem in problems(arguments.folder):
        edges = np.asarray(jupyseg.read_image(arguments.folder / f"{problem.name}.edges.png"))
        if problem.image.ndim == 3:
            color.append(boundary_samples(problem.image, edges, rng))
        gray.append(boundary_samples(np.atleast_3d(problem.image).mean(axis=2), edges, rng))
        counts += count_labels(problem, rng)
    fitted = {
        "color": fit_boundaries("colour", color),
        "gray": fit_boundaries("grey", gray),
        "prior": fit_prior(counts),
    }
    arguments.output.write_text(json.dumps(fitted).replace("], ", "],\n") + "\n")


if __name__ == "__main__":
    main()

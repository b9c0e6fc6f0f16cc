"""Time every part of jupyseg beside the fastest library equivalent, on images that nothing was tuned on.

    python benchmarks/everything.py DATA [--parts features classifiers solvers methods stores jobs files widget]

One factor changes at a time from 625×391 RGB, 2 classes and thin strokes. A ratio above 1 means that jupyseg is
faster. The last three parts run jobs.py (objects, selecting, guesses, data sets, volumes, tracks), files.py (reading,
exports, the command line) and widget.py (JupyterLab).
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import joblib
import maxflow.fastmin
import numpy as np
import PIL.Image
from common import Row, compare, parser_with_data
from peers import forest
from scipy import ndimage
from skimage import color, data, feature
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import jupyseg
from jupyseg import classifiers, features, solvers
from jupyseg.classifiers import Samples
from jupyseg.core.marks import Marks
from jupyseg.costs.data import PriorCosts, data_costs
from jupyseg.pipeline.stages import METHODS
from jupyseg.segmenter import warm_up

SIZES = [(256, 256), (391, 625), (2048, 2048), (5000, 5000)]


class Case(NamedTuple):
    size: tuple[int, int] = (391, 625)
    classes: int = 2
    channels: int = 3
    half: bool = False

    def __str__(self) -> str:
        marked = "half marked" if self.half else "thin strokes"
        return f"{self.size[1]}×{self.size[0]}, {self.classes} classes, {self.channels} ch., {marked}"

    def make(self) -> tuple[np.ndarray, np.ndarray]:
        """A photo with grain, and strokes on its bands of smoothed brightness."""
        rng, small = np.random.default_rng(0), data.rocket()
        light = ndimage.gaussian_filter(small.mean(axis=2), 6)
        bands = np.digitize(light, np.quantile(light, np.linspace(0, 1, self.classes + 1)[1:-1])).astype(np.uint8) + 1
        image = np.array(PIL.Image.fromarray(small).resize(self.size[::-1], PIL.Image.BICUBIC))
        seeds = np.array(PIL.Image.fromarray(bands).resize(self.size[::-1], PIL.Image.NEAREST))
        image = image[..., np.arange(self.channels) % 3]
        image = image ^ rng.integers(8, size=image.shape, dtype=np.uint8)
        across = np.arange(self.size[1]) / self.size[1] * 4 % 1
        return np.squeeze(image), seeds * (across < (0.5 if self.half else 0.03))


def boxes(codes: np.ndarray, bins: int, side: int) -> list[np.ndarray]:
    return [ndimage.uniform_filter((codes == code).astype(np.float32), side) for code in range(bins)]


def feature_rows(case: Case) -> Iterator[Row]:
    image = case.make()[0]
    rgb, gray = image.astype(np.float32) / 255, color.rgb2gray(image).astype(np.float32)
    blur, whole = ndimage.gaussian_filter, np.round(255 * gray).astype(np.uint8)
    peers: dict[str, Any] = {
        "lab": lambda: color.rgb2lab(rgb),
        "hsv": lambda: color.rgb2hsv(rgb),
        "blurs": lambda: [blur(rgb, (sigma, sigma, 0)) for sigma in (1, 2.5)],
        "structure": lambda: [
            feature.hessian_matrix_eigvals(feature.hessian_matrix(gray, sigma, use_gaussian_derivatives=False))
            for sigma in (1.5, 3, 6)
        ],
        "contrast": lambda: [(blur(d := gray - blur(gray, s), 1), blur(np.abs(d), 0.75 * s)) for s in (3, 12)],
        "lbp": lambda: boxes(feature.local_binary_pattern(whole, 16, 3, "uniform"), 18, 9),
        "histograms": lambda: [boxes(whole % 40, 40, side) for side in (15, 7, 3)],
    }
    prepared = jupyseg.Segmenter([image], device="cpu").prepared()
    for name, one in features.NAMED.items():
        # From the image's own bytes, as the peers start.
        yield Row(name, lambda one=one: features.encode([one], prepared.patch(prepared.whole)), theirs=peers.get(name))


def scene_of(case: Case) -> tuple[Any, Samples]:
    image, seeds = case.make()
    prepared, marks = jupyseg.Segmenter([image], device="cpu").prepared(), Marks.of(seeds).sample(1000)
    tile = prepared.tile(prepared.whole)
    known = tile.features.reshape(len(tile.features), -1).take(marks.positions, axis=1)
    return tile, Samples(known, marks.values - 1, marks.keys())


def classifier_rows(case: Case) -> Iterator[Row]:
    tile, samples = scene_of(case)
    pixels, known = (planes.reshape(len(planes), -1).T.astype(np.float32) for planes in (tile.features, samples[0]))
    peers = {
        "forest": RandomForestClassifier(24, max_leaf_nodes=32, n_jobs=-1),
        "gentleboost": HistGradientBoostingClassifier(max_iter=80, max_depth=1, early_stopping=False),
        "knn": KNeighborsClassifier(classifiers.NAMED["knn"].k, n_jobs=-1),
        "svm": LinearSVC(C=0.05),
    }
    for name, one in classifiers.NAMED.items():
        yield Row(
            name,
            lambda one=one: one.train(samples).votes(tile.features),
            "scikit-learn",
            lambda name=name: peers[name].fit(known / 255, samples.labels).predict(pixels / 255),
        )


def solver_rows(case: Case) -> Iterator[Row]:
    tile, samples = scene_of(case)
    trees, values = classifiers.Forest().train(samples), np.arange(case.classes, dtype=np.uint8)
    prior = PriorCosts.uniform(np.zeros(case.classes), 6)
    costs = data_costs(trees.votes(tile.features), trees.total, METHODS["auto"].term, prior, tile.window)
    unary = np.moveaxis(costs[:, 0], 0, -1).astype(np.float64, order="C")
    cut = partial(maxflow.fastmin.aexpansion_grid, unary, 3 - 3 * np.eye(case.classes), max_cycles=2)
    for name, one in solvers.NAMED.items():
        yield Row(name, partial(one.solve, costs, 6, tile.levels, values), "PyMaxflow", cut)


def method_rows(case: Case) -> Iterator[Row]:
    """From a new image to all its labels, then a stroke: to all labels, or to a large image's overview."""
    image, seeds = case.make()

    def from_scratch() -> np.ndarray:
        return forest(image)(seeds)

    for method in METHODS:
        yield Row(
            f"{method}, from scratch",
            lambda method=method: jupyseg.segment(image, seeds, method=method, device="cpu").labels,
            "forest",
            from_scratch,
        )
    stroke = partial(forest(image), seeds) if seeds.size < 1e6 else None
    for method in METHODS:
        segmenter = jupyseg.Segmenter(image, method=method, device="cpu")
        yield Row(f"{method}, a stroke", partial(segmenter.segment, seeds), "forest", stroke)


def store_rows(case: Case) -> Iterator[Row]:
    image, seeds = case.make()
    with TemporaryDirectory() as folder, chdir(folder):
        widget, versions = jupyseg.annotate(image, project="saved.project"), [seeds, seeds[::-1]]

        def save() -> None:
            versions.reverse()
            widget.seeds = versions[0]

        def load() -> np.ndarray:
            again = jupyseg.annotate(image, project=shutil.copy("saved.project", f"{next(numbers)}.project"))
            found = again.seeds
            again.close()
            return found

        numbers = count()
        yield Row("project, save all seeds", save, "NumPy", partial(np.savez_compressed, "seeds", seeds))
        yield Row("project, open a widget on it", load)
        widget.close()
        if case.size == Case().size:
            model, (_, samples) = jupyseg.segment(image, seeds).model, scene_of(case)
            trees = RandomForestClassifier(24, max_leaf_nodes=32).fit(samples.features.T, samples.labels)
            yield Row("model, save", partial(model.save, "model"), "joblib", partial(joblib.dump, trees, "forest", 3))
            yield Row("model, load", partial(jupyseg.load_model, "model"), "joblib", partial(joblib.load, "forest"))


def main() -> None:
    sizes, classes = [Case(size) for size in SIZES], [Case(classes=number) for number in (5, 13)]
    others = [Case(channels=1), Case(channels=30), Case(half=True)]
    # Above 1.2 megapixels these stages only ever see tiles, which `methods` times.
    whole = [*sizes[:2], Case((1024, 1024))]
    tables = {
        "features": (feature_rows, whole),
        "classifiers": (classifier_rows, [*whole, *classes]),
        "solvers": (solver_rows, [*whole, *classes]),
        "methods": (method_rows, [*sizes, *classes, *others]),
        "stores": (store_rows, [*sizes, others[-1]]),
    }
    scripts, parser = ("jobs", "files", "widget"), parser_with_data(__doc__)
    parser.add_argument("--parts", nargs="+", choices=[*tables, *scripts], default=[*tables, *scripts])
    arguments = parser.parse_args()
    warm_up()
    for part in arguments.parts:
        print(f"\n== {part}", flush=True)
        if part in tables:
            rows, cases = tables[part]
            for case in cases:
                print(f"\n{case}", flush=True)
                compare(rows(case))
        else:
            given = [] if part == "jobs" else [arguments.data]
            subprocess.run([sys.executable, Path(__file__).with_name(f"{part}.py"), *given], check=True)


if __name__ == "__main__":
    main()

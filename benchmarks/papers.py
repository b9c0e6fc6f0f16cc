"""The figures of docs/replication.md.

python benchmarks/papers.py DATA tables    # the thesis's tables, on DATA/icgbench
python benchmarks/papers.py DATA co3       # CO3 and what each of its parts adds, on DATA/objects
python benchmarks/papers.py DATA timing    # both beside the peers; run it on a quiet machine
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from common import parser_with_data, timed
from peers import PEERS
from scipy.ndimage import uniform_filter
from skimage.feature import local_binary_pattern
from tqdm import tqdm

from jupyseg import Segmenter
from jupyseg.classifiers import LinearSVM, Neighbours
from jupyseg.costs.boundary_model import BoundaryModel
from jupyseg.costs.edges import ContrastEdges
from jupyseg.evaluation import airbrush, boundary_precision, dice, problems, region_precision, solid_brush
from jupyseg.evaluation.classics import classic
from jupyseg.features import LBP, Haralick, Patches
from jupyseg.features.color import luma
from jupyseg.pipeline.stages import METHODS
from jupyseg.solvers import Bregman, Potts

SANTNER, CO3 = METHODS["santner"], METHODS["co3"]

# Each row is (table, name, the thesis's score, brush, settings).
Row = tuple[str, str, float, tuple[Callable[..., np.ndarray], int], dict[str, Any]]


def thesis_rows() -> list[Row]:
    def trees(count: int) -> Any:
        return replace(SANTNER.classifier, trees=count)  # type: ignore[type-var]

    rows: list[Row] = []
    for table, name, score, features in [
        ("6.2", "grey", 0.728, "gray"),
        ("6.2", "RGB", 0.877, "rgb"),
        ("6.2", "HSV", 0.897, "hsv"),
        ("6.2", "CIELAB", 0.898, "lab"),
        ("6.4", "patches 17×17", 0.814, Patches(17)),
        ("6.4", "Haralick 32, 13", 0.865, Haralick(32, 13)),
        ("6.4", "LBP 20, 8", 0.819, LBP(20, 8)),
        ("6.6", "CIELAB + Haralick 32, 5", 0.916, ["lab", Haralick(32, 5)]),
        ("6.6", "CIELAB + LBP 16, 3", 0.920, None),
    ]:
        rows.append((table, name, score, (airbrush, 7), {"features": features, "classifier": trees(200)}))
    for label, make, scores in [
        ("trees", trees, {10: 0.9084, 20: 0.9161, 30: 0.9193, 40: 0.9166, 50: 0.9172}),
        ("neighbours", Neighbours, {1: 0.9161, 2: 0.9161, 5: 0.914, 10: 0.9069, 15: 0.9038, 20: 0.8997}),
        ("neighbours", Neighbours, {25: 0.8954, 30: 0.8944}),
        ("SVM, C", LinearSVM, {0.03: 0.8111, 0.035: 0.8114, 0.04: 0.8123, 0.045: 0.8128, 0.05: 0.813}),
        ("SVM, C", LinearSVM, {0.055: 0.813, 0.06: 0.8131}),
    ]:
        rows += [("6.7", f"{label} {n}", score, (airbrush, 7), {"classifier": make(n)}) for n, score in scores.items()]
    for brush, by_radius in [
        (solid_brush, (0.9144, 0.9167, 0.9221, 0.9256, 0.9253, 0.925, 0.9257)),
        (airbrush, (0.8945, 0.9078, 0.914, 0.9188, 0.922, 0.9267, 0.9249)),
    ]:
        for radius, score in zip(range(3, 16, 2), by_radius, strict=True):
            rows.append(("6.8", f"{brush.__name__} {radius}", score, (brush, radius), {}))
    return [
        *rows,
        ("6.11", "CIELAB + LBP 16, 3", 0.926, (airbrush, 13), {}),
        ("6.11", "the same, solver pock", 0.926, (airbrush, 13), {"solver": "pock"}),
        ("6.11", "RGB", 0.887, (airbrush, 13), {"features": "rgb"}),
        ("6.11", "Power Watersheds", 0.864, (solid_brush, 0), {"classic": "power watershed"}),
    ]


def tables(data: Path, every: int, only: list[str] | None) -> None:
    rows = [row for row in thesis_rows() if not only or row[0] in only]
    scores = defaultdict(list)
    for problem in tqdm(problems(data / "icgbench", every), disable=None):
        segmenter = Segmenter([problem.image], method="santner")
        seeds = {(brush, radius): brush(problem.tracks, radius) for brush, radius in {row[3] for row in rows}}
        for table, name, _, brush, settings in rows:
            if "classic" in settings:
                labels = classic(settings["classic"], problem.image, seeds[brush])
            else:
                segmenter.configure(**dict.fromkeys(("features", "classifier", "solver")) | settings)
                labels = segmenter.segment([seeds[brush]])[0].labels
            scores[table, name].append(dice(labels, problem.truth))
    print("| Table | Row | Thesis | Ours | Standard error |\n|---|---|---|---|---|")
    for table, name, thesis, _, _ in rows:
        own = scores[table, name]
        print(f"| {table} | {name} | {thesis:.3f} | {np.mean(own):.3f} | {np.std(own) / len(own) ** 0.5:.3f} |")


def co3(data: Path, every: int, peers: dict[str, Any]) -> None:
    variants = {
        "co3": CO3,
        "without the prior": replace(CO3, prior=replace(CO3.prior, weight=0)),  # type: ignore[type-var]
        "without the boundary model": replace(CO3, edges=BoundaryModel(floor=1.0)),
        "with plain contrast for the boundary model": replace(CO3, edges=ContrastEdges(0.7, 0.03, 0.03)),
        "without predicting again": replace(CO3, solver=Bregman(doubt=1)),
        "without the multigrid, 65 steps": replace(CO3, solver=Bregman((65,))),
        "with the fast Potts solver": replace(CO3, solver=Potts((4, 10, 30, 60))),
    }
    scores = defaultdict(list)
    for problem in tqdm(problems(data / "objects", every), disable=None):
        segmenter, found = Segmenter(problem.image, method="co3"), {}
        for name, stages in variants.items():
            segmenter.configure(method=stages)
            found[name] = segmenter.segment(problem.seeds).labels
        segmenter.configure(method="co3", reach="everywhere")
        found['reach="everywhere"'] = segmenter.segment(problem.seeds).labels
        found |= {f"peer {name}": peer(problem.image)(problem.seeds) for name, peer in peers.items()}
        for name, labels in found.items():
            precisions = (measure(labels, problem.truth, 2) for measure in (region_precision, boundary_precision))
            scores[name].append([dice(labels, problem.truth), *precisions])
    print("| | Dice | Region precision | Boundary precision |\n|---|---|---|---|")
    for name, own in scores.items():
        print(f"| {name} | " + " | ".join(f"{score:.3f}" for score in np.mean(own, axis=0)) + " |")


def library_lbp(gray: np.ndarray) -> list[np.ndarray]:
    codes = local_binary_pattern(gray, 16, 3, "uniform")
    return [uniform_filter((codes == code).astype(np.float32), 9) for code in range(18)]


def timing(data: Path, every: int, peers: dict[str, Any]) -> None:
    """The peer has the suite's own seeds in each row, since its time grows with their number."""
    times = defaultdict(list)
    for method, suite in [("santner", "icgbench"), ("co3", "objects"), ("co3", "icgbench")]:
        for problem in problems(data / suite, every):
            segmenter, peer = Segmenter(problem.image, method=method), peers["forest"](problem.image)
            segmenter.segment(problem.seeds * (np.arange(problem.seeds.shape[1]) % 2 == 0))  # other seeds
            ours = timed(segmenter.segment, problem.seeds)[0]
            times[f"A stroke of {method} on {suite}"].append((ours, timed(peer, problem.seeds)[0]))
    for problem in problems(data / "icgbench", every):
        prepared = Segmenter(problem.image, method="santner").prepared()
        patch = prepared.patch(prepared.whole)
        gray = (255 * luma(patch)[0, 0].clip(0, 1)).astype(np.uint8)
        lbp, haralick = (timed(list, feature.planes(patch))[0] for feature in (LBP(16, 3), Haralick(32, 13)))
        times["LBP 16, 3 histograms"].append((lbp, timed(library_lbp, gray)[0]))
        times["Haralick 32, 13"].append((haralick, np.nan))
    print("| Median | Ours, ms | Peer, ms | Times faster |\n|---|---|---|---|")
    for name, pairs in times.items():
        ours, peer = 1000 * np.median(pairs, axis=0)
        print(f"| {name} | {ours:.1f} | " + ("– | – |" if np.isnan(peer) else f"{peer:.0f} | {peer / ours:.1f} |"))


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("mode", choices=("tables", "co3", "timing"))
    parser.add_argument("--every", type=int, help="take every Nth problem: by default 1, or 6 for timing")
    parser.add_argument("--only", nargs="+", metavar="TABLE", help="some of 6.2, 6.4, 6.6, 6.7, 6.8 and 6.11")
    arguments = parser.parse_args()
    if arguments.mode == "tables":
        tables(arguments.data, arguments.every or 1, arguments.only)
        return
    peers = PEERS
    if arguments.mode == "co3":
        co3(arguments.data, arguments.every or 1, peers)
    else:
        timing(arguments.data, arguments.every or 6, peers)


if __name__ == "__main__":
    main()

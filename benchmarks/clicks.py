"""Selecting: the clicks that an object needs to reach IoU 0.9, and the time that a click takes.

The networks that ship have seen this data. For figures on unseen sources, pass the folder that train_selecting.py and
train_correcting.py filled as --folds. With --first, that gives the networks that saw neither suite.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from accuracy import fold_of, shared_protocols
from common import parser_with_data, timed
from scipy import ndimage

from jupyseg.core.cache import Cache
from jupyseg.core.network import Network
from jupyseg.evaluation import problems
from jupyseg.image import as_image
from jupyseg.pipeline.selection import Selector


def clicker(select: Callable[[list, list], np.ndarray], truth: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """What `click_curve` takes. It hands over dabs, so the click is found again as it found it."""
    clicks: tuple[list, list] = [], []
    labels = np.ones_like(truth)

    def segment(_: np.ndarray) -> np.ndarray:
        errors = [np.pad((truth == k) & (labels != k), 1) for k in (1, 2)]
        depth = np.stack([ndimage.distance_transform_edt(error)[1:-1, 1:-1] for error in errors])
        side, *point = np.unravel_index(depth.argmax(), depth.shape)
        clicks[side].append(point)
        labels[...] = 1 + select(clicks[1], clicks[0])
        return labels

    return segment


def measure(image: np.ndarray, truth: np.ndarray, curve: Callable, **settings: object) -> tuple[list, list, float]:
    """The IoU and the seconds of each click, and the seconds that preparing took."""
    opened, seconds = as_image(image), []
    selector = Selector(lambda: opened, Cache(2**28), **settings)
    preparing, _ = timed(selector.prepare)

    def select(points: list, outside: list) -> np.ndarray:
        took, selection = timed(selector.select, points, outside)
        seconds.append(took)
        return selection.whole(truth.shape)

    return curve(clicker(select, truth), truth), seconds, preparing


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--folds", type=Path)
    parser.add_argument("--first", action="store_true")
    parser.add_argument("--backbone")
    parser.add_argument("--every", type=int, default=1, help="take every Nth problem of a suite")
    arguments = parser.parse_args()
    curve = shared_protocols(arguments.data).click_curve
    for suite in ("objects", "medical"):
        rows = []
        for p in problems(arguments.data / suite, arguments.every):
            stage = "first" if arguments.first else fold_of(suite, p.name)
            names = ("selecting", "correcting") if arguments.folds else ()
            networks = {name: Network.load(arguments.folds / f"{name}_{stage}.npz") for name in names}
            rows.append(measure(p.image, p.truth, curve, backbone=arguments.backbone, networks=networks))
        curves, seconds, preparing = zip(*rows, strict=True)
        median, slow = 1e3 * np.percentile(np.concatenate(seconds), [50, 90])
        print(
            f"{suite}, {len(rows)} images: {np.mean([*map(len, curves)]):.2f} clicks to IoU 0.9; "
            f"IoU {np.mean([own[0] for own in curves]):.3f} after one; {sum(own[-1] < 0.9 for own in curves)} never; "
            f"a click takes {median:.0f} ms (90%: {slow:.0f} ms), preparing {1e3 * np.median(preparing):.0f} ms",
            flush=True,
        )


if __name__ == "__main__":
    main()

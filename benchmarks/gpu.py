"""Check the GPU against the CPU, and print each one's times by stage: python benchmarks/gpu.py

It runs from a checkout, with NumPy, SciPy, Numba, CuPy, scikit-image, scikit-learn and Pillow alone. It fails if the
two agree on fewer than 99.9% of any image's labels.
"""

import sys
from argparse import ArgumentParser
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
import PIL.Image
from skimage.data import data_dir

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from jupyseg import Segmenter
from jupyseg.backend.device import Device, DeviceError
from jupyseg.core.timing import stopwatch

AGREEMENT = 0.999
TARGETS = {"625x391": 3, "4096x4096": 30}  # milliseconds a stroke, on an H100
# (class, top, bottom, left, right), as shares of the picture.
STROKES = [(1, 0.15, 0.33, 0.42, 0.44), (2, 0.55, 0.85, 0.2, 0.22), (3, 0.05, 0.45, 0.65, 0.67), (3, 0.1, 0.12, 0, 0.3)]


def problem(size: str) -> tuple[np.ndarray, np.ndarray]:
    cols, rows = map(int, size.split("x"))
    seeds = np.zeros((rows, cols), np.uint8)
    for value, top, bottom, left, right in STROKES:
        seeds[int(top * rows) : int(bottom * rows) + 1, int(left * cols) : int(right * cols) + 1] = value
    with PIL.Image.open(Path(data_dir) / "astronaut.png") as picture:
        return np.asarray(picture.resize((cols, rows))), seeds


def measure(size: str, method: str, device: str, strokes: int) -> tuple[np.ndarray, dict[str, float]]:
    """The labels after the last stroke, and the median seconds of each stage and of the whole."""
    image, seeds = problem(size)
    wait = Device(device).xp.cuda.Stream.null.synchronize if device == "cuda" else None
    segmenter = Segmenter(image, method=method, device=device)
    labels = segmenter.segment(seeds).labels  # compiles
    segmenter.close()
    start = perf_counter()
    segmenter.segment(seeds)
    first, laps = perf_counter() - start, []
    for number in range(strokes):
        # Every call has new marks, so that no cache answers for the classifier.
        seeds[-1 - 2 * number % (len(seeds) // 8), : 4 + number] = 2
        start = perf_counter()
        result = segmenter.segment(seeds)
        middle = perf_counter()
        labels = result.labels
        lap = {"stroke": middle - start, "stroke and all labels": perf_counter() - start}
        # Stages are timed apart from that, since it takes waiting for the GPU after each.
        seeds[-2 - 2 * number % (len(seeds) // 8), : 4 + number] = 2
        with stopwatch(wait) as stages:
            segmenter.segment(seeds)
        laps.append(stages | lap)
    segmenter.close()
    return labels, {name: median(lap.get(name, 0) for lap in laps) for name in laps[-1]} | {"prepare and stroke": first}


def main(argv: Any = None) -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=list(TARGETS), metavar="WIDTHxHEIGHT")
    parser.add_argument("--methods", nargs="+", default=["auto", "santner", "co3"])
    parser.add_argument("--strokes", type=int, default=7)
    arguments = parser.parse_args(argv)
    try:
        cupy = Device("cuda").xp
    except DeviceError as error:
        print(error, file=sys.stderr)
        return 2
    print(f"{cupy.cuda.runtime.getDeviceProperties(0)['name'].decode()}, CuPy {cupy.__version__}")
    failed = False
    for size in arguments.sizes:
        for method in arguments.methods:
            (expected, cpu), (labels, gpu) = (
                measure(size, method, name, arguments.strokes) for name in ("cpu", "cuda")
            )
            share = np.mean(labels == expected)
            failed |= share < AGREEMENT
            print(f"\n{size}, {method}: {share:.4%} of the labels agree{'' if share >= AGREEMENT else ': TOO FEW'}")
            print(f"{'ms':24}{'CPU':>10}{'GPU':>10}")
            for name in gpu:
                target = f"   (target: {TARGETS[size]})" if name == "stroke" and size in TARGETS else ""
                print(f"{name:24}{1000 * cpu.get(name, 0):10.2f}{1000 * gpu[name]:10.2f}{target}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

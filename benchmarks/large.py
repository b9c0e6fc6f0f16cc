"""Large images and a volume in memory: time to full labels, peak memory, and a stroke's answer.

Each case runs in a process of its own, so that its peak memory is its own.
"""

import resource
import subprocess
import sys

import numpy as np
import PIL.Image
from common import timed
from skimage import data, draw

import jupyseg
from jupyseg.core.window import Window
from jupyseg.segmenter import warm_up


def stroke(seeds: np.ndarray, value: int, start: tuple[float, float], stop: tuple[float, float]) -> None:
    """A line between two points given as shares of a slice, with a brush a hundredth of it wide."""
    rows, cols = draw.line(*(int(at * n) for point in (start, stop) for at, n in zip(point, seeds.shape, strict=True)))
    half = max(2, seeds.shape[0] // 200)
    for y, x in zip(rows[::half], cols[::half], strict=True):
        seeds[y - half : y + half, x - half : x + half] = value


def photo(megapixels: float) -> tuple[np.ndarray, np.ndarray, Window]:
    side = int((megapixels * 1e6) ** 0.5)
    image = np.array(PIL.Image.fromarray(data.astronaut()).resize((side, side), PIL.Image.BICUBIC))
    for row, grain in zip(image, np.random.default_rng(0).integers(side, size=side), strict=True):
        row ^= np.random.default_rng(grain).integers(8, size=row.shape, dtype=np.uint8)
    seeds = np.zeros((side, side), np.uint8)
    for value, start, stop in [(1, (0.6, 0.2), (0.9, 0.4)), (2, (0.1, 0.6), (0.5, 0.65)), (3, (0.2, 0.4), (0.3, 0.47))]:
        stroke(seeds, value, start, stop)
    return image, seeds, Window((0, 500, 500), (1, 1100, 1400))


def volume() -> tuple[np.ndarray, np.ndarray, Window]:
    cells = data.binary_blobs(256, 0.1, 3, 0.3, rng=0)
    image = (
        np.uint8(60) + np.uint8(80) * cells + np.random.default_rng(0).integers(90, size=cells.shape, dtype=np.uint8)
    )
    seeds = np.zeros(cells.shape, np.uint8)
    seeds[128, 100:104] = 1 + cells[128, 100:104]
    return image, seeds, Window((128, 0, 0), (129, 256, 256))


def case(name: str) -> None:
    image, seeds, view = volume() if name == "volume" else photo(float(name))
    warm_up()
    scratch, _ = timed(lambda: jupyseg.Segmenter(image).segment(seeds).labels)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    segmenter, coarse, exact = jupyseg.Segmenter(image), [], []
    for number in range(6):
        stroke(seeds[128] if name == "volume" else seeds, 1, (0.8, 0.1 + number / 20), (0.9, 0.2 + number / 20))
        seconds, result = timed(segmenter.segment, seeds)
        coarse.append(seconds)
        exact.append(seconds + timed(result.labels_in, view)[0])
    print(
        f"{image.shape}: full labels from scratch {scratch:.2f} s, peak memory {peak:.2f} GB; a stroke to the overview "
        f"{1e3 * np.median(coarse):.0f} ms, to exact labels of {view.shape} {1e3 * np.median(exact):.0f} ms "
        f"({1e3 * exact[0]:.0f} ms the first time)"
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        case(sys.argv[1])
    else:
        for name in ("2.5", "25", "volume"):
            subprocess.run([sys.executable, __file__, name], check=True)

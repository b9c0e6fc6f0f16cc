"""A Zarr too large to load, predicted to Zarr: time, peak memory, and agreement with the whole image.

python benchmarks/out_of_core.py [--side 20000] [--scheduler processes] [--folder SCRATCH]
"""

import argparse
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import dask.array as da
import numpy as np
import psutil
import zarr
from skimage import color, data

import jupyseg
from jupyseg.core import tiling

SECTION = data.immunohistochemistry()[:500, :470]  # a period that no tile or chunk shares


def part(rows: range, cols: range) -> np.ndarray:
    """A window of the section, mirrored over the whole plane."""
    mirrored = np.pad(SECTION, ((0, 500), (0, 470), (0, 0)), "symmetric")
    return mirrored.take(rows, axis=0, mode="wrap").take(cols, axis=1, mode="wrap")


def train() -> jupyseg.Model:
    brown = color.rgb2hed(SECTION[16::48])[..., 2]
    seeds = np.zeros(SECTION.shape[:2], np.uint8)
    seeds[16::48] = 1 + np.digitize(brown, np.percentile(brown, [35, 70]))
    return jupyseg.segment(SECTION, seeds).model


def agreement(model: jupyseg.Model, side: int) -> None:
    image = part(range(side), range(side))
    lazy = model.predict(da.from_array(image, (700, 700, 3))).labels.compute()
    print(f"{side}×{side}, Dask against NumPy: {np.mean(lazy == model.predict(image).labels):.4%} agree")
    with patch.object(tiling, "WHOLE", side * side):
        whole = model.predict(image)
        assert not whole.tiled
    same = lazy == whole.labels
    near = (np.arange(side) + 4) % tiling.TILE[-1] < 8
    seams = near | near[:, None]
    print(
        f"Tiled against one solve of the whole: {same.mean():.4%} agree (bar: 99.9%); {np.sum(~same):,} pixels differ"
    )
    print(f"Within 4 pixels of a tile's edge: {same[seams].mean():.4%}; elsewhere: {same[~seams].mean():.4%}")


def peak_memory(command: list[str]) -> int:
    """Run a command; gives the most memory that it and its children held at once, sampled every 20 ms."""
    process, peak = psutil.Popen(command, stderr=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} failed")
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--side", type=int, default=20_000)
    parser.add_argument("--scheduler", default="threads")
    parser.add_argument("--folder", type=Path, help="where the stores go; 20,000 pixels a side take 1 GB")
    options = parser.parse_args()
    model, side = train(), options.side
    agreement(model, min(side, 2048))

    with TemporaryDirectory(dir=options.folder) as folder:
        work = Path(folder)
        model.save(work / "model")
        source = zarr.create_array(work / "image.zarr", shape=(side, side, 3), chunks=(1024, 1024, 3), dtype="u1")
        for top in range(0, side, 1024):
            source[top : top + 1024] = part(range(top, min(top + 1024, side)), range(side))
        arguments = [
            "predict",
            work / "model",
            work / "image.zarr",
            "-o",
            work / "out",
            "--scheduler",
            options.scheduler,
        ]
        start = time.perf_counter()
        peak = peak_memory([sys.executable, "-m", "jupyseg", *map(str, arguments)])
        seconds = time.perf_counter() - start
        print(f"{side:,}×{side:,} RGB, Zarr to Zarr: {seconds:.1f} s, {side * side / seconds / 1e6:.1f} MP/s")
        print(f"Peak memory {peak / 1e9:.2f} GB (bar: 2 GB)")
        labels = da.from_zarr(work / "out" / "image.zarr" / "0")
        print(f"Pixels with a label: {(labels > 0).mean().compute():.4%}")


if __name__ == "__main__":
    main()

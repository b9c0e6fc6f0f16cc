import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent

# scikit-image brings tifffile and imageio with it, but nothing here should need even those.
SCRIPT = """
import runpy, sys, host_cupy
absent = "anywidget dask imagecodecs ipywidgets pandas psutil tifffile torch tqdm".split()
sys.modules.update(dict.fromkeys(absent), cupy=host_cupy)
main = runpy.run_path(sys.argv[1])["main"]
from jupyseg.core import tiling
tiling.WHOLE, tiling.OVERVIEW, tiling.TILE = 2000, 1000, (1, 48, 64)
sys.exit(main(["--sizes", "41x33", "70x40", "--methods", "auto", "--strokes", "1"]))
"""


def test_the_benchmark_runs_with_the_scientific_libraries_alone():
    command = [sys.executable, "-c", SCRIPT, HERE.parents[1] / "benchmarks" / "gpu.py"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(HERE)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("of the labels agree") == 2
    assert {"train", "votes", "prior", "solve", "stroke"} <= set(done.stdout.split())

"""A built wheel works by itself, outside the checkout and without any extra."""

import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[1]
USE = """
import sys
sys.modules.update(dict.fromkeys(["imagecodecs", "pycocotools", "rasterio", "shapely", "sklearn", "dask", "torch"]))
import numpy as np, PIL.Image, pytest, jupyseg
image = np.repeat([[0, 9]], 20, axis=1).repeat(30, axis=0)
seeds = np.zeros(image.shape, np.uint8)
seeds[:, 3], seeds[:, -3] = 1, 2
w = jupyseg.annotate(image, seeds, project=False)
for name, what in ("a.tif", "labels"), ("a.png", "instances"):
    w.result.save(name, what)
    assert (np.asarray(jupyseg.read_image(name)) == w.labels).all()
w.result.save("a.json", compressed=True)
assert (w.result.accuracy("a.json")["dice"] == 1).all()
PIL.Image.fromarray(seeds).save("lzw.tif", compression="tiff_lzw")
with pytest.raises(ImportError, match="jupyseg.codecs"):
    jupyseg.read_image("lzw.tif")
print(jupyseg.__file__, np.bincount(w.labels.ravel()).tolist())
"""


def test_the_wheel_holds_every_file_and_segments(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        files = (path for path in (ROOT / "jupyseg").rglob("*") if path.is_file() and "__pycache__" not in path.parts)
        assert {path.relative_to(ROOT).as_posix() for path in files} <= set(wheel.namelist())
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run([sys.executable, "-c", USE], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout == f"{tmp_path / 'site' / 'jupyseg' / '__init__.py'} [0, 600, 600]\n", done.stderr

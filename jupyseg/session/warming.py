"""The kernels that count objects, compiled by another process while the user paints."""

from itertools import product
from pathlib import Path

import numpy as np

from ..backend.pool import thread_count
from ..core.window import Window
from ..segmenter import segment


def compile_tools() -> None:
    """Start that process, unless they are in the cache. In this one, compiling would hold up every stroke."""
    from ..backend.cpu.helpers import is_new_install, run_module
    from ..objects.fragments import look_up

    folder = look_up.stats.cache_path
    if folder and thread_count() > 1 and (is_new_install() or not any(Path(folder).glob("fragments.look_up*"))):
        run_module(__name__)


def use_tools() -> None:
    """Count, edit, measure and outline a few drawn objects of two kinds."""
    from ..objects.flooding import fill_holes, spread
    from ..objects.fragments import look_up

    y, x = np.indices((128, 192)) % 64 - 32
    image = (np.hypot(y, x) < 16) * np.repeat([1.0, 0.8, 0.6], 64)
    seeds, pins = np.zeros((2, *image.shape), np.uint8)
    seeds[:4], seeds[30:34, 30:34], seeds[30:34, 158:162], pins[90:100, 24:28], pins[90:100, 36:40] = 1, 2, 3, 1, 2
    result = segment(image, seeds, objects=[2, 3], pins=pins, reach="everywhere", device="cpu")
    result.instances_in(Window((0, 8, 8), (1, 64, 64)))
    result.objects()
    result.polygons()
    ring = np.pad(np.pad(np.zeros((1, 1), np.int32), 1, constant_values=1), 1)[None]
    fill_holes(ring)
    # Numba compiles anew for each mix of whole arrays and parts of arrays.
    for numbers, out in product((ring, np.tile(ring, 2)[..., :5]), repeat=2):
        look_up(np.arange(2, dtype=np.int32), numbers, out)
    spread(ring, ring >= 0)


if __name__ == "__main__":
    use_tools()

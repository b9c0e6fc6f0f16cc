"""A smaller copy of a large image."""

import numpy as np

from ..backend.arrays import array_module, to_host
from ..backend.pool import parallel_map
from ..core.timing import stage
from ..core.window import Extent, Window, cells, triple
from ..costs.edges import relative_spacing
from ..image import Image
from ..image.normalisation import Normalisation
from ..image.resampling import cell_means


def shrunk(image: Image, normalisation: Normalisation, factor: Extent) -> Image:
    """The mean of the scaled values with data in each cell."""
    out = np.empty((image.channels, *cells(image.extent, factor)), np.float32)
    block = triple(-(-size // f) * f for size, f in zip((1, 256, 1024), factor, strict=True))

    def fill(window: Window) -> None:
        values, valid = image.read(window)
        scaled, xp = normalisation.scaled(values), array_module(values)
        if valid is None:
            means = cell_means(scaled, factor)
        else:
            with np.errstate(invalid="ignore"):
                means = cell_means(xp.where(valid, scaled, 0), factor) / cell_means(valid.astype(np.float32), factor)
        corner = cells(window.start, factor)
        out[(slice(None), *Window(corner, cells(window.stop, factor)).slices)] = to_host(means)

    with stage("overview"):
        parallel_map(fill, Window.whole(image.extent).tiles(block, image.extent))
    depth, height, width = (size * f for size, f in zip(relative_spacing(image), factor, strict=True))
    return Image(out, "czyx", image.color, tuple(range(len(out))), spacing=(depth, height, width))

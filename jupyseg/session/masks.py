"""From the `mask` setting to the regions that a project stores, and back."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from ..pipeline.frames import by_frame
from ..pipeline.inputs import inside_of, masks_for
from ..project.raster import Raster
from .errors import IMAGE_ERRORS
from .gallery import Gallery


def regions_from(mask: Any, gallery: Gallery) -> dict[int, Raster]:
    """What lies outside `mask`, by index, for each image that it gives a mask."""
    regions: dict[int, Raster] = {}
    made: dict[Hashable, Raster] = {}
    each = by_frame(mask, gallery.timed, flat=True) if gallery.timed else masks_for(mask, len(gallery))
    for index, own in enumerate(each):
        if own is None:
            continue
        try:
            shape = gallery.shape(index)
        except IMAGE_ERRORS:
            if not gallery.many:
                raise
            continue  # it has no result either
        if (id(own), shape) not in made:
            made[id(own), shape] = Raster.of(~inside_of(own, shape))
        regions[index] = made[id(own), shape]
    return regions


class MaskSetting:
    """The `mask` setting for a gallery's regions. It is the same object for as long as they stay the same."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._regions: Mapping[int, Raster] = {}
        self._arrays: dict[Hashable, np.ndarray] = {}
        self._setting: Any = None

    def of(self, regions: Mapping[int, Raster]) -> Any:
        """None, a read-only array that is true inside, or for a list of images a list of those."""
        if regions != self._regions:
            held, self._arrays, self._regions = self._arrays, {}, regions
            masks: list[np.ndarray | None] = [None] * len(self._gallery)
            for index, outside in regions.items():
                # By content, so that a thousand images with one mask have one array.
                if (content := (outside.shape, frozenset(outside.tiles.items()))) not in self._arrays:
                    self._arrays[content] = held[content] if content in held else ~outside.array()
                    self._arrays[content].flags.writeable = False
                masks[index] = self._arrays[content]
            self._setting = masks if regions and self._gallery.many else masks[0]
        return self._setting

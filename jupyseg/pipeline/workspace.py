"""A segmenter's images with their masks, and the checking of what is marked on them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.cache import cached_property
from ..core.marks import Marks
from ..image import Image
from ..image.collection import ImageCollection
from ..io.readers.folders import image_names
from ..io.readers.pairing import matched_seeds
from ..io.readers.seeds import check_seeds, open_seeds, refuse_mask
from .frames import by_frame
from .inputs import files_of, masked, masks_for, snapshots
from .plan import Labels


class Workspace:
    """The `images` are a list that the user gave (`many`), the time points of the image `timed`, or one image."""

    def __init__(self, images: ImageCollection, many: bool, timed: Image | None, mask: Any) -> None:
        self.images, self.many, self.timed = images, many, timed
        self._masks = snapshots(self._masks_for(mask))
        self.files = {path for source in (*images.sources, *self._masks) for path in files_of(source)}
        """Those that no export may overwrite: the images, the masks, and the guesses and seeds so far."""

    def __len__(self) -> int:
        return len(self.images)

    @cached_property
    def names(self) -> list[str]:
        return image_names(self.images.sources)

    def has_mask(self, mask: Any) -> bool:
        return all(map(np.array_equal, self._masks, self._masks_for(mask)))

    def _masks_for(self, mask: Any) -> list[Any]:
        return by_frame(mask, self.timed, flat=True) if self.timed else masks_for(mask, len(self))

    def image(self, index: int) -> Image:
        """An image as it is read, with no data outside its mask."""
        self.images.layout(index)
        return self.loader(index)()

    def loader(self, index: int) -> Callable[[], Image]:
        """What gives an image as it reads now. A file is opened again if the cache has dropped it."""
        opened, mask = partial(self.images.opened, index, self.images.seeds_shape(index)), self._masks[index]
        kept, key = self.images.cache, object()

        def load() -> Image:
            if (image := opened()).time is None:
                raise ValueError(
                    f"{image!r} has both time and depth, so it cannot be one of a list. Segment it alone, and use "
                    "its model for the others."
                )
            outside = image.mask
            if mask is not None:
                outside = kept.get(key, lambda: masked(image, mask).mask, lambda own: prod(own.extent))
            if outside is image.mask and not self.files:
                return image
            return replace(image, mask=outside, files=(*image.files, *self.files))

        return load

    def each(self, given: Any) -> list[Any]:
        """Seeds, pins or guesses, as one entry for each image."""
        if given is None:
            return [None] * len(self)
        if self.timed:
            self.files.update(files_of(given))
            return by_frame(given, self.timed)
        return matched_seeds(given if self.many else [given], self.images.sources)

    def marks(self, seeds: Sequence[Any], one_class: bool, has_255: bool) -> dict[int, Marks]:
        """Each image's marks, if it has any. Their shape may settle how it is read.

        Seeds that look like a binary mask are refused, unless `one_class` is enough or a class has the value 255.
        """
        found, alone = {}, sum(own is not None for own in seeds) == 1 and not one_class
        for index, source in enumerate(seeds):
            if source is not None:
                layout = self.images.layout(index, np.shape(own := open_seeds(source)))
                if own is not source:  # a file says more than its values, which the image may contradict
                    self.files.update(files_of(source))
                    own = open_seeds(source, self.images.image(index), alone=alone)
                if marks := Marks.of(check_seeds(own, layout.pixel_shape)):
                    found[index] = marks
                    if alone and not has_255:
                        refuse_mask(marks.values.astype(getattr(own, "dtype", np.uint8)), "The seeds' array", False)
        return found

    def pins(self, pins: Sequence[Any]) -> dict[int, Marks]:
        """Each image's pinned pixels, if it has any."""
        if all(own is None for own in pins):
            return {}
        from ..objects.pins import check_numbering  # not above: it loads Numba

        found = {}
        for index, own in enumerate(pins):
            if own is not None:
                self.files.update(files_of(own))
                if pinned := Marks.of(check_numbering(open_seeds(own), self.images.layout(index).pixel_shape)):
                    is_time = pinned.extent[0] > 1 and self.images.image(index).is_time
                    found[index] = _by_frame(pinned) if is_time else pinned
        return found

    def reader(self, index: int, labels: ArrayLike | Labels) -> Labels:
        """An image's finished labels, as a function of a window."""
        if callable(labels):
            return labels
        checked = check_seeds(labels, self.images.layout(index).pixel_shape)
        return lambda window: checked.reshape(-1, *checked.shape[-2:])[window.slices]


def _by_frame(pins: Marks) -> Marks:
    """Pins with numbers of their own in each frame, since an object belongs to one."""
    keys = pins.values.astype(np.int64) * pins.extent[0] + pins.coordinates()[0]
    keys = keys if keys.max() < 2**31 else np.unique(keys, return_inverse=True)[1] + 1
    return Marks(pins.extent, pins.positions, np.where(pins.values > 0, keys, pins.values).astype(np.int32))

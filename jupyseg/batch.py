"""Predicting lazily with Dask, on one machine or a cluster.

Blocks are whole numbers of the tiles that a large image is solved in anyway, so the labels are those of the
same image in memory, however it is chunked.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import accumulate, pairwise
from math import isqrt
from typing import TYPE_CHECKING, Any

import numpy as np

from .device import DEVICES
from .extras import require
from .image import Image
from .memo import Memo, once
from .parts import chosen
from .result import Result
from .scene import Prepared
from .window import Extent, Window, triple

if TYPE_CHECKING:
    from .model import Model

_BLOCK_BYTES = 1 << 24  # of input: long enough to dwarf a task's overhead, and small beside a worker's memory


def predict_lazily(model: Model, image: Image, device: str = "auto") -> Result:
    """A result whose labels and probabilities are Dask arrays, of an image that is one or lies on disk."""
    require("dask.array", "dask", "Predicting lazily")
    solution = LazySolution(model, image, chosen("device", device, DEVICES))
    return Result(lambda: solution, model.classes, lambda: model)


class LazySolution:
    nearness = 0.0
    lazy = True

    def __init__(self, model: Model, image: Image, device: str) -> None:
        self._device = device  # only its name: the GPUs are the workers'
        # The image's scale has been checked as a whole; a block, which may be blank, must not be checked again.
        checked = replace(model.recipe.normalisation, dtype=image.dtype.name)
        self.image, self._model = image, replace(model, recipe=replace(model.recipe, normalisation=checked))
        self.marked = np.array([entry.value for entry in model.classes], np.uint8)

    @once
    def labels(self) -> Any:
        return self._mapped(probabilities=False)[0]

    @once
    def probabilities(self) -> Any:
        return self._mapped(probabilities=True)

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.labels[window.slices][:, ::step, ::step].compute()

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.probabilities[(slice(None), *window.slices)][..., ::step, ::step].compute()

    def _mapped(self, probabilities: bool) -> Any:
        import dask
        import dask.array as da

        image, model = self.image, self._model
        planes = []
        if hasattr(image.data, "dask"):
            planes = [image.planar()] + ([image.mask.planar().any(axis=0, keepdims=True)] if image.mask else [])
        prepared = Prepared(lambda: image, model.recipe, Memo(1))
        tile = next(prepared.tiles(prepared.whole)).shape
        side = min(2048, isqrt(_BLOCK_BYTES // (tile[0] * image.stored_channels * image.dtype.itemsize)))
        wanted = planes[0].chunksize[1:] if planes else (1, side, side)
        blocks = tuple(map(_block_sizes, image.extent, wanted, tile, model.halo))
        halo = triple(h * (len(sizes) > 1) for h, sizes in zip(model.halo, blocks, strict=True))
        work = _Work(model, replace(image, data=None, mask=None) if planes else image, blocks, halo, probabilities)
        dtype = np.float32 if probabilities else np.uint8
        keywords = {
            "device": self._device,
            "chunks": ((len(model.classes) if probabilities else 1,), *blocks),
            "meta": np.empty((0, 0, 0, 0), dtype),
            "dtype": dtype,
            "work": dask.delayed(work, traverse=False),  # one copy in the graph, not one a block
        }
        if not planes:
            # Each task reads its own halo from the file. Passing halos between tasks would hold rows of blocks.
            return da.map_blocks(_predict_block, **keywords)
        planes = [array.rechunk((-1, *blocks)) for array in planes]
        return da.map_overlap(
            _predict_block, *planes, depth=(0, *halo), boundary="none", trim=False, align_arrays=False, **keywords
        )


def _block_sizes(length: int, chunk: int, tile: int, halo: int) -> tuple[int, ...]:
    """Blocks of whole tiles, about `chunk` long. None is thinner than the halo."""
    size = tile * max(round(chunk / tile), -(-halo // tile), 1)
    starts = range(0, max(1, length - halo + 1), size)
    return tuple(stop - start for start, stop in pairwise([*starts, length]) if stop > start)


class _Work:
    """What every block's task needs to know. It holds no pixels."""

    def __init__(
        self, model: Model, image: Image, blocks: tuple[tuple[int, ...], ...], halo: Extent, probabilities: bool
    ) -> None:
        self.model, self.image, self.halo, self.probabilities = model, image, halo, probabilities
        self.borders = [list(accumulate(sizes, initial=0)) for sizes in blocks]


def _predict_block(*planes: Any, work: _Work, device: str, block_id: tuple[int, ...]) -> np.ndarray:
    start, stop = (triple(at[i + k] for at, i in zip(work.borders, block_id[1:], strict=True)) for k in (0, 1))
    window, extent = Window(start, stop), triple(at[-1] for at in work.borders)
    image, grown = work.image, window.grown(work.halo, extent)
    planes = planes or tuple(part.read_stored(grown) for part in (image, image.mask) if part)
    data, *mask = (_Placed(block, grown, extent) for block in planes)
    image = replace(image, data=data, axes="czyx", mask=Image(mask[0], "czyx") if mask else None)
    result = work.model.predict(image, device=device)
    return result.probabilities_in(window) if work.probabilities else result.labels_in(window)[None]


class _Placed:
    """A block that answers for its part of the whole (channels, slices, rows, cols) array."""

    def __init__(self, block: Any, window: Window, extent: Extent) -> None:
        self._block, self._corner = block, window.start
        self.shape, self.dtype = (len(block), *extent), block.dtype

    def __getitem__(self, index: tuple[slice, ...]) -> Any:
        channels, *parts = index
        moved = (slice(p.start - c, p.stop - c, p.step) for p, c in zip(parts, self._corner, strict=True))
        return self._block[(channels, *moved)]

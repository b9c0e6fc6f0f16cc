"""Predicting lazily with Dask, on one machine or a cluster.

Blocks are whole numbers of the tiles that a large image is solved in anyway, so the labels are those of the
same image in memory, however it is chunked.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from math import isqrt
from typing import Any

import numpy as np

from ..backend.device import DEVICES
from ..core.cache import cached_property
from ..core.extras import require
from ..core.registry import chosen
from ..core.window import Extent, Window, triple
from ..image import Image
from ..image.adaptation import Adaptation
from ..image.lighting import light_windows
from ..image.reference import Reference
from .calibration import choose_device
from .predict import Predictor
from .solution import planes_by_class

_BLOCK_BYTES = 1 << 24  # of input: long enough to dwarf a task's overhead, and small beside a worker's memory


class LazySolution:
    """Labels and probabilities as Dask arrays, of an image that is one or lies on disk.

    There is a plane of probabilities for each of the class `values`. `device` is a name: the GPUs are the workers'.
    """

    nearness = 0.0

    def __init__(self, predictor: Predictor, image: Image, values: Sequence[int], device: str) -> None:
        require("dask.array", "dask", "Predicting lazily")
        self._predictor, self.image, self._device = predictor, image, chosen("device", device, DEVICES)
        self.marked = np.array(values, np.uint8)

    @cached_property
    def labels(self) -> Any:
        return self._mapped(probabilities=False)[0]

    @cached_property
    def probabilities(self) -> Any:
        return self._mapped(probabilities=True)

    def labels_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.labels[window.slices][:, ::step, ::step].compute()

    def probabilities_in(self, window: Window, step: int, exact: bool) -> np.ndarray:
        return self.probabilities[(slice(None), *window.slices)][..., ::step, ::step].compute()

    @cached_property
    def adaptation(self) -> Any:
        """The image's `Adaptation` or None, delayed. One task finds it for all blocks."""
        from dask import delayed

        if self._predictor.reference.exposure is None:
            return delayed(None)
        windows = light_windows(self.image.extent)
        parts = [[plane[(slice(None), *window.slices)] for plane in self.planes] for window in windows]
        known = delayed((self._predictor.reference, self.described), traverse=False)
        return delayed(_adaptation)(known, self.image.extent, parts)

    def adapted(self, job: Any) -> Any:
        """A dataclass, delayed, with its `image` adapted. There is one copy in the graph, not one a block."""
        from dask import delayed

        return delayed(_with_adaptation)(delayed(job, traverse=False), self.adaptation)

    @cached_property
    def planes(self) -> list[Any]:
        """The data and any mask as Dask arrays; nothing for an image that tasks read from its file."""
        image = self.image
        if not hasattr(image.data, "dask"):
            return []
        return [image.planar()] + ([image.mask.planar().any(axis=0, keepdims=True)] if image.mask else [])

    @property
    def described(self) -> Image:
        """The image as tasks get it: without the pixels that come to them as blocks."""
        return replace(self.image, data=None, mask=None) if self.planes else self.image

    def _mapped(self, probabilities: bool) -> Any:
        import dask.array as da

        image, planes = self.image, self.planes
        tile, reach = self._predictor.blocks(image.extent)
        side = min(2048, isqrt(_BLOCK_BYTES // (tile[0] * image.stored_channels * image.dtype.itemsize)))
        wanted = planes[0].chunksize[1:] if planes else (1, side, side)
        blocks = tuple(map(_block_sizes, image.extent, wanted, tile, reach))
        halo = triple(h * (len(sizes) > 1) for h, sizes in zip(reach, blocks, strict=True))
        borders = [list(accumulate(sizes, initial=0)) for sizes in blocks]
        job = _Job(self._predictor, self.described, borders, halo, self.marked.tolist() if probabilities else None)
        dtype = np.float32 if probabilities else np.uint8
        keywords = {
            "device": self._device,
            "chunks": ((len(self.marked) if probabilities else 1,), *blocks),
            "meta": np.empty((0, 0, 0, 0), dtype),
            "dtype": dtype,
            "job": self.adapted(job),
        }
        if not planes:
            # Each task reads its own halo from the file. Passing halos between tasks would hold rows of blocks.
            return da.map_blocks(_predict_block, **keywords)
        planes = [array.rechunk((-1, *blocks)) for array in planes]
        return da.map_overlap(
            _predict_block, *planes, depth=(0, *halo), boundary="none", trim=False, align_arrays=False, **keywords
        )


def _adaptation(known: tuple[Reference, Image], extent: Extent, parts: list[list[Any]]) -> Adaptation | None:
    reference, image = known
    pairs = zip(parts, light_windows(extent), strict=True)
    return reference.adaptation([placed_image(image, planes, window, extent) for planes, window in pairs])


def _with_adaptation(job: Any, adaptation: Adaptation | None) -> Any:
    return replace(job, image=replace(job.image, adaptation=adaptation))


def _block_sizes(length: int, chunk: int, tile: int, halo: int) -> tuple[int, ...]:
    """Blocks of whole tiles, about `chunk` long. None is thinner than the halo."""
    size = tile * max(round(chunk / tile), -(-halo // tile), 1)
    starts = range(0, max(1, length - halo + 1), size)
    return tuple(stop - start for start, stop in pairwise([*starts, length]) if stop > start)


@dataclass(frozen=True, eq=False)
class _Job:
    """What every block's task needs to know. It holds no pixels."""

    predictor: Predictor
    image: Image
    borders: list[list[int]]
    """Where the blocks start and end along each axis."""
    halo: Extent
    values: list[int] | None
    """The classes to give probabilities for, or None for labels."""


def _predict_block(*planes: Any, job: _Job, device: str, block_id: tuple[int, ...]) -> np.ndarray:
    start, stop = (triple(at[i + k] for at, i in zip(job.borders, block_id[1:], strict=True)) for k in (0, 1))
    window, extent = Window(start, stop), triple(at[-1] for at in job.borders)
    image = placed_image(job.image, planes, window.grown(job.halo, extent), extent)
    solution = job.predictor.solve(image, choose_device(device, lambda: window.size, keep=False))
    if job.values is None:
        return solution.labels_in(window, 1, True)[None]
    return planes_by_class(solution.probabilities_in(window, 1, True), solution.marked, job.values)


def placed_image(image: Image, planes: Sequence[Any], window: Window, extent: Extent) -> Image:
    """An image that can be read in one window: from `planes`, its data and any mask there, or else from its file."""
    planes = planes or [part.read_stored(window) for part in (image, image.mask) if part]
    data, *mask = (_Placed(block, window, extent) for block in planes)
    return replace(image, data=data, axes="czyx", mask=Image(mask[0], "czyx") if mask else None)


class _Placed:
    """A block that answers for its part of the whole (channels, slices, rows, cols) array."""

    def __init__(self, block: Any, window: Window, extent: Extent) -> None:
        self._block, self._corner = block, window.start
        self.shape, self.dtype = (len(block), *extent), block.dtype

    def __getitem__(self, index: tuple[slice, ...]) -> Any:
        channels, *parts = index
        moved = (slice(p.start - c, p.stop - c, p.step) for p, c in zip(parts, self._corner, strict=True))
        return self._block[(channels, *moved)]

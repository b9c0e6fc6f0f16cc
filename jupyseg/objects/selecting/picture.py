"""A part of one slice, prepared for any click on it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...backend.arrays import to_host
from ...backend.dispatch import infer
from ...core.window import Extent, Window, triple
from ...image import Image
from ...image.filters import blur
from ...image.normalisation import Normalisation, Patch
from ...image.resampling import enlarge
from ...image.view import View
from ...priors.learned.grid_features import boundary_inputs, descriptors, grid_cell
from ...priors.learned.weights import shipped
from .boxes import Box, Raster

BYTE = 255
LOWEST = np.array([-0.1, -0.75, -0.75], np.float32)[:, None, None]
SPAN = np.array([1.25, 1.5, 1.5], np.float32)[:, None, None]
"""The range of the three colour planes. They are kept on a scale of 0..255, so that training can hold many as bytes."""


class Slices(NamedTuple):
    """An image, cut into slices along the first of `axes`."""

    image: Image
    axes: Extent = (0, 1, 2)

    @property
    def extent(self) -> Extent:
        return triple(self.image.extent[axis] for axis in self.axes)

    @property
    def spacing(self) -> tuple[float, float, float]:
        depth, height, width = ((self.image.spacing or (1, 1, 1))[axis] for axis in self.axes)
        return depth, height, width

    @property
    def box(self) -> Box:
        return np.array([(0, 0), self.extent[1:]], np.float64)

    def in_image(self, window: Window) -> Window:
        """A window of these slices, in the image's own axes."""
        return Window(*(triple(np.take(corner, np.argsort(self.axes))) for corner in window))

    def read(self, z: int, box: Box, step: int = 1) -> Image:
        """Every `step`th pixel of a box with whole corners, as an image in memory."""
        window, own = self.in_image(Window(triple((z, *box[0])), triple((z + 1, *box[1])))), self.axes == (0, 1, 2)
        values, valid = self.image.read(window, step if own else 1)
        every: Any = (..., *[slice(None, None, 1 if own else step)] * 2)
        values = to_host(values).transpose(0, *np.add(self.axes, 1))[every]
        mask = None if valid is None else Image(~to_host(valid).transpose(self.axes)[every], "zyx")
        return Image(values, "czyx", self.image.color, tuple(range(len(values))), mask=mask, spacing=self.spacing)

    def has_data(self, z: int, point: np.ndarray) -> bool:
        return self.read(z, np.floor([point, point + 1])).mask is None

    def patch(self, z: int, box: Box, step: int, normalisation: Normalisation | None = None) -> Patch:
        """A box, `step` times smaller. At most four pixels are read for each of the patch's, whatever the step."""
        means = min(step, 2)
        part = self.read(z, box, step // means)
        view = View(Window.whole(part.extent), (1, means, means))
        patch = (normalisation or Normalisation.fit(part)).patch(part, Window.whole(view.extent), np, view)
        return replace(patch, values=np.ascontiguousarray(patch.values))


class Picture(NamedTuple):
    """Its `box` and all places on it are in the pixels of the whole slice."""

    planes: Raster
    """Three of colour, the odds of a boundary, the roughness, and whether there is data."""
    box: Box
    """What it shows. The last cells of `planes` may reach past that."""
    step: int
    normalisation: Normalisation

    @property
    def nbytes(self) -> int:
        return int(self.planes.values.nbytes)

    @property
    def in_color(self) -> bool:
        chroma = self.planes.values[1:3, ::8, ::8]
        return bool(np.ptp(chroma, axis=(1, 2)).max() > 2)

    @classmethod
    def of(cls, patch: Patch, box: Box, step: int = 1) -> Picture:
        # Cells of more than 4 pixels would hide the small objects of a large picture.
        cell = min(max(grid_cell(patch.window.shape), (1, 2, 2)), (1, 4, 4))
        color, energies = descriptors(patch, cell)
        inputs = boundary_inputs(color, energies)
        boundary = 0.5 + 0.5 * np.tanh(0.5 * infer(shipped("boundaries"), [inputs[:1]], inputs[1:])[0])
        roughness = np.log(blur(energies[4:5], 1) + 0.004) / 5 + 1.1
        planes = np.zeros((6, *patch.window.shape[1:]), np.float32)
        chroma = patch.tones[1:3] if patch.is_rgb or len(patch.normalisation.mixing) else patch.tones[:2] - patch.gray
        planes[0], planes[1 : 1 + len(chroma)] = patch.gray[0, 0], chroma[:, 0]
        planes[:3] -= LOWEST
        planes[:3] /= SPAN
        planes[3:5] = enlarge(np.concatenate([boundary, roughness]), cell, patch.window)[:, 0]
        planes[5] = 1 if patch.valid is None else patch.valid[0]
        planes *= BYTE
        covered = np.array([box[0], box[0] + np.multiply(planes.shape[1:], step)])
        return cls(Raster(planes, covered), box, step, patch.normalisation)

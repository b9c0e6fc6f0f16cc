"""An image on a coarse grid, before any mark: where its boundaries are, and what its regions look like."""

from __future__ import annotations

from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from ...backend.arrays import Array, all_to_host, array_module, to_host
from ...backend.dispatch import infer, kernels_for
from ...core.window import Extent, Window, cells
from ...costs.edges import steps
from ...features.base import Planes, as_bytes
from ...features.filters import oriented_energy
from ...image.filters import blur, slope
from ...image.normalisation import Patch
from ...image.resampling import cell_means, enlarge
from ...image.view import View
from .weights import shipped

_CELLS = 26_000  # in a slice of the grid, at most: the networks see every image at about one size
_STACK_CELLS = 100_000
_MODES = 5


FAR = 1e4
"""The distance of a cell that no path has reached yet."""


class GridFeatures(NamedTuple):
    """Arrays are (planes, slices, rows, cols) over the cells, unless they say otherwise.

    They lie on the host. A grid is small at any size of image, and a GPU would only idle through its many short steps.
    """

    cell: Extent
    lengths: tuple[float, float, float]
    """A cell's depth, height and width, with the shorter side as 1."""
    context: dict[str, np.ndarray]
    """(slices, rows, cols) float32 planes by name, which the fusion network reads as they are."""
    boundary_cost: np.ndarray
    """(slices, rows, cols): the cost of a step through each cell, by the learned boundaries."""
    color_cost: np.ndarray
    """The same, by change of colour."""
    slice_cost: np.ndarray
    """The cost of a step to the next slice."""
    region_features: np.ndarray
    """uint8 planes of wide colour and texture."""
    valid: np.ndarray
    """(slices, rows, cols): whether all of a cell has data."""

    @property
    def nbytes(self) -> int:
        return sum(getattr(field, "nbytes", 0) for field in (*self, *self.context.values()))


def grid_cell(extent: Extent, depth: float = 1) -> Extent:
    """The pixels of a cell, for slices that are `depth` pixels apart. Only a small volume has a cell for each."""
    deep, side = 1, 1 if extent[0] > 1 else 2
    while extent[1] * extent[2] > _CELLS * side**2:
        side *= 2
    while prod(cells(extent, (deep, side, side))) > _STACK_CELLS:
        if (deep + 1) * depth <= 4 * side or side > 2:
            deep += 1
        else:
            side *= 2
    return deep, side, side


def in_slabs(patch: Patch, deep: int) -> Patch:
    """A patch with each run of `deep` slices averaged, as a grid's cells are."""
    if deep == 1:
        return patch
    cell, view = (deep, 1, 1), patch.view.part(View(patch.window, (deep, 1, 1)))
    valid = None if patch.valid is None else cell_means(patch.valid.view(np.uint8), cell) > 0.999
    return replace(
        patch, values=cell_means(patch.values, cell), valid=valid, view=view, window=Window.whole(view.extent)
    )


def descriptors(patch: Patch, cell: Extent) -> tuple[Array, Array]:
    """Three colour planes at twice the grid's resolution, and 14 of texture energy on the grid."""
    xp, side = array_module(patch.values), cell[1]
    slices, rows, cols = cells(patch.window.shape, cell)
    chroma = patch.tones[1:3] if patch.is_rgb or len(patch.normalisation.mixing) else patch.tones[:2] - patch.gray

    def at(planes: Array, times: int) -> Array:
        """`planes` at exactly `times` the grid's resolution."""
        if side > times:
            planes = cell_means(planes, (1, side // times, side // times))
        finer = max(1, times // side)
        return enlarge(planes, (1, finer, finer), Window.whole((slices, rows * times, cols * times)))

    color = xp.zeros((3, slices, 2 * rows, 2 * cols), np.float32)
    color[:1], color[1 : 1 + len(chroma)] = at(patch.gray, 2), at(chroma, 2)
    gray, energies = at(patch.gray, 4), []
    for times in (4, 2, 1):
        smooth = blur(gray, 0.7)
        energies.append(cell_means(oriented_energy(gray), (1, times, times)))
        if times > 1:
            # Bright specks on dark ground and dark ones on bright have the same oriented energy.
            energies.append(cell_means(xp.maximum(gray - blur(smooth, 2), 0) ** 2, (1, times, times)) ** 0.5)
            gray = cell_means(smooth, (1, 2, 2))
    return color, xp.concatenate(energies)


def boundary_inputs(color: Array, energies: Array) -> Array:
    """What the boundary network reads: each cell's four colours as differences, and its texture."""
    xp = array_module(color)
    mean = cell_means(color, (1, 2, 2))
    corners = [8 * (color[..., y::2, x::2] - mean) for y, x in ((0, 0), (0, 1), (1, 0))]
    return xp.concatenate([6 * (mean - blur(mean, 3)), *corners, 2 * mean[:1] - 1, 0.7 * xp.log(energies + 0.01) + 2.3])


def grid_features(patch: Patch, cell: Extent) -> GridFeatures:
    """Of a patch that is `in_slabs` of the cell's depth."""
    xp, whole_cell, cell = array_module(patch.values), cell, (1, cell[1], cell[2])
    color, energies = descriptors(patch, cell)
    inputs = boundary_inputs(color, energies)
    boundary = 1 / (1 + xp.exp(-xp.clip(infer(shipped("boundaries"), [inputs[:1]], inputs[1:])[0], -20, 20)))

    tones, texture = cell_means(patch.tones, cell), xp.log(blur(energies, 1.5) + 0.004)
    modes = _slow_modes(xp.concatenate([texture, 8 * blur(tones, 1.5)]))
    change, shift = cell_means(slope(blur(color, 0.7)), (1, 2, 2)), slope(blur(modes, 1.5))
    change, shift = change / (change.mean() + 1e-3), shift / (shift.mean() + 1e-3)
    boundary_cost = boundary**2 * 30 + 0.02

    # A region that is far from the image's border, across boundaries, is more likely an object than its background.
    enclosure = xp.full_like(boundary, FAR)
    enclosure[..., 0, :] = enclosure[..., -1, :] = enclosure[..., 0] = enclosure[..., -1] = 0
    kernels_for(enclosure).geodesic(enclosure, boundary_cost, xp.full_like(boundary, FAR), (1, 1, 1), 2)

    context = {
        "boundary": 3 * boundary[0],
        "colour change": xp.log(change[0] + 0.2),
        "texture change": xp.log(shift[0] + 0.2),
        "lightness": 2 * color[0, :, ::2, ::2] - 1,
        "roughness": 0.7 * texture[4] + 2.8,
        "enclosure": 0.8 * xp.log(enclosure[0] + 1) - 1.5,
    }
    centred = tones if patch.is_rgb else tones - 0.5
    region_features = [
        Planes("modes", modes, -16, 16),
        Planes("texture", texture, -5.6, -0.6),
        Planes("tones", xp.concatenate([blur(centred, 2), centred]), -1, 1.1, root=True),
    ]
    depth, height, width = patch.spacing
    valid = xp.ones(patch.window.shape, bool) if patch.valid is None else patch.valid
    costs = boundary_cost[0], change[0] ** 2 * 0.3 + 0.02, xp.square(20 * steps(tones)[-1])
    features = xp.concatenate([as_bytes(planes) for planes in region_features])
    found = all_to_host([*context.values(), *costs, features, cell_means(valid.view(np.uint8), cell) > 0.999])
    lengths = depth / cell[1], height, width
    return GridFeatures(whole_cell, lengths, dict(zip(context, found, strict=False)), *found[len(context) :])


def _slow_modes(planes: Array) -> Array:
    """The mixtures of `planes` that vary most over the image, for how little they vary between near cells.

    This is slow feature analysis (Wiskott and Sejnowski, 2002): with no labels, it finds what tells one
    textured region from another, and ignores what flickers within each.
    """
    xp, lag = array_module(planes), 4
    sample = to_host(planes[:, :: max(1, planes.shape[1] // 4), ::lag, ::lag]).astype(np.float64)
    near = np.concatenate([np.diff(sample, axis=axis).reshape(len(planes), -1) for axis in (2, 3)], axis=1)
    sample = sample.reshape(len(planes), -1)
    mean = sample.mean(axis=1, keepdims=True)
    noise = np.einsum("in,jn->ij", near, near) / (2 * near.shape[1] + 1) + 2e-3 * np.eye(len(planes))
    whiten = np.linalg.inv(np.linalg.cholesky(noise))
    covariance = np.einsum("in,jn->ij", sample - mean, sample - mean) / sample.shape[1]
    mixes = np.linalg.eigh(whiten @ covariance @ whiten.T)[1][:, ::-1][:, :_MODES].T @ whiten
    mixes *= np.where(mixes.sum(axis=1, keepdims=True) < 0, -1, 1)
    centred = planes - xp.asarray(mean.astype(np.float32))[..., None, None]
    # Not einsum, for which CuPy needs cuBLAS.
    return xp.stack(
        [(centred * mix).sum(axis=0) for mix in xp.asarray(mixes.astype(np.float32))[..., None, None, None]]
    )

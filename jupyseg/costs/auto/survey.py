"""An image on a coarse grid, before any stroke: where its boundaries are, and what its regions look like."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...features.base import Planes, as_bytes
from ...features.dinov2 import spread_over
from ...features.filters import SAME, SLOPE, oriented_energy
from ...grid import blur, cell_means, correlate, enlarge
from ...kernels import Array, array_module, loops, to_host
from ...network import shipped
from ...normalisation import Patch
from ...window import Extent, Window, cells
from ..edges import pixel_size, steps
from .tokens import embedding

_CELLS = 26_000  # in a slice of the grid, at most: the networks see every image at about one size
_MODES = 5
FAR = 1e4


class Survey(NamedTuple):
    cell: Extent
    lengths: tuple[float, float, float]
    """A cell's depth, height and width, with the shorter side as 1."""
    scenery: Array
    """float32 planes that the fusion network reads as they are."""
    frictions: Array
    """The price of crossing each cell: by the learned boundaries, and by change of colour."""
    across: Array
    """The price of a step to the next slice."""
    enclosure: Array
    """The log distance from the image's border, across boundaries."""
    looks: Array
    """uint8 planes of colour and texture."""
    valid: Array
    """Whether all of a cell has data."""
    embedding: np.ndarray | None = None
    """A backbone's view of the image."""

    @property
    def nbytes(self) -> int:
        return sum(getattr(field, "nbytes", 0) for field in self)


def with_backbone(found: Survey, tokens: np.ndarray) -> Survey:
    """`found` with a pretrained network's tokens, and how fast they change as more scenery."""
    xp, planes = array_module(found.scenery), embedding(tokens)
    change = spread_over(_slope(xp.asarray(planes)), found.valid.shape)
    return found._replace(scenery=xp.concatenate([found.scenery, 6 * change - 2]), embedding=planes)


def grid_cell(extent: Extent) -> Extent:
    side = 2
    while extent[1] * extent[2] > _CELLS * side**2:
        side *= 2
    return 1, side, side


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


def survey(patch: Patch) -> Survey:
    xp, cell = array_module(patch.values), grid_cell(patch.window.shape)
    color, energies = descriptors(patch, cell)
    inputs = boundary_inputs(color, energies)
    boundary = 1 / (1 + xp.exp(-xp.clip(shipped("boundaries")([inputs[:1]], inputs[1:])[0], -20, 20)))

    tones, texture = cell_means(patch.tones, cell), xp.log(blur(energies, 1.5) + 0.004)
    modes = _slow_modes(xp.concatenate([texture, 8 * blur(tones, 1.5)]))
    change, shift = cell_means(_slope(blur(color, 0.7)), (1, 2, 2)), _slope(blur(modes, 1.5))
    change, shift = change / (change.mean() + 1e-3), shift / (shift.mean() + 1e-3)
    frictions = xp.concatenate([boundary**2 * 30, change**2 * 0.3]) + 0.02

    enclosure = xp.full_like(boundary, FAR)
    enclosure[..., 0, :] = enclosure[..., -1, :] = enclosure[..., 0] = enclosure[..., -1] = 0
    loops(enclosure).geodesic(enclosure, frictions[:1], xp.full_like(boundary, FAR), (1, 1, 1), 2)
    enclosure = 0.8 * xp.log(enclosure + 1) - 1.5

    lightness, roughness = 2 * color[:1, :, ::2, ::2] - 1, 0.7 * texture[4:5] + 2.8
    scenery = [3 * boundary, xp.log(change + 0.2), xp.log(shift + 0.2), lightness, roughness, enclosure]
    centred = tones if patch.is_rgb else tones - 0.5
    looks = [
        Planes("modes", modes, -16, 16),
        Planes("texture", texture, -5.6, -0.6),
        Planes("tones", xp.concatenate([blur(centred, 2), centred]), -1, 1.1, root=True),
    ]
    depth, height, width = pixel_size(patch.image)
    valid = xp.ones(patch.window.shape, bool) if patch.valid is None else patch.valid
    return Survey(
        cell=cell,
        lengths=(depth / cell[1], height, width),
        scenery=xp.concatenate(scenery),
        frictions=frictions,
        across=xp.square(20 * steps(tones)[-1]),
        enclosure=enclosure,
        looks=xp.concatenate([as_bytes(planes) for planes in looks]),
        valid=cell_means(valid.view(np.uint8), cell) > 0.999,
    )


def _slope(planes: Array) -> Array:
    xp = array_module(planes)
    squares = xp.square(correlate(planes, SLOPE, SAME)) + xp.square(correlate(planes, SAME, SLOPE))
    return xp.sqrt(squares.sum(axis=0, keepdims=True))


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
    spread = np.einsum("in,jn->ij", sample - mean, sample - mean) / sample.shape[1]
    mixes = np.linalg.eigh(whiten @ spread @ whiten.T)[1][:, ::-1][:, :_MODES].T @ whiten
    mixes *= np.where(mixes.sum(axis=1, keepdims=True) < 0, -1, 1)
    centred = planes - xp.asarray(mean.astype(np.float32))[..., None, None]
    return xp.einsum("mc,czyx->mzyx", xp.asarray(mixes.astype(np.float32)), centred)

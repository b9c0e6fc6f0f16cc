"""The position and shape of numbered objects."""

import numpy as np

from ..backend.cpu.jit import compiled

# The length that a border pixel adds, by its neighbours on the border: 2 for each side and 10 for each corner.
# Benkrid and Crookes's weights, as in skimage.measure.perimeter.
_STEPS = np.zeros(50)
_STEPS[[4, 6, 14, 16, 24, 26]], _STEPS[[20, 32]], _STEPS[[12, 22]] = 1, 2**0.5, (1 + 2**0.5) / 2


def geometry(objects: np.ndarray, count: int, spacing: tuple[float, ...]) -> dict[str, np.ndarray]:
    """Pixel counts, centroids (in pixels) and, for a flat map, shape, as `skimage.measure.regionprops` has them.

    That takes a Python call for each object; this takes one pass for all.
    """
    sums = np.zeros((count + 1, 10))
    _moments(objects.reshape(-1, *objects.shape[-2:]), sums)
    pixels, first, means = sums[1:, 0], sums[1:, 1:4].T, (sums[1:, 4:] / sums[1:, :1]).T
    found = {"pixels": pixels.astype(int)}
    for axis, name in enumerate(("slice", "row", "col")[-objects.ndim :], 3 - objects.ndim):
        found[f"centroid_{name}"] = first[axis] + means[axis]
    found["on_edge"] = np.zeros(count + 1, bool)
    for axis in range(objects.ndim):
        found["on_edge"][objects.take([0, -1], axis)] = True
    found["on_edge"] = found["on_edge"][1:]
    if objects.ndim == 3:
        return found

    (_, y, x, yy, xx, yx), (high, wide) = means, spacing
    down, across, both = (yy - y * y) * high**2, (xx - x * x) * wide**2, (yx - y * x) * high * wide
    middle, spread = (down + across) / 2, np.hypot((down - across) / 2, both)
    major, minor = middle + spread, (middle - spread).clip(0)
    found |= {"axis_major_length": 4 * np.sqrt(major), "axis_minor_length": 4 * np.sqrt(minor)}
    found["eccentricity"] = np.sqrt((major - minor) / np.where(major > 0, major, 1))
    if np.isclose(high, wide, rtol=1e-4, atol=0):  # the weights hold for square pixels only
        lengths, padded = np.zeros(count + 1), np.pad(objects.astype(np.int32), 1)
        _perimeters(padded, np.zeros_like(padded), _STEPS, lengths)
        found["perimeter"] = lengths[1:] * wide
    return found


@compiled
def _moments(objects: np.ndarray, sums: np.ndarray) -> None:
    """Each object's count and first pixel, then its sums of z, y, x, y², x² and yx, counted from that pixel."""
    for z in range(objects.shape[0]):
        for y in range(objects.shape[1]):
            for x in range(objects.shape[2]):
                if objects[z, y, x]:
                    own = sums[objects[z, y, x]]
                    if own[0] == 0:
                        own[1], own[2], own[3] = z, y, x
                    dy, dx = y - own[2], x - own[3]
                    own[0] += 1
                    own[4] += z - own[1]
                    own[5] += dy
                    own[6] += dx
                    own[7] += dy * dy
                    own[8] += dx * dx
                    own[9] += dy * dx


@compiled
def _perimeters(objects: np.ndarray, borders: np.ndarray, steps: np.ndarray, lengths: np.ndarray) -> None:
    for y in range(1, objects.shape[0] - 1):
        above, line, below = objects[y - 1], objects[y], objects[y + 1]
        for x in range(1, objects.shape[1] - 1):
            own = line[x]
            if (above[x] != own) | (below[x] != own) | (line[x - 1] != own) | (line[x + 1] != own):
                borders[y, x] = own
    for y in range(1, objects.shape[0] - 1):
        for x in range(1, objects.shape[1] - 1):
            own = borders[y, x]
            if own:
                code = -2  # the pixel itself is counted below
                for dy in range(-1, 2):
                    for dx in range(-1, 2):
                        if borders[y + dy, x + dx] == own:
                            code += 10 if dy and dx else 2
                lengths[own] += steps[code]

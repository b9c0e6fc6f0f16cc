"""Generated fields of spots, and a way to damage a model."""

import io
import json
from functools import cache

import numpy as np
from scipy import ndimage

# Background, contrast and noise: a camera with an offset, a dark one, a noisy one, and dark objects on white.
CAMERAS = [(400, 800, 60), (5, 100, 2), (1000, 400, 80), (200, -130, 6)]


@cache
def spots(seed, count=20, side=180, radius=9):
    centres = np.zeros((side, side), bool)
    centres[tuple(np.random.default_rng(seed).integers(radius, side - radius, (2, count)))] = True
    return ndimage.distance_transform_edt(~centres) < radius


def photo(truth, camera=CAMERAS[0], seed=1):
    ground, contrast, noise = camera
    clean = ground + contrast * ndimage.gaussian_filter(truth * 1.0, 1)
    return np.random.default_rng(seed).normal(clean, noise).clip(0).astype(np.float32)


def lines(truth):
    rows = np.indices(truth.shape)[0] % 24 // 2 == 4
    inside, outside = ndimage.binary_erosion(truth, iterations=2), ~ndimage.binary_dilation(truth, iterations=3)
    return np.select([rows & outside, rows & inside], [1, 2]).astype(np.uint8)


def overlap(result, truth, value=2):
    found = np.asarray(result.labels) == value
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


def rewritten(model, change):
    file = io.BytesIO()
    model.save(file)
    arrays = dict(np.load(io.BytesIO(file.getvalue())))
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    file = io.BytesIO()
    np.savez(file, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return io.BytesIO(file.getvalue())

"""The libraries that jupyseg is measured against.

A peer takes an image, does what it can before any stroke, and returns a function from seeds to labels.
"""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import distance_transform_edt, label
from skimage.color import gray2rgb, rgb2lab
from skimage.feature import multiscale_basic_features, peak_local_max
from skimage.filters import gaussian, sobel
from skimage.segmentation import watershed as flood
from sklearn.ensemble import RandomForestClassifier

Stroke = Callable[[np.ndarray], np.ndarray]


def forest(image: np.ndarray, channel_axis: int | None = -1) -> Stroke:
    """Trainable segmentation, with the parameters of the example in scikit-image's gallery."""
    axis = channel_axis if image.ndim == 3 else None
    planes = multiscale_basic_features(image, edges=False, sigma_min=1, sigma_max=16, channel_axis=axis)
    pixels = planes.reshape(-1, planes.shape[-1])

    def stroke(seeds: np.ndarray) -> np.ndarray:
        marked = np.flatnonzero(seeds)
        trees = RandomForestClassifier(50, max_depth=10, max_samples=0.05, n_jobs=-1, random_state=0)
        return trees.fit(pixels[marked], seeds.flat[marked]).predict(pixels).reshape(seeds.shape)

    return stroke


def watershed(image: np.ndarray) -> Stroke:
    """scikit-image's watershed from the seeds, over the gradient of blurred lightness."""
    relief = sobel(gaussian(image if image.ndim == 2 else rgb2lab(image)[..., 0], 1))
    return lambda seeds: flood(relief, seeds)


def grabcut(image: np.ndarray) -> Stroke:
    """Five rounds of OpenCV's GrabCut, for background 1 and object 2. It needs opencv-python-headless."""
    import cv2

    color = gray2rgb(image) if image.ndim == 2 else image

    def stroke(seeds: np.ndarray) -> np.ndarray:
        state = np.select([seeds == 1, seeds == 2], [cv2.GC_BGD, cv2.GC_FGD], cv2.GC_PR_BGD).astype(np.uint8)
        cv2.grabCut(color, state, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
        return 1 + np.isin(state, (cv2.GC_FGD, cv2.GC_PR_FGD)).astype(np.uint8)

    return stroke


def split(mask: np.ndarray, distance: int = 7) -> np.ndarray:
    """The usual way to part touching objects: a watershed on the distance from the background."""
    depth = distance_transform_edt(mask)
    peaks = np.zeros(depth.shape, bool)
    peaks[tuple(peak_local_max(depth, distance).T)] = True
    return flood(-depth, label(peaks)[0], mask=mask)


PEERS = {"forest": forest, "watershed": watershed, "grabcut": grabcut}

"""How well labels agree with the truth, class by class."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.classes import LabelClass

_BAND = 1 << 22  # pixels that are counted at a time, since np.bincount widens each to 8 bytes


def accuracy_table(labels: np.ndarray, truth: np.ndarray, classes: Sequence[LabelClass]) -> pd.DataFrame:
    """One row a class: its scores, and its row of the confusion matrix. A 0 in either uint8 array is not scored."""
    labels, truth, counts = labels.ravel(), truth.ravel(), np.zeros(256 * 256, int)
    for start in range(0, labels.size, _BAND):
        band = slice(start, start + _BAND)
        counts += np.bincount(truth[band].astype(np.uint16) << 8 | labels[band], minlength=len(counts))
    values = [entry.value for entry in classes]
    confusion = counts.reshape(256, 256)[np.ix_(values, values)]
    if not confusion.any():
        raise ValueError("The truth is 0 wherever the image has data, so there is nothing to score.")
    both, true, found = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    columns = {"value": values, "class": [entry.name for entry in classes], "pixels": true}
    with np.errstate(invalid="ignore"):
        columns |= {"dice": 2 * both / (true + found), "iou": both / (true + found - both)}
        columns |= {"precision": both / found, "recall": both / true}
    return pd.DataFrame(columns | {f"predicted_{entry.name}": confusion[:, n] for n, entry in enumerate(classes)})

"""Principal component analysis."""

import numpy as np


def principal_components(samples: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `count` components of (n, values) samples, and the standard deviation along each.

    A component is a row of weights, with a last entry that subtracts the samples' mean. The weights sum to 0 or
    more, which settles their sign.
    """
    mean = samples.mean(axis=0)
    squares, vectors = np.linalg.eigh(((samples - mean).T @ (samples - mean)).astype(np.float64))
    vectors = vectors[:, ::-1][:, :count].T
    vectors *= np.where(vectors.sum(axis=1, keepdims=True) < 0, -1, 1)
    return np.column_stack([vectors, -vectors @ mean]), np.sqrt(squares[::-1][:count].clip(0) / len(samples))

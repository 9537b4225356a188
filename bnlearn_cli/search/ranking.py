"""Top-k selection of gains."""

import numpy as np


def select_top_indices(gains: np.ndarray, max_count: int, threshold: float = -np.inf) -> np.ndarray:
    """Return the indices of up to `max_count` gains above `threshold`, in descending order of gain.

    Ties go to the lower index.
    """
    indices = np.flatnonzero(gains > threshold)
    if len(indices) > 4 * max_count:
        indices = indices[gains[indices] >= np.partition(gains, -max_count)[-max_count]]
    return indices[np.argsort(-gains[indices], kind="stable")[:max_count]]

"""Noisy-MAX tables (Díez 1993). Noisy-OR is the case of two states."""

from collections.abc import Sequence

import numpy as np


def build_noisy_max_table(causes: Sequence[np.ndarray], leak: np.ndarray) -> np.ndarray:
    """Return the CPT of the maximum of the states that each parent and the leak cause alone.

    Each of `causes` has shape [parent state, child state]. The child's states are ordered from
    absent to most severe.
    """
    cdf = leak.cumsum()[None]
    for cause in causes:
        cdf = (cdf[:, None] * cause.cumsum(axis=1)).reshape(-1, len(leak))
    return np.diff(cdf, axis=1, prepend=0).clip(0)

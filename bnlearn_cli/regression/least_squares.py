"""Weighted least squares."""

import numpy as np


def solve_least_squares(
    design_matrix: np.ndarray,
    response: np.ndarray,
    weights: np.ndarray | None = None,
    ridge_penalty: float = 0.0,
    rank_tolerance: float | None = None,
) -> np.ndarray:
    """Return the β of least norm that minimizes Σ weight · (y − xβ)² + ridge_penalty · |β|².

    `response` has shape [row] or [row, target]. With no penalty, singular values below
    `rank_tolerance` times the largest count as 0; the default is NumPy's.
    """
    if ridge_penalty:  # The penalty makes the normal equations regular, and they are faster.
        weighted = design_matrix.T if weights is None else design_matrix.T * weights
        gram = weighted @ design_matrix + ridge_penalty * np.eye(len(weighted))
        return np.linalg.solve(gram, weighted @ response)
    if weights is not None:
        root_weights = np.sqrt(weights)
        design_matrix = design_matrix * root_weights[:, None]
        response = (response.T * root_weights).T
    return np.linalg.lstsq(design_matrix, response, rank_tolerance)[0]


def compute_covariance_factor(
    design_matrix: np.ndarray, rank_tolerance: float
) -> tuple[np.ndarray, int]:
    """Return F with FF′ = (X′X)⁺, the covariance of β at unit noise variance, and the rank of X."""
    _, singular_values, right_vectors = np.linalg.svd(design_matrix, full_matrices=False)
    is_nonzero = singular_values > rank_tolerance * singular_values[0]
    reciprocals = np.divide(1, singular_values, out=np.zeros(len(is_nonzero)), where=is_nonzero)
    return right_vectors.T * reciprocals, int(is_nonzero.sum())

"""Basis functions. Each builder maps one value per row to an array of shape [row, column]."""

import numpy as np
from numpy.typing import ArrayLike


def build_indicator_basis(values: np.ndarray, levels: ArrayLike) -> np.ndarray:
    """Return one 0/1 column per level. A value outside `levels`, or NaN, gives a row of zeros."""
    return 1.0 * (values[..., None] == levels)


def build_hinge_basis(values: np.ndarray, knots: ArrayLike, signs: ArrayLike = 1) -> np.ndarray:
    """Return the linear spline terms max(0, sign · (value − knot)), one column per knot."""
    return ((values[..., None] - np.asarray(knots)) * np.asarray(signs)).clip(0)


def build_fourier_basis(times: np.ndarray, period: float, harmonic_count: int) -> np.ndarray:
    """Return the sines, then the cosines, of the first `harmonic_count` harmonics of `period`."""
    angles = 2 * np.pi * np.outer(times / period, np.arange(1, harmonic_count + 1))
    return np.hstack([np.sin(angles), np.cos(angles)])


def build_cosine_basis(positions: np.ndarray, frequencies: ArrayLike) -> np.ndarray:
    """Return cos(π · frequency · position) for `positions` in [0, 1].

    The derivative is 0 at both boundaries, which limits the variance where rows are sparse.
    """
    return np.cos(np.outer(positions, np.pi * np.asarray(frequencies)))


def build_polynomial_basis(positions: np.ndarray, degree: int) -> np.ndarray:
    """Return the Legendre polynomials of degrees 0 to `degree`, for `positions` in [0, 1]."""
    return np.polynomial.legendre.legvander(2 * positions - 1, degree)


def build_product_basis(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the product of every pair of columns. The column of `right` varies fastest."""
    return (left[:, :, None] * right[:, None]).reshape(len(left), left.shape[1] * right.shape[1])

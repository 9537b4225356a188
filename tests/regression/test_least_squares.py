"""Weighted least squares, against closed forms."""

import numpy as np
import pytest

from bnlearn_cli.regression.least_squares import compute_covariance_factor, solve_least_squares


@pytest.mark.parametrize("ridge_penalty", [0.0, 2.0])
@pytest.mark.parametrize("response_shape", [(20,), (20, 2)])
def test_integer_weights_equal_repeated_rows(ridge_penalty, response_shape):
    rng = np.random.default_rng(0)
    design_matrix, response = rng.normal(size=(20, 3)), rng.normal(size=response_shape)
    weights = rng.integers(0, 4, 20)
    repeated = design_matrix.repeat(weights, axis=0)
    gram = repeated.T @ repeated + ridge_penalty * np.eye(3)
    expected = np.linalg.inv(gram) @ repeated.T @ response.repeat(weights, axis=0)
    actual = solve_least_squares(design_matrix, response, weights, ridge_penalty)
    assert actual == pytest.approx(expected)


def test_duplicate_columns_give_minimum_norm_solution_and_reduced_rank():
    design_matrix = np.random.default_rng(0).normal(size=(20, 2))[:, [0, 0, 1]]
    assert solve_least_squares(design_matrix, design_matrix[:, 0]) == pytest.approx([0.5, 0.5, 0])
    factor, rank = compute_covariance_factor(design_matrix, rank_tolerance=1e-10)
    assert rank == 2
    assert factor @ factor.T == pytest.approx(np.linalg.pinv(design_matrix.T @ design_matrix))

"""Conditional independence tests between named sets of variables: verdicts and p-values."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np
lazy from scipy.special import chdtrc

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.errors import check_names
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.preprocessing.outliers import drop_multivariate_outliers
from bnlearn_cli.scores.complete_cases import run_queries, select_complete_cases
from bnlearn_cli.scores.epsilon import Epsilon, parse_epsilon
from bnlearn_cli.scores.independence import CMI_TOLERANCE, IndependenceResults
from bnlearn_cli.scores.independence_result import IndependenceTestResult, Verdict
from bnlearn_cli.scores.missingness_weights import MissingnessModel
from bnlearn_cli.scores.score import MIN_ROWS_PER_DF

MIN_P_VALUE = 1e-300  # Smaller p-values are clipped to this.
_MIN_BAYES_FACTOR = 3  # in favour of independence
_CANDIDATE_TERM_COUNT = 10.0  # approximate number of candidates per regression term
_SIGNIFICANCE_LEVEL = 0.01  # A smaller p-value rules out the verdict `independent`.


def run_independence_test(
    dataset: Dataset,
    x: Sequence[str],
    y: Sequence[str],
    given: Sequence[str] = (),
    epsilon: Epsilon = "auto",
    missingness_model: MissingnessModel | None = None,
) -> IndependenceTestResult:
    """Test `x` against `y` on their complete cases. Tests can share one `missingness_model`."""
    check_names(dataset.names, x=x, y=y, given=given)
    epsilon = parse_epsilon(epsilon)
    complete_cases = select_complete_cases(dataset, x, y, given)
    weighted_cases = (missingness_model or MissingnessModel(dataset)).weight_complete_cases(
        x, y, given
    )
    test_dataset = drop_multivariate_outliers(
        replace(weighted_cases.dataset if weighted_cases else complete_cases, notes=())
    )
    result = replace(
        _test_by_chain_rule(test_dataset, x, y, given, epsilon, len(dataset.names)),
        notes=test_dataset.notes,
    )
    if weighted_cases is None or not weighted_cases.predictors:
        return result
    if weighted_cases.is_representative:
        return replace(
            result,
            notes=[*result.notes, NoteKind.COMPLETE_ROWS_WEIGHTED(names=weighted_cases.predictors)],
        )
    return replace(
        result,
        verdict="undecided",
        notes=[*result.notes, NoteKind.NEVER_COMPLETE(names=weighted_cases.predictors)],
    )


def favours_independence(results: IndependenceResults, epsilon: float | None) -> np.ndarray:
    """Return which tests are evidence of independence, not merely absence of evidence.

    A fixed ε itself defines a negligible dependence. Otherwise the p-value must be non-significant,
    and a Bayes factor with an equivalent sample size of 1 per cell must favour independence 3:1.
    """
    if epsilon is not None:
        return results.is_separated
    log_likelihood_ratio = results.g2 / 2
    penalty = results.df / 2 * np.log1p(results.sample_sizes / (4 * results.df.clip(1)))
    is_favoured = (penalty - log_likelihood_ratio >= np.log(_MIN_BAYES_FACTOR)) | (results.df == 0)
    return (
        results.is_separated
        & is_favoured
        & (
            compute_p_values(2 * log_likelihood_ratio, results.df, results.model_family != "table")
            >= _SIGNIFICANCE_LEVEL
        )
    )


def _test_by_chain_rule(
    complete_cases: Dataset,
    x: Sequence[str],
    y: Sequence[str],
    given: Sequence[str],
    epsilon: float | None,
    variable_count: int,
) -> IndependenceTestResult:
    """Decompose the sets into pairs by the chain rule, and sum CMI and ε over the pairs.

    Regressing y on x and x on y differ in penalty, and possibly in local model family. The stronger
    direction decides, so that the test is symmetric.
    """
    x_indices, y_indices, given_indices = (
        sorted(complete_cases.column_index[name] for name in group) for group in (x, y, given)
    )
    chain = [
        (x_index, y_index, *given_indices, *x_indices[:x_position], *y_indices[:y_position])
        for x_position, x_index in enumerate(x_indices)
        for y_position, y_index in enumerate(y_indices)
    ]
    results = run_queries(
        complete_cases,
        [
            *chain,
            *(
                (y_index, x_index, *conditioning_set)
                for x_index, y_index, *conditioning_set in chain
            ),
        ],
        epsilon,
        variable_count,
    )
    forward, backward = (results.cmi - results.epsilon).reshape(2, -1).sum(axis=1)
    direction = slice(len(chain)) if forward >= backward else slice(len(chain), None)
    cmi = float(results.cmi[direction].sum())
    threshold = float(results.epsilon[direction].sum()) if epsilon is None else epsilon
    is_dependent = results.is_dependent.reshape(2, -1).any(axis=0)
    is_independent = favours_independence(results, epsilon).reshape(2, -1).any(axis=0)
    verdict: Verdict = "undecided"
    if cmi <= threshold + CMI_TOLERANCE:
        verdict = "independent" if (is_independent & ~is_dependent).all() else verdict
    elif epsilon is None or is_dependent.any() or is_independent.all():
        verdict = "dependent"
    configuration_counts = [
        prod(complete_cases.state_counts[group].tolist())
        for group in (x_indices, y_indices, given_indices)
    ]
    g2 = float(results.g2[direction].sum())
    model_family = next(
        (str(family) for family in results.model_family[direction] if family != "table"), "table"
    )
    is_plain_table = model_family == "table" and not complete_cases.design.is_dependent
    table_df = (
        (configuration_counts[0] - 1) * (configuration_counts[1] - 1) * configuration_counts[2]
    )
    df = table_df if is_plain_table else round(float(results.df[direction].sum()))
    p_value = compute_p_values(g2, float(min(df, 10**300)), model_family != "table")
    if (
        epsilon is None
        and len(chain) == 1
        and verdict == "dependent"
        and complete_cases.effective_sample_size < MIN_ROWS_PER_DF * df
    ):
        # G² is not χ² in a sparse table. But 1 / (Bayes factor) is always a valid p-value.
        p_value = p_value.clip(
            max=max(
                np.exp(-complete_cases.effective_sample_size * (cmi - threshold)) / variable_count,
                MIN_P_VALUE,
            )
        )
    return IndependenceTestResult(
        cmi,
        threshold,
        verdict,
        g2,
        df,
        float(p_value),
        round(float(results.sample_sizes[direction][0])),
        model_family,
    )


def compute_p_values(
    g2: np.ndarray | float, df: np.ndarray | float, is_regression: np.ndarray | bool = False
) -> np.ndarray:
    """Return the χ² p-values of `g2`, Bonferroni-corrected where `is_regression`.

    A regression is selected from two directions, and each term after its first from several
    candidates.
    """
    comparison_count = np.where(
        is_regression, 2 * _CANDIDATE_TERM_COUNT ** np.clip(np.subtract(df, 1), 0, 100), 1
    )

    return np.where(
        np.greater(df, 0),
        (comparison_count * chdtrc(np.maximum(df, 1), g2)).clip(MIN_P_VALUE, 1),
        1.0,
    )

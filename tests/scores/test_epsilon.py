"""The automatic ε, against a reference implementation of docs/method.md."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln, logsumexp, xlogy

from bnlearn_cli.scores.score import pack_families
from tests.support import build_coded_dataset, build_cpt_independence_test


def fit_reference_cpt(frame, state_count, y, parents):
    """Return the maximized log-likelihood and the log marginal likelihood of the CPT of `y`."""
    counts = pd.crosstab([frame[p] for p in parents] or [np.zeros(len(frame))], frame[y]).to_numpy()
    margin, sizes = counts.sum(axis=0, keepdims=True), counts.sum(axis=1)
    proportions = (margin[0] + 0.5) / (margin + 0.5).sum()
    diversity = (1 - proportions @ proportions) / (1 - 1 / state_count)
    uniform_priors = [np.full(state_count, a) for a in (1 / 32, 1 / 8, 1 / 2, 2)]
    centered_priors = [
        np.maximum(np.rint(a * state_count * proportions / diversity * 32), 1) / 32
        for a in (1 / 2, 2, 8)
    ]

    def compute_log_likelihood(table):
        return xlogy(table, table / table.sum(axis=1, keepdims=True)).sum()

    def compute_log_marginal_likelihood(table, alpha):
        cells = (gammaln(table + alpha) - gammaln(alpha)).sum()
        return cells - (gammaln(table.sum(axis=1) + alpha.sum()) - gammaln(alpha.sum())).sum()

    def approximate_margin_log_probability(alpha):
        """Return the log-probability of y's values under the prior `alpha` (normal
        approximation)."""
        variance_inflation = ((sizes**2).sum() / len(frame) + alpha.sum()) / (1 + alpha.sum())
        log_likelihood_ratio = (
            compute_log_likelihood(margin) - xlogy(margin, alpha / alpha.sum()).sum()
        )
        return (
            compute_log_likelihood(margin)
            - log_likelihood_ratio / variance_inflation
            - (state_count - 1) / 2 * np.log(variance_inflation)
        )

    parentless_log_marginal = logsumexp(
        [compute_log_marginal_likelihood(margin, alpha) for alpha in uniform_priors], b=1 / 4
    )
    log_marginals = [
        compute_log_marginal_likelihood(counts, alpha)
        - max(approximate_margin_log_probability(alpha) - parentless_log_marginal, 0)
        for alpha in uniform_priors + centered_priors
    ]
    return compute_log_likelihood(counts), logsumexp(
        log_marginals, b=1 / 7
    ) if parents else parentless_log_marginal


@pytest.mark.parametrize("row_count", [200, 5000, 100_000])
def test_epsilon_matches_reference_implementation(row_count):
    rng, state_counts = np.random.default_rng(row_count), np.array([2, 3, 4, 6, 2])
    codes = np.array(
        [rng.choice(k, row_count, p=rng.dirichlet([4] * k)) for k in state_counts], np.uint8
    )
    codes[4] = (codes[1] + (rng.random(row_count) < 0.1)) % 2
    frame = pd.DataFrame(codes.T)
    queries = [(0, 1), (1, 4), (4, 1, 0), (2, 3, 1), (3, 2, 0, 4)]
    result = build_cpt_independence_test(build_coded_dataset(codes, state_counts))(
        pack_families(queries)
    )
    for (x, y, *given), epsilon in zip(queries, result.epsilon, strict=True):
        (_, parentless_log_marginal), without_x, with_x = (
            fit_reference_cpt(frame, state_counts[y], y, parents)
            for parents in ([], given, [*given, x])
        )
        penalty = (
            with_x[0] - without_x[0] - (with_x[1] - max(without_x[1], parentless_log_marginal))
        )
        assert row_count * epsilon == pytest.approx(max(penalty, 0) + np.log(3 * 5), abs=1e-4)


@pytest.mark.parametrize(("state_count", "row_count"), [(2, 30), (10, 100), (30, 500), (200, 3000)])
@pytest.mark.parametrize("tail", [0, 1])
@pytest.mark.parametrize("given", [(), (30,)])
def test_false_positive_rate_is_bounded_by_prior_odds(state_count, row_count, tail, given):
    proportions, rng = np.arange(1.0, state_count + 1) ** -tail, np.random.default_rng(0)
    codes = rng.choice(state_count, (31, row_count), p=proportions / proportions.sum()).astype(
        np.uint8
    )
    codes[30] %= 3
    test = build_cpt_independence_test(
        build_coded_dataset(codes, [state_count] * 30 + [3]), variables=6
    )
    result = test(pack_families([(x, y, *given) for y in range(30) for x in range(y)]))
    assert result.is_dependent.mean() <= 1 / (3 * 6)


def test_weights_equal_repeated_rows():
    data = build_coded_dataset(
        np.random.default_rng(0).integers(0, 3, (4, 3000), np.uint8), [3] * 4
    )
    queries = pack_families([(0, 1), (0, 1, 2), (3, 2, 0, 1)])
    merged = data.aggregate_rows()
    perturbed = merged.replace_weights(merged.weights + 1e-9)  # Makes every count fractional.
    unweighted, *weighted = (
        build_cpt_independence_test(dataset)(queries) for dataset in (data, merged, perturbed)
    )
    for result in weighted:
        assert result.cmi == pytest.approx(unweighted.cmi)
        assert result.epsilon == pytest.approx(unweighted.epsilon, rel=1e-4)

from collections import Counter
from math import log

import numpy as np
import pytest
from scipy.special import gammaln

from bnlearn_cli.scores.score import pack_families
from bnlearn_cli.scores.tables.dirichlet import make_priors
from bnlearn_cli.scores.tables.dirichlet_kernels import PRIOR_COUNT, PSEUDO_COUNT_SCALE
from tests.support import build_coded_dataset, build_cpt_independence_test


def compute_reference_cmi(codes, state_counts, query):
    rows = [row for row in codes[list(query)].T.tolist() if (row < state_counts[list(query)]).all()]

    def compute_entropy(column_indices):
        counts = Counter(tuple(row[index] for index in column_indices) for row in rows)
        return -sum(n / len(rows) * log(n / len(rows)) for n in counts.values())

    z = list(range(2, len(query)))
    return compute_entropy([0, *z]) + compute_entropy([1, *z]) - compute_entropy(
        [0, 1, *z]
    ) - compute_entropy(z), len(rows)


@pytest.mark.parametrize("row_count", [1, 64, 65, 2048, 2049])
@pytest.mark.parametrize("missing_rate", [0, 0.1])
@pytest.mark.parametrize("state_count", [3, 9, 300])
def test_kernels_equal_a_naive_count(row_count, missing_rate, state_count):
    rng = np.random.default_rng(row_count)
    state_counts = np.array([1, 2, 2, 3, 5, 7, state_count, 40])
    codes = rng.integers(0, state_counts[:, None], (len(state_counts), row_count))
    codes = np.where(rng.random(codes.shape) < missing_rate, state_counts[:, None], codes)
    codes = codes.astype(np.uint16 if state_count > 255 else np.uint8)
    bases = [
        tuple(rng.permutation(len(state_counts))[: 1 + index % 4].tolist()) for index in range(8)
    ]
    queries = [(x, *base) for base in bases for x in range(len(state_counts)) if x not in base]
    result = build_cpt_independence_test(
        build_coded_dataset(codes, state_counts), jobs=2, cells=1 << 25
    )(pack_families(queries))
    cmi, sample_sizes = zip(
        *(compute_reference_cmi(codes, state_counts, query) for query in queries), strict=True
    )
    np.testing.assert_allclose(result.cmi, cmi, atol=1e-11)
    assert result.sample_sizes.tolist() == list(sample_sizes)


def test_contingency_table_size_may_overflow_64_bits():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 5, (42, 60), np.uint8)[:, rng.integers(0, 60, 900)]
    codes[:2] = rng.integers(0, 5, (2, 900))
    state_counts, query = np.full(42, 5), tuple(range(42))
    result = build_cpt_independence_test(build_coded_dataset(codes, state_counts))(
        pack_families([query])
    )
    assert result.cmi[0] == pytest.approx(
        compute_reference_cmi(codes, state_counts, query)[0], abs=1e-12
    )
    assert result.cmi[0] > 0.3


def test_epsilon_is_the_same_from_bitsets_and_from_histograms(monkeypatch):
    codes, state_counts = (
        np.random.default_rng(0).integers(0, 3, (5, 70_000), np.uint8),
        np.full(5, 3),
    )
    queries = pack_families([tuple(range(size)) for size in range(2, 6)])
    bitset_result = build_cpt_independence_test(build_coded_dataset(codes, state_counts))(queries)
    monkeypatch.setattr("bnlearn_cli.scores.tables.counter._MAX_BITSET_STATES", 0)
    histogram_result = build_cpt_independence_test(build_coded_dataset(codes, state_counts))(
        queries
    )
    assert bitset_result.epsilon.tolist() == histogram_result.epsilon.tolist()
    monkeypatch.setattr(
        "bnlearn_cli.scores.tables.dirichlet._MAX_TABULATED_COUNT", 100
    )  # Stirling's series
    np.testing.assert_allclose(
        build_cpt_independence_test(build_coded_dataset(codes, state_counts))(queries).epsilon,
        bitset_result.epsilon,
        rtol=1e-6,
    )


def test_priors_sum_over_states_and_tabulate_log_gamma():
    priors = make_priors([np.array([90, 10]), np.array([5, 5, 5])], 100)
    assert priors.pseudo_counts.shape == (7, PRIOR_COUNT)
    assert (priors.pseudo_counts[2] == priors.pseudo_counts[:2].sum(axis=0)).all()
    assert priors.pseudo_counts[0, -1] > 8 * priors.pseudo_counts[1, -1]
    np.testing.assert_allclose(
        priors.log_gamma[1:],
        gammaln(np.arange(1, len(priors.log_gamma)) / PSEUDO_COUNT_SCALE),
        atol=1e-10,
    )

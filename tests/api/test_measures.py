from math import log

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bnlearn_cli as bn
from tests.support import SAMPLES, build_dependent_pair, build_frequency_frame, simulate_chain

DELIVERIES = pd.read_csv(SAMPLES / "deliveries.csv")


def compute_joint_entropy(*names):
    return stats.entropy(DELIVERIES.value_counts(list(names)))


def test_g2_and_its_p_value_equal_scipys():
    contingency_tables = [
        pd.crosstab(stratum.Season, stratum.Rating) for _, stratum in DELIVERIES.groupby("Late")
    ]
    g2 = sum(
        stats.chi2_contingency(counts, lambda_="log-likelihood").statistic
        for counts in contingency_tables
    )
    result = bn.test(DELIVERIES, "Season", "Rating", "Late")
    assert (result.g2, result.df, result.rows) == (pytest.approx(g2, abs=1e-9), 12, 8000)
    assert result.p_value == pytest.approx(stats.chi2.sf(g2, 12), abs=1e-9)
    assert result.verdict == "independent"


def test_entropies_and_information_of_sets():
    x, y, z = ["Season", "Region"], ["Late", "Traffic"], ["Weather"]
    assert bn.entropy(build_dependent_pair(), "A") == pytest.approx(log(2))
    assert bn.entropy(DELIVERIES, x) == pytest.approx(compute_joint_entropy(*x))
    assert bn.entropy(DELIVERIES, x, y) == pytest.approx(
        compute_joint_entropy(*x, *y) - compute_joint_entropy(*y)
    )
    cmi = (
        compute_joint_entropy(*x, *z)
        + compute_joint_entropy(*y, *z)
        - compute_joint_entropy(*x, *y, *z)
        - compute_joint_entropy(*z)
    )
    result = bn.test(DELIVERIES, x, y, z)
    assert (result.cmi, result.df, result.verdict) == (pytest.approx(cmi), 11 * 3 * 3, "dependent")


def test_independence_test_is_symmetric():
    forward, backward = bn.test(DELIVERIES, "Season", "Late"), bn.test(DELIVERIES, "Late", "Season")
    assert (forward.cmi, forward.epsilon) == pytest.approx((backward.cmi, backward.epsilon))
    assert (forward.verdict, forward.df) == (backward.verdict, backward.df)


def test_a_fixed_epsilon_is_used_as_given():
    assert [
        bn.test(build_dependent_pair(), "A", "B", epsilon=epsilon).verdict
        for epsilon in (0.19, 0.2)
    ] == [
        "dependent",
        "independent",
    ]
    assert bn.test(build_dependent_pair(), "A", "B", epsilon=0.19).epsilon == 0.19


@pytest.mark.parametrize("epsilon", [None, 0.01])
def test_a_sparse_table_is_undecided(epsilon):
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 6, (150, 4)), columns=list("ABCD"))
    assert bn.test(data, "A", "B", ["C", "D"], epsilon=epsilon).verdict == "undecided"


@pytest.mark.parametrize(
    "counts",
    [
        {"nn": 255, "ny": 52, "yn": 268, "yy": 27},  # p = 0.006, but the CMI is below ε
        {"nn": 5, "ny": 4, "yn": 4, "yy": 5},  # too few rows to favour independence
    ],
)
def test_weak_evidence_either_way_is_undecided(counts):
    data = build_frequency_frame("AB", counts).assign(C=lambda frame: frame.index % 2)
    assert bn.test(data, "A", "B").verdict == "undecided"
    assert bn.explain(bn.fit(data), "A", "B", data).claims[0].support == "too few"


def simulate_collider_with_missing_values(seed, effect):
    """Simulate A → C ← B, with A missing in 85% of the rows with C = 0."""
    rng = np.random.default_rng(seed)
    a = rng.random(2000) < 0.5
    b = rng.random(2000) < 0.5 + effect * a
    c = rng.random(2000) < 0.1 + 0.4 * a + 0.4 * b
    data = pd.DataFrame(np.c_[a, b, c].astype(int), columns=[*"ABC"])
    return data.assign(A=data.A.mask(rng.random(2000) < np.where(c, 0.05, 0.85)))


def test_collider_dependent_missingness_induces_no_dependence():
    samples = [simulate_collider_with_missing_values(seed, 0) for seed in range(100)]
    assert np.mean([bn.test(sample.dropna(), "A", "B").p_value < 0.05 for sample in samples]) > 0.5
    assert np.mean([bn.test(sample, "A", "B").p_value < 0.05 for sample in samples]) <= 0.1
    assert (
        sum(
            bn.check(bn.fit(sample, structure=["AC", "BC"]), sample).i_map
            for sample in samples[:20]
        )
        >= 19
    )
    assert bn.test(simulate_collider_with_missing_values(0, 0.3), "A", "B").verdict == "dependent"


def test_rows_with_missing_tested_variables_are_excluded():
    data = simulate_chain("ABC")
    data.loc[:499, "B"] = None
    assert (bn.test(data, "A", "C").rows, bn.test(data, "A", "C", "B").rows) == (2000, 1500)


def test_edge_statistics_match_independence_test(deliveries):
    for edge in deliveries.edges:
        conditioning_set = edge.get_conditioning_set(deliveries.dag)
        assert not edge.directed or {*conditioning_set, edge.source} == set(
            deliveries.dag[edge.target]
        )
        result = bn.test(DELIVERIES, edge.source, edge.target, conditioning_set)
        assert (edge.cmi, edge.epsilon) == pytest.approx((result.cmi, result.epsilon))
        assert result.verdict == "dependent"


@pytest.mark.parametrize("state_count", [2, 3, 8])
def test_noise_is_not_dependent_at_any_conditioning_set_size(state_count):
    probabilities = 0.4 ** np.arange(state_count) / (0.4 ** np.arange(state_count)).sum()
    data = pd.DataFrame(
        np.random.default_rng(0).choice(state_count, (2000, 20), p=probabilities)
    ).add_prefix("v")
    verdicts = {bn.test(data, "v0", "v1", data.columns[2:end]).verdict for end in range(2, 21)}
    assert verdicts == {"independent", "undecided"}

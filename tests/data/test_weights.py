"""Frequencies and survey weights."""

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from tests.support import (
    SAMPLES,
    assert_same_cpts,
    build_dependent_pair,
    build_frequency_frame,
    get_skeleton,
    simulate_chain,
)

COUNTS, SURVEY = bn.ReadOptions(weight="count"), bn.ReadOptions(sampling_weight="w")


def test_frequency_table_equals_expanded_rows():
    rows = pd.read_csv(SAMPLES / "deliveries.csv").iloc[:, :8]
    rows["Size"] = np.random.default_rng(0).poisson(30, len(rows))
    frequency_table = rows.value_counts().reset_index()
    frequency_table.loc[len(frequency_table)] = ["unheard of"] * 8 + [0, 0]
    weighted, expanded = bn.fit(frequency_table, reading=COUNTS), bn.fit(rows)
    assert_same_cpts(weighted, expanded, 1e-12)
    assert [(edge.cmi, edge.epsilon) for edge in weighted.edges] == [
        pytest.approx((edge.cmi, edge.epsilon)) for edge in expanded.edges
    ]
    assert (weighted.origin.rows, weighted.origin.left_out) == (8000, {"count": "the weights"})


def test_billions_of_cases_are_fitted_without_expansion():
    frequency_table = build_frequency_frame("ABC", {f"{n:03b}": 1 for n in range(8)})
    frequency_table["count"] = [
        int(1e8) * (4 if a == b else 1) * (3 if b == c else 1)
        for a, b, c in frequency_table.to_numpy()
    ]
    network = bn.fit(frequency_table, reading=COUNTS, bootstrap=4, jobs=1)
    assert (get_skeleton(network), network.origin.rows) == ({"AB", "BC"}, 4 * 10**9)
    assert bn.check(network, frequency_table).minimal
    assert bn.update(network, frequency_table).origin.rows == 8 * 10**9
    assert len(bn.predict(network, frequency_table, "A", reading=COUNTS)) == 8


def test_frequency_table_with_missing_values():
    rows = simulate_chain("ABC", 50_000).mask(np.random.default_rng(1).random((50_000, 3)) < 0.2)
    network = bn.fit(rows.value_counts(dropna=False).reset_index(), reading=COUNTS)
    assert get_skeleton(network) == {"AB", "BC"}
    assert_same_cpts(network, bn.fit(rows, structure=network), 1e-9)


@pytest.mark.parametrize(
    ("count", "message"),
    [(-1, "whole"), (0.5, "`sampling_weight`"), (None, "whole"), (1e13, "limit")],
)
def test_invalid_frequencies_are_rejected(count, message):
    with pytest.raises(bn.BnlearnError, match=message):
        bn.fit(pd.DataFrame({"A": ["n", "y"], "count": [5, count]}), reading=COUNTS)


@pytest.mark.parametrize("name", ["count", "Freq", "patients"])
def test_possible_frequency_column_requires_explicit_option(name):
    frequency_table = build_dependent_pair().value_counts().rename(name).reset_index()
    with pytest.raises(bn.BnlearnError, match=f"`weight={name!r}`"):
        bn.fit(frequency_table)
    with pytest.raises(bn.BnlearnError, match=f"`weight={name!r}`"):
        bn.fit(frequency_table.assign(share=[0.41, 0.39, 0.11, 0.09], row=range(4)))
    assert name in bn.fit(frequency_table, reading=bn.ReadOptions(numeric=name)).nodes
    assert name in bn.fit(pd.concat([frequency_table] * 2)).nodes


def test_fit_is_invariant_to_scale_of_survey_weights():
    data = build_dependent_pair().assign(w=lambda frame: np.where(frame.A == "y", 1.5, 0.5))
    network, rescaled = (
        bn.fit(data.assign(w=data.w * scale), reading=SURVEY) for scale in (1, 3000)
    )
    assert bn.query(network, "A").probabilities[1] == pytest.approx(0.75, abs=0.005)
    assert_same_cpts(network, rescaled, 1e-9)
    with pytest.raises(bn.BnlearnError, match="cannot be updated"):
        bn.update(network, data)
    assert (network.origin.rows, network.notes[0]) == (
        100,
        "With the weights in w, 100 rows have an effective sample size of 80.",
    )


def test_survey_weights_give_calibrated_tests_and_intervals():
    """Undersample the units with both A and B, which gives them large weights."""
    rng, rejection_count, covered_count = np.random.default_rng(0), 0, 0
    for _ in range(150):
        a, b = rng.random((2, 1500)) < 0.4
        inclusion_probability = np.where(a & b, 0.15, 0.8) * rng.uniform(0.6, 1.2, 1500)
        data = pd.DataFrame({"A": a, "B": b, "w": 1 / inclusion_probability})[
            rng.random(1500) < inclusion_probability
        ]
        rejection_count += bn.test(data, "A", "B", reading=SURVEY).p_value < 0.05
        lower, upper = (
            bn.fit(data, structure=["AB"], reading=SURVEY, jobs=1)
            .nodes["B"]
            .table.compute_intervals(0.95)[1, 1]
        )
        covered_count += lower <= 0.4 <= upper
    assert rejection_count <= 0.1 * 150
    assert covered_count >= 0.9 * 150

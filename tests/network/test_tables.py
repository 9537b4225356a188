import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bnlearn_cli as bn
from bnlearn_cli.network.dirichlet import DirichletTable, compute_log_marginal_likelihood
from tests.support import (
    SAMPLES,
    assert_same_cpts,
    build_dependent_pair,
    build_frequency_frame,
    generate_random_network,
    get_skeleton,
    simulate_chain,
)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"pseudo_count": 1}, 41 / 52),
        ({"pseudo_count": 0}, 0.8),
        ({"ess": 10}, 42.5 / 55),
        ({"pseudo_count": 3, "estimate": "mode"}, 42 / 54),
    ],
)
def test_estimates(options, expected):
    assert bn.fit(build_dependent_pair(), structure=["AB"], **options).cpt("B").loc[
        "y", "y"
    ] == pytest.approx(expected)


def test_first_parent_varies_slowest_and_unseen_cpt_rows_are_uniform():
    network = bn.fit(
        build_frequency_frame("ABC", {"nnn": 1, "nyn": 2, "yny": 3}),
        structure=["AC", "BC"],
        pseudo_count=0,
    )
    assert network.nodes["C"].counts.tolist() == [[1, 0], [2, 0], [0, 3], [0, 0]]
    assert network.cpt("C").loc[("y", "y")].tolist() == [0.5, 0.5]
    assert network.to_networkx().edges["A", "C"]["directed"]


def test_intervals_and_marginal_likelihood_match_scipy():
    counts = np.array([[3.0, 0, 9]])
    assert DirichletTable((counts + 1) / 15, counts, np.ones((1, 3))).compute_intervals(0.9)[
        0, 0
    ] == pytest.approx(stats.beta(4, 11).interval(0.9))
    ordering_count = 220  # The multinomial coefficient 12! / (3! 9!).
    assert compute_log_marginal_likelihood(counts, np.full((1, 3), 2)) == pytest.approx(
        stats.dirichlet_multinomial([2] * 3, 12).logpmf([3, 0, 9]) - np.log(ordering_count)
    )


def test_missing_values_cause_no_false_edge_or_dropped_row():
    data = simulate_chain("ABC", 5000)
    data["B"] = data.B.mask(np.random.default_rng(1).random(5000) < 0.3)
    network = bn.fit(data)
    assert get_skeleton(network) == {"AB", "BC"}
    assert [node.counts.sum() for node in network.nodes.values()] == pytest.approx([5000] * 3)


def test_refinement_orients_edges_with_missing_values():
    errors = {True: 0, False: 0}
    for seed in range(4):
        rng = np.random.default_rng(seed)
        truth = generate_random_network(rng, 15, 0.2, 0.5)
        data = bn.sample(truth, 5000)
        data = data.mask(rng.random(data.shape) < 0.15)
        for refine in errors:
            errors[refine] += bn.compare(bn.fit(data, refine=refine), truth).shd
    assert errors[True] <= errors[False] / 2


def test_values_missing_at_random_do_not_bias_cpts():
    data = simulate_chain("AB", 20_000)
    data["A"] = data.A.mask((data.B == "y") & (np.random.default_rng(1).random(20_000) < 0.7))
    network = bn.fit(data, structure=["AB"])
    assert (data.A == "y").sum() / data.A.count() < 0.35
    assert network.nodes["A"].cpt[0, 1] == pytest.approx(0.5, abs=0.01)
    assert network.nodes["B"].cpt[:, 1] == pytest.approx([1 / 7, 6 / 7], abs=0.015)


@pytest.mark.parametrize("prior", [{"pseudo_count": 1}, {"ess": 5}])
def test_updating_with_the_second_half_equals_fitting_all(deliveries, prior):
    data = pd.read_csv(SAMPLES / "deliveries.csv").sort_values(
        "Season"
    )  # The halves differ in states.
    updated = bn.update(bn.fit(data[:3000], structure=deliveries.structure, **prior), data[3000:])
    full_fit = bn.fit(data, structure=deliveries, **prior)
    assert_same_cpts(updated, full_fit)
    assert updated.origin.rows == 8000
    assert [(edge.cmi, edge.epsilon) for edge in updated.edges] == [
        pytest.approx((edge.cmi, edge.epsilon)) for edge in full_fit.edges
    ]
    assert "added to the tables: summer, winter" in updated.notes[-1]


def test_an_update_keeps_a_learned_prior_and_is_conjugate(deliveries, tmp_path):
    data = pd.read_csv(SAMPLES / "deliveries.csv")
    bn.save(first := bn.fit(data[:2000], structure=deliveries), tmp_path / "first.json")
    for name, node in bn.update(bn.load(tmp_path / "first.json"), data[2000:]).nodes.items():
        weights = deliveries.nodes[name].counts + first.nodes[name].table.pseudo_counts
        np.testing.assert_allclose(node.cpt, weights / weights.sum(axis=1, keepdims=True))
    ordered = data.sort_values("Season")
    extended = bn.update(bn.fit(ordered[:3000], structure=deliveries.structure), ordered[3000:])
    assert np.abs(extended.cpt("Weather") - deliveries.cpt("Weather")).max().max() < 0.02


def test_a_given_network_keeps_the_states_that_it_declares():
    declared = bn.fit(build_frequency_frame("AB", {"nn": 1, "yy": 1, "yz": 1}), structure=["AB"])
    network = bn.fit(build_dependent_pair(), structure=declared)
    assert network.nodes["B"].states == ("n", "y", "z")
    assert network.nodes["B"].counts.tolist() == [[40, 10, 0], [10, 40, 0]]
    recoded = bn.fit(build_dependent_pair().replace({"n": "0", "y": "1"}), structure=declared)
    assert recoded.nodes["B"].states == ("0", "1")


def test_update_uses_stored_bins_and_label_variants():
    first = pd.DataFrame({"Age": np.arange(100) + 0.5, "Smokes": ["yes", "no", "no", "-"] * 25})
    model = bn.fit(first, structure=[], reading=bn.ReadOptions(bins=2, missing=["-"]))
    updated = bn.update(
        model, pd.DataFrame({"Smokes": ["YES ", "-"], "Age": [-3, "1000"], "New": 1})
    )
    assert updated.variables == model.variables
    assert (updated.nodes["Age"].counts - model.nodes["Age"].counts).tolist() == [[1, 1]]
    assert updated.nodes["Smokes"].counts.sum() == pytest.approx(102)


def test_an_update_reads_frequencies_and_decimals_as_the_fit_did():
    data = pd.DataFrame({"Pay": [f"{pay:,}" for pay in range(1000, 5000, 100)], "n": 2})
    model = bn.fit(data, reading=bn.ReadOptions(weight="n", decimal="."))
    assert bn.update(model, data).nodes["Pay"].counts.tolist() == [[40] * 4]


def test_cpt_without_counts_becomes_the_prior():
    updated = bn.update(
        bn.load(SAMPLES / "data.bif"), pd.DataFrame({"A": "no", "B": "no", "C": ["yes"] * 10})
    )
    assert updated.cpt("C").loc[0, "yes"] == pytest.approx((4 + 10) / 20)
    assert [edge.cmi for edge in updated.edges] == [None, None]
    with pytest.raises(bn.BnlearnError, match="no column for C"):
        bn.update(updated, build_dependent_pair())


def test_cpt_above_size_limit_is_rejected():
    data = pd.DataFrame(np.random.default_rng(0).integers(0, 10, (200, 13))).add_prefix("v")
    with pytest.raises(bn.BnlearnError, match=r"table of 'v0'.*limit"):
        bn.fit(data, structure=[(name, "v0") for name in data.columns[1:]])

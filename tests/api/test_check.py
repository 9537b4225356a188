import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.graph.dag import list_arcs
from tests.support import (
    SAMPLES,
    build_dependent_pair,
    build_frequency_frame,
    generate_random_network,
    simulate_chain,
)

DATA = SAMPLES / "deliveries.csv"
TRUTH = bn.load(SAMPLES / "deliveries.bif")


def test_true_networks_are_accepted():
    assert bn.check(TRUTH, DATA).minimal
    networks = [generate_random_network(np.random.default_rng(seed), 25, 0.1) for seed in range(40)]
    false_rejections = [
        network for network in networks if not bn.check(network, bn.sample(network, 3000)).i_map
    ]
    assert len(false_rejections) <= 0.05 * 40


def test_missing_and_extra_edges_are_detected():
    arcs = {*list_arcs(TRUTH.dag), ("Region", "Rating")} - {("Traffic", "Late")}
    result = bn.check(bn.fit(DATA, structure=sorted(arcs)), DATA)
    assert (result.violations[0].x, result.violations[0].y) == ("Traffic", "Late")
    assert [(edge.x, edge.y) for edge in result.removable] == [("Region", "Rating")]


def test_a_violation_is_listed_once_and_its_p_value_is_never_0():
    data = simulate_chain("AB", 20_000)
    (violation,) = bn.check(bn.fit(data, structure=[]), data).violations
    assert 0 < violation.p_value <= 1e-300


def test_check_and_fit_agree_on_removable_edges():
    for seed in range(10):
        truth = generate_random_network(np.random.default_rng(seed), 10, 0.4, 2.0)
        data = bn.sample(truth, 300)
        network = bn.fit(data, structure=truth)
        weak_edges = {
            (edge.source, edge.target) for edge in network.edges if edge.cmi <= edge.epsilon
        }
        assert (
            {(edge.x, edge.y) for edge in bn.check(network, data).removable} == weak_edges != set()
        )
        assert not bn.check(bn.fit(data), data).removable


def test_xor_dependence_is_a_violation():
    parity = build_frequency_frame("ABC", dict.fromkeys(["nnn", "nyy", "yny", "yyn"], 50))
    assert not bn.check(bn.fit(parity, structure=[]), parity).i_map


def test_epsilon_defaults_to_that_of_the_model():
    model = bn.fit(DATA, epsilon=0.15)
    assert [bn.check(model, DATA, epsilon=epsilon).i_map for epsilon in (None, "auto")] == [
        True,
        False,
    ]


def test_scores_match_closed_forms():
    scores = bn.check(
        bn.fit(build_dependent_pair(), pseudo_count=1), build_dependent_pair(), ess=4
    ).scores
    max_log_likelihood = 80 * np.log(0.4) + 20 * np.log(0.1)
    assert (scores.max_log_likelihood, scores.bic) == pytest.approx(
        (max_log_likelihood, max_log_likelihood - 1.5 * np.log(100))
    )
    assert scores.log_likelihood == pytest.approx(80 * np.log(41 / 104) + 20 * np.log(11 / 104))
    prequential_log_likelihood = (
        sum(np.log(np.arange(1, n + 1)).sum() for n in (40, 10, 10, 40))
        - np.log(np.arange(4, 104)).sum()
    )
    assert scores.log_marginal_likelihood == pytest.approx(prequential_log_likelihood)


@pytest.mark.parametrize(
    ("x", "y", "kind", "cutset"),
    [
        ("Late", "Traffic", "absolutely dependent", None),
        ("Promotion", "Dispatch", "conditionally independent", ["Backlog"]),
        ("Backlog", "Service", "conditionally dependent", []),
    ],
)
def test_explain_classifies_dependence(deliveries, x, y, kind, cutset):
    result = bn.explain(deliveries, x, y, DATA)
    assert (result.kind, result.cutset) == (kind, cutset)
    assert {claim.support for claim in result.claims} == {"agree"}


def test_explain_claims_match_d_separation():
    for seed in range(100):
        network = generate_random_network(np.random.default_rng(seed), 8, 0.2)
        for claim in bn.explain(network, "v0", "v1").claims:
            assert bn.dsep(network, "v0", "v1", claim.given) != claim.dependent


def test_explain_reports_contradicting_or_insufficient_data():
    model = bn.fit(simulate_chain("ABC"), structure=["AB"])
    result = bn.explain(model, "B", "C", simulate_chain("ABC"))
    assert (result.kind, result.claims[0].support) == ("absolutely independent", "contradict")
    small_sample = pd.DataFrame({"A": "n", "B": list("nyny"), "C": list("nnyy")})
    assert bn.explain(model, "B", "C", small_sample).claims[0].support == "too few"

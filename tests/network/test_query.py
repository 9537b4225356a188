from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bnlearn_cli as bn
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.network.tables import FixedTable
from tests.support import SAMPLES, build_binary_node, build_dependent_pair, generate_random_network


def enumerate_posterior(network, targets, given, do=()):
    totals, fixed = np.zeros(network.shape(targets)), {**given, **dict(do)}
    choices = [
        [node.states.index(fixed[name])] if name in fixed else range(len(node.states))
        for name, node in network.nodes.items()
    ]
    for states in product(*choices):
        assignment, probability = dict(zip(network.nodes, states, strict=True)), 1.0
        for name, node in network.nodes.items():
            if name not in do:
                probability *= node.cpt.reshape(network.shape(node.family))[
                    tuple(assignment[member] for member in node.family)
                ]
        totals[tuple(assignment[name] for name in targets)] += probability
    return totals.ravel() / totals.sum()


def generate_queries(query_count):
    for seed in range(query_count):
        rng = np.random.default_rng(seed)
        network = generate_random_network(rng, 7, 0.4)
        parts = np.split(
            rng.permutation(list(network.nodes)), rng.integers([1, 0, 0], [3, 4, 3]).cumsum()
        )
        given, do = (
            {name: rng.choice(network.nodes[name].states) for name in part.tolist()}
            for part in parts[1:3]
        )
        yield network, parts[0].tolist(), given, do


def test_queries_equal_enumeration():
    for query in generate_queries(150):
        np.testing.assert_allclose(
            bn.query(*query).probabilities, enumerate_posterior(*query), atol=1e-12
        )


def test_oversized_query_is_sampled_within_standard_error(monkeypatch):
    monkeypatch.setattr("bnlearn_cli.limits.MAX_INFERENCE_OPERATIONS", -1)
    z_scores = []
    for query in generate_queries(25):
        result = bn.query(*query)
        assert result.method == "likelihood weighting"
        z_scores += list(
            (result.probabilities - enumerate_posterior(*query)) / result.standard_errors
        )
    assert 0.7 < np.std(z_scores) < 1.4


def test_a_dense_network_is_sampled_without_allocating():
    rng = np.random.default_rng(0)
    roots = [build_binary_node(f"r{index}", [], 0.5) for index in range(60)]
    leaves = [
        build_binary_node(f"s{a}_{b}", [f"r{a}", f"r{b}"], *rng.uniform(0.48, 0.52, 4))
        for a in range(60)
        for b in range(a)
        if rng.random() < 0.4
    ]
    result = bn.query(Network.of(roots + leaves), "r0", {leaf.name: "y" for leaf in leaves})
    assert result.method == "likelihood weighting"


def test_sampling_rejects_low_effective_sample_size(monkeypatch):
    monkeypatch.setattr("bnlearn_cli.limits.MAX_INFERENCE_OPERATIONS", -1)
    network = Network.of([build_binary_node("A", [], 1e-4), build_binary_node("B", "A", 1e-9, 0.9)])
    with pytest.raises(bn.BnlearnError, match="too rare for sampling"):
        bn.query(network, "A", {"B": "y"})


def test_impossible_evidence_is_an_error_even_far_from_the_target():
    with pytest.raises(bn.BnlearnError, match="impossible"):
        bn.query(bn.load(SAMPLES / "asia.bif"), "smoke", {"tub": "yes", "either": "no"})
    network = Network.of([build_binary_node("A", [], 0.5), build_binary_node("B", [], 0.0)])
    with pytest.raises(bn.BnlearnError, match="impossible"):
        bn.query(network, "A", {"B": "y"})


def test_hundreds_of_rare_observations_do_not_underflow():
    children = [
        build_binary_node(f"s{index:03}", "C", *([1e-9, 1e-3] if index < 200 else [1e-3, 1e-9]))
        for index in range(400)
    ]
    result = bn.query(
        Network.of([build_binary_node("C", [], 0.3), *children]),
        "C",
        {child.name: "y" for child in children},
    )
    assert result.probabilities == pytest.approx([0.7, 0.3])


def test_message_may_exceed_float_range():
    """Give two identical variables opposing evidence with likelihood ratios near 1e600."""
    children = [build_binary_node(f"h{index}", "H", 1e-6, 1.0) for index in range(100)]
    children += [build_binary_node(f"g{index}", "G", 1.0, 1e-6) for index in range(101)]
    network = Network.of(
        [build_binary_node("H", [], 0.5), build_binary_node("G", "H", 0.0, 1.0), *children]
    )
    given = {child.name: "y" for child in children}
    assert bn.query(network, "H", given).probabilities[1] == pytest.approx(1e-6, rel=1e-4)
    assert set(bn.sample(network, 50, given=given).G) == {"n"}


def test_evidence_may_allow_several_states():
    for network, targets, _, _ in generate_queries(30):
        name = next(name for name in network.nodes if name not in targets)
        joint = enumerate_posterior(network, [name, *targets], {}).reshape(
            network.shape([name])[0], -1
        )
        result = bn.query(network, targets, {name: ["a", "b"]})
        assert result.probabilities == pytest.approx(joint[:2].sum(axis=0) / joint[:2].sum())
        assert result.given == {name: ["a", "b"]}


def test_evidence_may_be_a_range():
    data = pd.DataFrame({"Age": np.arange(400) / 4, "Stars": [1, 2, 3, 4] * 100, "Sex": "f"})
    data["Kids"], data["Mood"] = ["0", "1", "2", "3+"] * 100, ["low", "medium", "high", "low"] * 100
    model = bn.fit(data, structure=[], pseudo_count=0)
    assert model.nodes["Age"].variable.bins == (25, 50, 75)

    def get_allowed_states(name, bounds):
        return bn.query(model, "Sex", {name: bounds}).given[name]

    assert get_allowed_states("Age", ">=50") == ["50 to <75", ">=75"]
    assert get_allowed_states("Age", [">=25", "<50"]) == ["25 to <50"]
    assert get_allowed_states("Age", ["<25", ">=75"]) == ["<25", ">=75"]
    assert get_allowed_states("Age", ">1000") == [">=75"]
    assert [get_allowed_states("Stars", bound) for bound in (">2", "<=1")] == [["3", "4"], ["1"]]
    assert (get_allowed_states("Kids", ">=2"), get_allowed_states("Mood", ">low")) == (
        ["2", "3+"],
        ["medium", "high"],
    )
    assert "40% of that bin" in bn.query(model, "Sex", {"Age": ">=65"}).notes[0]
    sample_counts = bn.sample(model, 7000, given={"Age": ">=65"}).Age.value_counts()
    assert sample_counts["50 to <75"] == pytest.approx(2000, abs=120)
    with pytest.raises(bn.BnlearnError, match="impossible"):
        get_allowed_states("Stars", ">4")
    with pytest.raises(bn.BnlearnError, match="list the states"):
        bn.query(model, "Age", {"Sex": ">=2"})


@pytest.mark.parametrize(
    ("states", "bounds", "expected"),
    [
        ("1 2 3 4", "<=2 >=3", "1 2 3 4"),
        ("1 2 3 4", "<3 >=3", "1 2 3 4"),
        ("1 2 3 4", "<2 >2", "1 3 4"),
        ("1 2 3 4", "<=2 >=2", "2"),
        ("1 2 3 4", ">2 <3", ""),
        ("1 2 3 4 (blank)", "<=1 >=4", "1 4"),
        ("low medium high", "<=low >=medium", "low medium high"),
        ("low medium high", ">low <medium", ""),
        ("low medium high (blank)", ">low", "medium high"),
    ],
)
def test_only_disjoint_bounds_mean_either_tail(states, bounds, expected):
    states = tuple(states.split())
    variable = Variable(
        "r", states, ordered=True, gap_state="(blank)" * ("(blank)" in states) or None
    )
    table = FixedTable(np.full((1, len(states)), 1 / len(states)))
    network = Network.of([Node(variable, (), table), build_binary_node("A", [], 0.5)])
    if expected:
        assert bn.query(network, "A", {"r": bounds.split()}).given["r"] == expected.split()
    else:
        with pytest.raises(bn.BnlearnError, match="impossible"):
            bn.query(network, "A", {"r": bounds.split()})


def test_samples_given_evidence_follow_the_posterior():
    for network, targets, given, _ in generate_queries(12):
        data = bn.sample(network, 40_000, given=given)
        assert all((data[name] == state).all() for name, state in given.items())
        proportions = data.groupby(targets, observed=False).size() / len(data)
        assert proportions.tolist() == pytest.approx(
            enumerate_posterior(network, targets, given), abs=0.012
        )
        assert data[:50].equals(bn.sample(network, 50, given=given))


def test_credible_intervals_are_those_of_the_posterior():
    result = bn.query(
        bn.fit(build_dependent_pair(), structure=["AB"], pseudo_count=1), "B", {"A": "y"}, level=0.9
    )
    assert result.intervals[1] == pytest.approx(stats.beta(41, 11).interval(0.9), abs=0.01)


def test_states_match_as_text_and_numbers_map_to_bins():
    model = bn.fit(pd.DataFrame({"Age": np.arange(200) / 2, "Class": [3] * 100 + [1] * 100}))
    assert bn.query(model, "Class", {"Age": 70}).probabilities[0] > 0.9
    assert bn.query(model, "Age", {"Class": 1.0}).probabilities[0] < 0.1
    with pytest.raises(bn.BnlearnError, match="unknown state of Class '0'"):
        bn.query(model, "Age", {"Class": 0})


def test_predictions_equal_enumeration_with_missing_values_and_unseen_states():
    for seed in range(12):
        rng = np.random.default_rng(seed)
        network = generate_random_network(rng, 7, 0.35)
        data = bn.sample(network, 25).astype(str).drop(columns="v1")
        data = data.mask(rng.random(data.shape) < 0.3).set_axis(range(100, 125))
        data.loc[124, "v2"] = "unheard of"
        predictions = bn.predict(network, data, "v0")
        assert "unheard of" in " ".join(predictions.attrs["notes"])
        for index, row in data.drop(columns="v0").iterrows():
            expected = enumerate_posterior(
                network,
                ["v0"],
                {name: state for name, state in row.dropna().items() if len(state) == 1},
            )
            assert predictions.loc[index].iloc[1:].tolist() == pytest.approx(expected)
            assert predictions.loc[index, "v0"] == "abcd"[expected.argmax()]


def test_an_impossible_row_gets_no_prediction():
    rows = pd.DataFrame({"tub": "yes", "lung": "no", "either": ["no", "yes"]})
    assert bn.predict(bn.load(SAMPLES / "asia.bif"), rows, "xray").xray.isna().tolist() == [
        True,
        False,
    ]


def test_conflict_through_missing_value_is_impossible():
    copies = [
        build_binary_node("A", [], 0.5),
        build_binary_node("B", "A", 0.0, 1.0),
        build_binary_node("C", "B", 0.0, 1.0),
    ]
    rows = pd.DataFrame({"A": "n", "B": None, "C": ["y", "n"]})
    predictions = bn.predict(
        Network.of([*copies, build_binary_node("T", "C", 0.1, 0.8)]), rows, "T"
    )
    assert predictions["T"].isna().tolist() == [True, False]


def test_isolated_variable_is_predicted_from_its_cpt():
    assert (
        bn.predict(
            Network.of([build_binary_node("A", [], 0.75)]), build_dependent_pair(), "A"
        ).A.tolist()
        == ["y"] * 100
    )


def test_samples_follow_cpts_and_are_reproducible():
    network = generate_random_network(np.random.default_rng(0), 6, 0.5)
    data = bn.sample(network, 400_000, seed=3)
    proportions = data.value_counts(["v0", "v1"], normalize=True).sort_index()
    assert proportions.tolist() == pytest.approx(
        enumerate_posterior(network, ["v0", "v1"], {}), abs=0.003
    )
    assert data[:50].equals(bn.sample(network, 50, seed=3))
    assert not data[:50].equals(bn.sample(network, 50, seed=4))

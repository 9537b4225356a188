"""Graphs, bins, means and edge signs for continuous and ordinal variables."""

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.notes import NoteKind
from tests.measurements import KINDS, MECHANISMS, NOISES, simulate_measurements, simulate_noise
from tests.support import get_directed_edges, get_skeleton


@pytest.mark.parametrize("kind", KINDS)
def test_graphs_are_recovered_from_irregular_continuous_data(kind):
    cases = [simulate_measurements(kind, 3000, seed, size=12) for seed in range(3)]
    errors = [bn.compare(bn.fit(data), bn.Structure.from_dag(dag)) for data, dag in cases]
    assert sum(len(comparison.missing) + len(comparison.extra) for comparison in errors) <= 2
    assert (
        np.median([comparison.shd for comparison in errors]) <= 1
    )  # One false collider reverses many edges.


@pytest.mark.parametrize("seed", range(8))
def test_many_weak_causes_are_found_as_causes(seed):
    rng = np.random.default_rng(seed)
    causes = rng.random((4000, 6)) < 0.5
    effect = rng.random(4000) < 1 / (1 + np.exp(2.4 - 0.8 * causes.sum(axis=1)))
    network = bn.fit(pd.DataFrame(causes, columns=[*"ABCDEF"]).assign(T=effect))
    assert get_directed_edges(network) == {f"{cause}T" for cause in "ABCDEF"}


def test_weak_edge_is_found_in_large_sample():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 150_000))
    assert get_skeleton(
        bn.fit(pd.DataFrame({"A": a, "B": a + b, "C": c + 0.015 * a}).round(3))
    ) in ({"AB", "AC"},)


def test_fit_is_invariant_to_row_and_column_order():
    data = simulate_measurements("choices", 1500, 0, size=8)[0]
    original, shuffled = (
        bn.fit(data, jobs=1),
        bn.fit(data.sample(frac=1, random_state=0).iloc[:, ::-1]),
    )
    assert [(str(edge), edge.cmi) for edge in original.edges] == [
        (str(edge), pytest.approx(edge.cmi)) for edge in shuffled.edges
    ]
    assert all(
        original.nodes[name].variable == shuffled.nodes[name].variable for name in original.nodes
    )


@pytest.mark.parametrize("threshold", [2.5, 37, 95])
def test_bin_edge_falls_at_risk_threshold(threshold):
    level = np.random.default_rng(0).uniform(0, 100, 3000).round(1)
    data = pd.DataFrame({"Level": level, "Alarm": level >= threshold})
    network = bn.fit(data)
    assert threshold in network.nodes["Level"].variable.bins
    assert bn.query(network, "Alarm", {"Level": threshold + 0.1}).probabilities[1] > 0.98
    for options, expected_count in (
        ({"bins": 2}, 1),
        ({"schema": {"Level": {"cuts": [1, 2, 3]}}}, 3),
    ):
        bin_edges = bn.fit(data, reading=bn.ReadOptions(**options)).nodes["Level"].variable.bins
        assert (len(bin_edges), threshold in bin_edges) == (expected_count, False)


def test_numeric_target_mean_and_interval_coverage():
    rng, covered_count = np.random.default_rng(0), 0
    for _ in range(100):
        data = pd.DataFrame(
            {"X": rng.normal(70, 10, 300).round(1), "Stars": rng.integers(1, 6, 300)}
        )
        network = bn.fit(data, structure=[], jobs=1)
        results = [bn.query(network, name) for name in data]
        assert [result.mean for result in results] == pytest.approx(data.mean().tolist(), abs=0.05)
        covered_count += results[0].mean_interval[0] <= 70 <= results[0].mean_interval[1]
    assert covered_count >= 88
    samples = bn.sample(network, 20_000, numbers=True)
    assert samples.X.mean() == pytest.approx(data.X.mean(), abs=0.3)
    updated = bn.update(network, data.assign(X=data.X + 20))
    assert bn.query(updated, "X").mean == pytest.approx(data.X.mean() + 10, abs=0.1)


def test_out_of_range_count_maps_to_nearest_state():
    visits = np.arange(220) % 11
    network = bn.fit(pd.DataFrame({"Visits": visits, "Y": visits > 5}))
    probabilities = bn.predict(network, pd.DataFrame({"Visits": [10, 11, 999, None]}), "Y")[
        "P(Y=True)"
    ]
    assert probabilities[0] == probabilities[1] > 0.9 > probabilities[2] == probabilities[3]


def test_edge_signs():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=3000), rng.normal(size=(4, 3000))
    data = pd.DataFrame(
        {
            "X": x,
            "Up": np.array(["low", "medium", "high"])[np.digitize(x + noise[0], [-1, 1])],
            "Down": x + noise[1] < 0,
            "Bowl": x * x + noise[2],
            "Kind": np.array([*"bca"])[np.digitize(x + noise[3], [-1, 1])],
        }
    )
    network = bn.fit(data, structure=[("X", name) for name in data.columns[1:]])
    assert {edge.target: edge.sign for edge in network.edges} == {
        "Up": "+",
        "Down": "-",
        "Bowl": None,
        "Kind": None,
    }


@pytest.mark.parametrize("drop_first", [False, True])
def test_indicator_columns_are_one_variable(drop_first):
    region = pd.Series([*"abcd"] * 75, name="R")
    data = pd.get_dummies(region.to_frame(), drop_first=drop_first).assign(
        Y=(region == "c") ^ (region.index < 30)
    )
    network = bn.fit(data)
    assert (list(network.nodes), network.shape("R")) == (["R", "Y"], (4,))
    assert (bn.predict(network, data, "Y").Y == "True").tolist() == (region == "c").tolist()
    assert "R_b" in bn.fit(data, reading=bn.ReadOptions(categorical="R_b")).nodes


@pytest.mark.parametrize(("slope", "bins"), [(0.15, range(4, 6)), (4, range(8, 11))])
def test_bin_count_grows_with_dependence_strength(slope, bins):
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    grade = np.digitize(slope * x + noise, slope * np.linspace(-1.5, 1.5, 7))
    network = bn.fit(pd.DataFrame({"X": x, "Grade": grade}), structure=[("X", "Grade")])
    assert len(network.nodes["X"].states) in bins


@pytest.mark.parametrize("noise", [name for name in NOISES if name != "normal"])
def test_non_gaussian_noise_adds_or_reverses_no_edge(noise):
    data, dag = simulate_noise("straight", noise, 3000, seed=1, size=10)
    assert bn.compare(bn.fit(data), bn.Structure.from_dag(dag)).shd == 0


@pytest.mark.parametrize("mechanism", MECHANISMS[1:])
def test_other_mechanisms_with_mixed_noise_keep_their_skeleton(mechanism):
    data, dag = simulate_noise(mechanism, None, 2000, seed=1, size=10)
    comparison = bn.compare(bn.fit(data), bn.Structure.from_dag(dag))
    assert len(comparison.missing) + len(comparison.extra) <= 2


@pytest.mark.parametrize(
    ("row_count", "outlier_count", "value"), [(80, 1, 0), (500, 4, 555), (4000, 8, -1)]
)
@pytest.mark.parametrize("column_count", [2, 6])
def test_few_multivariate_outliers_create_no_edge(row_count, outlier_count, value, column_count):
    data = pd.DataFrame(
        np.random.default_rng(row_count).normal(50, 8, (row_count, 6)), columns=[*"ABCDEF"]
    )
    data["F"] += 1.5 * data.E - 75
    data.iloc[10 : 10 + outlier_count, :column_count] = value
    network = bn.fit(data.round(1))
    assert get_skeleton(network) == {"EF"}
    assert "outliers: 11" in next(
        note for note in network.notes if note.kind is NoteKind.OUTLIER_ROWS
    )
    assert network.nodes["A"].counts.sum() == row_count
    assert bn.test(data, "A", "B").verdict != "dependent"
    assert bn.check(network, data.round(1)).i_map


def test_heavy_tails_alone_are_not_multivariate_outliers():
    z = np.random.default_rng(0).normal(size=(3000, 4)).cumsum(axis=1)
    assert all(
        note.kind is NoteKind.BINS for note in bn.fit(pd.DataFrame(np.exp(z)).add_prefix("v")).notes
    )


@pytest.mark.parametrize("rescale", [lambda c: (1.8 * c + 32).round(), lambda c: -c / 2.54, np.exp])
def test_rescaled_continuous_column_is_duplicate(rescale):
    celsius, noise, small_noise = np.random.default_rng(0).normal(0, 8, (3, 1000)).round(1)
    data = pd.DataFrame({"C": celsius, "F": rescale(celsius), "S": celsius + noise})
    network = bn.fit(data.assign(N=celsius + small_noise / 10))
    assert get_skeleton(network) == {"CF", "CS", "CN"}
    assert any(
        note.kind is NoteKind.DUPLICATE_COLUMNS and "(C, F)" in note for note in network.notes
    )

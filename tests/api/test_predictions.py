"""`influence`, imputation, log-probabilities and multi-target prediction, against brute force."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.network.network import Network
from tests.support import (
    SPECIAL_CHARACTER_NAMES,
    build_binary_node,
    generate_random_network,
    simulate_chain,
)


def compute_joint(network):
    names = list(network.nodes)
    factors = [
        (node.cpt.reshape(network.shape(node.family)), list(map(names.index, node.family)))
        for node in network.nodes.values()
    ]
    return np.einsum(*(part for factor in factors for part in factor), range(len(names)))


@pytest.mark.parametrize("seed", range(20))
def test_influence_equals_the_mutual_information(monkeypatch, seed):
    if seed % 2:  # Force a separate query for each pair.
        monkeypatch.setattr(
            "bnlearn_cli.inference.engine.InferenceEngine.compute_posterior", lambda *_: None
        )
    network = generate_random_network(np.random.default_rng(seed), 7, 0.4)
    names, joint = list(network.nodes), compute_joint(network)
    joint[..., 1:] = 0
    result = bn.influence(network, names[3], {names[-1]: "a"}, state="b")
    assert len(result.influences) == 5
    assert np.diff([influence.information for influence in result.influences]).max() <= 1e-12
    for influence in result.influences:
        pair_joint = np.einsum(joint / joint.sum(), range(7), [names.index(influence.name), 3])
        ratios, conditionals = (
            pair_joint / np.outer(pair_joint.sum(axis=1), pair_joint.sum(axis=0)),
            pair_joint[:, 1] / pair_joint.sum(axis=1),
        )
        assert influence.information == pytest.approx(
            (pair_joint * np.log(ratios)).sum(), abs=1e-10
        )
        assert influence.range == pytest.approx((conditionals.min(), conditionals.max()))


def test_influence_gives_signs():
    network = Network.of(
        [
            build_binary_node("A", "", 0.5),
            build_binary_node("B", "", 0.5),
            build_binary_node("C", "", 0.5),
            build_binary_node("Y", "AB", 0.3, 0.1, 0.9, 0.7),
        ]
    )
    assert [
        (influence.name, influence.sign) for influence in bn.influence(network, "Y").influences
    ] == [
        ("A", "+"),
        ("B", "-"),
        ("C", None),
    ]


def test_chart_escapes_names(tmp_path):
    names = {name: states for name, states in SPECIAL_CHARACTER_NAMES.items() if name.isascii()} | {
        "$x^{$": ["$a", "b$"]
    }
    result = bn.influence(bn.fit(simulate_chain(names)), "node")
    bn.draw(result, tmp_path / "chart.svg")
    text = (tmp_path / "chart.svg").read_text("utf-8")
    assert "$x^{$" in text
    assert "&lt;i&gt;x" in text
    assert "<script" not in text


@pytest.mark.parametrize("seed", range(5))
def test_row_probability_marginalizes_missing_values(seed):
    rng = np.random.default_rng(seed)
    network = generate_random_network(rng, 6, 0.5)
    data, joint = bn.sample(network, 60).mask(rng.random((60, 6)) < 0.3), compute_joint(network)
    result = bn.predict(network, data, fill=True, log_probability=True)
    for (_, row), (_, imputed) in zip(data.iterrows(), result.iterrows(), strict=True):
        joint_slice = joint[
            tuple(slice(None) if pd.isna(state) else "abcd".index(state) for state in row)
        ]
        assert imputed["log-probability"] == pytest.approx(np.log(joint_slice.sum()), abs=1e-9)
        assert imputed[row.dropna().index].tolist() == row.dropna().tolist()
        if row.isna().sum() == 1:
            assert imputed[row.index[row.isna()][0]] == "abcd"[joint_slice.argmax()]
    assert result.notna().all(axis=None)


def test_targets_are_not_evidence_for_each_other(run):
    multi_target = pd.read_csv(
        io.StringIO(run("predict data.bif --data data.csv --target A --target B").stdout)
    )
    pd.read_csv("data.csv")[["C"]].to_csv("c.csv", index=False)
    single_target = pd.read_csv(io.StringIO(run("predict data.bif --data c.csv --target B").stdout))
    pd.testing.assert_frame_equal(multi_target[single_target.columns], single_target)
    answer = json.loads(run("predict data.bif --data data.csv --target A,B --json").stdout)
    assert answer["targets"]["B"]["scores"]["accuracy"] == pytest.approx(
        (single_target.B == pd.read_csv("data.csv").B).mean()
    )


def test_imputation_preserves_text_of_observed_cells(run):
    Path("rows.csv").write_text('id,A,B,C\n007,YES,?,yes\n"a,b",maybe,no,\n=1+1,no,no,no\n')
    output = run("predict data.bif --data rows.csv --fill --target C").stdout
    result = pd.read_csv(io.StringIO(output), dtype=str)
    assert list(result)[:5] == ["id", "A", "B", "C", "predicted C"]
    assert result.iloc[:, :4].to_numpy().tolist() == [
        ["007", "YES", "yes", "yes"],
        ["a,b", "maybe", "no", "no"],
        ["'=1+1", "no", "no", "no"],
    ]


def test_missing_continuous_value_is_imputed_as_number():
    a = np.random.default_rng(0).normal(size=2000)
    data = pd.DataFrame({"a": a, "b": a > 0.5})
    result = bn.predict(bn.fit(data), data.assign(a=data.a.mask(data.index < 50)), fill=True)
    assert ((result.a > 0.5) == data.b).all()
    assert result.a[50:].to_numpy() == pytest.approx(a[50:], rel=1e-12)
    assert result.b.dtype == bool

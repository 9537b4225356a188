"""Expert-specified CPTs as the prior."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bnlearn_cli as bn
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.parameters.prior_conflicts import _compute_p_values
from tests.support import SAMPLES, assert_same_cpts, build_dependent_pair

EXPERT_PRIOR = """
[variables.A]
states = ["n", "y"]
probabilities = [0.5, 0.5]
worth = 20
[variables.B]
states = ["y", "n"]
rows = [{ when = { A = "y" }, probabilities = [0.8, 0.2] }]
default = [0.9, 0.1]
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "belief.toml").write_text(text)
        return bn.load(tmp_path / "belief.toml")

    return load


@pytest.mark.parametrize(("line", "equivalent_sample_size"), [("worth = 50", 50), ("", 10)])
def test_fit_and_update_are_conjugate(load, tmp_path, line, equivalent_sample_size):
    expert_prior = load(EXPERT_PRIOR + line)
    fitted = bn.fit(build_dependent_pair().assign(other=1), structure=expert_prior)
    expected = (equivalent_sample_size * np.array([0.9, 0.8]) + [10, 40]) / (
        equivalent_sample_size + 50
    )
    np.testing.assert_allclose(fitted.nodes["B"].cpt[:, 0], expected)
    assert NoteKind.PRIOR_DATA_CONFLICT in {note.kind for note in fitted.notes}
    bn.save(bn.update(expert_prior, build_dependent_pair()[:30]), tmp_path / "half.json")
    half = bn.load(tmp_path / "half.json")
    assert_same_cpts(bn.update(half, build_dependent_pair()[30:]), fitted, 1e-12)
    assert_same_cpts(bn.fit(build_dependent_pair(), structure=half), fitted, 1e-12)


def test_intervals_reflect_equivalent_sample_size(load):
    result = bn.query(load(EXPERT_PRIOR + "worth = 50"), "B", {"A": "y"})
    np.testing.assert_allclose(result.intervals[0], stats.beta.interval(0.95, 40, 10), atol=0.01)


def test_zero_equivalent_sample_size_gives_default_fit(load):
    text = EXPERT_PRIOR.partition("rows")[0] + 'parents = ["A"]\nworth = 0'
    assert "no probabilities or counts yet" in bn.query(load(text), "B").notes[0]
    default_cpt = bn.fit(build_dependent_pair(), structure=[("A", "B")]).cpt("B")
    for network in (
        bn.fit(build_dependent_pair(), structure=load(text)),
        bn.update(load(text), build_dependent_pair()),
    ):
        np.testing.assert_allclose(network.cpt("B")[["n", "y"]], default_cpt)


def test_declared_bins_are_kept_and_undeclared_states_are_rejected(load, tmp_path):
    text = '[variables.Age]\nstates = ["young", "old"]\nprobabilities = [0.5, 0.5]\nworth = 40\n'
    ages = pd.DataFrame({"Age": np.random.default_rng(0).permutation(np.arange(20, 80))})
    fitted = bn.fit(ages, structure=load(text + "bins = [30]"))
    bn.save(fitted, tmp_path / "model.json")
    assert bn.load(tmp_path / "model.json").cpt("Age").iloc[0].to_dict() == pytest.approx(
        {"young": 0.3, "old": 0.7}
    )
    with pytest.raises(bn.BnlearnError, match="none of the states of Age"):
        bn.update(load(text), ages)
    with pytest.raises(bn.BnlearnError, match="write latent = true"):
        bn.fit(build_dependent_pair()[["A"]], structure=load(EXPERT_PRIOR))


def test_check_reports_contradicted_cpt_row(load):
    (contradiction,) = bn.check(
        load(EXPERT_PRIOR + "worth = 50"), build_dependent_pair()
    ).contradictions
    assert (contradiction.name, contradiction.given, contradiction.state) == ("B", {"A": "n"}, "n")
    assert (contradiction.stated, contradiction.observed, contradiction.rows) == pytest.approx(
        (0.1, 0.8, 50)
    )
    assert contradiction.p_value == pytest.approx(2 * stats.betabinom.sf(39, 50, 5, 45))
    assert not bn.check(load(EXPERT_PRIOR + "worth = 0.5"), build_dependent_pair()).contradictions
    exact = _compute_p_values(np.array([3.0, 17]), np.array([0.5, 0.5]), np.inf)
    np.testing.assert_allclose(exact, 2 * stats.binom.cdf(3, 20, 0.5))


def test_true_cpts_are_rarely_contradicted():
    true_network = bn.load(SAMPLES / "data.bif")
    false_positives = [
        bool(bn.check(true_network, bn.sample(true_network, 300, seed=seed)).contradictions)
        for seed in range(60)
    ]
    assert np.mean(false_positives) <= 0.1


def test_influence_diagram_is_fitted_and_keeps_decisions():
    oil = bn.load(SAMPLES / "oil.toml")
    wells = pd.DataFrame({"Oil": ["dry"] * 30, "Test": "no", "Result": "none"})
    for network in (bn.update(oil, wells), bn.fit(wells, structure=oil)):
        assert network.cpt("Oil").dry[0] == pytest.approx(35 / 40)
        assert network.dag == oil.dag
        assert bn.decide(network).policy["Drill"][0].choice == "no"
    with pytest.raises(bn.BnlearnError, match="utilities do not cover: gas"):
        bn.update(oil, wells.assign(Oil=["gas", "dry"] * 15))
